"""nnue-pytorch's own training loop, fed by its loader and by us."""

import os
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from suite import peer
from suite.context import Context
from suite.processes import DROP_IN, Command, Process, serve
from suite.results import Figure, Result, ratios
from suite.streams import batches_in_a_window
from suite.subjects import Subject, Turn
from suite.workload import FEATURES

# "memory" repeats batches that are on the device already, which no loader can beat.
FEEDS = ("memory", "peer", "drop-in", "python")


def compare(context: Context, feature_set: str, keep: str) -> Result:
    turns: dict[str, list[Turn]] = {feed: [] for feed in FEEDS}
    idle: dict[str, list[float]] = {feed: [] for feed in FEEDS}
    with ExitStack() as stack:
        subjects = {
            feed: stack.enter_context(_start(context, feature_set, keep, feed)) for feed in FEEDS
        }
        for subject in subjects.values():
            subject.warm_up()
        for _ in range(context.settings.rounds):
            for feed, subject in subjects.items():
                with _noting_idle_share(idle[feed]):
                    turns[feed].append(subject.turn(context.settings.seconds))

    rates = {feed: [turn.wall_rate for turn in turns[feed]] for feed in FEEDS}
    figures = []
    for feed, taken in turns.items():
        cores = [(turn.driver + turn.server) / turn.wall for turn in taken]
        waits = [turn.tally.waited_ns / turn.wall / 1e7 for turn in taken]
        figures += [
            Figure(f"{feed}, wall", "M/s", rates[feed]),
            Figure(f"{feed}, used", "cores", cores),
            Figure(f"{feed}, waiting", "%", waits),
        ]
        if idle[feed]:
            figures.append(Figure(f"{feed}, GPU idle", "%", idle[feed]))
    for feed in ("drop-in", "python"):
        gains = ratios(rates[feed], rates["peer"])
        figures.append(Figure(f"{feed} against the peer", "times", gains))
    return Result(figures, [f"the peer ran with concurrency {max(context.settings.peer_threads)}"])


@contextmanager
def _start(context: Context, feature_set: str, keep: str, feed: str) -> Iterator[Subject]:
    """It is not warmed up, so that all trainers can start at once."""
    settings = context.settings
    assert settings.trainer is not None
    assert settings.peer is not None
    threads = max(settings.peer_threads)
    # The trainer loads the library that it finds under ./build.
    folder = Path(tempfile.mkdtemp(dir=context.scratch))
    (folder / "build").mkdir()
    (folder / "build" / DROP_IN.name).symlink_to(settings.peer if feed == "peer" else DROP_IN)
    command: Command = [
        *(settings.trainer_python, "-m", "suite.training_driver"),
        *(settings.trainer, folder, feed, keep, context.binpack),
        *(f"--features={FEATURES[feature_set]}^", f"--num-workers={threads}"),
        *settings.trainer_flags,
    ]
    with ExitStack() as stack:
        if feed == "peer":
            server, cycle = None, peer.cycle(threads)
            env = peer.tunables("freed memory kept")
        else:
            server = stack.enter_context(serve(context.scratch, tcp=False))
            cycle = batches_in_a_window(context, keep)
            env = {"SPARSEFEED_ADDRESS": server.address, "SPARSEFEED_SEED": "0"}
        yield Subject(stack.enter_context(closing(Process(command, env))), server, cycle)


@contextmanager
def _noting_idle_share(shares: list[float]) -> Iterator[None]:
    """Adds the share of the time in which the GPU ran no kernel, if there is a GPU."""
    if not shutil.which("nvidia-smi"):
        yield
        return
    gpu = os.environ.get("CUDA_VISIBLE_DEVICES", "0").partition(",")[0]
    query = ["--query-gpu=utilization.gpu", "--format=csv,noheader,nounits", "--loop-ms=100"]
    with subprocess.Popen(["nvidia-smi", f"--id={gpu}", *query], stdout=subprocess.PIPE) as sampler:
        try:
            yield
        finally:
            sampler.terminate()
        samples = [int(line) for line in sampler.communicate()[0].splitlines() if line.isdigit()]
    # A sample looks back, so those of the first second still show the turn before.
    if settled := samples[10:]:
        shares.append(100 - statistics.fmean(settled))
