import base64
import socket
import ssl
import subprocess
from datetime import datetime, timedelta, timezone
from types import SimpleNamespace

import grpc
import pytest

import sparsefeed
from sparsefeed.v1 import service_pb2
from support.certificates import Authority
from support.daemon import PROGRAM, Daemon, run, wait_until
from support.games import GAMES
from support.web import get

TOKENS = """
# For the cluster.
right-s3cret  # a remark
later-s3cret 2999-01-01
expired-s3cret 2020-01-01T00:00:00Z
"""


@pytest.fixture(scope="module")
def secrets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secrets")
    (folder / "games").write_bytes(GAMES)
    (folder / "clients").write_text(TOKENS)
    for name in ("right", "later", "expired", "wrong", "admin"):
        (folder / name).write_text(f"{name}-s3cret\n")
    ours, theirs = Authority(folder, "ours"), Authority(folder, "theirs")
    ours.issue("right")
    ours.issue("expired", seconds=-60)
    theirs.issue("wrong")
    cert, key = ours.issue("server")
    tls = {"server_cert_file": cert, "server_key_file": key}
    return SimpleNamespace(folder=folder, ours=ours, tls=tls)


@pytest.fixture(scope="module")
def servers(secrets):
    folder, tls = secrets.folder, secrets.tls
    tokens = {"client_tokens_file": folder / "clients", "admin_tokens_file": folder / "admin"}
    mutual = tls | {"client_ca_file": secrets.ours.file}
    with (
        Daemon(folder, http_listen="127.0.0.1:0", **tokens) as by_token,
        Daemon(folder, http_listen="127.0.0.1:0", **tls) as by_tls,
        Daemon(folder, http_listen="127.0.0.1:0", **mutual) as by_certificate,
        Daemon(folder, http_listen="127.0.0.1:0", **mutual, **tokens) as by_both,
    ):
        found = {"token": by_token, "tls": by_tls, "mutual": by_certificate, "both": by_both}
        yield found
        for server in found.values():
            assert "s3cret" not in server.log()
            assert "PRIVATE KEY" not in server.log()


def credentials(folder, token=None, trust=None, certificate=None):
    files = {
        "token_file": token,
        "tls_ca_file": trust and f"{trust}.crt",
        "tls_cert_file": certificate and f"{certificate}.crt",
        "tls_key_file": certificate and f"{certificate}.key",
    }
    return {option: folder / name for option, name in files.items() if name}


def python_gets_in(server, files):
    try:
        with sparsefeed.connect(server.address, **files) as client:
            return len(next(client.positions("games", features="HalfKP", batch_size=7))) == 7
    except (sparsefeed.ForbiddenError, sparsefeed.UnavailableError):
        return False


def cpp_gets_in(server, files):
    env = {f"SPARSEFEED_{option.upper()}": path for option, path in files.items()}
    command = [PROGRAM.with_name("stream_positions"), server.address, "games"]
    status = subprocess.run(command, env=env, capture_output=True, check=False).returncode
    assert status in {0, 1}
    return status == 0


def command_gets_in(server, files):
    flags = [f"--{option.replace('_', '-')}={path}" for option, path in files.items()]
    status = run("status", server.address, *flags).returncode
    assert status in {0, 1}
    return status == 0


def http_gets_in(server, files):
    url, context, headers = server.url.replace("https", "http"), None, {}
    if "tls_ca_file" in files:
        url, context = server.url, ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(files["tls_ca_file"])
    if "tls_cert_file" in files:
        context.load_cert_chain(files["tls_cert_file"], files["tls_key_file"])
    if "token_file" in files:
        headers["Authorization"] = "Bearer " + files["token_file"].read_text().strip()
    try:
        statuses = {
            get(url + path, headers, context=context)[0] for path in ("/", "/metrics", "/page.json")
        }
    except (ssl.SSLError, ConnectionError):
        return False
    assert statuses in ({200}, {400}, {401}, {403})
    return statuses == {200}


