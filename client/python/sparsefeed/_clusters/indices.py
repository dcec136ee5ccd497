"""The kinds of index that select groups or nodes, for the server and for arrays in hand."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, SupportsIndex

import numpy as np
from google.protobuf.wrappers_pb2 import BytesValue
from numpy.typing import NDArray

from sparsefeed._base.arguments import argument, message
from sparsefeed._base.compat import TypeAlias
from sparsefeed._base.errors import InvalidArgumentError
from sparsefeed.v1 import clusters_pb2

# None is everything. Booleans are a mask. Tensors pass as SupportsIndex.
Index: TypeAlias = "SupportsIndex | Sequence[int] | NDArray[Any] | slice | None"


def to_message(idx: Index) -> clusters_pb2.Index:
    if idx is None:
        return clusters_pb2.Index()
    if isinstance(idx, slice):
        bounds = message(clusters_pb2.Index.Slice, start=idx.start, stop=idx.stop, step=idx.step)
        return clusters_pb2.Index(slice=bounds)
    array = _as_array(idx)
    if array.dtype == bool:
        return clusters_pb2.Index(mask=array.tobytes())
    # A packed list of sfixed64 is the array's bytes, framed as a BytesValue is. Protobuf would
    # convert each number.
    packed = BytesValue(value=array.astype("<i8", copy=False).tobytes()).SerializeToString()
    return clusters_pb2.Index(list=clusters_pb2.Index.List.FromString(packed))


def resolve(idx: Index, count: int) -> NDArray[np.int64]:
    """The positions that `idx` names among `count`, by the server's rules."""
    if idx is None:
        return np.arange(count, dtype=np.int64)
    if isinstance(idx, slice):
        with argument("idx", idx):
            start, stop, step = idx.indices(count)
        _check_range(idx.start, count + 1 if step > 0 else count, count)
        _check_range(idx.stop, count + 1, count)
        return np.arange(start, stop, step, dtype=np.int64)
    array = _as_array(idx)
    if array.dtype == bool:
        if len(array) != count:
            raise InvalidArgumentError(f"the mask has {len(array)} entries and needs {count}")
        return np.flatnonzero(array)
    if len(array):
        _check_range(array.min(), count, count)
        _check_range(array.max(), count, count)
    return array


def _as_array(idx: Any) -> NDArray[Any]:
    """A mask, or positions as int64."""
    with argument("idx", idx):
        array = np.atleast_1d(np.asarray(idx.cpu() if hasattr(idx, "cpu") else idx))
        if array.ndim != 1 or (array.size and array.dtype.kind not in "biu"):
            raise TypeError(
                "it must be an integer, a slice, or a flat list of integers or booleans"
            )
    return array if array.dtype == bool else array.astype(np.int64, copy=False)


def _check_range(position: int | None, bound: int, count: int) -> None:
    if position is None:
        return
    if position < 0:
        raise InvalidArgumentError(f"index {position} is negative; count from the start")
    if position >= bound:
        raise InvalidArgumentError(f"index {position} is out of range for {count} entries")
