"""A trainer outlives its servers and connections without losing or repeating a position."""

import signal
import socket
import threading

import pytest

import sparsefeed
from sparsefeed import Filter
from support.daemon import frozen, status_of, wait_until
from support.games import GAMES, stems, take
from support.proxy import Proxy

# About seven batches to a window, and far more bytes in all than sockets can buffer.
SETTINGS = {
    "features": "Full_Threats+HalfKAv2_hm",
    "filter": Filter(random_fen_skipping=1, wld_filtered=False, balance_piece_counts=False),
    "shuffle_window": 1,
    "batch_size": 5000,
}
BATCHES = 150


def digests(stream, batches=None):
    return [hash(batch) for batch in take(stream, batches)]


@pytest.fixture(scope="module")
def unbroken(daemon, files):
    with sparsefeed.connect(daemon.address) as client:
        return digests(client.positions(files, **SETTINGS), BATCHES)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_stream_goes_on_after_the_server_is_restarted(start_daemon, files, unbroken, how):
    daemon = start_daemon()
    with sparsefeed.connect(daemon.address) as client:
        stream = client.positions(files, **SETTINGS)
        received = digests(stream, 10)
        daemon.stop(how)
        restart = threading.Thread(target=daemon.start)
        restart.start()
        received += digests(stream, BATCHES - 10)
        restart.join()
        assert received == unbroken
        assert status_of(client).batches_delivered > 0


@pytest.mark.parametrize(
    ("failure", "shared_memory"), [("cut", "0"), ("silence", "0"), ("cut", "64MiB")]
)
def test_a_stream_goes_on_after_its_connection_fails(
    start_daemon, files, unbroken, failure, shared_memory
):
    daemon = start_daemon(shared_memory=shared_memory)
    with Proxy(daemon.address) as proxy, sparsefeed.connect(proxy.address, keepalive=1) as client:
        stream = client.positions(files, **SETTINGS)
        received = digests(stream, 10)
        getattr(proxy, failure)()
        assert received + digests(stream, BATCHES - 10) == unbroken
    assert daemon.log().count("batches of 5000") >= 2


def test_a_silent_connection_ends_a_call_that_has_moved_to_shared_memory(
    start_daemon, files, unbroken
):
    daemon = start_daemon(keepalive=1)
    with Proxy(daemon.address) as proxy, sparsefeed.connect(proxy.address, keepalive=1) as client:
        stream = client.positions(files, **SETTINGS)
        received = digests(stream, 10)
        proxy.silence()
        wait_until(lambda: "ended after" in daemon.log())
        assert received + digests(stream, BATCHES - 10) == unbroken
    assert daemon.log().count("batches of 5000") >= 2


def test_the_client_gives_up_after_its_time_limit_with_its_state_intact(
    start_daemon, files, unbroken
):
    daemon = start_daemon()
    with sparsefeed.connect(daemon.address, reconnect_timeout=0.3) as client:
        stream = client.positions(files, **SETTINGS)
        daemon.kill()
        received = []
        with pytest.raises(sparsefeed.UnavailableError, match=f"{daemon.address}.*gave up after"):
            received.extend(digests(stream, 1)[0] for _ in range(BATCHES))
    daemon.start()
    with sparsefeed.connect(daemon.address) as client:
        resumed = client.positions(files, resume=stream.state_dict(), **SETTINGS)
        assert digests(resumed, 5) == unbroken[len(received) :][:5]


def test_connect_can_wait_for_a_server_to_start(start_daemon):
    daemon = start_daemon()
    daemon.stop()
    start = threading.Thread(target=daemon.start)
    start.start()
    sparsefeed.connect(daemon.address, wait=60).close()
    start.join()


