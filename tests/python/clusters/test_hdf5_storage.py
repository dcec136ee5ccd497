"""Sound HDF5 files that are stored in a costly way, or on a filesystem that hangs."""

from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pytest

import sparsefeed
from support.daemon import HANGING, peak_memory
from support.tiles import digest, take_items, write_tile


def rechunk(path, name, chunks, **options):
    with h5py.File(path, "a") as file:
        array = file.pop(name)[()]
        dataset = file.create_dataset(name, array.shape, array.dtype, chunks=chunks, **options)
        # In pieces, or h5py's own libhdf5 would take gigabytes.
        axis = np.argmax(array.shape)
        for start in range(0, array.shape[axis], 1000):
            piece = (slice(None),) * axis + (slice(start, start + 1000),)
            dataset[piece] = array[piece]


@pytest.mark.parametrize(
    ("counts", "name", "chunks"),
    [
        ((300_000, 40, 8), "level_0/rgb", (1, 3)),
        ((20_000, 10_000, 8), "level_1/edge_index", (1, 1)),
    ],
)
def test_very_many_chunks_take_little_memory(start_daemon, tmp_path, counts, name, chunks):
    write_tile(tmp_path / "plain.h5", 0, counts)
    rechunk(write_tile(tmp_path / "chunked.h5", 0, counts), name, chunks)
    daemon = start_daemon(tmp_path, memory="256MiB", workers=1)
    with sparsefeed.connect(daemon.address) as client:

        def read(path):
            ways = [{}, {"select": [(1, slice(0, None, 2))]}, {"preload": True}]
            return [digest(client.load_nag(path, **way)) for way in ways]

        expected = read("plain.h5")
        before = peak_memory(daemon)
        assert read("chunked.h5") == expected
        assert peak_memory(daemon) - before < 48 << 20


def header_of_a_level(file):
    return h5py.h5o.get_info(file["level_1"].id).addr


def middle_chunk(file):
    return file["level_0/pos"].id.get_chunk_info(15).byte_offset


@pytest.mark.parametrize("place_of", [header_of_a_level, middle_chunk])
def test_a_read_that_hangs_inside_libhdf5_stalls_no_other_tiles(
    start_daemon, tiles, tmp_path, place_of
):
    hung, flag = write_tile(tmp_path / "hung.h5", 0, (30_000, 9_000, 8)), tmp_path / "hung.h5.hang"
    rechunk(hung, "level_0/pos", (1000, 3), compression="gzip")
    with h5py.File(hung) as file:
        offset = place_of(file)
    daemon = start_daemon(workers=1, env=HANGING)
    with sparsefeed.connect(daemon.address) as client, ThreadPoolExecutor(1) as pool:
        flag.write_text(str(offset))
        try:
            # The suite turns the warning into an exception.
            with pytest.raises(sparsefeed.DataWarning, match=r"hung\.h5: the filesystem does"):
                client.load_nag(hung)
            others = pool.submit(lambda: take_items(client.tiles(tiles, cyclic=False)))
            assert len(others.result(30)) == len(tiles)
        finally:
            flag.unlink()
        assert client.load_nag(hung)[0].num_nodes == 30_000
