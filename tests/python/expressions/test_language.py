"""Expressions mean what they mean in Python."""

import ast
import math
import random
import re

import numpy as np
import pytest

import sparsefeed
from support.expression_model import entries_in, evaluate, names_of

VARIABLES = [
    "score", "outcome", "ply", "rule50", "white_to_move", "pieces", "in_check", "king",
    "from_square", "to_square", "moved", "capture", "en_passant", "promotion", "castling",
    "gives_check", "see",
]  # fmt: skip
COUNTS = [
    "count('Pp')", "count('KRq', 0xF0F0F0F0F0F0F0F0)", "ours('NB')", "theirs('Qp')",
    "ours('PNBRQK', 0xFFFFFFFF if white_to_move else 0xFFFFFFFF00000000)", "theirs('R', -256)",
    "theirs('PRQ', 2 ** to_square)", "count('Pp', 0x0101010101010101 * 2 ** (king % 8) + 2 ** 63)",
]  # fmt: skip

# W is a whole number, R a real one and C a condition. Conditions and indices get no real number
# from exp or a power, whose last bit may differ from Python's.
FORMS = {
    "W": [
        "W + W", "W - W", "W * W", "W // W", "W % W", "W // (abs(W) + 1)", "W % 7", "-W", "+W",
        "W ** 2", "(W % 9 - 4) ** (W % 5)", "abs(W)", "min(W, W)", "max(W, W, W)", "max([W, 2])",
        "int(R)", "W if C else W", "W and W", "W or W", "C", "C + C", "[W, 5, W][W % 3]",
        "(3, 1, 4, 1)[W % 8 - 4]", "[1, 2][W]", "(m := W) * W - m", "(C or (u := W)) + u",
        "(C and (n := W)) + (n := W) + n", "(k := W) + (C and (k := W)) + k",
    ],
    "C": [
        "W < W", "W <= R", "R > R", "W >= W", "W == W", "R != W", "W < W <= W", "not W", "not R",
        "C and C", "C or C", "C and C or C", "not C and C", "W in (0, 1, W)", "R not in [0.5, W]",
        "0 < W in {1, 2}",
    ],
    "R": [
        "R + W", "W - R", "R * R", "W / W", "R / (1 + abs(R))", "R // 0.75", "W % -2.5", "R % R",
        "-R", "abs(R)", "min(R, W)", "sqrt(abs(R))", "sqrt(W)", "R if R else W", "C and R",
        "R or W", "[0.25, W, R][W % 3]",
    ],
    "any": ["W", "C", "R", "exp(R % 9)", "exp(R)", "sigmoid(R / 40)", "R ** 3", "R ** (W % 5 - 2)"],
}  # fmt: skip
LEAVES = {
    "W": [*(set(VARIABLES) - {"outcome"}), *COUNTS, "0", "1", "3", "1_000", "0x1F", "0b11"],
    "C": ["in_check", "capture", "white_to_move", "True", "False"],
    "R": ["outcome", "0.1", "2.", ".5", "1e-3", "(score / 400)"],
}


def random_expression(rng, kind, depth):
    if depth == 0:
        return rng.choice(sorted(LEAVES[kind]))

    def operand(match):
        return f"({random_expression(rng, match[0], rng.randrange(depth))})"

    return re.sub(r"\b[WRC]\b", operand, rng.choice(FORMS[kind]))


def test_each_name_is_what_the_document_says(columns_of, names):
    for text, column in zip(VARIABLES + COUNTS, columns_of(*VARIABLES, *COUNTS), strict=True):
        assert column.dtype == (np.float32 if text == "outcome" else np.int64)
        assert column.tolist() == [evaluate(text, entry) for entry in names], text
        assert len(set(column.tolist())) > 1


@pytest.mark.parametrize("name", ["corner-cases.binpack", "corner-cases.vf", "fastchess-960.vf"])
def test_the_names_hold_for_rare_moves_and_chess960(reference_client, name):
    options = {"cyclic": False, "shuffle": False}
    entries = entries_in(reference_client.fens(f"chess/{name}", **options))
    columns = {name: name for name in VARIABLES}
    (batch,) = reference_client.positions(f"chess/{name}", columns=columns, **options)
    for text, column in batch.columns.items():
        assert column.tolist() == [names_of(*entry)[text] for entry in entries], text


@pytest.mark.parametrize("seed", range(4))
def test_random_expressions_agree_with_eval(columns_of, names, seed):
    """Whole numbers exactly. Real ones within one step of float32, to which both are rounded."""
    rng = random.Random(seed)
    keep = f"(ply + from_square) % 40 == {seed}"
    sample = [entry for entry in names if evaluate(keep, entry)]
    agreed = raised = 0
    for _ in range(150):
        # Python leaves out the brackets that it can do without, which tests our precedence.
        text = ast.unparse(ast.parse(random_expression(rng, "any", rng.randint(2, 5)), mode="eval"))
        try:
            expected = [evaluate(text, entry) for entry in sample]
        except (ArithmeticError, ValueError, IndexError, NameError):
            with pytest.raises((sparsefeed.MismatchError, sparsefeed.InvalidArgumentError)):
                columns_of(text, keep=keep)
            raised += 1
            continue
        try:
            (column,) = columns_of(text, keep=keep)
        except sparsefeed.Error as error:
            assert re.search("9e18|too large for float32", str(error)), text  # noqa: PT017
            continue
        if column.dtype == np.int64:
            assert all(isinstance(value, int) for value in expected), text
            assert column.tolist() == expected, text
        else:
            rounded = np.array(expected, np.float64).astype(np.float32)
            np.testing.assert_allclose(column, rounded, rtol=2**-23, atol=1e-44, err_msg=text)
        agreed += 1
    assert agreed > 90
    assert raised > 5


def test_every_cpu_level_gives_the_same_bits(client, start_daemon, games):
    columns = {
        "target": "0.7 * sigmoid(score / 400) + 0.3 * outcome * exp(-ply / 120)",
        # float32 would hide the last bits.
        "bits": "int(sigmoid(score / 397) * sqrt(ply + 0.1) * 1.1 ** (pieces - 9) * 2.0 ** 53)",
    }

    def first(server):
        batch = next(server.positions(games, keep="sigmoid(see / 77)", columns=columns))
        return [column.tobytes() for column in batch.columns.values()]

    portable = start_daemon(env={"SPARSEFEED_CPU": "portable"})
    with sparsefeed.connect(portable.address) as other:
        assert first(other) == first(client)


def test_the_document_gives_exp_to_the_bit(columns_of, names):
    def exp(x):
        k = round(x * 1.4426950408889634)
        r = x - k * float.fromhex("0x1.62e42feep-1") - k * float.fromhex("0x1.a39ef35793c76p-33")
        total = 0.0
        for n in range(13, -1, -1):
            total = total * r + 1 / math.factorial(n)
        return math.ldexp(total, k)

    text = "int(exp(score / 9001) * 2.0 ** 57)"
    (column,) = columns_of(text)
    assert column.tolist() == [evaluate(text, entry | {"exp": exp}) for entry in names]
