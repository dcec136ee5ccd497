import h5py
import numpy as np
import pytest
import torch

import sparsefeed
from sparsefeed import Cluster, ClusterBatch, InvalidArgumentError
from support.daemon import memories_of, run, status_of, wait_until
from support.tiles import (
    assert_consistent,
    digest,
    flat,
    members_of,
    random_cluster,
    write_cluster,
    write_tile,
)

POINTERS, POINTS = [0, 2, 5, 5, 7], [4, 1, 6, 0, 3, 5, 2]


@pytest.fixture
def example(tmp_path):
    return write_cluster(tmp_path / "example.h5", POINTERS, POINTS)


def test_the_documented_example(client, example):
    cluster, (idx_sub, sub_super) = client.load_cluster(example, idx=[3, 0], update_sub=True)
    assert (cluster.pointers.tolist(), cluster.points.tolist()) == ([0, 2, 4], [3, 1, 2, 0])
    assert (idx_sub.tolist(), sub_super.tolist()) == ([1, 2, 4, 5], [1, 0, 1, 0])
    assert cluster.to_super_index().tolist() == [1, 0, 1, 0]
    assert client.load_cluster(example, update_sub=False)[1] == (None, None)
    assert client.load_cluster(example)[1].idx_sub.tolist() == list(range(7))
    assert repr(cluster) == "<Cluster: 2 groups of 4 items>"


@pytest.mark.parametrize(
    ("idx", "chosen"),
    [
        (1, [1]),
        (np.uint8(3), [3]),
        ([], []),
        (range(2), [0, 1]),
        (np.array([3, 1], np.int32), [3, 1]),
        (torch.tensor([2, 0]), [2, 0]),
        (torch.tensor([True, False, False, True]), [0, 3]),
        (slice(None, None, -2), [3, 1]),
        (slice(np.int64(1), None), [1, 2, 3]),
    ],
)
def test_every_kind_of_index_works_on_the_server_and_in_hand(client, example, idx, chosen):
    whole = Cluster(POINTERS, POINTS)
    expected = [members_of(whole)[number] for number in chosen]
    assert members_of(client.load_cluster(example, idx, False)[0]) == expected
    assert members_of(whole.select(idx, False)[0]) == expected


@pytest.mark.parametrize(
    "idx", [4, -1, [1, 1], [True], slice(0, 5), slice(-1, None), slice(0, 2, 0), [0.5], [[0]], "a"]
)
def test_a_bad_index_is_refused_on_the_server_and_in_hand(client, example, idx):
    with pytest.raises(InvalidArgumentError):
        client.load_cluster(example, idx)
    with pytest.raises(InvalidArgumentError):
        Cluster(POINTERS, POINTS).select(idx)


@pytest.mark.parametrize("seed", range(20))
def test_select_then_batch_then_unbatch_returns_the_parts(client, tmp_path, seed):
    random = np.random.default_rng(seed)
    update_sub = bool(seed % 2)
    items, parts, updates = [], [], []
    for number in range(random.integers(1, 5)):
        count = random.integers(1, 300)
        stored = random_cluster(random, random.choice([0, 255, 256, 40_000]), count, empties=True)
        path = write_cluster(tmp_path / f"{number}.h5", *stored)
        idx = random.choice(count, random.integers(count + 1), replace=not update_sub)
        part, update = client.load_cluster(path, update_sub=False)[0].select(idx, update_sub)
        items.append({"path": path, "idx": idx})
        parts.append(part)
        updates.append(update)

    served, (idx_sub, sub_super) = client.load_cluster(items, update_sub=update_sub)
    for batch in (served, ClusterBatch.from_list(parts)):
        assert members_of(batch) == members_of(served)
        assert list(map(members_of, batch.to_list())) == list(map(members_of, parts))
    if update_sub:
        assert np.array_equal(idx_sub, np.concatenate([update.idx_sub for update in updates]))
        assert np.array_equal(sub_super, served.to_super_index())


