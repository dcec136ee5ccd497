from __future__ import annotations

import weakref
from collections import deque

import numpy as np
from numpy.typing import NDArray

from sparsefeed._base.compat import cache

# malloc reuses smaller blocks by itself.
_LARGE = 32 << 20
_MOST_SPARES = 2


@cache
def _have_malloc_keep_blocks() -> None:
    """Freeing a block like this teaches glibc to keep that much. Until then, it gives gRPC's
    buffers and a batch's arrays back to the kernel, and faults them in again for the next."""
    np.empty(_LARGE // 2, np.uint8)


class BufferPool:
    """Reuses the memory of large arrays that nothing refers to: fresh pages are costly.
    Thread-safe."""

    def __init__(self) -> None:
        self._spares: deque[NDArray[np.uint8]] = deque(maxlen=_MOST_SPARES)

    def take(self, size: int) -> NDArray[np.uint8]:
        _have_malloc_keep_blocks()
        if size < _LARGE:
            return np.empty(size, np.uint8)
        try:
            block = self._spares.pop()
        except IndexError:
            block = None
        if block is None or not size <= len(block) <= 2 * size:
            block = np.empty(size, np.uint8)
        # Through a memoryview, so that views of `data` refer to it and not to the block.
        data = np.frombuffer(block.data, np.uint8, size)
        # At exit `data` may still be in use, and another thread may still take blocks.
        weakref.finalize(data, _give_back, weakref.ref(self._spares), block).atexit = False
        return data


def _give_back(spares: weakref.ref[deque[NDArray[np.uint8]]], block: NDArray[np.uint8]) -> None:
    """The reference is weak, so that a kept array does not keep a closed stream's spares too."""
    if (alive := spares()) is not None:
        alive.append(block)
