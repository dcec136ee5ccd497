"""Reads from Superpoint Transformer's transforms what the server can do in their place.

A step is known by the name of its class, so a subclass is never taken for what it overrides.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from sparsefeed._base.compat import TypeAlias
from sparsefeed._base.errors import InvalidArgumentError
from sparsefeed._clusters.sampling import Sampling

# A step's arguments for Sampling: empty if it is switched off, None if it stays on the device.
_Reading: TypeAlias = "dict[str, Any] | None"


def refusal(what: str, reason: str) -> InvalidArgumentError:
    return InvalidArgumentError(
        f"sparsefeed cannot serve {what}: {reason}. Change that, or use Superpoint Transformer's "
        "own data module"
    )


def name_of(step: Any) -> str:
    return type(step).__name__


def _require(holds: bool, step: Any, reason: str) -> None:
    if not holds:
        raise refusal(f"the step {name_of(step)}", reason)


def _node_size(step: Any) -> _Reading:
    _require(step.low == 0, step, f"low is {step.low}, and the server counts level-0 points")
    return {"node_size": True}


def _points(step: Any) -> _Reading:
    if step.low == step.high:
        return {}
    _require((step.low, step.high) == (0, 1), step, "the server samples only with low=0, high=1")
    _require(1 <= step.n_min <= step.n_max, step, "the server needs 1 <= n_min <= n_max")
    return {"points": (step.n_min, step.n_max)}


def _crops(step: Any) -> _Reading:
    if step.i_level is None or step.k <= 0 or step.r is None or step.r <= 0:
        return {}
    _require(step.i_level == 1, step, f"i_level is {step.i_level}, and the server crops at 1")
    _require(
        step.disjoint or step.k == 1, step, "disjoint is off, and the server never merges crops"
    )
    _require(step.use_batch, step, "use_batch is off, and the server spreads crops over the tiles")
    return {
        "crops": step.k,
        "radius": step.r,
        "cylinder": step.cylindrical,
        "max_crop_nodes": step.k_max,
    }


def _drops(step: Any) -> _Reading:
    if isinstance(step.ratio, list):
        return {"drop_fraction": tuple(step.ratio)} if any(step.ratio) else {}
    return {"drop_fraction": step.ratio} if step.ratio else {}


def _cap(step: Any) -> _Reading:
    if isinstance(step.num_nodes, int) and step.num_nodes <= 0:
        return None
    is_plain = step.level == "1+" and isinstance(step.num_nodes, int)
    _require(is_plain, step, "the server has one cap for the nodes of level '1+'")
    caps_edges = not isinstance(step.num_edges, int) or step.num_edges > 0
    _require(not caps_edges, step, "it caps both nodes and edges, which need a step each")
    return {"max_nodes": step.num_nodes}


# In the only order whose result the server gives.
_SERVED: dict[str, Callable[[Any], _Reading]] = {
    "NodeSize": _node_size,
    "SampleSubNodes": _points,
    "SampleRadiusSubgraphs": _crops,
    "SampleSegments": _drops,
    "NAGRestrictSize": _cap,
}


def _commutes(step: Any) -> bool:
    """Whether it makes no difference that the server's work comes before this step."""
    if name_of(step) == "NAGRemoveKeys":
        return set(step.keys) <= {"is_val"}
    return name_of(step) == "NAGCast"


def split_steps(steps: Sequence[Any], *, only_sizes: bool = False) -> tuple[Sampling, list[Any]]:
    """What the server is to do, and the steps that are left for the device."""
    served = ["NodeSize"] if only_sizes else list(_SERVED)
    arguments: dict[str, Any] = {}
    left = []
    may_follow, last = served, ""
    for step in steps:
        name = name_of(step)
        if name == "NAGSelectByKey":
            hint = " (datamodule.trainval=True needs none)" if step.key == "is_val" else ""
            _require(not hint, step, f"the server does not split a tile by a mask{hint}")
        reading = _SERVED[name](step) if name in served else None
        if reading is None:
            left.append(step)
            if may_follow and not _commutes(step):
                may_follow, last = [], name
        elif reading:
            _require(name in may_follow, step, f"the server cannot do it after {last}")
            arguments.update(reading)
            may_follow, last = served[served.index(name) + 1 :], name
    return Sampling(per="batch", **arguments), left