@pytest.mark.parametrize("seed", range(20))
def test_every_selection_and_batch_is_a_consistent_hierarchy(client, tiles, seed):
    random = np.random.default_rng(seed)
    items, parts = [], []
    for path in random.choice(tiles, 3):
        nag, steps = client.load_nag(path), []
        for level in random.integers(3, size=2):
            count = nag[level].num_nodes
            idx = random.permutation(count)[: random.integers(1, count + 1)]
            wanted = nag[level]["tag"][idx]
            steps.append((level, idx))
            nag = client.load_nag(path, select=steps, node_ids=True)
            assert np.array_equal(nag[level]["tag"], wanted)
            assert_consistent(nag)
        preloaded = client.load_nag(path, select=steps, node_ids=True, preload=True)
        assert digest(preloaded) == digest(nag)
        items.append({"path": path, "select": steps})
        parts.append(nag)

    batch = client.load_nag(items, node_ids=True)
    assert_consistent(batch)
    assert batch.origins.paths == [str(item["path"]) for item in items]
    for level in (1, 2):
        subs = batch[level]["sub"].to_list()
        assert list(map(members_of, subs)) == [members_of(part[level]["sub"]) for part in parts]


def test_levels_and_keys_are_filtered(client, tiles):
    nag = client.load_nag(tiles[0], low=1, keys=["pos", "sub", "unknown"], keys_low=[])
    assert nag.levels == range(1, 3)
    assert [(sorted(data), data.num_nodes) for data in nag] == [([], 30), (["pos", "sub"], 8)]
    with pytest.raises(IndexError, match="level 0 is not among"):
        nag[0]


def test_stored_types_arrive_and_converting_is_a_choice(client, tiles):
    nag = client.load_nag(tiles[0])
    assert nag[0]["super_index"].dtype == np.uint8
    assert nag[1]["edge_attr"].dtype == np.float16
    assert isinstance(nag[0]["y"], sparsefeed.Histogram)
    wide = nag.arrays(widen=True, dense=True)
    assert (wide[0]["y"].shape, wide[0]["y"].dtype) == ((500, 5), np.int64)
    assert (wide[1]["sub"]["points"].dtype, wide[0]["rgb"].dtype) == (np.int64, np.uint8)
    for options in ({"widen": w, "dense": d} for w in (False, True) for d in (False, True)):
        arrays, tensors = flat(nag.arrays(**options)), flat(nag.tensors("cpu", **options))
        assert arrays.keys() == tensors.keys()
        for name, array in arrays.items():
            np.testing.assert_array_equal(tensors[name].numpy(), array, strict=True)


def test_a_file_is_described(client, tiles, example):
    description = client.describe(tiles[0])
    assert (description.kind, description.generation) == ("NAG", "v3")
    assert [level.num_nodes for level in description.levels.values()] == [500, 30, 8]
    assert description.levels[1].arrays["edge_attr"] == (np.float16, (120, 2))
    assert description.levels[0].keys == ("pos", "rgb", "super_index", "tag", "y")
    assert description.levels[0].class_counts == (20_000,) * 5
    assert client.describe(tiles[0], class_counts=False).levels[0].class_counts == ()
    assert client.describe(example).kind == "Cluster"


def test_a_preloaded_tile_is_within_the_budget_and_follows_its_file(start_daemon, tmp_path):
    path = write_tile(tmp_path / "tile.h5", 1, (50_000, 40, 8))
    with sparsefeed.connect(start_daemon(memory="16MiB").address) as client:
        first = digest(client.load_nag(path, preload=True))
        wait_until(lambda: status_of(client).bytes_in_use == 0)
        assert status_of(client).cached_bytes > path.stat().st_size
        for seed in range(2, 14):
            write_tile(tmp_path / "new.h5", seed, (50_000, 40, 8)).rename(path)
            assert (
                first
                != digest(client.load_nag(path, preload=True))
                == digest(client.load_nag(path))
            )
            assert status_of(client).cached_bytes <= 16 << 20
        with pytest.raises(sparsefeed.LimitError, match="memory budget"):
            client.tiles([path] * 10, preload=True)


