from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

import numpy as np

from sparsefeed._base.arguments import argument, choice, message
from sparsefeed._base.compat import dataclass
from sparsefeed._base.errors import InvalidArgumentError
from sparsefeed.v1 import clusters_pb2


@dataclass(frozen=True, kw_only=True)
class Sampling:
    """What the server does to the tiles of a stream, in this order. The defaults do nothing.

    As in Superpoint Transformer, a `crops`, `radius` or `max_nodes` of 0 or less means off.

    Attributes:
        node_size: Add "node_size" to levels 1 and up: the points under each node of the whole tile.
        crops: Cut this many neighbourhoods of random level-1 nodes. Each is an element.
        radius: Of a crop.
        cylinder: Crop upright cylinders, and not spheres.
        max_crop_nodes: A crop keeps at most this many of the nearest level-1 nodes.
        drop_fraction: Drop this share of each level, from the top down to level 1. A list has a
            share for each level, from level 1 on.
        max_nodes: Cap each level from 1 up, over all crops.
        points: (n_min, n_max). A level-1 node of s points keeps n_max * tanh(s / n_max) of them,
            and at least n_min.
        per: Whether crops, drops and caps count for each "tile", or over a rank's "batch".
    """

    node_size: bool = False
    crops: int | None = None
    radius: float | None = None
    cylinder: bool = False
    max_crop_nodes: int = 10_000
    drop_fraction: float | Sequence[float] = 0.0
    max_nodes: int | None = None
    points: tuple[int, int] | None = None
    per: Literal["tile", "batch"] = "tile"


def _is_on(name: str, value: float | None) -> bool:
    """NaN is on, so that the server refuses it."""
    with argument(name, value):
        return value is not None and not value <= 0


def sampling_message(sampling: Sampling) -> clusters_pb2.Sampling:
    if not isinstance(sampling, Sampling):
        raise InvalidArgumentError(
            f"sampling must be a sparsefeed.Sampling or None, not {sampling!r}"
        )
    has_count, has_radius = _is_on("crops", sampling.crops), _is_on("radius", sampling.radius)
    if (has_count and sampling.radius is None) or (has_radius and sampling.crops is None):
        raise InvalidArgumentError("sampling: give both crops and radius, or neither")
    with argument("drop_fraction", sampling.drop_fraction):
        is_per_level = np.ndim(sampling.drop_fraction) > 0
    if is_per_level and np.size(sampling.drop_fraction) == 0:
        raise InvalidArgumentError("drop_fraction is empty; give a share for each level, or 0")
    crops = points = None
    if has_count and has_radius:
        crops = message(
            clusters_pb2.Sampling.Crops,
            count=sampling.crops,
            radius=sampling.radius,
            cylinder=sampling.cylinder,
            max_nodes=sampling.max_crop_nodes,
        )
    if sampling.points is not None:
        with argument("points", sampling.points):
            n_min, n_max = sampling.points
        points = message(clusters_pb2.Sampling.Points, n_min=n_min, n_max=n_max)
    return message(
        clusters_pb2.Sampling,
        node_size=sampling.node_size,
        crops=crops,
        drop_fraction=None if is_per_level else sampling.drop_fraction,
        drop_fractions=sampling.drop_fraction if is_per_level else None,
        max_nodes=sampling.max_nodes if _is_on("max_nodes", sampling.max_nodes) else None,
        points=points,
        per_batch=choice("per", sampling.per, {"tile": False, "batch": True}),
    )
