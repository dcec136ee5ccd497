"""The way past gRPC to a server on this machine. stream.proto has the protocol."""

from __future__ import annotations

import mmap
import os
import socket
import struct
import weakref
from collections import deque
from collections.abc import Callable
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from sparsefeed._base.compat import receive_file
from sparsefeed._base.errors import ServerError
from sparsefeed.v1.stream_pb2 import Note, SharedData, SharedMemoryOffer

_LARGEST_REQUEST = (1 << 20) - 256  # the rest of its Note needs room too
_SIZE = struct.Struct("<I")
_CREDENTIALS = struct.Struct("iII")  # process, user and group
_READ_BYTES = 1 << 16
_HANDSHAKE_TIMEOUT = 1.0
_MOST_IDLE = 2

_sockets: weakref.WeakSet[socket.socket] = weakref.WeakSet()


def _close_sockets() -> None:
    for inherited in list(_sockets):
        inherited.close()


# The server keeps a memory for as long as any process has its socket open.
os.register_at_fork(after_in_child=_close_sockets)


class SharedMemory:
    """Memory that a server fills, and the socket that goes with it, for one call at a time."""

    def __init__(self, offer: SharedMemoryOffer, keepalive: float) -> None:
        """Raises OSError if the server is out of reach or has none to spare."""
        self._server = offer.socket
        self._pieces_read = 0
        self._received = bytearray()
        self._socket = socket.socket(socket.AF_UNIX)
        weakref.finalize(self, self._socket.close)
        _sockets.add(self._socket)
        self._socket.settimeout(_HANDSHAKE_TIMEOUT)
        self._socket.connect(f"\0sparsefeed-{offer.socket:016x}")
        peer = self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
        # Through a tunnel the server is elsewhere, and anyone here could have taken its name.
        if _CREDENTIALS.unpack(peer)[1] != offer.user:
            raise PermissionError
        self._send(Note(ticket=offer.ticket))
        file = receive_file(self._socket)
        if file is None:
            raise ConnectionRefusedError
        try:
            self._bytes = np.frombuffer(mmap.mmap(file, 0, prot=mmap.PROT_READ), np.uint8)
        finally:
            os.close(file)
        self._socket.settimeout(keepalive)

    def take_up(self, offer: SharedMemoryOffer) -> None:
        """Moves the offer's call to this memory. Raises OSError if the memory is of no more use."""
        if offer.socket != self._server:
            raise ConnectionResetError
        self._pieces_read = 0
        self._send(Note(ticket=offer.ticket))

    def start_call(self, method: str, request: bytes) -> None:
        """Makes a call on the socket. Raises OSError if the memory is of no more use."""
        self._pieces_read = 0
        self._send(Note(method=method, request=request))

    def next_message(self, on_silence: Callable[[], object]) -> bytes:
        """The current call's next Frame. Raises OSError if the server hangs up."""
        self._receive(_SIZE.size, on_silence)
        end = _SIZE.size + _SIZE.unpack_from(self._received)[0]
        self._receive(end, on_silence)
        message = bytes(self._received[_SIZE.size : end])
        del self._received[:end]
        return message

    def hang_up(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def copy_out(self, piece: SharedData, out: NDArray[np.uint8]) -> int:
        """Copies the piece to the start of `out`, and returns the piece's size."""
        size = piece.size
        if size > min(len(out), len(self._bytes) - piece.offset):
            raise ServerError("the server sent a piece of a batch that does not fit")
        out[:size] = self._bytes[piece.offset : piece.offset + size]
        self._pieces_read += 1
        return size

    def make_room(self) -> None:
        """Lets the server write over what has been copied out."""
        with suppress(OSError):  # if the server has gone, the call will say so
            self._send(Note(pieces_read=self._pieces_read))

    def _send(self, note: Note) -> None:
        message = note.SerializeToString()
        self._socket.sendall(_SIZE.pack(len(message)) + message, socket.MSG_NOSIGNAL)

    def _receive(self, size: int, on_silence: Callable[[], object]) -> None:
        while len(self._received) < size:
            try:
                more = self._socket.recv(_READ_BYTES)
            except socket.timeout:
                on_silence()
                continue
            if not more:
                raise ConnectionResetError("it hung up")
            self._received += more


class SharedMemoryPool:
    """The memories shared with one server, kept for its next calls. Thread-safe."""

    def __init__(self, keepalive: float) -> None:
        self._keepalive = keepalive
        self._idle: deque[SharedMemory] = deque(maxlen=_MOST_IDLE)
        self._all: weakref.WeakKeyDictionary[SharedMemory, None] = weakref.WeakKeyDictionary()

    def take_up(self, offer: SharedMemoryOffer) -> SharedMemory | None:
        """A memory for the offer's call, or None on any failure: gRPC then carries the data."""
        for find in (self._idle.pop, lambda: SharedMemory(offer, self._keepalive)):
            with suppress(IndexError, OSError):
                memory = find()
                self._all[memory] = None
                memory.take_up(offer)
                return memory
        return None

    def start_call(self, method: str, request: bytes) -> SharedMemory | None:
        """Makes a call on an idle memory's socket. None if the call has to go through gRPC."""
        if len(request) <= _LARGEST_REQUEST:
            with suppress(IndexError, OSError):
                memory = self._idle.pop()
                memory.start_call(method, request)
                return memory
        return None

    def give_back(self, memory: SharedMemory) -> None:
        self._idle.append(memory)

    def close(self) -> None:
        """Drops the idle memories, and ends the calls on the others."""
        self._idle = deque(maxlen=0)
        for reference in self._all.keyrefs():  # a copy, which other threads cannot change
            if memory := reference():
                memory.hang_up()
