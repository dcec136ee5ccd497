"""One stream from several servers, which prepare its windows side by side."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence

from sparsefeed._base.compat import TypeAlias
from sparsefeed._base.errors import ServerError
from sparsefeed._connection.frames import Arrays, Cursor, Event, RawBatch
from sparsefeed._streams.session import ResumableCall, Session
from sparsefeed.v1 import stream_pb2

# Makes one batch of its consecutive pieces.
JoinPieces: TypeAlias = "Callable[[Sequence[Arrays]], Arrays]"

# Hashing is uneven over a short stretch, so one call each would leave servers idle.
_AHEAD_PER_SERVER = 2
# A batch across more windows than this is left to one server.
_MOST_PIECES = 8
# A call costs more CPU than a small batch does, so one call asks for a run of them. A server makes
# up to 32 batches ahead: a longer run would wait for its reader while the other servers stand idle.
_LONGEST_RUN = 32
# What a run that is not being read yet may leave in this process's buffers.
_RUN_BYTES = 4 << 20


class ReplicaRouter:
    """Asks the replicas for a stream piece by piece, and gives the events of one server."""

    def __init__(
        self, session: Session, join: JoinPieces | None, start: Cursor, counted: int
    ) -> None:
        self._session = session
        self._join = join
        self._reading: stream_pb2.Reading = session.request.reading
        self._step = self._reading.batch_size * self._reading.world_size
        # With fewer items than this left after a batch, the server may cut that batch short.
        spreads = self._reading.even == stream_pb2.Reading.EVEN_SPREAD
        self._margin = self._reading.world_size if spreads else 0
        self._cursor = start
        # Of all ranks' items, how many the stream's limit leaves.
        self._left = self._reading.limit - counted if self._reading.HasField("limit") else None
        self._windows: int | None = None
        self._held: dict[int, ResumableCall] = {}
        self._sizes: dict[int, int] = {}
        self._farthest_needed = 0
        session.on_refusal = self._give_up_look_ahead

    def __iter__(self) -> Iterator[Event]:
        # This tells the stream's shape, and the files that all later calls must agree on.
        yield from ResumableCall(self._session, self._cursor.window, batch_limit=0)
        opened = self._session.opened
        assert opened is not None
        self._windows = opened.windows if opened.HasField("windows") else None
        if opened.HasField("uniform_window_size"):
            yield from self._route_batches(opened.uniform_window_size)
        else:
            yield from self._route_windows()

    def _give_up_look_ahead(self) -> None:
        for window in [window for window in self._held if window > self._farthest_needed]:
            self._held.pop(window).cancel()

    def _ahead(self) -> int:
        return _AHEAD_PER_SERVER * len(self._session.servers)

    def _route_batches(self, window_size: int) -> Iterator[Event]:
        """Asks each server for runs of consecutive batches, which grow while those are small."""
        item = self._cursor.window * window_size + self._cursor.offset
        end = None if self._windows is None else self._windows * window_size
        calls: deque[ResumableCall] = deque()
        run = 1
        while True:
            while len(calls) < self._ahead() and (end is None or item < end):
                start = Cursor(*divmod(item, window_size))
                count = run if end is None else min(run, (end - item - self._margin) // self._step)
                if end is not None and count < 1:
                    # How the ranks share the stream's end is left to one server.
                    calls.append(ResumableCall(self._session, start, start=start))
                    item = end
                else:
                    calls.append(
                        ResumableCall(self._session, start, start=start, batch_limit=count)
                    )
                    item += count * self._step
            if not calls:
                return
            for call in calls:
                call.keep_going()
            largest = 1
            for event in calls.popleft():
                if isinstance(event, RawBatch):
                    largest = max(largest, sum(array.nbytes for array in event.arrays.values()))
                yield event
            run = max(1, min(2 * run, _LONGEST_RUN, _RUN_BYTES // largest))

    def _route_windows(self) -> Iterator[Event]:
        while self._cursor.window != self._windows and self._left != 0:
            size = yield from self._size_of(self._cursor.window)
            if whole := max(0, size - self._cursor.offset) // self._step:
                yield from self._take(whole)
            elif not (yield from self._take_across_windows()):
                return
            for window in [window for window in self._held if window < self._cursor.window]:
                self._held.pop(window).cancel()
                self._sizes.pop(window, None)

    def _size_of(self, window: int) -> Generator[Event, None, int]:
        self._farthest_needed = max(self._farthest_needed, window)
        last = window + self._ahead()
        for coming in range(window, last if self._windows is None else min(last, self._windows)):
            if coming in self._held:
                self._held[coming].keep_going()
            else:
                start = Cursor(coming, 0)
                self._held[coming] = ResumableCall(
                    self._session, coming, start=start, hold_window=True
                )
        if window in self._sizes:
            return self._sizes[window]
        for event in self._held[window]:
            if isinstance(event, int):
                return self._sizes.setdefault(window, event)
            yield event
        raise ServerError(f"the server did not give the size of window {window}")

    def _take(self, batches: int) -> Generator[Event, None, bool]:
        """Takes batches from the server of the cursor's window. Returns whether any came."""
        start = self._cursor
        limit = {} if self._left is None else {"limit": self._left}
        call = ResumableCall(self._session, start.window, start=start, batch_limit=batches, **limit)
        for event in call:
            if isinstance(event, RawBatch):
                self._move_past(event)
            yield event
        return self._cursor != start

    def _move_past(self, batch: RawBatch) -> None:
        self._cursor = batch.next
        if self._left is not None:
            self._left -= batch.all_items

    def _take_across_windows(self) -> Generator[Event, None, bool]:
        """Joins this rank's part of the next batch from the servers that have its windows."""
        if self._join is None or (
            self._left is not None and self._left < self._step + self._margin
        ):
            return (yield from self._take(1))
        spans: list[tuple[Cursor, int]] = []
        cursor, total = self._cursor, 0
        while total < self._step and cursor.window != self._windows:
            if len(spans) == _MOST_PIECES:
                return (yield from self._take(1))
            left = (yield from self._size_of(cursor.window)) - cursor.offset
            count = min(left, self._step - total)
            spans.append((cursor, count))
            total += count
            cursor = (
                Cursor(cursor.window, cursor.offset + count)
                if count < left
                else Cursor(cursor.window + 1, 0)
            )
        # How the ranks share the stream's end is left to one server.
        may_end = self._windows is not None and left - count < self._margin
        if total < self._step or may_end:
            return (yield from self._take(1))

        calls = self._ask_for_own_part(spans)
        # The server also knows how to refuse a bad cursor.
        if not calls:
            return (yield from self._take(1))
        pieces = []
        for event in (event for call in calls for event in call):
            if isinstance(event, RawBatch):
                pieces.append(event)
            else:
                yield event
        arrays = self._join([piece.arrays for piece in pieces])
        batch = RawBatch(arrays, sum(piece.items for piece in pieces), cursor, self._step)
        self._move_past(batch)
        yield batch
        return True

    def _ask_for_own_part(self, spans: list[tuple[Cursor, int]]) -> list[ResumableCall]:
        first = self._reading.rank * self._reading.batch_size
        last = first + self._reading.batch_size
        calls = []
        for start, count in spans:
            if count < 0:
                return []
            begin, end = max(first, 0), min(last, count)
            if begin < end:
                calls.append(
                    ResumableCall(
                        self._session,
                        start.window,
                        start=Cursor(start.window, start.offset + begin),
                        batch_size=end - begin,
                        rank=0,
                        world_size=1,
                        batch_limit=1,
                    )
                )
            first, last = first - count, last - count
        return calls
