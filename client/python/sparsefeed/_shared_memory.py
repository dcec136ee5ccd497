"""The way past gRPC for the data of a server on this machine. stream.proto has the protocol."""

import mmap
import os
import socket
import struct
import weakref
from collections import deque
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from sparsefeed._errors import ServerError
from sparsefeed.v1.stream_pb2 import SharedData, SharedMemoryOffer

_NOTE = struct.Struct("<16sQ")
_CREDENTIALS = struct.Struct("iII")  # process, user and group
_PATIENCE = 1.0
_MOST_IDLE = 2


class SharedMemory:
    """Memory that a server fills, for one call at a time."""

    def __init__(self, offer: SharedMemoryOffer) -> None:
        """Raises OSError if the server is out of reach or has none to spare."""
        self._server = offer.socket
        self._ticket = offer.ticket
        self._pieces_read = 0
        self._socket = socket.socket(socket.AF_UNIX)
        weakref.finalize(self, self._socket.close)
        self._socket.settimeout(_PATIENCE)
        self._socket.connect(f"\0sparsefeed-{offer.socket:016x}")
        peer = self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
        # Through a tunnel the server is elsewhere, and anyone here could have taken its name.
        if _CREDENTIALS.unpack(peer)[1] != offer.user:
            raise PermissionError
        self._send_note()
        files = socket.recv_fds(self._socket, 1, 1)[1]
        if not files:
            raise ConnectionRefusedError
        try:
            self._bytes = np.frombuffer(mmap.mmap(files[0], 0, prot=mmap.PROT_READ), np.uint8)
        finally:
            os.close(files[0])
        self._socket.settimeout(None)

    def take_up(self, offer: SharedMemoryOffer) -> None:
        """Raises OSError if it is of no more use."""
        if offer.socket != self._server:
            raise ConnectionResetError
        self._ticket, self._pieces_read = offer.ticket, 0
        self._send_note()

    def copy_out(self, piece: SharedData, out: NDArray[np.uint8]) -> int:
        """To the start of `out`. Returns its size."""
        size = piece.size
        if size > min(len(out), len(self._bytes) - piece.offset):
            raise ServerError("the server sent a piece of a batch that does not fit")
        out[:size] = self._bytes[piece.offset : piece.offset + size]
        self._pieces_read += 1
        with suppress(OSError):  # if the server has gone, the call will say so
            self._send_note()
        return size

    def _send_note(self) -> None:
        self._socket.sendall(_NOTE.pack(self._ticket, self._pieces_read), socket.MSG_NOSIGNAL)


class SharedMemories:
    """Those of one connection that no call is using. Thread-safe."""

    def __init__(self) -> None:
        self._idle: deque[SharedMemory] = deque(maxlen=_MOST_IDLE)

    def take_up(self, offer: SharedMemoryOffer) -> SharedMemory | None:
        """None if that fails for any reason. The data then comes through gRPC."""
        for find in (self._idle.pop, lambda: SharedMemory(offer)):
            with suppress(IndexError, OSError):
                memory = find()
                memory.take_up(offer)
                return memory
        return None

    def give_back(self, memory: SharedMemory) -> None:
        self._idle.append(memory)

    def close(self) -> None:
        self._idle = deque(maxlen=0)
