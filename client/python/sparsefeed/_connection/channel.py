"""The connection to one server, and calls on it. This is the only module that knows gRPC."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import quote

import grpc

from sparsefeed._base import errors
from sparsefeed._connection.credentials import Credentials
from sparsefeed._connection.frames import Event, FrameReader
from sparsefeed._connection.shared_memory import SharedMemory, SharedMemoryPool
from sparsefeed.v1 import stream_pb2

# gRPC's fork handlers break the parent's streams, even if the child never uses gRPC. It reads this
# when its first channel is made.
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
# gRPC's own resolver knows only DNS and the hosts file, and not LDAP, NIS or mDNS.
os.environ.setdefault("GRPC_DNS_RESOLVER", "native")

_SERVICE = "/sparsefeed.v1.Feed/"
_ENDING_TAG = b"\x3a"  # how a Frame with `ending` starts
_MOVED = stream_pb2.Frame(moved=True).SerializeToString()
_QUERY_TIMEOUT = 10.0
_LARGEST_MESSAGE = 64 << 20
_LONGEST_LABEL = 200


class OrderGoneError(errors.ServerError):
    """The server no longer has the order that a call named by its key."""


_ERRORS: dict[grpc.StatusCode, type[errors.Error]] = {
    grpc.StatusCode.INVALID_ARGUMENT: errors.InvalidArgumentError,
    grpc.StatusCode.NOT_FOUND: errors.NotFoundError,
    grpc.StatusCode.PERMISSION_DENIED: errors.ForbiddenError,
    grpc.StatusCode.UNAUTHENTICATED: errors.ForbiddenError,
    grpc.StatusCode.FAILED_PRECONDITION: errors.MismatchError,
    grpc.StatusCode.DATA_LOSS: errors.DamageError,
    grpc.StatusCode.RESOURCE_EXHAUSTED: errors.LimitError,
    grpc.StatusCode.OUT_OF_RANGE: OrderGoneError,
    grpc.StatusCode.UNAVAILABLE: errors.UnavailableError,
    grpc.StatusCode.CANCELLED: errors.UnavailableError,
    grpc.StatusCode.DEADLINE_EXCEEDED: errors.UnavailableError,
}

_process_with_grpc: int | None = None


def forked() -> bool:
    """Whether gRPC was started by a process that this one was forked from."""
    return _process_with_grpc not in (None, os.getpid())


def refuse_fork() -> None:
    if forked():
        raise errors.Error(
            "this process was forked from one that had used sparsefeed, and gRPC does not survive "
            "a fork. Use the stream in the main process (num_workers=0 in a DataLoader: the server "
            "does the work), or start processes with the 'spawn' method and connect in each"
        )


def _is_break_on_the_way(code: grpc.StatusCode, details: str) -> bool:
    """A proxy resets a stream that it has lost, but gives an HTTP status for a bad request."""
    is_vague = code in (grpc.StatusCode.INTERNAL, grpc.StatusCode.UNKNOWN)
    return is_vague and not details.startswith("internal error") and "status: 4" not in details


class Connection:
    """A gRPC channel to one server, and the memory shared with that server. Thread-safe."""

    def __init__(
        self, address: str, name: str, keepalive: float, credentials: Credentials, job: str
    ) -> None:
        """`name` is what the user gave, which may have been resolved to `address`."""
        global _process_with_grpc  # noqa: PLW0603
        refuse_fork()
        credentials.require_safe_for(address)
        _process_with_grpc = os.getpid()
        self.address = address
        self.memory_pool = SharedMemoryPool(keepalive)
        self.knows_progress = True  # until the server refuses Reading.report_progress
        self._stubs: dict[str, Any] = {}
        self._closed = False
        self._job = job.encode(errors="replace")[:_LONGEST_LABEL]
        milliseconds = int(keepalive * 1000)
        options: list[tuple[str, int | str]] = [
            ("grpc.keepalive_time_ms", milliseconds),
            ("grpc.keepalive_timeout_ms", milliseconds),
            ("grpc.http2.ping_timeout_ms", milliseconds),
            ("grpc.http2.max_pings_without_data", 0),
            # gRPC's own back-off would grow to two minutes.
            ("grpc.initial_reconnect_backoff_ms", 100),
            ("grpc.max_reconnect_backoff_ms", 1000),
            ("grpc.dns_min_time_between_resolutions_ms", 1000),
            ("grpc.use_local_subchannel_pool", 1),
            # Clusters set http_proxy for downloads; batches should not go that way.
            ("grpc.enable_http_proxy", 0),
            # A list of datasets is one message.
            ("grpc.max_receive_message_length", _LARGEST_MESSAGE),
        ]
        self._uses_tls = credentials.uses_tls
        self._credentials = credentials
        self.token = credentials.token
        # gRPC reads a socket's path as part of a URI.
        target = quote(address, safe="/:") if address.startswith("unix:") else address
        if not self._uses_tls:
            self._channel = grpc.insecure_channel(target, options)
            return
        if credentials.server_name or name != address:
            expected = credentials.server_name or name.rpartition(":")[0]
            options.append(("grpc.ssl_target_name_override", expected))
        tls = grpc.ssl_channel_credentials(
            credentials.authorities, credentials.private_key, credentials.certificate
        )
        self._channel = grpc.secure_channel(target, tls, options)

    def start(self, method: str, request: bytes, *, stream: str | None) -> Call:
        """Sends the request and returns at once. A call without a `stream` has one batch."""
        single = stream is None
        self._require_usable()
        token = self.token
        # Starting a call in gRPC costs more CPU than most single ones do.
        if single and (shared := self.memory_pool.start_call(_SERVICE + method, request)):
            return Call(self, None, shared, token, single=True)
        if (stub := self._stubs.get(method)) is None:
            stub = self._stubs[method] = self._channel.unary_stream(_SERVICE + method)
        rpc = stub(request, metadata=self._metadata(token, stream))
        return Call(self, rpc, None, token, single=single)

    def ask(self, method: str, request: bytes = b"") -> Query:
        """Starts a call of a method that answers with one message, and returns at once."""
        self._require_usable()
        stub: Any = self._channel.unary_unary(_SERVICE + method)
        return Query(
            self,
            lambda token: stub.future(
                request, timeout=_QUERY_TIMEOUT, metadata=self._metadata(token)
            ),
        )

    def renew_token(self, refused: str | None) -> bool:
        """Reads the token's file again. Returns whether later calls will show another token."""
        self.token = self._credentials.current_token() or self.token
        return self.token != refused

    def close(self) -> None:
        self._closed = True
        self.memory_pool.close()
        if not forked():
            self._channel.close()

    def translate(self, code: grpc.StatusCode, details: str | None) -> errors.Error:
        kind, details = _ERRORS.get(code, errors.ServerError), details or ""
        if kind is errors.UnavailableError or _is_break_on_the_way(code, details):
            return errors.UnavailableError(
                f"no sparsefeed server answers at {self.address}: {details}{self._hint(details)}"
            )
        return kind(details)

    def _metadata(self, token: str | None, stream: str | None = None) -> tuple[Any, ...]:
        entries = {
            "authorization": token and f"Bearer {token}",
            "sparsefeed-job-bin": self._job,
            "sparsefeed-stream": stream,
        }
        return tuple((key, value) for key, value in entries.items() if value)

    def _require_usable(self) -> None:
        refuse_fork()
        if self._closed:
            raise errors.Error("the client is closed")

    def _hint(self, details: str) -> str:
        """The likely cause of a refused connection, which the server has no way to give."""
        if self.address.startswith("unix:") and "Permission denied" in details:
            return " (a socket is for the server's own user, unless it has tokens or --insecure)"
        hung_up = ("Socket closed", "Connection reset", "Broken pipe", "andshake")
        if "failed to connect" not in details or not any(sign in details for sign in hung_up):
            return ""
        if self._uses_tls:
            return (
                " (is the token file or tls_ca_file this server's? does it want a client "
                "certificate? if it has no TLS, set SPARSEFEED_PLAINTEXT=1)"
            )
        return " (if it uses TLS, give tls_ca_file, or a token file from `sparsefeed token add`)"


