"""What a run's benchmarks share: its settings and its scratch files."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from suite.processes import BIN, Command, Process, Server, run
from suite.results import Result
from suite.subjects import Subject, take_turns


@dataclass(frozen=True)
class Settings:
    """The flags that the results depend on."""

    measure: Literal["time", "instructions"]
    data: Path | None
    size: int
    rounds: int
    seconds: float
    files: tuple[tuple[str, Path], ...]
    peer: Path | None
    peer_threads: tuple[int, ...]
    thorough: bool
    viriformat_peer: Path | None
    trainer: Path | None
    trainer_python: str
    trainer_flags: tuple[str, ...]
    spt: Path | None
    spt_python: str
    rclone: Path | None
    baseline: Path | None
    tiles: int
    replica_files: int
    unpacked_gb: float
    games: int


@dataclass(frozen=True)
class Context:
    settings: Settings
    scratch: Path

    @property
    def callgrind(self) -> Path | None:
        return self.scratch if self.settings.measure == "instructions" else None

    @cached_property
    def sample(self) -> Path:
        if self.settings.data:
            return self.settings.data
        run(BIN / "sparsefeed", "sample", self.scratch, "--games=4000", "--files=1", "--tiles=0")
        return self.scratch / "games-0.binpack"

    @cached_property
    def binpack(self) -> Path:
        return repeat(self.sample, self.scratch / "repeated.binpack", self.settings.size)

    @contextmanager
    def start(
        self,
        driver: Command,
        env: Mapping[str, str],
        server: Server | None = None,
        cycle: float = 1,
    ) -> Iterator[Subject]:
        """Starts a driver, and warms it up for measuring."""
        with closing(Process(driver, env, self.callgrind)) as process:
            subject = Subject(process, server, cycle)
            if not self.callgrind:
                subject.warm_up()
            yield subject

    def cpu_rates(self, openers: Iterable[AbstractContextManager[Subject]]) -> list[list[float]]:
        """Lets the subjects take turns, and gives each one's rate in every round."""
        with ExitStack() as stack:
            subjects = [stack.enter_context(opener) for opener in openers]
            taken = take_turns(subjects, self.settings.rounds, self.settings.seconds)
        return [[turn.cpu_rate for turn in turns] for turns in taken]


@dataclass(frozen=True)
class Benchmark:
    run: Callable[[Context], Result]
    level: str | None = None  # that the CPU must have
    counts: bool = False  # whether it can count instructions
    lacks: Callable[[Settings], str | None] = lambda _: None  # the flag that it needs


def repeat(source: Path, target: Path, mib: int) -> Path:
    """Whole copies, up to at least that size."""
    contents = source.read_bytes()
    with target.open("wb") as out:
        for _ in range(-(-(mib << 20) // len(contents))):
            out.write(contents)
    return target
