"""The way past gRPC for clients on the server's machine."""

import mmap
import os
import resource
import socket
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import grpc
import h5py
import numpy as np
import pytest

import sparsefeed
from sparsefeed.v1 import clusters_pb2, stream_pb2
from support.daemon import status_of, wait_until
from support.games import take
from support.proxy import Proxy

SETTINGS = {"features": "HalfKAv2_hm", "shuffle_window": 1, "batch_size": 8192}
POS = np.arange(15_000_003, dtype=np.int32).reshape(-1, 3)


@pytest.fixture(scope="module")
def tile(tmp_path_factory):
    """Many times the shared memory, and no multiple of any piece."""
    path = tmp_path_factory.mktemp("large") / "tile.h5"
    with h5py.File(path, "w") as file:
        file["level_0/pos"] = POS
    yield path
    path.unlink()


def memories_of(daemon):
    return Path(f"/proc/{daemon.process.pid}/maps").read_text().count("memfd:sparsefeed")


def share_through_grpc(daemon, tile):
    with Proxy(daemon.address) as proxy, sparsefeed.connect(proxy.address) as client:
        for _ in range(4):
            assert np.array_equal(client.load_nag(tile)[0]["pos"], POS)
        return proxy.forwarded / (4 * POS.nbytes)


class RawCall:
    """Written from the comments in stream.proto alone. It has the offer, and no more has come."""

    def __init__(self, daemon, tile, stack):
        # So small a window holds the server up until the test reads on.
        options = [("grpc.enable_http_proxy", 0), ("grpc.http2.bdp_probe", 0)]
        channel = stack.enter_context(grpc.insecure_channel(daemon.address, options))
        self.frames = channel.unary_stream(
            "/sparsefeed.v1.Feed/LoadNag", response_deserializer=stream_pb2.Frame.FromString
        )(clusters_pb2.NagRequest(items=[{"path": str(tile)}]).SerializeToString())
        self.offer = next(self.frames).opened.shared_memory
        self._stack = stack
        self._data = bytearray()
        self._header = None

    def connect(self):
        self.socket = self._stack.enter_context(socket.socket(socket.AF_UNIX))
        self.socket.settimeout(30)
        self.socket.connect(f"\0sparsefeed-{self.offer.socket:016x}")
        return self.socket

    def note(self, pieces, ticket=None):
        self.socket.sendall((ticket or self.offer.ticket) + struct.pack("<Q", pieces))

    def take_up(self):
        self.connect()
        self.note(0)
        (self.descriptor,) = socket.recv_fds(self.socket, 1, 1)[1]
        self._stack.callback(os.close, self.descriptor)
        self._memory = mmap.mmap(self.descriptor, 0, prot=mmap.PROT_READ)
        self.note(0)

    def read_shared_piece(self):
        """Reads on until one has come. False at the end of the call."""
        for frame in self.frames:
            if frame.HasField("batch"):
                self._header = frame.batch
            self._data += frame.data
            if frame.HasField("shared_data"):
                self._data += self._memory[frame.shared_data.offset :][: frame.shared_data.size]
                return True
        return False

    def finish(self):
        while self.read_shared_piece():
            pass
        (array,) = (array for array in self._header.arrays if array.name == "0/pos")
        assert np.array_equal(np.ndarray(array.shape, array.dtype, self._data, array.offset), POS)


@pytest.fixture
def raw_call(tile):
    with ExitStack() as stack:
        yield lambda daemon: RawCall(daemon, tile, stack)


def test_the_data_passes_grpc_by_unless_that_is_turned_off(start_daemon, tile):
    assert share_through_grpc(start_daemon(), tile) < 0.1
    assert share_through_grpc(start_daemon(shared_memory=0), tile) >= 1


def test_streams_are_the_same_both_ways_also_many_at_once(start_daemon, files):
    with sparsefeed.connect(start_daemon(shared_memory=0).address) as client:
        expected = take(client.positions(files, **SETTINGS), 40)
    daemon = start_daemon()
    with sparsefeed.connect(daemon.address) as client, ThreadPoolExecutor(4) as pool:
        streams = [client.positions(files, **SETTINGS) for _ in range(4)]
        assert list(pool.map(lambda stream: take(stream, 40), streams)) == [expected] * 4
        assert memories_of(daemon) == 4


