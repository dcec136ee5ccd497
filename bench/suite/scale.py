"""Many trainers and much data, on loopback."""

import os
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any

import sparsefeed
from suite.context import Context
from suite.processes import serve
from suite.results import BenchError, Figure, Result
from suite.streams import time_first_batch
from suite.workload import BATCH_SIZE, FEATURES, FILTERS

RECIPE: dict[str, Any] = {"features": FEATURES["small"], "filter": FILTERS["recipe"].filter()}

CROWD_CLIENTS = 256
CROWD_FILTERS = ["none", "none", "recipe", *["default"] * 5]
CROWD_BUDGET_MIB = 3072


def trainers(context: Context, count: int) -> Result:
    """Each takes one pass of the same recipe stream."""
    path = context.binpack
    with serve(context.scratch) as server, ThreadPoolExecutor(count) as pool:

        def train(address: str) -> int:
            with sparsefeed.connect(address) as client:
                return sum(batch.nbytes for batch in client.positions(path, cyclic=False, **RECIPE))

        sent = sum(pool.map(train, [server.address] * count))
        status = server.status()
        return Result(
            [
                Figure("server CPU", "s", [server.cpu_seconds()]),
                Figure("sent", "GB", [sent / 1e9]),
                Figure("windows", "computed", [status.windows_computed]),
                Figure("batches", "built", [status.batches_built]),
            ]
        )


def crowd(context: Context) -> Result:
    """Many clients on a few streams. Half of them take one batch a second."""
    path, streams = context.binpack, len(CROWD_FILTERS)

    def open_stream(client: sparsefeed.Client, number: int) -> sparsefeed.Stream[sparsefeed.Batch]:
        return client.positions(
            path,
            features=FEATURES["small"],
            filter=FILTERS[CROWD_FILTERS[number]].filter(),
            seed=number,
            batch_size=4096,
            prefetch=1,
        )

    with serve(context.scratch, f"--memory={CROWD_BUDGET_MIB}MiB") as server:
        with sparsefeed.connect(server.address) as client:
            next(open_stream(client, 3))
            threads = [server.threads()]
        end = time.monotonic() + 20 * context.settings.rounds * context.settings.seconds

        def train(number: int) -> list[int]:
            slow = number // streams % 2 == 1
            sums = []
            with sparsefeed.connect(server.address) as client:
                for batch in open_stream(client, number % streams):
                    sums.append(_checksum(batch))
                    if time.monotonic() > end:
                        break
                    time.sleep(1 if slow else 0)
            return sums

        with ThreadPoolExecutor(CROWD_CLIENTS) as pool:
            running = [pool.submit(train, number) for number in range(CROWD_CLIENTS)]
            while time.monotonic() < end:
                threads.append(server.threads())
                time.sleep(0.5)
            received = [future.result() for future in running]
        peak_mib = server.peak_mib()

    wrong = 0
    with serve(context.scratch) as server, sparsefeed.connect(server.address) as client:
        for number in range(streams):
            theirs = received[number::streams]
            alone = islice(open_stream(client, number), max(map(len, theirs)))
            expected = list(map(_checksum, alone))
            wrong += sum(sums != expected[: len(sums)] for sums in theirs)
    if wrong:
        raise BenchError(f"{wrong} clients got other batches than a lone client does")
    return Result(
        [
            Figure("received", "batches a client", [len(sums) for sums in received]),
            Figure("peak memory", "times the budget", [peak_mib / CROWD_BUDGET_MIB]),
            Figure("with one client", "threads", [threads[0]]),
            Figure("with all", "threads", [max(threads)]),
        ]
    )


def opening(context: Context, links: int, batch: int) -> Result:
    """The first recipe batch from that many hard links to the file, resuming at that batch."""
    folder = context.scratch / f"links-{links}"
    if not folder.exists():
        folder.mkdir()
        for number in range(links):
            os.link(context.binpack, folder / f"{number}.binpack")
    options = dict(RECIPE)
    if batch:
        with serve(context.scratch) as server, sparsefeed.connect(server.address) as client:
            state = client.positions(folder / "*", **options).state_dict()
        # Any window can be reached without those before it, so the cursor is simply written.
        window, offset = divmod(batch * BATCH_SIZE, 1 << 20)
        options["resume"] = state | {"window": window, "offset": offset}
    return time_first_batch(context, folder / "*", options)


def _checksum(batch: sparsefeed.Batch) -> int:
    return zlib.crc32(batch.piece_count.tobytes(), zlib.crc32(batch.score.tobytes()))
