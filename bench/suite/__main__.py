import argparse
import os
import signal
import sys
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

import sparsefeed
from suite import arguments, chart, report
from suite.context import Benchmark, Context, Settings
from suite.labels import flatten, select
from suite.results import BenchError, Results
from suite.run_folder import RunFolder, read_results
from suite.table import TABLE
from suite.workload import LEVELS


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def obstacle(benchmark: Benchmark, settings: Settings, cpu_level: str) -> str | None:
    if benchmark.level and LEVELS.index(benchmark.level) > LEVELS.index(cpu_level):
        return f"this CPU stops at {cpu_level}"
    if settings.measure == "instructions":
        if not benchmark.counts:
            return "only time is measured there"
        if benchmark.level == "avx512":
            return "valgrind has no AVX-512"
    flag = benchmark.lacks(settings)
    return flag and f"{flag} is not given"


def measure(flags: argparse.Namespace) -> Results:
    settings = arguments.settings_of(flags)
    chosen = select(flatten(TABLE), flags.prefixes)
    path = flags.output.resolve()
    folder = RunFolder(
        path, settings, flags.prefixes, list(chosen), force=flags.force, resume=flags.resume
    )
    with closing(folder), tempfile.TemporaryDirectory(prefix="sparsefeed-bench-") as scratch:
        if folder.done:
            return folder.results
        say(f"The data is {settings.data or 'self-play games'}, repeated to {settings.size} MiB.")
        say(f"Results go to {path}.")
        obstacles = {label: obstacle(chosen[label], settings, folder.cpu_level) for label in chosen}
        for reason, count in Counter(filter(None, obstacles.values())).items():
            say(f"Leaving out {count}: {reason}.")
        if all(obstacles.values()):
            raise BenchError("none of these benchmarks can run")
        context = Context(settings, Path(scratch))
        for label, benchmark in chosen.items():
            if obstacles[label] or label in folder.results:
                continue
            try:
                folder.results[label] = benchmark.run(context)
            except (BenchError, sparsefeed.Error) as error:
                raise BenchError(f"{label}: {error}") from None
            folder.save()
            say(report.line(label, folder.results[label]))
        folder.save(done=True)
    return folder.results


def merge(folders: list[Path]) -> Results:
    """In the table's order. A later run's result replaces an earlier one's."""
    merged = {label: result for folder in folders for label, result in read_results(folder).items()}
    return {label: merged[label] for label in flatten(TABLE) if label in merged} | merged


def main() -> None:
    flags = arguments.parse()
    # These are meant for real servers, or would favour one side.
    for name in os.environ.keys() - {"SPARSEFEED_CPU"}:
        if name.startswith(("SPARSEFEED_", "MALLOC_", "GLIBC_TUNABLES")):
            del os.environ[name]

    if flags.list:
        print(*select(flatten(TABLE), flags.prefixes), sep="\n")
    elif flags.compare:
        old, new = (select(read_results(folder), flags.prefixes) for folder in flags.compare)
        print(report.comparison(old, new))
    else:
        results = select(merge(flags.show), flags.prefixes) if flags.show else measure(flags)
        print(report.summary(results))
        if flags.chart:
            chart.save(results, flags.chart)


if __name__ == "__main__":
    # Unwinding ends the children, frozen or not, and removes the scratch files.
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    try:
        main()
    except (BenchError, OSError) as failure:
        sys.exit(f"bench/run: {failure}")
