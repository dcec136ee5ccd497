"""The SPARSEFEED_* variables. client/nnue/environment.cc reads the same ones for the drop-in."""

from __future__ import annotations

import glob
import os
import re
from dataclasses import dataclass
from pathlib import Path

from sparsefeed._base.compat import removesuffix
from sparsefeed._base.errors import Error, InvalidArgumentError
from sparsefeed._client import Client, connect
from sparsefeed._local import local
from sparsefeed._positions.features import Features, load_features

# The trainer gives up after 300 s without a batch, and would not say why.
_RECONNECT_TIMEOUT = 240

# `connect` reads the credentials itself.
_NEED_AN_ADDRESS = (
    "SPARSEFEED_PATH_MAP",
    "SPARSEFEED_TOKEN_FILE",
    "SPARSEFEED_TLS_CA_FILE",
    "SPARSEFEED_TLS_CERT_FILE",
    "SPARSEFEED_TLS_KEY_FILE",
    "SPARSEFEED_PLAINTEXT",
)


@dataclass(frozen=True)
class Environment:
    """What the trainer has no arguments for."""

    address: str | None
    path_map: list[tuple[Path, Path]]
    features: Features | None
    keep: str | None
    validation_share: float | None
    defer_skipped: bool

    @classmethod
    def read(cls) -> Environment:
        if _variable("SPARSEFEED_SEED"):
            raise InvalidArgumentError(
                "SPARSEFEED_SEED is for the drop-in library; unset it, and give the trainer --seed"
            )
        address = _variable("SPARSEFEED_ADDRESS")
        for name in _NEED_AN_ADDRESS:
            if _variable(name) and address is None:
                raise InvalidArgumentError(
                    f"{name} has no effect on a private server; unset it, or set SPARSEFEED_ADDRESS"
                )
        return cls(
            address,
            _path_map(),
            _features(),
            _variable("SPARSEFEED_KEEP"),
            _validation_share(),
            _defer_skipped(),
        )

    def connect(self) -> Client:
        if self.address is None:
            return local("/")
        return connect(self.address, reconnect_timeout=_RECONNECT_TIMEOUT)

    def pattern_for(self, file: str) -> str:
        """The pattern that matches just this file of the trainer's on the server."""
        if is_url(file):
            return file
        # The links are the trainer's, and another machine may not have them.
        real = Path(file).resolve()
        mapped = (
            there / path.relative_to(here)
            for path in (real, Path(os.path.normpath(Path(file).absolute())))
            for here, there in self.path_map
            if here in (path, *path.parents)
        )
        return glob.escape(str(next(mapped, real)))


def is_url(file: str) -> bool:
    return re.match(r"\w+://", file) is not None


def _variable(name: str) -> str | None:
    return os.environ.get(name) or None


def _path_map() -> list[tuple[Path, Path]]:
    text = _variable("SPARSEFEED_PATH_MAP")
    pairs = []
    for pair in removesuffix(text, ",").split(",") if text else []:
        here, equals, there = pair.partition("=")
        if not equals or not here.startswith("/"):
            raise InvalidArgumentError(f"SPARSEFEED_PATH_MAP has {pair!r}; write /here=/there,...")
        pairs.append((Path(os.path.normpath(here)), Path(there)))
    return pairs


def _features() -> Features | None:
    file = _variable("SPARSEFEED_FEATURES")
    try:
        return None if file is None else load_features(file)
    except Error as error:
        raise type(error)(f"SPARSEFEED_FEATURES: {error}") from None


def _validation_share() -> float | None:
    text = _variable("SPARSEFEED_VALIDATION")
    if text is None:
        return None
    try:
        if 0 < (share := float(text)) < 1:
            return share
    except ValueError:
        pass
    raise InvalidArgumentError(
        f"SPARSEFEED_VALIDATION is {text!r}; it must be a number between 0 and 1"
    )


def _defer_skipped() -> bool:
    text = _variable("SPARSEFEED_DEFER_SKIPPED")
    if text not in (None, "0", "1"):
        raise InvalidArgumentError(f"SPARSEFEED_DEFER_SKIPPED is {text!r}; it must be 0 or 1")
    return text == "1"
