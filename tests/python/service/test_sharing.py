"""Many clients of one daemon."""

import gc
import re
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

import sparsefeed
from sparsefeed import Filter
from support.daemon import HANGING, status_of, wait_until
from support.games import GAMES, take
from support.proxy import Proxy

SETTINGS = {"features": "HalfKAv2_hm", "shuffle_window": 1, "batch_size": 4096}


def holds_nothing(client):
    status = status_of(client)
    return (status.streams, status.reserved_bytes, status.bytes_in_use) == (0, 0, 0)


def test_eight_clients_cost_no_more_work_than_one(start_daemon, files):
    def work_for(clients):
        address = start_daemon().address
        keep = Filter(random_fen_skipping=1, balance_piece_counts=False)
        streams = [
            sparsefeed.connect(address).positions(files, cyclic=False, filter=keep, **SETTINGS)
            for _ in range(clients)
        ]
        with ThreadPoolExecutor(clients) as pool:
            (batches,) = set(map(tuple, pool.map(take, streams)))
        status = status_of(sparsefeed.connect(address))
        assert status.batches_delivered == clients * len(batches)
        return status.windows_computed, status.batches_built, batches

    assert work_for(8) == work_for(1)


def test_other_features_batch_sizes_and_ranks_share_the_decoding(start_daemon, files):
    with sparsefeed.connect(start_daemon().address) as client:
        changes = [{}, {"features": "PP_3Wide"}, {"batch_size": 999}, {"rank": 1, "world_size": 2}]
        for stream in [
            client.positions(files, cyclic=False, **SETTINGS | change) for change in changes
        ]:
            assert take(stream)
        assert status_of(client).windows_computed == stream.state_dict()["window"] == 3


def test_a_client_that_stops_reading_holds_nobody_up_and_loses_nothing(start_daemon, files):
    daemon = start_daemon(memory="24MiB", keepalive=1)
    with sparsefeed.connect(daemon.address, keepalive=1, reconnect_timeout=0) as client:
        paused = client.positions(files, **SETTINGS)
        received = take(paused, 3)
        since = time.monotonic()
        other = client.positions(files, **SETTINGS)
        expected = take(other, 300)
        # Both sides have pinged, and their time-outs have passed.
        while time.monotonic() < since + 3.5:
            next(other)
            assert status_of(client).cached_bytes <= 1.2 * (24 << 20)
        assert received + take(paused, 297) == expected


def test_an_idle_connection_outlasts_its_keepalive(start_daemon, files):
    """gRPC's defaults would count the pings as abuse, and hang up after the third."""
    with Proxy(start_daemon().address) as proxy:
        client = sparsefeed.connect(proxy.address, keepalive=1, reconnect_timeout=0)
        stream = client.positions(files, **SETTINGS)
        pings = []

        def four_pings_seen():
            now = time.monotonic()
            if not pings or proxy.forwarded != pings[-1][0]:
                pings.append((proxy.forwarded, now))
            return sum(later - earlier > 0.5 for (_, earlier), (_, later) in pairwise(pings)) >= 4

        wait_until(four_pings_seen)
        assert len(take(stream, 300)) == 300
        client.close()


def test_a_client_that_vanishes_frees_all_it_held(start_daemon, files):
    daemon = start_daemon(keepalive=1)
    with (
        Proxy(daemon.address) as proxy,
        sparsefeed.connect(daemon.address) as observer,
        sparsefeed.connect(proxy.address) as client,
    ):
        stream = client.positions(files, **SETTINGS)
        next(stream)
        proxy.silence()
        assert status_of(observer).reserved_bytes > 0
        wait_until(lambda: holds_nothing(observer))


def test_a_stream_ends_when_it_is_closed_or_forgotten(start_daemon, files):
    with sparsefeed.connect(start_daemon().address) as client:
        with client.positions(files, **SETTINGS) as closed:
            next(closed)
        next(client.positions(files, **SETTINGS))
        gc.collect()
        wait_until(lambda: holds_nothing(client))
        with pytest.raises(sparsefeed.Error, match="the stream is closed"):
            next(closed)


def test_past_a_limit_a_new_stream_is_refused_with_the_reason(start_daemon, files):
    with sparsefeed.connect(start_daemon(memory="16MiB", max_streams=2).address) as client:
        first = client.positions(files, **SETTINGS)
        with pytest.raises(
            sparsefeed.LimitError, match=r"needs \d+ MiB of the server's memory budget of 16 MiB"
        ):
            client.positions(files, seed=1, **SETTINGS)
        wait_until(lambda: status_of(client).streams == 1)
        second = client.positions(files, **SETTINGS)
        with pytest.raises(sparsefeed.LimitError, match="its limit of 2 streams"):
            client.positions(files, **SETTINGS)
        assert take(first, 40) == take(second, 40)


def test_a_hung_file_is_reported_and_stalls_only_its_own_streams(start_daemon, files, tmp_path):
    hung, flag = tmp_path / "hung.binpack", tmp_path / "hung.binpack.hang"
    hung.write_bytes(GAMES)
    daemon = start_daemon(workers=1, env=HANGING)
    with sparsefeed.connect(daemon.address) as client:
        expected = take(client.positions(hung, **SETTINGS), 300)
        stream = client.positions(hung, **SETTINGS)
        flag.touch()
        received = []
        # The suite turns the warning into an exception, which loses nothing.
        with pytest.raises(
            sparsefeed.DataWarning, match=r"hung\.binpack: the filesystem does not answer"
        ):
            received.extend(take(stream, 1)[0] for _ in range(10_000))
        assert len(take(client.positions(files, **SETTINGS), 40)) == 40
        assert re.search(r"warning: .*hung\.binpack", daemon.log())

        flag.unlink()
        assert (received + take(stream, 300))[:300] == expected

        flag.touch()
        with pytest.raises(sparsefeed.DataWarning):
            client.positions(hung, seed=1, **SETTINGS)
        assert daemon.stop() == 0
