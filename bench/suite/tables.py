"""Feature sets as a user's index functions, against their built-in twins."""

import runpy
import time

import sparsefeed
from suite.context import Context
from suite.processes import BIN, REPOSITORY, capped_at, serve
from suite.results import Figure, Result, ratios
from suite.workload import FEATURES


def against_built_in(context: Context, feature_set: str, level: str) -> Result:
    file = context.scratch / f"{feature_set}.features"
    _tabulate(feature_set).save(file)
    built_in, table = context.cpu_rates(
        context.start(
            [BIN / "bench_kernels", "features", context.binpack, str(features)],
            capped_at(level),
            cycle=8,
        )
        for features in (FEATURES[feature_set], file)
    )
    return Result(
        [
            Figure("built in", "M/s", built_in),
            Figure("table", "M/s", table),
            Figure("the table's cost", "times", ratios(built_in, table)),
        ]
    )


def making(context: Context, feature_set: str) -> Result:
    """Each round has a fresh server, which has yet to unpack the tables."""
    file = context.scratch / f"{feature_set}.features"
    tabulating, loading, unpacking = [], [], []
    for _ in range(context.settings.rounds):
        start = time.perf_counter()
        features = _tabulate(feature_set)
        tabulating.append(time.perf_counter() - start)
        features.save(file)
        with serve(context.scratch) as server, sparsefeed.connect(server.address) as client:
            start = time.perf_counter()
            features = sparsefeed.load_features(file)
            loading.append(time.perf_counter() - start)
            client.features_from_fens([], features=features)
            unpacking.append(time.perf_counter() - start)
    return Result(
        [
            Figure("tabulating", "ms", [1000 * seconds for seconds in tabulating]),
            Figure("loading", "ms", [1000 * seconds for seconds in loading]),
            Figure("loading and a first call", "ms", [1000 * seconds for seconds in unpacking]),
        ]
    )


def _tabulate(feature_set: str) -> sparsefeed.Features:
    cookbook = runpy.run_path(str(REPOSITORY / "examples/engine_inputs.py"))
    make = cookbook["half_ka_v2_hm"] if feature_set == "small" else cookbook["ENGINES"]["stockfish"]
    features: sparsefeed.Features = make()
    return features
