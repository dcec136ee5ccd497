"""Items in groups: group g owns rows pointers[g] up to pointers[g + 1] of every column."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sparsefeed._base.devices import Device, require_torch, to_device
from sparsefeed._base.errors import InvalidArgumentError, MismatchError
from sparsefeed._clusters.indices import Index, resolve

if TYPE_CHECKING:
    import torch

# Past this many possible points for each real one, a table of them costs more than a sort.
_SPARSEST_TABLE = 32


def widened(array: NDArray[Any]) -> NDArray[Any]:
    return array.astype(np.int64, copy=False) if array.dtype.kind in "iu" else array


def to_tensor(array: NDArray[Any], device: Device, widen: bool) -> torch.Tensor:
    """Integers are widened after the copy to the device, so that the copy stays small."""
    tensor = to_device(array, device)
    return tensor.long() if widen and array.dtype.kind in "iu" else tensor


class Container:
    """What all containers share. A batch also has `sizes`: how many groups each element gave."""

    def __init__(self, pointers: ArrayLike, sizes: ArrayLike | None = None) -> None:
        self.pointers = _integers("pointers", pointers)
        self.sizes = None if sizes is None else _integers("sizes", sizes)

    @property
    def num_groups(self) -> int:
        return len(self.pointers) - 1

    @property
    def num_items(self) -> int:
        return int(self.pointers[-1])

    def __len__(self) -> int:
        return self.num_groups

    def arrays(self, *, widen: bool = False) -> dict[str, NDArray[Any]]:
        """The container's arrays by name. `widen` makes the integers int64."""
        arrays = {"pointers": self.pointers, **self._columns()}
        if self.sizes is not None:
            arrays["sizes"] = self.sizes
        return {name: widened(array) for name, array in arrays.items()} if widen else arrays

    def tensors(self, device: Device = "cpu", *, widen: bool = True) -> dict[str, torch.Tensor]:
        """`arrays` as torch tensors, by default with integers that torch can index with."""
        require_torch()
        return {name: to_tensor(array, device, widen) for name, array in self.arrays().items()}

    def __repr__(self) -> str:
        elements = "" if self.sizes is None else f", from {len(self.sizes)} elements"
        return (
            f"<{type(self).__name__}: {self.num_groups} groups of {self.num_items} items{elements}>"
        )

    def _columns(self) -> dict[str, NDArray[Any]]:
        raise NotImplementedError

    def _group_of_each_item(self) -> NDArray[np.int64]:
        return np.repeat(np.arange(self.num_groups), np.diff(widened(self.pointers)))


class CSR(Container):
    """A generic container. `is_index_value` flags the columns that batching shifts."""

    def __init__(
        self,
        pointers: ArrayLike,
        values: Sequence[ArrayLike],
        is_index_value: ArrayLike,
        sizes: ArrayLike | None = None,
    ) -> None:
        super().__init__(pointers, sizes)
        self.values = tuple(np.asarray(column) for column in values)
        self.is_index_value = np.asarray(is_index_value, bool)

    def _columns(self) -> dict[str, NDArray[Any]]:
        columns = {f"value_{number}": column for number, column in enumerate(self.values)}
        return {**columns, "is_index_value": self.is_index_value}


class InstanceData(Container):
    """Each node's overlaps with objects: the object, the points they share, and its class."""

    def __init__(
        self,
        pointers: ArrayLike,
        obj: ArrayLike,
        count: ArrayLike,
        y: ArrayLike,
        sizes: ArrayLike | None = None,
    ) -> None:
        super().__init__(pointers, sizes)
        self.obj = _integers("obj", obj)
        self.count = _integers("count", count)
        self.y = _integers("y", y)

    def _columns(self) -> dict[str, NDArray[Any]]:
        return {"obj": self.obj, "count": self.count, "y": self.y}


class Histogram(Container):
    """A matrix with a row for each node, of which only the entries other than 0 are listed."""

    def __init__(
        self, pointers: ArrayLike, columns: ArrayLike, values: ArrayLike, width: int
    ) -> None:
        super().__init__(pointers)
        self.columns = _integers("columns", columns)
        self.values = np.asarray(values)
        self.shape = (self.num_groups, width)

    def dense(self, *, widen: bool = False) -> NDArray[Any]:
        """The matrix. Without `widen` it has the stored type, in which sums can wrap."""
        values = widened(self.values) if widen else self.values
        matrix = np.zeros(self.shape, values.dtype)
        matrix[self._group_of_each_item(), self.columns] = values
        return matrix

    def dense_tensor(self, device: Device = "cpu", *, widen: bool = True) -> torch.Tensor:
        """The matrix as a tensor, copied sparse and filled in on the device."""
        require_torch()
        import torch

        if torch.are_deterministic_algorithms_enabled():  # assigning by index would then sort
            return to_tensor(self.dense(), device, widen)
        values = to_tensor(self.values, device, widen)
        counts = to_tensor(self.pointers, device, True).diff()
        rows = torch.repeat_interleave(counts, output_size=self.num_items)
        matrix = values.new_zeros(self.shape)
        matrix[rows, to_tensor(self.columns, device, True)] = values
        return matrix

    def _columns(self) -> dict[str, NDArray[Any]]:
        shape = np.array(self.shape, np.int64)
        return {"columns": self.columns, "values": self.values, "shape": shape}


class SubUpdate(NamedTuple):
    """What the level below a selection needs in order to follow it. None without `update_sub`."""

    idx_sub: NDArray[Any] | None = None  # the points that are left, by their former numbers
    sub_super: NDArray[Any] | None = None  # the cluster of each of them


