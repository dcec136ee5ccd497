"""The benchmarked operations in h5py and NumPy, with stored types and sparse histograms."""

from pathlib import Path
from typing import Any, TypeAlias

import h5py
import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Level: TypeAlias = dict[str, Array]


def load_cluster(path: Path) -> Level:
    """A whole Cluster's members are already dense, so the update needs no renumbering."""
    with h5py.File(path) as file:
        pointers, points = file["pointers"][()], file["value_0"][()]
    sub_super = np.empty(len(points), np.int32)
    sub_super[points] = _owners(pointers)
    idx_sub = np.arange(len(points), dtype=np.int32)
    return {"pointers": pointers, "points": points, "idx_sub": idx_sub, "sub_super": sub_super}


def load_tile(path: Path) -> list[Level]:
    """Whole datasets: h5py's own indexing is far slower for scattered rows."""
    with h5py.File(path) as file:
        return [_load_level(file[f"level_{number}"]) for number in range(3)]


def select(tile: list[Level], segments: Array) -> list[Level]:
    pointers, items = _runs(tile[1]["sub/pointers"], segments)
    points, members = np.unique(tile[1]["sub/points"].take(items), return_inverse=True)
    return _extract(tile, points, segments, pointers, members)[0]


def sample_and_crop(tile: list[Level], random: np.random.Generator) -> list[Level]:
    """The S3DIS recipe. Like the server, it draws points only in the segments that are left."""
    pos, parents = tile[1]["pos"], tile[1]["super_index"]
    sizes = np.diff(tile[1]["sub/pointers"])
    parent_sizes = np.bincount(parents, sizes).astype(np.int32)
    crops = []
    for seed in random.integers(len(pos), size=4):
        offsets = pos - pos[seed]
        segments = np.flatnonzero(np.einsum("ij,ij->i", offsets, offsets) <= 7**2)
        stays = np.zeros(len(parent_sizes), bool)
        stays[_drop_a_tenth(np.unique(parents[segments]), random)] = True
        segments = np.sort(_drop_a_tenth(segments[stays[parents[segments]]], random))

        pointers, items = _runs(tile[1]["sub/pointers"], segments)
        size, owners = np.diff(pointers), _owners(pointers)
        kept = np.minimum(np.maximum((128 * np.tanh(size / 128)).astype(int), 32), size)
        shuffled = items[np.argsort(owners + random.random(len(owners)))]
        drawn = shuffled[np.arange(len(owners)) - pointers[owners] < kept[owners]]
        points = tile[1]["sub/points"].take(drawn)
        members = np.arange(len(points), dtype=np.int32)
        crop, tops = _extract(tile, points, segments, _boundaries(kept), members)
        crop[1]["node_size"], crop[2]["node_size"] = sizes[segments], parent_sizes[tops]
        crops.append(crop)
    return _collate(crops)


def _load_level(group: Any) -> Level:
    level = {key: group[key][()] for key in group if not key.startswith("_")}
    for part in ("pointers", "columns", "values"):
        level[f"y/{part}"] = group[f"_csr_/y/{part}"][()]
    if "_cluster_" in group:
        level["sub/pointers"] = group["_cluster_/sub/pointers"][()]
        level["sub/points"] = group["_cluster_/sub/value_0"][()]
    return level


def _boundaries(counts: Array) -> Array:
    return np.concatenate([[0], np.cumsum(counts)])


def _owners(pointers: Array) -> Array:
    return np.repeat(np.arange(len(pointers) - 1, dtype=np.int32), np.diff(pointers))


def _runs(pointers: Array, groups: Array) -> tuple[Array, Array]:
    """The new pointers of these groups, and where their items are."""
    starts = pointers.take(groups).astype(np.int64)
    counts = pointers.take(groups + 1) - starts
    bounds = _boundaries(counts)
    return bounds, np.repeat(starts - bounds[:-1], counts) + np.arange(bounds[-1])


def _drop_a_tenth(nodes: Array, random: np.random.Generator) -> Array:
    return random.permutation(nodes)[len(nodes) // 10 :]


def _extract(
    tile: list[Level], points: Array, segments: Array, pointers: Array, members: Array
) -> tuple[list[Level], Array]:
    tops, parents = np.unique(tile[1]["super_index"][segments], return_inverse=True)
    low, middle, top = map(_keep_rows, tile, (points, segments, tops))
    low["super_index"] = np.empty(len(points), np.int32)
    low["super_index"][members] = _owners(pointers)
    middle |= {"sub/pointers": pointers, "sub/points": members, "super_index": parents}
    top["sub/pointers"] = _boundaries(np.bincount(parents))
    top["sub/points"] = np.argsort(parents, kind="stable")
    return [low, middle, top], tops


def _keep_rows(level: Level, rows: Array) -> Level:
    count = len(level["pos"])
    kept = {
        key: array.take(rows, 0) if len(array) == count else array
        for key, array in level.items()
        if "/" not in key and not key.startswith(("edge_", "super_"))
    }
    kept["y/pointers"], items = _runs(level["y/pointers"], rows)
    kept["y/columns"] = level["y/columns"].take(items)
    kept["y/values"] = level["y/values"].take(items)
    if "edge_index" in level:
        numbers = np.full(count, -1, np.int32)
        numbers[rows] = np.arange(len(rows))
        ends = numbers.take(level["edge_index"])
        edges = np.flatnonzero((ends[0] | ends[1]) >= 0)
        kept["edge_index"] = ends.take(edges, 1)
        kept["edge_attr"] = level["edge_attr"].take(edges, 0)
    return kept


def _collate(crops: list[list[Level]]) -> list[Level]:
    ptr = [_boundaries(np.array([len(crop[i]["pos"]) for crop in crops])) for i in range(3)]
    batch = []
    for i in range(3):
        level = {"ptr": ptr[i], "batch": _owners(ptr[i])}
        for key in crops[0][i]:
            parts = [crop[i][key] for crop in crops]
            counted = {"super_index": i + 1, "sub/points": i - 1, "edge_index": i}.get(key)
            if counted is not None:
                parts = [part + int(at) for part, at in zip(parts, ptr[counted], strict=False)]
            if key.endswith("/pointers"):
                level[key] = _boundaries(np.concatenate([np.diff(part) for part in parts]))
            else:
                level[key] = np.concatenate(parts, axis=int(key == "edge_index"))
        batch.append(level)
    return batch
