import pytest

from support.games import CHUNKS


@pytest.fixture
def write(tmp_path):
    """Writes those of the 150 games, each into a file and so a block of its own."""

    def write_games(folder, numbers):
        (tmp_path / folder).mkdir(exist_ok=True)
        for number in numbers:
            (tmp_path / folder / f"{number}.binpack").write_bytes(CHUNKS[number])
        return tmp_path / folder / "*.binpack"

    return write_games
