"""Which server has the tiles, and what it calls them."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from sparsefeed._client import Client, connect
from sparsefeed._local import local


class Store:
    """The server that SPARSEFEED_ADDRESS names, or else a private one on the tiles' own folders."""

    def __init__(self, data_dir: str) -> None:
        self.is_local = not os.environ.get("SPARSEFEED_ADDRESS")
        self._data_dir = Path(data_dir).expanduser()
        self._folders: set[Path] = set()
        self._client: Client | None = None

    def add(self, paths: Iterable[str]) -> list[str]:
        """Gives the server's names for these files of the data folder."""
        if not self.is_local:
            return [os.path.relpath(path, self._data_dir) for path in paths]
        # The processed folder is often a link to another disk, and no link leads out of a root.
        files = [Path(path).resolve() for path in paths]
        if not self._folders.issuperset(file.parent for file in files):
            self._folders.update(file.parent for file in files)
            self.close()
        return list(map(str, files))

    @property
    def client(self) -> Client:
        if self._client is None:
            self._client = local(*sorted(self._folders)) if self.is_local else connect()
        return self._client

    def close(self) -> None:
        if self._client is not None:
            self._client.close()
        self._client = None
