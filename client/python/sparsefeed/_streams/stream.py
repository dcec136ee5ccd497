"""The iterator that users hold, and the thread that receives ahead for it."""

from __future__ import annotations

import threading
import warnings
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar

from sparsefeed._base.errors import DataWarning, Error
from sparsefeed._connection.channel import forked, refuse_fork
from sparsefeed._connection.frames import Cursor, Event, RawBatch
from sparsefeed._streams import saved_state
from sparsefeed._streams.replica_router import JoinPieces, ReplicaRouter
from sparsefeed._streams.saved_state import Place
from sparsefeed._streams.session import ResumableCall, Session
from sparsefeed.v1 import stream_pb2

T = TypeVar("T")
S = TypeVar("S", bound="Stream[Any]")

_MOST_REMEMBERED_WARNINGS = 10_000


def _events(session: Session, join: JoinPieces | None) -> Iterator[Event]:
    """A stream's events: from one call, until the server's DNS name gains replicas."""
    start = session.request.reading.start
    cursor = Cursor(start.window, start.offset)
    counted = 0
    if len(session.servers) == 1:
        call = ResumableCall(session)
        for event in call:
            yield event
            session.servers.refresh()
            if not isinstance(event, RawBatch):
                continue
            counted += event.all_items
            if len(session.servers) > 1:
                cursor = event.next
                call.cancel()
                break
        else:
            return
    yield from ReplicaRouter(session, join, cursor, counted)


class _Prefetcher:
    """Receives events on a thread of its own, and does not keep its Stream alive."""

    def __init__(self, session: Session, events: Callable[[], Iterable[Event]], depth: int) -> None:
        self._session = session
        self._depth = depth
        self._changed = threading.Condition()
        self._ready: deque[Event] = deque()
        self._ending: BaseException | None = None
        threading.Thread(target=self._run, args=(events,), name="sparsefeed", daemon=True).start()

    def take(self) -> Event:
        """Raises StopIteration at the end, and any failure, again on every later call."""
        refuse_fork()
        with self._changed:
            self._changed.wait_for(lambda: self._ready or self._ending is not None)
            if not self._ready:
                assert self._ending is not None
                raise self._ending.with_traceback(None)
            self._changed.notify_all()
            return self._ready.popleft()

    def has_more(self) -> bool:
        with self._changed:
            return bool(self._ready) or self._ending is None

    def close(self) -> None:
        if forked():
            return
        with self._changed:
            self._ready.clear()
            self._ending = Error("the stream is closed")
            self._changed.notify_all()
        self._session.close()

    def abandon(self) -> None:
        """Closes for the garbage collector, whose thread may hold a lock that closing takes."""
        if threading.current_thread() is threading.main_thread():
            self.close()
        else:
            threading.Thread(target=self.close, daemon=True).start()

    def _run(self, events: Callable[[], Iterable[Event]]) -> None:
        ending: BaseException = StopIteration()
        try:
            for event in events():
                with self._changed:
                    if self._ending is not None:
                        return
                    self._ready.append(event)
                    self._changed.notify_all()
                    self._changed.wait_for(lambda: len(self._ready) < self._depth)
        except Exception as error:  # noqa: BLE001 - the reader's thread raises it
            # The traceback would hold the session, and so a private server, until a collection.
            ending = error.with_traceback(None)
            ending.__context__ = None
        self._session.close()
        with self._changed:
            self._ending = self._ending or ending
            self._changed.notify_all()


class Stream(Generic[T]):
    """An iterator of batches, received ahead in the background. Made by a Client."""

    def __init__(
        self,
        session: Session,
        decode: Callable[[stream_pb2.Opened, RawBatch], T],
        *,
        prefetch: int,
        join: JoinPieces | None = None,
        counted: int | None = None,
    ) -> None:
        """`counted` is what a stream with a limit has handed out before it was resumed."""
        self._decode = decode
        self._reading: stream_pb2.Reading = session.request.reading
        self._place = Place(self._reading.start.window, self._reading.start.offset, counted)
        self._warned: set[str] = set()
        self._waits = session.waits
        self._prefetcher = _Prefetcher(session, lambda: _events(session, join), prefetch)
        weakref.finalize(self, self._prefetcher.abandon)
        try:
            opened = self._take()
        except BaseException:
            self.close()
            raise
        assert isinstance(opened, stream_pb2.Opened)
        self._opened = opened

    @property
    def cyclic(self) -> bool:
        """Whether it has no end."""
        return not self._opened.HasField("windows") and self._place.counted is None

    @property
    def estimated_positions(self) -> int:
        """The size of one pass after the filter, summed over the sources that have a weight."""
        return round(sum(source.items for source in self._position_sources()))

    @property
    def passes(self) -> list[float]:
        """How far each source has come, in passes over its present files. It is an estimate."""
        windows = self._place.window - self._opened.first_window
        within = min(self._place.offset / max(self._opened.items_per_window, 1), 1)
        turns = (
            (source.first_turn + (windows + within) * source.turns_per_window, source.blocks)
            for source in self._position_sources()
        )
        return [round(turn / max(blocks, 1), 9) for turn, blocks in turns]

    @property
    def waited_seconds(self) -> float:
        """How long `next` has had to wait in all, not counting the first batch."""
        return self._waits.totals()[1]

    def state_dict(self) -> dict[str, Any]:
        """Where the stream stands after the last batch that it handed out, for `resume=`.

        It can be stored as JSON, and is the same on every rank.
        """
        return self._state_at(self._place)

    def close(self) -> None:
        self._prefetcher.close()

    def __iter__(self: S) -> S:
        return self

    def __next__(self) -> T:
        self._waits.begin()
        try:
            raw = self._take()
        finally:
            self._waits.end()
        assert isinstance(raw, RawBatch)
        counted = self._place.counted
        self._place = Place(*raw.next, None if counted is None else counted + raw.all_items)
        return self._decode(self._opened, raw)

    def __enter__(self: S) -> S:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return (
            f"<Stream of {self._opened.identity.settings['kind']}, "
            f"batch_size={self._reading.batch_size}, "
            f"rank {self._reading.rank} of {self._reading.world_size}, "
            f"at window {self._place.window}, offset {self._place.offset}, "
            f"waited {self.waited_seconds:.1f} s>"
        )

    def _state_at(self, place: Place) -> dict[str, Any]:
        return saved_state.save(self._opened.identity, place)

    def _position_sources(self) -> Sequence[stream_pb2.SourceOutline]:
        if not self._opened.sources:
            raise AttributeError(
                "only a stream of positions has this, and an older server lacks it"
            )
        return self._opened.sources

    def _take(self) -> Event:
        while isinstance(event := self._prefetcher.take(), DataWarning):
            # Each new call for a stream repeats what the last one said.
            if str(event) not in self._warned:
                if len(self._warned) == _MOST_REMEMBERED_WARNINGS:
                    self._warned.clear()
                self._warned.add(str(event))
                warnings.warn(event, stacklevel=3)
        return event


def single_batch(session: Session) -> tuple[stream_pb2.Opened, RawBatch]:
    """The answer to a call that is not a stream."""
    batch = None
    # With replicas, the same request goes to the same one, which may have its tile at hand.
    work = session.request.SerializeToString()[:256] if len(session.servers) > 1 else None
    try:
        for event in ResumableCall(session, work):
            if isinstance(event, DataWarning):
                warnings.warn(event, stacklevel=3)
            elif isinstance(event, RawBatch):
                batch = event
    finally:
        session.close()
    if batch is None or session.opened is None:
        raise Error("the server answered without a batch")
    return session.opened, batch
