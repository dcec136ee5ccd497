from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from sparsefeed._connection.frames import Arrays
from sparsefeed.v1 import stream_pb2


@dataclass(frozen=True, eq=False, repr=False)
class PositionOrigins:
    """Where each position of a batch came from, as `sparsefeed dump --origins` numbers them."""

    names: Sequence[str]  # of the stream's files
    source: NDArray[np.int64]  # the weighted source's number
    file: NDArray[np.int64]  # a place in `names`
    block: NDArray[np.int64]  # of 1 MiB, in that file
    entry: NDArray[np.int64]  # among all that start in that block

    @property
    def paths(self) -> list[str]:
        """The name of each position's file."""
        return [self.names[number] for number in self.file.tolist()]

    def __len__(self) -> int:
        return len(self.file)

    def __repr__(self) -> str:
        return f"<Origins of {len(self)} positions>"


class OriginReader:
    """For the batches of one stream."""

    def __init__(self) -> None:
        self._identity = stream_pb2.Identity()

    def read(self, opened: stream_pb2.Opened, arrays: Arrays) -> PositionOrigins | None:
        if "origins" not in arrays:
            return None
        self._identity = opened.identity
        file, block, entry = arrays["origins"].T.astype(np.int64)
        return PositionOrigins(self._names, self._sources[file], file, block, entry)

    @cached_property
    def _names(self) -> tuple[str, ...]:
        return tuple(name for source in self._identity.sources for name in source.names)

    @cached_property
    def _sources(self) -> NDArray[np.int64]:
        counts = [len(source.ids) for source in self._identity.sources]
        return np.arange(len(counts)).repeat(counts)
