"""Which file and epoch each element of a batch came from, and whether it is a repeat."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Origins:
    """Where the elements of a result came from."""

    names: tuple[str, ...]  # of the distinct files
    file: NDArray[Any]  # for each element, a position in `names`
    epoch: NDArray[Any]  # for each element, the epoch of its source
    repeated: NDArray[np.bool_]  # for each element, whether even="pad" has repeated it

    @property
    def paths(self) -> list[str]:
        """The name of each element's file."""
        return [self.names[number] for number in self.file.tolist()]

    def __len__(self) -> int:
        return len(self.file)

    def of_element(self, number: int) -> Origins:
        one = slice(number, number + 1)
        return Origins(self.names, self.file[one], self.epoch[one], self.repeated[one])


def origins_of(arrays: Mapping[str, NDArray[Any]]) -> Origins:
    names = arrays["_file_names"].tobytes().split(b"\0")[:-1]
    repeated = repeat_marks(arrays, len(arrays["_file"]))
    return Origins(tuple(map(os.fsdecode, names)), arrays["_file"], arrays["_epoch"], repeated)


def repeat_marks(arrays: Mapping[str, NDArray[Any]], elements: int) -> NDArray[np.bool_]:
    """For each element of a batch, whether even="pad" has repeated it."""
    if "_repeated" not in arrays:
        return np.zeros(elements, np.bool_)
    return arrays["_repeated"].view(np.bool_).repeat(arrays.get("_elements", 1))
