"""NumPy arrays to torch, which is imported only when asked for."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from sparsefeed._base.compat import TypeAlias, cache
from sparsefeed._base.errors import Error

if TYPE_CHECKING:
    import torch

Device: TypeAlias = "torch.device | str | int"

_ALIGNMENT = 256  # as CUDA aligns a tensor of its own, which some kernels count on


def require_torch() -> None:
    try:
        import torch  # noqa: F401
    except ImportError as error:
        raise Error("tensors need PyTorch: pip install torch") from error


def to_device(array: NDArray[Any], device: Device) -> torch.Tensor:
    return all_to_device({"": array}, device)[""]


def all_to_device(arrays: Mapping[str, NDArray[Any]], device: Device) -> dict[str, torch.Tensor]:
    """On the CPU the tensors share the arrays' memory.

    To a GPU they go in one copy, on a side stream, so that it overlaps with the step before. The
    current stream waits for that copy, and the host for nothing.
    """
    import torch

    tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
    target = torch.device(device)
    if target.type != "cuda":
        return {name: tensor.to(target) for name, tensor in tensors.items()}

    starts, size = {}, 0
    for name, array in arrays.items():
        starts[name] = size
        size += array.nbytes + -array.nbytes % _ALIGNMENT

    def part(block: torch.Tensor, name: str) -> torch.Tensor:
        data = block[starts[name] : starts[name] + arrays[name].nbytes]
        return data.view(tensors[name].dtype).view(tensors[name].shape)

    pinned = torch.empty(size, dtype=torch.uint8, device="cpu", pin_memory=True)
    for name, array in arrays.items():
        part(pinned, name).numpy()[...] = array  # torch's own copy would wake all its threads
    current = torch.cuda.current_stream(target)
    side = _side_stream(current.device)
    with torch.cuda.stream(side):
        copied = pinned.to(current.device, non_blocking=True)
    current.wait_stream(side)
    copied.record_stream(current)
    return {name: part(copied, name) for name in arrays}


@cache
def _side_stream(device: torch.device) -> torch.cuda.Stream:
    import torch

    return torch.cuda.Stream(device)  # type: ignore[no-untyped-call]
