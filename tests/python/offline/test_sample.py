"""`sample` writes over nothing of the user's."""

import pytest

from support.jobs import refuse, succeed

SMALL = ("--games", 4, "--tiles", 1, "--tile-points", 1000)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("name", ["games-1.binpack", "tile-0.h5"])
def test_a_file_of_the_users_is_kept_unless_forced(tmp_path, name):
    (tmp_path / name).write_bytes(b"mine")
    assert f"{name}: it exists, and is not this sample" in refuse("sample", tmp_path, *SMALL)
    assert contents(tmp_path) == {name: b"mine"}
    succeed("sample", tmp_path, *SMALL, "--force")
    assert len(contents(tmp_path)[name]) > 4


def test_the_same_sample_can_be_written_again(tmp_path):
    succeed("sample", tmp_path, *SMALL)
    first = contents(tmp_path)
    succeed("sample", tmp_path, *SMALL)
    assert "is not this sample" in refuse("sample", tmp_path, *SMALL, "--seed", 1)
    assert contents(tmp_path) == first
