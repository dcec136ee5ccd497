"""NumPy arrays to torch, which is imported only when asked for."""

from typing import TYPE_CHECKING, Any, TypeAlias

from numpy.typing import NDArray

from sparsefeed._base.errors import Error

if TYPE_CHECKING:
    import torch

Device: TypeAlias = "torch.device | str | int"


def require_torch() -> None:
    try:
        import torch  # noqa: F401
    except ImportError as error:
        raise Error("tensors need PyTorch: pip install torch") from error


def to_device(array: NDArray[Any], device: Device) -> "torch.Tensor":
    """On the CPU the tensor shares the array's memory. A copy to a GPU is not waited for."""
    import torch

    tensor = torch.from_numpy(array)
    if torch.device(device).type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)
