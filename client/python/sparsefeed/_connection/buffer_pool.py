from __future__ import annotations

import weakref
from collections import deque

import numpy as np
from numpy.typing import NDArray

# malloc reuses smaller blocks by itself.
_LARGE = 32 << 20
_MOST_SPARES = 2


class BufferPool:
    """Reuses the memory of large batches that nothing refers to: fresh pages are costly."""

    def __init__(self) -> None:
        self._spares: deque[NDArray[np.uint8]] = deque(maxlen=_MOST_SPARES)

    def take(self, size: int) -> NDArray[np.uint8]:
        if size < _LARGE:
            return np.empty(size, np.uint8)
        block = self._spares.pop() if self._spares else None
        if block is None or not size <= len(block) <= 2 * size:
            # Freeing a block like this teaches glibc to keep that much. Until then, it gives
            # gRPC's own buffers back to the kernel and faults them in again for every message.
            np.empty(_LARGE // 2, np.uint8)
            block = np.empty(size, np.uint8)
        # Through a memoryview, so that views of `data` refer to it and not to the block.
        data = np.frombuffer(block.data, np.uint8, size)
        weakref.finalize(data, self._spares.append, block)
        return data
