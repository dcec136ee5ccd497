"""A broken file is an error that names it and the dataset, and the daemon goes on."""

import os
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pytest

import sparsefeed
from sparsefeed import DamageError, ForbiddenError, LimitError, MismatchError
from support.daemon import HANGING, peak_memory
from support.tiles import digest, take_items, write_tile

SUB = "level_1/_cluster_/sub"
POINTERS, MEMBERS = f"{SUB}/pointers", f"{SUB}/value_0"


def changed(change):
    def rewrite(file, name, outside):
        array = change(file.pop(name)[()].astype(np.int64))
        if array is not None:
            file[name] = array

    return rewrite


def with_entry(position, value):
    return changed(lambda array: np.where(np.arange(len(array)) == position, value, array))


def created(**options):
    def rewrite(file, name, outside):
        del file[name]
        file.create_dataset(name, dtype=np.int32, **options)

    return rewrite


def linked_outside(file, name, outside):
    del file[name]
    file[name] = h5py.ExternalLink(outside, name)


def stored_outside(file, name, outside):
    created(shape=(600,), external=[(outside, 0, 2400)])(file, name, outside)


def virtual(file, name, outside):
    layout = h5py.VirtualLayout((600,), np.int16)
    layout[:] = h5py.VirtualSource(outside, name, (600,))
    del file[name]
    file.create_virtual_dataset(name, layout)


def behind_a_plugin(file, name, outside):
    created(shape=(600,), chunks=(600,), compression=32004, allow_unknown_filter=True)(
        file, name, outside
    )
    file[name].id.write_direct_chunk((0,), bytes(100))


DAMAGE = {
    "pointers decrease": (POINTERS, with_entry(20, 0), DamageError),
    "pointers overrun": (POINTERS, with_entry(40, 2**40), DamageError),
    "member too large": (MEMBERS, with_entry(3, 2**30 - 1), DamageError),
    "member negative": (MEMBERS, with_entry(3, -1), DamageError),
    "member twice": (MEMBERS, changed(lambda array: array // 2), DamageError),
    "missing": (POINTERS, changed(lambda array: None), DamageError),
    "floats": (MEMBERS, changed(lambda array: array.astype(float)), DamageError),
    "text": (MEMBERS, changed(lambda array: array.astype("S4")), DamageError),
    "wrong rank": (POINTERS, changed(lambda array: array[None]), DamageError),
    "never written": (MEMBERS, created(shape=(600,)), DamageError),
    "beyond the limit": (MEMBERS, created(shape=(2**40,), chunks=(1024,)), LimitError),
    "large for its file": (MEMBERS, created(shape=(2**29,), chunks=(2**20,)), LimitError),
    "external link": (MEMBERS, linked_outside, ForbiddenError),
    "external storage": (MEMBERS, stored_outside, ForbiddenError),
    "virtual": (MEMBERS, virtual, ForbiddenError),
    "plugin": (MEMBERS, behind_a_plugin, MismatchError),
}


def every_way_to_read(client, path):
    return [
        lambda: client.load_cluster(path, group=SUB),
        lambda: client.load_nag(path),
        lambda: client.load_nag(path, select=[(1, slice(None))]),
        lambda: client.load_nag(path, preload=True),
        lambda: list(client.tiles(path, cyclic=False)),
        lambda: list(client.clusters(path, level=1, batch_size=8, cyclic=False)),
    ]


@pytest.fixture
def served(tmp_path):
    (tmp_path / "root").mkdir()
    return tmp_path / "root"


@pytest.mark.parametrize("case", DAMAGE)
def test_damage_is_named_and_costs_little(start_daemon, served, tmp_path, case):
    name, damage, error = DAMAGE[case]
    write_tile(served / "good.h5", 0)
    with h5py.File(write_tile(served / "bad.h5", 0), "a") as file:
        damage(file, name, str(write_tile(tmp_path / "outside.h5", 0)))
    daemon = start_daemon(served)
    with sparsefeed.connect(daemon.address, reconnect_timeout=0) as client:
        before = peak_memory(daemon)
        for read in every_way_to_read(client, "bad.h5"):
            with pytest.raises(error, match=rf"bad\.h5: .*/{name}"):
                read()
        assert peak_memory(daemon) - before < 32 << 20
        assert client.load_nag("good.h5")[0].num_nodes == 600


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.99])
def test_a_half_written_file_is_named(client, tiles, tmp_path, share):
    whole, path = tiles[0].read_bytes(), tmp_path / "half.h5"
    path.write_bytes(whole[: int(share * len(whole))])
    among_others = [lambda: client.tiles([*tiles, path]), lambda: client.describe(path)]
    for read in every_way_to_read(client, path) + among_others:
        with pytest.raises(DamageError, match=r"half\.h5: not a whole HDF5 file"):
            read()


