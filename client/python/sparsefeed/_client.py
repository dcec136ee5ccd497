import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

from sparsefeed._cluster_calls import ClusterCalls
from sparsefeed._cluster_streams import ClusterStreams
from sparsefeed._errors import InvalidArgumentError, NotFoundError, UnavailableError
from sparsefeed._position_calls import PositionCalls
from sparsefeed._private_server import PrivateServer
from sparsefeed._requests import PathLike
from sparsefeed._servers import Servers

_KEEPALIVE = 30.0
_RETRY_INTERVAL = 0.1


@dataclass(frozen=True)
class ServerStatus:
    """proto/sparsefeed/v1/service.proto explains the fields."""

    version: str
    cpu_level: str
    workers: int
    streams: int
    windows_computed: int
    batches_built: int
    batches_delivered: int
    memory_budget_bytes: int
    reserved_bytes: int
    cached_bytes: int
    bytes_in_use: int


class Client(PositionCalls, ClusterCalls, ClusterStreams):
    """A connection to a server or its replicas. Made by `connect` or `local`. Thread-safe."""

    @property
    def address(self) -> str:
        return ",".join(self._servers.names)

    def status(self) -> dict[str, ServerStatus]:
        """By address, of each replica that answers."""
        return {
            address: ServerStatus(*(getattr(status, field.name) for field in fields(ServerStatus)))
            for address, status in self._require_open().statuses().items()
        }

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<sparsefeed.Client of {self.address}>"


def connect(
    address: str | Sequence[str] = "127.0.0.1:7411",
    *,
    wait: float = 0,
    reconnect_timeout: float = 300,
    keepalive: float = _KEEPALIVE,
) -> Client:
    """Connects to a server, or raises UnavailableError.

    Args:
        address: HOST:PORT or unix:PATH. A list, a string with commas or a DNS name with several
            records means replicas, which share the work.
        wait: Seconds to keep trying, for a server that may still be starting.
        reconnect_timeout: Seconds for which a stream that has lost all its servers tries to go on.
        keepalive: A server that has been silent this long is pinged, and has as long to answer.
    """
    if keepalive <= 0:
        raise InvalidArgumentError(f"keepalive is {keepalive}; it must be above 0")
    deadline = time.monotonic() + wait
    while True:
        servers = Servers(address, keepalive)
        try:
            servers.statuses()
        except UnavailableError:
            servers.close()
            if time.monotonic() >= deadline:
                raise
            time.sleep(_RETRY_INTERVAL)
        else:
            return Client(servers, reconnect_timeout)


def local(*roots: PathLike, workers: int | None = None, memory: int | str | None = None) -> Client:
    """Starts a private server on these folders (by default the current one), and connects to it.

    The ranks of one job on one host get the same server, and it ends with the last of them.
    `memory` is its budget, in bytes or as "4GiB".
    """
    arguments = []
    for root in roots or ["."]:
        if not Path(root).is_dir():
            raise NotFoundError(f"{os.fspath(root)}: no such folder")
        arguments += ["--root", str(Path(root).absolute())]
    for flag, value in (("--workers", workers), ("--memory", memory)):
        if value is not None:
            arguments += [flag, str(value)]
    private = PrivateServer(arguments)
    # Nothing would start it again, but it hangs up on a trainer that has been suspended.
    return Client(Servers(private.address, _KEEPALIVE), 2, private)
