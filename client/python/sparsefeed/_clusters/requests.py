"""The parts that requests for HDF5 files have in common."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sparsefeed._base.arguments import PathLike, argument, message
from sparsefeed._base.compat import TypeAlias
from sparsefeed._base.errors import InvalidArgumentError
from sparsefeed.v1 import clusters_pb2

# One file, or a list to collate. A mapping has "path", and arguments for that file alone.
Items: TypeAlias = "PathLike | Sequence[PathLike | Mapping[str, Any]]"
Keys: TypeAlias = "str | Iterable[str] | None"


def is_one(items: Items) -> bool:
    return isinstance(items, (str, os.PathLike))


def path_of(path: Any) -> str:
    with argument("path", path):
        return os.fsdecode(path)


def path_field(path: str) -> dict[str, str | bytes]:
    """A protobuf string must be UTF-8, which a file's name need not be."""
    try:
        path.encode()
    except UnicodeEncodeError:
        with argument("path", path):
            return {"raw_path": os.fsencode(path)}
    return {"path": path}


def each_item(items: Any, **shared: Any) -> list[dict[str, Any]]:
    """For each file, its "path" and its own value of each of the `shared` arguments."""
    if not is_one(items) and not isinstance(items, Sequence):
        raise InvalidArgumentError(f"path must be a path or a list, not {items!r:.80}")
    result = []
    for item in [items] if is_one(items) else items:
        own = dict(item) if isinstance(item, Mapping) else {"path": item}
        if own.keys() - shared.keys() != {"path"}:
            raise InvalidArgumentError(
                f"an item has {list(own)}; it needs 'path', and may have {list(shared)}"
            )
        result.append({**shared, **own, "path": path_of(own["path"])})
    return result


def place(group: str, level: int | None) -> clusters_pb2.ContainerPlace:
    if level is None:
        return message(clusters_pb2.ContainerPlace, group=group)
    if group != "/":
        raise InvalidArgumentError("give a group or a level, not both")
    return message(clusters_pb2.ContainerPlace, level=level)


def nag_reading(
    low: int | None, high: int, keys: Keys, keys_low: Keys, node_ids: bool, preload: bool
) -> clusters_pb2.NagReading:
    def listed(name: str, names: Keys) -> clusters_pb2.NagReading.Keys | None:
        if names is None:
            return None
        with argument(name, names):
            return clusters_pb2.NagReading.Keys(names=[names] if isinstance(names, str) else names)

    return message(
        clusters_pb2.NagReading,
        low=low,
        high=high,
        keys=listed("keys", keys),
        keys_low=listed("keys_low", keys_low),
        node_ids=node_ids,
        preload=preload,
    )
