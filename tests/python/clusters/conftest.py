import pytest

from support.tiles import write_tile


@pytest.fixture(scope="session")
def tiles(tmp_path_factory):
    """Seven tiles, with 30 to 90 segments and 420 in all."""
    folder = tmp_path_factory.mktemp("tiles")
    return [
        write_tile(folder / f"{number}.h5", number, (500 + 100 * number, 30 + 10 * number, 8))
        for number in range(7)
    ]
