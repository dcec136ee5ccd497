"""One server for several people: who is who, fair shares, idle streams and stopping."""

import getpass
import json
import socket
import ssl
import subprocess
import threading
from contextlib import ExitStack, suppress
from itertools import chain, islice

import grpc
import pytest

import sparsefeed
from sparsefeed.v1 import positions_pb2
from support.certificates import Authority
from support.daemon import PROGRAM, add_token, run, status_of, token_in, wait_until
from support.games import take
from support.web import get, samples_in

RARE = {"filter": sparsefeed.Filter(random_fen_skipping=200), "shuffle_window": 1, "batch_size": 50}


class Team:
    """A server with tokens for alice, bob, the admin root, and prometheus."""

    def __init__(self, start_daemon, folder, stack, **flags):
        self._stack = stack
        roles = {"alice": [], "bob": [], "root": ["--admin"], "prometheus": ["--metrics"]}
        self.files = {name: add_token(name, folder, *role) for name, role in roles.items()}
        self.daemon = start_daemon(
            client_tokens_file=folder / "client-tokens", http_listen="127.0.0.1:0", **flags
        )
        self._trust = ssl.create_default_context(cafile=folder / "server.crt")

    def client(self, name, **options):
        client = sparsefeed.connect(self.daemon.address, token_file=self.files[name], **options)
        return self._stack.enter_context(client)

    def run(self, name, command, *arguments):
        return run(command, self.daemon.address, "--token-file", self.files[name], *arguments)

    def get(self, name, path):
        headers = {"Authorization": f"Bearer {token_in(self.files[name])}"}
        return get(self.daemon.url + path, headers, context=self._trust)


@pytest.fixture
def start_team(start_daemon, tmp_path):
    with ExitStack() as stack:
        yield lambda **flags: Team(start_daemon, tmp_path / "secrets", stack, **flags)


def streams_of(client):
    return status_of(client).open_streams


def skip(stream, batches):
    return sum(1 for _ in islice(stream, batches))


def read_flat_out(stream):
    def read():
        with suppress(sparsefeed.Error):
            for _ in stream:
                pass

    threading.Thread(target=read, daemon=True).start()


def test_user_and_job_show_in_the_status_the_metrics_and_the_log(start_team, files):
    team = start_team(log_format="json")
    job = 'née "x"\n'
    shown = 'née "x"\\x0a'
    client = team.client("alice", job=job)
    with client.fens(files) as stream:
        next(stream)
        (listed,) = streams_of(client)
        assert (listed.user, listed.job) == ("alice", shown)
        assert status_of(client).host == socket.gethostname()
        assert f"alice  {shown}" in team.run("bob", "status").stdout
        _, metrics = team.get("prometheus", "/metrics")
        assert 'user="alice",job_name="née \\"x\\"\\\\x0a"' in metrics
    with pytest.raises(sparsefeed.NotFoundError):
        client.fens("gone")
    wait_until(lambda: team.daemon.log().count(" ended after ") == 2)
    lines = [json.loads(line) for line in team.daemon.log().splitlines()]
    ours = [line for line in lines if line.get("stream") == listed.number]
    assert [ours[i]["message"].split()[2] for i in (0, -1)] == ["for", "ended"]
    (failure,) = (line for line in lines if "failed" in line["message"])
    assert {(line["user"], line["job"]) for line in [*ours, failure]} == {("alice", shown)}


def test_without_a_name_a_user_is_what_is_known_of_them(start_daemon, files, tmp_path):
    def user_at(daemon, **credentials):
        with sparsefeed.connect(daemon.address, **credentials) as client, client.fens(files):
            return streams_of(client)[-1].user

    assert user_at(start_daemon()) == getpass.getuser()
    assert user_at(start_daemon(insecure=True)) == "127.0.0.1"
    (tmp_path / "list").write_text("first # Ann Lee\n\nsecond\nthird # was sparsefeed_token_12ab")
    daemon = start_daemon(client_tokens_file=tmp_path / "list")
    users = [user_at(daemon, token=token) for token in ("first", "second", "third")]
    assert users == ["Ann Lee", "list:3", "list:4"]

    authority = Authority(tmp_path, "authority")
    certificate, key = authority.issue("server")
    daemon = start_daemon(
        server_cert_file=certificate, server_key_file=key, client_ca_file=authority.file
    )
    certificate, key = authority.issue("carol")
    own = {"tls_cert_file": certificate, "tls_key_file": key}
    assert user_at(daemon, tls_ca_file=authority.file, **own) == "carol"


