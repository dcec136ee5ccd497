"""The real daemon, as a child process."""

import os
import re
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[3]
PROGRAM = REPOSITORY / os.environ.get("PROGRAM_UNDER_TEST", "build/release/bin/sparsefeed")
HANGING = {"LD_PRELOAD": str(PROGRAM.parents[1] / "tests/libhang_reads.so")}
FAILING_WRITES = {"LD_PRELOAD": str(PROGRAM.parents[1] / "tests/libfailing_writes.so")}


def run(*arguments, **options):
    """Runs a subcommand to its end."""
    command = [PROGRAM, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def add_token(name, folder, *flags):
    """The client's file, which is put beside the folder."""
    added = run("token", "add", name, "--dir", folder, *flags)
    assert added.returncode == 0, added.stderr
    (file := folder.parent / f"{name}.token").write_text(added.stdout)
    return file


def token_in(file):
    return file.read_text().split()[0]


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return result


@contextmanager
def frozen(process):
    process.send_signal(signal.SIGSTOP)
    # Its threads stop only as each comes to run.
    os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


def status_of(client):
    (status,) = client.status().values()
    return status


def memories_of(daemon):
    """How many it shares with clients."""
    return Path(f"/proc/{daemon.process.pid}/maps").read_text().count("memfd:sparsefeed")


def peak_memory(daemon):
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) << 10


class Daemon:
    """Serves `root` on loopback. Keyword arguments become flags. `prefix` runs the program."""

    def __init__(self, root, *, listen="127.0.0.1:0", env=None, prefix=(), **flags):
        self.address = listen
        self._env = os.environ | (env or {})
        self._arguments = [*prefix, PROGRAM, "serve", "--root", str(root)]
        for name, value in flags.items():
            flag = "--" + name.replace("_", "-")
            self._arguments += [flag] if value is True else [flag, str(value)]
        self._log = tempfile.NamedTemporaryFile("a")  # noqa: SIM115
        self.start()

    def start(self):
        """Also after it has ended, on the same address."""
        self.process = subprocess.Popen(
            [*self._arguments, "--listen", self.address],
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=self._env,
            text=True,
        )
        with self.process.stdout as out:
            line = out.readline()
        assert line.startswith("listening on "), self.log()
        self.address = line.removeprefix("listening on ").strip()

    def log(self):
        return Path(self._log.name).read_text(errors="replace")

    @property
    def url(self):
        """Of its HTTP port, given `http_listen`."""
        return re.findall(r"status page is at (\S+)/", self.log())[-1]

    def reload(self):
        """Returns what it logs about that."""
        before = len(self.log())
        self.process.send_signal(signal.SIGHUP)
        wait_until(lambda: "reload" in self.log()[before:])
        return self.log()[before:]

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(30)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        killed = self.process.returncode == -signal.SIGKILL
        try:
            assert killed or self.stop() == 0, self.log()
        finally:
            self.kill()
            self._log.close()
