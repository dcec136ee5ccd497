"""The order is a stored format, and what the items of each stream hold."""

import hashlib
from itertools import islice

import numpy as np
import pytest

import sparsefeed
from sparsefeed import Sampling
from support import cluster_order_model as model
from support.daemon import run
from support.tiles import assert_consistent, digest, members_of, take_items, write_cluster

PARTS = [({}, None), ({"part": "train", "split": (7, 1, 0)}, range(7 * 2**29))]
JUST_THE_SEED = Sampling(crops=1, radius=1, max_crop_nodes=1)


def counts_of(paths):
    return {path: 30 + 10 * int(path.stem) for path in paths}


def sources_of(tiles, weights):
    return [tiles] if len(weights) == 1 else [tiles[:3], tiles[2:], tiles[1::2]]


@pytest.mark.parametrize("weights", [[1], [0.2, 1.7, 1]])
@pytest.mark.parametrize(("options", "part"), PARTS)
def test_tiles_and_their_draws_match_the_model(client, tiles, weights, options, part):
    sources = sources_of(tiles, weights)
    segments = {str(path): count for path, count in counts_of(tiles).items()}
    items = model.mixed([model.tiles(s, 3, n, part) for n, s in enumerate(sources)], weights)
    expected = [
        (path, epoch, model.first_seed(key, segments[path]))
        for path, epoch, key in islice(items, 60)
    ]
    files = dict(zip(map(tuple, sources), weights, strict=True))
    nags = next(client.tiles(files, batch_size=60, seed=3, sampling=JUST_THE_SEED, **options))
    assert [(*nag.origins.paths, *nag.origins.epoch, *nag[1]["tag"]) for nag in nags] == expected


@pytest.mark.parametrize("weights", [[1], [0.2, 1.7, 1]])
@pytest.mark.parametrize(("options", "part"), PARTS)
@pytest.mark.parametrize("width", [1, 3])
def test_clusters_match_the_model(client, tiles, weights, options, part, width):
    sources = sources_of(tiles, weights)
    each = [model.clusters(counts_of(s), 3, width, n, part) for n, s in enumerate(sources)]
    files = dict(zip(map(tuple, sources), weights, strict=True))
    stream = client.clusters(files, level=1, batch_size=100, seed=3, shuffle_files=width, **options)
    items = [item[:3] for item in take_items(stream, 15)]
    assert items == list(islice(model.mixed(each, weights), 1500))


def test_the_points_that_are_drawn_match_the_model(client, tmp_path):
    run("sample", tmp_path, "--games", 0, "--tiles", 1, "--tile-points", 4000)
    (path,) = tmp_path.iterdir()
    segments = members_of(client.load_cluster(path, level=1, update_sub=False)[0])
    sample_key = next(model.tiles([path], 3))[2]
    drawn = [model.drawn_points(sample_key, n, each, 8, 40) for n, each in enumerate(segments)]
    shares = {len(kept) / len(each) for kept, each in zip(drawn, segments, strict=True)}
    assert {min(int(2 * share), 2) for share in shares} == {0, 1, 2}, "few, most and all stay"
    (nag,) = next(client.tiles(path, seed=3, sampling=Sampling(points=(8, 40)), node_ids=True))
    assert nag[0]["node_id"].tolist() == [point for kept in drawn for point in kept]


def test_the_signature_has_not_changed(client, tmp_path):
    """A new one means that saved states would resume to other data."""
    run("sample", tmp_path, "--games", 0, "--tiles", 5, "--tile-points", 4000)
    paths = sorted(tmp_path.iterdir())
    # Which file is which goes by id, and that depends on how libhdf5 lays a file out.
    numbers = {str(path): n for n, path in enumerate(sorted(paths, key=model.file_id))}
    sampling = Sampling(crops=2, radius=1, drop_fraction=0.1, max_nodes=60, points=(4, 16))
    record = []
    for stream in (
        client.tiles(paths[0], seed=7, sampling=sampling, keys="pos", node_ids=True),
        client.clusters(paths[0], seed=7, level=1, batch_size=50),
    ):
        record += [item[1:] for item in take_items(stream, 5)]
    weighted = {tuple(paths): 3, tuple(paths[::-1]): 1}
    for stream in (
        client.tiles(weighted, seed=7, batch_size=3, keys=[]),
        client.clusters(paths, seed=7, level=2, batch_size=33, shuffle_files=2),
        client.clusters(weighted, seed=7, level=2, batch_size=33, shuffle_files=2),
    ):
        record += [(numbers[item[0]], *item[1:-1]) for item in take_items(stream, 9)]
        record.append((stream.state_dict()["window"], stream.state_dict()["offset"]))
    assert hashlib.sha256(repr(record).encode()).hexdigest()[:16] == "464f097caa98b75e"


