import os
import pickle
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from support.games import GAMES

PRELUDE = """
import os, pickle, sys
from itertools import islice
{before}
from support.trainer import Loader
loader = Loader({year})
def give(result):
    sys.stdout.buffer.write(pickle.dumps(result))
    sys.stdout.flush()
"""


class Trainer:
    """A process that runs `script` with a `loader`. The library ends it on errors."""

    def __init__(self, script, year, folder, before="", **env):
        env = (
            os.environ
            | {"PYTHONPATH": str(Path(__file__).parents[1])}
            | {name: str(value) for name, value in env.items()}
        )
        command = [
            sys.executable,
            "-c",
            PRELUDE.format(year=year, before=before) + textwrap.dedent(script),
        ]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = subprocess.Popen(command, cwd=folder, env=env, **pipes)

    def take(self):
        assert self.process.stdout.peek(1), self.end()
        return pickle.load(self.process.stdout)

    def end(self):
        """Returns the exit status and what it printed to standard error."""
        _, errors = self.process.communicate()
        return self.process.returncode, errors.decode()

    def result(self):
        value = self.take()
        status, self.errors = self.end()
        assert status == 0, self.errors
        return value


@pytest.fixture(params=[2025, 2026])
def year(request):
    return request.param


@pytest.fixture
def trainer(year, tmp_path):
    """It runs in `tmp_path`, which has games.binpack."""
    (tmp_path / "games.binpack").write_bytes(GAMES)
    started = []

    def start(script, **options):
        started.append(Trainer(script, year, tmp_path, **options))
        return started[-1]

    yield start
    for each in started:
        each.process.kill()
        each.process.wait()
