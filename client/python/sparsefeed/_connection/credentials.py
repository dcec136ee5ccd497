"""What a client shows a server, and whom it trusts."""

from __future__ import annotations

import codecs
import ipaddress
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sparsefeed._base.compat import TypeAlias, removeprefix
from sparsefeed._base.errors import InvalidArgumentError

_File: TypeAlias = "str | os.PathLike[str] | None"
_CERTIFICATE = b"-----BEGIN CERTIFICATE-----"


@dataclass(frozen=True, repr=False)
class Credentials:
    """A client's token and TLS settings. The bytes are PEM text."""

    token: str | None = None
    authorities: bytes | None = None
    certificate: bytes | None = None
    private_key: bytes | None = None
    server_name: str | None = None  # the name in the server's certificate, if not the address's
    plaintext: bool = False  # whether the token may leave this machine without TLS
    token_file: str | None = None  # where the token came from

    def __post_init__(self) -> None:
        if self.token is not None and not re.fullmatch(r"[!-~]+", self.token):
            raise InvalidArgumentError("the token must be printable ASCII, without blanks")
        # Given only one of the two, gRPC would abort the process.
        if (self.certificate is None) != (self.private_key is None):
            raise InvalidArgumentError("tls_cert_file and tls_key_file go together")

    @property
    def uses_tls(self) -> bool:
        return self.authorities is not None or self.certificate is not None

    def current_token(self) -> str | None:
        """What the token's file has now, or None if it has no file or that has no token."""
        with suppress(InvalidArgumentError):
            if self.token_file and (contents := _read("token_file", self.token_file)):
                return Credentials(_first_token(contents.decode("latin-1"))).token
        return None

    def require_safe_for(self, address: str) -> None:
        if self.token and not (self.uses_tls or self.plaintext or _is_on_this_machine(address)):
            raise InvalidArgumentError(
                f"the token would travel to {address} in the clear; use a token file from "
                "`sparsefeed token add`, or give tls_ca_file, or plaintext=True "
                "(SPARSEFEED_PLAINTEXT=1) if a proxy or mesh does the encrypting"
            )


def _is_on_this_machine(address: str) -> bool:
    """Goes by the address alone, since gRPC could resolve a name to another place."""
    host = address.rpartition(":")[0].strip("[]")
    if address.startswith("unix:") or host == "localhost":
        return True
    try:
        return ipaddress.ip_address(removeprefix(host, "::ffff:")).is_loopback
    except ValueError:
        return False


def read_credentials(
    *,
    token: str | None,
    token_file: _File,
    tls_ca_file: _File,
    tls_cert_file: _File,
    tls_key_file: _File,
    plaintext: bool,
) -> Credentials:
    """A file that is not given comes from its variable, such as SPARSEFEED_TLS_CA_FILE."""
    if token is not None and token_file is not None:
        raise InvalidArgumentError("give token or token_file, not both")
    plaintext = plaintext or _is_on("SPARSEFEED_PLAINTEXT")
    authorities, server_name, path = _read_pem("tls_ca_file", tls_ca_file), None, None
    if token is None and (contents := _read("token_file", token_file)) is not None:
        path = str(Path(token_file or os.environ["SPARSEFEED_TOKEN_FILE"]).absolute())
        text = contents.decode("latin-1")
        token = _first_token(text)
        if authorities is None and not plaintext and _CERTIFICATE in contents:
            authorities = contents[contents.index(_CERTIFICATE) :]
            named = re.search(r"\n# server name:\s*(\S+)", text)
            server_name = named[1] if named else None
    return Credentials(
        token,
        authorities,
        _read_pem("tls_cert_file", tls_cert_file),
        _read_pem("tls_key_file", tls_key_file),
        server_name,
        plaintext,
        path,
    )


def _is_on(variable: str) -> bool:
    value = os.environ.get(variable, "")
    if value not in {"1", "true", "", "0", "false"}:
        raise InvalidArgumentError(f"{variable} must be 1, true, 0 or false")
    return value in {"1", "true"}


def _first_token(text: str) -> str:
    """Skips comments and expiry dates, so that a server's token list also serves a client."""
    for line in text.partition("-----BEGIN ")[0].splitlines():
        if (words := line.split()) and not words[0].startswith("#"):
            return words[0]
    raise InvalidArgumentError("the token file holds no token")


def _read(name: str, path: _File, holding: bytes = b"") -> bytes | None:
    if path is None:
        name = f"SPARSEFEED_{name.upper()}"
        if not (path := os.environ.get(name)):
            return None
    try:
        contents = removeprefix(Path(path).read_bytes(), codecs.BOM_UTF8)
    except OSError as error:
        # Without the path, which by mistake may be the secret itself.
        raise InvalidArgumentError(f"cannot read the file in {name}: {error.strerror}") from None
    if holding not in contents:
        raise InvalidArgumentError(f"{name} names {os.fspath(path)}, which is not in PEM format")
    return contents


def _read_pem(name: str, path: _File) -> bytes | None:
    return _read(name, path, b"-----BEGIN ")
