"""The three clients behind one interface. tests/conformance/README.md has the protocol."""

import json
import os
import subprocess
import sys

import numpy as np

from support.daemon import PROGRAM, REPOSITORY

RUST_EXAMPLES = REPOSITORY / "client/rust/target/debug/examples"
DRIVERS = {
    "python": [sys.executable, REPOSITORY / "tests/conformance/driver.py"],
    "cpp": [PROGRAM.parent / "conformance_driver"],
    "rust": [RUST_EXAMPLES / "driver"],
}
RECORD = np.dtype(
    [
        ("occupied", "u1", 8),
        ("pieces", "u1", 16),
        ("score", "<i2"),
        ("result", "u1"),
        ("kings", "u1", 2),
        ("extra", "u1", 3),
    ]
)


def bullet_records(boards, white_to_move, score, result):
    """bulletformat, from its definition."""
    mirrored = np.where(boards < 0, -1, (boards + 6) % 12)[:, np.arange(64) ^ 56]
    seen = np.where(white_to_move[:, None], boards, mirrored)
    codes = np.where(seen < 0, 0, seen % 6 + 8 * (seen // 6))
    codes = np.take_along_axis(codes, np.argsort(seen < 0, axis=1, kind="stable"), 1)[:, :32]
    records = np.zeros(len(boards), RECORD)
    records["occupied"] = np.packbits(seen >= 0, axis=1, bitorder="little")
    records["pieces"] = codes[:, 0::2] | codes[:, 1::2] << 4
    records["score"], records["result"] = score, result + 1
    records["kings"] = np.stack([(seen == 5).argmax(1), (seen == 11).argmax(1) ^ 56], 1)
    return records.tobytes()


def records_of(batch):
    return bullet_records(batch.boards, batch.white_to_move, batch.score, 2 * batch.outcome - 1)


class ClientError(Exception):
    def __init__(self, kind, message):
        super().__init__(f"{kind}: {message}")


class Driver:
    """One stream of one client. `server` is an address, or a list of a private server's roots."""

    def __init__(self, name, server, sources, *, connect=None, env=None, **options):
        sources = sources if isinstance(sources, list) else [{"files": sources}]
        job = {
            "roots" if isinstance(server, list) else "address": server,
            "connect": connect or {},
            "stream": {"sources": sources, **options},
        }
        self.state = None
        self.warnings = []
        self.process = subprocess.Popen(
            [*DRIVERS[name], json.dumps(job, default=str)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {name: str(value) for name, value in (env or {}).items()},
        )

    def wait_until_open(self):
        self._next_line()
        return self

    def take(self, batches=1_000_000):
        """Each batch as bulletformat, up to the stream's end."""
        self.process.stdin.write(b"%d\n" % batches)
        self.process.stdin.flush()
        taken = []
        while len(taken) < batches and "end" not in (line := self._next_line()):
            if "records" in line:
                taken.append(self.process.stdout.read(32 * line["records"]))
                continue
            size = line["boards"]
            boards = self._array(64 * size, "i1").reshape(size, 64)
            taken.append(
                bullet_records(boards, *(self._array(size, t) for t in ("?", "<i2", "i1")))
            )
        return taken

    def close(self):
        self.process.kill()
        self.process.communicate()

    def _array(self, count, dtype):
        return np.frombuffer(self.process.stdout.read(count * np.dtype(dtype).itemsize), dtype)

    def _next_line(self):
        while "warning" in (line := json.loads(self.process.stdout.readline())):
            self.warnings.append(line["warning"])
        if "error" in line:
            raise ClientError(line["error"], line["message"])
        self.state = line.get("state", self.state)
        return line
