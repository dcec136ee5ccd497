"""A token that is revoked or has expired holds nothing any more."""

from datetime import datetime, timedelta, timezone

import grpc
import pytest

import sparsefeed
from sparsefeed.v1 import service_pb2
from support.daemon import add_token, memories_of, status_of, wait_until

SETTINGS = "client_tokens_file = 'tokens'\n"


@pytest.fixture
def serve(start_daemon, tmp_path):
    def start(tokens="old-s3cret\nkept-s3cret", **flags):
        (tmp_path / "tokens").write_text(tokens)
        (tmp_path / "feed.toml").write_text(SETTINGS + "datasets.first.files = 'x'")
        return start_daemon(config=tmp_path / "feed.toml", **flags)

    return start


def gets_in(daemon, token):
    try:
        sparsefeed.connect(daemon.address, token=token).close()
    except sparsefeed.ForbiddenError:
        return False
    return True


def idle_stream(client, files):
    stream = client.positions(files, features="HalfKAv2_hm", shuffle_window=1)
    next(stream)
    return stream


@pytest.mark.parametrize("how", ["revoked", "expired"])
@pytest.mark.parametrize("shared_memory", ["0", "16MiB"])
def test_an_idle_stream_ends_and_gives_up_its_place(serve, files, tmp_path, how, shared_memory):
    daemon = serve(max_streams=1, shared_memory=shared_memory)
    with (
        sparsefeed.connect(daemon.address, token="old-s3cret", reconnect_timeout=0) as old,
        sparsefeed.connect(daemon.address, token="kept-s3cret", reconnect_timeout=0) as kept,
    ):
        stream = idle_stream(old, files)
        wait_until(lambda: not status_of(kept).open_streams[0].trainer_waits)
        assert memories_of(daemon) == (shared_memory != "0")
        with pytest.raises(sparsefeed.LimitError):
            idle_stream(kept, files)

        soon = (datetime.now(timezone.utc) + timedelta(seconds=2)).isoformat(timespec="seconds")
        expiring = f"old-s3cret {soon}" if how == "expired" else ""
        (tmp_path / "tokens").write_text(f"{expiring}\nkept-s3cret")
        assert "reloaded" in daemon.reload()

        def holds_nothing():
            now = status_of(kept)
            return not (
                now.streams or now.open_streams or now.reserved_bytes or memories_of(daemon)
            )

        wait_until(holds_nothing, seconds=10)
        with idle_stream(kept, files):
            assert memories_of(daemon) == (shared_memory != "0")
        reason = "has expired" if how == "expired" else "does not know this token"
        with pytest.raises(sparsefeed.ForbiddenError, match=reason):
            list(stream)
    assert "s3cret" not in daemon.log()


def test_waiting_calls_and_kept_memory_end_too(serve, files, tmp_path):
    daemon = serve()
    metadata = [("authorization", "Bearer old-s3cret")]
    with (
        grpc.insecure_channel(daemon.address, [("grpc.enable_http_proxy", 0)]) as channel,
        sparsefeed.connect(daemon.address, token="old-s3cret") as old,
        sparsefeed.connect(daemon.address, token="kept-s3cret", reconnect_timeout=0) as kept,
    ):
        job = service_pb2.JoinJobRequest(job="job").SerializeToString()
        calls = [
            channel.unary_stream(method)(request, metadata=metadata, timeout=30)
            for method, request in (
                ("/sparsefeed.v1.Feed/JoinJob", job),
                ("/grpc.health.v1.Health/Watch", b""),
            )
        ]
        for call in calls:
            next(call)
        # A short stream may end before its client has taken up the shared memory.
        short = files.with_name("0.binpack")
        wait_until(lambda: list(old.fens(short, cyclic=False)) and memories_of(daemon) == 1)
        untouched = idle_stream(kept, files)
        wait_until(lambda: memories_of(daemon) == 2)
        (tmp_path / "tokens").write_text("kept-s3cret")
        daemon.reload()
        for call in calls:
            with pytest.raises(grpc.RpcError):
                list(call)
        assert [call.code().name for call in calls] == ["UNAUTHENTICATED", "CANCELLED"]
        wait_until(lambda: memories_of(daemon) == 1)
        assert all(len(next(untouched)) for _ in range(20))


@pytest.mark.parametrize(
    "settings",
    [
        SETTINGS + "datasets.second.flies = 'x'",
        SETTINGS + "wrokers = 2",
        SETTINGS + "workers = 'two'",
        SETTINGS + "admin_tokens_file = 'gone'",
        SETTINGS + "[datasets",
        "client_token_file = 'tokens'",
        "",
        None,
    ],
)
def test_nothing_in_the_settings_blocks_a_revocation(serve, tmp_path, settings):
    daemon = serve()
    (tmp_path / "tokens").write_text("kept-s3cret\nnew-s3cret")
    config = tmp_path / "feed.toml"
    config.unlink() if settings is None else config.write_text(settings)
    assert "the old settings stay" in daemon.reload()
    tokens = (None, "old-s3cret", "kept-s3cret", "new-s3cret")
    assert [gets_in(daemon, token) for token in tokens] == [False, False, True, True]
    with sparsefeed.connect(daemon.address, token="kept-s3cret") as client:
        assert list(client.datasets()) == ["first"]


def test_another_list_is_taken_in_spite_of_a_typo(serve, tmp_path):
    daemon = serve()
    (tmp_path / "other").write_text("kept-s3cret")
    (tmp_path / "feed.toml").write_text("client_tokens_file = 'other'\ndatasets.a.flies = 'x'")
    assert "did you mean files?" in daemon.reload()
    assert [gets_in(daemon, token) for token in ("old-s3cret", "kept-s3cret")] == [False, True]


def test_a_bad_line_or_a_missing_list_admits_nobody(serve, tmp_path):
    daemon = serve()
    (tmp_path / "tokens").write_text("new-s3cret other-s3cret\nkept-s3cret")
    assert "tokens:1: only an expiry" in daemon.reload()
    tokens = ("old-s3cret", "new-s3cret", "other-s3cret", "kept-s3cret")
    assert [gets_in(daemon, token) for token in tokens] == [False, False, False, True]
    (tmp_path / "tokens").unlink()
    daemon.reload()
    assert [gets_in(daemon, token) for token in (None, "kept-s3cret")] == [False, False]
    assert "s3cret" not in daemon.log()


def test_a_first_token_waits_for_the_restart_that_brings_tls(start_daemon, tmp_path):
    (folder := tmp_path / "etc").mkdir()
    (folder / "feed.toml").write_text("")
    daemon = start_daemon(config=folder / "feed.toml")
    file = add_token("first", folder)
    assert "come with TLS, which takes a restart" in daemon.reload()
    assert gets_in(daemon, None)
    daemon.stop()
    daemon.start()
    sparsefeed.connect(daemon.address, token_file=file).close()
    file = add_token("second", folder)
    assert "reloaded" in daemon.reload()
    sparsefeed.connect(daemon.address, token_file=file).close()
