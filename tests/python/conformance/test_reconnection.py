"""All clients outlive the same troubles."""

import gzip
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

import sparsefeed
from sparsefeed.v1.stream_pb2 import Frame, Progress
from support.daemon import HANGING, status_of, wait_until
from support.drivers import ClientError
from support.games import GAMES
from support.mock_server import MockServer
from support.proxy import Proxy


@pytest.mark.parametrize("ending", ["kill", "stop"])
def test_a_restart_loses_nothing(open_stream, start_daemon, games, unbroken, ending):
    daemon = start_daemon()
    stream = open_stream(daemon.address, games / "*", limit=16384 * len(unbroken))
    taken = stream.take(2)
    getattr(daemon, ending)()
    daemon.start()
    assert taken + stream.take() == unbroken
    with sparsefeed.connect(daemon.address) as client:
        assert status_of(client).batches_delivered > 0


@pytest.mark.parametrize("trouble", ["cut", "silence"])
def test_a_broken_connection_loses_nothing(open_stream, start_daemon, games, unbroken, trouble):
    with Proxy(start_daemon(shared_memory=0).address) as proxy:
        stream = open_stream(proxy.address, games / "*", connect={"keepalive": 1})
        taken = stream.take(2)
        getattr(proxy, trouble)()
        before = proxy.forwarded
        assert taken + stream.take(len(unbroken) - 2) == unbroken
        assert proxy.forwarded - before > 1 << 20


def test_it_gives_up_on_a_server_that_stays_away(open_stream, start_daemon, games):
    daemon = start_daemon()
    stream = open_stream(daemon.address, games / "*", connect={"reconnect_timeout": 0.2})
    daemon.kill()
    with pytest.raises(ClientError, match=rf"Unavailable: .* at {daemon.address}: .*gave up after"):
        stream.take()


def test_it_gives_up_on_a_server_that_dies_in_every_opening(open_stream, daemon, games):
    def die_while_opening(request, context, frames):
        yield Frame(progress=Progress(activity="unpacking", done=1, unit="bytes"))
        context.abort(grpc.StatusCode.UNAVAILABLE, "out of memory")

    with MockServer(daemon) as server:
        server.scripts = [die_while_opening] * 100
        with pytest.raises(ClientError, match=r"Unavailable: .*gave up after"):
            open_stream(server.address, games / "*", connect={"reconnect_timeout": 0.2})
        assert server.scripts


def test_a_slow_opening_shows_its_progress(start_driver, language, start_daemon, tmp_path):
    path = tmp_path / "a\n.binpack.gz"
    path.write_bytes(gzip.compress(GAMES * ((20 << 20) // len(GAMES)), 0))
    (hang := path.with_name(path.name + ".hang")).write_text(str(12 << 20))
    daemon = start_daemon(cache_dir=tmp_path / "cache", env=HANGING)
    stream = start_driver(language, daemon.address, tmp_path / "*.gz")
    with ThreadPoolExecutor() as pool:
        opening = pool.submit(stream.wait_until_open)
        try:
            wait_until(lambda: stream.warnings or opening.done())
        finally:
            hang.unlink()
        opening.result()
    assert f"unpacking {tmp_path}" in stream.warnings[0]
    assert stream.warnings[0].isprintable()
