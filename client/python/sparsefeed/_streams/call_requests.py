"""The request of each call that a stream makes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sparsefeed._connection.frames import Cursor
from sparsefeed.v1 import stream_pb2


@dataclass(frozen=True, eq=False)
class ServerOrder:
    """What one server's Opened said about a stream's order, for later calls to that server."""

    key: str  # empty if the server gives none, or has since dropped the order
    witness: list[int]


class CallRequests:
    """Serializes a stream's request again and again, each time with another `reading`.

    Only a request without an order key costs work for each of the stream's files.
    """

    def __init__(self, request: Any) -> None:
        self._kind = type(request)
        self._resume: stream_pb2.Identity | None = None
        if request.reading.HasField("resume"):
            self._resume = request.reading.resume
        rest = self._kind()
        rest.CopyFrom(request)
        rest.reading.ClearField("resume")
        self._reading = stream_pb2.Reading()
        self._reading.CopyFrom(rest.reading)
        rest.ClearField("reading")
        self._without_reading: bytes = rest.SerializeToString()

    def resume_from(self, identity: stream_pb2.Identity) -> None:
        """Has all later calls agree on the files and settings of the first."""
        self._resume = identity

    def serialize(
        self, changes: Mapping[str, Any], order: ServerOrder | None, *, report_progress: bool
    ) -> bytes:
        request = self._kind()
        reading = request.reading
        reading.CopyFrom(self._reading)
        reading.report_progress = report_progress
        for name, value in changes.items():
            if isinstance(value, Cursor):
                cursor = getattr(reading, name)
                cursor.window, cursor.offset = value
            else:
                setattr(reading, name, value)
        if self._resume is not None and order is not None and order.key:
            reading.order_key = order.key
            reading.resume.order_version = self._resume.order_version
            reading.resume.settings.update(self._resume.settings)
        elif self._resume is not None:
            reading.resume.CopyFrom(self._resume)
            reading.resume.witness[:] = order.witness if order else []
        # Protobuf reads two messages in a row as one with the fields of both.
        serialized: bytes = self._without_reading + request.SerializeToString()
        return serialized
