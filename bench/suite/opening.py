"""What it costs to open many files, or a large compressed one."""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import sparsefeed
from suite import inputs
from suite.context import Context
from suite.processes import Server, run, serve, wait_for_rest
from suite.results import BenchError, Figure, Result, ratios
from suite.workload import BATCH_SIZE, FEATURES, FILTERS

OpenStream = Callable[[sparsefeed.Client], sparsefeed.Stream[Any]]

REPLICA_KINDS = ("tiles", "positions")


def second_stream(context: Context) -> Result:
    """Each round has a fresh server, which opens the same tiles for two seeds."""
    first: list[float] = []
    second: list[float] = []
    with _folder(context) as root:
        files = inputs.small_tiles(root / "tiles", context.settings.tiles)
        for _ in range(context.settings.rounds):
            with serve(root) as server, sparsefeed.connect(server.address) as client:
                for seed, seconds in enumerate((first, second)):
                    start = time.perf_counter()
                    with client.tiles(files, seed=seed) as stream:
                        next(stream)
                        seconds.append(time.perf_counter() - start)
    return Result(
        [
            Figure("first stream", "s", first),
            Figure("second stream", "s", second),
            Figure("first against second", "times", ratios(first, second)),
        ],
        [f"{context.settings.tiles:,} tiles"],
    )


class _Reader:
    """One stream from servers of its own, and the CPU that they and this process spend on it."""

    def __init__(self, stack: ExitStack, root: Path, servers: int, open_stream: OpenStream) -> None:
        self._servers = [stack.enter_context(serve(root)) for _ in range(servers)]
        addresses = [server.address for server in self._servers]
        client = stack.enter_context(sparsefeed.connect(addresses))
        before = self._cpu_at_rest()
        self.stream = open_stream(client)
        self.last_batch = next(self.stream)
        self.batches = 1
        # A replica opens the files when it is first asked for something.
        while not all(status.batches_delivered for status in client.status().values()):
            self.take(1)
        # Not at rest: by then a single server has sent thousands of small batches ahead.
        self.opening_cpu = self._cpu() - before

    def take(self, batches: int) -> None:
        for batch in islice(self.stream, batches):
            self.last_batch = batch
        self.batches += batches

    def cpu_for(self, batches: int) -> float:
        before = self._cpu_at_rest()
        self.take(batches)
        return self._cpu_at_rest() - before

    def _cpu_at_rest(self) -> float:
        wait_for_rest(self._servers * 2)
        return self._cpu()

    def _cpu(self) -> float:
        return time.process_time() + sum(server.cpu_seconds() for server in self._servers)


def replicas(context: Context, kind: str) -> Result:
    """One server and two replicas take turns at one pass over the files."""
    count = context.settings.replica_files
    with _folder(context) as root, ExitStack() as stack:
        open_stream, batches = _small_files(context, root / kind, kind, count)
        two, one = (_Reader(stack, root, servers, open_stream) for servers in (2, 1))
        one.take(two.batches - one.batches)
        rounds = [
            (one.cpu_for(batches), two.cpu_for(batches)) for _ in range(context.settings.rounds)
        ]
        if _signature(one.last_batch) != _signature(two.last_batch):
            raise BenchError("the replicas and the single server gave different batches")
    alone, together = map(list, zip(*rounds, strict=True))
    in_all = [(two.opening_cpu + b) / (one.opening_cpu + a) for a, b in rounds]
    return Result(
        [
            Figure("one server", "CPU s a pass", alone),
            Figure("two replicas", "CPU s a pass", together),
            Figure("two against one", "times", ratios(together, alone)),
            Figure("opening on one", "CPU s", [one.opening_cpu]),
            Figure("opening on two", "CPU s", [two.opening_cpu]),
            Figure("opening and a pass", "times", in_all),
        ],
        [f"a pass is {batches:,} batches from {count:,} files"],
    )


def unpacking(context: Context) -> Result:
    """Each round has an empty cache. The plain file is the one that `zstd -d` has just written."""
    size = int(context.settings.unpacked_gb * 1e9)
    by_zstd, peaks = [], []
    first: list[float] = []
    second: list[float] = []
    from_plain: list[float] = []
    with _folder(context) as root, _folder(context) as outside:
        packed, plain, cache = root / "games.binpack.zst", root / "games.binpack", outside / "cache"
        inputs.compressed_binpack(packed, context.sample, size)
        room = f"--cache-size={(size >> 20) + 1024}MiB"
        flags = ("--memory=1GiB", f"--cache-dir={cache}", room)
        for _ in range(context.settings.rounds):
            _finish_writing()
            start = time.perf_counter()
            run("zstd", "-d", "-q", packed, "-o", plain)
            by_zstd.append(time.perf_counter() - start)
            signatures = set()
            for file, seconds in ((plain, from_plain), (packed, first), (packed, second)):
                with serve(root, *flags) as server:
                    took, signature = _first_batch(server, file)
                    seconds.append(took)
                    signatures.add(signature)
                    if seconds is first:
                        peaks.append(server.peak_mib())
                plain.unlink(missing_ok=True)
            if len(signatures) > 1:
                raise BenchError("the compressed file and the plain one gave different batches")
            shutil.rmtree(cache, ignore_errors=True)  # a small file needs none
    return Result(
        [
            Figure("zstd -d", "s", by_zstd),
            Figure("first daemon", "s", first),
            Figure("first against zstd", "times", ratios(first, by_zstd)),
            Figure("plain file", "s", from_plain),
            Figure("second daemon", "s", second),
            Figure("second against plain", "times", ratios(second, from_plain)),
            Figure("first daemon's peak", "MiB", peaks),
        ],
        [f"the file unpacks to {context.settings.unpacked_gb:g} GB"],
    )


def _small_files(context: Context, folder: Path, kind: str, count: int) -> tuple[OpenStream, int]:
    """How to open a stream of that many new files, and about how many batches a pass has."""
    if kind == "tiles":
        tiles = inputs.small_tiles(folder, count)
        return lambda client: client.tiles(tiles), count
    files = inputs.small_binpacks(folder, count, context.sample)
    options: dict[str, Any] = {"features": FEATURES["small"], "filter": FILTERS["none"].filter()}
    batches = -(-count * inputs.POSITIONS_IN_A_FILE // BATCH_SIZE)
    return lambda client: client.positions(files, batch_size=BATCH_SIZE, **options), batches


def _first_batch(server: Server, file: Path) -> tuple[float, bytes]:
    with sparsefeed.connect(server.address) as client:
        keep = FILTERS["default"].filter()
        _finish_writing()
        start = time.perf_counter()
        batch = next(client.positions(file, features=FEATURES["small"], filter=keep))
        return time.perf_counter() - start, _signature(batch)


def _signature(batch: sparsefeed.Batch | list[sparsefeed.NAG]) -> bytes:
    return bytes((batch[0][0]["pos"] if isinstance(batch, list) else batch.score).tobytes())


def _finish_writing() -> None:
    """So that no step pays for the pages that the one before it has left to be written."""
    os.sync()


@contextmanager
def _folder(context: Context) -> Iterator[Path]:
    """These inputs are large, so each benchmark's are removed before the next."""
    with TemporaryDirectory(dir=context.scratch) as folder:
        yield Path(folder)
