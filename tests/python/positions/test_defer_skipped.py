"""`defer_skipped` is short for two other settings, and for nothing more."""

from itertools import islice

import pytest

import sparsefeed
from sparsefeed import Filter, InvalidArgumentError, MismatchError, Source
from support.daemon import run

pytestmark = pytest.mark.filterwarnings("ignore::sparsefeed.DataWarning")

SKIPPING = Filter(random_fen_skipping=4, early_fen_skipping=10)
DEFERRED = {"filter": SKIPPING, "shuffle_window": 300, "defer_skipped": True}
BY_HAND = {"filter": Filter(early_fen_skipping=10), "shuffle_window": 1500}


@pytest.fixture(scope="module")
def games(tmp_path_factory):
    """More blocks than a window's least, so that its size matters."""
    folder = tmp_path_factory.mktemp("games")
    run("sample", folder, "--games", 400, "--files", 100, "--tiles", 0).check_returncode()
    return folder


def assert_same(stream, expected):
    assert [batch.fens for batch in islice(stream, 3)] == [next(expected).fens for _ in range(3)]
    assert stream.state_dict() == expected.state_dict()


def test_it_gives_the_batches_and_the_state_of_the_two_settings(client, games):
    assert_same(client.fens(games / "*", **DEFERRED), client.fens(games / "*", **BY_HAND))


def test_a_state_resumes_under_either_spelling_but_not_with_the_skipping(client, games):
    stream = client.fens(games / "*", **BY_HAND)
    next(stream)
    state = stream.state_dict()
    assert_same(client.fens(games / "*", resume=state, **DEFERRED), stream)
    with pytest.raises(MismatchError, match="random_fen_skipping"):
        client.fens(games / "*", resume=state, filter=SKIPPING, shuffle_window=300)


@pytest.mark.parametrize("rules", [None, Filter(), Filter(random_fen_skipping=-1)])
def test_without_skipping_it_changes_nothing(client, games, rules):
    stream = client.fens(games / "*", filter=rules, defer_skipped=True)
    assert_same(stream, client.fens(games / "*", filter=rules))


def test_the_source_that_skips_most_sets_the_window(client, games):
    def mix(skipping):
        own = Source(games / "games-1*", filter=Filter(random_fen_skipping=skipping))
        return {own: 1, games / "*": 2}

    expected = client.fens(mix(0), **BY_HAND | {"shuffle_window": 3000})
    assert_same(client.fens(mix(9), **DEFERRED), expected)


def test_a_filter_that_no_position_meets_does_not_set_the_window(client, games):
    def mix(skipping):
        unused = Source(games / "games-1*", filter=Filter(random_fen_skipping=skipping))
        return {unused: 0, Source(games / "*", filter=Filter()): 1}

    stream = client.fens(mix(100), filter=SKIPPING, defer_skipped=True)
    assert_same(stream, client.fens(mix(0), filter=BY_HAND["filter"]))


def test_a_finite_part_has_what_skipping_would_drop(client, games):
    def fens(**options):
        stream = client.fens(games / "*", cyclic=False, part="val", split=(3, 1, 0), **options)
        return [fen for batch in stream for fen in batch.fens]

    deferred = fens(**DEFERRED)
    assert deferred == fens(**BY_HAND)
    assert 4 < len(deferred) / len(fens(filter=SKIPPING)) < 6.5


def test_it_applies_to_the_filter_of_a_dataset(start_daemon, client, games, tmp_path):
    config = tmp_path / "sparsefeed.toml"
    config.write_text(
        f'[datasets.main]\nfiles = "{games}/*"\n'
        "filter = { random_fen_skipping = 4, early_fen_skipping = 10 }\n"
    )
    with sparsefeed.connect(start_daemon(config=config).address) as other:
        stream = other.fens("main", shuffle_window=300, defer_skipped=True)
        assert_same(stream, client.fens(games / "*", **BY_HAND))


def test_replicas_give_the_same_stream(start_daemon, daemon, client, games):
    with sparsefeed.connect([daemon.address, start_daemon().address]) as replicas:
        assert_same(replicas.fens(games / "*", **DEFERRED), client.fens(games / "*", **BY_HAND))


def test_the_window_may_grow_up_to_its_limit(client, games):
    def window_for(skipping):
        rules = Filter(random_fen_skipping=skipping)
        stream = client.fens(games / "*", filter=rules, defer_skipped=True)
        return int(stream.state_dict()["settings"]["shuffle_window"])

    assert window_for(63) == 2**26
    for skipping in (64, 2**31 - 1):
        with pytest.raises(InvalidArgumentError, match=f"window of {skipping + 1} x 1048576"):
            window_for(skipping)


def test_an_unshuffled_stream_is_refused(client, games):
    with pytest.raises(InvalidArgumentError, match="this stream is not shuffled"):
        client.fens(games / "*", shuffle=False, **DEFERRED)
