"""From keyword arguments to protobuf, with errors that name the argument."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextvars import ContextVar
from typing import Any, Literal, TypeAlias, TypeVar

from google.protobuf.message import Message

from sparsefeed import _state
from sparsefeed._errors import InvalidArgumentError
from sparsefeed._launcher import rank_and_world_size
from sparsefeed.v1 import stream_pb2

PathLike: TypeAlias = str | os.PathLike[str]
Patterns: TypeAlias = PathLike | Sequence[PathLike]
# The keys of a mapping are Patterns.
Files: TypeAlias = Patterns | Mapping[Any, float]
PartName: TypeAlias = Literal["train", "val", "test"]
OnDamage: TypeAlias = Literal["warn", "error"]
Even: TypeAlias = Literal["pad", "spread"]

# Set while a dataset opens its stream, which it may do through any function of the user's.
for_dataset = ContextVar("for_dataset", default=False)

M = TypeVar("M", bound=Message)
T = TypeVar("T")

# What protobuf and NumPy raise for a value that they cannot take.
_COMPLAINTS = (TypeError, ValueError, OverflowError)


class argument:  # noqa: N801 - as contextlib names its own
    """Turns their complaints about a value into ours."""

    def __init__(self, name: str, value: object) -> None:
        self._name = name
        self._value = value

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, _COMPLAINTS) and not isinstance(error, InvalidArgumentError):
            raise InvalidArgumentError(
                f"{self._name} cannot be {self._value!r:.80}: {error}"
            ) from None


def message(kind: type[M], **fields: Any) -> M:
    """A field that is None stays unset."""
    try:
        return kind(**fields)
    except _COMPLAINTS as complaint:
        for name, value in fields.items():
            with argument(name, value):
                kind(**{name: value})
        # Only an iterator, which is spent by now, can fail once and then pass.
        spent = " or ".join(name for name, value in fields.items() if isinstance(value, Iterator))
        raise InvalidArgumentError(f"{spent} has a bad item: {complaint}") from None


def choice(name: str, value: str, options: Mapping[str, T]) -> T:
    if value not in options:
        raise InvalidArgumentError(f"{name} is {value!r}; use {' or '.join(map(repr, options))}")
    return options[value]


def sources(files: Files) -> list[stream_pb2.Source]:
    def source(patterns: Patterns, weight: float | None) -> stream_pb2.Source:
        with argument("files", patterns):
            listed = [patterns] if isinstance(patterns, str | os.PathLike) else patterns
            names = [os.fspath(pattern) for pattern in listed]
        return message(stream_pb2.Source, patterns=names, weight=weight)

    if isinstance(files, Mapping):
        return [source(patterns, weight) for patterns, weight in files.items()]
    return [source(files, None)]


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
        _state.restore(resume, result)
    return result
