"""What the client uses of the standard library that Python 3.8 lacks."""

from __future__ import annotations

import dataclasses
import socket
import struct
import sys
from functools import lru_cache
from typing import Any, AnyStr

__all__ = [
    "KW_ONLY",
    "TypeAlias",
    "cache",
    "dataclass",
    "receive_file",
    "removeprefix",
    "removesuffix",
]

_DESCRIPTOR = struct.Struct("i")

cache = lru_cache(maxsize=None)

if sys.version_info >= (3, 10):
    from dataclasses import KW_ONLY, dataclass
    from typing import TypeAlias
else:
    KW_ONLY = TypeAlias = Any

    def dataclass(*, kw_only: bool = False, **options: bool) -> Any:
        """Here fields that are meant for keywords can be given by position too."""

        def decorate(kind: type) -> type:
            kind.__annotations__.pop("_", None)
            return dataclasses.dataclass(kind, **options)

        return decorate


def removeprefix(text: AnyStr, prefix: AnyStr) -> AnyStr:
    return text[len(prefix) :] if text.startswith(prefix) else text


def removesuffix(text: str, suffix: str) -> str:
    return text[: len(text) - len(suffix)] if text.endswith(suffix) else text


def receive_file(connection: socket.socket) -> int | None:
    """Reads one byte, and gives the file descriptor that came with it."""
    for level, kind, data in connection.recvmsg(1, socket.CMSG_LEN(_DESCRIPTOR.size))[1]:
        if (level, kind, len(data)) == (socket.SOL_SOCKET, socket.SCM_RIGHTS, _DESCRIPTOR.size):
            return int(_DESCRIPTOR.unpack(data)[0])
    return None
