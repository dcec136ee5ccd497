"""The format in which features are saved and sent. docs/features.md describes it."""

from __future__ import annotations

import struct
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from sparsefeed._base.errors import InvalidArgumentError, LimitError

MOST_PARTS = 8
MOST_BYTES = 32 << 20
MOST_INPUTS = 1 << 24
MOST_WIDTH = 255

_MAGIC = b"sparsefeed features\n"
_VERSION = 1
_HEADER = struct.Struct(f"<{len(_MAGIC)}sII")
_PART_HEADER = struct.Struct("<4I")


class Kind(IntEnum):
    Name = 0
    PieceFeatures = 1
    AttackFeatures = 2
    PawnPairFeatures = 3


@dataclass(frozen=True, repr=False)
class Part:
    """One term of a sum: a name, or a packed table."""

    kind: Kind
    contents: bytes
    inputs: int = 0
    width: int = 0

    def __repr__(self) -> str:
        if self.kind == Kind.Name:
            return self.contents.decode(errors="replace")
        return f"{self.kind.name}({self.inputs})"


def encode(parts: Sequence[Part]) -> bytes:
    body = b"".join(
        _PART_HEADER.pack(part.kind, part.inputs, part.width, len(part.contents)) + part.contents
        for part in parts
    )
    return _HEADER.pack(_MAGIC, _VERSION, zlib.crc32(body)) + body


def decode(data: bytes, name: str) -> list[Part]:
    """It leaves the tables packed; the server checks their entries."""

    def damaged(cause: str) -> InvalidArgumentError:
        return InvalidArgumentError(f"{name} is damaged: {cause}; save it again")

    if len(data) > MOST_BYTES:
        raise LimitError(f"{name} has more than the {MOST_BYTES >> 20} MiB of a features file")
    if not data.startswith(_MAGIC):
        raise InvalidArgumentError(f"{name} is not a features file, as save() writes them")
    if len(data) < _HEADER.size + _PART_HEADER.size:
        raise damaged("it ends too early")
    _, version, checksum = _HEADER.unpack_from(data)
    if version != _VERSION:
        raise InvalidArgumentError(
            f"{name} has version {version}, and this sparsefeed reads version {_VERSION}; "
            "upgrade it"
        )
    if checksum != zlib.crc32(data[_HEADER.size :]):
        raise damaged("its checksum is wrong (an incomplete copy?)")

    parts: list[Part] = []
    end = _HEADER.size
    while end < len(data):
        if len(parts) == MOST_PARTS:
            raise LimitError(f"{name} has more than {MOST_PARTS} parts")
        start = end + _PART_HEADER.size
        if start > len(data):
            raise damaged("it ends too early")
        kind, inputs, width, size = _PART_HEADER.unpack_from(data, end)
        end = start + size
        if end > len(data):
            raise damaged("it ends too early")
        if kind > max(Kind):
            raise damaged(f"a part is of the unknown kind {kind}")
        parts.append(Part(Kind(kind), data[start:end], inputs, width))
    return parts
