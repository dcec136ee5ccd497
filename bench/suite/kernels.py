"""Single stages of the library, on one thread and with no server."""

from pathlib import Path

from suite.context import Context, repeat
from suite.processes import BIN, Command, capped_at, run
from suite.results import Figure, Result, ratios
from suite.workload import FEATURES, FILTERS

WRITTEN_FORMATS = (
    "bin",
    "plain",
    "bulletformat",
    "bullet-text",
    "marlinformat",
    "viriformat",
    "epd",
)


def decode(context: Context, keep: str, level: str) -> Result:
    """`keep` is a filter, or "calibration" for the pass that comes before the recipe."""
    kind, profile = ("calibrate", "recipe") if keep == "calibration" else ("decode", keep)
    return _measure(context, [kind, context.binpack, FILTERS[profile].argument()], level)


def features(context: Context, feature_set: str, level: str) -> Result:
    return _measure(context, ["features", context.binpack, FEATURES[feature_set]], level, cycle=8)


def read(context: Context, format_name: str, mib: int) -> Result:
    path = _file_in(context, format_name, mib)
    try:
        return _measure(context, ["read", path, format_name], level=None)
    finally:
        path.unlink()


def read_in_two_builds(context: Context, format_name: str) -> Result:
    """This build's reader takes turns with that of the bench_kernels beside the baseline."""
    assert context.settings.baseline is not None
    path = _file_in(context, format_name, 32)
    old, new = context.cpu_rates(
        context.start([folder / "bench_kernels", "read", path, format_name], {})
        for folder in (context.settings.baseline.parent, BIN)
    )
    return Result(
        [
            Figure("baseline CPU", "M/s", old),
            Figure("CPU", "M/s", new),
            Figure("CPU against the baseline", "times", ratios(new, old)),
        ]
    )


def _file_in(context: Context, format_name: str, mib: int) -> Path:
    source = dict(context.settings.files).get(format_name)
    if source is None:
        source = context.scratch / f"sample.{format_name}"
        target: Command = ["--to", format_name, "--output", source, "--force"]
        run(BIN / "sparsefeed", "export", context.sample, *target)
    return repeat(source, context.scratch / "read", mib)


def _measure(context: Context, arguments: Command, level: str | None, cycle: int = 1) -> Result:
    command = [BIN / "bench_kernels", *arguments]
    with context.start(command, capped_at(level), cycle=cycle) as subject:
        if context.callgrind:
            turn = subject.count()
            each = turn.driver / turn.tally.positions
            return Result([Figure("instructions", "a position", [each])])
        turns = [subject.turn(context.settings.seconds) for _ in range(context.settings.rounds)]
        figures = [
            Figure("CPU", "M/s", [turn.cpu_rate for turn in turns]),
            Figure("wall", "M/s", [turn.wall_rate for turn in turns]),
            Figure("peak memory", "MiB", [subject.driver.peak_mib()]),
        ]
    if arguments[0] == "decode":
        tally = turns[0].tally
        figures.append(Figure("kept", "%", [100 * tally.kept / tally.positions]))
    return Result(figures)
