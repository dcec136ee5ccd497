from __future__ import annotations

import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sparsefeed._base.arguments import PathLike
from sparsefeed._base.errors import InvalidArgumentError, NotFoundError
from sparsefeed._base.launcher import job_name
from sparsefeed._client import KEEPALIVE, Client
from sparsefeed._connection.credentials import Credentials
from sparsefeed._connection.private_server import PrivateServer
from sparsefeed._connection.servers import Servers


def local(*roots: PathLike, workers: int | None = None, memory: int | str | None = None) -> Client:
    """Starts a private server on these folders (by default the current one), and connects to it.

    The ranks of one job on one host get the same server, and it ends with the last of them.
    `memory` is its budget, in bytes or as "4GiB".
    """
    arguments = []
    for root in roots or ["."]:
        if "://" in os.fspath(root):
            raise InvalidArgumentError(
                "local() takes folders; its server reads any URL, so give that to the stream"
            )
        if not Path(root).is_dir():
            raise NotFoundError(f"{os.fspath(root)}: no such folder")
        arguments += ["--root", str(Path(root).absolute())]
    for flag, value in (("--workers", workers), ("--memory", memory)):
        if value is not None:
            arguments += [flag, str(value)]
    return _LocalClient(arguments)


class _LocalClient(Client):
    """Moves to the job's server when its process becomes a rank, as Lightning's do inside `fit`."""

    def __init__(self, arguments: list[str]) -> None:
        self._arguments = arguments
        self._moving = threading.Lock()
        servers, private = self._join()
        # Nothing would start it again, but it hangs up on a trainer that has been suspended.
        super().__init__(servers, 2, private)

    def _join(self) -> tuple[Servers, PrivateServer]:
        private = PrivateServer(self._arguments)
        self._job = private.job
        return Servers(private.address, KEEPALIVE, Credentials()), private

    def _require_open(self) -> Servers:
        with self._moving:
            super()._require_open()
            if job_name() != self._job:
                self._use(*self._join())
            return self._servers

    def _recipe(self) -> tuple[Callable[..., Client], tuple[Any, ...]]:
        super()._require_open()
        return _LocalClient, (self._arguments,)