class Cluster(Container):
    """The points of each cluster. What its methods compute is int64."""

    def __init__(self, pointers: ArrayLike, points: ArrayLike) -> None:
        super().__init__(pointers)
        self.points = _integers("points", points)
        ends = self.pointers[:1].tolist() + self.pointers[-1:].tolist()
        if ends != [0, len(self.points)] or (self.pointers[1:] < self.pointers[:-1]).any():
            raise InvalidArgumentError(
                f"pointers must run from 0 to the {len(self.points)} points and never decrease"
            )

    def to_super_index(self) -> NDArray[np.int64]:
        """The cluster of each point. The points must be a permutation."""
        parents = np.full(self.num_items, -1, np.int64)
        if self.num_items and self.points.min() >= 0 and int(self.points.max()) < self.num_items:
            parents[self.points] = self._group_of_each_item()
        if (parents < 0).any():
            raise MismatchError(
                f"the points are not a permutation of 0 to {self.num_items - 1}; "
                "select with update_sub=True to renumber them"
            )
        return parents

    def select(self, idx: Index, update_sub: bool = True) -> tuple[Cluster, SubUpdate]:
        """The clusters `idx`, in that order. `update_sub` renumbers their points from 0."""
        chosen = resolve(idx, self.num_groups)
        if update_sub and len(_renumber(chosen)[0]) < len(chosen):
            raise InvalidArgumentError(
                "an index is repeated, which would give its points two parents"
            )
        starts = widened(self.pointers[chosen])
        counts = widened(self.pointers[chosen + 1]) - starts
        pointers = _boundaries(counts)
        points = self.points[np.repeat(starts - pointers[:-1], counts) + np.arange(pointers[-1])]
        if not update_sub:
            return Cluster(pointers, points), SubUpdate()
        idx_sub, points = _renumber(widened(points))
        cluster = Cluster(pointers, points)
        return cluster, SubUpdate(idx_sub, cluster.to_super_index())

    def _columns(self) -> dict[str, NDArray[Any]]:
        return {"points": self.points}


class ClusterBatch(Cluster):
    """Clusters in a row, each element's points shifted past the largest before it."""

    sizes: NDArray[Any]

    def __init__(self, pointers: ArrayLike, points: ArrayLike, sizes: ArrayLike) -> None:
        super().__init__(pointers, points)
        self.sizes = _integers("sizes", sizes)
        if (self.sizes < 0).any() or self.sizes.sum() != self.num_groups:
            raise InvalidArgumentError(f"sizes must add up to the {self.num_groups} clusters")

    @staticmethod
    def from_list(clusters: Sequence[Cluster]) -> ClusterBatch:
        if not clusters or not all(isinstance(cluster, Cluster) for cluster in clusters):
            raise InvalidArgumentError("a batch needs a list of at least one Cluster")
        counts = np.concatenate([np.diff(widened(cluster.pointers)) for cluster in clusters])
        pieces, shift = [], 0
        for cluster in clusters:
            pieces.append(widened(cluster.points) + shift)
            shift += int(cluster.points.max()) + 1 if cluster.num_items else 0
        sizes = [cluster.num_groups for cluster in clusters]
        return ClusterBatch(_boundaries(counts), np.concatenate(pieces), sizes)

    def to_list(self) -> list[Cluster]:
        clusters, shift = [], 0
        bounds = _boundaries(self.sizes)
        for first, last in zip(bounds[:-1], bounds[1:]):
            pointers = widened(self.pointers[first : last + 1])
            points = widened(self.points[pointers[0] : pointers[-1]])
            if len(points):
                # A hand-made batch may overlap its elements; such an element then starts at 0.
                own_shift, shift = min(shift, points.min()), max(shift, points.max() + 1)
                points = points - own_shift
            clusters.append(Cluster(pointers - pointers[0], points))
        return clusters


def from_arrays(parts: Mapping[str, NDArray[Any]]) -> Container:
    """The container that a server sent. The arrays' names tell its kind: see clusters.proto."""
    pointers, sizes = parts["pointers"], parts.get("sizes")
    if "points" in parts:
        # The server has made the constructors' checks.
        cluster = object.__new__(Cluster if sizes is None else ClusterBatch)
        cluster.pointers, cluster.points, cluster.sizes = pointers, parts["points"], sizes
        return cluster
    if "obj" in parts:
        return InstanceData(pointers, parts["obj"], parts["count"], parts["y"], sizes)
    if "columns" in parts:
        return Histogram(pointers, parts["columns"], parts["values"], int(parts["shape"][1]))
    flags = parts["is_index_value"]
    return CSR(pointers, [parts[f"value_{number}"] for number in range(len(flags))], flags, sizes)


def _integers(name: str, values: ArrayLike) -> NDArray[Any]:
    array = np.asarray(values)
    if array.ndim == 1 and array.dtype.kind in "iu":
        return array
    if array.shape != (0,):
        raise InvalidArgumentError(f"{name} must be a flat list of integers")
    return array.astype(np.int64)


def _boundaries(counts: NDArray[Any]) -> NDArray[np.int64]:
    boundaries = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(widened(counts), out=boundaries[1:])
    return boundaries


def _renumber(values: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The distinct values, ascending, and the position of each value among them."""
    if not len(values) or values.min() < 0 or values.max() > _SPARSEST_TABLE * len(values):
        return np.unique(values, return_inverse=True)
    present = np.zeros(values.max() + 1, bool)
    present[values] = True
    distinct = np.flatnonzero(present)
    positions = np.empty(len(present), np.int64)
    positions[distinct] = np.arange(len(distinct))
    return distinct, positions[values]
