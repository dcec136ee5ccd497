"""SIGTERM ends the daemon within two seconds, whatever it is waiting for."""

import fcntl
import os
import subprocess
from contextlib import ExitStack
from pathlib import Path

import grpc
import pytest

import sparsefeed
from sparsefeed.v1 import positions_pb2
from support.daemon import HANGING, PROGRAM, memories_of, status_of, wait_until
from support.games import GAMES


def assert_stops_in_time(process):
    process.terminate()
    assert process.wait(2) == 0


def start_unread_call(stack, daemon, pattern):
    options = [("grpc.enable_http_proxy", 0), ("grpc.http2.bdp_probe", 0)]
    channel = stack.enter_context(grpc.insecure_channel(daemon.address, options))
    request = positions_pb2.PositionStreamRequest(
        sources=[{"patterns": [str(pattern)]}], shuffle_window=1, reading={"batch_size": 100_000}
    )
    return channel.unary_stream("/sparsefeed.v1.Feed/StreamFens")(request.SerializeToString())


def test_while_a_file_hangs_and_clients_do_not_read(start_daemon, files, tmp_path):
    (tmp_path / "hung").write_bytes(GAMES)
    (tmp_path / "hung.hang").touch()
    daemon = start_daemon(env=HANGING, http_listen="127.0.0.1:0", workers=2)
    with sparsefeed.connect(daemon.address, reconnect_timeout=0) as client, ExitStack() as stack:
        unread = start_unread_call(stack, daemon, files)
        wait_until(lambda: status_of(client).batches_delivered > 0)
        paused = client.positions(files, features="HalfKP", shuffle_window=1, prefetch=1)
        wait_until(lambda: next(paused) and memories_of(daemon))
        hung = start_unread_call(stack, daemon, tmp_path / "hung")
        wait_until(lambda: "the filesystem does not answer" in daemon.log())
        assert_stops_in_time(daemon.process)
        for call in (unread, hung):
            with pytest.raises(grpc.RpcError):
                list(call)


def test_an_idle_daemon_needs_no_force(start_daemon):
    daemon = start_daemon(http_listen="127.0.0.1:0")
    assert_stops_in_time(daemon.process)
    assert "without waiting" not in daemon.log()


def test_while_nobody_reads_its_log(tmp_path):
    unread, log = os.pipe()
    os.write(log, bytes(fcntl.fcntl(log, fcntl.F_GETPIPE_SZ)))
    command = [PROGRAM, "serve", "--root", tmp_path, "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stderr=log) as process:
        try:
            threads = Path(f"/proc/{process.pid}/task")
            wait_until(lambda: len(list(threads.iterdir())) > 1)  # it has taken the signals
            assert_stops_in_time(process)
        finally:
            process.kill()
            os.close(unread)
            os.close(log)
