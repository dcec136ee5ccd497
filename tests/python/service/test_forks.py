"""A trainer may fork for reasons of its own, such as another DataLoader's workers."""

import os
import subprocess
import sys

from support.games import GAMES

TRAINER = """
import grpc, os, sys, sparsefeed
with sparsefeed.connect(sys.argv[1], reconnect_timeout=0) as client:
    keep = sparsefeed.Filter.keep_all()
    stream = client.positions(sys.argv[2], features="HalfKAv2_hm", filter=keep)
    for _ in range(200):
        assert len(next(stream)) == 16384
        if (child := os.fork()) == 0:
            os._exit(0)
        os.waitpid(child, 0)
"""


def test_children_that_never_use_the_stream_leave_it_whole(start_daemon, tmp_path):
    (tmp_path / "a").write_bytes(GAMES)
    daemon = start_daemon(shared_memory=0)
    environment = {name: value for name, value in os.environ.items() if "GRPC" not in name}
    command = [sys.executable, "-c", TRAINER, daemon.address, tmp_path / "a"]
    result = subprocess.run(
        command, env=environment, capture_output=True, text=True, timeout=60, check=False
    )
    assert (result.returncode, result.stderr) == (0, "")
