"""Every benchmark: stage, then feature set, filter, CPU level and client, where they apply."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from suite import (
    clusters,
    deferred,
    expressions,
    fetching,
    kernels,
    opening,
    peer,
    scale,
    spt,
    streams,
    tables,
    training,
)
from suite.context import Benchmark, Settings
from suite.labels import Table
from suite.workload import FEATURES, FILTERS, LEVELS

Choice = TypeVar("Choice")
Entry = Benchmark | Table[Benchmark]


def each(
    choices: Iterable[Choice], entry: Callable[[Choice], Entry], name: str = "{}"
) -> Table[Benchmark]:
    return [(name.format(choice), entry(choice)) for choice in choices]


def _needs_peer(settings: Settings) -> str | None:
    return None if settings.peer else "--peer"


def _needs_trainer(settings: Settings) -> str | None:
    return _needs_peer(settings) if settings.trainer else "--trainer"


def _needs_viriformat_peer(settings: Settings) -> str | None:
    return None if settings.viriformat_peer else "--viriformat-peer"


def _needs_rclone(settings: Settings) -> str | None:
    return None if settings.rclone else "--rclone"


def _needs_spt(settings: Settings) -> str | None:
    return None if settings.spt else "--spt"


def _needs_baseline(settings: Settings) -> str | None:
    return None if settings.baseline else "--baseline"


def _needs_file(format_name: str) -> Callable[[Settings], str | None]:
    return lambda settings: (
        None
        if format_name in (*kernels.WRITTEN_FORMATS, *dict(settings.files))
        else f"--file {format_name}=FILE"
    )


def _needs_baseline_and_file(format_name: str) -> Callable[[Settings], str | None]:
    return lambda settings: _needs_baseline(settings) or _needs_file(format_name)(settings)


READ_FORMATS = (*kernels.WRITTEN_FORMATS, "pgn")

# fmt: off
TABLE: Table[Benchmark] = [
    ("decode", each([*FILTERS, "calibration"], lambda keep: each(LEVELS, lambda level:
        Benchmark(lambda run: kernels.decode(run, keep, level), level, counts=True)))),
    ("features", each(FEATURES, lambda features: each(LEVELS, lambda level:
        Benchmark(lambda run: kernels.features(run, features, level), level, counts=True)))),
    ("tables", each(FEATURES, lambda features: [
        *each(LEVELS, lambda level:
            Benchmark(lambda run: tables.against_built_in(run, features, level), level)),
        ("python", Benchmark(lambda run: tables.making(run, features)))])),
    ("keep", [
        *each(expressions.COMPANIES, lambda company: each(LEVELS, lambda level:
            Benchmark(lambda run: expressions.against_built_in(run, company, level), level))),
        ("see", each(LEVELS, lambda level:
            Benchmark(lambda run: expressions.against_peer(run, level),
                      level, lacks=_needs_viriformat_peer)))]),
    ("read", each(READ_FORMATS, lambda name: each((32, 320), lambda mib:
        Benchmark(lambda run: kernels.read(run, name, mib), counts=True, lacks=_needs_file(name)),
        "{}MiB"))),
    ("readers", each(READ_FORMATS, lambda name:
        Benchmark(lambda run: kernels.read_in_two_builds(run, name),
                  lacks=_needs_baseline_and_file(name)))),
    ("stream", each(FEATURES, lambda features: each(FILTERS, lambda keep: each(LEVELS, lambda level:
        each(("python", "cpp"), lambda client:
            Benchmark(lambda run: streams.steady_state(run, features, keep, level, client),
                      level, counts=True)))))),
    ("builds", each(FEATURES, lambda features: each(FILTERS, lambda keep:
        Benchmark(lambda run: streams.two_builds(run, features, keep), lacks=_needs_baseline)))),
    ("origins", each(FILTERS, lambda keep: Benchmark(lambda run: streams.with_origins(run, keep)))),
    ("padding", each(FEATURES, lambda features: each(FILTERS, lambda keep:
        Benchmark(lambda run: streams.padding(run, features, keep))))),
    ("shared-memory", each(FEATURES, lambda features: each(FILTERS, lambda keep:
        Benchmark(lambda run: streams.shared_memory(run, features, keep))))),
    ("workers", each(FEATURES, lambda features: [
        ("recipe", Benchmark(lambda run: streams.workers(run, features)))])),
    ("first-batch", each(FEATURES, lambda features: [("recipe", each(LEVELS, lambda level:
        Benchmark(lambda run: streams.first_batch(run, features, level), level)))])),
    # The recipe comes after the default filter, whose trials it uses.
    ("peer", each(FEATURES, lambda features: each(reversed(FILTERS), lambda keep:
        each(peer.LEVELS, lambda level:
            Benchmark(lambda run: peer.compare(run, features, keep, level),
                      level, lacks=_needs_peer))))),
    ("training", each(FEATURES, lambda features: each(FILTERS, lambda keep:
        Benchmark(lambda run: training.compare(run, features, keep), lacks=_needs_trainer)))),
    ("scale", [
        ("trainers", each((1, 8, 64), lambda count:
            Benchmark(lambda run: scale.trainers(run, count)))),
        ("crowd", Benchmark(scale.crowd)),
        ("opening", each((1, 1000), lambda links: each((0, 10, 100_000), lambda batch:
            Benchmark(lambda run: scale.opening(run, links, batch)), "batch-{}"), "files-{}")),
    ]),
    ("opening", [
        ("tiles", Benchmark(opening.second_stream)),
        ("replicas", each(opening.REPLICA_KINDS, lambda kind:
            Benchmark(lambda run: opening.replicas(run, kind)))),
        ("unpacking", Benchmark(opening.unpacking)),
        ("fetching", each(fetching.CONNECTIONS, lambda count:
            Benchmark(lambda run: fetching.against_rclone(run, count), lacks=_needs_rclone))),
    ]),
    ("spt", each(spt.SIDES, lambda size:
        Benchmark(lambda run: spt.compare(run, size), lacks=_needs_spt))),
    ("clusters", [
        ("tiles", each(clusters.TRANSPORTS, lambda transport:
            Benchmark(lambda run: clusters.whole_tiles(run, transport)))),
        ("minibatches", Benchmark(clusters.minibatches)),
        ("cluster", Benchmark(clusters.whole_cluster)),
        ("select", each(clusters.VARIANTS, lambda variant:
            Benchmark(lambda run: clusters.selection(run, variant)))),
        ("crop", each(clusters.VARIANTS, lambda variant:
            Benchmark(lambda run: clusters.crops(run, variant)))),
    ]),
    ("deferred", [
        ("rate", each(FEATURES, lambda features: each(LEVELS, lambda level:
            Benchmark(lambda run: deferred.rate(run, features, level), level)))),
        ("first-batch", each(FEATURES, lambda features:
            Benchmark(lambda run: deferred.first_batch(run, features)))),
        ("data", Benchmark(deferred.data)),
    ]),
]
# fmt: on