@pytest.mark.parametrize("gets_in", [python_gets_in, cpp_gets_in, command_gets_in, http_gets_in])
@pytest.mark.parametrize(
    ("server", "token", "trust", "certificate", "expected"),
    [
        ("token", "right", None, None, True),
        ("token", "later", None, None, True),
        ("token", "admin", None, None, True),
        ("token", None, None, None, False),
        ("token", "wrong", None, None, False),
        ("token", "expired", None, None, False),
        ("tls", None, "ours", None, True),
        ("tls", None, None, None, False),
        ("tls", None, "theirs", None, False),
        ("mutual", None, "ours", "right", True),
        ("mutual", None, "ours", None, False),
        ("mutual", None, "ours", "wrong", False),
        ("mutual", None, "ours", "expired", False),
        ("both", "right", "ours", "right", True),
        ("both", None, "ours", "right", False),
        ("both", "admin", "ours", None, False),
    ],
)
def test_only_the_right_credentials_get_in(
    secrets, servers, gets_in, server, token, trust, certificate, expected
):
    assert (
        gets_in(servers[server], credentials(secrets.folder, token, trust, certificate)) == expected
    )


def test_every_method_checks_the_token(servers):
    methods = [
        f"sparsefeed.v1.Feed/{name}"
        for name in service_pb2.DESCRIPTOR.services_by_name["Feed"].methods_by_name
    ]
    methods += ["grpc.health.v1.Health/Check", "grpc.health.v1.Health/Watch", "no.Such/Method"]
    methods += [
        f"grpc.reflection.{version}.ServerReflection/ServerReflectionInfo"
        for version in ("v1", "v1alpha")
    ]
    with grpc.insecure_channel(
        servers["token"].address, [("grpc.enable_http_proxy", 0)]
    ) as channel:
        for method in methods:
            with pytest.raises(grpc.RpcError) as caught:
                next(channel.unary_stream("/" + method)(b""))
            assert caught.value.code() == grpc.StatusCode.UNAUTHENTICATED, method


def test_a_refusal_says_why(secrets, servers, monkeypatch):
    address = servers["token"].address
    for token, message in (
        (None, "needs a token"),
        ("x", "does not know"),
        ("expired-s3cret", "has expired"),
    ):
        with pytest.raises(sparsefeed.ForbiddenError, match=message):
            sparsefeed.connect(address, token=token, wait=600)
    with pytest.raises(sparsefeed.UnavailableError, match="if it uses TLS, give tls_ca_file"):
        sparsefeed.connect(servers["tls"].address)
    with pytest.raises(sparsefeed.InvalidArgumentError, match="go together"):
        sparsefeed.connect(address, tls_key_file=secrets.folder / "right.key")
    monkeypatch.setenv("SPARSEFEED_ADDRESS", address)
    monkeypatch.setenv("SPARSEFEED_TOKEN_FILE", str(secrets.folder / "right"))
    with sparsefeed.connect() as client:
        assert client.address == address


def test_a_browser_gives_the_token_as_a_password(servers):
    for pair, status in (
        (b":right-s3cret", 200),
        (b"me:right-s3cret", 200),
        (b"right-s3cret:", 401),
    ):
        headers = {"Authorization": "Basic " + base64.b64encode(pair).decode()}
        assert get(servers["token"].url + "/", headers)[0] == status


def test_probes_need_no_credentials_and_no_tls(servers):
    plain = servers["both"].url.replace("https", "http")
    assert [get(plain + path) for path in ("/healthz", "/readyz")] == [(200, "ok\n")] * 2
    assert run("probe", plain.removeprefix("http://")).returncode == 0


def test_changing_the_server_needs_an_admin_token(secrets, servers, daemon):
    def switch(address, token):
        return run(
            "kernels",
            address,
            "--enable",
            "hdf5/hdf5-direct",
            "--token-file",
            secrets.folder / token,
        )

    assert switch(servers["token"].address, "admin").returncode == 0
    assert "needs an admin token" in switch(servers["token"].address, "right").stderr
    assert "it has none" in switch(daemon.address, "admin").stderr


def test_replicas_are_checked_against_their_name(secrets, start_daemon, monkeypatch):
    cert, key = secrets.ours.issue("replica", host="localhost")
    tls = {"server_cert_file": cert, "server_key_file": key}
    port = start_daemon(listen="127.0.0.2:0", **tls).address.split(":")[1]
    start_daemon(listen=f"127.0.0.3:{port}", **tls)
    records = [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (f"127.0.0.{n}", 0)) for n in (2, 3)]
    monkeypatch.setattr(socket, "getaddrinfo", lambda *args, **kwargs: records)
    with sparsefeed.connect(f"localhost:{port}", tls_ca_file=secrets.ours.file) as client:
        assert len(client.status()) == 2
    with pytest.raises(sparsefeed.UnavailableError):
        sparsefeed.connect(f"another:{port}", tls_ca_file=secrets.ours.file)


