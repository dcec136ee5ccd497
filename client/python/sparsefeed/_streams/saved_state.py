"""A stream's saved state. docs/order.md describes the format, which is a stored one."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from sparsefeed._base.errors import InvalidArgumentError, MismatchError
from sparsefeed.v1 import stream_pb2

_VERSION = 2


class Place(NamedTuple):
    window: int
    offset: int
    counted: int | None = None  # the items of all ranks so far, for a stream with a limit


def save(identity: stream_pb2.Identity, place: Place) -> dict[str, Any]:
    return {
        "version": _VERSION,
        "order_version": identity.order_version,
        "settings": dict(sorted(identity.settings.items())),
        # As text, for JSON readers that hold numbers in 53 bits.
        "files": [[f"{file_id:016x}" for file_id in source.ids] for source in identity.sources],
        "names": [list(source.names) for source in identity.sources],
        "window": place.window,
        "offset": place.offset,
        **({} if place.counted is None else {"counted": place.counted}),
    }


def counted_in(state: Mapping[str, Any] | None) -> int:
    with _as_state():
        counted = 0 if state is None else operator.index(state.get("counted", 0))
        if counted < 0:
            raise ValueError("counted is negative")
        return counted


def epoch_of(state: Mapping[str, Any] | None) -> int:
    return 0 if state is None else int(_identity(state).settings.get("epoch", "0"))


def start_of_epoch(epoch: int, earlier: Mapping[str, Any] | None) -> dict[str, Any]:
    """A state that starts that epoch on today's files, with the defaults of an earlier state."""
    identity = stream_pb2.Identity() if earlier is None else _identity(earlier)
    del identity.sources[:]
    identity.settings["epoch"] = str(epoch)
    return save(identity, Place(0, 0))


def restore(state: Mapping[str, Any], reading: stream_pb2.Reading) -> None:
    reading.resume.CopyFrom(_identity(state))
    with _as_state():
        reading.start.window = state["window"]
        reading.start.offset = state["offset"]


def _identity(state: Mapping[str, Any]) -> stream_pb2.Identity:
    with _as_state():
        if state["version"] not in range(1, _VERSION + 1):
            raise MismatchError(
                f"cannot resume: the state has version {state['version']}, and this client knows "
                f"versions up to {_VERSION}; upgrade it"
            )
        identity = stream_pb2.Identity(order_version=state["order_version"])
        identity.settings.update(state["settings"])
        for number, ids in enumerate(state["files"]):
            identity.sources.add(
                ids=[int(file_id, 16) for file_id in ids],
                names=state["names"][number] if state["version"] > 1 else [],
            )
        return identity


@contextmanager
def _as_state() -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InvalidArgumentError(
            f"resume is not what a stream's state_dict() returned ({error!r})"
        ) from None
