"""All clients fail in the same way, and name the cause."""

import pytest

from support.drivers import ClientError
from support.games import CHUNKS


@pytest.mark.parametrize(
    ("files", "options", "error"),
    [
        ("absent", {}, "NotFound: .*absent"),
        ("/elsewhere/a.binpack", {}, "Forbidden: .*outside"),
        ("*", {"keep": "plies > 3"}, "InvalidArgument: .*plies"),
        ("*", {"keep": "ply > 9999"}, "Mismatch: .*keep"),
        ("*", {"batch_size": 0}, "InvalidArgument: .*batch_size"),
    ],
)
def test_a_wrong_request(open_stream, daemon, games, files, options, error):
    with pytest.raises(ClientError, match=error):
        open_stream(daemon.address, games / files, **options).take(1)


@pytest.mark.parametrize(
    ("change", "options", "error"),
    [
        ({}, {"seed": 1}, "Mismatch: .*seed"),
        ({"version": 3}, {}, "Mismatch: .*version 3.*upgrade"),
        ({"window": -1}, {}, "InvalidArgument: resume is not"),
        ({"files": [["12zz"]]}, {}, "InvalidArgument: resume is not"),
    ],
)
def test_a_wrong_state(open_stream, daemon, client, games, change, options, error):
    state = client.positions(games / "*", boards=True).state_dict() | change
    with pytest.raises(ClientError, match=error):
        open_stream(daemon.address, games / "*", resume=state, **options)


def test_damage_is_a_warning_or_an_error(open_stream, daemon, tmp_path):
    (path := tmp_path / "cut.binpack").write_bytes(b"".join(CHUNKS)[:-10])
    stream = open_stream(daemon.address, path, batch_size=5000)
    stream.take(4)
    assert sum("cut.binpack: the chunk at byte" in warning for warning in stream.warnings) == 1
    with pytest.raises(ClientError, match=r"Damage: .*cut\.binpack"):
        open_stream(daemon.address, path, on_damage="error").take(1)


def test_a_full_server_turns_a_new_stream_away(open_stream, start_daemon, games):
    daemon = start_daemon(max_streams=1)
    open_stream(daemon.address, games / "*")
    with pytest.raises(ClientError, match=r"Limit: .*streams"):
        open_stream(daemon.address, games / "*")


@pytest.mark.parametrize("address", ["feed", "127.0.0.1:port"])
def test_a_wrong_address(open_stream, address):
    with pytest.raises(ClientError, match=f"InvalidArgument: .*{address}.*HOST:PORT"):
        open_stream(address, "*")


def test_no_server(open_stream, tmp_path):
    with pytest.raises(ClientError, match=r"Unavailable: no sparsefeed server answers at unix:"):
        open_stream(f"unix:{tmp_path}/socket", "*")


def test_a_private_server_that_cannot_start(open_stream, tmp_path):
    with pytest.raises(ClientError, match=r"NotFound: .*absent: no such folder"):
        open_stream([tmp_path / "absent"], "*")
    with pytest.raises(ClientError, match=r"Unavailable: .*no-such-program"):
        open_stream([tmp_path], "*", env={"SPARSEFEED_BIN": "no-such-program"})
    with pytest.raises(ClientError, match=r"Unavailable: .* did not start: .*SPARSEFEED_CPU"):
        open_stream([tmp_path], "*", env={"SPARSEFEED_CPU": "abacus"})