class Query:
    """A call under way that answers with one message."""

    def __init__(self, connection: Connection, start: Callable[[str | None], Any]) -> None:
        """`start` makes the call with the given token."""
        self._connection = connection
        self._start = start
        self._token = connection.token
        self._future = start(self._token)

    def done(self) -> bool:
        return bool(self._future.done())

    def result(self) -> bytes:
        try:
            return bytes(self._future.result())
        except grpc.RpcError as error:
            failure = self._connection.translate(error.code(), error.details())
        if isinstance(failure, errors.ForbiddenError) and self._connection.renew_token(self._token):
            return Query(self._connection, self._start).result()
        raise failure


class Call:
    """A response on its way: through gRPC, on the socket of a shared memory, or first one and then
    the other. Any thread may cancel it."""

    def __init__(
        self,
        connection: Connection,
        rpc: Any,
        shared: SharedMemory | None,
        token: str | None,
        *,
        single: bool,
    ) -> None:
        self.connection = connection
        self.token = token
        self._rpc = rpc
        self._shared = shared
        self._single = single
        self._cancelled = False
        self._lock = threading.RLock()  # so that a memory is not hung up once another call has it

    def cancel(self) -> None:
        if forked():
            return
        self._cancelled = True
        if self._rpc is not None:
            self._rpc.cancel()
        with self._lock:
            if self._shared:
                self._shared.hang_up()

    def __iter__(self) -> Iterator[Event]:
        reader = FrameReader(self._messages(), single=self._single)
        reader.shared = self._shared
        for event in reader:
            if isinstance(event, stream_pb2.Opened) and event.HasField("shared_memory"):
                self._shared = self.connection.memory_pool.take_up(event.shared_memory)
                reader.shared = self._shared
            yield event

    def _messages(self) -> Iterator[bytes]:
        if self._rpc is not None:
            try:
                for message in self._rpc:
                    if message == _MOVED and self._shared:
                        break
                    yield message
                else:
                    self._give_back()
                    return
            except grpc.RpcError as error:
                if error.code() == grpc.StatusCode.CANCELLED:
                    self._raise_if_revoked()
                raise self.connection.translate(error.code(), error.details()) from None
        assert self._shared
        try:
            while not (message := self._shared.next_message(self._ping)).startswith(_ENDING_TAG):
                yield message
        except errors.Error:  # from a ping; some are OSErrors too
            raise
        except OSError as error:
            self._raise_if_revoked()
            raise self.connection.translate(grpc.StatusCode.UNAVAILABLE, str(error)) from None
        self._give_back()
        if (ending := stream_pb2.Frame.FromString(message).ending).code:
            code = next(code for code in grpc.StatusCode if code.value[0] == ending.code)
            raise self.connection.translate(code, ending.message)

    def _give_back(self) -> None:
        """Returns the shared memory to its pool. No more of this call may come on its socket."""
        with self._lock:
            shared, self._shared = self._shared, None
        if shared:
            self.connection.memory_pool.give_back(shared)

    def _raise_if_revoked(self) -> None:
        """The server breaks off a revoked call that is not being read, and cannot say why."""
        if self._cancelled:
            return
        try:
            self._ping()
        except errors.ForbiddenError as refusal:
            raise refusal from None
        except (errors.Error, ValueError):  # the latter if the channel has just been closed
            pass

    def _ping(self) -> None:
        """Tells a slow call from a frozen server."""
        self.connection.ask("GetStatus").result()
