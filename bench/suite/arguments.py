"""The command line."""

import argparse
import os
import shlex
import sys
import time
from pathlib import Path

from suite.context import Settings
from suite.processes import REPOSITORY
from suite.table import READ_FORMATS


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bench/run", description="Runs the benchmarks. docs/performance.md is the manual."
    )
    add = parser.add_argument
    add("prefixes", nargs="*", metavar="PREFIX", help="such as decode or 'stream/*/recipe/avx2'")
    add("--list", action="store_true", help="print the labels, and run nothing")
    add("--measure", choices=("time", "instructions"), default="time")
    add("--rounds", type=_count, default=3, metavar="N", help="to take the median of (3)")
    add("--seconds", type=_number, default=2, metavar="S", help="a round's least length (2)")
    add("--baseline", type=_file, metavar="PROGRAM", help="another build's daemon, for builds/")

    add = parser.add_argument_group("data").add_argument
    add("--data", type=_file, default=_reference(), metavar="FILE", help="a binpack to repeat")
    add("--size", type=_count, default=1024, metavar="MIB", help="to repeat it to (1024)")
    add("--file", type=_of_format, action="append", metavar="FORMAT=FILE", help="for read/FORMAT")
    add("--games", type=_count, default=40_000, metavar="N", help="for deferred/data (40000)")

    add = parser.add_argument_group("opening").add_argument
    add("--tiles", type=_count, default=100_000, metavar="N", help="for opening/tiles (100000)")
    add("--replica-files", type=_count, default=10_000, metavar="N", help="for replicas (10000)")
    add("--unpacked-gb", type=_number, default=10, metavar="G", help="for opening/unpacking (10)")

    add = parser.add_argument_group("the peer").add_argument
    add("--peer", type=_file, metavar="PATH", help="a library with nnue-pytorch's C interface")
    add("--peer-threads", type=_counts, default=(1, 3), metavar="N,N", help="to try (1,3)")
    add("--thorough", action="store_true", help="try its setups under the recipe too")
    add("--viriformat-peer", type=_file, metavar="PROGRAM", help="a driver, for keep/see")
    add("--rclone", type=_file, metavar="PROGRAM", help="for opening/fetching")
    add("--trainer", type=_checkout, metavar="DIR", help="nnue-pytorch's checkout, for training/")
    add("--trainer-python", default=sys.executable, metavar="PROGRAM", help="its environment's")
    add("--trainer-flags", type=shlex.split, default=[], metavar="FLAGS", help="for its train.py")
    add("--spt", type=_spt_checkout, metavar="DIR", help="Superpoint Transformer's, for spt/")
    add("--spt-python", default=sys.executable, metavar="PROGRAM", help="its environment's")

    results = parser.add_argument_group("results")
    add = results.add_argument
    output = REPOSITORY / "build/runs" / time.strftime("%Y%m%d-%H%M%S")
    add("--output", type=Path, default=output, metavar="DIR", help="(build/runs/DATE-TIME)")
    add("--chart", type=Path, metavar="FILE.svg", help="draw the results against the peer")
    add = results.add_mutually_exclusive_group().add_argument
    add("--force", action="store_true", help="replace the run that is in the folder")
    add("--continue", action="store_true", dest="resume", help="pick that run up")
    add("--show", type=Path, nargs="+", metavar="DIR", help="print finished runs as one")
    add("--compare", type=Path, nargs=2, metavar=("OLD", "NEW"), help="two finished runs")
    return parser.parse_intermixed_args()


def settings_of(flags: argparse.Namespace) -> Settings:
    return Settings(
        measure=flags.measure,
        data=flags.data,
        size=flags.size,
        rounds=flags.rounds,
        seconds=float(flags.seconds),
        files=tuple(flags.file or ()),
        peer=flags.peer,
        peer_threads=flags.peer_threads,
        thorough=flags.thorough,
        viriformat_peer=flags.viriformat_peer,
        trainer=flags.trainer,
        trainer_python=flags.trainer_python,
        trainer_flags=tuple(flags.trainer_flags),
        spt=flags.spt,
        spt_python=flags.spt_python,
        rclone=flags.rclone,
        baseline=flags.baseline,
        tiles=flags.tiles,
        replica_files=flags.replica_files,
        unpacked_gb=float(flags.unpacked_gb),
        games=flags.games,
    )


def _reference() -> str | None:
    folder = os.environ.get("SPARSEFEED_REFERENCE_DATA")
    return f"{folder}/chess/small.binpack" if folder else None


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not a whole number above 0")
    return int(text)


def _counts(text: str) -> tuple[int, ...]:
    return tuple(map(_count, text.split(",")))


def _number(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal():
        raise argparse.ArgumentTypeError(f"{text} is not a number such as 2 or 0.5")
    return float(text)


def _file(text: str) -> Path:
    if not Path(text).is_file() or Path(text).stat().st_size == 0:
        raise argparse.ArgumentTypeError(f"{text} is not a file with something in it")
    return Path(text).resolve()


def _checkout(text: str) -> Path:
    if not Path(text, "train.py").is_file():
        raise argparse.ArgumentTypeError(f"{text} has no train.py")
    return Path(text).resolve()


def _spt_checkout(text: str) -> Path:
    return _checkout(f"{text}/src").parent


def _of_format(text: str) -> tuple[str, Path]:
    name, _, path = text.partition("=")
    if name not in READ_FORMATS:
        raise argparse.ArgumentTypeError(f"{name} is not one of {', '.join(READ_FORMATS)}")
    return name, _file(path)
