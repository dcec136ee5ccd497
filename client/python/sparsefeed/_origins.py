import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Origins:
    """Where the elements of a result came from."""

    names: tuple[str, ...]  # of the distinct files
    file: NDArray[Any]  # for each element, a position in `names`
    epoch: NDArray[Any]  # for each element, the epoch of its source

    @property
    def paths(self) -> list[str]:
        """The name of each element's file."""
        return [self.names[number] for number in self.file.tolist()]

    def __len__(self) -> int:
        return len(self.file)


def origins_of(arrays: Mapping[str, NDArray[Any]]) -> Origins:
    names = arrays["_file_names"].tobytes().split(b"\0")[:-1]
    return Origins(tuple(map(os.fsdecode, names)), arrays["_file"], arrays["_epoch"])
