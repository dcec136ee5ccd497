"""Streams as PyTorch datasets. Importing this module imports torch."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from torch.utils.data import IterableDataset, get_worker_info

from sparsefeed._devices import Device
from sparsefeed._errors import Error
from sparsefeed._stream import Stream

__all__ = ["StreamDataset"]


class StreamDataset(IterableDataset[Any]):
    """Gives each batch's `tensors(device)`, or with `device=None` the batch itself.

        dataset = StreamDataset(client.positions, "t80/*.binpack", features="HalfKAv2_hm")
        loader = DataLoader(dataset, batch_size=None)

    The stream opens when it is first iterated, which is when its rank is looked up. A cyclic stream
    goes on from one iteration to the next, and a finite one starts over. torchdata's
    StatefulDataLoader saves and restores its place.
    """

    def __init__(
        self,
        open_stream: Callable[..., Stream[Any]],
        /,
        *args: Any,
        device: "Device | None" = "cpu",
        resume: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        self._open_stream = open_stream
        self._args = args
        self._kwargs = kwargs
        self._device = device
        self._resume = resume
        self._stream: Stream[Any] | None = None

    def __iter__(self) -> Iterator[Any]:
        if get_worker_info() is not None:
            raise Error(
                "use num_workers=0 with a sparsefeed stream: the server does the work, and batches "
                "are already received in the background"
            )
        if self._stream is not None and not self._stream.cyclic:
            self.load_state_dict({"stream": None})
        if self._stream is None:
            self._stream = self._open_stream(*self._args, resume=self._resume, **self._kwargs)
        return (self._convert(batch) for batch in self._stream)

    def state_dict(self) -> dict[str, Any]:
        return {"stream": self._resume if self._stream is None else self._stream.state_dict()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.close()
        self._resume = state["stream"]

    def close(self) -> None:
        """It keeps its place, for `state_dict` and for the next iteration."""
        if self._stream is not None:
            self._resume = self._stream.state_dict()
            self._stream.close()
            self._stream = None

    def _convert(self, batch: Any) -> Any:
        if self._device is None:
            return batch
        if isinstance(batch, list):
            return [item.tensors(self._device) for item in batch]
        return batch.tensors(self._device)
