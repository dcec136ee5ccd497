"""What every kind of request needs from a client."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from multiprocessing.context import get_spawning_popen
from typing import Any, TypeVar

from google.protobuf.message import Message

from sparsefeed._base.errors import Error, InvalidArgumentError
from sparsefeed._connection.frames import RawBatch
from sparsefeed._connection.private_server import PrivateServer
from sparsefeed._connection.servers import Servers
from sparsefeed._streams.release_1_parts import Release1Parts
from sparsefeed._streams.replica_router import JoinPieces
from sparsefeed._streams.session import Session
from sparsefeed._streams.stream import Stream, single_batch
from sparsefeed.v1 import stream_pb2

T = TypeVar("T")


class ClientBase:
    """Holds a client's servers and streams. Each kind of data adds its methods in a subclass."""

    def __init__(
        self, servers: Servers, reconnect_timeout: float, private: PrivateServer | None = None
    ) -> None:
        self._reconnect_timeout = reconnect_timeout
        self._streams: weakref.WeakSet[Stream[Any]] = weakref.WeakSet()
        self._parts = Release1Parts()
        self._use(servers, private)

    def close(self) -> None:
        """Closes the client's connections and its streams."""
        for stream in list(self._streams):
            stream.close()
        self._servers.close()
        self._close_servers()

    def __reduce__(self) -> tuple[Any, ...]:
        """A process that is being spawned connects for itself."""
        # Any other pickle may be stored, as in a checkpoint, and must not hold the credentials.
        if get_spawning_popen() is None:
            raise Error(
                "a sparsefeed client cannot be copied or stored. Keep it out of checkpoints and "
                "hyperparameters, and connect in each process that is already running"
            )
        return self._recipe()

    def _recipe(self) -> tuple[Callable[..., ClientBase], tuple[Any, ...]]:
        """A function and its arguments that make this client again."""
        return type(self), (self._require_open(), self._reconnect_timeout)

    def _use(self, servers: Servers, private: PrivateServer | None) -> None:
        self._servers = servers
        # Streams hold the servers, so they keep working after their client is collected.
        self._close_servers = weakref.finalize(
            servers, private.release if private else lambda: None
        )

    def _require_open(self) -> Servers:
        if not self._close_servers.alive:
            raise Error("the client is closed")
        return self._servers

    def _call(self, method: str, request: Message) -> tuple[stream_pb2.Opened, RawBatch]:
        return single_batch(self._session(method, request))

    def _session(self, method: str, request: Message) -> Session:
        return Session(self._require_open(), method, request, self._reconnect_timeout)

    def _stream(
        self,
        method: str,
        request: Message,
        decode: Callable[[stream_pb2.Opened, RawBatch], T],
        *,
        prefetch: int,
        join: JoinPieces | None = None,
        counted: int | None = None,
    ) -> Stream[T]:
        if prefetch < 1:
            raise InvalidArgumentError(f"prefetch is {prefetch}; it must be at least 1")
        self._parts.prepare(request)
        session = self._session(method, request)
        stream = Stream(session, decode, prefetch=prefetch, join=join, counted=counted)
        self._parts.note(request, stream)
        self._streams.add(stream)
        return stream
