"""Measures a driver (see drivers/driver.h), together with its server if it has one."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from suite.processes import Process, Server, wait_for_rest

WARM_UP_CYCLES = 3
WARM_UP_CPU_SECONDS = 6


@dataclass(frozen=True)
class Tally:
    positions: int = 0
    kept: int = 0
    features: int = 0
    bytes: int = 0
    waited_ns: int = 0  # by a trainer, for its batches


@dataclass(frozen=True)
class Turn:
    tally: Tally
    wall: float
    driver: float  # CPU-seconds or instructions
    server: float

    def millions_per(self, seconds: float) -> float:
        return self.tally.positions / seconds / 1e6

    @property
    def cpu_rate(self) -> float:
        return self.millions_per(self.driver + self.server)

    @property
    def wall_rate(self) -> float:
        return self.millions_per(self.wall)


class Subject:
    """A loader fills a buffer of a million positions or more, and then hands it out.

    `cycle` is the number of steps after which that repeats. Only whole cycles are measured, so that
    the work done ahead is the same at the start and at the end. They run from the middle of a
    buffer, where being a batch early or late changes nothing. Between its turns a subject is
    frozen, so that it neither gets further ahead nor disturbs another.
    """

    def __init__(self, driver: Process, server: Server | None = None, cycle: float = 1) -> None:
        self.driver = driver
        self.server = server
        self._processes = [driver, server] if server else [driver]
        self._cycle = cycle
        self._cycles = 0.0
        self._steps = 0

    def warm_up(self) -> None:
        """Until all buffers have been used, unless a cycle is so slow that it hardly matters."""
        self._advance(0.5)
        while self._cycles < WARM_UP_CYCLES and sum(self._cpu_seconds()) < WARM_UP_CPU_SECONDS:
            self._advance(1)
        self._freeze()

    def turn(self, seconds: float) -> Turn:
        """At least that long."""
        before = self._cpu_seconds()
        self.thaw()
        start = time.perf_counter()
        answers = [self._advance(1)]
        while time.perf_counter() < start + seconds:
            answers.append(self._advance(1))
        self._freeze()
        wall, after = time.perf_counter() - start, self._cpu_seconds()
        tally = Tally(*map(sum, zip(*answers, strict=True)))
        return Turn(tally, wall, after[0] - before[0], after[1] - before[1])

    def count(self) -> Turn:
        """The instructions of one cycle, from rest to rest. It must run under callgrind."""
        self._advance(0.5)
        wait_for_rest(self._processes * 2)
        for process in self._processes:
            process.start_counting()
        start = time.perf_counter()
        tally = Tally(*self._advance(1))
        wait_for_rest(self._processes * 2)
        server = self.server.instructions() if self.server else 0
        return Turn(tally, time.perf_counter() - start, self.driver.instructions(), server)

    def thaw(self) -> None:
        for process in self._processes:
            process.thaw()

    def _freeze(self) -> None:
        for process in self._processes:
            process.freeze()

    def _advance(self, cycles: float) -> list[int]:
        self._cycles += cycles
        steps = max(1, round(self._cycles * self._cycle) - self._steps)
        self._steps += steps
        return list(map(int, self.driver.ask(str(steps)).split()))

    def _cpu_seconds(self) -> tuple[float, float]:
        return self.driver.cpu_seconds(), self.server.cpu_seconds() if self.server else 0


def take_turns(subjects: Sequence[Subject], rounds: int, seconds: float) -> list[list[Turn]]:
    """Each one's turns. They alternate, so that a slow spell of the machine hits them all."""
    taken = [[subject.turn(seconds) for subject in subjects] for _ in range(rounds)]
    return [list(turns) for turns in zip(*taken, strict=True)]
