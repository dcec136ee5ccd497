import os
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, Literal

from sparsefeed._base.arguments import PathLike, message
from sparsefeed._base.errors import InvalidArgumentError
from sparsefeed._streams.requests import Files
from sparsefeed.v1 import positions_pb2


@dataclass(frozen=True, repr=False)
class Source:
    """A path or glob of position files, and what their bytes do not say. It goes where a path does.

    Attributes:
        format: Such as "marlinformat". By default it is detected.
        pawn: What a pawn is in the file's scores, for the filter. By default 208 in binpack, bin
            and plain, and 100 in the others.
        score_scale: Delivered scores are multiplied by this: 2.08 turns centipawns into
            Stockfish's units.
        score_view, result_view: Whose scores and results a text file has, if not the usual ones.
        round_results: Take a result such as 0.73 for the nearest of 0, 0.5 and 1.
        fill_move, fill_score, fill_ply, fill_result: What stands in where an entry has none. Score
            and result (1, 0 or -1) are for the side to move.
    """

    files: PathLike
    _: KW_ONLY
    format: str | None = None
    pawn: float | None = None
    score_scale: float | None = None
    score_view: Literal["white", "side_to_move"] | None = None
    result_view: Literal["white", "side_to_move"] | None = None
    round_results: bool | None = None
    fill_move: Literal["0000"] | None = None
    fill_score: int | None = None
    fill_ply: int | None = None
    fill_result: int | None = None

    def __fspath__(self) -> str:
        return os.fspath(self.files)

    def __repr__(self) -> str:
        given = "".join(f", {name}={value!r}" for name, value in _options(self).items())
        return f"Source({self.files!r}{given})"


def _options(pattern: PathLike) -> dict[str, Any]:
    if not isinstance(pattern, Source):
        return {}
    options = {field.name: getattr(pattern, field.name) for field in fields(pattern)[1:]}
    return {name: value for name, value in options.items() if value is not None}


def interpretations(files: Files) -> dict[str, positions_pb2.Interpretation]:
    """The options of each Source, by pattern. The shape of `files` must have been checked."""
    found: dict[str, dict[str, Any]] = {}
    for patterns in files if isinstance(files, Mapping) else [files]:
        for pattern in [patterns] if isinstance(patterns, str | os.PathLike) else patterns:
            if found.setdefault(os.fspath(pattern), _options(pattern)) != _options(pattern):
                raise InvalidArgumentError(
                    f"{os.fspath(pattern)!r} is given twice, with different options"
                )
    return {
        pattern: message(positions_pb2.Interpretation, **options)
        for pattern, options in found.items()
        if options
    }
