"""Times the HDF5 operations against h5py and NumPy. docs/cluster-performance.md has the method."""

import argparse
import ctypes
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np

import cluster_baseline as baseline
import sparsefeed

PROGRAM = os.environ.get(
    "SPARSEFEED_BIN", str(Path(__file__).resolve().parents[1] / "build/release/bin/sparsefeed")
)
POINTS = 2_000_000
S3DIS = sparsefeed.Sampling(
    node_size=True, crops=4, radius=7, drop_fraction=0.1, max_nodes=50_000, points=(32, 128)
)
CALLS_PER_ROUND = 10

Work = Callable[[], object]


class Cost(NamedTuple):
    """Milliseconds of CPU time for one call."""

    work: float  # the server's workers, which read and compute
    server: float  # all its threads, so with sending
    client: float


class Bench:
    def __init__(self, client: sparsefeed.Client, server_pid: int, rounds: int) -> None:
        self.client = client
        self.rounds = rounds
        self._server_threads = Path(f"/proc/{server_pid}/task")
        self._server_clock = ~server_pid << 3 | 2  # what Linux's clock_getcpuclockid gives

    def compare(self, name: str, reference: Work, ours: Work) -> None:
        """The two take turns, so that a slow spell of the machine hits both."""
        rounds = [(self._cost(reference), self._cost(ours)) for _ in range(self.rounds + 1)][1:]
        numpy = statistics.median(theirs.client for theirs, _ in rounds)
        work, server, client = np.median([cost for _, cost in rounds], axis=0)
        print(
            f"| {name} | {numpy:.1f} | {work:.1f} | {server - work:.1f} | {client:.1f} "
            f"| {numpy / work:.1f} | {numpy / server:.1f} | {numpy / (server + client):.1f} |",
            flush=True,
        )

    def _cost(self, work: Work) -> Cost:
        before = self._clocks_at_rest()
        for _ in range(CALLS_PER_ROUND):
            work()
        return Cost(*(self._clocks_at_rest() - before) * 1000 / CALLS_PER_ROUND)

    def _clocks_at_rest(self) -> baseline.Array:
        """A stream works ahead. At rest it is equally far ahead each time."""
        previous, now = -1.0, time.clock_gettime(self._server_clock)
        while now - previous > 0.0005:
            time.sleep(0.05)
            previous, now = now, time.clock_gettime(self._server_clock)
        return np.array([self._worker_seconds(), now, time.process_time()])

    def _worker_seconds(self) -> float:
        nanoseconds = 0
        for thread in self._server_threads.iterdir():
            with suppress(OSError):  # gRPC's threads come and go
                if (thread / "comm").read_text() == "sf-worker\n":
                    nanoseconds += int((thread / "schedstat").read_text().split()[0])
        return nanoseconds / 1e9


def write_files(folder: Path) -> None:
    sizes = ["--games", "0", "--tiles", "1", "--tile-points", str(POINTS)]
    subprocess.run([PROGRAM, "sample", folder, *sizes], check=True, stdout=subprocess.DEVNULL)
    with h5py.File(folder / "tile-0.h5") as tile, h5py.File(folder / "cluster.h5", "w") as cluster:
        for name, dataset in tile["level_1/_cluster_/sub"].items():
            cluster[name] = dataset[()]


