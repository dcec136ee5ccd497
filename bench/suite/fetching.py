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
from typing import Any, NamedTuple

from suite.context import Context, repeat
from suite.processes import PROGRAM
from suite.results import BenchError, Figure, Result, ratios

CONNECTIONS = (4, 16)
LATENCY = 0.05
BYTES_PER_SECOND = 10e6  # of each connection
_STEP = 256 << 10


class Fetch(NamedTuple):
    seconds: float  # until the file can be read, which is what a stream waits for
    seconds_with_sync: float
    peak_mib: float


def against_rclone(context: Context, connections: int) -> Result:
    """Each round has an empty cache. An eighth of the file shows whether memory grows with it."""
    mib = context.settings.size
    ours, theirs, eighths = [], [], []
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
        rclone += [f"--multi-thread-chunk-size={min(64, -(-size // connections >> 20))}M"]
        for _ in range(context.settings.rounds):
            ours.append(_measure([*fill, f"{url}/whole.binpack"], out, "v1/*.fetched"))
            theirs.append(_measure([*rclone, ":http:whole.binpack", f"{out}/whole"], out, "whole"))
            eighths.append(_measure([*fill, f"{url}/eighth.binpack"], out, "v1/*.fetched"))
    our_times, our_synced, our_peaks = map(list, zip(*ours, strict=True))
    their_times, their_synced, their_peaks = map(list, zip(*theirs, strict=True))
    return Result(
        [
            Figure("sparsefeed", "MB/s", [size / 1e6 / took for took in our_times]),
            Figure("rclone", "MB/s", [size / 1e6 / took for took in their_times]),
            Figure("against rclone", "times", ratios(their_times, our_times)),
            Figure("until on the disk", "times", ratios(their_synced, our_synced)),
            Figure("peak", "MiB", our_peaks),
            Figure("peak for an eighth", "MiB", [fetch.peak_mib for fetch in eighths]),
            Figure("rclone's peak", "MiB", their_peaks),
        ],
        [f"{LATENCY * 1e3:g} ms a request, {BYTES_PER_SECOND / 1e6:g} MB/s a connection"],
    )


def _measure(command: list[str], folder: Path, result: str) -> Fetch:
    """Both programs give the file its name, the glob `result`, only once it is whole."""
    os.sync()
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    start, readable, peak = time.perf_counter(), None, 0
    child = os.posix_spawn(command[0], command, os.environ | {"no_proxy": "*"}, file_actions=quiet)
    # What wait4 reports would include this process, of which the child began as a copy.
    while not (ended := os.waitpid(child, os.WNOHANG))[0]:
        found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{child}/status").read_text())
        peak = int(found[1]) if found else peak
        if readable is None and any(folder.glob(result)):
            readable = time.perf_counter() - start
        time.sleep(0.005)
    readable = readable or time.perf_counter() - start
    if ended[1]:
        raise BenchError(f"{Path(command[0]).name} failed")
    with next(folder.glob(result)).open("rb") as file:
        os.fdatasync(file)
    fetch = Fetch(readable, time.perf_counter() - start, peak / 1024)
    shutil.rmtree(folder)
    return fetch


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
