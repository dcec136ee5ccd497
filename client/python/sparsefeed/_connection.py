"""One server: the only module that knows gRPC."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import grpc
import numpy as np
from google.protobuf.message import Message
from numpy.typing import NDArray

from sparsefeed import _errors
from sparsefeed._buffers import Buffers
from sparsefeed._credentials import Credentials
from sparsefeed._shared_memory import SharedMemories, SharedMemory
from sparsefeed.v1 import stream_pb2

Arrays: TypeAlias = dict[str, NDArray[Any]]

_SERVICE = "/sparsefeed.v1.Feed/"
_DATA_TAG = 0x0A  # how a Frame with `data` starts
_QUERY_TIMEOUT = 10.0
_LARGEST_MESSAGE = 64 << 20

_ERRORS: dict[grpc.StatusCode, type[_errors.Error]] = {
    grpc.StatusCode.INVALID_ARGUMENT: _errors.InvalidArgumentError,
    grpc.StatusCode.NOT_FOUND: _errors.NotFoundError,
    grpc.StatusCode.PERMISSION_DENIED: _errors.ForbiddenError,
    grpc.StatusCode.UNAUTHENTICATED: _errors.ForbiddenError,
    grpc.StatusCode.FAILED_PRECONDITION: _errors.MismatchError,
    grpc.StatusCode.DATA_LOSS: _errors.DamageError,
    grpc.StatusCode.RESOURCE_EXHAUSTED: _errors.LimitError,
    grpc.StatusCode.UNAVAILABLE: _errors.UnavailableError,
    grpc.StatusCode.CANCELLED: _errors.UnavailableError,
    grpc.StatusCode.DEADLINE_EXCEEDED: _errors.UnavailableError,
}

_process_with_grpc: int | None = None


def forked() -> bool:
    """Whether gRPC was started by a process that this one was forked from."""
    return _process_with_grpc not in (None, os.getpid())


def refuse_fork() -> None:
    if forked():
        raise _errors.Error(
            "this process was forked from one that had used sparsefeed, and gRPC does not survive "
            "a fork. Use the stream in the main process (num_workers=0 in a DataLoader: the server "
            "does the work), or start processes with the 'spawn' method and connect in each"
        )


class Cursor(NamedTuple):
    window: int
    offset: int


@dataclass(frozen=True)
class RawBatch:
    arrays: Arrays
    items: int
    next: Cursor


# An int is the size of a window that is being held.
Event: TypeAlias = stream_pb2.Opened | _errors.DataWarning | RawBatch | int


class Connection:
    def __init__(self, address: str, name: str, keepalive: float, credentials: Credentials) -> None:
        """`name` is what the user gave, which may have been resolved to `address`."""
        global _process_with_grpc  # noqa: PLW0603
        refuse_fork()
        _process_with_grpc = os.getpid()
        self.address = address
        self.shared_memories = SharedMemories()
        milliseconds = int(keepalive * 1000)
        options: list[tuple[str, int | str]] = [
            ("grpc.keepalive_time_ms", milliseconds),
            ("grpc.keepalive_timeout_ms", milliseconds),
            ("grpc.http2.ping_timeout_ms", milliseconds),
            ("grpc.http2.max_pings_without_data", 0),
            # gRPC's own back-off would grow to two minutes.
            ("grpc.initial_reconnect_backoff_ms", 100),
            ("grpc.max_reconnect_backoff_ms", 1000),
            ("grpc.use_local_subchannel_pool", 1),
            # Clusters set http_proxy for downloads; batches should not go that way.
            ("grpc.enable_http_proxy", 0),
            # A list of datasets is one message.
            ("grpc.max_receive_message_length", _LARGEST_MESSAGE),
        ]
        self._uses_tls = credentials.uses_tls
        token = credentials.token
        self._metadata = () if token is None else (("authorization", f"Bearer {token}"),)
        if not self._uses_tls:
            self._channel = grpc.insecure_channel(address, options)
            return
        if name != address:
            options.append(("grpc.ssl_target_name_override", name.rpartition(":")[0]))
        tls = grpc.ssl_channel_credentials(
            credentials.authorities, credentials.private_key, credentials.certificate
        )
        self._channel = grpc.secure_channel(address, tls, options)

    def start(self, method: str, request: Message) -> "Call":
        """Sends the request and returns at once."""
        refuse_fork()
        stub: Any = self._channel.unary_stream(_SERVICE + method)
        return Call(self, stub(request.SerializeToString(), metadata=self._metadata))

    def ask(self, method: str, request: bytes = b"") -> "Query":
        """Likewise, for a method that answers with one message."""
        refuse_fork()
        stub: Any = self._channel.unary_unary(_SERVICE + method)
        return Query(self, stub.future(request, timeout=_QUERY_TIMEOUT, metadata=self._metadata))

    def close(self) -> None:
        self.shared_memories.close()
        if not forked():
            self._channel.close()

    def translate(self, error: grpc.RpcError) -> _errors.Error:
        kind = _ERRORS.get(error.code(), _errors.ServerError)
        if kind is _errors.UnavailableError:
            details = error.details() or ""
            return kind(
                f"no sparsefeed server answers at {self.address}: {details}{self._hint(details)}"
            )
        return kind(error.details())

    def _hint(self, details: str) -> str:
        """A server that refuses the connection itself cannot say why."""
        hung_up = ("Socket closed", "Connection reset", "Broken pipe", "andshake")
        if "failed to connect" not in details or not any(sign in details for sign in hung_up):
            return ""
        if self._uses_tls:
            return " (does tls_ca_file vouch for it, and does it want a client certificate?)"
        return " (if it uses TLS, give tls_ca_file)"


class Query:
    def __init__(self, connection: Connection, future: Any) -> None:
        self._connection = connection
        self._future = future

    def done(self) -> bool:
        return bool(self._future.done())

    def result(self) -> bytes:
        try:
            return bytes(self._future.result())
        except grpc.RpcError as error:
            raise self._connection.translate(error) from None


class Call:
    """A response on its way. Any thread may cancel it."""

    def __init__(self, connection: Connection, messages: Any) -> None:
        self.connection = connection
        self._messages = messages
        self._buffers = Buffers()

    def cancel(self) -> None:
        if not forked():
            self._messages.cancel()

    def __iter__(self) -> Iterator[Event]:
        shared = None
        try:
            for message in self._messages:
                frame = stream_pb2.Frame.FromString(message)
                match frame.WhichOneof("content"):
                    case "opened":
                        if frame.opened.HasField("shared_memory"):
                            offer = frame.opened.shared_memory
                            shared = self.connection.shared_memories.take_up(offer)
                        yield frame.opened
                    case "batch":
                        yield self._receive(frame.batch, shared)
                    case "warning":
                        yield _to_warning(frame.warning)
                    case "window_size":
                        yield frame.window_size
        except grpc.RpcError as error:
            raise self.connection.translate(error) from None
        finally:
            if shared:
                self.connection.shared_memories.give_back(shared)

    def _receive(self, header: stream_pb2.BatchHeader, shared: SharedMemory | None) -> RawBatch:
        data = self._buffers.take(header.size)
        filled = 0
        while filled < header.size:
            filled += _copy_piece(next(self._messages, b""), shared, data[filled:])
        arrays: Arrays = {
            array.name: np.ndarray(tuple(array.shape), array.dtype, data, array.offset)
            for array in header.arrays
        }
        return RawBatch(arrays, header.items, Cursor(header.next.window, header.next.offset))


def _copy_piece(message: bytes, shared: SharedMemory | None, out: NDArray[np.uint8]) -> int:
    """To the start of `out`. Returns its size."""
    if message and message[0] == _DATA_TAG:
        # This skips the field's tag and length, where protobuf would copy the bytes twice.
        start = 2
        while message[start - 1] & 0x80:
            start += 1
        out[: len(message) - start] = np.frombuffer(message, np.uint8, offset=start)
        return len(message) - start
    frame = stream_pb2.Frame.FromString(message)
    if not shared or not frame.HasField("shared_data"):
        raise _errors.ServerError("the server broke off in the middle of a batch")
    return shared.copy_out(frame.shared_data, out)


def _to_warning(warning: stream_pb2.StreamWarning) -> _errors.DataWarning:
    if warning.HasField("damage"):
        return _errors.DamageWarning(warning.message, warning.damage.file, warning.damage.offset)
    return _errors.DataWarning(warning.message)
