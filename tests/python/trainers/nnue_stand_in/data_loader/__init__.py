from collections import deque
from concurrent.futures import ThreadPoolExecutor, wait

from ._native import c_lib

__all__ = ["FixedNumBatchesDataset", "SparseBatchDataset", "c_lib"]


class SparseBatchDataset:
    """The command must replace this."""


class FixedNumBatchesDataset:
    """An epoch of batches. A thread keeps five more ready whenever one is handed out."""

    def __init__(self, dataset, num_batches, device):
        self._dataset = dataset
        self._length = num_batches
        self._device = device
        self._ahead = deque()
        self._thread = ThreadPoolExecutor(1)

    def __len__(self):
        return self._length

    def __getitem__(self, index):
        if not self._ahead:
            self._dataset.device = self._device
            self._batches = iter(self._dataset)
        while len(self._ahead) < 6:
            self._ahead.append(self._thread.submit(next, self._batches))
        wait(self._ahead)
        return self._ahead.popleft().result()
