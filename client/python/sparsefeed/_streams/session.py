"""The calls of one stream, carried on through the loss of servers."""

from __future__ import annotations

import random
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from google.protobuf.message import Message

from sparsefeed._base.errors import (
    Error,
    ForbiddenError,
    InvalidArgumentError,
    LimitError,
    MismatchError,
    NotFoundError,
    ServerError,
    UnavailableError,
)
from sparsefeed._connection.channel import Call, Connection, OrderGoneError, Query
from sparsefeed._connection.frames import Event, RawBatch
from sparsefeed._connection.servers import Servers
from sparsefeed._streams.call_requests import CallRequests, ServerOrder
from sparsefeed._streams.progress import ProgressLog
from sparsefeed._streams.unfit_replicas import UnfitReplicas
from sparsefeed._streams.waits import Waits
from sparsefeed.v1 import operations_pb2, stream_pb2

_FIRST_DELAY = 0.05
_LONGEST_DELAY = 2.0
_MOST_REOPENINGS = 3

# What a server says that is older than Reading.report_progress.
_PROGRESS_UNKNOWN = (
    f"does not know field {stream_pb2.Reading.REPORT_PROGRESS_FIELD_NUMBER} "
    f"of {stream_pb2.Reading.DESCRIPTOR.full_name}"
)


@dataclass
class _CallState:
    keyed_by: ServerOrder | None = None  # the order whose key the request has
    asked_for_progress: bool = False
    admitted: bool = False  # the server has sent Opened


def _may_be_the_replicas_fault(state: _CallState, error: Error) -> bool:
    if isinstance(error, ForbiddenError) and str(error).startswith("stopped by "):
        return False
    if isinstance(error, MismatchError):
        return not state.admitted  # a later one says that a file has changed under the run
    return isinstance(error, (NotFoundError, ForbiddenError, ServerError))


