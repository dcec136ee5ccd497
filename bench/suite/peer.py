"""Another library with nnue-pytorch's C interface against the drop-in and the Python client."""

import statistics
from contextlib import AbstractContextManager, ExitStack
from typing import NamedTuple

from suite.context import Context
from suite.results import Figure, Result, ratios
from suite.streams import loader_command, open_stream
from suite.subjects import Subject, Turn, take_turns
from suite.workload import BATCH_SIZE

LEVELS = ("avx512", "avx2")

# One heap that never shrinks: other arenas, and blocks that are mapped, go back to the system.
_KEEP = ["arena_max=1", "mmap_max=0", f"trim_threshold={1 << 40}"]
MALLOC = {
    "plain malloc": [],
    "freed memory kept": _KEEP,
    "freed memory kept in huge pages": [*_KEEP, "hugetlb=1"],
}

# nnue-pytorch builds batches on this share of its threads. Each of the others shuffles a buffer.
BUILDERS_SHARE = 0.14
BUFFER_POSITIONS = 1 << 20


class Setup(NamedTuple):
    threads: int
    malloc: str

    def __str__(self) -> str:
        return f"concurrency {self.threads}, {self.malloc}"


class Trial(NamedTuple):
    rate: float
    peak_mib: float
    setup: Setup


_trials: dict[tuple[Context, str, str], list[Trial]] = {}  # by feature set and filter


def compare(context: Context, feature_set: str, keep: str, level: str) -> Result:
    # Under the recipe a trial takes a minute, nearly all of it decoding, which no setup changes.
    tried_with = "default" if keep == "recipe" and not context.settings.thorough else keep
    with ExitStack() as stack:
        if tried_with == keep:
            peers = _finalists(context, feature_set, keep, stack)
        else:
            if (context, feature_set, tried_with) not in _trials:
                with ExitStack() as brief:
                    _finalists(context, feature_set, tried_with, brief)
            setup = max(_trials[context, feature_set, tried_with]).setup
            peers = {setup: stack.enter_context(_start(context, feature_set, keep, setup))}
        ours, python = (
            stack.enter_context(
                open_stream(context, feature_set, keep, level, client, private=True)
            )
            for client in ("drop-in", "arrays")
        )
        *taken, our_turns, python_turns = take_turns(
            [*peers.values(), ours, python], context.settings.rounds, context.settings.seconds
        )
        best, their_turns = max(
            zip(peers, taken, strict=True),
            key=lambda entry: statistics.median(turn.cpu_rate for turn in entry[1]),
        )
        assert ours.server is not None
        our_mib = ours.server.peak_mib()
        trials = _trials[context, feature_set, tried_with]
        # Its leanest setup need not be its fastest.
        their_mib = min(peers[best].driver.peak_mib(), *(trial.peak_mib for trial in trials))

    their_rates, our_rates, python_rates = (
        [turn.cpu_rate for turn in side] for side in (their_turns, our_turns, python_turns)
    )
    return Result(
        [
            Figure("peer CPU", "M/s", their_rates),
            Figure("our CPU", "M/s", our_rates),
            Figure("against the peer", "times", ratios(our_rates, their_rates)),
            Figure("Python CPU", "M/s", python_rates),
            Figure("Python against the peer", "times", ratios(python_rates, their_rates)),
            Figure("client's share", "% of our CPU", list(map(_client_share, our_turns))),
            Figure("peer wall", "M/s", [turn.wall_rate for turn in their_turns]),
            Figure("our wall", "M/s", [turn.wall_rate for turn in our_turns]),
            Figure("peer's peak", "MiB", [their_mib]),
            Figure("server's peak", "MiB", [our_mib]),
            Figure("memory against the peer", "times", [our_mib / their_mib]),
        ],
        [
            f"the peer ran with {best}",
            *(
                f"tried with filter {tried_with}: {rate:.3f} M/s, {mib:.0f} MiB with {setup}"
                for rate, mib, setup in trials
            ),
            f"features in a row: {_width(their_turns):.2f} for the peer, "
            f"{_width(our_turns):.2f} for us",
        ],
    )


def _finalists(
    context: Context, feature_set: str, keep: str, stack: ExitStack
) -> dict[Setup, Subject]:
    """Tries each way of allocating with the first thread count, then the best with the others.

    One trial is a weak guide, so the two best go on to the rounds.
    """
    trials = _trials[context, feature_set, keep] = []
    peers: dict[Setup, Subject] = {}

    def attempt(setup: Setup) -> None:
        peer = peers[setup] = stack.enter_context(_start(context, feature_set, keep, setup))
        rate = peer.turn(context.settings.seconds).cpu_rate
        trials.append(Trial(rate, peer.driver.peak_mib(), setup))
        if len(peers) > 2:
            slowest = min(trial for trial in trials if trial.setup in peers)
            peers.pop(slowest.setup).driver.close()

    first, *others = dict.fromkeys(context.settings.peer_threads)
    for malloc in MALLOC:
        attempt(Setup(first, malloc))
    for threads in others:
        attempt(Setup(threads, max(trials).setup.malloc))
    return peers


def _start(
    context: Context, feature_set: str, keep: str, setup: Setup
) -> AbstractContextManager[Subject]:
    assert context.settings.peer is not None
    command = loader_command(context, context.settings.peer, setup.threads, feature_set, keep)
    return context.start(command, tunables(setup.malloc), cycle=cycle(setup.threads))


def tunables(malloc: str) -> dict[str, str]:
    return {"GLIBC_TUNABLES": ":".join(f"glibc.malloc.{setting}" for setting in MALLOC[malloc])}


def cycle(threads: int) -> float:
    """The batches in its buffers."""
    builders = max(1, int(threads * BUILDERS_SHARE))
    return max(1, threads - builders) * BUFFER_POSITIONS / BATCH_SIZE


def _client_share(turn: Turn) -> float:
    return 100 * turn.driver / (turn.driver + turn.server)


def _width(turns: list[Turn]) -> float:
    """It depends on the filter and on the features, so it shows that both did the same job."""
    return sum(turn.tally.features for turn in turns) / sum(turn.tally.positions for turn in turns)
