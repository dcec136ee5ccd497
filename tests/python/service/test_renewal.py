"""Certificates and tokens that change under a running server."""

import ssl
import subprocess

import pytest

import sparsefeed
from support.certificates import Authority
from support.daemon import add_token, run, token_in
from support.tiles import write_tile


def certificate_at(address):
    host, _, port = address.removeprefix("https://").rpartition(":")
    return ssl.get_server_certificate((host, int(port)))


def test_both_ports_take_a_renewed_certificate_but_no_broken_one(start_daemon, tmp_path):
    authority = Authority(tmp_path, "authority")
    certificate, key = authority.issue("server")
    daemon = start_daemon(
        server_cert_file=certificate, server_key_file=key, http_listen="127.0.0.1:0"
    )
    first_key = key.read_text()
    assert certificate_at(daemon.url) == certificate.read_text()
    authority.issue("server", seconds=7200)
    renewed = certificate.read_text()
    assert "renewed certificates" in daemon.reload()
    assert certificate_at(daemon.url) == renewed

    authority.issue("server")
    key.write_text(first_key)
    assert "is not the key of" in daemon.reload()
    authority.issue("server")
    certificate.write_text(certificate.read_text() + authority.file.read_text()[:300])
    assert "damaged or cut short" in daemon.reload()
    assert certificate_at(daemon.url) == renewed
    sparsefeed.connect(daemon.address, tls_ca_file=authority.file).close()


@pytest.mark.parametrize(
    ("kind", "suits"),
    [
        ("ed25519", False),
        ("ec -pkeyopt ec_paramgen_curve:P-521", False),
        ("ec -pkeyopt ec_paramgen_curve:P-384", True),
        ("rsa:1024", False),
        ("rsa:2048", True),
    ],
)
def test_a_key_that_python_could_not_use_is_refused(tmp_path, kind, suits):
    request = f"openssl req -x509 -newkey {kind} -nodes -subj /CN=a -out crt -keyout key"
    subprocess.run(request.split(), cwd=tmp_path, check=True, capture_output=True)
    flags = ["--root", ".", "--server-cert-file", "crt", "--server-key-file", "key"]
    checked = run("config", *flags, cwd=tmp_path)
    assert (checked.returncode == 0) == suits
    assert ("P-256 or P-384" in checked.stderr) != suits


@pytest.mark.parametrize("call", ["status", "load_nag"])
def test_single_calls_take_a_rotated_token(start_daemon, tmp_path, call):
    write_tile(tile := tmp_path / "tile.h5", 0)
    old, new = (add_token(name, tmp_path / "secrets") for name in ("old", "new"))
    tokens = tmp_path / "secrets/client-tokens"
    daemon = start_daemon(client_tokens_file=tokens)
    with sparsefeed.connect(daemon.address, token_file=old) as client:
        ask = client.status if call == "status" else lambda: client.load_nag(tile)
        ask()
        tokens.write_text(token_in(new))
        daemon.reload()
        with pytest.raises(sparsefeed.ForbiddenError):
            ask()
        new.replace(old)
        assert len(ask()) > 0
