"""A stream's saved state. docs/order.md describes the format, which is a stored one."""

from collections.abc import Mapping
from typing import Any

from sparsefeed._errors import InvalidArgumentError, MismatchError
from sparsefeed._frames import Cursor
from sparsefeed.v1 import stream_pb2

_VERSION = 1


def save(identity: stream_pb2.Identity, cursor: Cursor) -> dict[str, Any]:
    return {
        "version": _VERSION,
        "order_version": identity.order_version,
        "settings": dict(sorted(identity.settings.items())),
        # As text, for JSON readers that hold numbers in 53 bits.
        "files": [[f"{file_id:016x}" for file_id in source.ids] for source in identity.sources],
        "window": cursor.window,
        "offset": cursor.offset,
    }


def restore(state: Mapping[str, Any], reading: stream_pb2.Reading) -> None:
    try:
        if state["version"] != _VERSION:
            raise MismatchError(
                f"cannot resume: the state has version {state['version']}, and this client knows "
                f"version {_VERSION}; upgrade it"
            )
        reading.resume.order_version = state["order_version"]
        reading.resume.settings.update(state["settings"])
        for ids in state["files"]:
            reading.resume.sources.add(ids=[int(file_id, 16) for file_id in ids])
        reading.start.window = state["window"]
        reading.start.offset = state["offset"]
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InvalidArgumentError(
            f"resume is not what a stream's state_dict() returned ({error!r})"
        ) from None
