"""Small HDF5 files written with h5py, and what every result from them must satisfy."""

import hashlib
from itertools import islice, pairwise

import h5py
import numpy as np


def random_cluster(random, points, clusters, *, empties=False):
    """Pointers and shuffled members."""
    if empties:
        cuts = random.integers(points + 1, size=clusters - 1)
    else:
        cuts = 1 + random.choice(points - 1, clusters - 1, replace=False)
    return np.concatenate([[0], np.sort(cuts), [points]]), random.permutation(points)


def put_cluster(group, pointers, members):
    group["pointers"], group["value_0"] = narrowed(pointers), narrowed(members)
    group["is_index_value"] = np.ones(1, np.uint8)


def write_cluster(path, pointers, members):
    with h5py.File(path, "w") as file:
        put_cluster(file, pointers, members)
    return path


def write_tile(path, seed, counts=(600, 40, 8), *, sizes=None):
    """A v3 NAG. `sizes` fixes the points of each segment. "tag" is each node's own number."""
    random = np.random.default_rng(seed)
    with h5py.File(path, "w") as file:
        for number, count in enumerate(counts):
            level = file.create_group(f"level_{number}")
            level["pos"] = random.uniform(0, 10, (count, 3)).astype(np.float32)
            level["tag"] = narrowed(np.arange(count))
            level["rgb"] = random.integers(256, size=(count, 3), dtype=np.uint8)
            level["_csr_/y/pointers"] = narrowed(np.arange(count + 1))
            level["_csr_/y/columns"] = narrowed(np.arange(count) % 5)
            level["_csr_/y/values"] = np.full(count, 200, np.uint8)
            level["_csr_/y/shape"] = [count, 5]
            if number == 0:
                continue
            pointers, members = random_cluster(random, counts[number - 1], count)
            if number == 1 and sizes is not None:
                pointers = np.concatenate([[0], np.cumsum(sizes)])
            put_cluster(level.create_group("_cluster_/sub"), pointers, members)
            parents = np.empty(len(members), int)
            parents[members] = np.repeat(np.arange(count), np.diff(pointers))
            file[f"level_{number - 1}/super_index"] = narrowed(parents)
            edges = random.integers(count, size=(2, 4 * count))
            level["edge_index"] = narrowed(edges)
            level["edge_attr"] = edges.T.astype(np.float16)  # the tags of its ends
    return path


def narrowed(array):
    largest = np.max(array, initial=0)
    return np.asarray(
        array, np.uint8 if largest < 256 else np.int16 if largest < 2**15 else np.int32
    )


def members_of(cluster):
    return [cluster.points[a:b].tolist() for a, b in pairwise(cluster.pointers.tolist())]


def assert_consistent(nag):
    """For any selection, sample or batch of tiles that `write_tile` made."""
    for level in nag.levels:
        data = nag[level]
        assert len(data["pos"]) == len(data["rgb"]) == len(data["y"]) == data.num_nodes
        assert np.array_equal(data["y"].dense().argmax(1), data["tag"] % 5)
        if "node_id" in data:
            assert np.array_equal(data["node_id"], data["tag"])
        if "edge_index" in data:
            assert np.array_equal(data["tag"][data["edge_index"]].T, data["edge_attr"])
        if level > nag.levels.start:
            below = nag[level - 1]
            assert len(data["sub"]) == data.num_nodes
            assert np.diff(data["sub"].pointers).all()
            assert np.array_equal(data["sub"].to_super_index(), below["super_index"])
            if "batch" in data:
                assert np.array_equal(data["batch"][below["super_index"]], below["batch"])


def flat(arrays, prefix=""):
    """Nested dictionaries as one, with slashes in its names."""
    result = {}
    for name, value in arrays.items():
        if isinstance(value, dict):
            result |= flat(value, f"{prefix}{name}/")
        else:
            result[f"{prefix}{name}"] = value
    return result


def digest(nag):
    checksum = hashlib.sha256()
    for name, array in sorted(flat(nag.arrays(widen=True)).items()):
        checksum.update(f"{name} {array.shape}".encode() + array.tobytes())
    return checksum.hexdigest()[:16]


def items_of(batch):
    """A list of NAGs or a minibatch as comparable items, each starting with file and epoch."""
    if isinstance(batch, list):
        return [(nag.origins.paths[0], int(nag.origins.epoch[0]), digest(nag)) for nag in batch]
    points = (tuple(batch.idx_sub[members].tolist()) for members in members_of(batch))
    origins = batch.origins
    return list(
        zip(origins.paths, origins.epoch.tolist(), batch.cluster_id.tolist(), points, strict=True)
    )


def take_items(stream, batches=None):
    return [item for batch in islice(stream, batches) for item in items_of(batch)]
