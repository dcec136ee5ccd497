"""Whatever a service does, a stream comes out exact, or ends with the cause."""

import base64
import hashlib
import itertools
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import replace

import pytest

import sparsefeed
from support.daemon import FAILING_WRITES, run, wait_until
from support.games import GAMES, split_chunks, stems, take, zstd
from support.remote_files import (
    LARGE,
    MIB,
    batches,
    entries,
    fetched,
    open_positions,
    shuffled_games,
    write_all,
)
from support.services import Answer
from support.tiles import take_items, write_tile
from support.web import metrics_of

KINDS = ["s3", "hub", "web"]
FILES = {"a.binpack": LARGE}


@pytest.fixture(scope="module")
def expected(daemon, tmp_path_factory):
    with sparsefeed.connect(daemon.address) as client:
        return batches(client, write_all(tmp_path_factory.mktemp("local"), FILES) / "a.binpack")


def host_of_contents(service):
    return getattr(service, "store", service)


def on_transfers(change, times=None):
    """A fault for that many transfers, or for all."""
    turns = itertools.count() if times is None else iter(range(times))

    def fault(request, answer):
        strikes = request.is_transfer and next(turns, None) is not None
        return change(answer) if strikes else None

    return fault


def status_text(daemon):
    return run("status", daemon.address).stdout


def damage_counted_by(daemon):
    counts = [value for name, value in metrics_of(daemon).items() if "damage" in name]
    assert counts
    return sum(counts)


PASSING = {
    "503": (lambda _: Answer(503, {}, b"<Error><Code>SlowDown</Code></Error>"), 5),
    "522": (lambda _: Answer(522), 2),
    "a page": (lambda _: Answer(200, {"content-type": "text/html"}, b"<p>Back soon</p>"), 2),
    "429": (lambda _: Answer(429, {"retry-after": "0"}), 5),
    "cut": (lambda answer: replace(answer, cut_at=len(answer.body) * 2 // 3), 6),
    "cut at once": (lambda answer: replace(answer, cut_at=0), 5),
    "stall": (lambda answer: replace(answer, cut_at=MIB + 5, stalls=True), 3),
    "short without a length": (
        lambda answer: replace(answer, headers=answer.headers | {"content-length": None}, cut_at=9),
        3,
    ),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("fault", PASSING)
def test_a_passing_fault_changes_nothing(publish, serve, cache, expected, kind, fault):
    service = publish(kind, FILES)
    host_of_contents(service).fault = on_transfers(*PASSING[fault])
    daemon = serve(service, fetch_timeout=1, http_listen="127.0.0.1:0")
    assert batches(daemon.client, f"{service.root}/a.binpack") == expected
    assert fetched(cache) == [LARGE]
    assert len(host_of_contents(service).transfers()) > PASSING[fault][1]
    assert host_of_contents(service).sent < len(LARGE) + 8 * MIB
    assert damage_counted_by(daemon) == 0


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("cuts", [0, 2])
def test_a_server_that_ignores_ranges(publish, serve, cache, expected, kind, cuts):
    service = publish(kind, FILES)
    places = iter([3 * MIB, 11 * MIB + 1] * 2 if cuts else [])

    def whole(request, answer):
        if answer.status != 206:
            return None
        del answer.headers["content-range"]
        return Answer(
            200, answer.headers, LARGE, next(places, None) if request.is_transfer else None
        )

    host_of_contents(service).fault = whole
    assert batches(serve(service).client, f"{service.root}/a.binpack") == expected
    assert fetched(cache) == [LARGE]


def test_a_server_that_caps_its_ranges(publish, serve, cache):
    def capped(request, answer):
        body, start = answer.body[: 2 * MIB + 7], request.range.start
        place = f"bytes {start}-{start + len(body) - 1}/{len(LARGE)}"
        return Answer(206, answer.headers | {"content-range": place}, body)

    (web := publish("web", FILES)).fault = capped
    batches(serve(web).client, f"{web.root}/a.binpack")
    assert fetched(cache) == [LARGE]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda _: Answer(503), "answers 503.*tried 11 times"),
        (lambda answer: replace(answer, cut_at=100), "hung up in the middle.*tried 11 times"),
        (lambda _: Answer(418), "418"),
        (lambda _: Answer(429, {"retry-after": "86400"}), "asks to wait 86400 s"),
    ],
)
def test_a_lasting_fault_ends_with_its_cause(publish, serve, kind, change, cause):
    service = publish(kind, {"a.binpack": GAMES})
    host_of_contents(service).fault = on_transfers(change)
    daemon = serve(service, fetch_timeout=0.3, http_listen="127.0.0.1:0")
    with pytest.raises(sparsefeed.ServerError, match=f"{service.root}/a.binpack: .*{cause}"):
        batches(daemon.client, f"{service.root}/a.binpack")
    assert damage_counted_by(daemon) == 0
    host_of_contents(service).fault = None
    assert batches(daemon.client, f"{service.root}/a.binpack")


