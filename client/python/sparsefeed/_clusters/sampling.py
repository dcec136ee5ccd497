from dataclasses import dataclass

from sparsefeed._base.arguments import argument, message
from sparsefeed._base.errors import InvalidArgumentError
from sparsefeed.v1 import clusters_pb2


@dataclass(frozen=True, kw_only=True)
class Sampling:
    """What the server does to each tile of a stream, in this order. The defaults do nothing.

    Attributes:
        node_size: Add "node_size" to levels 1 and up: the points under each node of the whole tile.
        crops: Cut this many neighbourhoods of random level-1 nodes. Each is an element.
        radius: Of a crop.
        cylinder: Crop upright cylinders, and not spheres.
        max_crop_nodes: A crop keeps at most this many of the nearest level-1 nodes.
        drop_fraction: Drop this share of each level, from the top down to level 1.
        max_nodes: Cap each level from 1 up, over all crops of the tile.
        points: (n_min, n_max). A level-1 node of s points keeps n_max * tanh(s / n_max) of them,
            and at least n_min.
    """

    node_size: bool = False
    crops: int = 0
    radius: float | None = None
    cylinder: bool = False
    max_crop_nodes: int = 10_000
    drop_fraction: float = 0.0
    max_nodes: int | None = None
    points: tuple[int, int] | None = None


def sampling_message(sampling: Sampling) -> clusters_pb2.Sampling:
    if not isinstance(sampling, Sampling):
        raise InvalidArgumentError(
            f"sampling must be a sparsefeed.Sampling or None, not {sampling!r}"
        )
    if bool(sampling.crops) != (sampling.radius is not None):
        raise InvalidArgumentError("sampling: give both crops and radius, or neither")
    crops = points = None
    if sampling.crops:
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
        drop_fraction=sampling.drop_fraction,
        max_nodes=sampling.max_nodes,
        points=points,
    )
