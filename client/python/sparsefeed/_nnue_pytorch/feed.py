"""One stream, as the trainer's prefetching wrapper iterates it."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sparsefeed._base.devices import Device
from sparsefeed._base.errors import Error, MismatchError
from sparsefeed._positions.batch import Batch
from sparsefeed._positions.filter import Filter
from sparsefeed._streams.saved_state import Place
from sparsefeed._streams.stream import Stream

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class Request:
    """What the trainer asks of a dataset."""

    features: str
    patterns: list[str]
    filter: Filter
    batch_size: int
    rank: int
    world_size: int
    seed: int


class Feed:
    """Makes tensors on the wrapper's thread, and knows how far the training thread has come."""

    def __init__(self, request: Request) -> None:
        self.request = request
        # The wrapper sets this to its GPU, and then iterates inside a CUDA stream of its own.
        self.device: Device = "cpu"
        self._stream: Stream[Batch] | None = None
        # The place after each batch that waits in the wrapper's queue, oldest first.
        self._prefetched: deque[Place] = deque()
        self._converting = threading.Lock()
        self._closed = False

    def start(self, stream: Stream[Batch], model_inputs: int) -> None:
        self._stream = stream
        self._used = stream._place
        self._model_inputs = model_inputs

    def __iter__(self) -> Iterator[tuple[torch.Tensor, ...]]:
        stream = self._started()
        for batch in stream:
            if batch.num_inputs != self._model_inputs:
                raise MismatchError(
                    f"the model has {self._model_inputs} inputs for {self.request.features}, but "
                    f"the stream's features have {batch.num_inputs}; SPARSEFEED_FEATURES must "
                    "name a file with the model's features"
                )
            with self._converting:
                if self._closed:
                    return
                tensors = batch.tensors(self.device)
            self._prefetched.append(stream._place)
            yield tensors

    def count_batch_as_used(self) -> None:
        self._used = self._prefetched.popleft()

    def state_dict(self) -> dict[str, Any]:
        """The stream's state after the last batch that was used, however many were prefetched."""
        return self._started()._state_at(self._used)

    def close(self) -> None:
        """Waits for the wrapper's thread to leave torch, where Python's exit would abort it."""
        with self._converting:
            self._closed = True

    def _started(self) -> Stream[Batch]:
        if self._stream is None:
            raise Error(
                "the trainer uses a loader that did not exist when SimpleTrainer.fit began, or "
                "never called on_fit_start; sparsefeed-train opens its streams there"
            )
        return self._stream
