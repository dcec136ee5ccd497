"""Keys that users add to their tiles, and tensors that torch can index with."""

import re

import h5py
import numpy as np
import pytest

import sparsefeed
from sparsefeed import Sampling
from sparsefeed.torch import StreamDataset
from support.daemon import REPOSITORY
from support.jobs import succeed
from support.tiles import digest, write_tile

POINTS = 120
FACES = np.random.default_rng(0).integers(POINTS, size=(3, 2000), dtype=np.uint8)


@pytest.fixture
def tile(tmp_path):
    path = write_tile(tmp_path / "a.h5", 1, (POINTS, 8, 2))
    with h5py.File(path, "a") as file:
        points = file["level_0"]
        points["face"], points["face_tags"] = FACES, FACES.T
        points["obj_edge_index"], points["obj_edge_tags"] = FACES[:2], FACES[:2].T
        points["voxel_index"] = np.arange(POINTS)[:, None].repeat(3, axis=1)
        points["labels/semantic"] = np.arange(POINTS, dtype=np.uint8)
        points["labels/fine/part"] = 2 * np.arange(POINTS)
        points["labels/title"], points["labels/valid"] = "a room", np.ones(POINTS, bool)
        points["mesh/face"], points["mesh/face_tags"] = FACES, FACES.T
        points["mesh/class_index"] = np.arange(POINTS) % 13
        points["mesh/rgb"] = points["rgb"][()]
    return path


def selections(client, tile, **options):
    steps = [(1, [5, 0, 3, 6, 2])]
    return [
        client.load_nag(tile, select=steps, **options),
        client.load_nag(tile, select=steps, preload=True, **options),
        *next(client.tiles(tile, sampling=Sampling(drop_fraction=0.3, points=(4, 16)), **options)),
    ]


def test_faces_and_other_tuples_follow_a_selection(client, tile):
    for nag in selections(client, tile):
        points = nag[0]
        for key, follower, stored in [
            ("face", "face_tags", FACES),
            ("mesh/face", "mesh/face_tags", FACES),
            ("obj_edge_index", "obj_edge_tags", FACES[:2]),
        ]:
            expected = stored[:, np.isin(stored, points["tag"]).all(axis=0)]
            assert 0 < expected.shape[1] < stored.shape[1]
            assert np.array_equal(points["tag"][points[key]], expected)
            assert np.array_equal(points[follower], expected.T)
        assert np.array_equal(points["voxel_index"][:, 0], points["tag"])


def test_faces_of_selections_are_right_in_a_batch(client, tile):
    items = [{"path": tile, "select": [(1, chosen)]} for chosen in ([0, 1, 2, 3], [7, 6, 2, 4])]
    points = client.load_nag(items, keys=["tag", "face", "face_tags", "mesh"])[0]
    assert np.array_equal(points["mesh/face"], points["face"])
    assert np.array_equal(points["mesh/class_index"], points["tag"] % 13)
    assert np.array_equal(points["tag"][points["face"]].T, points["face_tags"])


@pytest.mark.parametrize("key", ["face_tags", "mesh/face_tags"])
def test_a_key_follows_faces_that_are_not_loaded(client, tile, key):
    assert set(client.load_nag(tile, keys=[key])[0]) == {key}
    alone = selections(client, tile, keys=[key])
    for nag, whole in zip(alone, selections(client, tile), strict=True):
        assert set(nag[0]) == {key}
        assert np.array_equal(nag[0][key], whole[0][key])


@pytest.mark.parametrize(
    ("faces", "message"), [(FACES.T, "transpose it"), (FACES + 1, "holds 120, and by its name")]
)
def test_faces_that_cannot_follow_are_refused(client, tile, faces, message):
    with h5py.File(tile, "a") as file:
        del file["level_0/face"]
        file["level_0/face"] = faces
    with pytest.raises(sparsefeed.Error, match=message):
        client.load_nag(tile, select=[(1, [0])])