def test_tiles_that_do_not_fit_together_are_named(client, tiles, tmp_path):
    odd = write_tile(tmp_path / "odd.h5", 0)
    with h5py.File(odd, "a") as file:
        del file["level_0/rgb"]
    with pytest.raises(sparsefeed.MismatchError, match=r"element 1 lacks .rgb.*1 is \S*odd\.h5"):
        client.load_nag([tiles[0], odd])


def test_bad_arguments_are_named(client, tiles):
    for call, message in [
        (lambda: client.load_nag([]), "no files"),
        (lambda: client.load_nag(3), "path must be"),
        (lambda: client.load_nag([{"path": tiles[0], "idx": 1}]), "may have .'select'"),
        (lambda: client.load_nag(tiles[0], select=[1]), "select cannot be"),
        (lambda: client.load_cluster(tiles[0], group="a", level=1), "not both"),
        (lambda: client.load_cluster(tiles[0], level=3), "has no level 3"),
        (lambda: client.tiles(tiles, sampling=sparsefeed.Sampling(crops=2)), "crops and radius"),
        (lambda: client.tiles(tiles, sampling=sparsefeed.Sampling(drop_fraction=1)), "drop_fra"),
        (lambda: client.tiles({tiles[0]: 1, tiles[1]: 2}, cyclic=False), "weights need"),
        (lambda: client.clusters(tiles, batch_size=1, shuffle_files=0), "shuffle_files is 0"),
        (lambda: Cluster([0, 2, 1, 2], [0, 1]), "never decrease"),
        (lambda: ClusterBatch.from_list([]), "at least one"),
    ]:
        with pytest.raises(InvalidArgumentError, match=message):
            call()


def test_conversion_says_which_package_it_needs(client, tiles):
    with pytest.raises(sparsefeed.Error, match="Superpoint Transformer's repository"):
        sparsefeed.to_spt(client.load_nag(tiles[0]))


def test_sample_writes_the_same_readable_tiles_each_time(client, tmp_path):
    for folder in ("a", "b"):
        assert run("sample", tmp_path / folder, "--games", 0, "--tiles", 2).returncode == 0
    first, second = paths = sorted((tmp_path / "a").iterdir())
    assert [path.name for path in paths] == ["tile-0.h5", "tile-1.h5"]
    assert second.read_bytes() != first.read_bytes() == (tmp_path / "b/tile-0.h5").read_bytes()
    assert [data.num_nodes for data in client.load_nag(first)] == [50_000, 1_500, 300]
    assert run("sample", tmp_path / "c", "--games", 1, "--tiles", 0).returncode == 0
    assert [path.name for path in (tmp_path / "c").iterdir()] == ["games-0.binpack"]


@pytest.mark.parametrize("shared_memory", ["0", "16MiB"])
def test_a_tile_of_500_mb_arrives_whole(start_daemon, tmp_path, shared_memory):
    daemon = start_daemon(shared_memory=shared_memory)
    rows, path = 5_000_000, tmp_path / "large.h5"
    values = np.arange(rows * 25, dtype=np.int32).reshape(rows, 25)
    with h5py.File(path, "w") as file:
        file["level_0/pos"] = np.zeros((rows, 3), np.float32)
        file["level_0/x"] = values
    try:
        with sparsefeed.connect(daemon.address) as client:
            ((nag,),) = client.tiles(path, cyclic=False)
            assert memories_of(daemon) == (shared_memory != "0")
    finally:
        path.unlink()
    assert values.nbytes == 500_000_000
    assert np.array_equal(nag[0]["x"], values)


def test_large_batches_that_are_kept_are_not_overwritten(client, tmp_path):
    paths = [tmp_path / f"{number}.h5" for number in range(3)]
    for number, path in enumerate(paths):
        with h5py.File(path, "w") as file:
            file["level_0/pos"] = np.full((3_000_000, 3), number, np.float32)
    kept = []
    for number, (nag,) in enumerate(client.tiles(paths * 4, cyclic=False, shuffle=False)):
        assert (nag[0]["pos"] == number % 3).all()
        if number % 4 == 0:
            kept.append(nag.tensors()[0]["pos"][-5:])
    assert [tensor.unique().tolist() for tensor in kept] == [[0], [1], [2]]
    for path in paths:
        path.unlink()
