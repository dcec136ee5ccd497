"""The way past gRPC for clients on the server's machine."""

import mmap
import os
import resource
import signal
import socket
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import grpc
import h5py
import numpy as np
import pytest

import sparsefeed
from sparsefeed.v1 import clusters_pb2, stream_pb2
from support.daemon import HANGING, frozen, memories_of, status_of, wait_until
from support.games import take
from support.proxy import Proxy
from support.tiles import write_tile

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


@contextmanager
def with_memory(daemon, tile, address=None, **options):
    """A client whose next single call goes over the socket."""
    with sparsefeed.connect(address or daemon.address, reconnect_timeout=0, **options) as client:
        client.load_nag(tile)
        assert memories_of(daemon) == 1
        yield client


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
        self.request = clusters_pb2.NagRequest(items=[{"path": str(tile)}]).SerializeToString()
        self.rpc = channel.unary_stream(
            "/sparsefeed.v1.Feed/LoadNag", response_deserializer=stream_pb2.Frame.FromString
        )(self.request)
        self.frames = self._frames_from_grpc()
        self.offer = next(self.frames).opened.shared_memory
        self._stack = stack
        self._data = bytearray()
        self._header = None

    def connect(self):
        self.socket = self._stack.enter_context(socket.socket(socket.AF_UNIX))
        self.socket.settimeout(30)
        self.socket.connect(f"\0sparsefeed-{self.offer.socket:016x}")
        return self.socket

    def send(self, **fields):
        note = stream_pb2.Note(**fields).SerializeToString()
        self.socket.sendall(struct.pack("<I", len(note)) + note)

    def call_on_socket(self, method, request):
        self.send(method=f"/sparsefeed.v1.Feed/{method}", request=request)
        self.frames, self._data = self._frames_on_socket(), bytearray()

    def _frames_from_grpc(self):
        for frame in self.rpc:
            if frame.moved:
                yield from self._frames_on_socket()
            else:
                yield frame

    def _frames_on_socket(self):
        with self.socket.makefile("rb") as file:
            while size := file.read(4):
                frame = stream_pb2.Frame.FromString(file.read(*struct.unpack("<I", size)))
                if frame.HasField("ending"):
                    self.ending = frame.ending
                    return
                yield frame

    def take_up(self, start=True):
        self.connect()
        self.send(ticket=self.offer.ticket)
        (self.descriptor,) = socket.recv_fds(self.socket, 1, 1)[1]
        self._stack.callback(os.close, self.descriptor)
        self._memory = mmap.mmap(self.descriptor, 0, prot=mmap.PROT_READ)
        if start:
            self.send(ticket=self.offer.ticket)

    def read_shared_piece(self):
        """Reads on until one has come. False at the end of the call."""
        for frame in self.frames:
            if frame.HasField("batch"):
                self._header = frame.batch
            self._data += frame.data
            for piece in (frame.shared_data, frame.batch.first_piece):
                if piece.size:
                    self._data += self._memory[piece.offset :][: piece.size]
                    return True
        return False

    def read_with_notes(self):
        pieces = 0
        while self.read_shared_piece():
            pieces += 1
            self.send(pieces_read=pieces)
        assert pieces > 2
        self.finish()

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


