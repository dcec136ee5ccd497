"""Asks a user's index function about everything that can occur, and lays out the answers."""

from __future__ import annotations

import itertools
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sparsefeed._base.compat import TypeAlias
from sparsefeed._base.errors import InvalidArgumentError

# view, king, and then a piece and its square, once or twice.
Question: TypeAlias = "tuple[int, ...]"
# A piece and its square, twice.
Pair: TypeAlias = "tuple[int, int, int, int]"

_NO_FEATURE = -1
_PAWN, _KNIGHT, _BISHOP, _ROOK, _QUEEN, _KING = range(6)
_TYPE_NAMES = ("pawn", "knight", "bishop", "rook", "queen", "king")
_PAWN_SQUARES = range(8, 56)
# Where the king is taken to be, by its half of the board. None of the first two is between others.
_KING_SQUARES = ((0, 56, 1), (7, 63, 6))
_SAMPLES_PER_KING_SQUARE = 64


@dataclass(frozen=True)
class IndexFunction:
    owner: str  # the class, for messages
    parameters: tuple[str, ...]
    inputs: int
    call: Callable[..., object]

    def answers(self, questions: Iterable[Question]) -> list[int]:
        call, inputs = self.call, self.inputs
        found = []
        for question in questions:
            try:
                index = call(*question)
            except Exception as error:
                raise InvalidArgumentError(
                    f"{self.show(question)} raised {type(error).__name__}: {error}"
                ) from error
            if index is None:
                found.append(_NO_FEATURE)
            # False, as `condition and index` gives it, must not pass for 0.
            elif (type(index) is int or is_whole_number(index)) and 0 <= index < inputs:  # type: ignore[operator]
                found.append(int(index))  # type: ignore[call-overload]
            else:
                raise InvalidArgumentError(
                    f"{self.show(question)} returned {index!r:.80}; it must return a whole number "
                    f"from 0 to {inputs - 1}, or None for no feature"
                )
        return found

    def show(self, question: Question) -> str:
        names = ("view", "king", *self.parameters)
        arguments = ", ".join(f"{n}={value}" for n, value in zip(names, question))
        pieces = " and ".join(map(_in_words, question[2::2], question[3::2]))
        return f"{self.owner}: index({arguments}), for {pieces},"


def piece_table(function: IndexFunction) -> NDArray[np.int32]:
    questions = [
        (view, king, piece, square)
        for view, king, piece in itertools.product((0, 1), range(64), range(12))
        for square in _squares_for(piece)
        if (square == king) == (piece == 6 * view + _KING)
    ]
    table = np.full((2, 64, 12, 64), _NO_FEATURE, np.int32)
    table[tuple(np.array(questions).T)] = function.answers(questions)
    return table


def attack_table(function: IndexFunction) -> NDArray[np.int32]:
    pairs = [
        (attacker, origin, target, square)
        for attacker in range(12)
        for origin in _squares_for(attacker)
        for square in _attacked_squares(attacker, origin)
        for target in range(12)
        if square in _squares_for(target) and not (attacker == target and target % 6 == _KING)
    ]
    return _pair_table(function, pairs, pieces=12)


def pawn_pair_table(function: IndexFunction) -> NDArray[np.int32]:
    pairs = [
        (first, first_square, second, second_square)
        for first, second in itertools.product((_PAWN, 6 + _PAWN), repeat=2)
        for first_square, second_square in itertools.combinations(_PAWN_SQUARES, 2)
    ]
    return _pair_table(function, pairs, pieces=2)


def _pair_table(function: IndexFunction, pairs: Sequence[Pair], pieces: int) -> NDArray[np.int32]:
    table = np.full((2, 2, pieces, pieces, 64, 64), _NO_FEATURE, np.int32)
    step = 12 // pieces
    for view, half in itertools.product((0, 1), repeat=2):
        questions = list(_with_king(view, half, pairs))
        answers = function.answers(questions)
        _check_king_squares(function, questions, answers)
        _, _, first, origin, second, square = np.array(questions).T
        table[view, half, first // step, second // step, origin, square] = answers
    return table


def _with_king(view: int, half: int, pairs: Sequence[Pair]) -> Iterator[Question]:
    """The pairs that can occur with the viewer's king on that half, each with a square for it."""
    own_king = 6 * view + _KING
    usual, *others = _KING_SQUARES[half]
    for first, origin, second, square in pairs:
        king = origin if first == own_king else square if second == own_king else usual
        if king in (origin, square) and own_king not in (first, second):
            king = next(other for other in others if other not in (origin, square))
        if king % 8 // 4 == half:
            yield view, king, first, origin, second, square


def _check_king_squares(
    function: IndexFunction, questions: Sequence[Question], answers: Sequence[int]
) -> None:
    """Asks some questions again with the king on each other square of its half."""
    chooser = random.Random(0)
    everything = range(len(questions))
    with_feature = [number for number in everything if answers[number] != _NO_FEATURE]
    half = questions[0][1] % 8 // 4
    for king in (square for square in range(64) if square % 8 // 4 == half):
        for among in (everything, with_feature or everything):
            for number in chooser.choices(among, k=_SAMPLES_PER_KING_SQUARE // 2):
                view, usual, *pair = questions[number]
                if usual in pair[1::2] or king in pair[1::2]:
                    continue
                question = (view, king, *pair)
                (answer,) = function.answers([question])
                if answer != answers[number]:
                    now, before = (None if a < 0 else a for a in (answer, answers[number]))
                    raise InvalidArgumentError(
                        f"{function.show(question)} returned {now}, but {before} with "
                        f"king={usual}. It may depend on the king only by its half of the board, "
                        "files a to d or e to h"
                    )


def _squares_for(piece: int) -> range:
    return _PAWN_SQUARES if piece % 6 == _PAWN else range(64)


def _attacked_squares(piece: int, origin: int) -> list[int]:
    """On an empty board."""

    def attacks(files: int, ranks: int) -> bool:
        diagonal = abs(files) == abs(ranks)
        straight = files * ranks == 0
        return {
            _PAWN: diagonal and ranks == (1 if piece < 6 else -1),
            _KNIGHT: abs(files * ranks) == 2,
            _BISHOP: diagonal,
            _ROOK: straight,
            _QUEEN: diagonal or straight,
            _KING: max(abs(files), abs(ranks)) == 1,
        }[piece % 6]

    return [
        square
        for square in range(64)
        if square != origin and attacks(square % 8 - origin % 8, square // 8 - origin // 8)
    ]


def is_whole_number(value: object) -> bool:
    return isinstance(value, (int, np.integer)) and not isinstance(value, bool)


def _in_words(piece: int, square: int) -> str:
    color = ("white", "black")[piece // 6]
    return f"a {color} {_TYPE_NAMES[piece % 6]} on {'abcdefgh'[square % 8]}{square // 8 + 1}"
