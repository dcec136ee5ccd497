"""What a stream makes of folders, of slips in its request, and of files that release 1 misread."""

import warnings
from itertools import chain

import pytest

import sparsefeed
from support.games import GAMES, write_small_files
from support.listings import pgn, seeded_games


def fens_in(stream):
    return [fen for batch in stream for fen in batch.fens]


def test_a_folder_stands_for_the_position_files_in_it(client, tmp_path):
    pattern = write_small_files(tmp_path / "deep", 3)
    once = {"cyclic": False, "shuffle": False}
    expected = fens_in(client.fens(pattern, **once))
    assert fens_in(client.fens(tmp_path, **once)) == expected
    (tmp_path / "README.md").write_text("notes")
    with pytest.warns(sparsefeed.DataWarning, match=r"left out 1 file.*README\.md"):
        assert fens_in(client.fens(f"{tmp_path}/", **once)) == expected


def test_a_folders_tables_and_logs_stop_no_stream(client, tmp_path):
    games = seeded_games(tmp_path)
    (folder := tmp_path / "run").mkdir()
    (folder / "a.pgn").write_text(pgn(games))
    (folder / "meta.csv").write_text("name,elo\nA,2800\n")
    (folder / "log.jsonl").write_text('{"step": 1}\n')
    with pytest.warns(sparsefeed.DataWarning, match=r"left out 2 file.*no FEN.*log\.jsonl"):
        assert len(fens_in(client.fens(folder, cyclic=False))) == sum(map(len, games))


def test_a_game_that_is_still_being_written_stops_no_stream(client, tmp_path):
    games = seeded_games(tmp_path)
    (tmp_path / "a.pgn").write_text(pgn(games))
    (tmp_path / "b.pgn").write_text('[Result "*"]\n\n1. e4 e5 2.')
    with pytest.warns(sparsefeed.DamageWarning, match=r"b\.pgn.*cut short"):
        assert len(fens_in(client.fens(tmp_path / "*.pgn", cyclic=False))) == sum(map(len, games))


def test_slips_in_a_request_are_named(client, tmp_path):
    (path := tmp_path / "a.binpack").write_bytes(GAMES)
    with pytest.raises(TypeError, match="fens has no option batchsize; did you mean batch_size"):
        client.fens(path, batchsize=8)
    idle = sparsefeed.Filter(balance_piece_counts=False, pc_y1=2)
    with pytest.warns(sparsefeed.DataWarning, match="pc_y1 has no effect"):
        next(client.fens(path, filter=idle))


def test_a_mistyped_dataset_is_named(start_daemon, tmp_path):
    (tmp_path / "a.binpack").write_bytes(GAMES)
    (tmp_path / "server.toml").write_text('[datasets.leela]\nfiles = "a.binpack"\n')
    daemon = start_daemon(tmp_path, config=tmp_path / "server.toml")
    refusal = pytest.raises(sparsefeed.NotFoundError, match="did you mean the dataset 'leela'")
    with sparsefeed.connect(daemon.address) as client, refusal:
        client.fens("lela")


@pytest.mark.parametrize("is_read_better", [False, True])
def test_a_state_of_release_1_goes_on_at_the_next_window_if_it_must(
    client, tmp_path, is_read_better
):
    games = seeded_games(tmp_path)
    last = pgn(games[-1:], lambda row: f"{row.score}/9 5ms") if is_read_better else pgn(games[-1:])
    (path := tmp_path / "a.pgn").write_text(pgn(games[:-1]) + last)
    options = {"batch_size": 8, "shuffle": False}
    fens = [row.fen for row in chain(*games)]
    state = client.fens(path, **options).state_dict()
    del state["names"], state["settings"]["rates"], state["settings"]["filter.skip_no_score"]
    state |= {"version": 1, "order_version": 1, "window": 3, "offset": 40}

    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        stream = client.fens(path, resume=state, **options)
        unmoved = stream.state_dict()
        first = next(stream).fens
    start = 0 if is_read_better else 40
    assert list(first) == fens[start : start + 8]
    assert sum("resumes at the next window" in str(each.message) for each in said) == is_read_better
    # The states that follow are this release's, and hold as they are.
    assert next(client.fens(path, resume=unmoved, **options)).fens == first
    later = client.fens(path, resume=stream.state_dict(), **options)
    assert list(next(later).fens) == fens[start + 8 : start + 16]
