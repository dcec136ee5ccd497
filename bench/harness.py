"""What the benchmarks that go through the daemon share."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sparsefeed import Filter

SMALL_SET = "HalfKAv2_hm"
LARGE_SET = "Full_Threats+PP_3Wide+HalfKAv2_hm"

# A filter from a real Stockfish training run.
RECIPE = Filter(
    random_fen_skipping=10, early_fen_skipping=16, soft_early_fen_skipping=32, pc_y4=0.8,
    ply_y1=0.025, ply_x2=22, ply_y2=0.05, ply_x3=25.5, ply_y3=0.2, ply_x4=28, ply_y4=0.75,
)  # fmt: skip


@dataclass(frozen=True)
class Server:
    address: str
    pid: int

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def gauge(self, name: str) -> int:
        """A line of /proc/PID/status: Threads, or VmHWM for the peak resident KiB."""
        lines = Path(f"/proc/{self.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(f"{name}:"))


@contextmanager
def serve(root: Path, *flags: str, cpu: str = "") -> Iterator[Server]:
    """A fresh daemon on loopback."""
    program = os.environ.get("SPARSEFEED_BIN") or str(Path(sys.executable).parent / "sparsefeed")
    command = [
        program,
        "serve",
        "--root",
        str(root),
        "--listen",
        "127.0.0.1:0",
        "--log-level",
        "warn",
        *flags,
    ]
    env = os.environ | ({"SPARSEFEED_CPU": cpu} if cpu else {})
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as process:
        try:
            assert process.stdout is not None
            yield Server(
                process.stdout.readline().removeprefix("listening on ").strip(), process.pid
            )
        finally:
            process.terminate()


@contextmanager
def repeated_to_a_gibibyte(binpack: Path) -> Iterator[Path]:
    """A scratch file, in a folder of its own."""
    with tempfile.TemporaryDirectory(prefix="sparsefeed-bench-") as folder:
        path = Path(folder, "repeated.binpack")
        with path.open("wb") as out:
            while out.tell() < 1 << 30:
                with binpack.open("rb") as source:
                    shutil.copyfileobj(source, out)
        yield path