def test_calls_reuse_a_memory_and_closing_frees_it(start_daemon, tile):
    daemon = start_daemon()
    with sparsefeed.connect(daemon.address) as client:
        results = [client.load_nag(tile) for _ in range(3)]
        assert memories_of(daemon) == 1
    wait_until(lambda: memories_of(daemon) == 0)
    assert all(np.array_equal(nag[0]["pos"], POS) for nag in results)


def test_a_memory_serves_on_after_a_stream_is_closed_in_mid_batch(start_daemon, tile):
    with sparsefeed.connect(start_daemon().address) as client:
        for _ in range(5):
            with client.tiles(tile) as stream:
                next(stream)
            assert np.array_equal(client.load_nag(tile)[0]["pos"], POS)
        wait_until(lambda: status_of(client).bytes_in_use == 0)


def test_a_restarted_server_gives_out_new_memory(start_daemon, tile):
    daemon = start_daemon()
    with sparsefeed.connect(daemon.address) as client:
        client.load_nag(tile)
        daemon.kill()
        daemon.start()
        assert np.array_equal(client.load_nag(tile)[0]["pos"], POS)
        assert memories_of(daemon) == 1


def test_past_the_limit_grpc_carries_the_data(start_daemon, tile, raw_call):
    daemon = start_daemon(shared_memory="8MiB")
    first = raw_call(daemon)
    first.take_up()
    assert share_through_grpc(daemon, tile) >= 1
    assert "1 clients share memory, the limit" in daemon.log()
    first.socket.close()
    wait_until(lambda: memories_of(daemon) == 0)
    assert share_through_grpc(daemon, tile) < 0.1


def test_where_the_system_refuses_memory_grpc_carries_the_data(start_daemon, tile):
    daemon = start_daemon()
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
    assert share_through_grpc(daemon, tile) >= 1
    assert "cannot give it to a client" in daemon.log()


def test_a_client_written_from_the_proto_gets_its_batch(daemon, raw_call):
    call = raw_call(daemon)
    call.take_up()
    pieces = 0
    while call.read_shared_piece():
        pieces += 1
        call.note(pieces)
    assert pieces > 2
    call.finish()


def test_the_memory_cannot_be_resized_by_its_reader(daemon, raw_call):
    call = raw_call(daemon)
    call.take_up()
    for size in (0, 1 << 30):
        with pytest.raises(PermissionError):
            os.ftruncate(call.descriptor, size)


def test_a_wrong_or_spent_ticket_gets_no_memory(daemon, raw_call):
    call = raw_call(daemon)
    call.take_up()
    assert call.read_shared_piece()
    for ticket in (bytes(16), call.offer.ticket):
        call.connect()
        call.note(0, ticket)
        assert socket.recv_fds(call.socket, 1, 1)[:2] == (b"", [])


@pytest.mark.parametrize("failure", ["hangs up", "miscounts"])
def test_a_reader_that_fails_gets_the_rest_through_grpc(daemon, raw_call, failure):
    call = raw_call(daemon)
    call.take_up()
    assert call.read_shared_piece()
    if failure == "hangs up":
        call.socket.close()
    else:
        call.note(99)
    call.finish()


def test_a_reader_that_stalls_holds_up_no_other_client_and_no_shutdown(
    start_daemon, tile, raw_call
):
    daemon = start_daemon()
    stalled = raw_call(daemon)
    stalled.take_up()
    assert stalled.read_shared_piece()
    assert stalled.read_shared_piece()
    assert share_through_grpc(daemon, tile) < 0.1
    assert daemon.stop() == 0


def test_idle_connections_are_dropped_and_keep_no_client_out(start_daemon, tile, raw_call):
    daemon = start_daemon()
    call = raw_call(daemon)
    idle = [call.connect() for _ in range(40)]
    assert idle[0].recv(1) == b""
    assert share_through_grpc(daemon, tile) < 0.1
