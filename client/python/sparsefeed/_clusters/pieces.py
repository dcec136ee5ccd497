from __future__ import annotations

import numpy as np

from sparsefeed._base.arguments import message
from sparsefeed._base.compat import dataclass
from sparsefeed._base.errors import InvalidArgumentError
from sparsefeed._clusters.nag import NAG
from sparsefeed.v1 import clusters_pb2


@dataclass(frozen=True, kw_only=True)
class Pieces:
    """Covers each tile with fixed, overlapping pieces, which are then the stream's items.

    Each level of a piece has "node_id" and the mask "counts". Every node counts in one piece.

    Attributes:
        max_points: The most level-0 points of a piece, its margin included.
        margin: How far a piece reaches beyond the nodes that count, in the unit of "pos".
    """

    max_points: int
    margin: float


def pieces_message(pieces: Pieces) -> clusters_pb2.Pieces:
    if not isinstance(pieces, Pieces):
        raise InvalidArgumentError(f"pieces must be a sparsefeed.Pieces or None, not {pieces!r}")
    return message(clusters_pb2.Pieces, max_points=pieces.max_points, margin=pieces.margin)


def settle_counts(result: NAG | list[NAG]) -> NAG | list[NAG]:
    """Makes the bytes of "counts" a mask, which is false in a piece that padding has repeated."""
    for nag in result if isinstance(result, list) else [result]:
        for data in nag:
            counts = data["counts"].view(np.bool_)
            data._entries["counts"] = counts & ~data["repeated"] if "repeated" in data else counts
    return result
