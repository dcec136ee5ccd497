"""A sound HDF5 file that another program wrote is not called damaged."""

import h5py
import numpy as np
import pytest

import sparsefeed

LAYOUTS = {
    "PointNet": {"data": np.zeros((4, 9, 3), np.float32), "label": np.zeros((4, 1), np.uint8)},
    "clouds as points": {"points": np.zeros((4, 9, 3)), "labels": np.zeros(4, int)},
    "clouds as pos": {"pos": np.zeros((4, 9, 3)), "label": np.zeros(4, int)},
    "graph": {"x": np.zeros((5, 2)), "edge_index": np.zeros((2, 7), int), "y": np.zeros(5, int)},
    "SciPy": {"data": [1.0], "indices": [0], "indptr": [0, 1], "shape": [1, 1]},
    "text and groups": {"names": [b"chair"], "train/data": np.zeros(3)},
}
CALLS = {
    "describe": lambda client, path: client.describe(path),
    "load_nag": lambda client, path: client.load_nag(path),
    "load_container": lambda client, path: client.load_container(path),
    "tiles": lambda client, path: client.tiles(path),
    "clusters": lambda client, path: client.clusters(path, batch_size=1),
    "clusters of a level": lambda client, path: client.clusters(path, batch_size=1, level=1),
}


def write(path, datasets):
    with h5py.File(path, "w") as file:
        file.update(datasets)
    return path


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_it_is_refused_with_what_it_holds(client, tmp_path, layout, call):
    path = write(tmp_path / "other.h5", LAYOUTS[layout])
    with pytest.raises(sparsefeed.MismatchError, match=r"other\.h5.* not in a layout of") as caught:
        CALLS[call](client, path)
    for name in LAYOUTS[layout]:
        assert f"'{name.partition('/')[0]}'" in str(caught.value)


def test_types_and_shapes_are_given_and_a_long_list_is_cut_short(client, tmp_path):
    path = write(tmp_path / "a.h5", {f"scan_{n:02}": np.zeros((9, 3), "f4") for n in range(20)})
    with pytest.raises(sparsefeed.MismatchError, match=r"'scan_00' \(float32.*9.*3.* and 8 more"):
        client.load_nag(path)


@pytest.mark.parametrize("datasets", [{}, {"level_0/rgb": np.zeros((3, 3), np.uint8)}])
def test_a_tile_that_was_only_begun_is_still_damaged(client, tmp_path, datasets):
    with pytest.raises(sparsefeed.DamageError, match="an interrupted write"):
        client.load_nag(write(tmp_path / "begun.h5", datasets))
