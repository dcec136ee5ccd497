"""What every kind of request needs from a client."""

import weakref
from collections.abc import Callable
from multiprocessing.context import get_spawning_popen
from typing import Any, TypeVar

from google.protobuf.message import Message

from sparsefeed._dealer import Join
from sparsefeed._errors import Error, InvalidArgumentError
from sparsefeed._frames import RawBatch
from sparsefeed._parts import PartKeeper
from sparsefeed._private_server import PrivateServer
from sparsefeed._servers import Servers
from sparsefeed._session import Session
from sparsefeed._stream import Stream, single_batch
from sparsefeed.v1 import stream_pb2

T = TypeVar("T")


class Caller:
    def __init__(
        self, servers: Servers, patience: float, private: PrivateServer | None = None
    ) -> None:
        self._patience = patience
        self._streams: weakref.WeakSet[Stream[Any]] = weakref.WeakSet()
        self._parts = PartKeeper()
        self._use(servers, private)

    def close(self) -> None:
        """Closes its streams too."""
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

    def _recipe(self) -> tuple[Callable[..., "Caller"], tuple[Any, ...]]:
        """A function and its arguments that make this client again."""
        return type(self), (self._require_open(), self._patience)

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
        return single_batch(Session(self._require_open(), method, request, self._patience))

    def _stream(
        self,
        method: str,
        request: Message,
        decode: Callable[[stream_pb2.Opened, RawBatch], T],
        *,
        prefetch: int,
        join: Join | None = None,
    ) -> Stream[T]:
        if prefetch < 1:
            raise InvalidArgumentError(f"prefetch is {prefetch}; it must be at least 1")
        self._parts.prepare(request)
        session = Session(self._require_open(), method, request, self._patience)
        stream = Stream(session, decode, prefetch=prefetch, join=join)
        self._parts.note(request, stream)
        self._streams.add(stream)
        return stream