@contextmanager
def serve(folder: Path, rounds: int) -> Iterator[Bench]:
    address = f"unix:{folder}/socket"
    command = [PROGRAM, "serve", "--root", str(folder), "--listen", address, "--log-level", "warn"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        try:
            with sparsefeed.connect(address, wait=10) as client:
                yield Bench(client, server.pid, rounds)
        finally:
            server.terminate()


def keep_freed_memory() -> None:
    """By default the baseline can spend half of its time faulting freed pages in again."""
    trim_threshold, mmap_threshold = -1, -3
    ctypes.CDLL(None).mallopt(trim_threshold, 1 << 30)
    ctypes.CDLL(None).mallopt(mmap_threshold, 32 << 20)


def require_equal(ours: dict[str, Any], theirs: baseline.Level) -> None:
    flat: baseline.Level = {}
    for key, value in ours.items():
        parts = value if isinstance(value, dict) else {"": value}
        flat |= {f"{key}/{name}".rstrip("/"): part for name, part in parts.items()}
    flat.pop("y/shape", None)
    if flat.keys() != theirs.keys() or not all(np.array_equal(flat[k], theirs[k]) for k in flat):
        raise SystemExit("the baseline and the server disagree")


def time_cluster(bench: Bench, folder: Path) -> None:
    reference = partial(baseline.load_cluster, folder / "cluster.h5")
    ours = partial(bench.client.load_cluster, "cluster.h5")
    cluster, update = ours()
    require_equal(cluster.arrays() | update._asdict(), reference())
    bench.compare("whole Cluster with `update_sub`", reference, ours)


def time_selection(bench: Bench, folder: Path) -> None:
    load = partial(baseline.load_tile, folder / "tile-0.h5")
    tile = load()
    count = len(tile[1]["pos"])
    segments = np.random.default_rng(0).permutation(count)[: count // 20]
    ours = partial(bench.client.load_nag, "tile-0.h5", select=[(1, segments)])
    for data, level in zip(ours(), baseline.select(tile, segments), strict=True):
        require_equal(data.arrays(), level)

    name = "load and select 5 %"
    preloaded = partial(ours, preload=True)
    bench.compare(name, lambda: baseline.select(load(), segments), ours)
    bench.compare(f"{name}, server preloaded", lambda: baseline.select(load(), segments), preloaded)
    bench.compare(f"{name}, both preloaded", lambda: baseline.select(tile, segments), preloaded)


def time_crops(bench: Bench, folder: Path) -> None:
    load = partial(baseline.load_tile, folder / "tile-0.h5")
    tile = load()
    crop = partial(baseline.sample_and_crop, random=np.random.default_rng(0))
    tiles = partial(bench.client.tiles, "tile-0.h5", sampling=S3DIS, collate=True)
    name = "sample and crop"
    with tiles() as stream:
        bench.compare(name, lambda: crop(load()), stream.__next__)
    with tiles(preload=True) as stream:
        bench.compare(f"{name}, server preloaded", lambda: crop(load()), stream.__next__)
        bench.compare(f"{name}, both preloaded", lambda: crop(tile), stream.__next__)
        ours = statistics.mean(next(stream)[0].num_nodes for _ in range(30))
    theirs = statistics.mean(len(crop(tile)[0]["pos"]) for _ in range(30))
    print(f"\nA sample has {ours:,.0f} points on average, and the baseline's {theirs:,.0f}.")


def time_whole_tiles(bench: Bench) -> None:
    """From the request to the last batch, so that nothing is made ahead of the clock."""
    count = 20
    size = bench.client.describe("tile-0.h5", class_counts=False).nbytes
    rates = []
    for seed in range(bench.rounds):
        start = time.perf_counter()
        tiles = sum(map(len, bench.client.tiles(["tile-0.h5"] * count, cyclic=False, seed=seed)))
        rates.append(tiles * size / (time.perf_counter() - start) / 1e9)
    print(
        f"Whole tiles of {size / 1e6:.1f} MB arrive at {statistics.median(rates):.2f} GB/s "
        f"({min(rates):.2f} to {max(rates):.2f})."
    )


def time_minibatches(bench: Bench) -> None:
    files = ["tile-0.h5"] * 16
    rates = []
    for seed in range(bench.rounds):
        start = time.perf_counter()
        stream = bench.client.clusters(files, level=1, batch_size=4096, cyclic=False, seed=seed)
        rates.append(sum(map(len, stream)) / (time.perf_counter() - start) / 1e6)
    print(f"Minibatches of 4,096 arrive at {statistics.median(rates):.2f} M clusters/s.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7, help="to take the median of")
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory(prefix="sparsefeed-") as name:
        folder = Path(name)
        write_files(folder)
        with serve(folder, rounds) as bench:
            time_whole_tiles(bench)
            time_minibatches(bench)
            keep_freed_memory()
            print(
                "\n| CPU ms | baseline | work | sending | client | x work | x server | x in all |"
            )
            print("| --- " * 8 + "|")
            time_cluster(bench, folder)
            time_selection(bench, folder)
            time_crops(bench, folder)


if __name__ == "__main__":
    main()
