import os
from pathlib import Path

from sparsefeed._client import KEEPALIVE, Client
from sparsefeed._credentials import Credentials
from sparsefeed._errors import NotFoundError
from sparsefeed._private_server import PrivateServer
from sparsefeed._requests import PathLike
from sparsefeed._servers import Servers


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
    return Client(Servers(private.address, KEEPALIVE, Credentials()), 2, private)
