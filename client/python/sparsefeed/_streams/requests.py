"""The fields that the requests of all streams have: files, part, rank and saved state."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from typing import Any, Literal

from sparsefeed._base.arguments import PathLike, argument, choice, message
from sparsefeed._base.compat import TypeAlias
from sparsefeed._base.errors import InvalidArgumentError
from sparsefeed._base.launcher import rank_and_world_size
from sparsefeed._streams import saved_state
from sparsefeed.v1 import stream_pb2

Patterns: TypeAlias = "PathLike | Sequence[PathLike]"
# The keys of a mapping are Patterns.
Files: TypeAlias = "Patterns | Mapping[Any, float]"
PartName: TypeAlias = Literal["train", "val", "test"]
OnDamage: TypeAlias = Literal["warn", "error"]
Even: TypeAlias = Literal["pad", "spread"]

# Set while a dataset opens its stream, which it may do through any function of the user's.
for_dataset = ContextVar("for_dataset", default=False)


def sources(files: Files) -> list[stream_pb2.Source]:
    def source(patterns: Patterns, weight: float | None) -> stream_pb2.Source:
        with argument("files", patterns):
            listed = [patterns] if isinstance(patterns, (str, os.PathLike)) else list(patterns)
            names = [os.fspath(pattern) for pattern in listed]
        return message(stream_pb2.Source, patterns=names, weight=weight, last=_last(listed))

    if isinstance(files, Mapping):
        return [source(patterns, weight) for patterns, weight in files.items()]
    return [source(files, None)]


def tile_sources(files: Files) -> list[stream_pb2.Source]:
    """The same for HDF5 files, to which a Source's rules for positions cannot apply."""
    found = sources(files)
    for patterns in files if isinstance(files, Mapping) else [files]:
        for pattern in [patterns] if isinstance(patterns, (str, os.PathLike)) else patterns:
            if any(getattr(pattern, rule, None) is not None for rule in ("filter", "keep")):
                raise InvalidArgumentError(f"{pattern!r}: filter and keep are only for positions")
    return found


def _last(patterns: Sequence[PathLike]) -> list[int] | None:
    """Each Source's `last`, or None if no pattern has one."""
    counts = [getattr(pattern, "last", None) for pattern in patterns]
    if 0 in counts:
        raise InvalidArgumentError("last is 0; it must be at least 1")
    return [count or 0 for count in counts] if any(counts) else None


def part(name: PartName | None, split: Sequence[float] | None) -> stream_pb2.Part | None:
    return (
        None if name is None and split is None else message(stream_pb2.Part, name=name, split=split)
    )


def even_or_default(even: Even | None, in_dataset: Even, *, cyclic: bool) -> Even | None:
    """A trainer cannot step over an empty batch, as a loop over a plain stream can."""
    return in_dataset if even is None and not cyclic and for_dataset.get() else even


def reading(
    *,
    batch_size: int,
    rank: int | None,
    world_size: int | None,
    drop_last: bool,
    even: Even | None,
    on_damage: OnDamage,
    resume: Mapping[str, Any] | None,
) -> stream_pb2.Reading:
    rank, world_size = rank_and_world_size(rank, world_size)
    policies = {
        "warn": stream_pb2.Reading.ON_DAMAGE_WARN,
        "error": stream_pb2.Reading.ON_DAMAGE_ERROR,
    }
    endings = {"pad": stream_pb2.Reading.EVEN_PAD, "spread": stream_pb2.Reading.EVEN_SPREAD}
    result = message(
        stream_pb2.Reading,
        batch_size=batch_size,
        rank=rank,
        world_size=world_size,
        drop_last=drop_last,
        even=None if even is None else choice("even", even, endings),
        on_damage=choice("on_damage", on_damage, policies),
    )
    if resume is not None:
        saved_state.restore(resume, result)
    return result
