"""The program as process 1, and on a wildcard address. Each runs in namespaces of its own."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from support.daemon import HANGING, PROGRAM, wait_until
from support.games import GAMES

UNSHARE = ["unshare", "--map-root-user"]
pytestmark = pytest.mark.skipif(
    subprocess.run([*UNSHARE, "--pid", "--fork", "--net", "true"], check=False).returncode != 0,
    reason="cannot make namespaces",
)


@pytest.mark.parametrize("command", [["validate"], ["export", "--output", "out.plain"]])
def test_sigterm_ends_a_command_that_is_process_1(tmp_path, command):
    (tmp_path / "games.binpack").write_bytes(GAMES * 400)
    (tmp_path / "games.binpack.hang").write_text(str(len(GAMES) * 300))
    arguments = [*UNSHARE, "--pid", "--kill-child", PROGRAM, *command, "games.binpack"]
    with subprocess.Popen(arguments, cwd=tmp_path, env=os.environ | HANGING) as outer:
        try:
            children = Path(f"/proc/{outer.pid}/task/{outer.pid}/children")
            pid = int(wait_until(children.read_text))
            # Workers start after the handlers are in place.
            wait_until(lambda: len(list(Path(f"/proc/{pid}/task").iterdir())) > 1)
            os.kill(pid, signal.SIGTERM)
            assert outer.wait(30) == 128 + signal.SIGTERM
        finally:
            outer.kill()
    assert {path.name for path in tmp_path.iterdir()} == {"games.binpack", "games.binpack.hang"}


def test_a_wildcard_means_the_same_for_both_ports(start_daemon, tmp_path):
    (tmp_path / "games.binpack").write_bytes(GAMES)
    # Its network has nothing but loopback.
    alone = [*UNSHARE, "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    daemon = start_daemon(tmp_path, listen="0.0.0.0:7411", insecure=True, prefix=alone)
    pid = daemon.process.pid
    inside = ["nsenter", f"--target={pid}", "--user", "--net", "--preserve-credentials", PROGRAM]
    has_ipv6 = Path(f"/proc/{pid}/net/if_inet6").exists()
    for host in ["127.0.0.1", "[::1]"][: 1 + has_ipv6]:
        subprocess.run([*inside, "status", f"{host}:7411"], check=True, capture_output=True)
        subprocess.run([*inside, "probe", f"{host}:7412"], check=True)
