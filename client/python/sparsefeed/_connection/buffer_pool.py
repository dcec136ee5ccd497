from __future__ import annotations

import weakref
from collections import deque

import numpy as np
from numpy.typing import NDArray

# malloc reuses smaller blocks by itself.
_LARGE = 32 << 20


class BufferPool:
    """Reuses the memory of large arrays that nothing refers to: fresh pages are costly.
    Thread-safe."""

    def __init__(self, spares: int = 2) -> None:
        self._spares: deque[NDArray[np.uint8]] = deque(maxlen=spares)

    def take(self, size: int) -> NDArray[np.uint8]:
        if size < _LARGE:
            return np.empty(size, np.uint8)
        try:
            block = self._spares.pop()
        except IndexError:
            block = None
        if block is None or not size <= len(block) <= 2 * size:
            # Freeing a block like this teaches glibc to keep that much. Until then, it gives
            # gRPC's own buffers back to the kernel and faults them in again for every message.
            np.empty(_LARGE // 2, np.uint8)
            block = np.empty(size, np.uint8)
        # Through a memoryview, so that views of `data` refer to it and not to the block.
        data = np.frombuffer(block.data, np.uint8, size)
        weakref.finalize(data, self._spares.append, block)
        return data
