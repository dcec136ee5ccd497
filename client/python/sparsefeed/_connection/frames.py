"""What the frames of a call mean, whichever way they came."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sparsefeed._base import errors
from sparsefeed._base.compat import TypeAlias, cache
from sparsefeed._connection.buffer_pool import BufferPool
from sparsefeed._connection.shared_memory import SharedMemory
from sparsefeed.v1 import stream_pb2

Arrays: TypeAlias = "dict[str, NDArray[Any]]"

_DATA_TAG = 0x0A  # how a Frame with `data` starts

_dtype = cache(np.dtype)


class Cursor(NamedTuple):
    window: int
    offset: int


class RawBatch(NamedTuple):
    arrays: Arrays
    items: int
    next: Cursor
    all_items: int  # of all ranks


# An int is the size of a window that is being held.
Event: TypeAlias = "stream_pb2.Opened | stream_pb2.Progress | errors.DataWarning | RawBatch | int"


class FrameReader:
    """Turns serialized Frames into events. A `single` call ends with its first batch."""

    def __init__(self, messages: Iterator[bytes], *, single: bool) -> None:
        self.shared: SharedMemory | None = None
        self._messages = messages
        self._single = single
        self._buffers = BufferPool()

    def __iter__(self) -> Iterator[Event]:
        for message in self._messages:
            frame = stream_pb2.Frame.FromString(message)
            content = frame.WhichOneof("content")
            if content == "opened":
                yield frame.opened
            elif content == "batch":
                yield self._receive(frame.batch)
            elif content == "warning":
                yield _to_warning(frame.warning)
            elif content == "progress":
                yield frame.progress
            elif content == "window_size":
                yield frame.window_size

    def _receive(self, header: stream_pb2.BatchHeader) -> RawBatch:
        data = self._buffers.take(header.size)
        filled = (
            self._copy_shared(header.first_piece, data) if header.HasField("first_piece") else 0
        )
        while filled < header.size:
            filled += self._copy_piece(next(self._messages, b""), data[filled:])
        arrays: Arrays = {
            array.name: np.ndarray(array.shape[:], _dtype(array.dtype), data, array.offset)
            for array in header.arrays
        }
        cursor = Cursor(header.next.window, header.next.offset)
        return RawBatch(arrays, header.items, cursor, header.all_items)

    def _copy_piece(self, message: bytes, rest: NDArray[np.uint8]) -> int:
        """Copies one piece of a batch to the start of `rest`, and returns the piece's size."""
        if message and message[0] == _DATA_TAG:
            # This skips the field's tag and length, where protobuf would copy the bytes twice.
            start = 2
            while message[start - 1] & 0x80:
                start += 1
            rest[: len(message) - start] = np.frombuffer(message, np.uint8, offset=start)
            return len(message) - start
        return self._copy_shared(stream_pb2.Frame.FromString(message).shared_data, rest)

    def _copy_shared(self, piece: stream_pb2.SharedData, rest: NDArray[np.uint8]) -> int:
        if not self.shared or not piece.size:
            raise errors.ServerError("the server broke off in the middle of a batch")
        size = self.shared.copy_out(piece, rest)
        if size < len(rest) or not self._single:
            self.shared.make_room()
        return size


def _to_warning(warning: stream_pb2.StreamWarning) -> errors.DataWarning:
    if warning.HasField("damage"):
        return errors.DamageWarning(warning.message, warning.damage.file, warning.damage.offset)
    return errors.DataWarning(warning.message)
