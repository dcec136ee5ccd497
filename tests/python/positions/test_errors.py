"""Each mistake gets an error or a warning that names it, and the daemon goes on serving."""

import re
import warnings

import pytest

import sparsefeed
from sparsefeed import Filter
from support.games import (
    CHUNKS,
    GAME_ENTRIES,
    GAMES,
    SCORED_ENTRIES,
    stems,
    take,
    write_small_files,
)


@pytest.fixture
def good(tmp_path):
    path = tmp_path / "good.binpack"
    path.write_bytes(GAMES)
    return path


@pytest.fixture(autouse=True)
def _the_daemon_lives_on(client, good):
    yield
    good.write_bytes(GAMES)
    assert count(client, good) == SCORED_ENTRIES


def count(client, files, **settings):
    return sum(
        map(len, client.positions(files, **{"features": "HalfKP", "cyclic": False} | settings))
    )


def test_a_missing_file(client, good):
    with pytest.raises(
        FileNotFoundError, match=r"gone\.binpack: no such file in the server's roots"
    ):
        count(client, [good, "gone.binpack"])
    with pytest.raises(sparsefeed.NotFoundError, match=r"\*\.bimpack: no file matches"):
        count(client, good.parent / "*.bimpack")


def test_a_folder_without_position_files(client, good):
    good.rename(good.with_suffix(".other"))
    with pytest.raises(sparsefeed.NotFoundError, match="no file in the folder has a known"):
        count(client, good.parent)


def test_an_empty_file(client, good):
    (good.parent / "empty").touch()
    with pytest.raises(sparsefeed.DamageError, match="empty: the file is empty"):
        count(client, good.parent / "empty")
    with pytest.warns(sparsefeed.DataWarning, match="empty: the file is empty"):
        assert count(client, good.parent / "*") == SCORED_ENTRIES


def test_a_file_of_another_format(client, good):
    (good.parent / "notes.txt").write_text("no games here\n")
    with pytest.raises(
        sparsefeed.InvalidArgumentError,
        match=r"notes\.txt: cannot tell its format.*not start with 'BINP'",
    ):
        count(client, good.parent / "*")


def test_a_name_that_is_not_utf8_still_shows(client, good):
    (good.parent / "caf\udce9-é").write_text("no games here")
    with pytest.raises(sparsefeed.InvalidArgumentError, match=r"caf\\xe9-é: cannot tell"):
        count(client, good.parent / "*")


def test_a_truncated_file_gives_what_is_whole_and_a_warning(client, good):
    good.write_bytes(GAMES + CHUNKS[0][:40])
    message = (
        f"good.binpack: the chunk at byte {len(GAMES)} needs {len(CHUNKS[0]) - 8} bytes, 32 remain"
    )
    with pytest.warns(sparsefeed.DamageWarning, match=message) as caught:
        assert count(client, good) == SCORED_ENTRIES
    assert (caught[0].message.file, caught[0].message.offset) == (str(good), len(GAMES))
    with pytest.raises(sparsefeed.DamageError, match=message):
        count(client, good, on_damage="error")


def test_a_file_with_nothing_whole_is_an_error(client, good):
    good.write_bytes(GAMES[:40])
    with pytest.raises(sparsefeed.DamageError, match=r"no readable positions.*incomplete download"):
        count(client, good, cyclic=True)


def test_damage_is_reported_once_however_many_passes_meet_it(client, good):
    data = bytearray(stems(range(300), per_chunk=100))
    data[3416:3424] = b"\xff" * 8
    good.write_bytes(data)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        scores = next(client.positions(good, features="HalfKP", batch_size=2000)).score
    assert set(scores) == {*range(100), *range(200, 300)}
    (warning,) = caught
    assert (
        "the chunk at byte 3408 is damaged: the chain at byte 3416 has more than 32 pieces"
        in str(warning.message)
    )


def test_the_batches_before_damage_arrive_before_its_error(client, tmp_path):
    pattern = write_small_files(tmp_path / "many")
    settings = {"features": "HalfKP", "shuffle": False, "shuffle_window": 1, "batch_size": 100}
    expected = take(client.positions(pattern, **settings), 30)
    with (tmp_path / "many/70.binpack").open("ab") as file:
        file.write(b"junk")
    stream = client.positions(pattern, on_damage="error", **settings)
    assert take(stream, 30) == expected
    for _ in range(2):
        with pytest.raises(sparsefeed.DamageError, match=r"70\.binpack"):
            take(stream, 100)


@pytest.mark.parametrize("change", ["grow", "replace", "remove"])
def test_a_file_that_changes_under_a_stream(client, good, change):
    stream = client.positions(good, features="HalfKP")
    next(stream)
    if change == "grow":
        with good.open("ab") as file:
            file.write(GAMES)
    elif change == "replace":
        (good.parent / "new").write_bytes(GAMES)
        (good.parent / "new").rename(good)
    else:
        good.unlink()
    with pytest.raises(sparsefeed.Error, match=r"good\.binpack: (the file changed|cannot open)"):
        take(stream, 500)


