from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sparsefeed.v1 import clusters_pb2


class ArrayDescription(NamedTuple):
    dtype: np.dtype[Any]
    shape: tuple[int, ...]


@dataclass(frozen=True)
class LevelDescription:
    num_nodes: int  # of a container: its groups
    keys: tuple[str, ...]
    arrays: dict[str, ArrayDescription]  # such as "pos" and "sub/pointers"
    class_counts: tuple[int, ...]  # the column sums of "y"; the last is of unlabelled points


@dataclass(frozen=True)
class Description:
    """What an HDF5 file holds."""

    kind: str  # "NAG", "Data", "Cluster", "InstanceData", "Histogram" or "CSRData"
    generation: str  # the Superpoint Transformer releases that write this layout
    batch_size: int  # 0 unless it is a saved batch
    nbytes: int  # of a whole load
    levels: dict[int, LevelDescription]  # a Data or a container has one, numbered 0


def parse_description(serialized: bytes) -> Description:
    given = clusters_pb2.Description.FromString(serialized)
    levels = {
        level.number: LevelDescription(
            level.num_nodes,
            tuple(level.keys),
            {
                array.name: ArrayDescription(np.dtype(array.dtype), tuple(array.shape))
                for array in level.arrays
            },
            tuple(level.class_counts),
        )
        for level in given.levels
    }
    return Description(given.kind, given.generation, given.batch_size, given.bytes, levels)
