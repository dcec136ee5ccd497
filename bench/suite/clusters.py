"""The HDF5 operations against h5py and NumPy. docs/performance.md has the method."""

import ctypes
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import cycle
from pathlib import Path
from typing import Any

import h5py
import numpy as np

import sparsefeed
from suite import cluster_baseline as baseline
from suite.context import Context
from suite.processes import BIN, Server, run, serve, wait_for_rest
from suite.results import BenchError, Figure, Result, ratios

TILE = "tile-0.h5"
POINTS = 2_000_000
S3DIS = sparsefeed.Sampling(
    node_size=True, crops=4, radius=7, drop_fraction=0.1, max_nodes=50_000, points=(32, 128)
)
CALLS_PER_ROUND = 10

Work = Callable[[], object]


@dataclass(frozen=True)
class Variant:
    flags: tuple[str, ...] = ()
    tiles: int = 1  # taken in turn
    preload: bool = False
    baseline_in_memory: bool = False


TRANSPORTS = {"shared": (), "grpc": ("--shared-memory=0",)}
VARIANTS = {
    "files": Variant(),
    # More tiles than stay mapped under this budget, so that each use is a first one.
    "many-files": Variant(flags=("--memory=2GiB",), tiles=200),
    "grpc": Variant(flags=TRANSPORTS["grpc"]),
    "preloaded": Variant(preload=True),
    "both-preloaded": Variant(preload=True, baseline_in_memory=True),
}


@dataclass(frozen=True)
class Session:
    client: sparsefeed.Client
    server: Server
    folder: Path
    rounds: int

    def compare(self, reference: Work, ours: Work) -> list[Figure]:
        """The two take turns, so that a slow spell of the machine hits both."""
        _keep_freed_memory()
        rounds = [(self._cost(reference), self._cost(ours)) for _ in range(self.rounds + 1)][1:]
        numpy = [float(theirs[2]) for theirs, _ in rounds]
        work, server, client = np.transpose([cost for _, cost in rounds])
        costs = {"work": work, "server": server, "end to end": server + client}
        return [
            Figure("h5py and NumPy", "CPU ms", numpy),
            Figure("work", "CPU ms", work.tolist()),
            Figure("sending", "CPU ms", (server - work).tolist()),
            Figure("client", "CPU ms", client.tolist()),
            *(
                Figure(f"gain, {name}", "times", ratios(numpy, cost.tolist()))
                for name, cost in costs.items()
            ),
        ]

    def rates(self, read: Callable[[int], float]) -> list[float]:
        """From the request to the last batch, so that nothing is made ahead of the clock."""
        rates = []
        for seed in range(self.rounds):
            start = time.perf_counter()
            rates.append(read(seed) / (time.perf_counter() - start))
        return rates

    def _cost(self, work: Work) -> baseline.Array:
        """CPU milliseconds a call: of the server's workers, of the server, and of the client."""
        wait_for_rest([self.server])
        # The client's clock is read innermost, since reading the others is work for it.
        before = np.array([*self._server_clocks(), time.process_time()])
        for _ in range(CALLS_PER_ROUND):
            work()
        wait_for_rest([self.server])
        client = time.process_time()
        after = np.array([*self._server_clocks(), client])
        cost: baseline.Array = (after - before) * 1000 / CALLS_PER_ROUND
        return cost

    def _server_clocks(self) -> tuple[float, float]:
        nanoseconds = 0
        for thread in Path(f"/proc/{self.server.pid}/task").iterdir():
            with suppress(OSError):  # gRPC's threads come and go
                if (thread / "comm").read_text() == "sf-worker\n":
                    nanoseconds += int((thread / "schedstat").read_text().split()[0])
        return nanoseconds / 1e9, self.server.cpu_seconds()


def whole_cluster(context: Context) -> Result:
    with _session(context) as session:
        reference = partial(baseline.load_cluster, session.folder / "cluster.h5")
        ours = partial(session.client.load_cluster, "cluster.h5")
        cluster, update = ours()
        _require_equal(cluster.arrays() | update._asdict(), reference())
        return Result(session.compare(reference, ours))