def test_results_of_every_size_arrive_whole_in_calls_and_streams(start_daemon, tmp_path):
    """Around the sizes at which the data takes another way, or more pieces."""
    sizes = [limit + more for limit in (64 << 10, 8 << 20, 16 << 20) for more in (-1024, 0, 70_000)]
    expected = [POS[i : i + size // 12] for i, size in enumerate([*sizes, 12, 25 << 20])]
    paths = [tmp_path / f"{i}.h5" for i in range(len(expected))]
    for path, pos in zip(paths, expected, strict=True):
        with h5py.File(path, "w") as file:
            file["level_0/pos"] = pos
    with sparsefeed.connect(start_daemon().address) as client:
        nags = [nag for (nag,) in client.tiles(paths * 2, shuffle=False, cyclic=False)]
        nags += [client.load_nag(path) for path in paths]
    for nag, pos in zip(nags, expected * 3, strict=True):
        assert np.array_equal(nag[0]["pos"], pos)


def test_streams_are_the_same_both_ways_also_many_at_once(start_daemon, files):
    with sparsefeed.connect(start_daemon(shared_memory=0).address) as client:
        expected = take(client.positions(files, **SETTINGS), 40)
    daemon = start_daemon()
    with sparsefeed.connect(daemon.address) as client, ThreadPoolExecutor(4) as pool:
        streams = [client.positions(files, **SETTINGS) for _ in range(4)]
        assert list(pool.map(lambda stream: take(stream, 40), streams)) == [expected] * 4
        assert memories_of(daemon) == 4


@pytest.mark.parametrize("batch_size", [64, 8192])  # on the socket itself, and in the memory
def test_a_paused_stream_outlasts_a_stalled_call(start_daemon, files, raw_call, batch_size):
    daemon = start_daemon(keepalive=1)
    settings = SETTINGS | {"batch_size": batch_size}
    with sparsefeed.connect(daemon.address, reconnect_timeout=0) as client:
        expected = take(client.positions(files, **settings), 300)
        stream = client.positions(files, **settings)
        received = take(stream, 200)
        stalled = raw_call(daemon)
        stalled.take_up()
        stalled.read_with_notes()
        stalled.call_on_socket("LoadNag", stalled.request)
        wait_until(lambda: memories_of(daemon) == 1)
        assert received + take(stream, 100) == expected
    assert daemon.log().count(f"batches of {batch_size}") == 2


def test_streams_may_be_closed_at_any_point_of_the_move(start_daemon, files):
    with sparsefeed.connect(start_daemon().address, reconnect_timeout=0) as client:
        expected = take(client.positions(files, **SETTINGS), 3)

        def read(number):
            with client.positions(files, **SETTINGS) as stream:
                return take(stream, number % 4) == expected[: number % 4]

        with ThreadPoolExecutor(4) as pool:
            assert all(pool.map(read, range(120)))
        wait_until(lambda: status_of(client).bytes_in_use == 0)


def test_calls_reuse_a_memory_and_closing_frees_it(start_daemon, tile):
    daemon = start_daemon()
    with sparsefeed.connect(daemon.address) as client:
        results = [client.load_nag(tile) for _ in range(3)]
        assert memories_of(daemon) == 1
    wait_until(lambda: memories_of(daemon) == 0)
    assert all(np.array_equal(nag[0]["pos"], POS) for nag in results)


def test_a_client_serves_on_after_a_stream_is_closed_in_mid_batch(start_daemon, tile):
    with sparsefeed.connect(start_daemon().address) as client:
        for _ in range(5):
            with client.tiles(tile) as stream:
                next(stream)
            assert np.array_equal(client.load_nag(tile)[0]["pos"], POS)
        wait_until(lambda: status_of(client).bytes_in_use == 0)


def test_a_forked_child_keeps_no_memory_open(start_daemon, tile):
    script = f"""if True:
        import os, sys, sparsefeed
        client = sparsefeed.connect(sys.argv[1])
        client.load_nag({str(tile)!r})
        if os.fork() == 0:
            print("forked", flush=True)
            sys.stdin.read()
        os._exit(0)
    """
    daemon = start_daemon()
    command = [sys.executable, "-c", script, daemon.address]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline() == b"forked\n"
        wait_until(lambda: memories_of(daemon) == 0)


def test_a_restarted_server_gives_out_new_memory(start_daemon, tile):
    daemon = start_daemon()
    with sparsefeed.connect(daemon.address) as client:
        client.load_nag(tile)
        daemon.kill()
        daemon.start()
        assert np.array_equal(client.load_nag(tile)[0]["pos"], POS)
        assert memories_of(daemon) == 1


def test_past_the_limit_grpc_carries_the_data(start_daemon, tile, raw_call):
    daemon = start_daemon(shared_memory="16MiB")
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
    call.read_with_notes()
    call.call_on_socket("LoadNag", call.request)
    call.read_with_notes()
    assert call.ending.code == 0


def test_the_memory_cannot_be_resized_by_its_reader(daemon, raw_call):
    call = raw_call(daemon)
    call.take_up()
    for size in (0, 1 << 30):
        with pytest.raises(PermissionError):
            os.ftruncate(call.descriptor, size)


def test_a_wrong_or_spent_ticket_gets_no_memory(daemon, raw_call):
    call = raw_call(daemon)
    call.take_up(start=False)
    for ticket in (bytes(16), call.offer.ticket):
        call.connect()
        call.send(ticket=ticket)
        assert socket.recv_fds(call.socket, 1, 1)[:2] == (b"", [])


def test_a_reader_that_leaves_before_it_starts_gets_all_through_grpc(daemon, raw_call):
    call = raw_call(daemon)
    call.take_up(start=False)
    call.socket.close()
    call.finish()


@pytest.mark.parametrize("failure", ["hangs up", "miscounts", "cancels"])
def test_a_reader_that_fails_ends_its_call_both_ways(start_daemon, raw_call, failure):
    daemon = start_daemon()
    call = raw_call(daemon)
    call.take_up()
    assert call.read_shared_piece()
    if failure == "hangs up":
        call.socket.shutdown(socket.SHUT_RDWR)
    elif failure == "miscounts":
        call.send(pieces_read=99)
    else:
        call.rpc.cancel()
    assert call.rpc.code() == grpc.StatusCode.CANCELLED
    wait_until(lambda: memories_of(daemon) == 0)
    with sparsefeed.connect(daemon.address) as client:
        wait_until(lambda: status_of(client).reserved_bytes == 0)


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


class TestCallsOnTheSocket:
    def test_they_pass_grpc_by_and_give_the_same_errors(self, start_daemon, tile):
        daemon = start_daemon()
        with Proxy(daemon.address) as proxy, with_memory(daemon, tile, proxy.address) as client:
            before = proxy.forwarded
            for _ in range(20):
                with pytest.raises(sparsefeed.NotFoundError, match=r"none\.h5"):
                    client.load_nag("none.h5")
                nag = client.load_nag(tile, select=[(0, [7, 2])])
                assert np.array_equal(nag[0]["pos"], POS[[7, 2]])
            assert proxy.forwarded - before < 500  # gRPC's pings
        assert daemon.log().count("none.h5") == 20

    @pytest.mark.parametrize("count", [131_000, 131_100])
    def test_a_request_may_be_too_large_for_it(self, start_daemon, tile, count):
        with with_memory(start_daemon(), tile) as client:
            nag = client.load_nag(tile, select=[(0, np.arange(count))])
        assert np.array_equal(nag[0]["pos"], POS[:count])

    def test_many_threads_may_share_a_client(self, start_daemon, tile):
        def load(first):
            rows = slice(first, first + 5_000 * (first % 40) + 1)
            return np.array_equal(client.load_nag(tile, select=[(0, rows)])[0]["pos"], POS[rows])

        with with_memory(start_daemon(), tile) as client, ThreadPoolExecutor(4) as pool:
            assert all(pool.map(load, range(200)))

    def test_a_revoked_token_is_refused(self, start_daemon, tile, tmp_path):
        (tokens := tmp_path / "tokens").write_text("old-s3cret")
        daemon = start_daemon(client_tokens_file=tokens)
        with with_memory(daemon, tile, token="old-s3cret") as client:
            tokens.write_text("new-s3cret")
            daemon.reload()
            with pytest.raises(sparsefeed.ForbiddenError, match="does not know this token"):
                client.describe(tile)

    def test_a_frozen_server_is_given_up(self, start_daemon, tile):
        daemon = start_daemon()
        with with_memory(daemon, tile, keepalive=0.5) as client:
            with frozen(daemon.process), pytest.raises(sparsefeed.UnavailableError) as caught:
                client.describe(tile)
            assert str(caught.value).count("no sparsefeed server answers") == 1
        daemon.kill()

    @pytest.mark.parametrize("then", ["answers", "is left", "is closed", "stops", "dies"])
    def test_a_call_that_hangs(self, start_daemon, tile, tmp_path, then):
        hung, flag = write_tile(tmp_path / "hung.h5", 0), tmp_path / "hung.h5.hang"
        daemon = start_daemon(env=HANGING)
        with with_memory(daemon, tile, keepalive=0.5) as client, ThreadPoolExecutor(1) as pool:
            flag.touch()
            try:
                call = pool.submit(client.load_nag, hung)
                wait_until(lambda: status_of(client).streams == 1)
                if then == "answers":
                    flag.unlink()
                    assert call.result(30)[0].num_nodes == 600
                elif then == "is left":  # the suite turns the warning into an exception
                    assert isinstance(call.exception(30), sparsefeed.DataWarning)
                    wait_until(lambda: status_of(client).streams == 0)
                elif then == "is closed":
                    client.close()
                    assert isinstance(call.exception(30), sparsefeed.Error)
                else:
                    daemon.stop(signal.SIGTERM if then == "stops" else signal.SIGKILL)
                    assert isinstance(call.exception(30), sparsefeed.UnavailableError)
            finally:
                flag.unlink(missing_ok=True)

    @pytest.mark.parametrize(
        ("method", "code"),
        [
            ("SwitchKernel", "UNIMPLEMENTED"),
            ("\n", "UNIMPLEMENTED"),
            ("LoadNag", "INVALID_ARGUMENT"),
        ],
    )
    def test_a_bad_one_is_refused_and_the_socket_serves_on(self, daemon, raw_call, method, code):
        call = raw_call(daemon)
        # Started, the first call could move to the socket at any moment, and take its turn.
        call.take_up(start=False)
        call.call_on_socket(method, b"\xff")
        assert not call.read_shared_piece()
        assert call.ending.code == grpc.StatusCode[code].value[0]
        call.call_on_socket("LoadNag", call.request)
        call.read_with_notes()

    @pytest.mark.parametrize("fault", ["too large", "no note", "two at once", "no ticket"])
    def test_a_client_that_breaks_the_rules_is_hung_up_on(self, start_daemon, raw_call, fault):
        daemon = start_daemon()
        call = raw_call(daemon)
        call.connect() if fault == "no ticket" else call.take_up(start=False)
        if fault == "too large":
            call.socket.sendall(struct.pack("<I", (1 << 20) + 1))
        elif fault == "no note":
            call.socket.sendall(struct.pack("<I", 1) + b"\xff")
        elif fault == "no ticket":
            call.send(method="/sparsefeed.v1.Feed/Describe")
        else:
            for _ in range(2):
                call.call_on_socket("LoadNag", call.request)
        with suppress(ConnectionResetError):
            while call.socket.recv(1 << 16):
                assert fault == "two at once"
        wait_until(lambda: memories_of(daemon) == 0)

    def test_one_that_stalls_gives_up_its_share_of_the_budget(self, start_daemon, raw_call):
        daemon = start_daemon(keepalive=1)
        call = raw_call(daemon)
        call.take_up()
        call.read_with_notes()
        call.call_on_socket("LoadNag", call.request)
        assert call.read_shared_piece()
        with sparsefeed.connect(daemon.address) as client:
            wait_until(lambda: status_of(client).reserved_bytes == 0)
        wait_until(lambda: memories_of(daemon) == 0)

    def test_one_that_stalls_holds_up_no_shutdown(self, start_daemon, raw_call):
        daemon = start_daemon()
        call = raw_call(daemon)
        call.take_up()
        call.read_with_notes()
        call.call_on_socket("LoadNag", call.request)
        assert call.read_shared_piece()
        assert daemon.stop() == 0
