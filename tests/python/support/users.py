"""A second user of the machine."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest

OTHER = 54321


def _can_change_user():
    command = [sys.executable, "-Sc", f"import os; os.setuid({OTHER})"]
    return os.geteuid() == 0 and subprocess.run(command, check=False).returncode == 0


needs_second_user = pytest.mark.skipif(not _can_change_user(), reason="cannot change user")


def require_address(host):
    """Skips the test if this loopback address is of a kind that the machine lacks."""
    if host.startswith("["):
        try:
            socket.create_server(("::1", 0), family=socket.AF_INET6).close()
        except OSError:
            pytest.skip("this machine has no IPv6")


@contextmanager
def as_other_user():
    """A socket belongs to the user who makes it."""
    os.seteuid(OTHER)
    try:
        yield
    finally:
        os.seteuid(0)
