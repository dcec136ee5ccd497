"""Finding one's rank from a launcher's environment, in the Python client and in the drop-in."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import sparsefeed
from support.games import stems

POSITIONS = 48


def variables(text):
    return dict(word.split("=") for word in text.split())


def slurm(rank, size):
    return f" SLURM_PROCID={rank} SLURM_STEP_NUM_TASKS={size} "


def mpi(rank, size):
    return f" OMPI_COMM_WORLD_RANK={rank} OMPI_COMM_WORLD_SIZE={size} "


CLEAR = {
    "torchrun": ("RANK=2 WORLD_SIZE=4", 2, 4),
    "mpirun": (mpi(1, 3), 1, 3),
    "srun": (slurm(5, 8), 5, 8),
    "srun with PMI": (slurm(5, 8) + "PMI_RANK=5 PMI_SIZE=8", 5, 8),
    "srun with RANK alone": (slurm(5, 8) + "RANK=5", 5, 8),
    "a batch script": ("SLURM_PROCID=0 SLURM_NTASKS=8", 0, 1),
    "independent tasks": (slurm(5, 8) + "RANK=0 WORLD_SIZE=1", 0, 1),
    "torchrun on each node": (slurm(0, 2) + "RANK=5 WORLD_SIZE=8 TORCHELASTIC_RUN_ID=a", 5, 8),
    "another launcher on each node": (slurm(1, 2) + "RANK=5 WORLD_SIZE=8", 5, 8),
    "mpirun's helpers under Slurm": (slurm(0, 2) + "SLURM_STEP_NUM_NODES=2" + mpi(2, 3), 2, 3),
    "mpirun in a pod": ("RANK=1 WORLD_SIZE=3" + mpi(1, 3), 1, 3),
}

# With the variables that the error must name.
AMBIGUOUS = {
    "no rank": ("WORLD_SIZE=4", "WORLD_SIZE RANK"),
    "no size": ("RANK=3", "RANK WORLD_SIZE"),
    "no size from PMI": ("PMI_RANK=3", "PMI_RANK PMI_SIZE"),
    "only a local rank": ("LOCAL_RANK=1", "LOCAL_RANK WORLD_SIZE"),
    "a rank past the size": ("RANK=4 WORLD_SIZE=4", "RANK WORLD_SIZE"),
    "not a number": ("RANK=one WORLD_SIZE=4", "RANK WORLD_SIZE"),
    "Lightning's second node": ("WORLD_SIZE=4 NODE_RANK=1 LOCAL_RANK=0", "WORLD_SIZE RANK"),
    "a rank exported before srun": ("RANK=0 WORLD_SIZE=8" + slurm(5, 8), "RANK=0 SLURM_PROCID=5"),
    "a pod's own rank": ("RANK=0 WORLD_SIZE=1" + mpi(2, 4), "WORLD_SIZE=1 OMPI_COMM_WORLD_SIZE=4"),
    "PMI left over": ("PMI_RANK=0 PMI_SIZE=2" + slurm(3, 4), "PMI_SIZE=2 SLURM_STEP_NUM_TASKS=4"),
}

PYTHON = """
import os, sys, sparsefeed
stream = sparsefeed.connect().positions(sys.argv[1], features="HalfKP", batch_size=1, cyclic=False)
print([int(batch.score[0]) for batch in stream])
"""

DROP_IN = """
import sys
from support.trainer import Loader
year = int(sys.argv[2]) if sys.argv[2:] else 2025
print([int(one["score"][0]) for one in Loader(year).batches("HalfKP", sys.argv[1:2], 1, False)])
"""


@pytest.fixture(scope="module")
def numbers(tmp_path_factory):
    path = tmp_path_factory.mktemp("numbers") / "numbers.binpack"
    path.write_bytes(stems(range(POSITIONS)))
    return path


@pytest.fixture(scope="module")
def run(daemon, numbers):
    """Runs a script that prints its positions. `shell` makes a command line and its input."""
    common = {"SPARSEFEED_ADDRESS": daemon.address, "SPARSEFEED_SEED": "1"}
    common["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])

    def ran(script, text, *arguments, shell=None, terminal=False):
        command, commands = [sys.executable, "-c", script, str(numbers), *arguments], None
        if shell:
            command, commands = shell(shlex.join(command))
        ends = os.openpty()
        # A session's leader takes the first terminal that it opens as its own.
        opens = ["bash", "-c", f': <{os.ttyname(ends[1])}; exec "$@"', "-"] if terminal else []
        try:
            return subprocess.run(
                opens + command,
                input=commands,
                env=os.environ | common | variables(text),
                start_new_session=True,
                capture_output=True,
                text=True,
                check=False,
            )
        finally:
            for end in ends:
                os.close(end)

    return ran


def positions_of(result):
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


class TestPython:
    @pytest.fixture
    def rank_in(self, client, numbers, monkeypatch):
        def opened(text, **given):
            for name, value in variables(text).items():
                monkeypatch.setenv(name, value)
            return repr(client.positions(numbers, features="HalfKP", **given))

        return opened

    @pytest.mark.parametrize("case", CLEAR)
    def test_the_rank_comes_from_the_innermost_launcher(self, rank_in, case):
        text, rank, size = CLEAR[case]
        assert f"rank {rank} of {size}" in rank_in(text)

    @pytest.mark.parametrize("case", AMBIGUOUS)
    def test_an_ambiguous_environment_is_refused_unless_the_rank_is_given(self, rank_in, case):
        text, names = AMBIGUOUS[case]
        with pytest.raises(sparsefeed.InvalidArgumentError, match="after init_process_gr") as error:
            rank_in(text)
        assert all(name in str(error.value) for name in names.split())
        assert "rank 0 of 1" in rank_in(text, world_size=1)
        assert "rank 1 of 2" in rank_in(text, rank=1, world_size=2)

    def test_a_given_rank_comes_before_the_launchers(self, rank_in):
        assert "rank 0 of 1" in rank_in("RANK=2 WORLD_SIZE=4", world_size=1)
        assert "rank 0 of 2" in rank_in("RANK=2 WORLD_SIZE=4", rank=0, world_size=2)


@pytest.fixture(scope="module")
def order(run):
    """Of the drop-in's positions in a job of any size."""
    ranks = [positions_of(run(DROP_IN, f"RANK={rank} WORLD_SIZE=2")) for rank in range(2)]
    return [position for step in zip(*ranks, strict=True) for position in step]


