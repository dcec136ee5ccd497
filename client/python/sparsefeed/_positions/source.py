from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import fields
from itertools import chain
from typing import Any, Literal

from sparsefeed._base.arguments import PathLike, message
from sparsefeed._base.compat import KW_ONLY, dataclass
from sparsefeed._base.errors import InvalidArgumentError
from sparsefeed._positions.filter import Filter
from sparsefeed._positions.rules import expression, filter_message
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
        last: Take only this many of the pattern's files: the last ones by name.
        filter, keep: For a weighted source, each in place of the stream's.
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
    last: int | None = None
    filter: Filter | None = None
    keep: str | None = None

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


def _patterns_by_source(files: Files) -> list[Sequence[PathLike]]:
    return [
        [patterns] if isinstance(patterns, (str, os.PathLike)) else patterns
        for patterns in (files if isinstance(files, Mapping) else [files])
    ]


def interpretations(files: Files) -> dict[str, positions_pb2.Interpretation]:
    """How each Source is read, by pattern. The shape of `files` must have been checked."""
    known = positions_pb2.Interpretation.DESCRIPTOR.fields_by_name
    found: dict[str, dict[str, Any]] = {}
    for pattern in chain.from_iterable(_patterns_by_source(files)):
        options = {name: value for name, value in _options(pattern).items() if name in known}
        if found.setdefault(os.fspath(pattern), options) != options:
            raise InvalidArgumentError(
                f"{os.fspath(pattern)!r} is given twice, with different options"
            )
    return {
        pattern: message(positions_pb2.Interpretation, **options)
        for pattern, options in found.items()
        if options
    }


def source_rules(files: Files) -> list[positions_pb2.SourceRules]:
    """Each source's own filter and keep, or none if no source has any. Likewise."""
    rules = []
    for patterns in _patterns_by_source(files):
        given = [
            (options.get("filter"), options.get("keep")) for options in map(_options, patterns)
        ]
        its_filter, keep = given[0] if given else (None, None)
        if any(each != given[0] for each in given):
            raise InvalidArgumentError(
                f"{os.fspath(patterns[0])!r} and the patterns beside it are one source, but differ "
                "in their filter or keep; give each a weight, as in {source: 1, other: 1}"
            )
        rules.append(
            positions_pb2.SourceRules(
                filter=filter_message(its_filter),
                keep=None if keep is None else expression("keep", keep),
            )
        )
    return rules if any(each.ListFields() for each in rules) else []
