"""The child processes that are measured, and what can be read of them from outside."""

import os
import re
import signal
import subprocess
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import sparsefeed
from suite.results import BenchError

REPOSITORY = Path(__file__).resolve().parents[2]
BIN = REPOSITORY / "build/release/bin"
PROGRAM = BIN / "sparsefeed"
DROP_IN = REPOSITORY / "build/release/lib/nnue-2026/libtraining_data_loader.so"

Command = Sequence[str | Path]


def run(*command: str | Path) -> None:
    ended = subprocess.run(command, capture_output=True, text=True, check=False)
    if ended.returncode:
        raise BenchError(f"{Path(command[0]).name} failed: {ended.stderr.strip()}")


class Process:
    """A child that talks in lines. With `callgrind`, a scratch folder, it counts instructions."""

    def __init__(
        self, command: Command, env: Mapping[str, str] = {}, callgrind: Path | None = None
    ) -> None:
        self._name = Path(command[0]).name
        self._callgrind = callgrind
        if callgrind:
            command = [
                *("valgrind", "--quiet", "--tool=callgrind", "--instr-atstart=no"),
                f"--callgrind-out-file={callgrind}/callgrind.%p",
                f"--vgdb-prefix={callgrind}/vgdb",
                *command,
            ]
        self._child = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env={**os.environ, **env},
        )
        self.pid = self._child.pid

    def close(self) -> None:
        """Kills the child, which may be frozen and has nothing to save."""
        self._child.kill()
        with suppress(BrokenPipeError), self._child:
            pass

    def ask(self, line: str) -> str:
        assert self._child.stdin is not None
        with suppress(BrokenPipeError):
            print(line, file=self._child.stdin, flush=True)
        return self.read_line()

    def read_line(self) -> str:
        assert self._child.stdout is not None
        if line := self._child.stdout.readline():
            return line.strip()
        raise BenchError(f"{self._name} ended with status {self._child.wait()}")

    def freeze(self) -> None:
        self._child.send_signal(signal.SIGSTOP)

    def thaw(self) -> None:
        self._child.send_signal(signal.SIGCONT)

    def cpu_seconds(self) -> float:
        """User and system time of all its threads."""
        return time.clock_gettime(~self.pid << 3 | 2)  # what Linux's clock_getcpuclockid gives

    def peak_mib(self) -> float:
        return self._gauge("VmHWM") / 1024

    def threads(self) -> int:
        return self._gauge("Threads")

    def start_counting(self) -> None:
        self._tell_callgrind("instrumentation", "on")

    def instructions(self) -> int:
        """The instructions run since `start_counting`."""
        self._tell_callgrind("dump")
        dump = Path(f"{self._callgrind}/callgrind.{self.pid}.1").read_text()
        return int(re.findall(r"^totals: (\d+)", dump, re.MULTILINE)[0])

    def _tell_callgrind(self, *words: str) -> None:
        run("vgdb", f"--vgdb-prefix={self._callgrind}/vgdb", f"--pid={self.pid}", *words)

    def _gauge(self, name: str) -> int:
        lines = Path(f"/proc/{self.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(f"{name}:"))


class Server(Process):
    address: str

    def status(self) -> sparsefeed.ServerStatus:
        with sparsefeed.connect(self.address) as client:
            return client.status()[self.address]


def capped_at(level: str | None) -> dict[str, str]:
    return {"SPARSEFEED_CPU": level} if level else {}


@contextmanager
def serve(
    root: Path,
    *flags: str,
    level: str | None = None,
    tcp: bool = True,
    callgrind: Path | None = None,
    program: Path = PROGRAM,
) -> Iterator[Server]:
    """A fresh daemon, on a Unix socket or on loopback, where it sends as to another machine."""
    socket = root / f"{time.monotonic_ns()}.socket"
    listen = "127.0.0.1:0" if tcp else f"unix:{socket}"
    command: Command = [program, "serve", "--root", root, "--listen", listen]
    if tcp:
        flags = ("--shared-memory=0", *flags)
    server = Server([*command, "--log-level", "warn", *flags], capped_at(level), callgrind)
    try:
        server.address = server.read_line().removeprefix("listening on ")
        yield server
    finally:
        server.close()


def wait_for_rest(processes: Iterable[Process]) -> None:
    """A stream works ahead. At rest it is equally far ahead each time."""
    for process in processes:
        previous, now = -1.0, process.cpu_seconds()
        while now - previous > 0.0005:
            time.sleep(0.05)
            previous, now = now, process.cpu_seconds()