class TestReplicas:
    @pytest.fixture
    def daemons(self, start_daemon):
        return [start_daemon(workers=1) for _ in range(3)]

    @pytest.fixture
    def replicas(self, daemons):
        with sparsefeed.connect([daemon.address for daemon in daemons]) as client:
            yield client

    def test_three_give_the_same_batches_and_each_does_a_third(self, replicas, files, unbroken):
        assert digests(replicas.positions(files, **SETTINGS), BATCHES) == unbroken

        before = replicas.status()
        small = SETTINGS | {
            "filter": Filter(random_fen_skipping=3),
            "features": "HalfKP",
            "batch_size": 500,
        }
        stream = replicas.positions(files, **small)
        while stream.state_dict()["window"] < 240:
            next(stream)
        work = [
            now.windows_computed - before[address].windows_computed
            for address, now in replicas.status().items()
        ]
        assert 240 <= sum(work) <= 250, "no window is computed twice"
        assert min(work) > 45, work

    def test_all_ranks_pick_the_same_one_for_a_window(self, daemons, files, unbroken):
        addresses = [daemon.address for daemon in daemons]
        with sparsefeed.connect(addresses) as a, sparsefeed.connect(",".join(addresses[::-1])) as b:
            halves = SETTINGS | {"batch_size": 2500, "world_size": 2}
            ranks = [
                client.positions(files, rank=rank, **halves) for rank, client in enumerate((a, b))
            ]
            assert [
                hash(b"".join(take(ranks[0], 1) + take(ranks[1], 1))) for _ in range(BATCHES)
            ] == unbroken
            windows = sum(status.windows_computed for status in a.status().values())
            assert windows <= ranks[0].state_dict()["window"] + 10

    def test_the_others_take_over_from_one_that_dies_until_it_is_back(
        self, daemons, replicas, files, unbroken
    ):
        stream = replicas.positions(files, **SETTINGS)
        received = digests(stream, 10)
        daemons[1].kill()
        assert received + digests(stream, BATCHES - 10) == unbroken
        assert len(replicas.status()) == 2

        daemons[1].start()
        with sparsefeed.connect(daemons[1].address) as returned:
            wait_until(lambda: next(stream) and status_of(returned).batches_delivered > 0)

    def test_one_that_goes_silent_is_given_up(self, daemons, files, unbroken):
        with sparsefeed.connect([daemon.address for daemon in daemons], keepalive=1) as client:
            stream = client.positions(files, **SETTINGS)
            received = digests(stream, 10)
            with frozen(daemons[0].process):
                assert received + digests(stream, BATCHES - 10) == unbroken

    @pytest.mark.parametrize("drop_last", [False, True])
    @pytest.mark.parametrize(
        ("batch_size", "world_size"), [(7, 1), (16, 3), (48, 1), (200, 3), (100, 6)]
    )
    def test_a_finite_stream_ends_as_on_one_server(
        self, client, replicas, tmp_path, batch_size, world_size, drop_last
    ):
        for number in range(200):
            (tmp_path / f"{number}").write_bytes(stems(range(3 * number, 3 * number + 3)))
        (tmp_path / "last").write_bytes(stems([-1]))
        settings = {
            "features": "HalfKP^",
            "cyclic": False,
            "shuffle_window": 1,
            "drop_last": drop_last,
        }
        for rank in range(world_size):
            one, three = (
                each.positions(
                    tmp_path / "*",
                    batch_size=batch_size,
                    rank=rank,
                    world_size=world_size,
                    **settings,
                )
                for each in (client, replicas)
            )
            assert take(three) == take(one)
            assert three.state_dict() == one.state_dict()

    def test_a_file_edited_in_the_middle_is_an_error(self, replicas, tmp_path):
        (tmp_path / "edited").write_bytes(GAMES * 10)
        stream = replicas.positions(tmp_path / "edited", features="HalfKP")
        take(stream, 100)
        with (tmp_path / "edited").open("r+b") as file:
            file.seek(5 * len(GAMES))
            file.write(GAMES)
        with pytest.raises(sparsefeed.MismatchError, match="edited: the file changed"):
            take(stream, 300)

    def test_a_stream_under_way_waits_when_the_servers_are_full(
        self, start_daemon, files, unbroken
    ):
        with sparsefeed.connect([start_daemon(max_streams=3).address for _ in range(2)]) as client:
            assert digests(client.positions(files, **SETTINGS), 50) == unbroken[:50]

    def test_damage_is_reported_once(self, replicas, tmp_path):
        (tmp_path / "cut").write_bytes(GAMES + b"BINP")
        with pytest.warns(sparsefeed.DamageWarning, match="cut: the last 4 bytes") as caught:
            take(replicas.positions(tmp_path / "cut", features="HalfKP", batch_size=3000), 20)
        assert [warning.category for warning in caught].count(sparsefeed.DamageWarning) == 1

    def test_a_name_with_several_records_means_replicas(
        self, start_daemon, monkeypatch, files, unbroken
    ):
        port = start_daemon(listen="127.0.0.2:0").address.split(":")[1]
        start_daemon(listen=f"127.0.0.3:{port}")
        records = [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (f"127.0.0.{n}", 0)) for n in (2, 3)]
        monkeypatch.setattr(socket, "getaddrinfo", lambda *args, **kwargs: records)
        with sparsefeed.connect(f"localhost:{port}") as client:
            assert digests(client.positions(files, **SETTINGS), BATCHES) == unbroken
            assert [status.batches_delivered > 0 for status in client.status().values()] == [
                True,
                True,
            ]

    def test_a_stream_takes_on_replicas_that_start_later(
        self, start_daemon, files, unbroken, monkeypatch
    ):
        port = start_daemon().address.split(":")[1]
        start_daemon(listen=f"127.0.0.3:{port}")
        records = [(socket.AF_INET, socket.SOCK_STREAM, 6, "", ("127.0.0.1", 0))]
        monkeypatch.setattr(socket, "getaddrinfo", lambda *args, **kwargs: records)
        monkeypatch.setattr("sparsefeed._connection.servers._RESOLVE_INTERVAL", 0)
        with sparsefeed.connect(f"localhost:{port}") as client:
            stream = client.positions(files, **SETTINGS)
            start = digests(stream, 2)
            records.append((socket.AF_INET, socket.SOCK_STREAM, 6, "", ("127.0.0.3", 0)))
            assert start + digests(stream, BATCHES - 2) == unbroken
            assert client.status()[f"127.0.0.3:{port}"].windows_computed > 0
