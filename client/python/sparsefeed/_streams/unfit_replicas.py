"""The replicas that cannot serve one stream, as when their data is not mounted."""

from __future__ import annotations

import logging
import time

from sparsefeed._base.errors import Error, NotFoundError
from sparsefeed._connection.channel import Connection
from sparsefeed._connection.servers import Servers

_SECONDS_LEFT_OUT = 60.0


class UnfitReplicas:
    """Each is left out for a while, and then gets another chance."""

    def __init__(self, servers: Servers) -> None:
        self._servers = servers
        self._failures: dict[Connection, tuple[Error, float]] = {}
        self._reported: set[Connection] = set()

    def __contains__(self, connection: object) -> bool:
        failure = self._failures.get(connection) if isinstance(connection, Connection) else None
        return failure is not None and time.monotonic() < failure[1] + _SECONDS_LEFT_OUT

    def add(self, connection: Connection, error: Error) -> None:
        """Raises if all replicas have failed, for the fault then lies with the request."""
        self._failures[connection] = (error.with_traceback(None), time.monotonic())
        if not self._servers.other_than(self._failures):
            raise self.most_telling() or error

    def most_telling(self) -> Error | None:
        """A replica that has the files knows more about what is wrong."""
        errors = (error for error, _ in self._failures.values())
        return min(errors, key=lambda error: isinstance(error, NotFoundError), default=None)

    def note_success(self, connection: Connection) -> None:
        """Once one replica serves the stream, the others' failures are known to be their own."""
        self._failures.pop(connection, None)
        for other in self._failures.keys() - self._reported:
            self._reported.add(other)
            logging.getLogger("sparsefeed").warning(
                "sparsefeed: going on without the replica at %s: %s",
                other.address,
                self._failures[other][0],
            )
