"""Runs nnue-pytorch's train.py, and lets it take steps when told to, as drivers/driver.h does."""

import importlib
import os
import runpy
import sys
import time
from collections.abc import Iterator
from dataclasses import asdict
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import sparsefeed
from suite.workload import BATCH_SIZE, FILTERS

BATCHES_IN_MEMORY = 16


class ClientDataset:
    """Takes the place of the trainer's SparseBatchDataset."""

    device = "cpu"  # the trainer sets it

    def __init__(
        self, features: str, files: list[str], size: int, *, config: Any, **_: Any
    ) -> None:
        rules = asdict(config)
        del rules["param_index"]
        self._stream = sparsefeed.connect().positions(
            files, features=features, filter=sparsefeed.Filter(**rules), batch_size=size
        )

    def __iter__(self) -> Iterator[Any]:
        return (batch.tensors(self.device) for batch in self._stream)


class MemoryDataset(ClientDataset):
    def __iter__(self) -> Iterator[Any]:
        return cycle(islice(super().__iter__(), BATCHES_IN_MEMORY))


def pace(wrapper: Any) -> None:
    """Makes the trainer's prefetching wrapper wait for orders. Its own output is dropped."""
    answers, sys.stdout = sys.stdout, Path(os.devnull).open("w")  # noqa: SIM115
    fetch = wrapper.__getitem__

    def batches(dataset: Any) -> Iterator[Any]:
        for line in sys.stdin:
            positions = waited = 0
            for _ in range(int(line)):
                start = time.perf_counter_ns()
                batch = fetch(dataset, 0)
                waited += time.perf_counter_ns() - start
                positions += len(batch[0])
                yield batch
            print(positions, 0, 0, 0, waited, file=answers, flush=True)
        sys.exit()

    def next_batch(dataset: Any, _: int) -> Any:
        return next(vars(dataset).setdefault("paced", batches(dataset)))

    wrapper.__getitem__ = next_batch


def main(checkout: str, folder: str, feed: str, keep: str, *arguments: str) -> None:
    os.chdir(folder)
    sys.path.insert(0, checkout)
    loader: Any = importlib.import_module("data_loader")
    if dataset := {"python": ClientDataset, "memory": MemoryDataset}.get(feed):
        loader.SparseBatchDataset = dataset
    pace(loader.FixedNumBatchesDataset)
    rules = [
        f"--{name.replace('_', '-')}={value}"
        if not isinstance(value, bool)
        else f"--{'' if value else 'no-'}{name.replace('_', '-')}"
        for name, value in asdict(FILTERS[keep]).items()
    ]
    endless = [f"--batch-size={BATCH_SIZE}", f"--epoch-size={BATCH_SIZE << 20}"]
    sys.argv[1:] = [*rules, *endless, *arguments]
    runpy.run_path(f"{checkout}/train.py", run_name="__main__")


if __name__ == "__main__":
    main(*sys.argv[1:])