def test_unshuffled_streams_go_as_listed(client, tiles):
    paths = [tiles[4], tiles[0], tiles[2]]
    nags = [nag for (nag,) in client.tiles(paths, cyclic=False, shuffle=False)]
    assert list(map(digest, nags)) == [digest(client.load_nag(path)) for path in paths]
    stream = client.clusters(paths, level=1, batch_size=64, cyclic=False, shuffle=False)
    assert take_items(stream) == [
        (str(path), 0, number, tuple(members))
        for path in paths
        for number, members in enumerate(members_of(client.load_cluster(path, level=1)[0]))
    ]


def test_a_minibatch_is_its_clusters_loaded_one_by_one(client, tiles, tmp_path):
    with_empties = write_cluster(tmp_path / "small.h5", [0, 2, 5, 5, 7], [4, 1, 6, 0, 3, 5, 2])
    for files, place in ((tiles, {"level": 1}), (with_empties, {})):
        batch = next(client.clusters(files, batch_size=30, **place))
        picks = zip(batch.origins.paths, batch.cluster_id, strict=True)
        items = [{"path": path, "idx": number} for path, number in picks]
        expected, (idx_sub, sub_super) = client.load_cluster(items, **place)
        assert members_of(batch) == members_of(expected)
        assert np.array_equal(batch.sizes, expected.sizes)
        assert np.array_equal(batch.idx_sub, idx_sub)
        assert np.array_equal(batch.sub_super, sub_super)


@pytest.mark.parametrize("cylinder", [False, True])
def test_samples_are_consistent_and_map_back_to_their_tiles(client, tiles, cylinder):
    sampling = Sampling(
        node_size=True, crops=3, radius=4, cylinder=cylinder, drop_fraction=0.1, max_nodes=20,
        points=(2, 6),
    )  # fmt: skip
    options = {"batch_size": 7, "sampling": sampling, "node_ids": True}
    crops = next(client.tiles(tiles, **options))
    assert len(crops) == 21
    assert sum(crop[1].num_nodes for crop in crops[:3]) <= 20
    for crop in crops:
        assert_consistent(crop)
        whole = client.load_nag(*crop.origins.paths)
        assert np.array_equal(whole[0]["pos"][crop[0]["node_id"]], crop[0]["pos"])
        sizes = np.diff(whole[1]["sub"].pointers)[crop[1]["node_id"]]
        assert np.array_equal(crop[1]["node_size"], sizes)
        assert (np.diff(crop[1]["sub"].pointers) <= 6).all()
        pos = crop[1]["pos"][:, : 2 if cylinder else 3]
        assert np.linalg.norm(pos[:, None] - pos, axis=2).max(initial=0) <= 8
        kept = np.isin(whole[1]["edge_index"], crop[1]["node_id"]).all(0)
        assert np.array_equal(crop[1]["edge_attr"], whole[1]["edge_attr"][kept])

    batch = next(client.tiles(tiles, collate=True, **options))
    assert_consistent(batch)
    assert batch.origins.paths == [crop.origins.paths[0] for crop in crops]
    assert np.array_equal(batch[0]["pos"], np.concatenate([crop[0]["pos"] for crop in crops]))
    assert digest(next(client.tiles(tiles, collate=True, preload=True, **options))) == digest(batch)


def test_an_empty_share_of_the_last_batch_is_empty(client, tiles):
    options = {"cyclic": False, "batch_size": 1, "rank": 0, "world_size": 9}
    assert list(client.tiles(tiles, **options)) == [[]]
    (nag,) = client.tiles(tiles, collate=True, **options)
    assert (len(nag), len(nag.origins), nag.tensors()) == (0, 0, {})
    (batch,) = client.clusters(tiles[0], level=2, **options)
    assert (batch.pointers.tolist(), batch.to_list()) == ([0], [])


def test_a_list_too_long_for_one_header_is_refused(client, tiles):
    sampling = Sampling(crops=256, radius=1)
    with pytest.raises(sparsefeed.LimitError, match="collate it"):
        next(client.tiles(tiles, batch_size=12, sampling=sampling))
