"""The servers behind an address, and which of them gets a piece of work."""

from __future__ import annotations

import hashlib
import os
import socket
import sys
import threading
import time
from collections.abc import Container, Sequence
from contextlib import suppress
from pathlib import Path

from sparsefeed._base.errors import Error, ForbiddenError, InvalidArgumentError, UnavailableError
from sparsefeed._connection.channel import Connection, Query
from sparsefeed._connection.credentials import Credentials

_RESOLVE_INTERVAL = 10.0
_PROBE_INTERVAL = 0.5


def _resolve(name: str) -> list[str]:
    """An address per record if there are several, else the name, which gRPC keeps resolving."""
    if name.startswith("unix:"):
        return [name]
    host, _, port = name.rpartition(":")
    if not host or not port.isdecimal():
        raise InvalidArgumentError(f"the address {name!r} is neither HOST:PORT nor unix:PATH")
    try:
        records = socket.getaddrinfo(host.strip("[]"), None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return [name]
    # A machine with addresses of both kinds is still one server.
    hosts = {str(record[4][0]) for record in records if record[0] == socket.AF_INET}
    hosts = hosts or {f"[{record[4][0]}]" for record in records}
    return [f"{host}:{port}" for host in sorted(hosts)] if len(hosts) > 1 else [name]


def _default_job() -> str:
    if label := os.environ.get("SPARSEFEED_JOB"):
        return label
    if number := os.environ.get("SLURM_JOB_ID"):
        return f"slurm-{number}"
    program = Path(sys.argv[0]).name if sys.argv else ""
    return "python" if program in {"", "-", "-c", "-m"} else program


class _Outage:
    def __init__(self) -> None:
        self.next_probe = time.monotonic() + _PROBE_INTERVAL
        self.probe: Query | None = None


class Servers:
    """Replicas with the same files. Thread-safe."""

    def __init__(
        self,
        address: str | Sequence[str],
        keepalive: float,
        credentials: Credentials,
        job: str | None = None,
    ) -> None:
        names = address.split(",") if isinstance(address, str) else address
        self.names = [name.strip() for name in names]
        if not self.names:
            raise InvalidArgumentError("the list of addresses is empty")
        self._keepalive = keepalive
        self._credentials = credentials
        self._job = _default_job() if job is None else job
        self._lock = threading.Lock()
        self._connections: dict[str, Connection] = {}
        self._current: list[Connection] = []
        self._outages: dict[Connection, _Outage] = {}
        self._closed = False
        self._next_resolve = time.monotonic() + _RESOLVE_INTERVAL
        self._resolve()

    def __reduce__(self) -> tuple[type[Servers], tuple[list[str], float, Credentials, str]]:
        """Unpickling connects anew."""
        return Servers, (self.names, self._keepalive, self._credentials, self._job)

    def __len__(self) -> int:
        return len(self._current)

    def refresh(self) -> None:
        """Now and then looks the names up again, on a thread, for DNS may be slow."""
        if time.monotonic() > self._next_resolve:
            self._next_resolve = time.monotonic() + _RESOLVE_INTERVAL
            with suppress(RuntimeError):  # no thread starts while Python is exiting
                threading.Thread(target=self._resolve, daemon=True).start()

    def pick(self, work: object, avoided: Container[Connection] = ()) -> Connection:
        """The server for a piece of work, by rendezvous hashing.

        So all clients agree, and an outage moves only the work of the server that is down.
        """
        self.refresh()
        if len(current := self._current) == 1 and not self._outages:
            return current[0]
        with self._lock:
            self._probe()
            fit = self.other_than(avoided) or self._current
            up = [connection for connection in fit if connection not in self._outages]
            if not up:
                return min(fit, key=lambda down: self._outages[down].next_probe)
        return max(up, key=lambda one: hashlib.blake2b(f"{one.address} {work}".encode()).digest())

    def other_than(self, these: Container[Connection]) -> list[Connection]:
        return [connection for connection in self._current if connection not in these]

    def is_down(self, connection: Connection) -> bool:
        return connection in self._outages

    def mark_down(self, connection: Connection, avoided: Container[Connection] = ()) -> bool:
        """Returns whether any other server that is not avoided is still thought to be up."""
        with self._lock:
            self._outages[connection] = _Outage()
            return any(other not in self._outages for other in self.other_than(avoided))

    def ask_all(self, method: str, request: bytes = b"") -> dict[str, bytes]:
        """The answers of the servers that give one, by address. Raises if none does."""
        queries = {connection: connection.ask(method, request) for connection in self._current}
        answers, failures, refusal = {}, [], None
        for connection, query in queries.items():
            try:
                answers[connection.address] = query.result()
            except UnavailableError as error:
                self.mark_down(connection)
                failures.append(str(error))
            except ForbiddenError as error:
                refusal = error
        if not answers:
            raise refusal or UnavailableError("; ".join(failures))
        return answers

    def close(self) -> None:
        self._closed = True
        for connection in list(self._connections.values()):
            connection.close()

    def _resolve(self) -> None:
        names = {address: name for name in self.names for address in _resolve(name)}
        with self._lock:
            if self._closed:
                return
            # A server that has left the records may still be finishing a call: its channel stays.
            for address in names.keys() - self._connections.keys():
                self._connections[address] = Connection(
                    address, names[address], self._keepalive, self._credentials, self._job
                )
            self._current = [self._connections[address] for address in sorted(names)]
            self._outages = {
                down: since for down, since in self._outages.items() if down in self._current
            }

    def _probe(self) -> None:
        """Looks for servers that are back, without waiting for any."""
        for connection, outage in list(self._outages.items()):
            if outage.probe is None and time.monotonic() > outage.next_probe:
                outage.probe = connection.ask("GetStatus")
            elif outage.probe is not None and outage.probe.done():
                self._outages[connection] = _Outage()
                with suppress(Error):
                    outage.probe.result()
                    del self._outages[connection]