def test_each_replica_logs_a_stream_once_and_one_can_stop_it(start_daemon, files):
    daemons = [start_daemon(), start_daemon()]
    with sparsefeed.connect([each.address for each in daemons], job="run-7") as client:
        stream = client.fens(files, **RARE)
        while not all(" stream=" in daemon.log() for daemon in daemons):
            next(stream)
        skip(stream, 40)
        for daemon in daemons:
            (line,) = (line for line in daemon.log().splitlines() if "stream=" in line)
            assert line.endswith(f'user="{getpass.getuser()}" job="run-7"')
        assert run("stop", daemons[0].address, "--job", "run-7").returncode == 0
        with pytest.raises(sparsefeed.ForbiddenError, match="stopped by"):
            skip(stream, 100_000)


def test_one_persons_eight_streams_get_what_anothers_one_does(start_team, files):
    team = start_team(workers=1)
    alice, bob = team.client("alice"), team.client("bob")
    opened = [alice.fens(files, seed=seed, **RARE) for seed in range(8)]
    for stream in [*opened, bob.fens(files, seed=8, **RARE)]:
        read_flat_out(stream)

    def worked():
        metrics = samples_in(team.get("prometheus", "/metrics")[1])
        return [metrics[f'user_worker_seconds_total{{user="{name}"}}'] for name in ("alice", "bob")]

    before = worked()
    wait_until(lambda: sum(worked()) > sum(before) + 2)
    hers, his = (now - then for now, then in zip(worked(), before, strict=True))
    # By streams, his share would be a ninth.
    assert his / (hers + his) > 0.35
    listed = streams_of(bob)
    assert sum(stream.cpu for stream in listed if stream.user == "alice") > 0.2
    assert max(listed, key=lambda stream: stream.cpu).user == "bob"


@pytest.mark.parametrize("replicas", [1, 2])
def test_an_idle_stream_gives_its_room_back_and_goes_on(start_daemon, client, files, replicas):
    options = {"features": "HalfKP", "batch_size": 8192, "shuffle_window": 1, "prefetch": 1}
    daemons = [start_daemon(idle_after=1) for _ in range(replicas)]
    with sparsefeed.connect([daemon.address for daemon in daemons]) as paused:

        def reserved():
            return sum(status.reserved_bytes for status in paused.status().values())

        stream = paused.positions(files, **options)
        taken = take(stream, 1)
        working = reserved()
        wait_until(lambda: reserved() < working / 4)
        for status in paused.status().values():
            assert sum(each.reserved_bytes for each in status.open_streams) == pytest.approx(
                status.reserved_bytes, abs=10
            )
        assert any(each.idle for one in paused.status().values() for each in one.open_streams)
        taken += take(stream, 59)
        wait_until(lambda: next(stream) and reserved() > working / 4)
        assert taken == take(client.positions(files, **options), 60)


@pytest.mark.parametrize("replicas", [1, 2])
def test_a_forgotten_stream_keeps_nobody_out_for_long(
    start_daemon, client, files, tmp_path, replicas
):
    options = {"features": "HalfKP", "batch_size": 4096, "shuffle_window": 1}
    (tokens := tmp_path / "tokens").write_text("a # alice\nb # bob")
    flags = {"client_tokens_file": tokens, "memory": "18MiB", "idle_after": 3}
    addresses = [start_daemon(**flags).address for _ in range(replicas)]
    with (
        sparsefeed.connect(addresses, token="a", reconnect_timeout=20) as alice,
        sparsefeed.connect(addresses, token="b", reconnect_timeout=20) as bob,
    ):
        forgotten = alice.positions(files, seed=1, **options)
        first = take(forgotten, 1)
        with pytest.raises(sparsefeed.LimitError, match=r"reserved (\d+) MiB \(alice \1\)"):
            bob.positions(files, seed=2, **options)
        wait_until(lambda: all(one.reserved_bytes < 4 << 20 for one in bob.status().values()))
        newcomer = bob.positions(files, seed=2, **options)
        hers, his = zip(*((take(forgotten, 5), take(newcomer, 5)) for _ in range(14)), strict=True)
        assert bob.features_from_fens([], features="HalfKP") is not None
        for status in bob.status().values():
            assert max(status.cached_bytes, status.reserved_bytes) <= 18 << 20
    assert [*first, *chain(*hers)] == take(client.positions(files, seed=1, **options), 71)
    assert [*chain(*his)] == take(client.positions(files, seed=2, **options), 70)


