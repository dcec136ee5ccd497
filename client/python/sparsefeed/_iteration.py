from collections import deque
from dataclasses import replace
from typing import Any

from sparsefeed import _launcher, _trainers
from sparsefeed._frames import Cursor
from sparsefeed._place import Place
from sparsefeed._stream import Stream


class Iteration:
    """One loop over a stream, which knows how far the trainer behind its reader has come."""

    def __init__(self, stream: Stream[Any], reader: _trainers.Reader) -> None:
        self.stream = stream
        self.reader = reader
        self.taken = 0
        self._ended = False
        self._cursors: deque[Cursor] = deque()  # before each of the last batches
        self._process_group = _launcher.process_group()

    def __iter__(self) -> "Iteration":
        return self

    def __next__(self) -> Any:
        cursor = self.stream._cursor
        try:
            batch = next(self.stream)
        except StopIteration:
            self._ended = True
            raise
        self.taken += 1
        self._cursors.append(cursor)
        if len(self._cursors) > self.reader.ahead:
            self._cursors.popleft()
        return batch

    def place(self, start: Place) -> Place:
        if unused := self.reader.unused(self.taken, ended=self._ended):
            return replace(start, stream=self.stream._state_at(self._cursors[-unused]))
        return replace(start, stream=self.stream.state_dict(), ended=start.ended or self._ended)

    def can_go_on_from(self, place: Place) -> bool:
        is_same_rank = self._process_group == _launcher.process_group()
        return is_same_rank and not self._ended and self.stream.state_dict() == place.stream
