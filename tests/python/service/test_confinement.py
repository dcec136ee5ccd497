"""Paths stay inside the roots, and requests inside the limits."""

import socket
from contextlib import ExitStack

import grpc
import pytest

import sparsefeed
from support.games import GAMES
from support.web import get


def test_no_path_leaves_the_roots_or_tells_what_is_outside(start_daemon, tmp_path):
    root, outside = tmp_path / "root", tmp_path / "root-private"
    root.mkdir()
    (root / "folder-link").symlink_to(outside)
    (root / "file-link").symlink_to(outside / "games")
    patterns = [
        "file-link",
        "f*",
        "**",
        "*/games",
        "*/*",
        "../*/games",
        f"{outside}/games",
        f"{outside}/*",
    ]
    patterns += [
        f"{way}/{name}"
        for way in ("folder-link", "../root-private", "x/../../root-private")
        for name in ("games", "g*", "**", "games/x", "x" * 300)
    ]

    def answers(client):
        found = []
        for pattern in patterns:
            for call in (client.fens, client.tiles, client.describe, client.load_nag):
                with pytest.raises((sparsefeed.ForbiddenError, sparsefeed.NotFoundError)) as caught:
                    call(pattern)
                found.append(str(caught.value))
        return found

    with sparsefeed.connect(start_daemon(root).address) as client:
        with_nothing_there = answers(client)
        outside.mkdir()
        (outside / "games").write_bytes(GAMES)
        assert answers(client) == with_nothing_there


@pytest.mark.parametrize(
    ("method", "piece", "times", "code", "message"),
    [
        ("StreamPositions", b"\0", (128 << 20) + 1, "RESOURCE_EXHAUSTED", "larger than max"),
        ("StreamPositions", b"\x0a\0", 8 << 20, "RESOURCE_EXHAUSTED", "more than 2097152 fields"),
        ("GetStatus", b"\x08\1", 1 << 20, "RESOURCE_EXHAUSTED", "the limit for this call is 65536"),
        ("StreamTiles", b"\x0a\0", 65, "RESOURCE_EXHAUSTED", "the limit is 64"),
        ("StreamPositions", b"\x0b", 100_000, "INVALID_ARGUMENT", "not a valid"),
        ("StreamPositions", b"\x0a\xff\xff\xff\xff\x7f", 1, "INVALID_ARGUMENT", "not a valid"),
        ("Describe", b"\x0a\1\xff", 1, "INVALID_ARGUMENT", "not a valid"),
        ("SwitchKernel", b"\xff", 1, "PERMISSION_DENIED", "admin token"),
    ],
)
def test_oversized_and_malformed_requests_are_refused(
    daemon, client, method, piece, times, code, message
):
    with grpc.insecure_channel(daemon.address, [("grpc.enable_http_proxy", 0)]) as channel:
        with pytest.raises(grpc.RpcError, match=message) as caught:
            next(channel.unary_stream(f"/sparsefeed.v1.Feed/{method}")(piece * times, timeout=30))
        assert caught.value.code().name == code
    assert client.status()


def test_a_compressed_request_is_not_inflated(daemon):
    with grpc.insecure_channel(daemon.address, [("grpc.enable_http_proxy", 0)]) as channel:
        call = channel.unary_unary("/sparsefeed.v1.Feed/GetStatus")
        with pytest.raises(grpc.RpcError, match="gzip"):
            call(b"\x08\1" * 1000, compression=grpc.Compression.Gzip)


class TestHttp:
    @pytest.fixture
    def url(self, start_daemon):
        return start_daemon(http_listen="127.0.0.1:0").url

    @staticmethod
    def open(url):
        return socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2])), timeout=30)

    def test_bad_requests_are_refused(self, url):
        for request, status in [
            (b"\0nonsense\r\n\r\n", b"400"),
            (b"GET / HTTP/1.1\r\nX: " + b"x" * 100_000 + b"\r\n\r\n", b"431"),
            (b"GET / HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n", b"413"),
            (b"DELETE / HTTP/1.1\r\n\r\n", b"405"),
            (b"GET /../../etc/passwd HTTP/1.1\r\n\r\n", b"404"),
            (b"GET / HTTP/1.1\r\nAuthorization: Basic =\r\n\r\n", b"200"),
        ]:
            with self.open(url) as connection, connection.makefile("rb") as answer:
                connection.sendall(request)
                assert answer.readline().split()[1] == status
        assert get(url + "/", method="HEAD") == (200, "")

    def test_idle_connections_keep_no_probe_out(self, url):
        with ExitStack() as stack:
            idle = [stack.enter_context(self.open(url)) for _ in range(300)]
            assert get(url + "/healthz")[0] == 200
            assert idle[0].recv(1) == b""

    def test_an_open_server_answers_only_to_its_own_names(self, url):
        assert get(url + "/metrics", {"Host": "localhost:1"})[0] == 200
        assert get(url + "/metrics", {"Host": "rebound.example"})[0] == 403
