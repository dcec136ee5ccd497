"""Many trainers and much data, on loopback. It ends by itself after some five minutes.

python bench/scale.py FILE.binpack [trainers] [crowd] [opening]
"""

import os
import statistics
import sys
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any

import sparsefeed
from harness import RECIPE, SMALL_SET, repeated_to_a_gibibyte, serve


def checksum(batch: sparsefeed.Batch) -> int:
    return zlib.crc32(batch.piece_count.tobytes(), zlib.crc32(batch.score.tobytes()))


def trainers(path: Path) -> None:
    print("One pass of a recipe stream:")
    for count in (1, 8, 64):
        with serve(path.parent) as server, ThreadPoolExecutor(count) as pool:

            def train(address: str) -> int:
                with sparsefeed.connect(address) as client:
                    stream = client.positions(path, features=SMALL_SET, filter=RECIPE, cyclic=False)
                    return sum(batch.nbytes for batch in stream)

            sent = sum(pool.map(train, [server.address] * count))
            with sparsefeed.connect(server.address) as client:
                status = client.status()[server.address]
            print(
                f"  {count:2} trainers: {server.cpu_seconds():5.1f} s of server CPU,",
                f"{sent / 1e9:5.2f} GB sent,",
                f"{status.windows_computed} windows computed, {status.batches_built} batches built",
            )


def crowd(path: Path, clients: int = 256, seconds: int = 120, budget_mib: int = 3072) -> None:
    filters = [None, None, RECIPE, *[sparsefeed.Filter()] * 5]

    def open_stream(client: sparsefeed.Client, number: int) -> sparsefeed.Stream[sparsefeed.Batch]:
        return client.positions(
            path,
            features=SMALL_SET,
            filter=filters[number],
            seed=number,
            batch_size=4096,
            prefetch=1,
        )

    with serve(path.parent, "--memory", f"{budget_mib}MiB") as server:
        with sparsefeed.connect(server.address) as client:
            next(open_stream(client, 3))
            threads = [server.gauge("Threads")]
        end = time.monotonic() + seconds

        def train(number: int) -> list[int]:
            slow = number // len(filters) % 2 == 1
            sums = []
            with sparsefeed.connect(server.address) as client:
                for batch in open_stream(client, number % len(filters)):
                    sums.append(checksum(batch))
                    if time.monotonic() > end:
                        break
                    time.sleep(1 if slow else 0)
            return sums

        with ThreadPoolExecutor(clients) as pool:
            running = [pool.submit(train, number) for number in range(clients)]
            while time.monotonic() < end:
                threads.append(server.gauge("Threads"))
                time.sleep(0.5)
            received = [future.result() for future in running]
        peak_mib = server.gauge("VmHWM") / 1024

    wrong = 0
    with serve(path.parent) as server, sparsefeed.connect(server.address) as client:
        for number in range(len(filters)):
            theirs = received[number :: len(filters)]
            expected = [
                checksum(batch)
                for batch in islice(open_stream(client, number), max(map(len, theirs)))
            ]
            wrong += sum(sums != expected[: len(sums)] for sums in theirs)
    print(f"{clients} clients on {len(filters)} streams for {seconds} s:")
    counts = [len(sums) for sums in received]
    print(f"  {sum(counts)} batches, {min(counts)} to {max(counts)} a client")
    print(f"  {wrong} clients differ from a lone client of another server")
    print(
        f"  peak resident memory {peak_mib:.0f} MiB, {peak_mib / budget_mib:.2f} times the budget"
    )
    print(f"  {threads[0]} threads with one client, at most {max(threads)} with all")


def opening(path: Path) -> None:
    (path.parent / "links").mkdir()
    for number in range(1000):
        os.link(path, path.parent / f"links/{number}.binpack")

    def time_first_batch(files: Path, batch: int) -> float:
        settings: dict[str, Any] = {"features": SMALL_SET, "filter": RECIPE}
        if batch:
            with serve(path.parent) as server, sparsefeed.connect(server.address) as client:
                state = client.positions(files, **settings).state_dict()
            # Any window can be reached without those before it, so the cursor is simply written.
            window, offset = divmod(batch * 16384, 1 << 20)
            settings["resume"] = state | {"window": window, "offset": offset}
        times = []
        for _ in range(3):
            with serve(path.parent) as server, sparsefeed.connect(server.address) as client:
                start = time.perf_counter()
                next(client.positions(files, **settings))
                times.append(time.perf_counter() - start)
        return statistics.median(times)

    print(
        "Seconds to the first batch of a recipe stream on a fresh server, from batch 0, 10 and 100,000:"
    )
    for name, files in (("1 GiB", path), ("1 TiB in 1,000 files", path.parent / "links/*")):
        print(
            f"  {name:22}",
            *(f"{time_first_batch(files, batch):6.2f}" for batch in (0, 10, 100_000)),
        )


def main(binpack: Path, names: list[str]) -> None:
    with repeated_to_a_gibibyte(binpack) as path:
        for benchmark in (trainers, crowd, opening):
            if not names or benchmark.__name__ in names:
                benchmark(path)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
