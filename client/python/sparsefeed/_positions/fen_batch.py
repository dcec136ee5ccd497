from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sparsefeed._base.origins import repeat_marks
from sparsefeed._connection.frames import Arrays
from sparsefeed._positions.origins import PositionOrigins


@dataclass(frozen=True, eq=False, repr=False)
class FenBatch:
    """Positions as text. Score and result (1, 0, -1) are for the side to move."""

    fens: list[str]
    moves: list[str]
    score: NDArray[np.int16]
    ply: NDArray[np.uint16]
    result: NDArray[np.int8]
    repeated: NDArray[np.bool_]  # by even="pad"
    origins: PositionOrigins | None = None  # if they were asked for

    def __len__(self) -> int:
        return len(self.fens)

    def __repr__(self) -> str:
        return f"<FenBatch of {len(self)} positions>"


def to_fen_batch(arrays: Arrays, origins: PositionOrigins | None) -> FenBatch:
    fens, moves = (arrays[name].tobytes().decode().splitlines() for name in ("fens", "moves"))
    repeated = repeat_marks(arrays, len(fens))
    score, ply, result = (arrays[name] for name in ("score", "ply", "result"))
    return FenBatch(fens, moves, score, ply, result, repeated, origins)
