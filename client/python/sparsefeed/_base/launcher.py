"""What torch.distributed or a launcher's environment says about this process's job.

client/nnue/launcher.cc has the same rules, which docs/clients.md states.
"""

from __future__ import annotations

import logging
import os
import sys
from pathlib import Path
from typing import NamedTuple, NoReturn

from sparsefeed._base.compat import cache, removeprefix
from sparsefeed._base.errors import InvalidArgumentError


class _Launcher(NamedTuple):
    rank_name: str
    size_name: str


_TORCH = _Launcher("RANK", "WORLD_SIZE")
_OPEN_MPI = _Launcher("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE")
_PMI = _Launcher("PMI_RANK", "PMI_SIZE")
# SLURM_NTASKS would be wrong: a batch script has it too.
_SLURM = _Launcher("SLURM_PROCID", "SLURM_STEP_NUM_TASKS")
# Each launcher may have been started by those after it.
_LAUNCHERS = (_TORCH, _OPEN_MPI, _PMI, _SLURM)

_SHELLS = ("sh", "ash", "bash", "dash", "ksh", "mksh", "zsh", "csh", "tcsh", "fish")

_JOB_VARIABLES = (
    "TORCHELASTIC_RUN_ID",
    "MASTER_ADDR",
    "MASTER_PORT",
    "PMIX_NAMESPACE",
    "OMPI_MCA_ess_base_jobid",
    "SLURM_JOB_ID",
    "SLURM_STEP_ID",
)


class _Claim(NamedTuple):
    """What one launcher's variables say."""

    launcher: _Launcher
    rank: int
    size: int

    def __str__(self) -> str:
        return f"{self.launcher.rank_name}={self.rank} and {self.launcher.size_name}={self.size}"


def rank_and_world_size(rank: int | None, world_size: int | None) -> tuple[int, int]:
    if rank is not None and world_size is not None:
        return rank, world_size
    if world_size == 1:
        return 0, 1
    found_rank, found_size = process_group() or _from_environment()
    if world_size not in (None, found_size):
        raise InvalidArgumentError(f"world_size is {world_size}, so rank must be given too")
    return found_rank if rank is None else rank, found_size


def process_group() -> tuple[int, int] | None:
    """The rank and world size, once torch.distributed is initialized."""
    distributed = sys.modules.get("torch.distributed")
    if distributed is not None and distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    return None


def job_name() -> str:
    """A name that all ranks of a job share. It is empty outside a job."""
    values = [_variable(name) for name in _JOB_VARIABLES]
    if any(values):
        return " ".join(values)
    launched = any(os.environ.get(size, "1") != "1" for _, size in _LAUNCHERS)
    return f"children of {os.getppid()}" if launched else ""


def _from_environment() -> tuple[int, int]:
    claims = [claim for launcher in _LAUNCHERS if (claim := _claim_of(launcher))]
    # torchrun always starts its ranks itself, whatever started it.
    if claims and claims[0].launcher == _TORCH and _variable("TORCHELASTIC_RUN_ID"):
        return claims[0].rank, claims[0].size
    claims = _without_terminal_step(claims)
    _refuse_ranks_without_size(claims)
    if not claims:
        return 0, 1
    inner = claims[0]
    for outer in claims[1:]:
        if not _may_run_inside(inner, outer):
            _refuse(f"{inner} contradict {outer}")
    if inner.size > 1 and inner.launcher != _TORCH:
        _say(f"taking one rank's share of the data, as {inner}; world_size=1 takes all")
    return inner.rank, inner.size


def _claim_of(launcher: _Launcher) -> _Claim | None:
    rank, size = map(_variable, launcher)
    if not size:
        return None
    if size == "1" and not rank:
        rank = "0"
    if not (rank.isdecimal() and size.isdecimal() and int(rank) < int(size)):
        _refuse(f"{launcher.size_name} is {size!r} but {launcher.rank_name} is {rank!r}")
    return _Claim(launcher, int(rank), int(size))


def _refuse_ranks_without_size(claims: list[_Claim]) -> None:
    """A rank without a size comes from a launcher that has not said how many ranks there are."""
    rank, size = (claims[0].rank, claims[0].size) if claims else (0, 1)
    for rank_name, size_name in _LAUNCHERS:
        value = _variable(rank_name)
        if value.isdecimal() and not _variable(size_name) and int(value) not in (0, rank):
            _refuse(f"{rank_name} is {value} but {size_name} is not set")
    if (local := _variable("LOCAL_RANK")).isdecimal() and int(local) >= size:
        _refuse(f"LOCAL_RANK is {local}, but RANK and WORLD_SIZE do not show so many ranks")


def _may_run_inside(inner: _Claim, outer: _Claim) -> bool:
    """Whether the outer launcher may have started the inner one, or both say the same."""
    if inner.size % outer.size == 0 and inner.rank // (inner.size // outer.size) == outer.rank:
        return True
    if outer.launcher != _SLURM:
        return False
    if inner.launcher == _TORCH:
        return inner.size == 1  # how a job's tasks are told to be independent runs
    # mpirun starts one helper on each node through srun, and deals out its ranks as it likes.
    return _variable("SLURM_STEP_NUM_NODES") == str(outer.size)


def _without_terminal_step(claims: list[_Claim]) -> list[_Claim]:
    """What is typed in a shell from `srun --pty` inherits task 0 of N, but has no fellow tasks."""
    step = claims[-1] if claims else None
    if step is None or step.launcher != _SLURM or step.rank > 0 or step.size == 1:
        return claims
    task = _variable("SLURM_TASK_PID")
    if not _variable("SLURM_PTY_PORT") or task == str(os.getpid()):
        return claims
    on_terminal = _has_terminal("self") or _has_terminal(task)
    if on_terminal is False:  # a real srun, typed in such a shell, passes SLURM_PTY_PORT on
        return claims
    if not _is_interactive_shell(task):
        _refuse(f"{step} may be a shell's from `srun --pty`, as SLURM_PTY_PORT is set")
    # Slurm's PMI and some container runtimes copy the step's numbers.
    others = [
        claim
        for claim in claims
        if (claim.rank, claim.size) != (0, step.size)
        or claim.launcher == _OPEN_MPI
        or (claim.launcher == _PMI and _variable("MPI_LOCALNRANKS"))
    ]
    if not others:
        _say(f"taking all the data: {step} are those of a shell from `srun --pty`")
    return others


def _has_terminal(process: str) -> bool | None:
    """Whether the process has a controlling terminal. None if the process cannot be seen."""
    try:
        return Path(f"/proc/{process}/stat").read_bytes().rpartition(b")")[2].split()[4] != b"0"
    except (OSError, IndexError):
        return None


def _is_interactive_shell(process: str) -> bool:
    """Any other program, also a shell that was given commands, may run in the other tasks too."""
    try:
        words = Path(f"/proc/{process}/cmdline").read_text(errors="replace")
        program, *arguments = words.split("\0")[:-1]
    except (OSError, ValueError):
        return False
    name = removeprefix(Path(program).name, "-")  # as a login shell's has
    return name in _SHELLS and all(word.startswith("-") for word in arguments)


def _variable(name: str) -> str:
    return os.environ.get(name, "")


def _refuse(reason: str) -> NoReturn:
    raise InvalidArgumentError(
        f"cannot tell this process's rank: {reason}; open the stream after init_process_group, or "
        "give rank and world_size"
    )


@cache
def _say(text: str) -> None:
    logging.getLogger("sparsefeed").warning("sparsefeed: %s", text)