def test_a_path_outside_the_roots(client, root, good):
    (good.parent / "link").symlink_to(__file__)
    for path in ("../anything", __file__, root.parent / "*/good.binpack", good.parent / "link"):
        with pytest.raises(sparsefeed.ForbiddenError, match="outside the server's roots"):
            count(client, path)


@pytest.mark.parametrize(
    "keep", [Filter(early_fen_skipping=5000), Filter(random_fen_skipping=2**31 - 1)]
)
def test_a_filter_that_keeps_nothing(client, good, keep):
    with pytest.raises(
        sparsefeed.MismatchError, match=f"the filter keeps nothing.*{GAME_ENTRIES} positions"
    ):
        count(client, good, filter=keep, cyclic=True)


def test_a_long_run_of_files_with_nothing_to_keep(client, tmp_path):
    (tmp_path / "scored").write_bytes(stems([1] * 3))
    (tmp_path / "unscored").write_bytes(stems([32002] * 3))
    files = [tmp_path / "scored", *[tmp_path / "unscored"] * 5000]
    keep = Filter(balance_piece_counts=False)
    with pytest.raises(sparsefeed.MismatchError, match="kept nothing of 4096 blocks in a row"):
        count(
            client,
            files,
            filter=keep,
            convention="nnue-2025",
            cyclic=True,
            shuffle=False,
            shuffle_window=1,
        )


def test_a_part_that_comes_out_empty(client, good):
    with pytest.raises(sparsefeed.MismatchError, match=r"the part val of '.*' is empty"):
        count(client, good, part="val", split=(1, 1e-6, 0))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"features": "HalfKAv3"}, "unknown feature set 'HalfKAv3'; known are HalfKP"),
        ({"features": "KingBuckets"}, "king_buckets has 0 numbers"),
        ({"batch_size": 0}, "batch_size is 0; it must be from 1 to 1048576"),
        ({"batch_size": -1}, "batch_size cannot be -1"),
        ({"batch_size": 1.5}, "batch_size cannot be 1.5"),
        ({"rank": 2, "world_size": 2}, "rank is 2; it must be below world_size"),
        ({"world_size": 2}, "rank must be given too"),
        ({"seed": -1}, "seed cannot be -1"),
        ({"shuffle_window": 0}, "shuffle_window is 0"),
        ({"convention": "nnue-2024"}, "use 'nnue-2026' or 'nnue-2025'"),
        ({"on_damage": "ignore"}, "use 'warn' or 'error'"),
        ({"output_buckets": 33}, "output_buckets is 33"),
        ({"part": "dev"}, "use train, val or test"),
        ({"part": "val", "split": (1, 1)}, "split must be three sizes"),
        ({"part": "val", "split": iter([8, 1, "1"])}, "split has a bad item"),
        ({"prefetch": 0}, "prefetch is 0"),
        ({"filter": {"filtered": True}}, "filter must be a sparsefeed.Filter"),
        ({"filter": Filter(pc_y2=float("inf"))}, "pc_y2 is inf"),
        ({"filter": Filter(random_fen_skipping="3")}, "random_fen_skipping cannot be '3'"),
        ({"filter": Filter(pc_y0=0.1), "convention": "nnue-2025"}, "are for nnue-2026"),
    ],
)
def test_a_bad_argument(client, good, settings, message):
    with pytest.raises(sparsefeed.InvalidArgumentError, match=re.escape(message)):
        count(client, good, **settings)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ([], "no files were named"),
        ({}, "no files were named"),
        (None, "files cannot be None"),
        ({"a": 1, "b": -1}, "the weight of 'b' is -1"),
        ({"a": 1, "b": 1}, "weights need a cyclic, shuffled stream"),
    ],
)
def test_bad_sources(client, files, message):
    with pytest.raises(sparsefeed.InvalidArgumentError, match=message):
        count(client, files)


def test_a_bad_fen(client):
    with pytest.raises(ValueError, match=r"fens\[1\]: bad FEN 'k7/8 w': the board has 2 ranks"):
        client.features_from_fens(["k7/8/8/8/8/8/8/7K w", "k7/8 w"], features="HalfKP")


def test_every_part_hears_of_a_hole_that_reaches_into_its_blocks(client, good):
    data = bytearray(stems(range(30_000)) * 20)
    data[2 << 20 : 18 << 20] = bytes(16 << 20)
    good.write_bytes(data)
    for part in ("train", "val", "test"):
        with pytest.raises(
            sparsefeed.DamageError, match=r"good\.binpack: the chunk at byte 2040240"
        ):
            count(client, good, part=part, split=(1, 1, 1), on_damage="error")


def test_patterns_that_overlap(client, good):
    (good.parent / "other.binpack").write_bytes(GAMES)
    with pytest.warns(sparsefeed.DataWarning, match=r"good\.binpack: several patterns match it"):
        assert count(client, [good, good.parent / "*"]) == 3 * SCORED_ENTRIES
