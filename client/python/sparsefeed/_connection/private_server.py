"""A server for this user alone, shared by a job's ranks, that ends with the last of them."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from sparsefeed._base.errors import UnavailableError
from sparsefeed._base.launcher import job_name


class PrivateServer:
    def __init__(self, arguments: Sequence[str]) -> None:
        self.job = job_name()
        # `join` finds or starts the server, and keeps it alive until its standard input closes.
        self._process = subprocess.Popen(
            [find_program(), "join", "--job", self.job, "--", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd="/",
            text=True,
            errors="replace",
        )
        assert self._process.stdout is not None
        said = ""  # the dynamic loader may have something to say first
        with self._process.stdout as output:
            for line in output:
                if line.startswith("unix:"):
                    self.address = line.strip()
                    return
                said += line.replace("sparsefeed: ", "")
        self.release()
        raise UnavailableError(f"the private server did not start: {said.strip()}")

    def release(self) -> None:
        assert self._process.stdin is not None
        self._process.stdin.close()
        # Not waited for here: a forked child may still hold the pipe.
        with suppress(RuntimeError):  # no thread starts while Python is exiting
            threading.Thread(target=self._process.wait, daemon=True).start()


def find_program() -> str:
    name = os.environ.get("SPARSEFEED_BIN")
    folders = [str(Path(sys.executable).parent), os.environ.get("PATH", "")]
    if (wheel := find_spec("sparsefeed_program")) and wheel.origin:
        folders.insert(0, str(Path(wheel.origin).parent / "bin"))
    program = shutil.which(name or "sparsefeed", path=os.pathsep.join(folders))
    if program is None:
        raise UnavailableError(
            f"SPARSEFEED_BIN is {name!r}, which is not a program" if name else _how_to_install()
        )
    return str(Path(program).absolute())


def _how_to_install() -> str:
    # pip would take the client's wheel for the same thing, since it has the same name and version.
    pip = f"{shlex.quote(sys.executable)} -m pip"
    return (
        "a private server needs the sparsefeed program, which is neither beside Python nor on "
        "PATH. Name it in SPARSEFEED_BIN, or install it from a checkout of sparsefeed:\n"
        f"  scripts/wheel && {pip} install --force-reinstall --no-deps dist/*manylinux*.whl"
    )
