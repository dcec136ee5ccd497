"""A server for this user alone, shared by a job's ranks, that ends with the last of them.

server/private_folder.h has the other half of the arrangement.
"""

import fcntl
import hashlib
import os
import secrets
import shutil
import socket
import stat
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path

from sparsefeed._errors import ForbiddenError, UnavailableError
from sparsefeed._launcher import job_name

# A socket's path has at most 107 bytes, which some clusters' TMPDIR uses up.
_LONGEST_PARENT = 60


class PrivateServer:
    def __init__(self, arguments: Sequence[str]) -> None:
        command = [_find_program(), "serve", *arguments]
        job = job_name() or secrets.token_hex()
        key = repr((os.getuid(), job, command, os.environ.get("SPARSEFEED_CPU")))
        parent = tempfile.gettempdir()
        self._folder = Path(
            parent if len(os.fsencode(parent)) <= _LONGEST_PARENT else "/tmp",
            f"sparsefeed-{hashlib.sha256(key.encode()).hexdigest()[:20]}",
        )
        self.address = f"unix:{self._folder / 'socket'}"
        while not self._join(command):
            pass

    def release(self) -> None:
        self._users.close()

    def _join(self, command: list[str]) -> bool:
        """False if a server was just going away and took the folder with it."""
        self._folder.mkdir(mode=0o700, exist_ok=True)
        try:
            folder = os.open(self._folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        except FileNotFoundError:
            return False
        try:
            status = os.fstat(folder)
            if status.st_uid != os.getuid() or stat.S_IMODE(status.st_mode) & 0o077:
                raise ForbiddenError(f"{self._folder} is open to other users; remove it")
            # One process at a time looks for the server, and starts it if need be.
            fcntl.flock(folder, fcntl.LOCK_EX)
            try:
                users = os.open("users", os.O_RDWR | os.O_CREAT, 0o600, dir_fd=folder)
            except FileNotFoundError:
                return False
            self._users = os.fdopen(users, "rb")
            fcntl.flock(users, fcntl.LOCK_SH)
            if os.fstat(users).st_nlink == 0:
                self.release()
                return False
            if not self._is_listening():
                self._start(command)
            return True
        finally:
            os.close(folder)

    def _is_listening(self) -> bool:
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self._folder / "socket")) == 0

    def _start(self, command: list[str]) -> None:
        with (self._folder / "log").open("w+", errors="replace") as log:
            # In a session of its own, Ctrl-C leaves the trainer time to save its state.
            process = subprocess.Popen(
                [*command, "--private", str(self._folder)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd="/",
                start_new_session=True,
            )
            assert process.stdout is not None
            with process.stdout:
                listening = process.stdout.readline()
            if not listening:
                process.wait()
                log.seek(0)
                self.release()
                shutil.rmtree(self._folder, ignore_errors=True)
                raise UnavailableError(f"the private server did not start: {log.read().strip()}")
        threading.Thread(target=process.wait, name="sparsefeed-reaper", daemon=True).start()


def _find_program() -> str:
    name = os.environ.get("SPARSEFEED_BIN")
    beside_python = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    program = shutil.which(name or "sparsefeed", path=beside_python)
    if program is None:
        raise UnavailableError(
            f"SPARSEFEED_BIN is {name!r}, which is not a program"
            if name
            else "the sparsefeed program is not on PATH; put it there, or name it in SPARSEFEED_BIN"
        )
    return str(Path(program).absolute())
