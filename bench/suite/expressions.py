"""Rules written as a `keep`, against the built-in ones and against another program's."""

from collections.abc import Sequence
from contextlib import ExitStack

from suite.context import Context, repeat
from suite.processes import BIN, Command, capped_at, run
from suite.results import BenchError, Figure, Result, ratios
from suite.subjects import Turn, take_turns

# The default filter's, which takes en passant for a quiet move.
FIXED_RULES = "not in_check and not (capture and not en_passant) and not placeholder_zero"

# PlentyChess's, without its random skipping and balancing.
WITH_SEE = (
    "ply >= 8 and abs(score) < 32000 and not in_check and not ((capture or promotion) and see >= 0)"
)

# For each, the driver's names for the built-in rules with the fixed ones and without.
COMPANIES = {"alone": ("fixed", "none"), "with-random": ("all", "random")}


def against_built_in(context: Context, company: str, level: str) -> Result:
    with_fixed, without = COMPANIES[company]
    driver: Command = [BIN / "bench_kernels", "keep", context.binpack]
    built_in, keep = _in_turns(
        context, level, [*driver, with_fixed, ""], [*driver, without, FIXED_RULES]
    )
    return Result(
        [
            Figure("built in", "M/s", built_in),
            Figure("keep", "M/s", keep),
            Figure("the keep's cost", "times", ratios(built_in, keep)),
        ]
    )


def against_peer(context: Context, level: str) -> Result:
    assert context.settings.viriformat_peer is not None
    sample = context.scratch / "scored.vf"
    run(BIN / "sparsefeed", "export", context.sample, "--output", sample, "--force")
    file = repeat(sample, context.scratch / "repeated.vf", context.settings.size)
    theirs, ours = _in_turns(
        context,
        level,
        [context.settings.viriformat_peer, file],
        [BIN / "bench_kernels", "keep", file, "none", WITH_SEE],
    )
    return Result(
        [
            Figure("peer CPU", "M/s", theirs),
            Figure("our CPU", "M/s", ours),
            Figure("against the peer", "times", ratios(ours, theirs)),
        ]
    )


def _in_turns(context: Context, level: str, *drivers: Command) -> list[list[float]]:
    """Each driver's rates. They must keep the same share, or they have not done the same job."""
    with ExitStack() as stack:
        subjects = [stack.enter_context(context.start(each, capped_at(level))) for each in drivers]
        taken = take_turns(subjects, context.settings.rounds, context.settings.seconds)
    shares = list(map(_share_kept, taken))
    if max(shares) > 1.02 * min(shares):
        raise BenchError(f"one keeps {min(shares):.2%} and the other {max(shares):.2%}")
    return [[turn.cpu_rate for turn in turns] for turns in taken]


def _share_kept(turns: Sequence[Turn]) -> float:
    return sum(turn.tally.kept for turn in turns) / sum(turn.tally.positions for turn in turns)