def test_the_last_token_can_be_revoked(secrets, start_daemon, tmp_path):
    tokens = tmp_path / "tokens"
    tokens.write_text(TOKENS)
    daemon = start_daemon(secrets.folder, client_tokens_file=tokens)
    # The server's own file serves the clients too.
    assert python_gets_in(daemon, {"token_file": secrets.folder / "clients"})
    assert run("status", daemon.address, "--token-file", tokens).returncode == 0
    tokens.write_text("# revoked")
    daemon.reload()
    wait_until(lambda: not python_gets_in(daemon, {"token_file": secrets.folder / "clients"}))
    assert "admits nobody" in daemon.log()


def test_a_secret_in_place_of_its_path_is_not_printed(servers, tmp_path):
    for command in (
        ("config", "--root", tmp_path, "--client-tokens-file", "s3cret"),
        ("status", servers["token"].address, "--token-file", "s3cret"),
    ):
        result = run(*command)
        assert result.returncode == 1
        assert "s3cret" not in result.stdout + result.stderr


def test_credentials_expire_on_an_open_connection(secrets, start_daemon, tmp_path):
    soon = datetime.now(timezone(timedelta(hours=-5))) + timedelta(seconds=4)
    (tmp_path / "tokens").write_text(f"brief {soon.isoformat(timespec='seconds')}\nlasting")
    secrets.ours.issue("brief", seconds=4)
    daemon = start_daemon(
        **secrets.tls, client_ca_file=secrets.ours.file, client_tokens_file=tmp_path / "tokens"
    )

    def refusal(client):
        try:
            client.status()
        except sparsefeed.ForbiddenError as error:
            return str(error)

    def connect(token, certificate):
        return sparsefeed.connect(
            daemon.address, token=token, **credentials(secrets.folder, None, "ours", certificate)
        )

    with connect("brief", "right") as one, connect("lasting", "brief") as other:
        assert wait_until(lambda: refusal(one)) == "the token has expired"
        assert wait_until(lambda: refusal(other)) == "the client certificate has expired"


@pytest.mark.parametrize(
    ("cert", "key", "more", "message"),
    [
        ("server.crt", "right.key", [], "right.key: it is not the key of"),
        ("expired.crt", "expired.key", [], "expired.crt: the certificate has expired"),
        ("server.key", "server.key", [], "server.key: it holds no PEM certificate"),
        ("server.crt", "gone.key", [], "cannot open the server_key_file"),
        ("server.crt", "server.key", ["--listen", "0.0.0.0:0"], "add --insecure"),
    ],
)
def test_what_is_wrong_with_tls_is_named(secrets, cert, key, more, message):
    result = run(
        "config",
        "--root",
        ".",
        "--server-cert-file",
        cert,
        "--server-key-file",
        key,
        *more,
        cwd=secrets.folder,
    )
    assert result.returncode == 1
    assert message in result.stderr


@pytest.mark.parametrize("port", ["--listen", "--http-listen"])
@pytest.mark.parametrize(
    "flags",
    [
        ["--client-tokens-file", "clients"],
        ["--client-tokens-file", "clients", "--insecure"],
        ["--admin-tokens-file", "admin", "--insecure"],
    ],
)
def test_off_loopback_tokens_need_tls_or_plaintext(secrets, port, flags):
    def check(*more):
        return run("config", "--root", ".", port, "0.0.0.0:0", *flags, *more, cwd=secrets.folder)

    tls = ("--server-cert-file", "server.crt", "--server-key-file", "server.key")
    refused = check()
    assert refused.returncode == 1
    assert all(way in refused.stderr for way in ("in the clear", "token add", "--plaintext"))
    for more in (tls, ["--plaintext"]):
        allowed = check(*more)
        assert (allowed.returncode, allowed.stderr) == (0, "")
    assert "plaintext means no TLS" in check(*tls, "--plaintext").stderr