class Session:
    """What the calls of one stream, or the attempts at a single call, have in common.

    It belongs to one thread, but any may close it.
    """

    def __init__(
        self, servers: Servers, method: str, request: Message, reconnect_timeout: float
    ) -> None:
        self.servers = servers
        self.request: Any = request
        self.resumable = "reading" in request.DESCRIPTOR.fields_by_name  # not a single call
        self.opened: stream_pb2.Opened | None = None
        self.on_refusal: Callable[[], None] = lambda: None
        self.waits = Waits()
        self._name = secrets.token_hex(16) if self.resumable else None
        self._method = method
        self._requests = CallRequests(request) if self.resumable else None
        self._reconnect_timeout = reconnect_timeout
        self._failing_since: float | None = None
        self._was_refused = False  # the last failure was that of a full server
        self._reopenings = 0  # since the last batch
        self._closed = threading.Event()
        self._lock = threading.Lock()
        self._calls: dict[Call, _CallState] = {}
        self._orders: dict[Connection, ServerOrder] = {}
        self._reopening: set[Connection] = set()  # servers that have dropped the order
        # The servers that take reports of waiting. A report is cancelled unless it is kept.
        self._wait_reports: dict[Connection, Query | None] = {}
        self._progress = ProgressLog()
        self._unfit = UnfitReplicas(servers)

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            for call in self._calls:
                call.cancel()

    def pick(self, work: object) -> Connection:
        return self.servers.pick(work, self._unfit)

    def avoids(self, connection: Connection) -> bool:
        return self.servers.is_down(connection) or connection in self._unfit

    def is_opening_on(self, connection: Connection) -> bool:
        """Whether a call has the server open the stream's files, and its key is still to come."""
        if connection in self._orders and connection not in self._reopening:
            return False
        return any(
            call.connection is connection and not state.admitted and state.keyed_by is None
            for call, state in self._calls.items()
        )

    def start_call(self, connection: Connection, changes: dict[str, Any]) -> Call:
        """Starts a call with these changes to the request's `reading`."""
        if self._requests is None:
            state, request = _CallState(), self.request.SerializeToString()
        else:
            order = self._orders.get(connection)
            state = _CallState(order if order and order.key else None, connection.knows_progress)
            request = self._requests.serialize(
                changes, order, report_progress=state.asked_for_progress
            )
        with self._lock:
            if self._closed.is_set():
                raise Error("the stream is closed")
            call = connection.start(self._method, request, stream=self._name)
            self._calls[call] = state
        return call

    def end_call(self, call: Call) -> None:
        with self._lock:
            self._calls.pop(call, None)
        call.cancel()

    def note(self, call: Call, event: Event) -> bool:
        """Returns whether the event is news for the stream's reader."""
        if isinstance(event, stream_pb2.Opened):
            return self._note_opened(call, event)
        if isinstance(event, stream_pb2.Progress):
            self._progress.note(event)
            # A server that opens the files and then refuses or dies, each time, must still be
            # given up.
            may_reopen = not self._was_refused and self._reopenings < _MOST_REOPENINGS
            if self._failing_since is not None and may_reopen:
                self._failing_since = None
                self._reopenings += 1
            return False
        if isinstance(event, (RawBatch, int)):
            self._failing_since, self._was_refused, self._reopenings = None, False, 0
            self._unfit.note_success(call.connection)
            self._report_wait()
        return True

    def recover(self, call: Call, error: Error) -> None:
        """Returns when it is time to try the call again, or raises."""
        state = self._calls[call]
        self.end_call(call)
        if self._closed.is_set():
            raise Error("the stream is closed") from None
        if self._can_repeat_in_another_form(call.connection, state, error):
            return
        if isinstance(error, ForbiddenError) and call.connection.renew_token(call.token):
            return
        if len(self.servers) > 1 and _may_be_the_replicas_fault(state, error):
            self._unfit.add(call.connection, error)
            return
        # A full server turns away a new stream for good, but one that is under way may wait.
        refused = isinstance(error, LimitError) and self.opened is not None and not state.admitted
        self._was_refused = refused
        if refused:
            self.on_refusal()
        elif not isinstance(error, UnavailableError):
            raise error
        self._back_off(call.connection, error)

    def _note_opened(self, call: Call, opened: stream_pb2.Opened) -> bool:
        state = self._calls[call]
        state.admitted = True
        if opened.stream_number:
            self._wait_reports.setdefault(call.connection)
        if self._requests is not None and state.keyed_by is None:
            witness = list(opened.identity.witness)
            self._orders[call.connection] = ServerOrder(opened.order_key, witness)
            self._reopening.discard(call.connection)
        if self.opened is not None:
            return False
        self.opened = opened
        if self._requests is not None:
            self._requests.resume_from(opened.identity)
        return True

    def _report_wait(self) -> None:
        if (totals := self.waits.due_report()) is None:
            return
        report = operations_pb2.WaitReport(
            stream=self._name, seconds=totals[0], waited_seconds=totals[1]
        ).SerializeToString()
        for connection, last in self._wait_reports.items():
            if (last is None or last.done()) and not self.avoids(connection):
                with suppress(ValueError):  # the channel has just been closed
                    self._wait_reports[connection] = connection.ask("ReportWait", report)

    def _can_repeat_in_another_form(
        self, connection: Connection, state: _CallState, error: Error
    ) -> bool:
        """Drops what the server could not use from later requests, if that was the error."""
        if isinstance(error, OrderGoneError) and state.keyed_by is not None:
            # Several calls can fail for one loss, and an earlier one may have got a new key.
            if self._orders[connection] is state.keyed_by:
                self._orders[connection] = ServerOrder("", state.keyed_by.witness)
                self._reopening.add(connection)
            return True
        is_unknown = isinstance(error, InvalidArgumentError) and _PROGRESS_UNKNOWN in str(error)
        if is_unknown and state.asked_for_progress:
            connection.knows_progress = False
            return True
        return False

    def _back_off(self, connection: Connection, error: Error) -> None:
        now = time.monotonic()
        if self._failing_since is None:
            self._failing_since = now
        waited, limit = now - self._failing_since, self._reconnect_timeout
        if self.servers.mark_down(connection, self._unfit) and waited <= limit + _LONGEST_DELAY:
            return
        # What the others have said is probably what the missing replica would say of a new stream.
        said = self._unfit.most_telling()
        if said is not None and self.opened is None and waited >= min(limit, _LONGEST_DELAY):
            raise type(said)(f"{said} (and {error})") from None
        if waited >= limit:
            others = "" if said is None else f"; another replica says: {said}"
            raise type(error)(f"{error} (gave up after {waited:.0f} s){others}") from None
        # Each wait is a share of the time so far, and is spread so that ranks don't come as one.
        delay = min(max(waited / 2, _FIRST_DELAY), _LONGEST_DELAY) * random.uniform(0.5, 1)
        self._closed.wait(min(delay, limit - waited))


class ResumableCall:
    """One request to the server that `work` falls to, repeated from wherever it breaks off.

    It starts at once, unless that server is still opening the files for another call of the stream.
    It then starts with that call's key, or at the latest when it is read.
    """

    def __init__(self, session: Session, work: object = None, **changes: Any) -> None:
        self._session = session
        self._work = work
        self._changes = changes
        self._call: Call | None = None
        self.keep_going()

    def __iter__(self) -> Iterator[Event]:
        session = self._session
        while True:
            if self._call is None:
                self._call = session.start_call(session.pick(self._work), self._changes)
            call = self._call
            try:
                for event in call:
                    if isinstance(event, RawBatch) and session.resumable:
                        self._changes["start"] = event.next
                        if session.request.reading.HasField("limit"):
                            left = self._changes.get("limit", session.request.reading.limit)
                            self._changes["limit"] = left - event.all_items
                        if "batch_limit" in self._changes:
                            self._changes["batch_limit"] -= 1
                    if session.note(call, event):
                        yield event
            except Error as error:
                self._call = None
                session.recover(call, error)
            else:
                self.cancel()
                return

    def keep_going(self) -> None:
        """For a call that is not being read: starts it, or moves it off a server that has gone."""
        if self._call is not None and self._session.avoids(self._call.connection):
            self.cancel()
        if self._call is None:
            connection = self._session.pick(self._work)
            if not self._session.is_opening_on(connection):
                self._call = self._session.start_call(connection, self._changes)

    def cancel(self) -> None:
        call, self._call = self._call, None
        if call is not None:
            self._session.end_call(call)
