"""`defer_skipped` against the exact mode, under the recipe: what it costs, and what it delivers."""

from collections.abc import Iterable
from contextlib import ExitStack
from itertools import islice
from typing import Any

import numpy as np

import sparsefeed
from suite.context import Context
from suite.processes import PROGRAM, run, serve
from suite.results import Figure, Result, ratios
from suite.streams import open_stream, time_first_batch
from suite.subjects import take_turns
from suite.workload import FEATURES, FILTERS

RECIPE = FILTERS["recipe"].filter()
MODES = {"exact": False, "deferred": True}

# To play the millions of games of a real window would take hours, so the data is a scale model. A
# small file is one block, and a pass has some hundreds of blocks in each of a few windows.
GAMES_IN_A_FILE = 10
GAMES_FOR_A_PLACE_IN_THE_WINDOW = 10
BATCH_SIZE = 256
# In passes of the exact mode over the games. The deferred one makes 11 times fewer.
RUN_LENGTHS = (1, 11, 33)


def rate(context: Context, feature_set: str, level: str) -> Result:
    """Through the drop-in library."""
    with ExitStack() as stack:
        subjects = [
            stack.enter_context(
                open_stream(
                    context,
                    feature_set,
                    "recipe",
                    level,
                    "drop-in",
                    private=True,
                    deferred=deferred,
                )
            )
            for deferred in MODES.values()
        ]
        taken = take_turns(subjects, context.settings.rounds, context.settings.seconds)
        peaks = [subject.server.peak_mib() for subject in subjects if subject.server]
    exact, deferred = ([turn.cpu_rate for turn in turns] for turns in taken)
    return Result(
        [
            Figure("exact CPU", "M/s", exact),
            Figure("deferred CPU", "M/s", deferred),
            Figure("against the exact mode", "times", ratios(deferred, exact)),
            *(Figure(f"{mode} peak", "MiB", [mib]) for mode, mib in zip(MODES, peaks, strict=True)),
        ]
    )


def first_batch(context: Context, feature_set: str) -> Result:
    options = {"features": FEATURES[feature_set], "filter": RECIPE}
    exact, deferred = (
        time_first_batch(context, context.binpack, options | {"defer_skipped": deferred})
        for deferred in MODES.values()
    )
    return Result(
        [
            Figure("exact wall", "s", exact["wall"].samples),
            Figure("deferred wall", "s", deferred["wall"].samples),
            *(
                Figure(
                    f"{name} ratio", "times", ratios(deferred[name].samples, exact[name].samples)
                )
                for name in ("wall", "server CPU")
            ),
        ]
    )


def data(context: Context) -> Result:
    """On games that are all different. Each round has a seed of its own, for both modes."""
    # Imported late, since the other benchmarks measure this process.
    from suite import small_net

    games = context.settings.games
    for name, count, seed in (("train", games, 1), ("val", games // 10, 2)):
        sizes = [f"--games={count}", f"--files={count // GAMES_IN_A_FILE}", "--tiles=0"]
        run(PROGRAM, "sample", context.scratch / name, f"--seed={seed}", *sizes)
    window = games // GAMES_FOR_A_PLACE_IN_THE_WINDOW
    seeds = range(context.settings.rounds)

    with serve(context.scratch) as server, sparsefeed.connect(server.address) as client:

        def stream(folder: str, **options: Any) -> sparsefeed.Stream[sparsefeed.Batch]:
            usual: dict[str, Any] = {
                "filter": RECIPE,
                "shuffle_window": window,
                "batch_size": BATCH_SIZE,
            }
            return client.positions(f"{folder}/*", features=small_net.FEATURES, **usual | options)

        batches = len(list(stream("train", cyclic=False)))
        validation = list(stream("val", cyclic=False, defer_skipped=True))

        def pairs(**options: Any) -> float:
            with stream("train", origins=True, columns={"ply": "ply"}, **options) as source:
                return pairs_from_one_game(islice(source, RUN_LENGTHS[1] * batches))

        def loss(passes: int, seed: int, deferred: bool) -> float:
            with stream("train", seed=seed, defer_skipped=deferred) as source:
                return 1000 * small_net.loss_after(source, passes * batches, validation, seed)

        ways: dict[str, dict[str, Any]] = {
            **{mode: {"defer_skipped": deferred} for mode, deferred in MODES.items()},
            "no skipping": {"defer_skipped": True, "shuffle_window": window // 11},
        }
        figures = [
            Figure(name, "pairs a batch", [pairs(seed=seed, **options) for seed in seeds])
            for name, options in ways.items()
        ]
        for passes in RUN_LENGTHS:
            exact, deferred = (
                [loss(passes, seed, each) for seed in seeds] for each in MODES.values()
            )
            figures += [
                Figure(f"exact loss after {passes}", "thousandths", exact),
                Figure(f"deferred loss after {passes}", "times", ratios(deferred, exact)),
            ]
    return Result(figures, [f"a pass of the exact mode has {batches} batches of {BATCH_SIZE}"])


def pairs_from_one_game(batches: Iterable[sparsefeed.Batch]) -> float:
    """The mean for a batch. A game begins at ply 0, so it is known by its first entry's number."""
    pairs = []
    for batch in batches:
        origins = batch.origins
        assert origins is not None
        games = origins.file << 32 | origins.entry - batch.columns["ply"]
        _, counts = np.unique(games, return_counts=True)
        pairs.append((counts * (counts - 1) // 2).sum())
    return float(np.mean(pairs))
