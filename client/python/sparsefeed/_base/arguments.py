"""From keyword arguments to protobuf, with errors that name the argument."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from google.protobuf.message import Message

from sparsefeed._base.compat import TypeAlias
from sparsefeed._base.errors import InvalidArgumentError

PathLike: TypeAlias = "str | os.PathLike[str]"

M = TypeVar("M", bound=Message)
T = TypeVar("T")

# What protobuf and NumPy raise for a value that they cannot take.
_COMPLAINTS = (TypeError, ValueError, OverflowError)


class argument:  # noqa: N801 - as contextlib names its own
    """Turns protobuf's and NumPy's errors about a value into an InvalidArgumentError."""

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
    """Builds a protobuf message. A field that is None stays unset."""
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