def test_a_subgroup_gives_keys_with_slashes(client, tile):
    for nag in [client.load_nag(tile), client.load_nag([tile, tile], keys_low=["tag", "labels"])]:
        assert np.array_equal(nag[0]["labels/semantic"], nag[0]["tag"])
    for nag in selections(client, tile):
        assert np.array_equal(nag[0]["labels/semantic"], nag[0]["tag"])
        assert np.array_equal(nag[0]["labels/fine/part"], 2 * nag[0]["tag"].astype(int))
    assert "labels/semantic" in client.describe(tile).levels[0].keys
    assert "no faults" in succeed("validate", tile).stdout


@pytest.mark.parametrize(
    ("key", "loaded"),
    [
        ("labels", {"labels/semantic", "labels/fine/part", "labels/valid"}),
        ("labels/semantic", {"labels/semantic"}),
        ("labels/fine", {"labels/fine/part"}),
        ("label", set()),
    ],
)
def test_a_subgroup_or_one_of_its_keys_can_be_asked_for(client, tile, key, loaded):
    assert set(client.load_nag(tile, keys=[key])[0]) == loaded


def test_text_in_a_subgroup_is_refused_when_it_is_asked_for(client, tile):
    with pytest.raises(sparsefeed.Error, match="labels/title' holds neither"):
        client.load_nag(tile, keys=["labels/title"])


def test_a_run_that_release_1_began_gets_no_subgroup_unasked(client, tile):
    state = client.tiles(tile).state_dict() | {"version": 1, "order_version": 1}
    (nag,) = next(client.tiles(tile, resume=state))
    assert [key for key in nag[0] if "/" in key] == []
    (nag,) = next(client.tiles(tile, resume=state, keys=["labels/semantic"]))
    assert list(nag[0]) == ["labels/semantic"]


def test_subgroups_that_link_back_are_refused(client, tile):
    with h5py.File(tile, "a") as file:
        file["level_0/labels/again"] = file["level_0/labels"]
    with pytest.raises(sparsefeed.LimitError, match="labels"):
        client.load_nag(tile)


def test_tensors_index_and_do_not_mask(client, tile):
    nag = client.load_nag(tile)
    assert nag[0]["super_index"].dtype == np.uint8
    for points, segments, _ in (
        nag.tensors().values(),
        next(iter(StreamDataset(client.tiles, tile)))[0].values(),
    ):
        parents = segments["pos"][points["super_index"]]
        assert np.array_equal(parents, nag[1]["pos"][nag[0]["super_index"]])
        assert points["pos"][segments["sub"]["points"]].shape == (POINTS, 3)
        assert points["rgb"].numpy().dtype == points["mesh/rgb"].numpy().dtype == np.uint8
    assert nag[1]["sub"].tensors()["points"].numpy().dtype == np.int64
    assert nag.tensors(widen=False)[0]["super_index"].numpy().dtype == np.uint8


def test_the_advice_for_another_filter_keeps_all_the_data(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    expected = digest(client.load_nag(write_tile(tmp_path / "tile.h5", 1)))
    with h5py.File("tile.h5", "a") as file:
        file.attrs["start_i_level"] = 0
        parents = file["level_0"].pop("super_index")[()]
        file["level_0"].create_dataset("super_index", data=parents, scaleoffset=0)
    with pytest.raises(sparsefeed.MismatchError, match=r'filter 6.*h5py.*"Other filters"'):
        client.load_nag(tmp_path / "tile.h5")
    manual = (REPOSITORY / "docs/clusters.md").read_text()
    exec(re.search(r"# Other filters.*?```python(.*?)```", manual, re.DOTALL)[1], {})
    assert digest(client.load_nag(tmp_path / "plain.h5")) == expected
    with h5py.File("plain.h5") as file:
        assert dict(file.attrs) == {"start_i_level": 0}
