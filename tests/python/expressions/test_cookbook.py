"""The cookbook, against the viriformat crate and against the engines' formulas."""

import hashlib
import json
import math

import numpy as np
import pytest

import engine_recipes as recipes
from support.daemon import REPOSITORY
from support.expression_model import entries_in, evaluate
from support.games import pieces_of
from support.jobs import succeed

CRATE = json.loads((REPOSITORY / "tests/data/viriformat-filter.json").read_text())


def signature(entries):
    return hashlib.sha256(repr(entries).encode()).hexdigest()[:16]


@pytest.fixture(scope="module", params=["random-games", "small"])
def viriformat_file(request, games, tmp_path_factory):
    is_real = request.param == "small"
    source = request.getfixturevalue("reference_data") / "chess/small.binpack" if is_real else games
    path = tmp_path_factory.mktemp("viriformat") / f"{request.param}.vf"
    succeed("export", source, "--output", path)
    return path


@pytest.mark.parametrize("name", CRATE["fixed"])
def test_fixed_rules_keep_the_positions_that_the_crate_does(client, viriformat_file, name):
    case = CRATE["fixed"][name]
    keep = recipes.viriformat(**case["filter"])
    entries = entries_in(client.fens(viriformat_file, keep=keep, cyclic=False, shuffle=False))
    assert [len(entries), signature(entries)] == case[viriformat_file.stem]


@pytest.mark.parametrize("name", CRATE["random"])
def test_random_rules_keep_the_share_that_the_crate_does(client, viriformat_file, name):
    case = CRATE["random"][name]
    passes = 100 if viriformat_file.stem == "random-games" else 2
    keep = recipes.viriformat(**case["filter"])
    stream = client.positions([viriformat_file] * passes, keep=keep, boards=True, cyclic=False)
    assert sum(map(len, stream)) / passes == pytest.approx(case[viriformat_file.stem], rel=0.03)


@pytest.mark.parametrize("engine", recipes.FILTERS)
def test_each_filter_streams_and_is_pythons(client, games, columns_of, names, engine):
    options = recipes.FILTERS[engine]
    assert len(next(client.fens(games, batch_size=100, **options))) == 100
    expected = [evaluate(options["keep"], entry) for entry in names]
    np.testing.assert_allclose(columns_of(options["keep"])[0], expected, rtol=1e-6)


def test_caissa_drops_what_cannot_be_won(client, tmp_path):
    boards = ["4kb2/8/8/8/8/8/8/2B1K3", "4kb2/8/8/8/8/8/8/3BK3", "4k3/8/8/8/8/8/P7/4K3"]
    lines = [f'{board} w - - ce 5; c9 "1-0"; fmvn 50; sm Kd2;\n' for board in boards]
    (tmp_path / "a.epd").write_text("".join(lines * 50))
    (batch,) = client.fens(tmp_path / "a.epd", cyclic=False, **recipes.FILTERS["caissa"])
    assert {fen.split()[0] for fen in batch.fens} == {boards[1]}


def test_the_output_buckets(client):
    rows = ["8", "p7", "pp6", "ppp5", "pppp4", "ppppp3", "pppppp2", "ppppppp1", "pppppppp"]
    fens = [
        f"k7/{'/'.join(rows[min(max(pawns - 8 * rank, 0), 8)] for rank in range(6))}/7K w"
        for pawns in range(31)
    ]
    buckets = client.features_from_fens(fens, columns=recipes.OUTPUT_BUCKETS).columns
    digits = {engine: "".join(map(str, column)) for engine, column in buckets.items()}
    assert digits["stockfish"] == "0001111222233334444555566667777"
    assert digits["viridithas"] == "0000111122223333444455556666777"
    assert digits["reckless"] == "0000000111122223334445556667777"
    assert digits["alexandria"][0] + digits["alexandria"][18] + digits["alexandria"][30] == "720"


@pytest.mark.parametrize("white", [True, False])
def test_starzixs_bucket(columns_of, entries, white):
    def bucket(fen):
        board = pieces_of(fen)
        (king,) = (square for square in board if board[square] == "kK"[white])
        queens = [square ^ 7 * (king % 8 > 3) for square in board if board[square] == "Qq"[white]]
        if len(queens) != 1:
            return 5 if queens else 0
        return 1 + (queens[0] % 8 >= 4) + 2 * (queens[0] // 8 >= 4)

    expected = [bucket(entry[0]) for entry in entries]
    assert columns_of(recipes.starzix_bucket(white))[0].tolist() == expected
    assert set(expected) == set(range(6))


def test_bullets_targets(columns_of, entries):
    plain, by_model = columns_of(recipes.target(0.25), recipes.target(0, win_rate_model=True))
    score, result = (np.array([entry[field] for entry in entries]) for field in (2, 4))

    def sigmoid(x):
        return 1 / (1 + math.e**-x)

    np.testing.assert_allclose(plain, (result + 1) / 8 + 0.75 * sigmoid(score / 400), atol=1e-6)
    win, loss = sigmoid((score - 270) / 380), sigmoid((-score - 270) / 380)
    np.testing.assert_allclose(by_model, (1 + win - loss) / 2, atol=1e-6)
