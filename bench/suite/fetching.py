"""Fetching a large file from a distant server, against rclone."""

import os
import re
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from suite.context import Context, repeat
from suite.processes import PROGRAM
from suite.results import BenchError, Figure, Result, ratios

CONNECTIONS = (4, 16)
LATENCY = 0.05
BYTES_PER_SECOND = 10e6  # of each connection
_STEP = 256 << 10


def against_rclone(context: Context, connections: int) -> Result:
    """Each round has an empty cache. An eighth of the file shows whether memory grows with it."""
    mib = context.settings.size
    ours: list[float] = []
    theirs: list[float] = []
    peaks: dict[str, list[float]] = {"peak": [], "peak for an eighth": [], "rclone's peak": []}
    with TemporaryDirectory(dir=context.scratch) as name, _distant(Path(name)) as url:
        folder = Path(name)
        size = repeat(context.sample, folder / "whole.binpack", mib).stat().st_size
        repeat(context.sample, folder / "eighth.binpack", -(-mib // 8))
        out = folder / "out"
        fill = [str(PROGRAM), "cache", "fill", f"--cache-dir={out}"]
        fill += [f"--cache-size={2 * mib + 64}MiB", f"--fetch-connections={connections}"]
        rclone = [str(context.settings.rclone), "copyto", "--config=", f"--http-url={url}"]
        rclone += [f"--multi-thread-streams={connections}", "--multi-thread-cutoff=1M"]
        # Its pieces are 64 MiB by default, which would leave connections idle on a small file.
        rclone += [f"--multi-thread-chunk-size={min(64, -(-size // connections >> 20) + 1)}M"]
        for _ in range(context.settings.rounds):
            for command, seconds, peak in (
                ([*fill, f"{url}/whole.binpack"], ours, "peak"),
                ([*rclone, ":http:whole.binpack", f"{out}/whole"], theirs, "rclone's peak"),
                ([*fill, f"{url}/eighth.binpack"], [], "peak for an eighth"),
            ):
                took, most = _measure(command)
                seconds.append(took)
                peaks[peak].append(most)
                shutil.rmtree(out)
    return Result(
        [
            Figure("sparsefeed", "MB/s", [size / 1e6 / took for took in ours]),
            Figure("rclone", "MB/s", [size / 1e6 / took for took in theirs]),
            Figure("against rclone", "times", ratios(theirs, ours)),
            *(Figure(label, "MiB", samples) for label, samples in peaks.items()),
        ],
        [f"{LATENCY * 1e3:g} ms a request, {BYTES_PER_SECOND / 1e6:g} MB/s a connection"],
    )


def _measure(command: list[str]) -> tuple[float, float]:
    """Seconds until it has ended, and its peak in MiB."""
    os.sync()
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    start, peak = time.perf_counter(), 0
    child = os.posix_spawn(command[0], command, os.environ | {"no_proxy": "*"}, file_actions=quiet)
    # What wait4 reports would include this process, of which the child began as a copy.
    while not (ended := os.waitpid(child, os.WNOHANG))[0]:
        found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{child}/status").read_text())
        peak = int(found[1]) if found else peak
        time.sleep(0.005)
    if ended[1]:
        raise BenchError(f"{Path(command[0]).name} failed")
    return time.perf_counter() - start, peak / 1024


@contextmanager
def _distant(folder: Path) -> Iterator[str]:
    """Serves the folder on loopback as if from far away, and gives its URL."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_HEAD(self) -> None:
            self._send_headers()

        def do_GET(self) -> None:
            wanted, began = self._send_headers(), time.perf_counter()
            with self._path().open("rb") as file, suppress(ConnectionError):
                for at in wanted[::_STEP]:
                    count = min(_STEP, wanted.stop - at)
                    due = began + (at + count - wanted.start) / BYTES_PER_SECOND
                    time.sleep(max(0, due - time.perf_counter()))
                    self.connection.sendfile(file, at, count)

        def log_message(self, *_: Any) -> None:
            pass

        def _path(self) -> Path:
            return folder / Path(self.path).name

        def _send_headers(self) -> range:
            time.sleep(LATENCY)
            size = self._path().stat().st_size
            asked = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
            wanted = (
                range(size)[int(asked[1]) : int(asked[2] or size) + 1] if asked else range(size)
            )
            self.send_response(206 if asked else 200)
            if asked:
                self.send_header("Content-Range", f"bytes {wanted.start}-{wanted[-1]}/{size}")
            self.send_header("Content-Length", str(len(wanted)))
            self.send_header("Accept-Ranges", "bytes")
            self.send_header("ETag", f'"{size}"')
            self.end_headers()
            return wanted

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