def test_a_tile_that_shrinks_while_it_is_sampled_ends_only_its_stream(start_daemon, served):
    path = write_tile(served / "tile.h5", 0, (300_000, 9_000, 8))
    whole = path.read_bytes()
    sampling = sparsefeed.Sampling(drop_fraction=0.5)
    with sparsefeed.connect(start_daemon(served).address, reconnect_timeout=0) as client:
        with client.tiles("tile.h5", sampling=sampling) as stream:
            expected = digest(next(stream)[0])
        for share in range(8):
            with client.tiles("tile.h5", sampling=sampling) as stream:
                assert digest(next(stream)[0]) == expected
                os.truncate(path, len(whole) * share // 8)  # the workers are busy with later ones
                with pytest.raises(sparsefeed.Error, match=r"tile\.h5.* changed"):
                    list(stream)
            path.write_bytes(whole)


def test_a_symlink_may_not_leave_the_roots(start_daemon, served, tmp_path):
    (served / "link.h5").symlink_to(write_tile(tmp_path / "outside.h5", 0))
    with sparsefeed.connect(start_daemon(served).address) as client:
        for read in every_way_to_read(client, "link.h5"):
            with pytest.raises(ForbiddenError, match=r"link\.h5"):
                read()


def test_filter_plugins_are_never_loaded(start_daemon, served, tmp_path):
    with h5py.File(write_tile(served / "bad.h5", 0), "a") as file:
        behind_a_plugin(file, MEMBERS, None)
    (tmp_path / "libfilter.so").write_bytes(b"not a library")
    # The dynamic loader logs every library that it is asked for.
    env = {"HDF5_PLUGIN_PATH": str(tmp_path), "LD_DEBUG": "files"}
    daemon = start_daemon(served, env=env)
    with sparsefeed.connect(daemon.address) as client:
        for read in every_way_to_read(client, "bad.h5"):
            with pytest.raises(MismatchError, match="needs filter 32004"):
                read()
    assert "libhdf5" in daemon.log()
    assert "libfilter" not in daemon.log()


def test_read_only_and_locked_files_work(client, served):
    path = write_tile(served / "tile.h5", 0)
    expected = digest(client.load_nag(path))
    with h5py.File(path, "a"):  # which locks it
        assert digest(client.load_nag(path)) == expected
    path.chmod(0o444)
    served.chmod(0o555)
    try:
        stamps = path.stat().st_mtime_ns, served.stat().st_mtime_ns
        assert all(read() for read in every_way_to_read(client, path))
        assert (path.stat().st_mtime_ns, served.stat().st_mtime_ns) == stamps
    finally:
        served.chmod(0o755)


def test_a_hung_file_stalls_only_its_own_stream(start_daemon, tiles, tmp_path):
    hung, flag = write_tile(tmp_path / "hung.h5", 0), tmp_path / "hung.h5.hang"
    daemon = start_daemon(workers=1, env=HANGING)
    with sparsefeed.connect(daemon.address) as client:
        flag.touch()
        with ThreadPoolExecutor(1) as pool:
            try:
                # The suite turns the warning into an exception.
                with pytest.raises(sparsefeed.DataWarning, match=r"hung\.h5: the filesystem does"):
                    client.load_nag(hung)
                others = pool.submit(lambda: take_items(client.tiles(tiles, cyclic=False)))
                assert len(others.result(30)) == len(tiles)
            finally:
                flag.unlink()
        assert client.load_nag(hung)[0].num_nodes == 600
