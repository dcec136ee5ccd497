import pytest

from support.games import GAMES


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """Forty blocks of 7,506 positions each, so that a window of sixteen has 120,096."""
    folder = tmp_path_factory.mktemp("copies")
    for number in range(40):
        (folder / f"{number}.binpack").write_bytes(GAMES)
    return folder / "*.binpack"
