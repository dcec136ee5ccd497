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

# So much of the result is made at a time, which keeps the steps within the CPU's cache.
_STEP_BYTES = 1 << 19


class RowPlaces(NamedTuple):
    """Where each side's rows lie in a flat array that has one side after the other. Both are
    [sides, n]."""

    starts: NDArray[np.intp]
    lengths: NDArray[np.intp]

    @classmethod
    def of(cls, counts: Sequence[NDArray[np.uint8]]) -> RowPlaces:
        """From each side's counts, which are [n, blocks]."""
        lengths = np.zeros((len(counts), len(counts[0])), np.intp)
        for sums, side in zip(lengths, counts):
            for block in side.T:  # several times as fast as a sum along so short an axis
                sums += block
        return cls(lengths.cumsum().reshape(lengths.shape) - lengths, lengths)

    def swapped_unless(self, stays: NDArray[np.bool_]) -> RowPlaces:
        return RowPlaces(*(np.where(stays, both, both[::-1]) for both in self))


def joined(sides: Sequence[NDArray[Any]], dtype: type, width: int) -> NDArray[Any]:
    """One side after the other, and then room to read a whole row from the last one's start."""
    return np.concatenate([*sides, np.zeros(width, dtype)], dtype=dtype, casting="unsafe")


def padded_indices(
    indices: NDArray[np.int32], places: RowPlaces, width: int, buffers: BufferPool
) -> NDArray[np.int32]:
    """[sides, n, width] with -1 for padding, from `joined` indices."""
    return _padded(indices, places, width, -1, buffers)


def padded_values(
    values: NDArray[np.float32], places: RowPlaces, width: int, buffers: BufferPool
) -> NDArray[np.float32]:
    """[sides, n, width] with 0 for padding, from `joined` values."""
    return _padded(values.view(np.int32), places, width, 0, buffers).view(np.float32)


def _padded(
    flat: NDArray[np.int32], places: RowPlaces, width: int, padding: int, buffers: BufferPool
) -> NDArray[np.int32]:
    """`padding` has all bits set, or none. Every byte is written, for the memory's last user may
    have changed any of them."""
    sides, count = places.starts.shape
    longest = int(places.lengths.max(initial=0))
    memory = buffers.take(sides * count * width * flat.itemsize)
    rows = memory.view(np.int32).reshape(sides, count, width)
    if longest == 0:
        rows.fill(padding)
        return rows

    runs = _runs(flat, longest)
    masks = _runs(np.array([~padding, padding], np.int32).repeat(longest), longest)
    mask_starts = longest - places.lengths
    shares_masks = np.array_equal(mask_starts[0], mask_starts[-1])
    apply_mask = np.bitwise_or if padding else np.bitwise_and
    heads = np.ndarray((sides, count), runs.dtype, memory, strides=rows.strides[:2])
    row_bytes = rows.view(np.uint8)
    step = max(1, _STEP_BYTES // row_bytes.shape[2])
    for first in range(0, count, step):
        some = slice(first, first + step)
        for side in range(sides):
            if side == 0 or not shares_masks:
                mask = masks[mask_starts[side, some]].view(np.int32)
            picked = runs[places.starts[side, some]]
            numbers = picked.view(np.int32)
            apply_mask(numbers, mask, out=numbers)
            if longest < width:  # one memset of whole rows is faster than one for each row's end
                row_bytes[side, some].fill(padding & 0xFF)
            heads[side, some] = picked
    return rows


def _runs(flat: NDArray[np.int32], length: int) -> NDArray[np.void]:
    """A view whose item i is flat[i : i + length]."""
    item = np.dtype((np.void, length * flat.itemsize))
    return np.ndarray(len(flat) - length + 1, item, flat, strides=flat.strides)
