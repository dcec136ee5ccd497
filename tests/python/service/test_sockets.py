"""The sockets that the daemon accepts for gRPC."""

import ctypes
import io
import os
import socket
import struct
from pathlib import Path

import pytest

import sparsefeed
from support.daemon import add_token, run, status_of, wait_until


def descriptors_of(daemon):
    return list(Path(f"/proc/{daemon.process.pid}/fd").iterdir())


def option_of_each_socket(daemon, family, level, name):
    """While a client is connected."""
    values = []
    process = io.FileIO(os.pidfd_open(daemon.process.pid))
    with process, sparsefeed.connect(daemon.address):
        for link in filter(Path.is_socket, descriptors_of(daemon)):
            pidfd_getfd = 438
            copy = ctypes.CDLL(None).syscall(pidfd_getfd, process.fileno(), int(link.name), 0)
            if copy < 0:
                pytest.skip("this system does not let a test look at its child's sockets")
            with socket.socket(fileno=copy) as found:
                if found.family == family:
                    values.append(found.getsockopt(level, name))
    return values


def test_a_unix_connection_gets_a_larger_send_buffer(start_daemon, tmp_path_factory):
    daemon = start_daemon(listen=f"unix:{tmp_path_factory.mktemp('unix')}/socket")
    sizes = option_of_each_socket(daemon, socket.AF_UNIX, socket.SOL_SOCKET, socket.SO_SNDBUF)
    assert 2 * min(1 << 20, int(Path("/proc/sys/net/core/wmem_max").read_text())) in sizes


@pytest.mark.parametrize(
    ("name", "value"), [(socket.TCP_NODELAY, 1), (socket.TCP_USER_TIMEOUT, 7000)]
)
def test_a_tcp_connection_gets_the_options_that_grpc_would_set(start_daemon, name, value):
    daemon = start_daemon(keepalive=7)
    assert value in option_of_each_socket(daemon, socket.AF_INET, socket.IPPROTO_TCP, name)


def test_connections_that_are_reset_at_once_leave_no_descriptor_behind(start_daemon):
    daemon = start_daemon()
    host, port = daemon.address.split(":")
    with sparsefeed.connect(daemon.address) as client:
        before = len(descriptors_of(daemon))
        for _ in range(3000):
            with socket.create_connection((host, port)) as probe:
                probe.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        # Connections are accepted in order, so this one comes after all those.
        with sparsefeed.connect(daemon.address):
            pass
        wait_until(lambda: len(descriptors_of(daemon)) <= before)
        assert status_of(client).streams == 0


def test_a_name_is_refused_if_another_server_has_one_of_its_addresses(tmp_path):
    records = socket.getaddrinfo("localhost", 0, type=socket.SOCK_STREAM)
    family, *_, address = records[-1]
    with socket.create_server(address, family=family) as other:
        ended = run("serve", "--root", tmp_path, "--listen", f"localhost:{other.getsockname()[1]}")
    assert (ended.returncode != 0, "already in use" in ended.stderr) == (True, True)


@pytest.mark.parametrize("wildcard", ["0.0.0.0", "[::]"])
@pytest.mark.parametrize("host", ["127.0.0.1", "[::1]"])
def test_either_wildcard_stands_for_both_kinds_of_address(start_daemon, tmp_path, wildcard, host):
    interfaces = Path("/proc/net/if_inet6")
    if "[" in wildcard + host and not (interfaces.exists() and " lo" in interfaces.read_text()):
        pytest.skip("this machine has no IPv6")
    token_file = add_token("me", tmp_path / "secrets")
    tokens = tmp_path / "secrets/client-tokens"
    daemon = start_daemon(listen=f"{wildcard}:0", client_tokens_file=tokens)
    port = daemon.address.rpartition(":")[2]
    with sparsefeed.connect(f"{host}:{port}", token_file=token_file) as client:
        assert status_of(client).streams == 0
