"""What network filesystems do to a file that has not changed."""

import shutil
import subprocess
import sys

import pytest

import sparsefeed
from support.games import GAMES, stems, take
from support.tiles import take_items, write_tile

LEASE_HOLDER = """
import fcntl, os, signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGIO])
file = os.open(sys.argv[1], os.O_RDWR)
fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
print("leased", flush=True)
signal.sigwait([signal.SIGIO])
"""


def give_new_inode(path, data=None):
    copy = shutil.copy2(path, path.with_name("copy"))
    if data is not None:
        copy.write_bytes(data)
        shutil.copystat(path, copy)
    copy.replace(path)


def test_a_new_inode_number_is_no_change(client, tmp_path):
    games, tile = tmp_path / "games", write_tile(tmp_path / "tile.h5", 0)
    games.write_bytes(GAMES)
    sampling = sparsefeed.Sampling(crops=1, radius=3)

    def streams():
        return client.positions(games, features="HalfKP"), client.tiles(tile, sampling=sampling)

    positions, tiles = streams()
    give_new_inode(games)
    give_new_inode(tile)
    delivered = take(positions, 100), take_items(tiles, 100)
    positions, tiles = streams()
    assert delivered == (take(positions, 100), take_items(tiles, 100))


def test_other_bytes_under_the_same_size_and_time_are_one(client, tmp_path):
    (tmp_path / "a").write_bytes(stems([1] * 5000))
    stream = client.positions(tmp_path / "a", features="HalfKP")
    give_new_inode(tmp_path / "a", stems([2] * 5000))
    with pytest.raises(sparsefeed.MismatchError, match="a: the file changed"):
        take(stream, 500)


def test_a_file_under_anothers_lease_is_waited_for(client, tmp_path):
    (tmp_path / "a").write_bytes(stems(range(5)))
    command = [sys.executable, "-c", LEASE_HOLDER, tmp_path / "a"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as holder:
        try:
            if holder.stdout.readline() != "leased\n":
                pytest.skip("this filesystem has no leases")
            (batch,) = client.fens(tmp_path / "a", cyclic=False)
            assert len(batch) == 5
            assert holder.wait(30) == 0
        finally:
            holder.kill()
