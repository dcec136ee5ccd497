"""The calls of one stream, carried on through the loss of servers."""

import random
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from google.protobuf.message import Message

from sparsefeed._base.errors import Error, LimitError, UnavailableError
from sparsefeed._connection.channel import Call, Connection
from sparsefeed._connection.frames import Cursor, Event, RawBatch
from sparsefeed._connection.servers import Servers
from sparsefeed.v1 import stream_pb2

_FIRST_DELAY = 0.05
_LONGEST_DELAY = 2.0


class Session:
    """Belongs to one thread, but any may close it."""

    def __init__(
        self, servers: Servers, method: str, request: Message, reconnect_timeout: float
    ) -> None:
        self.servers = servers
        self.request: Any = request
        self.resumable = "reading" in request.DESCRIPTOR.fields_by_name  # not a single call
        self.opened: stream_pb2.Opened | None = None
        self._method = method
        self._reconnect_timeout = reconnect_timeout
        self._failing_since: float | None = None
        self._closed = threading.Event()
        self._lock = threading.Lock()
        self._calls: dict[Call, bool] = {}  # whether the server has let it in
        self._witnesses: dict[str, list[int]] = {}
        self.on_refusal: Callable[[], None] = lambda: None

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            for call in self._calls:
                call.cancel()

    def start_call(self, work: object, changes: dict[str, Any]) -> Call:
        """Starts a call on the server that `work` falls to, with changes to its `reading`."""
        connection = self.servers.pick(work)
        request = self._changed_request(connection, changes) if self.resumable else self.request
        with self._lock:
            if self._closed.is_set():
                raise Error("the stream is closed")
            call = connection.start(
                self._method, request.SerializeToString(), single=not self.resumable
            )
            self._calls[call] = False
        return call

    def end_call(self, call: Call) -> None:
        with self._lock:
            self._calls.pop(call, None)
        call.cancel()

    def note(self, call: Call, event: Event) -> bool:
        """Returns whether the event is news."""
        if isinstance(event, stream_pb2.Opened):
            self._calls[call] = True
            self._witnesses[call.connection.address] = list(event.identity.witness)
            if self.opened is not None:
                return False
            self.opened = event
        elif isinstance(event, RawBatch | int):
            self._failing_since = None
        return True

    def recover(self, call: Call, error: Error) -> None:
        """Returns when it is time to try again, or raises."""
        # A full server turns away a new stream for good, but one that is under way may wait.
        refused = (
            isinstance(error, LimitError) and self.opened is not None and not self._calls[call]
        )
        self.end_call(call)
        if self._closed.is_set():
            raise Error("the stream is closed") from None
        if refused:
            self.on_refusal()
        elif not isinstance(error, UnavailableError):
            raise error
        now = time.monotonic()
        if self._failing_since is None:
            self._failing_since = now
        waited = now - self._failing_since
        if (
            self.servers.mark_down(call.connection)
            and waited <= self._reconnect_timeout + _LONGEST_DELAY
        ):
            return
        if waited >= self._reconnect_timeout:
            raise type(error)(f"{error} (gave up after {waited:.0f} s)") from None
        # Each wait is a share of the time so far, and is spread so that ranks don't come as one.
        delay = min(max(waited / 2, _FIRST_DELAY), _LONGEST_DELAY) * random.uniform(0.5, 1)
        self._closed.wait(min(delay, self._reconnect_timeout - waited))

    def _changed_request(self, connection: Connection, changes: dict[str, Any]) -> Any:
        request = type(self.request)()
        request.CopyFrom(self.request)
        for name, value in changes.items():
            if isinstance(value, Cursor):
                getattr(request.reading, name).CopyFrom(stream_pb2.Cursor(**value._asdict()))
            else:
                setattr(request.reading, name, value)
        if self.opened is not None:
            request.reading.resume.CopyFrom(self.opened.identity)
            request.reading.resume.witness[:] = self._witnesses.get(connection.address, [])
        return request


class ResumableCall:
    """One request, which starts at once and is repeated from where it broke off."""

    def __init__(self, session: Session, work: object = None, **changes: Any) -> None:
        self._session = session
        self._work = work
        self._changes = changes
        self._call = session.start_call(work, changes)

    def __iter__(self) -> Iterator[Event]:
        while True:
            try:
                for event in self._call:
                    if isinstance(event, RawBatch) and self._session.resumable:
                        self._changes["start"] = event.next
                        if "batch_limit" in self._changes:
                            self._changes["batch_limit"] -= 1
                    if self._session.note(self._call, event):
                        yield event
            except Error as error:
                self._session.recover(self._call, error)
                self._call = self._session.start_call(self._work, self._changes)
            else:
                self.cancel()
                return

    def move_if_stranded(self) -> None:
        """Asks another server now, if another call has found this one's server gone."""
        if self._session.servers.is_down(self._call.connection):
            self.cancel()
            self._call = self._session.start_call(self._work, self._changes)

    def cancel(self) -> None:
        self._session.end_call(self._call)