def selection(context: Context, name: str) -> Result:
    variant = VARIANTS[name]
    with _session(context, *variant.flags) as session:
        names, load = cycle(_names(session, variant)), _loader(session, variant)
        count = len(load()[1]["pos"])
        segments = np.random.default_rng(0).permutation(count)[: count // 20]

        def ours() -> sparsefeed.NAG:
            steps = [(1, segments)]
            return session.client.load_nag(next(names), select=steps, preload=variant.preload)

        for _ in range(variant.tiles):
            nag = ours()
        for data, level in zip(nag, baseline.select(load(), segments), strict=True):
            _require_equal(data.arrays(), level)
        return Result(session.compare(lambda: baseline.select(load(), segments), ours))


def crops(context: Context, name: str) -> Result:
    variant = VARIANTS[name]
    crop = partial(baseline.sample_and_crop, random=np.random.default_rng(0))
    with _session(context, *variant.flags) as session:
        load = _loader(session, variant)
        stream = session.client.tiles(
            _names(session, variant),
            sampling=S3DIS,
            collate=True,
            shuffle=False,
            preload=variant.preload,
        )
        ours = statistics.mean(next(stream)[0].num_nodes for _ in range(max(30, variant.tiles)))
        figures = session.compare(lambda: crop(load()), stream.__next__)
    tile = load()
    theirs = statistics.mean(len(crop(tile)[0]["pos"]) for _ in range(30))
    return Result(figures, [f"a sample has {ours:,.0f} points, and the baseline's {theirs:,.0f}"])


def whole_tiles(context: Context, transport: str) -> Result:
    with _session(context, *TRANSPORTS[transport]) as session:
        size = session.client.describe(TILE, class_counts=False).nbytes
        tiles = partial(session.client.tiles, [TILE] * 20, cyclic=False)
        rates = session.rates(lambda seed: sum(map(len, tiles(seed=seed))) * size / 1e9)
    figure = Figure("wall", "GB/s", rates)
    return Result([figure], [f"a tile has {size / 1e6:.1f} MB"])


def minibatches(context: Context) -> Result:
    with _session(context) as session:
        clusters = partial(
            session.client.clusters, [TILE] * 16, level=1, batch_size=4096, cyclic=False
        )
        rates = session.rates(lambda seed: sum(map(len, clusters(seed=seed))) / 1e6)
    return Result([Figure("wall", "M clusters/s", rates)])


@contextmanager
def _session(context: Context, *flags: str) -> Iterator[Session]:
    folder = _write_files(context.scratch / "tiles")
    with serve(folder, *flags, tcp=False) as server, sparsefeed.connect(server.address) as client:
        yield Session(client, server, folder, context.settings.rounds)


def _names(session: Session, variant: Variant) -> list[str]:
    """Hard links, which the server takes for as many tiles."""
    names = [f"tile-{number}.h5" for number in range(variant.tiles)]
    for name in names:
        with suppress(FileExistsError):
            (session.folder / name).hardlink_to(session.folder / TILE)
    return names


def _loader(session: Session, variant: Variant) -> Callable[[], list[baseline.Level]]:
    load = partial(baseline.load_tile, session.folder / TILE)
    return cache(load) if variant.baseline_in_memory else load


@cache
def _write_files(folder: Path) -> Path:
    run(BIN / "sparsefeed", "sample", folder, "--games=0", "--tiles=1", f"--tile-points={POINTS}")
    with h5py.File(folder / TILE) as tile, h5py.File(folder / "cluster.h5", "w") as cluster:
        for name, dataset in tile["level_1/_cluster_/sub"].items():
            cluster[name] = dataset[()]
    return folder


def _keep_freed_memory() -> None:
    """By default the baseline can spend half of its time faulting freed pages in again.

    It cannot be undone, so the benchmarks that call this come last in the table.
    """
    trim_threshold, mmap_threshold = -1, -3
    ctypes.CDLL(None).mallopt(trim_threshold, 1 << 30)
    ctypes.CDLL(None).mallopt(mmap_threshold, 32 << 20)


def _require_equal(ours: dict[str, Any], theirs: baseline.Level) -> None:
    flat: baseline.Level = {}
    for key, value in ours.items():
        parts = value if isinstance(value, dict) else {"": value}
        flat |= {f"{key}/{name}".rstrip("/"): part for name, part in parts.items()}
    flat.pop("y/shape", None)
    if flat.keys() != theirs.keys() or not all(np.array_equal(flat[k], theirs[k]) for k in flat):
        raise BenchError("the baseline and the server disagree")
