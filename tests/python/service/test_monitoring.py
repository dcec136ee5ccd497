import queue

import grpc
import pytest
from google.protobuf.descriptor_pool import DescriptorPool
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

import sparsefeed
from support.daemon import run, status_of, wait_until
from support.games import CHUNKS, GAMES, SCORED_ENTRIES, take
from support.web import get, metrics_of, promtool


@pytest.fixture
def watched(start_daemon):
    return start_daemon(http_listen="127.0.0.1:0")


def channel_to(daemon):
    return grpc.insecure_channel(daemon.address, [("grpc.enable_http_proxy", 0)])


def test_health_until_the_server_stops(watched):
    with channel_to(watched) as channel:
        health = HealthStub(channel)
        for service in ("", "sparsefeed.v1.Feed"):
            assert (
                health.Check(HealthCheckRequest(service=service)).status
                == HealthCheckResponse.SERVING
            )
        with pytest.raises(grpc.RpcError, match="NOT_FOUND"):
            health.Check(HealthCheckRequest(service="other"))
        unknown = health.Watch(HealthCheckRequest(service="other"))
        assert next(unknown).status == HealthCheckResponse.SERVICE_UNKNOWN
        unknown.cancel()
        watch = health.Watch(HealthCheckRequest())
        assert next(watch).status == HealthCheckResponse.SERVING
        assert watched.stop() == 0
        assert [change.status for change in watch] == [HealthCheckResponse.NOT_SERVING]


def test_the_probe_finds_the_port_in_the_servers_variables(watched):
    address = watched.url.removeprefix("http://")
    assert run("probe", env={"SPARSEFEED_HTTP_LISTEN": address}).returncode == 0


def test_health_watches_are_limited(start_daemon):
    with channel_to(start_daemon(max_streams=2)) as channel:
        watches = []
        for _ in range(2):
            watches.append(HealthStub(channel).Watch(HealthCheckRequest()))
            next(watches[-1])
        with pytest.raises(grpc.RpcError, match="2 health watches are open already"):
            next(HealthStub(channel).Watch(HealthCheckRequest()))


def test_a_command_takes_one_server():
    assert "is not one HOST:PORT" in run("status", env={"SPARSEFEED_ADDRESS": "a:1,b:1"}).stderr


def test_readiness_ends_before_the_server_does(watched):
    address = watched.url.removeprefix("http://")
    assert run("probe", address).returncode == 0
    with channel_to(watched) as channel:
        # A call that stays open keeps the server for its time of grace.
        requests = queue.Queue()
        requests.put(b"")
        method = "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo"
        call = channel.stream_stream(method)(iter(requests.get, None))
        next(call)
        watched.process.terminate()
        wait_until(lambda: get(watched.url + "/readyz")[0] == 503)
        assert get(watched.url + "/healthz")[0] == 200
        requests.put(None)
    assert watched.process.wait(30) == 0
    assert "nothing answers" in run("probe", address).stderr


def test_an_http_port_in_use_is_refused(watched, root):
    address = watched.url.removeprefix("http://")
    second = run(
        "serve", "--root", root, "--listen", "127.0.0.1:0", "--http-listen", address, timeout=30
    )
    assert second.returncode == 1
    assert f"cannot listen on {address} for HTTP: Address already in use" in second.stderr


def test_reflection_describes_every_service(daemon):
    with channel_to(daemon) as channel:
        database = ProtoReflectionDescriptorDatabase(channel)
        pool = DescriptorPool(database)
        services = {name: pool.FindServiceByName(name) for name in database.get_services()}
        assert services.keys() == {
            "grpc.health.v1.Health",
            "grpc.reflection.v1.ServerReflection",
            "sparsefeed.v1.Feed",
        }
        request = services["sparsefeed.v1.Feed"].methods_by_name["StreamPositions"].input_type
        assert request.fields_by_name["shuffle_window"].has_presence
        with pytest.raises(KeyError):
            pool.FindMessageTypeByName("no.Such")


