"""Sound HDF5 files with what h5py offers beyond plain arrays."""

import os
import subprocess
import sys
import warnings

import h5py
import numpy as np
import pytest

import sparsefeed
from support.jobs import succeed
from support.tiles import digest, take_items, write_tile


@pytest.fixture
def tile(tmp_path):
    return write_tile(tmp_path / "tile.h5", 0)


def test_the_reported_tiles_give_their_arrays(reference_client, reference_data):
    expected = sorted((reference_data / "reports").glob("*.expected.npz"))
    assert len(expected) == 4
    for arrays in expected:
        name = "reports/" + arrays.name.removesuffix(".expected.npz")
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", ".*holds no numbers")
                nag = reference_client.load_nag(name)
        except sparsefeed.MismatchError as error:
            assert "latest" in name
            assert "newer HDF5" in str(error)  # noqa: PT017
            continue
        for path, array in np.load(arrays).items():
            level, *key = path.strip("/").split("/")
            if len(key) == 1:
                assert np.array_equal(nag[int(level[-1])][key[0]], array), (name, path)


@pytest.mark.parametrize("options", [{}, {"shuffle": True, "fletcher32": True}])
def test_lzf_is_read_whether_or_not_a_chunk_shrank(client, tile, options):
    values = np.random.default_rng(0).integers(0, 256, (600, 4), np.uint8)
    values[:300] = 7
    with h5py.File(tile, "a") as file:
        level = file["level_0"]
        level.create_dataset("own", data=values, chunks=(100, 4), compression="lzf", **options)
    assert np.array_equal(client.load_nag(tile)[0]["own"], values)


def test_an_lzf_chunk_that_comes_out_short_is_damage(client, tile):
    with h5py.File(tile, "a") as file:
        own = file["level_0"].create_dataset("own", (600,), "u1", chunks=(600,), compression="lzf")
        own.id.write_direct_chunk((0,), b"\x02abc")
    with pytest.raises(sparsefeed.DamageError, match="own' cannot be read"):
        client.load_nag(tile)


@pytest.mark.parametrize("options", [{}, {"compression": "gzip"}])
def test_bools_come_as_bytes(client, tile, options):
    mask = np.arange(600) % 3 == 0
    with h5py.File(tile, "a") as file:
        file["level_0"].create_dataset("mask", data=mask, **options)
    loaded = client.load_nag(tile)[0]["mask"]
    assert loaded.dtype == np.uint8
    assert np.array_equal(loaded, mask)


def test_text_is_left_out_with_a_note_unless_it_is_asked_for(client, tile):
    expected = digest(client.load_nag(tile))
    with h5py.File(tile, "a") as file:
        file["level_0/name"] = "Area 1"
    with pytest.warns(sparsefeed.DataWarning, match="'name' is left out"):
        assert digest(client.load_nag(tile)) == expected
    with pytest.warns(sparsefeed.DataWarning, match="'name' is left out"):
        assert len(take_items(client.tiles(tile.parent, cyclic=False))) == 1
    with pytest.raises(sparsefeed.DamageError, match="name' holds neither"):
        client.load_nag(tile, keys=["name"], keys_low=["name"])
    assert "no faults" in succeed("validate", tile).stdout


@pytest.mark.parametrize("chunks", [None, (100,)])
def test_storage_that_was_never_written_has_the_fill_value(client, tile, chunks):
    with h5py.File(tile, "a") as file:
        labels = file["level_0"].create_dataset("own", (600,), "i2", chunks=chunks, fillvalue=-1)
        if chunks:
            labels[150:170] = 4
        expected = labels[()]
    assert np.array_equal(client.load_nag(tile)[0]["own"], expected)


def test_a_file_that_a_writer_has_not_closed_is_no_damage(client, tmp_path):
    path = tmp_path / "open.h5"
    script = f"""import h5py, os
file = h5py.File({str(path)!r}, "w", libver=("v110", "v110"))
file["pos"] = [[0.0, 0.0, 0.0]]
file.swmr_mode = True
os._exit(0)"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert client.load_nag(path)[0].num_nodes == 1


def test_a_name_that_is_not_utf_8_goes_back_from_the_origins_into_a_call(client, tile, tmp_path):
    expected = digest(client.load_nag(tile))
    tile.rename(tmp_path / os.fsdecode(b"caf\xe9.h5"))
    (path,) = next(client.tiles(tmp_path / "*.h5", collate=True)).origins.paths
    assert digest(client.load_nag(path)) == expected
    assert len(client.load_cluster(path, level=1)[0]) == 40
    assert client.describe(path) is not None
