"""A slow reading of docs/features.md: it asks an index function about a position's own pieces."""

import itertools
import random

import numpy as np

import sparsefeed
from support.daemon import REPOSITORY, run
from support.games import pieces_of

FENS = [
    line.split("\t")[0]
    for line in run("dump", REPOSITORY / "tests/data/random-games.binpack").stdout.splitlines()[
        ::20
    ]
]

DIAGONAL = [(1, 1), (1, -1), (-1, 1), (-1, -1)]
STRAIGHT = [(1, 0), (-1, 0), (0, 1), (0, -1)]
JUMPS = [(f, r) for f in (-2, -1, 1, 2) for r in (-2, -1, 1, 2) if abs(f) != abs(r)]


def active(indices):
    """Each row's indices, sorted, after checking that the padding comes last."""
    assert (np.diff((indices < 0).astype(int)) >= 0).all()
    assert (indices >= -1).all()
    return [sorted(index for index in row if index >= 0) for row in indices.tolist()]


def board_of(fen):
    return {square: "PNBRQKpnbrqk".index(letter) for square, letter in pieces_of(fen).items()}


def pieces(board):
    return [(piece, square) for square, piece in board.items()]


def attacks(board):
    for origin, piece in board.items():
        up = 1 if piece < 6 else -1
        both = DIAGONAL + STRAIGHT
        steps = ([(-1, up), (1, up)], JUMPS, DIAGONAL, STRAIGHT, both, both)[piece % 6]
        for files, ranks in steps:
            for distance in range(1, 8 if piece % 6 in (2, 3, 4) else 2):
                file, rank = origin % 8 + distance * files, origin // 8 + distance * ranks
                if 0 <= file < 8 and 0 <= rank < 8 and (square := 8 * rank + file) in board:
                    yield piece, origin, board[square], square
                    break


def pawn_pairs(board):
    pawns = [(piece, square) for square, piece in sorted(board.items()) if piece % 6 == 0]
    return [(*first, *second) for first, second in itertools.combinations(pawns, 2)]


QUESTIONS = {
    sparsefeed.PieceFeatures: pieces,
    sparsefeed.AttackFeatures: attacks,
    sparsefeed.PawnPairFeatures: pawn_pairs,
}


def expected_rows(sets, fens, view):
    """`sets` are (class, inputs, index function)."""
    rows = []
    for board in map(board_of, fens):
        king = next(square for square, piece in board.items() if piece == 6 * view + 5)
        row, offset = [], 0
        for kind, inputs, index in sets:
            answers = (index(view, king, *question) for question in QUESTIONS[kind](board))
            row += [offset + answer for answer in answers if answer is not None]
            offset += inputs
        rows.append(sorted(row))
    return rows


def random_set(kind, inputs, seed):
    """A third of its questions have no feature, and some have the last index."""
    rng = random.Random(seed)
    answers = [
        rng.choice([None, rng.randrange(inputs), rng.randrange(inputs)]) for _ in range(10_007)
    ]
    answers[::50] = [inputs - 1] * len(answers[::50])

    def index(view, king, *rest):
        seen = king if kind is sparsefeed.PieceFeatures else king % 8 // 4
        return answers[hash((view, seen, *rest)) % len(answers)]

    return kind, inputs, index


def random_sum(inputs):
    return [random_set(kind, inputs, seed) for seed, kind in enumerate(QUESTIONS)]


def features_of(sets):
    first, *rest = (kind(inputs, index) for kind, inputs, index in sets)
    return sum(rest, first)
