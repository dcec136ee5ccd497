from __future__ import annotations

import weakref
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from sparsefeed._base import launcher
from sparsefeed._streams.saved_state import Place
from sparsefeed._streams.stream import Stream
from sparsefeed._trainers import frameworks
from sparsefeed._trainers.place import DatasetPlace


class _Batches(map):  # type: ignore[type-arg]
    """A map that allows weak references."""


class Iteration:
    """One loop over a stream, which knows how far the trainer behind its reader has come."""

    def __init__(self, stream: Stream[Any], reader: frameworks.Reader) -> None:
        self.stream = stream
        self.reader = reader
        self.taken = 0
        self._ended = False
        self._recent: deque[tuple[int, Place]] = deque()  # a batch's step, and where it starts
        self._batches: weakref.ref[_Batches] | None = None
        self._process_group = launcher.process_group()

    def batches(self, convert: Callable[[Any], Any]) -> Iterator[Any]:
        batches = _Batches(convert, self)
        self._batches = weakref.ref(batches)
        return batches

    def __iter__(self) -> Iteration:
        return self

    def __next__(self) -> Any:
        place = self.stream._place
        try:
            batch = next(self.stream)
        except StopIteration:
            self._ended = True
            raise
        self.taken += 1
        self._recent.append((self.reader.step_being_fetched(), place))
        self._recent = self._unused()
        return batch

    def place(self, start: DatasetPlace) -> DatasetPlace:
        start = replace(start, in_step=self.reader.is_in_step)
        if unused := self._unused():
            return replace(start, stream=self.stream._state_at(unused[0][1]))
        return replace(start, stream=self.stream.state_dict(), ended=start.ended or self._ended)

    @property
    def is_peek(self) -> bool:
        """Whether the loop was left so early that the other ranks may not have had such a loop."""
        if self.stream.cyclic or self._ended:
            return False
        return self.taken - len(self._unused()) <= self.reader.peek_length

    def can_go_on_from(self, place: DatasetPlace) -> bool:
        is_same_rank = self._process_group == launcher.process_group()
        return is_same_rank and not self._ended and self.stream.state_dict() == place.stream

    def _unused(self) -> deque[tuple[int, Place]]:
        done = self.reader.steps_done(dropped=self._batches is None or self._batches() is None)
        return deque(batch for batch in self._recent if batch[0] >= done)