def test_people_stop_their_own_streams_and_an_admin_anyones(start_team, files):
    team = start_team()
    alice, bob = team.client("alice", job="big"), team.client("bob", job="big")
    streams = [client.fens(files, seed=seed) for seed, client in enumerate([alice, alice, bob])]
    first, second, his = (stream.number for stream in streams_of(alice))

    refused = team.run("alice", "stop", "--job", "big")
    assert f"stream {his} belongs to bob, and you are alice" in refused.stderr
    assert len(streams_of(alice)) == 3
    assert f"stopped stream {first} of alice" in team.run("alice", "stop", first).stdout
    assert f"no such stream as {first}" in team.run("alice", "stop", first).stderr
    assert f"stopped stream {his} of bob" in team.run("root", "stop", "--user", "bob").stdout
    (left,) = streams_of(alice)
    assert (left.number, left.reserved_bytes) == (second, status_of(alice).reserved_bytes)

    for stream, by in ((streams[0], "alice"), (streams[2], "root")):
        with pytest.raises(sparsefeed.ForbiddenError, match=f"stopped by {by}, with `sparsefeed"):
            skip(stream, 1000)
    assert skip(streams[1], 100) == skip(bob.fens(files), 100) == 100
    assert f'was stopped by root stream={his} user="bob" job="big"' in team.daemon.log()
    metrics = samples_in(team.get("prometheus", "/metrics")[1])
    assert metrics['failed_calls_total{code="PERMISSION_DENIED"}'] == 1


def test_a_client_that_names_no_stream_is_stopped_too(start_daemon, files):
    daemon = start_daemon()
    request = positions_pb2.PositionStreamRequest(
        sources=[{"patterns": [str(files)]}], reading={"batch_size": 1000}
    )
    with grpc.insecure_channel(daemon.address, [("grpc.enable_http_proxy", 0)]) as channel:
        call = channel.unary_stream("/sparsefeed.v1.Feed/StreamFens")(request.SerializeToString())
        next(call)
        assert run("stop", daemon.address, "--user", getpass.getuser()).returncode == 0
        with pytest.raises(grpc.RpcError, match="PERMISSION_DENIED"):
            list(call)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [([], "say which streams"), (["alice"], "after --job or --user"), (["--job", "x"], "no such")],
)
def test_a_stop_that_names_nothing(daemon, arguments, message):
    result = run("stop", *arguments, env={"SPARSEFEED_ADDRESS": daemon.address})
    assert result.returncode != 0
    assert message in result.stderr


def test_a_number_is_refused_for_a_name_that_stands_for_several_replicas(tmp_path):
    (tmp_path / "hosts").write_text("127.0.0.1 feed.invalid\n127.0.0.2 feed.invalid\n")
    script = 'mount --bind "$0" /etc/hosts || exit 77; exec "$@"'
    command = ["unshare", "-rm", "sh", "-c", script, tmp_path / "hosts", PROGRAM, "stop"]
    result = subprocess.run(
        [*command, "feed.invalid:1", "7"], capture_output=True, text=True, check=False
    )
    if result.returncode == 77 or "unshare:" in result.stderr:
        pytest.skip("no mount namespace can be had")
    assert "is 2 replicas, and each has its own numbers" in result.stderr


def test_a_metrics_token_reads_nothing_else(start_team, tmp_path):
    team = start_team()
    assert team.get("prometheus", "/metrics")[0] == 200
    for path in ("/", "/page.json"):
        assert team.get("prometheus", path) == (403, "this token reads nothing but /metrics\n")
    with pytest.raises(sparsefeed.ForbiddenError, match="nothing but /metrics"):
        team.client("prometheus", tls_ca_file=tmp_path / "secrets/server.crt")
    with pytest.raises(sparsefeed.ForbiddenError):
        team.client("alice").fens(tmp_path / "secrets/metrics-tokens")
    (tmp_path / "secrets/metrics-tokens").write_text("")
    team.daemon.reload()
    assert team.get("prometheus", "/metrics")[0] == 401
