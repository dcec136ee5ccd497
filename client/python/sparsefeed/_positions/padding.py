"""Padded rows in the host's memory.

NumPy is slow at placing single numbers and fast at copying long items. So a row's features, with
whatever follows them, are picked as one item, and a mask turns the excess into padding.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sparsefeed._connection.buffer_pool import BufferPool
from sparsefeed._positions import native_padding

# So many rows go through all the steps together, which keeps them in the CPU's cache.
_CHUNK_ROWS = 512


class Side(NamedTuple):
    """One side's rows as they arrive."""

    items: NDArray[Any]  # one for each feature
    counts: NDArray[np.uint8]  # [n, blocks]


class Padder(NamedTuple):
    """Makes arrays of [sides, n, width]. Thread-safe."""

    width: int
    buffers: BufferPool

    def indices(
        self,
        sides: Sequence[Side],
        block_offsets: NDArray[np.int32],
        swapped: NDArray[np.bool_] | None = None,
    ) -> NDArray[np.int32]:
        """With -1 for padding. Where a position is `swapped`, its two rows change places."""
        if not native_padding.can_pad(sides[0].items):
            return self._pad(_Chunks(sides, np.int32, block_offsets), -1, swapped)
        rows = self._take_rows(len(sides), len(sides[0].counts))
        native_padding.pad(sides, block_offsets, swapped, rows)
        return rows

    def values(self, sides: Sequence[Side]) -> NDArray[np.float32]:
        """With 0 for padding."""
        return self._pad(_Chunks(sides, np.float32), 0).view(np.float32)

    def _take_rows(self, sides: int, size: int) -> NDArray[np.int32]:
        memory = self.buffers.take(sides * size * self.width * np.int32().itemsize)
        return memory.view(np.int32).reshape(sides, size, self.width)

    def _pad(
        self, chunks: _Chunks, padding: int, swapped: NDArray[np.bool_] | None = None
    ) -> NDArray[np.int32]:
        """`padding` has all bits set, or none. Every byte is written, for the memory's last user
        may have changed any of them."""
        lengths, longest = chunks.lengths, chunks.longest
        rows = self._take_rows(*lengths.shape)
        if longest == 0:
            rows.fill(padding)
            return rows

        if swapped is not None:
            lengths = np.where(swapped, lengths[::-1], lengths)
        masks = _runs(np.array([~padding, padding], np.int32).repeat(longest), longest)
        mask_starts = longest - lengths
        apply_mask = np.bitwise_or if padding else np.bitwise_and
        runs = _runs(chunks.numbers, longest)
        heads = np.ndarray(lengths.shape, runs.dtype, rows, strides=rows.strides[:2])
        row_bytes = rows.view(np.uint8)
        for first in range(0, lengths.shape[1], _CHUNK_ROWS):
            chunk = slice(first, first + _CHUNK_ROWS)
            starts = chunks.load(chunk)
            if swapped is not None:
                starts = np.where(swapped[chunk], starts[::-1], starts)
            for side in range(len(starts)):
                if side == 0 or not chunks.sides_match:
                    mask = masks[mask_starts[side, chunk]].view(np.int32)
                picked = runs[starts[side]]
                numbers = picked.view(np.int32)
                if longest == self.width:
                    apply_mask(numbers, mask, out=rows[side, chunk].reshape(-1))
                    continue
                apply_mask(numbers, mask, out=numbers)
                # One memset of whole rows is faster than one for each row's end.
                row_bytes[side, chunk].fill(padding & 0xFF)
                heads[side, chunk] = picked
        return rows


class _Chunks:
    """Widens the sides' items to 32 bits, one chunk of rows at a time."""

    def __init__(
        self, sides: Sequence[Side], dtype: type, block_offsets: NDArray[np.int32] | None = None
    ) -> None:
        self._sides = sides
        self.sides_match = np.array_equal(sides[0].counts, sides[-1].counts)
        self.lengths = np.zeros((len(sides), len(sides[0].counts)), np.intp)
        for side, (_, counts) in enumerate(sides):
            for block in counts.T:  # faster than a sum along so short an axis
                self.lengths[side] += block
        self.longest = int(self.lengths.max(initial=0))
        self._ends = self.lengths.cumsum(1)
        self._starts = self._ends - self.lengths
        # Each side has room for a chunk of the longest rows, so no run reaches past its end.
        self._room = _CHUNK_ROWS * self.longest
        self.numbers: NDArray[Any] = np.empty(len(sides) * self._room, dtype)
        self._offsets = None
        if block_offsets is not None and block_offsets.any():
            self._offsets = np.tile(block_offsets, _CHUNK_ROWS)

    def load(self, chunk: slice) -> NDArray[np.intp]:
        """Puts these rows into `numbers`, and returns where each starts there, as [sides, rows]."""
        starts: NDArray[np.intp] = self._starts[:, chunk].copy()
        for side, (items, counts) in enumerate(self._sides):
            start, end = int(starts[side, 0]), int(self._ends[side, chunk][-1])
            place = side * self._room
            starts[side] += place - start
            numbers = self.numbers[place : place + end - start]
            numbers[:] = items[start:end]
            if self._offsets is not None:
                if side == 0 or not self.sides_match:
                    repeats = counts[chunk].ravel()
                    offsets = self._offsets[: len(repeats)].repeat(repeats)
                numbers += offsets
        return starts


def _runs(flat: NDArray[Any], length: int) -> NDArray[np.void]:
    """A view whose item i is flat[i : i + length]."""
    item = np.dtype((np.void, length * flat.itemsize))
    return np.ndarray(len(flat) - length + 1, item, flat, strides=flat.strides)