class TestDropIn:
    @pytest.mark.parametrize(
        ("text", "rank", "size"),
        [
            *CLEAR.values(),
            ("WORLD_SIZE=4 NODE_RANK=0 LOCAL_RANK=1", 1, 4),
            ("WORLD_SIZE=4 NODE_RANK=1 LOCAL_RANK=1 LOCAL_WORLD_SIZE=2", 3, 4),
        ],
        ids=[*CLEAR, "Lightning's first node", "Lightning's second node"],
    )
    def test_the_rank_comes_from_the_innermost_launcher(self, run, order, text, rank, size):
        positions = positions_of(run(DROP_IN, text))
        assert positions == order[rank::size] if size > 1 else len(positions) == POSITIONS

    @pytest.mark.parametrize("case", AMBIGUOUS)
    def test_an_ambiguous_environment_is_refused(self, run, case):
        text, names = AMBIGUOUS[case]
        result = run(DROP_IN, text)
        assert result.returncode == 1
        assert all(name in result.stderr for name in ["cannot tell", *names.split()])

    def test_a_trainer_that_passes_its_rank_is_not_refused(self, run):
        assert len(positions_of(run(DROP_IN, "WORLD_SIZE=4", "2026"))) == POSITIONS


def typed(line):
    return ["bash", "-s"], f"export SLURM_TASK_PID=$$\n{line}\n"


def detached(line):
    return typed(f"setsid --wait {line}")


def as_the_task(line):
    return typed(f"exec {line}")


def in_a_script(line):
    return ["bash", "-c", f"export SLURM_TASK_PID=$$; {line}; exit $?"], None


def under_timeout(line):
    return as_the_task(f"timeout --foreground 100 {line}")


def in_a_task_that_is_not_visible(line):
    return typed(f"SLURM_TASK_PID=99999999 {line}")


@pytest.mark.parametrize("script", [PYTHON, DROP_IN], ids=["python", "drop-in"])
class TestSrunPty:
    STEP = slurm(0, 4) + "SLURM_PTY_PORT=40000 "

    @pytest.mark.parametrize(
        ("shell", "copies"),
        [(typed, ""), (typed, "PMI_RANK=0 PMI_SIZE=4 RANK=0 WORLD_SIZE=4"), (detached, "")],
    )
    def test_what_is_typed_in_its_shell_gets_all_the_data(self, run, script, shell, copies):
        result = run(script, self.STEP + copies, shell=shell, terminal=True)
        assert sorted(positions_of(result)) == list(range(POSITIONS))
        assert "taking all the data" in result.stderr

    def test_a_launcher_typed_there_has_its_own_ranks(self, run, script):
        result = run(script, self.STEP + mpi(0, 4), shell=typed, terminal=True)
        assert len(positions_of(result)) == POSITIONS // 4

    @pytest.mark.parametrize(("shell", "terminal"), [(as_the_task, True), (in_a_script, False)])
    def test_a_real_task_takes_its_share_and_says_so(self, run, script, shell, terminal):
        result = run(script, self.STEP, shell=shell, terminal=terminal)
        assert len(positions_of(result)) == POSITIONS // 4
        assert "share of the data, as SLURM_PROCID=0 and SLURM_STEP_NUM_TASKS=4" in result.stderr

    @pytest.mark.parametrize("shell", [in_a_script, under_timeout, in_a_task_that_is_not_visible])
    def test_any_other_task_on_the_terminal_may_be_either_and_is_refused(self, run, script, shell):
        result = run(script, self.STEP, shell=shell, terminal=True)
        assert result.returncode == 1
        assert "SLURM_PTY_PORT" in result.stderr
