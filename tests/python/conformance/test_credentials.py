"""All clients take the same credentials, and trust the same servers."""

import subprocess

import pytest

from support.certificates import Authority
from support.daemon import add_token, token_in
from support.drivers import ClientError


@pytest.fixture
def token_file(tmp_path):
    return add_token("me", tmp_path / "secrets")


@pytest.fixture
def serve(start_daemon, token_file, tmp_path):
    return lambda **flags: start_daemon(
        client_tokens_file=tmp_path / "secrets/client-tokens", **flags
    )


@pytest.fixture
def first_batch(open_stream, games):
    def take(address, **variables):
        env = {f"SPARSEFEED_{name.upper()}": value for name, value in variables.items()}
        return open_stream(address, games / "*", batch_size=7, env=env).take(1)[0]

    return take


def test_a_token_file_is_all_that_it_needs(first_batch, serve, token_file, tmp_path):
    from_windows = tmp_path / "from-windows"
    from_windows.write_text(token_file.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert len(first_batch(serve().address, token_file=token_file)) == 7 * 32
    assert len(first_batch(serve(listen=f"unix:{tmp_path}/s").address, token_file=from_windows)) > 0


def test_wrong_credentials(first_batch, serve, token_file, tmp_path):
    address = serve().address
    (wrong := tmp_path / "wrong").write_text("x" + token_file.read_text())
    with pytest.raises(ClientError, match=r"Forbidden: .*token"):
        first_batch(address, token_file=wrong)
    with pytest.raises(ClientError, match=r"Unavailable: .*if it uses TLS"):
        first_batch(address)
    with pytest.raises(ClientError, match=r"Unavailable: .*this server's\?"):
        first_batch(address, token_file=add_token("other", tmp_path / "another-server"))
    with pytest.raises(ClientError, match=r"InvalidArgument: .*SPARSEFEED_TOKEN_FILE") as failure:
        first_batch(address, token_file=token_in(token_file))
    assert token_in(token_file) not in str(failure.value)
    with pytest.raises(ClientError, match=r"InvalidArgument: .*not in PEM format"):
        first_batch(address, tls_ca_file=tmp_path / "secrets/client-tokens")


def test_a_token_goes_in_the_clear_only_to_this_machine(first_batch, serve, token_file, tmp_path):
    address = serve(plaintext=True).address
    (bare := tmp_path / "bare").write_text(token_in(token_file))
    assert len(first_batch(address, token_file=bare)) > 0
    assert len(first_batch(address, token_file=token_file, plaintext=1)) > 0
    # It is this machine too, but in a spelling that no client takes for it.
    with pytest.raises(ClientError, match=r"InvalidArgument: .*in the clear"):
        first_batch(address.replace("127.0.0.1", "127.1"), token_file=bare)


def test_a_revoked_token_ends_the_stream(open_stream, serve, token_file, games, tmp_path):
    daemon = serve()
    stream = open_stream(daemon.address, games / "*", env={"SPARSEFEED_TOKEN_FILE": token_file})
    (tmp_path / "secrets/client-tokens").write_text("someone-elses-token-0123456789\n")
    daemon.reload()
    with pytest.raises(ClientError, match=r"Forbidden: .*token"):
        stream.take()


def test_certificates_on_both_sides(first_batch, start_daemon, tmp_path):
    authority = Authority(tmp_path, "authority")
    certificate, key = authority.issue("server")
    address = start_daemon(
        server_cert_file=certificate, server_key_file=key, client_ca_file=authority.file
    ).address
    certificate, key = authority.issue("client")
    trust = {"tls_ca_file": authority.file}
    assert len(first_batch(address, **trust, tls_cert_file=certificate, tls_key_file=key)) > 0
    with pytest.raises(ClientError, match="Unavailable"):
        first_batch(address, **trust)
    with pytest.raises(ClientError, match=r"InvalidArgument: .*go together"):
        first_batch(address, **trust, tls_cert_file=certificate)


def test_a_certificate_as_openssl_signs_it_itself(first_batch, start_daemon, tmp_path):
    def make(name, host):
        files = {f"server_{kind}_file": tmp_path / f"{name}.{kind}" for kind in ("cert", "key")}
        request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=a"
        names = ["-addext", f"subjectAltName={host}"]
        outputs = ["-out", files["server_cert_file"], "-keyout", files["server_key_file"]]
        subprocess.run([*request.split(), *names, *outputs], check=True, capture_output=True)
        return start_daemon(**files).address, files["server_cert_file"]

    address, certificate = make("right", "IP:127.0.0.1")
    other_address, other_certificate = make("other", "DNS:other")
    assert len(first_batch(address, tls_ca_file=certificate)) > 0
    for server in (address, other_address):
        with pytest.raises(ClientError, match="Unavailable"):
            first_batch(server, tls_ca_file=other_certificate)
