from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from sparsefeed._base.arguments import argument


@dataclass(frozen=True, init=False)
class Balance:
    """Brings the piece counts toward a target, in place of a Filter's balancing.

    A position is kept with the chance `min(1, factor * target's share / measured share)`.

    Attributes:
        target: 33 numbers, for 0 to 32 pieces. Only their proportions matter.
        factor: A smaller one comes closer to the target, and keeps less.
    """

    target: tuple[float, ...]
    factor: float

    def __init__(self, target: Iterable[float], factor: float = 0.5) -> None:
        with argument("the balance's target", target):
            if isinstance(target, (dict, str)):
                raise TypeError("give a list of 33 numbers, for 0 to 32 pieces")
            object.__setattr__(self, "target", tuple(map(float, target)))
        with argument("the balance's factor", factor):
            object.__setattr__(self, "factor", float(factor))
