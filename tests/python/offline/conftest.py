import numpy as np
import pytest

from support.games import GAMES
from support.jobs import read_bin, succeed


@pytest.fixture(scope="session")
def games(tmp_path_factory):
    path = tmp_path_factory.mktemp("games") / "games.binpack"
    path.write_bytes(GAMES)
    return path


@pytest.fixture(scope="session")
def numbered(games):
    """Writes a bin file of copies of the games, in which a score is the number of its game."""
    succeed("export", games, "--output", games.with_suffix(".bin"), "--to", "bin")
    once = read_bin(games.with_suffix(".bin"))
    pieces = np.split(once, np.flatnonzero(np.diff(once["ply"].astype(int)) != 1) + 1)
    # Each starts before the one before it ended, so that the two can be told apart.
    for game in pieces:
        game["ply"] -= game["ply"][0] // 2 * 2
    np.concatenate([game for game in pieces if len(game) > 4]).tofile(games.with_name("moved.bin"))
    # A board has a move number too, which this brings into line.
    succeed("export", games.with_name("moved.bin"), "--output", games.with_name("b"), "--to", "bin")
    once = read_bin(games.with_name("b"))

    def write(path, copies, first=0):
        records = np.tile(once, copies)
        starts = np.diff(records["ply"].astype(int), prepend=2**16) != 1
        records["score"] = first + np.cumsum(starts)
        records.tofile(path)
        return records

    return write
