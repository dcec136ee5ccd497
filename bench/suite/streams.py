"""One position stream from a fresh server, end to end."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import sparsefeed
from suite.context import Context
from suite.processes import BIN, DROP_IN, PROGRAM, Command, capped_at, serve
from suite.results import BenchError, Figure, Result, ratios
from suite.subjects import Subject, take_turns
from suite.workload import BATCH_SIZE, FEATURES, FILTERS


def loader_command(
    context: Context, library: Path, threads: int, feature_set: str, keep: str
) -> Command:
    workload: Command = [context.binpack, FEATURES[feature_set], FILTERS[keep].argument()]
    return [BIN / "bench_loader", library, str(threads), *workload]


@contextmanager
def open_stream(
    context: Context,
    feature_set: str,
    keep: str,
    level: str | None,
    client: str,
    *flags: str,
    program: Path = PROGRAM,
    private: bool = False,
    deferred: bool = False,
) -> Iterator[Subject]:
    """Over TCP, or with `private` as from a private server: a Unix socket and shared memory.

    `deferred` is for the drop-in library.
    """
    cycle = batches_in_a_window(context, keep, deferred)
    with serve(
        context.scratch,
        *flags,
        level=level,
        tcp=not private,
        callgrind=context.callgrind,
        program=program,
    ) as server:
        stream: Command = [server.address, context.binpack, FEATURES[feature_set]]
        python: Command = [sys.executable, "-m", "suite.python_driver", *stream, keep]
        drivers: dict[str, Command] = {
            "python": python,
            **{flag: [*python, flag] for flag in ("origins", "arrays", "tensors")},
            "cpp": [BIN / "bench_client", *stream, FILTERS[keep].argument()],
            "drop-in": loader_command(context, DROP_IN, 1, feature_set, keep),
        }
        env = capped_at(level) | {"SPARSEFEED_ADDRESS": server.address, "SPARSEFEED_SEED": "0"}
        env["SPARSEFEED_DEFER_SKIPPED"] = str(int(deferred))
        with context.start(drivers[client], env, server, cycle) as subject:
            yield subject
            server.thaw()
            status = server.status()
            if status.window_hits or status.batch_hits:
                raise BenchError("the server gave results from its cache, so the figures are void")


@cache
def batches_in_a_window(context: Context, keep: str, deferred: bool = False) -> float:
    with serve(context.scratch) as server, sparsefeed.connect(server.address) as client:
        stream = client.positions(
            context.binpack,
            features=FEATURES["small"],
            filter=FILTERS[keep].filter(),
            defer_skipped=deferred,
        )
        positions = 0
        while (cursor := stream.state_dict())["window"] == 0:
            positions += len(next(stream))
        return float((positions - cursor["offset"]) / cursor["window"] / BATCH_SIZE)


def steady_state(context: Context, feature_set: str, keep: str, level: str, client: str) -> Result:
    with open_stream(context, feature_set, keep, level, client) as subject:
        if context.callgrind:
            turn = subject.count()
            return Result(
                [
                    Figure(f"{name} instructions", "a position", [count / turn.tally.positions])
                    for name, count in (("server", turn.server), ("client", turn.driver))
                ]
            )
        turns = [subject.turn(context.settings.seconds) for _ in range(context.settings.rounds)]
        assert subject.server is not None
        peak_mib = subject.server.peak_mib()
    tally = turns[0].tally
    return Result(
        [
            Figure("CPU", "M/s", [turn.cpu_rate for turn in turns]),
            Figure("server CPU", "M/s", [turn.millions_per(turn.server) for turn in turns]),
            Figure("client CPU", "M/s", [turn.millions_per(turn.driver) for turn in turns]),
            Figure("wall", "M/s", [turn.wall_rate for turn in turns]),
            Figure("wire", "bytes a position", [tally.bytes / tally.positions]),
            Figure("server's peak", "MiB", [peak_mib]),
        ]
    )


def two_builds(context: Context, feature_set: str, keep: str) -> Result:
    """This build's daemon and the baseline's take turns, with this checkout's Python client."""
    assert context.settings.baseline is not None
    with ExitStack() as stack:
        subjects = [
            stack.enter_context(
                open_stream(context, feature_set, keep, None, "python", program=program)
            )
            for program in (context.settings.baseline, PROGRAM)
        ]
        taken = take_turns(subjects, context.settings.rounds, context.settings.seconds)
    old_cpu, new_cpu = ([turn.cpu_rate for turn in turns] for turns in taken)
    old_wall, new_wall = ([turn.wall_rate for turn in turns] for turns in taken)
    return Result(
        [
            Figure("baseline CPU", "M/s", old_cpu),
            Figure("CPU", "M/s", new_cpu),
            Figure("CPU against the baseline", "times", ratios(new_cpu, old_cpu)),
            Figure("wall against the baseline", "times", ratios(new_wall, old_wall)),
        ]
    )


