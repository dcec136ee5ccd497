"""What torch.distributed or a launcher's environment says about this process's job."""

import os
import sys

from sparsefeed._errors import InvalidArgumentError

# torchrun, Open MPI, MPICH and srun. SLURM_NTASKS would be wrong: a batch script has it too.
_RANK_VARIABLES = (
    ("RANK", "WORLD_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
)
_JOB_VARIABLES = (
    "TORCHELASTIC_RUN_ID",
    "MASTER_ADDR",
    "MASTER_PORT",
    "PMIX_NAMESPACE",
    "OMPI_MCA_ess_base_jobid",
    "SLURM_JOB_ID",
    "SLURM_STEP_ID",
)


def rank_and_world_size(rank: int | None, world_size: int | None) -> tuple[int, int]:
    if rank is not None and world_size is not None:
        return rank, world_size
    if world_size == 1:
        return 0, 1
    found_rank, found_size = _detect()
    if world_size not in (None, found_size):
        raise InvalidArgumentError(f"world_size is {world_size}, so rank must be given too")
    return found_rank if rank is None else rank, found_size


def job_name() -> str | None:
    """The same for all ranks of a job, and None outside one."""
    values = [os.environ.get(name, "") for name in _JOB_VARIABLES]
    if any(values):
        return " ".join(values)
    launched = any(os.environ.get(size, "1") != "1" for _, size in _RANK_VARIABLES)
    return f"children of {os.getppid()}" if launched else None


def _detect() -> tuple[int, int]:
    distributed = sys.modules.get("torch.distributed")
    if distributed is not None and distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    for rank_name, size_name in _RANK_VARIABLES:
        rank, size = os.environ.get(rank_name, ""), os.environ.get(size_name, "")
        if not size:
            continue
        if size == "1":
            break
        if not (rank.isdecimal() and size.isdecimal()):
            raise InvalidArgumentError(
                f"{size_name} is {size!r} but {rank_name} is {rank!r}; open the stream after "
                "init_process_group, or give rank and world_size"
            )
        return int(rank), int(size)
    return 0, 1
