from __future__ import annotations

import os
import time
from collections.abc import Sequence

from sparsefeed._base.arguments import PathLike
from sparsefeed._base.errors import Error, InvalidArgumentError, UnavailableError
from sparsefeed._clusters.calls import ClusterCalls
from sparsefeed._clusters.streams import ClusterStreams
from sparsefeed._connection.credentials import read_credentials
from sparsefeed._connection.servers import Servers
from sparsefeed._listings import Dataset, ServerStatus, to_datasets, to_status
from sparsefeed._positions.calls import PositionCalls
from sparsefeed.v1 import operations_pb2

KEEPALIVE = 30.0
_RETRY_INTERVAL = 0.1


class Client(PositionCalls, ClusterCalls, ClusterStreams):
    """A connection to a server or its replicas. Made by `connect` or `local`. Thread-safe."""

    @property
    def address(self) -> str:
        return ",".join(self._servers.names)

    def status(self) -> dict[str, ServerStatus]:
        """The status of each replica that answers, by address."""
        request = operations_pb2.StatusRequest(details=True).SerializeToString()
        answers = self._require_open().ask_all("GetStatus", request)
        return {address: to_status(answer) for address, answer in answers.items()}

    def datasets(self) -> dict[str, Dataset]:
        """The named datasets of the first replica that answers."""
        return to_datasets(next(iter(self._require_open().ask_all("ListDatasets").values())))

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<sparsefeed.Client of {self.address}>"


def connect(
    address: str | Sequence[str] | None = None,
    *,
    token: str | None = None,
    token_file: PathLike | None = None,
    tls_ca_file: PathLike | None = None,
    tls_cert_file: PathLike | None = None,
    tls_key_file: PathLike | None = None,
    plaintext: bool = False,
    job: str | None = None,
    wait: float = 0,
    reconnect_timeout: float = 300,
    keepalive: float = KEEPALIVE,
) -> Client:
    """Connects to a server, or raises UnavailableError or ForbiddenError.

    Args:
        address: HOST:PORT or unix:PATH. A list, a string with commas or a DNS name with several
            records means replicas, which share the work. By default SPARSEFEED_ADDRESS, or else
            127.0.0.1:7411.
        token, token_file: For a server that asks for one. This file and the next three are by
            default the ones in SPARSEFEED_TOKEN_FILE, SPARSEFEED_TLS_CA_FILE and so on.
            A file from `sparsefeed token add` also says which certificate to trust.
        tls_ca_file: Use TLS, and trust the authorities in this PEM file instead.
        tls_cert_file, tls_key_file: For a server that asks for a client certificate.
        plaintext: For a proxy or mesh that does the encrypting: the token may leave this machine
            without TLS, and its file's certificate goes unused. Also SPARSEFEED_PLAINTEXT=1.
        job: A label that the server's status, metrics and log show beside this client's streams.
            By default SPARSEFEED_JOB, or else Slurm's job number or the script's name.
        wait: Seconds to keep trying, for a server that may still be starting.
        reconnect_timeout: Seconds for which a stream that has lost all its servers tries to go on.
        keepalive: A server that has been silent this long is pinged, and has as long to answer.
    """
    if keepalive <= 0:
        raise InvalidArgumentError(f"keepalive is {keepalive}; it must be above 0")
    if address is None:
        address = os.environ.get("SPARSEFEED_ADDRESS") or "127.0.0.1:7411"
    credentials = read_credentials(
        token=token,
        token_file=token_file,
        tls_ca_file=tls_ca_file,
        tls_cert_file=tls_cert_file,
        tls_key_file=tls_key_file,
        plaintext=plaintext,
    )
    deadline = time.monotonic() + wait
    while True:
        servers = Servers(address, keepalive, credentials, job)
        try:
            servers.ask_all("GetStatus")
        except Error as error:
            servers.close()
            if not isinstance(error, UnavailableError) or time.monotonic() >= deadline:
                raise
            time.sleep(_RETRY_INTERVAL)
        else:
            return Client(servers, reconnect_timeout)
