"""Padding by the library that is installed with the sparsefeed program, from client/padding."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sparsefeed._base.compat import cache
from sparsefeed._base.errors import ServerError, UnavailableError
from sparsefeed._connection.private_server import find_program


@cache
def kernel() -> Any:
    """None where the client is installed alone, or beside a release that lacks this kernel."""
    try:
        prefix = Path(find_program()).resolve().parents[1]
        function = ctypes.CDLL(str(prefix / "lib/sparsefeed/libpadding.so")).sparsefeed_pad_rows_1
    except (UnavailableError, OSError, AttributeError, IndexError):
        return None
    array, size = ctypes.c_void_p, ctypes.c_size_t
    function.argtypes = [array, size, array, size, size, array, array, size, array, array]
    function.restype = ctypes.c_bool
    return function


def can_pad(indices: NDArray[Any]) -> bool:
    return indices.dtype == np.uint16 and kernel() is not None


def pad(
    sides: Sequence[tuple[NDArray[Any], NDArray[np.uint8]]],
    block_offsets: NDArray[np.int32],
    swapped: NDArray[np.bool_] | None,
    rows: NDArray[np.int32],
) -> None:
    """Fills `rows`, which is [2, n, width], from each side's indices and counts."""
    _, size, width = rows.shape
    for side, (items, counts) in enumerate(sides):
        # The kernel takes these sizes on trust, and checks the counts themselves.
        fits = (
            items.dtype == np.uint16
            and items.flags.c_contiguous
            and counts.flags.c_contiguous
            and counts.shape == (size, len(block_offsets))
            and (swapped is None or swapped.shape == (size,))
        )
        if not fits or not kernel()(
            items.ctypes.data,
            items.size,
            counts.ctypes.data,
            *counts.shape,
            block_offsets.ctypes.data,
            None if swapped is None else swapped.ctypes.data,
            width,
            rows[side].ctypes.data,
            rows[1 - side].ctypes.data,
        ):
            raise ServerError("a batch's counts do not fit its indices")