def test_the_hubs_rate_limit_is_waited_out_and_shown(publish, serve):
    hub, times = publish("hub", {"a.binpack": GAMES}), []

    def limited(request, _):
        times.append(time.monotonic())
        return Answer(429, {"ratelimit": '"api";r=0;t=2'}) if len(times) == 1 else None

    hub.fault = limited
    daemon = serve(hub)
    with trainer(daemon, f"{hub.root}/*") as process:
        wait_until(lambda: "answers 429; trying again in 3 s" in status_text(daemon))
        assert (process.wait(60), times[1] - times[0] >= 3) == (0, True)


@pytest.mark.parametrize("kind", ["s3", "hub"])
def test_a_listing_outlasts_faults_on_each_request(publish, serve, kind):
    service = publish(kind, {f"{n}.binpack": stems([n]) for n in range(5)})
    faults = itertools.cycle(
        [
            lambda _: Answer(502),
            lambda answer: replace(answer, body=answer.body[: len(answer.body) * 2 // 3]),
            lambda _: Answer(200, {}, b"<html>Please log in</html>"),
            lambda _: None,
        ]
    )

    def fault(request, answer):
        is_listing = request.method == "GET" and not request.range
        return next(faults)(answer) if is_listing else None

    service.fault = fault
    (batch,) = open_positions(serve(service).client, f"{service.root}/*", cyclic=False)
    assert sorted(batch.score.tolist()) == list(range(5))


def test_an_expired_link_is_resolved_again_once_for_all_connections(publish, serve, expected):
    hub = publish("hub", FILES)

    def expire(request, _):
        hub.store.era = 1
        return Answer(403) if request.query["signature"] == "signed-0" else None

    hub.store.fault = expire
    assert batches(serve(hub).client, f"{hub.root}/a.binpack") == expected
    resolves = [request for request in hub.requests if hub.branches["main"] in request.path]
    assert [(request.method, request.range) for request in resolves] == [("HEAD", None)] * 2


def test_a_web_servers_expired_link(publish, serve, expected):
    front, store = publish("web", {}), publish("web", FILES)
    links = itertools.count()
    front.fault = lambda *_: Answer(302, {"location": f"{store.root}/a.binpack?n={next(links)}"})
    store.fault = lambda request, _: (
        request.is_transfer and request.query["n"] < "2" and Answer(618)
    )
    assert batches(serve(front).client, f"{front.root}/a.binpack") == expected


def flip_a_bit(answer):
    return replace(answer, body=bytes([answer.body[0] ^ 1]) + answer.body[1:])


@pytest.mark.parametrize(
    ("kind", "contents", "hash_name"),
    [
        ("hub", LARGE, "SHA-256"),
        ("hub", stems([1]), "git id"),
        ("web", LARGE, "SHA-256"),
        ("s3", LARGE, "CRC-32"),
        ("s3", GAMES, "SHA-1"),
        ("s3", GAMES, "SHA-256"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_hash_keeps_nothing(publish, serve, cache, kind, contents, hash_name):
    service = publish(kind, {})
    options = {"ChecksumAlgorithm": hash_name.replace("-", "")} if kind == "s3" else {}
    service.put("a.binpack", contents, **options)
    digest = base64.b64encode(hashlib.sha256(contents).digest()).decode()
    spoil = on_transfers(flip_a_bit, 1)

    def fault(request, answer):
        if kind == "web":
            answer.headers["repr-digest"] = f"sha-512=:AAAA:, sha-256=:{digest}:"
        return spoil(request, answer)

    service.fault = host_of_contents(service).fault = fault
    remote = serve(service).client
    with pytest.raises(
        sparsefeed.ServerError, match=f"a.binpack: what was fetched has the {hash_name}"
    ):
        batches(remote, f"{service.root}/a.binpack")
    wait_until(lambda: not list(cache.glob("v1/a.binpack*")))
    batches(remote, f"{service.root}/a.binpack", 1)
    assert fetched(cache) == [contents]


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_that_is_replaced_in_the_middle(publish, serve, cache, kind):
    service = publish(kind, FILES)
    other = b"".join(reversed(split_chunks(LARGE)))

    def cut_and_replace(answer):
        service.put("a.binpack", other)
        return replace(answer, cut_at=5 * MIB)

    host_of_contents(service).fault = on_transfers(cut_and_replace, 1)
    remote = serve(service, fetch_connections=1).client
    if kind == "hub":  # its listing is of one commit
        batches(remote, f"{service.root}/a.binpack")
        assert fetched(cache) == [LARGE]
    else:
        with pytest.raises(sparsefeed.MismatchError, match=r"a.binpack: the file was replaced"):
            batches(remote, f"{service.root}/a.binpack")
    batches(remote, f"{service.root}/a.binpack")
    assert other in fetched(cache)


@contextmanager
def trainer(daemon, files):
    script = (
        "import sys, sparsefeed\n"
        "client = sparsefeed.connect(sys.argv[1], reconnect_timeout=0)\n"
        "next(client.positions(sys.argv[2], features='Chess768', shuffle_window=2000))"
    )
    command = [sys.executable, "-Wignore", "-c", script, daemon.address, files]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("victim", ["daemon", "trainer", "power"])
def test_a_broken_fetch_goes_on_where_it_was(publish, serve, cache, expected, victim):
    hub = publish("hub", FILES)
    hub.store.fault = on_transfers(lambda answer: replace(answer, cut_at=2 * MIB + 9, stalls=True))
    daemon = serve(hub, fetch_timeout=600, workers=1)
    with trainer(daemon, f"{hub.root}/*"):
        wait_until(lambda: f"fetching {hub.root}/a.binpack, 6" in status_text(daemon))
        # The one worker is free for others.
        hub.put("b.txt", b"8/8/8/8/8/8/P7/K1k5 w - - 0 1 | 5 | 0.5\n")
        assert batches(daemon.client, f"{hub.root}/b.txt", 1, batch_size=1)
        if victim != "trainer":
            daemon.kill()
            daemon.start()
    if victim == "power":  # a piece never reached the disk, though its record did
        with entries(cache, "partial")[0].open("r+b") as partial:
            partial.write(bytes(100))
    hub.store.fault, before = None, len(hub.store.transfers())
    with sparsefeed.connect(daemon.address) as again:
        assert batches(again, f"{hub.root}/a.binpack") == expected
    asked = sum(len(request.range) for request in hub.store.transfers()[before:])
    assert asked == len(LARGE) - (5 if victim == "power" else 6) * MIB


def test_a_kill_at_any_point_leaves_nothing_that_misleads(publish, cache, monkeypatch):
    contents = shuffled_games(1, 3)
    hub = publish("hub", {"a.binpack": contents})
    for name, value in hub.env.items():
        monkeypatch.setenv(name, value)
    command = ["cache", "fill", f"{hub.root}/*", "--cache-dir", cache]
    for kill_at in range(1, 100):
        shutil.rmtree(cache, ignore_errors=True)
        ended = run(*command, env=os.environ | FAILING_WRITES | {"KILL_AT": str(kill_at)})
        assert fetched(cache) in ([], [contents]), kill_at
        assert run(*command).returncode == 0
        assert (fetched(cache), entries(cache, "partial")) == ([contents], []), kill_at
        if ended.returncode != -signal.SIGKILL:
            break
    assert (ended.returncode, kill_at > 10) == (0, True)


def test_a_daemon_stops_at_once_while_a_service_hangs(publish, serve):
    web = publish("web", FILES)
    web.fault = on_transfers(lambda answer: replace(answer, cut_at=0, stalls=True))
    daemon = serve(web, fetch_timeout=600)
    with trainer(daemon, f"{web.root}/a.binpack"):
        wait_until(web.transfers)
        assert daemon.stop() == 0


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("outage", ["gone", "503", "silent"])
def test_a_run_starts_and_resumes_while_its_service_is_down(publish, serve, kind, outage):
    files = {"a.binpack": GAMES, "b.binpack.zst": zstd(GAMES)}
    service = publish(kind, files)
    patterns = service.patterns(files) if kind == "web" else f"{service.root}/*"
    daemon = serve(service, fetch_timeout=1)
    with open_positions(daemon.client, patterns) as stream:
        start, state, rest = take(stream, 3), stream.state_dict(), take(stream, 3)
    daemon.stop()
    if outage == "gone":
        service.close()
    silence = Answer(200, {}, b"...", cut_at=0, stalls=True)
    service.fault = lambda *_: silence if outage == "silent" else Answer(503)
    remote = serve(service, fetch_timeout=0.5).client
    for resume, wanted in ((None, start), (state, rest)):
        with pytest.warns(sparsefeed.DataWarning, match="as they were last fetched"):
            assert batches(remote, patterns, resume=resume) == wanted
    if outage != "silent":
        revision = "@main" * (kind == "hub")
        with pytest.warns(sparsefeed.DataWarning, match="as they were last fetched"):
            assert batches(remote, f"{service.root}{revision}/a.binpack")
        with pytest.raises(sparsefeed.ServerError, match=r"c.binpack: .*tried 6 times"):
            batches(remote, f"{service.root}/c.binpack")


def test_files_that_cannot_fit_are_refused_before_any_is_fetched(publish, serve):
    hub = publish("hub", {"a.binpack": LARGE, "b.binpack": LARGE})
    with pytest.raises(
        sparsefeed.LimitError, match=r"and 1 more: fetching needs at least .* --cache-size"
    ):
        batches(serve(hub, cache_size="30MiB").client, f"{hub.root}/*")
    assert hub.store.requests == []


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("positions", {"features": "Chess768"}),
        ("tiles", {}),
        ("tiles", {"preload": True}),
        ("clusters", {"level": 1, "batch_size": 4}),
    ],
)
def test_a_closed_stream_gives_its_room_back(publish, serve, cache, tmp_path, kind, options):
    contents = GAMES if kind == "positions" else write_tile(tmp_path / "a.h5", 0).read_bytes()
    web = publish("web", {"a": contents})
    remote = serve(web).client

    def is_kept():
        assert run("cache", "clear", "--cache-dir", cache).returncode == 0
        return bool(fetched(cache))

    with getattr(remote, kind)(f"{web.root}/a", **options) as stream:
        next(stream)
        assert is_kept()
    wait_until(lambda: not is_kept())


def test_a_stream_outlives_the_deletion_of_the_cache(publish, serve, client, cache, tmp_path):
    paths = [write_tile(tmp_path / f"{n}.h5", n) for n in range(3)]
    hub = publish("hub", {path.name: path.read_bytes() for path in paths})
    daemon = serve(hub, shared_memory=0)
    with sparsefeed.connect(daemon.address) as remote:
        stream, delivered = remote.tiles(f"{hub.root}/*.h5"), []
        delivered += take_items(stream, 1)
        shutil.rmtree(cache)
        while len(fetched(cache)) < 3:  # the server works ahead, so it notices some batches later
            delivered += take_items(stream, 50)
    expected = take_items(client.tiles(paths), len(delivered))
    assert [item[1:] for item in delivered] == [item[1:] for item in expected]


def test_many_small_files_fit_a_cache_of_about_their_size(publish, serve, cache):
    hub = publish(
        "hub", {f"{day}/{n}.binpack": GAMES + stems([n]) for n in range(40) for day in "ab"}
    )
    remote = serve(hub, cache_size=50 * len(GAMES)).client
    for day in "aba":
        assert batches(remote, f"{hub.root}/{day}")
        wait_until(lambda: "in use" not in run("cache", "list", "--cache-dir", cache).stdout)


def test_a_command_lists_all_its_urls_before_it_fetches_any(publish, cache):
    web = publish("web", {"a.binpack": LARGE, "b.binpack": LARGE})
    fill = ["cache", "fill", "--cache-dir", cache, "--cache-size", "30MiB", f"{web.root}/a.binpack"]
    assert "c.binpack: no such file" in run(*fill, f"{web.root}/c.binpack").stderr
    assert "and 1 more: fetching needs" in run(*fill, f"{web.root}/b.binpack").stderr
    assert (
        "only read" in run("export", f"{web.root}/a.binpack", "--output", "s3://b/a.binpack").stderr
    )
    assert web.transfers() == []


def test_a_replacement_is_seen_where_the_server_names_no_version(publish, serve, cache):
    web = publish("web", FILES)

    def fault(request, answer):
        del answer.headers["etag"]
        if request.is_transfer:
            web.put("a.binpack", b"".join(reversed(split_chunks(LARGE))))

    web.fault = fault
    with pytest.raises(sparsefeed.MismatchError, match="replaced"):
        batches(serve(web, fetch_connections=1).client, f"{web.root}/a.binpack")
    assert fetched(cache) == []


def test_a_compressed_file_takes_its_room_once(publish, serve, client, cache, tmp_path):
    # Its frames are too small to repeat themselves, so that it hardly shrinks.
    packed = b"".join(
        zstd(LARGE[at : at + MIB], "--fast=100000") for at in range(0, len(LARGE), MIB)
    )
    files = {"a.binpack.zst": packed}
    assert len(packed) > 16 * MIB
    with open_positions(client, write_all(tmp_path, files) / "a.binpack.zst") as stream:
        start, state, rest = take(stream, 3), stream.state_dict(), take(stream, 3)
    web = publish("web", files)
    url = f"{web.root}/a.binpack.zst"
    assert batches(serve(web).client, url) == start
    assert [len(entries(cache, kind)) for kind in ("fetched", "ends", "unpacked")] == [0, 1, 1]

    transfers, daemon = len(web.transfers()), serve(web)
    assert batches(daemon.client, url, resume=state) == rest
    assert len(web.transfers()) == transfers
    entries(cache, "unpacked")[0].unlink()
    assert batches(daemon.client, url) == start
    assert run("validate", url, "--cache-dir", cache).returncode == 0