def test_metrics_count_what_happened_and_pass_promtool(watched, tmp_path):
    name = tmp_path / 'a"b\\c'
    name.write_bytes(GAMES + CHUNKS[0][:-1])
    with sparsefeed.connect(watched.address) as client:
        for _ in range(2):
            with pytest.warns(sparsefeed.DamageWarning):
                assert len(list(client.fens(name, cyclic=False, batch_size=2502))) == 3
        with pytest.raises(sparsefeed.NotFoundError):
            client.fens("gone")
        metrics = metrics_of(watched)
        assert metrics["delivered_items_total"] == 2 * SCORED_ENTRIES
        for outcome in ("hits", "misses"):
            assert metrics[f'cache_{outcome}_total{{kind="window"}}'] == 1
            assert metrics[f'cache_{outcome}_total{{kind="batch"}}'] == 3
        assert metrics["damaged_files"] == metrics['failed_calls_total{code="NOT_FOUND"}'] == 1
        assert metrics["worker_busy_seconds_total"] > 0

        with client.fens(name, rank=1, world_size=2):
            _, text = get(watched.url + "/metrics")
            shown = run("status", watched.address).stdout
    assert 'a\\"b\\\\c",rank="1"}' in text
    assert "1/2" in shown
    assert f"{name}: the chunk at byte {len(GAMES)} needs" in shown
    assert promtool("check", "metrics", input=text) == ""


def test_a_stream_that_is_dealt_to_replicas_counts_as_one(start_daemon, files):
    with sparsefeed.connect([start_daemon().address, start_daemon().address]) as client:
        stream = client.positions(files, features="HalfKP", batch_size=50_000, shuffle_window=1)
        take(stream, 12)
        listed = [status.open_streams for status in client.status().values()]
        assert {len(streams) for streams in listed} <= {0, 1}
        assert sum(stream.batches for streams in listed for stream in streams) >= 12


def test_switching_kernels_changes_no_byte(start_daemon, client, files, tmp_path):
    (tmp_path / "admin").write_text("admin")
    assert (
        run("sample", tmp_path, "--games", 1, "--tiles", 1, "--tile-points", 1000).returncode == 0
    )
    daemon = start_daemon(admin_tokens_file=tmp_path / "admin")

    def kernels(*flags):
        return run("kernels", daemon.address, "--token-file", tmp_path / "admin", *flags)

    def states(result):
        return dict(line.split()[:2] for line in result.stdout.splitlines()[1:])

    def tile(source):
        return source.load_cluster(next(tmp_path.glob("*.h5")), level=1)[0].points.tobytes()

    listed = states(kernels())
    assert {name.split("/")[0] for name in listed} >= {"binpack", "features", "format", "hdf5"}
    switchable = [name for name, state in listed.items() if state == "enabled"]
    assert {"hdf5/hdf5-direct", "tiles/tile-mapped"} <= set(switchable)
    for name in ("features/portable", "hdf5/hdf5-library", "format/binpack"):
        assert "cannot be disabled" in kernels("--disable", name).stderr
    assert "only binpack, " in kernels("--disable", "none/avx2").stderr

    options = {
        "features": "Full_Threats+HalfKAv2_hm",
        "filter": sparsefeed.Filter(),
        "shuffle_window": 1,
        "batch_size": 2048,
        "prefetch": 1,
    }
    expected = client.positions(files, **options)
    with sparsefeed.connect(daemon.address) as switched:
        stream = switched.positions(files, **options)
        for flag, state in (("--disable", "disabled"), ("--enable", "enabled")):
            now = states(kernels(*(word for name in switchable for word in (flag, name))))
            assert {now[name] for name in switchable} == {state}
            # More than the server can have made ahead.
            made = status_of(switched).batches_built
            assert take(stream, 45) == take(expected, 45)
            assert status_of(switched).batches_built > made
            assert tile(switched) == tile(client)
