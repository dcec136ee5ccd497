"""What a client shows a server, and whom it trusts."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from sparsefeed._errors import InvalidArgumentError

_File: TypeAlias = str | os.PathLike[str] | None


@dataclass(frozen=True, repr=False)
class Credentials:
    """The last three are PEM text."""

    token: str | None = None
    authorities: bytes | None = None
    certificate: bytes | None = None
    private_key: bytes | None = None

    def __post_init__(self) -> None:
        if self.token is not None and not re.fullmatch(r"[!-~]+", self.token):
            raise InvalidArgumentError("the token must be printable ASCII, without blanks")
        # gRPC would abort the process.
        if (self.certificate is None) != (self.private_key is None):
            raise InvalidArgumentError("tls_cert_file and tls_key_file go together")

    @property
    def uses_tls(self) -> bool:
        return self.authorities is not None or self.certificate is not None


def read_credentials(
    *,
    token: str | None,
    token_file: _File,
    tls_ca_file: _File,
    tls_cert_file: _File,
    tls_key_file: _File,
) -> Credentials:
    """A file that is not given comes from its variable, such as SPARSEFEED_TLS_CA_FILE."""
    if token is not None and token_file is not None:
        raise InvalidArgumentError("give token or token_file, not both")
    if token is None and (text := _read("token_file", token_file)) is not None:
        token = _first_token(text.decode("latin-1"))
    return Credentials(
        token,
        _read_pem("tls_ca_file", tls_ca_file),
        _read_pem("tls_cert_file", tls_cert_file),
        _read_pem("tls_key_file", tls_key_file),
    )


def _first_token(text: str) -> str:
    """So that a server's file of tokens also serves a client."""
    for line in text.splitlines():
        if (words := line.split()) and not words[0].startswith("#"):
            return words[0]
    raise InvalidArgumentError("the token file holds no token")


def _read(name: str, path: _File, holding: bytes = b"") -> bytes | None:
    if path is None:
        name = f"SPARSEFEED_{name.upper()}"
        if not (path := os.environ.get(name)):
            return None
    try:
        contents = Path(path).read_bytes()
    except OSError as error:
        # Without the path, which by mistake may be the secret itself.
        raise InvalidArgumentError(f"cannot read the file in {name}: {error.strerror}") from None
    if holding not in contents:
        raise InvalidArgumentError(f"{name} names {os.fspath(path)}, which is not in PEM format")
    return contents


def _read_pem(name: str, path: _File) -> bytes | None:
    return _read(name, path, b"-----BEGIN ")
