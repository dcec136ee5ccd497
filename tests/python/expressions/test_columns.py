import numpy as np
import pytest
import torch

import sparsefeed
from sparsefeed import InvalidArgumentError, LimitError, MismatchError, Source
from support.jobs import succeed

COLUMNS = {"weight/é": "0.5 * outcome", "score": "score", "bucket": "(pieces - 2) // 4"}
BOARD = "4k3/8/8/8/8/8/4P3/4K3 w - -"


def test_they_belong_to_the_batchs_positions_and_follow_in_its_tensors(client, games):
    files = Source(games, score_scale=0.5)
    options = {"features": "HalfKP", "output_buckets": 8, "batch_size": 999}
    batch = next(client.positions(files, columns=COLUMNS, **options))
    assert list(batch.columns) == list(COLUMNS)
    for column, expected in zip(
        batch.columns.values(), (batch.outcome / 2, batch.score, batch.output_bucket), strict=True
    ):
        np.testing.assert_array_equal(column, expected)
    plain = next(client.positions(files, **options))
    assert plain.columns == {}
    expected = [*plain.tensors(), *map(torch.from_numpy, batch.columns.values())]
    torch.testing.assert_close(list(batch.tensors()), expected)


def test_they_are_no_part_of_the_state_and_other_ones_are_not_shared(client, games):
    stream = client.positions(games, columns={"x": "score"}, batch_size=100)
    next(stream)
    state, expected = stream.state_dict(), next(stream).score
    resumed = client.positions(games, columns={"x": "-score"}, batch_size=100, resume=state)
    np.testing.assert_array_equal(next(resumed).columns["x"], -expected)


def test_a_padded_rank_has_them_for_its_repeat(client, games):
    options = {"cyclic": False, "even": "pad", "rank": 1, "world_size": 2}
    (batch,) = client.positions(games, columns=COLUMNS, **options)
    assert batch.repeated[-1]
    np.testing.assert_array_equal(batch.columns["score"], batch.score)


def test_fens_have_the_names_of_the_board_alone(client):
    batch = client.features_from_fens([BOARD + " 7 9"], columns={"x": "100 * rule50 + ply"})
    assert batch.columns["x"].tolist() == [716]
    for name, field in (("score", "score"), ("see", "move"), ("ply", "ply")):
        with pytest.raises(MismatchError, match=f"the column 'x' needs the {field}"):
            client.features_from_fens([BOARD], columns={"x": name})


def test_a_file_that_lacks_a_name_is_refused(client, games, tmp_path):
    succeed("export", games, "--output", tmp_path / "a.bf")
    for name, field in (("ply", "ply"), ("see", "move"), ("rule50",) * 2, ("white_to_move",) * 2):
        for options, user in (({"keep": name}, "keep"), ({"columns": {"x": name}}, "the column")):
            with pytest.raises(MismatchError, match=rf"a\.bf: .* no {field} \(needed by {user}"):
                client.positions(tmp_path / "a.bf", features="HalfKP", **options)
    filled = client.positions(Source(tmp_path / "a.bf", fill_ply=9), columns={"x": "ply"})
    assert set(next(filled).columns["x"]) == {9}


def test_an_entry_that_lacks_one_is_an_error_unless_keep_has_left_it_out(client, tmp_path):
    (tmp_path / "a.epd").write_text(f'{BOARD} ce 1; c9 "1-0"; fmvn 3;\n{BOARD} ce 2; c9 "1-0";\n')
    options = {"columns": {"x": "ply"}, "cyclic": False}
    with pytest.raises(MismatchError, match=r"needs the ply, but the position 4k3.* score 2"):
        list(client.positions(tmp_path / "a.epd", **options))
    with pytest.warns(sparsefeed.DataWarning, match="1 entries left out, which have no ply"):
        (batch,) = client.positions(tmp_path / "a.epd", keep="ply >= 0", **options)
    assert batch.columns["x"].tolist() == [4]


@pytest.mark.parametrize(
    ("columns", "error", "cause"),
    [
        ({"x": "pices"}, InvalidArgumentError, "the column 'x': unknown name 'pices'; did you"),
        ({"x": "1 / score"}, MismatchError, "the column 'x': division by zero, for the position"),
        ({"x": len}, InvalidArgumentError, "give it as text"),
        (["ply"], InvalidArgumentError, "by name"),
        ({"": "ply"}, InvalidArgumentError, "1 to 64 bytes"),
        ({"a\nb": "ply"}, InvalidArgumentError, "no control characters"),
        ({3: "ply"}, InvalidArgumentError, "name cannot be 3"),
        ({str(number): "ply" for number in range(65)}, LimitError, "more than 64 columns"),
    ],
)
def test_a_bad_column_is_refused_with_the_cause(client, games, columns, error, cause):
    with pytest.raises(error, match=cause):
        next(client.positions(games, columns=columns))
