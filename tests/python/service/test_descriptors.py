"""Connections can use up neither the descriptors that streams need, nor the ports themselves."""

import itertools
import re
import resource
import select
import socket
from contextlib import ExitStack
from pathlib import Path

import pytest

import sparsefeed
from support.daemon import status_of, wait_until
from support.games import take
from support.web import get

LIMIT = 128
BURST = 200
SETTINGS = {"features": "HalfKP", "shuffle_window": 1, "batch_size": 20_000, "prefetch": 1}


def open_descriptors(daemon):
    return {int(link.name): link for link in Path(f"/proc/{daemon.process.pid}/fd").iterdir()}


def shared_memory_address(daemon):
    own = {str(link.readlink()) for link in open_descriptors(daemon).values()}
    listed = re.findall(r"(\d+) @(sparsefeed-\w+)", Path("/proc/net/unix").read_text())
    (name,) = {name for inode, name in listed if f"socket:[{inode}]" in own}
    return f"unix:\0{name}"


def connect(stack, address):
    if address.startswith("unix:"):
        connection = stack.enter_context(socket.socket(socket.AF_UNIX))
        connection.connect(address.removeprefix("unix:"))
        return connection
    return stack.enter_context(socket.create_connection(("127.0.0.1", address.split(":")[-1])))


def count_closed(connections):
    poll = select.poll()
    for connection in connections:
        poll.register(connection, select.POLLRDHUP)
    return len(poll.poll(0))


@pytest.fixture(params=["tcp", "unix"])
def limited(request, start_daemon, tmp_path_factory):
    path = tmp_path_factory.mktemp("unix") / "socket"
    return start_daemon(
        listen="127.0.0.1:0" if request.param == "tcp" else f"unix:{path}",
        http_listen="127.0.0.1:0",
        workers=2,
        memory="512MiB",
        prefix=("prlimit", f"--nofile={LIMIT}"),
    )


def test_a_burst_on_every_port_ends_no_stream_and_no_port(limited, client, files):
    expected = take(client.positions(files, **SETTINGS), 60)
    addresses = [limited.address, limited.url, shared_memory_address(limited)]
    with sparsefeed.connect(limited.address, reconnect_timeout=0) as running, ExitStack() as stack:
        stream = running.positions(files, **SETTINGS)
        assert take(stream, 1) == expected[:1]
        windows = status_of(running).windows_computed
        # The gRPC port comes first, when it can take the most.
        for address in addresses:
            burst = [connect(stack, address) for _ in range(BURST)]
            wait_until(lambda burst=burst: count_closed(burst) >= BURST - LIMIT // 2)
        assert take(stream, 59) == expected[1:]
        assert status_of(running).windows_computed > windows  # so it has opened files since
        assert get(limited.url + "/healthz")[0] == 200
    assert "descriptors are open, and the rest are kept for files" in limited.log()
    with sparsefeed.connect(limited.address) as later:
        assert take(later.positions(files, **SETTINGS), 1) == expected[:1]


@pytest.mark.parametrize("spare_is_usable", [True, False])
def test_it_accepts_again_after_having_had_no_descriptor_at_all(limited, spare_is_usable):
    in_use = open_descriptors(limited)
    first_free = next(number for number in itertools.count() if number not in in_use)
    pid = limited.process.pid
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (first_free if spare_is_usable else 3, LIMIT))
    with ExitStack() as stack:
        waiting = [connect(stack, address) for address in (limited.address, limited.url)]
        wait_until(lambda: "cannot accept a connection: Too many open files" in limited.log())
        if spare_is_usable:
            wait_until(lambda: count_closed(waiting[:1]))
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (LIMIT, LIMIT))
    with sparsefeed.connect(limited.address) as later:
        assert status_of(later).streams == 0
    assert get(limited.url + "/healthz")[0] == 200


def test_the_soft_limit_is_raised_to_the_hard_one(start_daemon):
    daemon = start_daemon(prefix=("prlimit", "--nofile=64:1000"))
    assert resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE) == (1000, 1000)
