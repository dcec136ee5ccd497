from __future__ import annotations

from dataclasses import asdict, fields
from difflib import get_close_matches
from typing import Any

from sparsefeed._base.compat import dataclass
from sparsefeed._base.errors import InvalidArgumentError

# Other tools' rules are for `keep`, and the words in a name tell which example to give.
_KEEP_BY_WORDS = {
    "min score": "abs(score) >= 50",
    "min eval": "abs(score) >= 50",
    "score": "abs(score) <= 3000",
    "eval": "abs(score) <= 3000",
    "max ply": "ply <= 200",
    "ply": "ply >= 16",
    "max piece": "pieces <= 24",
    "piece": "pieces >= 4",
    "check": "not in_check",
    "captur": "not (capture or promotion)",
    "tactical": "not (capture or promotion)",
    "castl": "not castling",
    "": "ply >= 16 and abs(score) <= 3000",
}


class UnknownKeywordError(InvalidArgumentError, TypeError):
    """A TypeError too, as any other keyword is that a function does not take."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Filter:
    """nnue-pytorch's rules for which positions to keep. docs/filters.md lists them.

    A setting left at None has the default of the stream's convention, so `Filter()` filters as that
    trainer does out of the box. For rules of your own, give the stream a `keep`.
    """

    filtered: bool | None = None
    random_fen_skipping: int | None = None
    wld_filtered: bool | None = None
    early_fen_skipping: int | None = None
    soft_early_fen_skipping: int | None = None
    simple_eval_skipping: int | None = None
    param_index: int | None = None
    pc_y0: float | None = None
    pc_y1: float | None = None
    pc_y2: float | None = None
    pc_y3: float | None = None
    pc_y4: float | None = None
    ply_x1: float | None = None
    ply_y1: float | None = None
    ply_x2: float | None = None
    ply_y2: float | None = None
    ply_x3: float | None = None
    ply_y3: float | None = None
    ply_x4: float | None = None
    ply_y4: float | None = None
    skip_no_score: bool | None = None
    skip_placeholder_zero: bool | None = None
    balance_piece_counts: bool | None = None

    def __new__(cls, *_: Any, **settings: Any) -> Filter:
        names = [field.name for field in fields(cls)]
        for name in settings:
            if name not in names:
                raise UnknownKeywordError(f"Filter has no setting {name}; {_advice(name, names)}")
        return super().__new__(cls)

    @classmethod
    def keep_all(cls) -> Filter:
        """A filter with every rule off. It keeps even positions with the score 32002, "none"."""
        return cls(
            filtered=False,
            wld_filtered=False,
            soft_early_fen_skipping=0,
            skip_no_score=False,
            skip_placeholder_zero=False,
            balance_piece_counts=False,
        )

    def __repr__(self) -> str:
        given = (f"{name}={value!r}" for name, value in asdict(self).items() if value is not None)
        return f"Filter({', '.join(given)})"


def _advice(name: str, names: list[str]) -> str:
    if name in ("keep", "balance"):
        return f"give {name}= to the stream, beside the filter"
    if close := get_close_matches(name, names, 1, cutoff=0.8):
        return f"did you mean {close[0]}?"
    example = next(
        keep
        for words, keep in _KEEP_BY_WORDS.items()
        if all(word in name for word in words.split())
    )
    return f'any other rule is written as a keep, such as keep="{example}"'
