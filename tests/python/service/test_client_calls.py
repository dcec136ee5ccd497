"""What the Python client sends on a stream's later calls, and how it shows a slow opening."""

import subprocess
import sys
import threading
from contextlib import ExitStack
from types import SimpleNamespace

import grpc
import pytest

import sparsefeed
from sparsefeed._streams import replica_router, session
from sparsefeed._streams.progress import ProgressLog
from sparsefeed.v1.stream_pb2 import Frame, Progress
from support.daemon import wait_until
from support.games import take
from support.mock_server import MockServer, on_a_socket
from support.tiles import items_of, take_items, write_tile

POSITIONS = {"features": "HalfKP", "shuffle_window": 1, "batch_size": 50_000}
UNPACKING = Progress(activity="unpacking t80.zst", done=12 * 10**9, total=40 * 10**9, unit="bytes")
LINE = "sparsefeed: unpacking t80.zst: 12.0 of 40.0 GB"


@pytest.fixture(scope="module")
def tiles(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiles")
    for number in range(69):
        write_tile(folder / f"{number}.h5", number, (30, 5))
    return folder / "*.h5"


@pytest.fixture
def connect_to_mocks(daemon):
    with ExitStack() as stack:

        def connect(count, *, gives_keys=True, **options):
            mocks = [
                stack.enter_context(MockServer(daemon, gives_keys=gives_keys)) for _ in range(count)
            ]
            addresses = [mock.address for mock in mocks]
            return stack.enter_context(sparsefeed.connect(addresses, **options)), *mocks

        yield connect


def failing(code, message="it failed", before=()):
    def script(request, context, frames):
        yield from before
        context.abort(code, message)

    return script


def progress_first(request, context, frames):
    yield Frame(progress=UNPACKING)
    yield Frame(progress=UNPACKING)
    yield from frames


def stopping_at_the_second_batch(request, context, frames):
    batches = 0
    for frame in frames:
        if (batches := batches + frame.HasField("batch")) == 2:
            context.abort(grpc.StatusCode.UNAVAILABLE, "the server is stopping")
        yield frame


class TestOrderKeys:
    def test_each_replica_is_sent_the_files_once(self, client, connect_to_mocks, files):
        replicas, *mocks = connect_to_mocks(2)
        stream = replicas.positions(files, **POSITIONS)
        alone = client.positions(files, **POSITIONS)
        assert take(stream, 50) == take(alone, 50)
        assert stream.state_dict() == alone.state_dict()
        for mock in mocks:
            assert len(mock.full_readings) == 1
            assert len(mock.readings) > 2
            for reading in mock.readings[1:]:
                assert reading.resume.order_version == 2
                assert dict(reading.resume.settings) == alone.state_dict()["settings"]
                assert not reading.resume.sources
                assert not reading.resume.witness

    def test_a_saved_states_files_are_not_sent_again(self, client, connect_to_mocks, tiles):
        alone = client.tiles(tiles)
        take_items(alone, 5)
        replicas, *mocks = connect_to_mocks(2)
        resumed = replicas.tiles(tiles, resume=alone.state_dict())
        assert take_items(resumed, 200) == take_items(alone, 200)
        readings = [reading for mock in mocks for reading in mock.readings]
        assert sum(bool(reading.resume.sources) for reading in readings) == 2

    def test_a_lost_order_is_opened_again_once_with_the_first_witness(
        self, client, connect_to_mocks, tiles
    ):
        replicas, first, second = connect_to_mocks(2, reconnect_timeout=0)
        stream = replicas.tiles(tiles)
        received = []
        wait_until(lambda: received.extend(take_items(stream, 10)) or len(first.readings) > 6)
        first.forget_orders()
        wait_until(lambda: received.extend(take_items(stream, 10)) or len(first.full_readings) > 1)
        received += take_items(stream, 300)
        assert received == take_items(client.tiles(tiles), len(received))
        _, again = first.full_readings
        assert len(again.resume.sources[0].ids) == 69
        assert again.resume.witness == first.witness
        assert len(second.full_readings) == 1

    def test_calls_wait_for_the_key_of_a_server_that_is_still_opening(
        self, connect_to_mocks, tiles
    ):
        replicas, *mocks = connect_to_mocks(2)
        may_open = threading.Event()

        def slowly_unless_first(request, context, frames):
            if request.reading.resume.sources:
                may_open.wait(60)
            yield from frames

        for mock in mocks:
            mock.scripts.append(slowly_unless_first)
        stream = replicas.tiles(tiles, prefetch=1000)
        wait_until(lambda: all(mock.readings for mock in mocks))
        may_open.set()
        take_items(stream, 300)
        assert [len(mock.full_readings) for mock in mocks] == [1, 1]

    def test_a_server_that_gives_no_keys_is_sent_the_files_each_time(
        self, client, connect_to_mocks, tiles
    ):
        replicas, *mocks = connect_to_mocks(2, gives_keys=False)
        assert take_items(replicas.tiles(tiles), 200) == take_items(client.tiles(tiles), 200)
        for mock in mocks:
            assert mock.readings == mock.full_readings
            assert all(reading.resume.sources for reading in mock.readings[1:])

    def test_out_of_range_for_a_call_without_a_key_is_an_error(self, connect_to_mocks, tiles):
        client, mock = connect_to_mocks(1)
        mock.scripts.append(failing(grpc.StatusCode.OUT_OF_RANGE))
        with pytest.raises(sparsefeed.ServerError, match="it failed"):
            client.tiles(tiles)


class TestRuns:
    def test_small_batches_are_asked_for_many_at_a_time(self, connect_to_mocks, tiles):
        replicas, *mocks = connect_to_mocks(2)
        take_items(replicas.tiles(tiles), 640)
        limits = [reading.batch_limit for mock in mocks for reading in mock.readings]
        assert max(limits) == 32
        assert len(limits) < 40

    def test_large_ones_are_asked_for_singly(self, connect_to_mocks, tiles, monkeypatch):
        monkeypatch.setattr(replica_router, "_RUN_BYTES", 100)
        replicas, *mocks = connect_to_mocks(2)
        take_items(replicas.tiles(tiles), 30)
        assert max(reading.batch_limit for mock in mocks for reading in mock.readings) == 1

    @pytest.mark.parametrize(
        ("batch_size", "world_size", "ending"),
        [
            (1, 1, {}),
            (1, 2, {}),
            (1, 2, {"even": "pad"}),
            (1, 2, {"drop_last": True}),
            (2, 3, {"even": "spread"}),
            (3, 2, {"even": "spread"}),
        ],
    )
    def test_a_finite_stream_ends_as_on_one_server(
        self, client, connect_to_mocks, tiles, batch_size, world_size, ending
    ):
        replicas, *_ = connect_to_mocks(2)
        options = {"cyclic": False, "batch_size": batch_size, "world_size": world_size, **ending}
        for rank in range(world_size):
            one, two = (each.tiles(tiles, rank=rank, **options) for each in (client, replicas))
            assert list(map(items_of, two)) == list(map(items_of, one))
            assert two.state_dict() == one.state_dict()

    def test_one_that_breaks_off_goes_on_where_it_was(self, client, connect_to_mocks, tiles):
        replicas, *mocks = connect_to_mocks(2)
        for mock in mocks:
            mock.scripts += [stopping_at_the_second_batch] * 8
        assert take_items(replicas.tiles(tiles), 300) == take_items(client.tiles(tiles), 300)


class TestProgress:
    def test_it_shows_on_standard_error_without_any_configuration(self, connect_to_mocks, tiles):
        _, mock = connect_to_mocks(1)
        mock.scripts.append(progress_first)
        program = f"import sparsefeed; next(sparsefeed.connect({mock.address!r}).tiles('{tiles}'))"
        ended = subprocess.run(
            [sys.executable, "-c", program], capture_output=True, text=True, check=True
        )
        assert [line for line in ended.stderr.splitlines() if "unpacking" in line] == [LINE]
        assert mock.readings[0].report_progress

    def test_a_line_comes_at_once_and_then_every_ten_seconds(self, caplog):
        seconds = iter(range(25))
        log = ProgressLog(lambda: next(seconds))
        for done in range(25):
            log.note(Progress(activity="opening", done=done, unit="files"))
        assert caplog.messages == [f"sparsefeed: opening: {done} files" for done in (0, 10, 20)]

    @pytest.mark.parametrize(
        ("progress", "text"),
        [
            (
                Progress(activity="a", done=1200, total=10**5, unit="files"),
                "a: 1,200 of 100,000 files",
            ),
            (Progress(activity="a", done=2_500_000, unit="bytes"), "a: 2.5 MB"),
            (Progress(activity="é\n\x1b[2J\x9b %s", unit="\r"), r"é\n\x1b[2J\x9b %s: 0 \r"),
        ],
    )
    def test_a_line_is_plain_text(self, caplog, progress, text):
        ProgressLog().note(progress)
        assert caplog.messages == [f"sparsefeed: {text}"]

    @pytest.fixture
    def clock(self, monkeypatch):
        """The time by which a stream gives up."""
        clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
        monkeypatch.setattr(session, "time", clock)
        return clock

    @staticmethod
    def an_hour_of_unpacking(clock, code):
        def script(request, context, frames):
            clock.now += 3600
            return failing(code, before=[Frame(progress=UNPACKING)])(request, context, frames)

        return script

    def test_it_keeps_a_stream_from_giving_up(self, client, connect_to_mocks, tiles, clock):
        through_mock, mock = connect_to_mocks(1, reconnect_timeout=60)
        slow = self.an_hour_of_unpacking(clock, grpc.StatusCode.UNAVAILABLE)
        mock.scripts += [stopping_at_the_second_batch, slow, slow]
        assert take_items(through_mock.tiles(tiles), 5) == take_items(client.tiles(tiles), 5)
        assert len(mock.readings) == 4

    def test_a_server_that_refuses_after_each_opening_is_given_up(
        self, connect_to_mocks, tiles, clock
    ):
        client, mock = connect_to_mocks(1, reconnect_timeout=60)
        refusing = self.an_hour_of_unpacking(clock, grpc.StatusCode.RESOURCE_EXHAUSTED)
        mock.scripts += [stopping_at_the_second_batch, refusing, refusing]
        with pytest.raises(sparsefeed.LimitError, match="gave up after"):
            take_items(client.tiles(tiles), 5)

    def test_the_shared_memorys_socket_carries_it_and_a_server_that_stops(
        self, client, connect_to_mocks, tiles, caplog
    ):
        through_mock, mock = connect_to_mocks(1)
        stopping = Frame(ending={"code": grpc.StatusCode.UNAVAILABLE.value[0]})
        mock.scripts.append(on_a_socket([Frame(progress=UNPACKING), stopping]))
        assert take_items(through_mock.tiles(tiles), 5) == take_items(client.tiles(tiles), 5)
        assert LINE in caplog.messages
        assert len(mock.readings) == 2

    def test_an_older_server_is_asked_for_it_only_once(self, connect_to_mocks, tiles):
        client, mock = connect_to_mocks(1, reconnect_timeout=0)
        refusal = "this server, version 0.1.0, does not know field 12 of sparsefeed.v1.Reading"
        mock.scripts.append(failing(grpc.StatusCode.INVALID_ARGUMENT, refusal))
        for _ in range(2):
            assert next(client.tiles(tiles))
        assert [reading.report_progress for reading in mock.readings] == [True, False, False]
