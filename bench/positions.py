"""One position stream, end to end over loopback TCP.

python bench/positions.py FILE.binpack
"""

import statistics
import subprocess
import sys
import time
from pathlib import Path

import sparsefeed
from harness import LARGE_SET, RECIPE, SMALL_SET, repeated_to_a_gibibyte, serve

KERNELS_BENCH = Path(__file__).resolve().parents[1] / "build/release/bin/kernels_bench"
SECONDS = 6


def first_batch(path: Path, cpu: str) -> None:
    times = []
    for _ in range(5):
        with (
            serve(path.parent, "--workers", "2", cpu=cpu) as server,
            sparsefeed.connect(server.address) as client,
        ):
            level = client.status()[server.address].cpu_level
            start = time.perf_counter()
            next(client.positions(path, features=LARGE_SET, filter=RECIPE))
            times.append(time.perf_counter() - start)
        if level != cpu:
            print(f"first batch at {cpu}: not measured, this CPU stops at {level}")
            return
    spread = f"{statistics.median(times):.2f} s ({min(times):.2f} to {max(times):.2f})"
    print(f"first batch at {cpu}, recipe, two workers: {spread}")


def steady_state(path: Path, name: str, keep: sparsefeed.Filter | None, features: str) -> None:
    with serve(path.parent) as server, sparsefeed.connect(server.address) as client:
        stream = client.positions(path, features=features, filter=keep)

        def read_to_next_window() -> tuple[int, int]:
            """Whole windows, so that what was made ahead at the start and at the end cancels."""
            window, positions, size = stream.state_dict()["window"], 0, 0
            while stream.state_dict()["window"] == window:
                batch = next(stream)
                positions, size = positions + len(batch), size + batch.nbytes
            return positions, size

        for _ in range(3):
            read_to_next_window()
        positions = size = 0
        start, server_start, client_start = (
            time.perf_counter(),
            server.cpu_seconds(),
            time.process_time(),
        )
        while time.perf_counter() < start + SECONDS:
            more_positions, more_size = read_to_next_window()
            positions, size = positions + more_positions, size + more_size
        millions = positions / 1e6
        print(
            f"{name:8} {features:34} {size / positions:6.1f}",
            f"{millions / (server.cpu_seconds() - server_start):9.2f}",
            f"{millions / (time.process_time() - client_start):9.2f}",
            f"{server.gauge('VmHWM') / 1024:9.0f}",
        )


def main(binpack: Path) -> None:
    with repeated_to_a_gibibyte(binpack) as path:
        flags = ["--benchmark_repetitions=5", "--benchmark_report_aggregates_only"]
        report = subprocess.check_output(
            [KERNELS_BENCH, path, *flags], text=True, stderr=subprocess.DEVNULL
        )
        print(
            "Kernels, per CPU-second:",
            *(line for line in report.splitlines() if "_median" in line),
            "",
            sep="\n",
        )
        for cpu in ("avx512", "avx2"):
            first_batch(path, cpu)
        print(
            "\nBytes a position, millions delivered per CPU-second, and the server's peak memory:"
        )
        print(f"{'filter':8} {'features':34} {'bytes':>6} {'server':>9} {'client':>9} {'MiB':>9}")
        for name, keep in (("recipe", RECIPE), ("default", sparsefeed.Filter()), ("none", None)):
            for features in (SMALL_SET, LARGE_SET):
                steady_state(path, name, keep, features)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
