"""The clients that take shared memory lose nothing by it."""

import pytest

import sparsefeed
from support.daemon import frozen, memories_of, run, status_of, wait_until
from support.drivers import ClientError
from support.proxy import Proxy

PING = b"\0\0\x08\x06\0\0\0\0\0"  # the header of HTTP/2's


@pytest.fixture(params=["python", "cpp"])
def language(request):
    return request.param


@pytest.fixture
def sharing(start_daemon):
    return lambda **flags: start_daemon(**{"shared_memory": "64MiB"} | flags)


def move(stream, link):
    """Takes batches until the last few have passed gRPC by."""
    taken = []

    def passes_by():
        before = link.forwarded
        taken.extend(stream.take(8))
        return link.forwarded - before < 8000

    wait_until(passes_by)
    return taken


# Batches on the socket itself, with a last piece there, in one slot, and in more than both.
@pytest.mark.parametrize(("size", "count"), [(100, 3000), (16384, 40), (245_000, 5), (400_000, 4)])
def test_batches_of_every_size_pass_grpc_by(open_stream, start_driver, sharing, games, size, count):
    daemon = sharing()
    options = {"batch_size": size, "limit": size * count - 7}
    expected = start_driver("rust", daemon.address, games / "*", **options).wait_until_open().take()
    with Proxy(daemon.address, bytes_per_second=2e6) as link:
        assert open_stream(link.address, games / "*", **options).take() == expected
        assert link.forwarded < 64 * size * count / 2
    wait_until(lambda: memories_of(daemon) == 0)


def test_past_the_limit_grpc_carries_the_data(open_stream, sharing, games, unbroken):
    daemon = sharing(shared_memory="16MiB")
    streams = [open_stream(daemon.address, games / "*") for _ in range(2)]
    assert [stream.take(len(unbroken)) for stream in streams] == [unbroken, unbroken]
    assert memories_of(daemon) == 1


@pytest.mark.parametrize("trouble", ["cut", "silence"])
def test_a_broken_grpc_connection_loses_nothing(open_stream, sharing, games, unbroken, trouble):
    daemon = sharing(keepalive=1)
    with Proxy(daemon.address) as link:
        stream = open_stream(link.address, games / "*", connect={"keepalive": 1})
        taken = move(stream, link)
        getattr(link, trouble)()
        wait_until(lambda: memories_of(daemon) == 0)
        assert taken + stream.take(len(unbroken) - len(taken)) == unbroken


def test_pings_are_answered_while_grpc_carries_nothing_else(open_stream, sharing, games):
    daemon = sharing(keepalive=2)
    with Proxy(daemon.address, record=True) as link:
        impatient = {"keepalive": 2, "reconnect_timeout": 0}
        stream = open_stream(link.address, games / "*", batch_size=100, connect=impatient)
        move(stream, link)
        link.seen.clear()
        wait_until(lambda: stream.take(1) and link.seen.count(PING) >= 4)


def test_a_frozen_server_is_given_up(open_stream, sharing, games):
    daemon = sharing()
    with Proxy(daemon.address) as link:
        impatient = {"keepalive": 1, "reconnect_timeout": 0}
        stream = open_stream(link.address, games / "*", connect=impatient)
        move(stream, link)
        with frozen(daemon.process), pytest.raises(ClientError, match=r"Unavailable: .*gave up"):
            stream.take()


def test_a_frozen_client_loses_its_memory_but_no_batch(open_stream, sharing, games, unbroken):
    daemon = sharing(keepalive=1)
    with Proxy(daemon.address) as link:
        stream = open_stream(link.address, games / "*")
        taken = move(stream, link)
        with frozen(stream.process):
            wait_until(lambda: memories_of(daemon) == 0)
        assert taken + stream.take(len(unbroken) - len(taken)) == unbroken


def test_an_error_comes_with_its_cause(open_stream, sharing, games):
    daemon = sharing()
    with Proxy(daemon.address) as link, sparsefeed.connect(daemon.address) as client:
        stream = open_stream(link.address, games / "*", connect={"reconnect_timeout": 0})
        move(stream, link)
        assert run("stop", daemon.address, status_of(client).open_streams[0].number).returncode == 0
        with pytest.raises(ClientError, match="Forbidden: stopped by"):
            stream.take()
