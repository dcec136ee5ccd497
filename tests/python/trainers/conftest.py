import pytest

from support.games import stems
from support.runs import POSITIONS


@pytest.fixture(scope="session")
def numbers(tmp_path_factory):
    """A file whose positions have the scores from 0 up."""
    path = tmp_path_factory.mktemp("numbers") / "numbers.binpack"
    path.write_bytes(stems(range(POSITIONS)))
    return path
