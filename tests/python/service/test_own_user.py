"""Without credentials, the server is for the user who runs it."""

import json
import os
import platform
import socket
import stat
import struct
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

import sparsefeed
from support.certificates import Authority
from support.daemon import run, wait_until
from support.games import GAMES
from support.users import OTHER, as_other_user, needs_second_user, require_address
from support.web import get

# It imports all that it needs first, for the other user may not be able to read it.
VISITOR = """
import encodings.idna, json, os, ssl, sys
import grpc, sparsefeed
from support.web import get

user, address, url, options = json.loads(sys.argv[1])
os.setuid(user)
found = {}
try:
    with sparsefeed.connect(address, reconnect_timeout=0, **options) as client:
        found["stream"] = len(next(client.fens("games", batch_size=7)))
except sparsefeed.Error as error:
    found["stream"] = f"{type(error).__name__}: {error}"
if not options:
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        for name, method in [
            ("health", "health.v1.Health/Check"),
            ("reflection", "reflection.v1.ServerReflection/ServerReflectionInfo"),
        ]:
            found[name] = channel.unary_unary("/grpc." + method).future(b"").code().name
if url:
    context = None
    if "tls_ca_file" in options:
        context = ssl.create_default_context(cafile=options["tls_ca_file"])
    headers = {"Authorization": "Bearer " + options["token"]} if "token" in options else {}
    for path in ("/", "/page.json", "/metrics", "/healthz", "/readyz"):
        found[path], body = get(url + path, headers, context=context)
        if found[path] != 200:
            found["page"] = body
print(json.dumps(found))
"""
PAGES = ("/", "/page.json", "/metrics")

# As in a sandbox: a seccomp filter fails socket(AF_NETLINK, ...) for the program that follows.
WITHOUT_NETLINK = """
import ctypes, os, struct, sys
steps = [(0x20, 0, 0, 0), (0x15, 0, 3, 41), (0x20, 0, 0, 16), (0x15, 0, 1, 16),
         (6, 0, 0, 0x50001), (6, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
libc = ctypes.CDLL(None)
assert libc.prctl(38, 1, 0, 0, 0) == 0
assert libc.prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(code)), 0, 0) == 0
os.execv(sys.argv[1], sys.argv[1:])
"""


@pytest.fixture
def private(tmp_path):
    tmp_path.chmod(0o700)
    (tmp_path / "games").write_bytes(GAMES)
    return tmp_path


@pytest.fixture
def public():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


def visit(user, address, url=None, **options):
    command = [sys.executable, "-c", VISITOR, json.dumps([user, address, url, options])]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    return json.loads(subprocess.check_output(command, env=env))


def assert_let_in(found):
    assert found["stream"] == 7
    assert [found[path] for path in PAGES] == [200] * 3


def assert_refused(found, reason="another user's"):
    assert found["stream"].startswith("ForbiddenError: the server lets in only the user who runs")
    for message in (found["stream"], found["page"]):
        assert all(words in message for words in (reason, "sparsefeed token add", "--insecure"))
    assert [found[path] for path in (*PAGES, "/healthz", "/readyz")] == [403] * 3 + [200] * 2


@needs_second_user
@pytest.mark.parametrize("netlink", [True, False])
@pytest.mark.parametrize("host", ["127.0.0.1", "[::1]", "[::ffff:127.0.0.1]"])
def test_a_second_user_is_refused_on_both_ports(start_daemon, private, host, netlink):
    require_address(host)
    if not netlink and platform.machine() != "x86_64":
        pytest.skip("the filter has x86-64's numbers")
    listen = "[::1]" if host == "[::1]" else "127.0.0.1"
    prefix = [] if netlink else [sys.executable, "-c", WITHOUT_NETLINK]
    daemon = start_daemon(private, listen=f"{listen}:0", http_listen=f"{listen}:0", prefix=prefix)
    address, url = daemon.address.replace(listen, host), daemon.url.replace(listen, host)
    own, other = visit(os.geteuid(), address, url), visit(OTHER, address, url)
    assert_let_in(own)
    assert_refused(other)
    assert (own["health"], own["reflection"]) == ("OK", "OK")
    assert (other["health"], other["reflection"]) == ("UNAUTHENTICATED", "UNAUTHENTICATED")


@needs_second_user
def test_insecure_lets_in_anyone(start_daemon, private):
    daemon = start_daemon(private, http_listen="127.0.0.1:0", insecure=True)
    assert_let_in(visit(OTHER, daemon.address, daemon.url))


