"""The twin of drivers/client.cc: a step takes one batch, and leaves it unpadded unless a flag says
"arrays" or "tensors"."""

import sys
from itertools import islice

import sparsefeed
from suite.workload import BATCH_SIZE, FILTERS


def inputs_of(batch: sparsefeed.Batch, flags: tuple[str, ...]) -> object:
    if "arrays" in flags:
        return batch.white_indices, batch.black_indices, batch.score, batch.outcome
    return batch.tensors() if "tensors" in flags else None


def main(address: str, file: str, features: str, keep: str, *flags: str) -> None:
    with sparsefeed.connect(address) as client:
        stream = client.positions(
            file,
            features=features,
            filter=FILTERS[keep].filter(),
            batch_size=BATCH_SIZE,
            seed=0,
            origins="origins" in flags,
        )
        for line in sys.stdin:
            positions = size = 0
            for batch in islice(stream, int(line)):
                _inputs = inputs_of(batch, flags)  # a trainer, too, has them until the next come
                positions, size = positions + len(batch), size + batch.nbytes
            print(positions, 0, 0, size, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
