"""A gRPC server on loopback that relays a daemon's streams, and does more on command.

It gives out order keys of its own and notes each request, so a test sees what a client sends.
"""

import os
import secrets
import socket
import struct
from concurrent.futures import ThreadPoolExecutor

import grpc

from sparsefeed.v1 import clusters_pb2, positions_pb2
from sparsefeed.v1.stream_pb2 import Frame

_REQUESTS = {
    "StreamPositions": positions_pb2.PositionStreamRequest,
    "StreamBulletRecords": positions_pb2.PositionStreamRequest,
    "StreamFens": positions_pb2.PositionStreamRequest,
    "StreamTiles": clusters_pb2.TileStreamRequest,
}
_SERVICE = "sparsefeed.v1.Feed"


class MockServer:
    """Each of `scripts` answers one call, as script(request, context, the daemon's frames)."""

    def __init__(self, daemon, *, gives_keys=True):
        self.readings = []
        self.scripts = []
        self.witness = [secrets.randbits(64)]
        self._gives_keys = gives_keys
        self._orders = {}
        self._channel = grpc.insecure_channel(daemon.address, [("grpc.enable_http_proxy", 0)])
        handlers = {
            name: grpc.unary_stream_rpc_method_handler(
                lambda request, context, name=name: self._answer(name, request, context),
                kind.FromString,
                Frame.SerializeToString,
            )
            for name, kind in _REQUESTS.items()
        }
        handlers["GetStatus"] = grpc.unary_unary_rpc_method_handler(lambda *_: b"")
        service = grpc.method_handlers_generic_handler(_SERVICE, handlers)
        self._server = grpc.server(ThreadPoolExecutor(16), [service])
        self.address = f"127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"
        self._server.start()

    @property
    def full_readings(self):
        return [reading for reading in self.readings if not reading.order_key]

    def forget_orders(self):
        self._orders.clear()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._server.stop(None).wait()
        self._channel.close()

    def _answer(self, method, request, context):
        self.readings.append(type(request.reading).FromString(request.reading.SerializeToString()))
        frames = self._relay(method, request, context)
        return self.scripts.pop(0)(request, context, frames) if self.scripts else frames

    def _relay(self, method, request, context):
        reading, key = request.reading, request.reading.order_key
        if key:
            if (identity := self._orders.get(key)) is None:
                context.abort(grpc.StatusCode.OUT_OF_RANGE, "the order is gone")
            reading.resume.sources.extend(identity.sources)
        for field in ("order_key", "report_progress"):
            reading.ClearField(field)
        reading.resume.witness[:] = []
        if not reading.resume.ByteSize():
            reading.ClearField("resume")
        stub = self._channel.unary_stream(f"/{_SERVICE}/{method}", None, Frame.FromString)
        call = stub(request.SerializeToString())
        if not context.add_callback(call.cancel):
            call.cancel()
        try:
            for frame in call:
                if frame.HasField("opened"):
                    self._rewrite(frame.opened, key)
                yield frame
        except grpc.RpcError as error:
            context.abort(error.code(), error.details())

    def _rewrite(self, opened, key):
        opened.ClearField("shared_memory")
        opened.order_key = (key or secrets.token_hex(8)) if self._gives_keys else ""
        if key:
            opened.ClearField("identity")
        else:
            opened.identity.witness[:] = self.witness
            self._orders[opened.order_key] = opened.identity


def on_a_socket(later_frames):
    """A script that offers shared memory, and then sends `later_frames` on its socket."""

    def script(request, context, frames):
        opened = next(frame for frame in frames if frame.HasField("opened"))
        offer = opened.opened.shared_memory
        offer.socket, offer.user, offer.ticket = secrets.randbits(64), os.getuid(), b"t" * 16
        with socket.socket(socket.AF_UNIX) as listener:
            listener.settimeout(30)
            listener.bind(f"\0sparsefeed-{offer.socket:016x}")
            listener.listen()
            yield opened
            connection, _ = listener.accept()
        with (
            connection,
            connection.makefile("rb") as notes,
            os.fdopen(os.memfd_create("mock")) as memory,
        ):
            os.ftruncate(memory.fileno(), 4096)
            notes.read(*struct.unpack("<I", notes.read(4)))
            socket.send_fds(connection, [b"\0"], [memory.fileno()])
            notes.read(*struct.unpack("<I", notes.read(4)))
            yield Frame(moved=True)
            for frame in later_frames:
                message = frame.SerializeToString()
                connection.sendall(struct.pack("<I", len(message)) + message)

    return script