@needs_second_user
def test_admin_tokens_alone_let_in_only_their_holders(start_daemon, private):
    (private / "admins").write_text("s3cret")
    daemon = start_daemon(private, http_listen="127.0.0.1:0", admin_tokens_file=private / "admins")
    assert_refused(visit(OTHER, daemon.address, daemon.url, token="guess"))
    assert_let_in(visit(OTHER, daemon.address, daemon.url, token="s3cret"))
    sparsefeed.connect(daemon.address).close()


@needs_second_user
def test_tls_alone_lets_in_no_other_user(start_daemon, private, public):
    authority = Authority(public, "ca")
    authority.file.chmod(0o644)
    cert, key = authority.issue("server")
    daemon = start_daemon(
        private, http_listen="127.0.0.1:0", server_cert_file=cert, server_key_file=key
    )
    assert_refused(visit(OTHER, daemon.address, daemon.url, tls_ca_file=str(authority.file)))


@needs_second_user
def test_a_unix_socket_is_private_whatever_the_umask(start_daemon, private, public):
    prefix = ["sh", "-c", 'umask 0 && exec "$@"', "sh"]
    shut = start_daemon(private, listen=f"unix:{public}/shut", prefix=prefix)
    assert stat.S_IMODE((public / "shut").stat().st_mode) == 0o700
    assert "for the server's own user" in visit(OTHER, shut.address)["stream"]
    shared = start_daemon(private, listen=f"unix:{public}/shared", prefix=prefix, insecure=True)
    assert visit(OTHER, shared.address)["stream"] == 7


def test_nobody_gets_in_where_users_cannot_be_told_apart(start_daemon, private):
    prefix = ["unshare", "--user"]
    if subprocess.run([*prefix, "true"], check=False).returncode != 0:
        pytest.skip("this system allows no user namespace")
    daemon = start_daemon(private, http_listen="127.0.0.1:0", prefix=prefix)
    assert_refused(visit(os.geteuid(), daemon.address, daemon.url), "cannot tell")


def test_the_own_user_needs_nothing(start_daemon):
    daemon = start_daemon(listen="localhost:0", http_listen="localhost:0")
    assert run("status", daemon.address).returncode == 0
    assert get(daemon.url + "/")[0] == 200


def frame(kind, flags, stream, payload=b""):
    return struct.pack(">I", len(payload))[1:] + struct.pack(">BBI", kind, flags, stream) + payload


class RawConnection:
    """gRPC over bare HTTP/2, since no library lets us choose the source port."""

    def __init__(self, stack, address, source, *, other):
        with ExitStack() as user:
            if other:
                user.enter_context(as_other_user())
            self.socket = stack.enter_context(socket.socket())
        self.socket.settimeout(30)
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        # Closing then resets it, which frees the port at once.
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.socket.bind(source)
        host, port = address.split(":")
        self.socket.connect((host, int(port)))

    def gets_in(self):
        headers = {":method": "POST", ":scheme": "http", ":path": "/sparsefeed.v1.Feed/GetStatus"}
        headers |= {":authority": "localhost", "content-type": "application/grpc", "te": "trailers"}
        block = "".join(
            f"\0{chr(len(name))}{name}{chr(len(value))}{value}" for name, value in headers.items()
        )
        self.socket.sendall(
            b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
            + frame(4, 0, 0)
            + frame(1, 4, 1, block.encode())
            + frame(0, 1, 1, bytes(5))
        )
        with self.socket.makefile("rb") as frames:
            while True:
                head = frames.read(9)
                frames.read(int.from_bytes(head[:3], "big"))
                if head[3] == 0 or (head[3] == 1 and head[4] & 1):  # data, or the end without any
                    return head[3] == 0


@needs_second_user
def test_a_source_port_does_not_carry_its_last_users_rights(start_daemon):
    daemon = start_daemon()
    descriptors = Path(f"/proc/{daemon.process.pid}/fd")
    source = ("127.0.0.1", 0)
    for other in (False, True, False, True):
        with ExitStack() as stack:
            connection = RawConnection(stack, daemon.address, source, other=other)
            source = connection.socket.getsockname()
            assert connection.gets_in() == (not other)
            in_use = len(list(descriptors.iterdir()))
        if other:
            wait_until(lambda in_use=in_use: len(list(descriptors.iterdir())) < in_use)


@needs_second_user
def test_the_own_users_socket_on_the_same_port_vouches_for_nobody(start_daemon):
    daemon = start_daemon()
    with ExitStack() as stack:
        elsewhere = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        address = f"127.0.0.1:{elsewhere.getsockname()[1]}"
        own = RawConnection(stack, address, ("127.0.0.1", 0), other=False)
        source = own.socket.getsockname()
        assert not RawConnection(stack, daemon.address, source, other=True).gets_in()
