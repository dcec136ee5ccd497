import ctypes
import io
import os
import socket
from pathlib import Path

import pytest

import sparsefeed


def test_a_unix_connection_gets_a_larger_send_buffer(start_daemon, tmp_path_factory):
    path = tmp_path_factory.mktemp("unix") / "socket"
    daemon = start_daemon(listen=f"unix:{path}")
    sizes = []
    process = io.FileIO(os.pidfd_open(daemon.process.pid))
    with process, sparsefeed.connect(daemon.address):
        for link in Path(f"/proc/{daemon.process.pid}/fd").iterdir():
            if not link.is_socket():
                continue
            pidfd_getfd = 438
            copy = ctypes.CDLL(None).syscall(pidfd_getfd, process.fileno(), int(link.name), 0)
            if copy < 0:
                pytest.skip("this system does not let a test look at its child's sockets")
            with socket.socket(fileno=copy) as found:
                sizes.append(found.getsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF))
    assert 2 * min(1 << 20, int(Path("/proc/sys/net/core/wmem_max").read_text())) in sizes
