"""All clients outlive proxies, moves, and new tokens and certificates."""

import tempfile
from contextlib import ExitStack, closing

import pytest

from support.certificates import Authority
from support.daemon import PROGRAM, add_token, run, token_in, wait_until
from support.drivers import ClientError
from support.nginx import Nginx


@pytest.fixture
def behind_nginx(open_stream, start_daemon, games, tmp_path):
    token_file = add_token("me", tmp_path / "secrets")
    tokens = tmp_path / "secrets/client-tokens"
    daemon = start_daemon(client_tokens_file=tokens, plaintext=True, shared_memory=0)
    with ExitStack() as stack:

        def start(*changes, **options):
            nginx = stack.enter_context(closing(Nginx(tmp_path, daemon.address, changes)))
            env = {"SPARSEFEED_TOKEN_FILE": token_file, "SPARSEFEED_TLS_CA_FILE": nginx.ca_file}
            return daemon, nginx, open_stream(nginx.address, games / "*", env=env, **options)

        yield start


@pytest.mark.parametrize("ending", ["kill", "stop"])
def test_a_restart_behind_nginx(behind_nginx, unbroken, ending):
    daemon, nginx, stream = behind_nginx()
    taken = stream.take(2)
    getattr(daemon, ending)()
    daemon.start()
    assert taken + stream.take(len(unbroken) - 2) == unbroken
    assert nginx.streams_ended() > 0


def test_a_pause_that_nginx_does_not_wait_for(behind_nginx, unbroken):
    _, nginx, stream = behind_nginx(("send_timeout 1h", "send_timeout 500ms"))
    taken = stream.take(2)
    wait_until(nginx.streams_ended)
    assert taken + stream.take(len(unbroken) - 2) == unbroken


def test_a_request_that_nginx_will_never_take_fails_at_once(behind_nginx):
    with pytest.raises(ClientError, match=r"Server: .*413"):
        behind_nginx(("128m", "1k"), keep="ply > 0" + " " * 2000)


def test_a_rotated_token(open_stream, start_daemon, games, unbroken, tmp_path):
    old, new = (add_token(name, tmp_path / "secrets") for name in ("old", "new"))
    tokens = tmp_path / "secrets/client-tokens"
    daemon = start_daemon(client_tokens_file=tokens)
    stream = open_stream(daemon.address, games / "*", env={"SPARSEFEED_TOKEN_FILE": old})
    taken = stream.take(2)
    tokens.write_text(token_in(new))
    new.replace(old)
    daemon.reload()
    assert taken + stream.take(len(unbroken) - 2) == unbroken


def test_a_new_token_that_the_server_does_not_know_yet(
    open_stream, start_daemon, games, unbroken, tmp_path
):
    token_file = add_token("me", tmp_path / "secrets")
    daemon = start_daemon(client_tokens_file=tmp_path / "secrets/client-tokens")
    stream = open_stream(daemon.address, games / "*", env={"SPARSEFEED_TOKEN_FILE": token_file})
    token_file.write_text("x" + token_file.read_text())
    daemon.kill()
    daemon.start()
    assert stream.take(len(unbroken)) == unbroken


def test_a_renewed_certificate(open_stream, start_daemon, games, unbroken, tmp_path):
    old, new = Authority(tmp_path, "old"), Authority(tmp_path, "new")
    certificate, key = old.issue("server")
    daemon = start_daemon(server_cert_file=certificate, server_key_file=key)

    def trusting(authority):
        env = {"SPARSEFEED_TLS_CA_FILE": authority.file}
        return open_stream(daemon.address, games / "*", env=env)

    running = trusting(old)
    new.issue("server")
    daemon.reload()
    assert trusting(new).take(1) == unbroken[:1]
    assert running.take(len(unbroken)) == unbroken


def test_a_name_that_only_the_system_knows_and_that_moves(
    open_stream, start_daemon, games, unbroken, tmp_path
):
    (place := tmp_path / "address").write_text("127.0.0.1")
    daemon = start_daemon()
    port = daemon.address.rpartition(":")[2]
    env = {"LD_PRELOAD": PROGRAM.parents[1] / "tests/libsystem_names.so", "ADDRESS_OF_FEED": place}
    assert env["LD_PRELOAD"].exists()
    # gRPC by itself would look the name up again only after 30 s.
    patience = {"reconnect_timeout": 20}
    stream = open_stream(f"feed.invalid:{port}", games / "*", env=env, connect=patience)
    taken = stream.take(2)
    daemon.kill()
    start_daemon(listen=f"127.0.0.2:{port}")
    place.write_text("127.0.0.2")
    assert taken + stream.take(len(unbroken) - 2) == unbroken


def test_a_sockets_path_is_taken_as_it_is(open_stream, start_daemon, games, unbroken, tmp_path):
    (folder := tmp_path / "%2F#? é").mkdir()
    daemon = start_daemon(listen=f"unix:{folder}/s")
    assert (folder / "s").is_socket()
    assert open_stream(daemon.address, games / "*").take(1) == unbroken[:1]


@pytest.mark.parametrize("name", ["%2F#?", "a,b"])
def test_a_private_server_starts_under_any_tmpdir(open_stream, games, unbroken, name):
    with tempfile.TemporaryDirectory(name, ignore_cleanup_errors=True) as folder:
        stream = open_stream([games], "*", env={"TMPDIR": folder})
        assert stream.take(1) == unbroken[:1]


def test_a_server_does_not_listen_where_no_client_could_come(tmp_path):
    assert "has a comma" in run("serve", "--root", tmp_path, "--listen", "unix:/a,b").stderr
