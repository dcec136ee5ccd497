"""Feature sets of the user's own. docs/features.md explains the arguments of an index function."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sparsefeed._base.arguments import PathLike
from sparsefeed._base.compat import TypeAlias
from sparsefeed._base.errors import InvalidArgumentError, LimitError, NotFoundError
from sparsefeed._positions import features_file, tabulation
from sparsefeed._positions.features_file import MOST_INPUTS, MOST_PARTS, MOST_WIDTH, Kind, Part
from sparsefeed._positions.tabulation import IndexFunction

_Index: TypeAlias = "int | np.integer | None"
_PieceIndex: TypeAlias = "Callable[[int, int, int, int], _Index]"
_PairIndex: TypeAlias = "Callable[[int, int, int, int, int, int], _Index]"


class Features:
    """A sum of feature sets. `+` joins it with others and with names, in order.

    It holds tables and not functions, so it can be pickled and compared.
    """

    def __init__(self, parts: Iterable[Part]) -> None:
        self._parts = tuple(parts)
        if len(self._parts) > MOST_PARTS:
            raise LimitError(f"{self!r} has more than {MOST_PARTS} parts")

    def __add__(self, other: Features | str) -> Features:
        if not isinstance(other, (Features, str)):
            return NotImplemented
        return Features(self._parts + _parts_of(other))

    def __radd__(self, other: str) -> Features:
        if not isinstance(other, str):
            return NotImplemented
        return Features(_parts_of(other) + self._parts)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Features) and self._parts == other._parts

    def __hash__(self) -> int:
        return hash(self._parts)

    def __repr__(self) -> str:
        return f"<Features {'+'.join(map(repr, self._parts))}>"

    def __bytes__(self) -> bytes:
        """The contents of its file."""
        return features_file.encode(self._parts)

    # A pickle then has the versioned format too.
    __getstate__ = __bytes__

    def __setstate__(self, data: bytes) -> None:
        self._parts = tuple(features_file.decode(data, "the pickled Features"))

    def save(self, path: PathLike) -> None:
        """Writes a file for `load_features`, the C++ client and SPARSEFEED_FEATURES."""
        Path(path).write_bytes(bytes(self))


class PieceFeatures(Features):
    """At most one feature for each piece, kings too.

    `index(view, king, piece, square)` returns a number below `inputs`, or None for no feature.
    `view` is 0 for White's row and 1 for Black's, and `king` is the square of that side's king. A
    piece is 6 * colour + type, from pawn 0 to king 5, and a1 is 0. Nothing is flipped or mirrored.
    `width` is what the set adds to a padded row.
    """

    def __init__(self, inputs: int, index: _PieceIndex, *, width: int = 32) -> None:
        function = IndexFunction("PieceFeatures", ("piece", "square"), inputs, index)
        super().__init__([_tabulate(function, width, tabulation.piece_table)])


class AttackFeatures(Features):
    """At most one feature for each piece that attacks or defends another, pins ignored.

    `index(view, king, attacker, origin, target, square)` is as for PieceFeatures, but may depend on
    the king only by its half of the board, files a to d or e to h.
    """

    def __init__(self, inputs: int, index: _PairIndex, *, width: int = 128) -> None:
        parameters = ("attacker", "origin", "target", "square")
        function = IndexFunction("AttackFeatures", parameters, inputs, index)
        super().__init__([_tabulate(function, width, tabulation.attack_table)])


class PawnPairFeatures(Features):
    """At most one feature for each pair of pawns.

    `index(view, king, first, first_square, second, second_square)` is as for AttackFeatures, with
    `first_square < second_square`.
    """

    def __init__(self, inputs: int, index: _PairIndex, *, width: int = 128) -> None:
        parameters = ("first", "first_square", "second", "second_square")
        function = IndexFunction("PawnPairFeatures", parameters, inputs, index)
        super().__init__([_tabulate(function, width, tabulation.pawn_pair_table)])


def load_features(path: PathLike) -> Features:
    """Reads what `Features.save` wrote."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(features_file.MOST_BYTES + 1)
    except OSError as error:
        kind = NotFoundError if isinstance(error, FileNotFoundError) else InvalidArgumentError
        raise kind(f"{path}: {error.strerror}") from None
    return Features(features_file.decode(data, str(path)))


def _parts_of(features: Features | str) -> tuple[Part, ...]:
    if isinstance(features, Features):
        return features._parts
    return tuple(Part(Kind.Name, name.encode()) for name in features.split("+"))


def _tabulate(
    function: IndexFunction, width: int, table_of: Callable[[IndexFunction], NDArray[np.int32]]
) -> Part:
    for name, value, most in ("inputs", function.inputs, MOST_INPUTS), ("width", width, MOST_WIDTH):
        message = f"{function.owner}: {name} is {value!r:.80}; it must be from 1 to {most}"
        if not tabulation.is_whole_number(value) or value < 1:
            raise InvalidArgumentError(message)
        if value > most:
            raise LimitError(message)
    table = table_of(function).astype("<i4", copy=False)
    return Part(Kind[function.owner], zlib.compress(table.data), int(function.inputs), int(width))
