"""Nested partitions of a point cloud."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Mapping  # as a base class, only this Mapping takes types in Python 3.8

import numpy as np
from numpy.typing import NDArray

from sparsefeed._base.devices import Device, require_torch
from sparsefeed._base.origins import Origins, origins_of
from sparsefeed._clusters.containers import Container, Histogram, from_arrays, to_tensor, widened
from sparsefeed._connection.frames import Arrays


def _is_colour(key: str) -> bool:
    """Colours are never widened, since models tell bytes from floats by their type."""
    return key.rpartition("/")[2] in ("rgb", "mean_rgb")


class Data(Mapping[str, Any]):
    """One level: by key, a NumPy array or a container such as a Cluster or a Histogram.

    Attributes:
        num_nodes: The count of nodes, known even if no key has a row for each node.
        slices, increments: In a batch, each key's boundaries and the shifts that were added.
    """

    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        tensors, groups = _split(arrays)
        self.num_nodes = int(tensors.pop("_num_nodes")[0])
        self.slices = _by_key(groups.pop("_slice_dict", {}))
        self.increments = _by_key(groups.pop("_inc_dict", {}))
        containers = {name: from_arrays(parts) for name, parts in groups.items()}
        self._entries = _by_key({**tensors, **containers})

    def __getitem__(self, key: str) -> Any:
        return self._entries[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def _mark_repeats(self, repeated: NDArray[np.bool_]) -> None:
        """Adds each element's mark to its nodes, as a key, so that every conversion keeps it."""
        bounds = self["ptr"] if len(repeated) > 1 else np.array([0, self.num_nodes])
        self._entries["repeated"] = repeated.repeat(np.diff(bounds))
        if self.slices:
            self.slices["repeated"] = bounds

    def arrays(self, *, widen: bool = False, dense: bool = False) -> dict[str, Any]:
        """This level's entry of `NAG.arrays`."""

        def convert(value: Any, wide: bool) -> Any:
            if dense and isinstance(value, Histogram):
                return value.dense(widen=wide)
            if isinstance(value, Container):
                return value.arrays(widen=wide)
            return widened(value) if wide else value

        return {key: convert(value, widen and not _is_colour(key)) for key, value in self.items()}

    def tensors(
        self, device: Device = "cpu", *, widen: bool = True, dense: bool = False
    ) -> dict[str, Any]:
        """This level's entry of `NAG.tensors`."""
        require_torch()

        def convert(value: Any, wide: bool) -> Any:
            if dense and isinstance(value, Histogram):
                return value.dense_tensor(device, widen=wide)
            if isinstance(value, Container):
                return value.tensors(device, widen=wide)
            return to_tensor(value, device, wide)

        return {key: convert(value, widen and not _is_colour(key)) for key, value in self.items()}

    def __repr__(self) -> str:
        return f"<Data: {self.num_nodes} nodes, with {', '.join(self) or 'no keys'}>"


class NAG:
    """The levels of a tile or of a batch: `nag[level][key]`. Iterating gives each Data in turn.

    Attributes:
        origins: The file and epoch of each element, and whether it is repeated.
    """

    def __init__(
        self, arrays: Mapping[str, NDArray[Any]], origins: Origins, *, padded: bool = False
    ) -> None:
        _, levels = _split(arrays)
        self._levels = {int(number): Data(level) for number, level in levels.items()}
        self.origins = origins
        if padded:
            for data in self:
                data._mark_repeats(origins.repeated)

    @property
    def levels(self) -> range:
        """The numbers of the loaded levels, which are those of the file."""
        return range(min(self._levels, default=0), max(self._levels, default=-1) + 1)

    def __getitem__(self, level: int) -> Data:
        if level not in self._levels:
            raise IndexError(f"level {level} is not among the loaded levels, {list(self.levels)}")
        return self._levels[level]

    def __iter__(self) -> Iterator[Data]:
        return (self._levels[level] for level in self.levels)

    def __len__(self) -> int:
        return len(self._levels)

    def arrays(self, *, widen: bool = False, dense: bool = False) -> dict[int, dict[str, Any]]:
        """Plain dictionaries, by level and key. A container becomes a dictionary of its arrays.

        Args:
            widen: Make all integers int64, except colours.
            dense: Make each Histogram a matrix.
        """
        return {level: self[level].arrays(widen=widen, dense=dense) for level in self.levels}

    def tensors(
        self, device: Device = "cpu", *, widen: bool = True, dense: bool = False
    ) -> dict[int, dict[str, Any]]:
        """`arrays` as torch tensors: copied as stored, and converted on the device.

        They are widened by default, for torch takes a uint8 index for a mask.
        """
        return {
            level: self[level].tensors(device, widen=widen, dense=dense) for level in self.levels
        }

    def __repr__(self) -> str:
        nodes = ", ".join(f"{level}: {self[level].num_nodes}" for level in self.levels)
        return f"<NAG of {len(self.origins)} element(s), with nodes by level {{{nodes}}}>"


def one_nag(arrays: Arrays) -> NAG:
    return NAG(arrays, origins_of(arrays), padded="_repeated" in arrays)


def nag_list(arrays: Arrays) -> list[NAG]:
    origins = origins_of(arrays)
    _, elements = _split(arrays)
    return [
        NAG(elements[str(i)], origins.of_element(i), padded="_repeated" in arrays)
        for i in range(len(origins))
    ]


def _by_key(entries: Mapping[str, Any]) -> dict[str, Any]:
    """The slash in a subgroup's key crosses the wire as another character."""
    return {name.replace("\u2215", "/"): value for name, value in entries.items()}


def _split(arrays: Mapping[str, NDArray[Any]]) -> tuple[Arrays, dict[str, Arrays]]:
    """The names without a slash, and the others by what comes before their first."""
    plain: Arrays = {}
    groups: dict[str, Arrays] = defaultdict(dict)
    for name, array in arrays.items():
        head, slash, rest = name.partition("/")
        if slash:
            groups[head][rest] = array
        else:
            plain[name] = array
    return plain, groups
