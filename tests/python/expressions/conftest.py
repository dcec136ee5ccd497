import pytest

import sparsefeed
from support.expression_model import entries_in, names_of
from support.games import GAMES


@pytest.fixture(scope="session")
def games(tmp_path_factory):
    path = tmp_path_factory.mktemp("expressions") / "games.binpack"
    path.write_bytes(GAMES)
    return path


@pytest.fixture(scope="session")
def entries(daemon, games):
    """Those that have a score, in order."""
    with sparsefeed.connect(daemon.address) as client:
        return entries_in(client.fens(games, cyclic=False, shuffle=False))


@pytest.fixture(scope="session")
def names(entries):
    return [names_of(*entry) for entry in entries]


@pytest.fixture
def columns_of(client, games):
    """Works expressions out for each of `entries`."""

    def work_out(*texts, **options):
        columns = {str(number): text for number, text in enumerate(texts)}
        (batch,) = client.positions(games, columns=columns, cyclic=False, shuffle=False, **options)
        return list(batch.columns.values())

    return work_out