def with_origins(context: Context, keep: str) -> Result:
    without, with_them = context.cpu_rates(
        open_stream(context, "small", keep, None, client) for client in ("python", "origins")
    )
    return Result(
        [
            Figure("without", "M/s", without),
            Figure("with origins", "M/s", with_them),
            Figure("their cost", "times", ratios(without, with_them)),
        ]
    )


def padding(context: Context, feature_set: str, keep: str) -> Result:
    """What padded rows cost a Python trainer and its server."""
    unpadded, arrays, tensors = context.cpu_rates(
        open_stream(context, feature_set, keep, None, client, private=True)
        for client in ("python", "arrays", "tensors")
    )
    return Result(
        [
            Figure("unpadded", "M/s", unpadded),
            Figure("arrays", "M/s", arrays),
            Figure("tensors", "M/s", tensors),
            Figure("the arrays' cost", "times", ratios(unpadded, arrays)),
            Figure("the tensors' cost", "times", ratios(unpadded, tensors)),
        ]
    )


def shared_memory(context: Context, feature_set: str, keep: str) -> Result:
    """The drop-in library on a Unix socket, without shared memory and with it."""
    without, with_it = context.cpu_rates(
        open_stream(context, feature_set, keep, None, "drop-in", *flags, private=True)
        for flags in (["--shared-memory=0"], [])
    )
    return Result(
        [
            Figure("without", "M/s", without),
            Figure("with shared memory", "M/s", with_it),
            Figure("its gain", "times", ratios(with_it, without)),
        ]
    )


def workers(context: Context, feature_set: str) -> Result:
    """Servers with 1, 2, 4, … workers, up to the number of CPUs, take turns."""
    counts = [1 << power for power in range(max(2, len(os.sched_getaffinity(0)).bit_length()))]
    with ExitStack() as stack:
        subjects = [
            stack.enter_context(
                open_stream(context, feature_set, "recipe", None, "cpp", f"--workers={count}")
            )
            for count in counts
        ]
        taken = take_turns(subjects, context.settings.rounds, context.settings.seconds)
    rates = [[turn.wall_rate for turn in turns] for turns in taken]
    figures = [Figure("one worker, wall", "M/s", rates[0])]
    notes = []
    for count, rate, turns in zip(counts[1:], rates[1:], taken[1:], strict=True):
        figures.append(Figure(f"{count} against one", "times", ratios(rate, rates[0])))
        cores = sum(turn.server for turn in turns) / sum(turn.wall for turn in turns)
        notes.append(f"with {count} workers the server used {cores:.1f} cores")
    return Result(figures, notes)


def first_batch(context: Context, feature_set: str, level: str) -> Result:
    options = {"features": FEATURES[feature_set], "filter": FILTERS["recipe"].filter()}
    return time_first_batch(context, context.binpack, options, level)


def time_first_batch(
    context: Context, files: Path, options: dict[str, Any], level: str | None = None
) -> Result:
    """Each round has a fresh server with two workers, so calibration is included."""
    wall, cpu = [], []
    for _ in range(context.settings.rounds):
        with (
            serve(context.scratch, "--workers=2", level=level) as server,
            sparsefeed.connect(server.address) as client,
        ):
            start, cpu_start = time.perf_counter(), server.cpu_seconds()
            next(client.positions(files, **options))
            wall.append(time.perf_counter() - start)
            cpu.append(server.cpu_seconds() - cpu_start)
    return Result([Figure("wall", "s", wall), Figure("server CPU", "s", cpu)])
