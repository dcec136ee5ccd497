"""`sparsefeed token add`, and what servers and clients make of its files."""

import os
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
import tomllib

import sparsefeed
from support.certificates import Authority
from support.daemon import PROGRAM, add_token, run, token_in
from support.games import GAMES
from support.proxy import Proxy
from support.users import OTHER, needs_second_user, require_address


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "games").write_bytes(GAMES)
    return tmp_path / "secrets"


@pytest.fixture
def serve(start_daemon, folder):
    return lambda **flags: start_daemon(
        folder.parent, client_tokens_file=folder / "client-tokens", **flags
    )


def python(address):
    try:
        with sparsefeed.connect(address) as client:
            assert len(next(client.fens("games", batch_size=7))) == 7
    except sparsefeed.Error as error:
        return str(error)
    return ""


def cpp(address):
    command = [PROGRAM.with_name("stream_positions"), address, "games"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    return result.stderr if result.returncode else ""


def command(name):
    def complaint(address):
        result = run(name, address)
        return result.stderr if result.returncode else ""

    return pytest.param(complaint, id=name)


# Each returns what it complains of.
every_client = pytest.mark.parametrize(
    "complaint", [python, cpp, command("status"), command("kernels")]
)


def modes_in(folder):
    return {path.name: stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()}


def test_the_files_are_private_whatever_the_umask(tmp_path):
    script = 'umask 0 && "$0" token add me --dir a/b/ > my.token'
    subprocess.run(["sh", "-c", script, PROGRAM], cwd=tmp_path, check=True)
    assert modes_in(tmp_path)["my.token"] == 0o600
    assert modes_in(tmp_path / "a") == {"b": 0o700}
    assert modes_in(tmp_path / "a/b") == {
        "client-tokens": 0o600,
        "server.key": 0o600,
        "server.crt": 0o644,
    }
    assert "PRIVATE KEY" not in (tmp_path / "my.token").read_text()


def test_runs_at_once_and_again_lose_nothing(folder):
    with ThreadPoolExecutor(8) as pool:
        texts = list(
            pool.map(lambda name: run("token", "add", name, "--dir", folder).stdout, "aabbccdd")
        )
    assert texts[::2] == texts[1::2]
    listed = [line.split() for line in (folder / "client-tokens").read_text().splitlines()]
    assert {name: token for token, _, name in listed} == {
        name: text.split()[0] for name, text in zip("abcd", texts[::2], strict=True)
    }
    assert len({token for token, *_ in listed}) == len(listed) == 4
    assert all(text.endswith((folder / "server.crt").read_text()) for text in texts)


def test_a_list_written_by_hand_keeps_its_tokens_and_mode(folder, serve):
    folder.mkdir()
    (folder / "client-tokens").write_text("old-s3cret")
    (folder / "client-tokens").chmod(0o640)
    file = add_token("new", folder)
    assert modes_in(folder)["client-tokens"] == 0o640
    assert "old-s3cret" not in file.read_text()
    address = serve().address
    sparsefeed.connect(address, token_file=file).close()
    sparsefeed.connect(address, token="old-s3cret", tls_ca_file=folder / "server.crt").close()


@every_client
@pytest.mark.parametrize("listen", ["127.0.0.7:0", "[::1]:0", "unix:{}/s"])
def test_the_file_is_all_that_a_client_needs(folder, serve, complaint, listen, monkeypatch):
    require_address(listen)
    file = add_token("me", folder)
    daemon = serve(listen=listen.format(folder.parent))
    assert "token add" in complaint(daemon.address)
    monkeypatch.setenv("SPARSEFEED_TOKEN_FILE", str(file))
    assert complaint(daemon.address) == ""


@every_client
@pytest.mark.parametrize("plaintext", [False, True])
def test_another_server_is_not_given_the_token(folder, serve, complaint, plaintext, monkeypatch):
    file = add_token("me", folder.with_name("elsewhere"))
    add_token("impostor", folder)
    (folder / "client-tokens").write_text(token_in(file))
    monkeypatch.setenv("SPARSEFEED_TOKEN_FILE", str(file))
    daemon = serve(**({"plaintext": True} if plaintext else {}))
    with Proxy(daemon.address, record=True) as relay:
        assert "SPARSEFEED_PLAINTEXT=1" in complaint(relay.address)
    assert token_in(file).encode() not in relay.seen


@every_client
def test_a_token_leaves_loopback_in_the_clear_only_with_plaintext(
    folder, serve, complaint, monkeypatch
):
    file = add_token("me", folder)
    (bare := folder.parent / "bare").write_text(token_in(file))
    with Proxy(serve(plaintext=True).address, record=True) as relay:
        # No loopback address, though it leads there.
        address = relay.address.replace("127.0.0.1", "0.0.0.0")
        monkeypatch.setenv("SPARSEFEED_TOKEN_FILE", str(bare))
        assert f"would travel to {address} in the clear" in complaint(address)
        assert relay.seen == b""
        monkeypatch.setenv("SPARSEFEED_PLAINTEXT", "1")
        for given in (bare, file):
            monkeypatch.setenv("SPARSEFEED_TOKEN_FILE", str(given))
            assert complaint(address) == ""
    assert token_in(file).encode() in relay.seen


def test_plaintext_is_also_an_argument_and_a_flag(folder, serve):
    file = add_token("me", folder)
    address = serve(plaintext=True).address
    sparsefeed.connect(address, token_file=file, plaintext=True).close()
    assert run("status", address, "--token-file", file, "--plaintext").returncode == 0


def test_only_an_admins_file_changes_the_server(folder, serve):
    files = add_token("boss", folder, "--admin"), add_token("me", folder)
    switch = ("kernels", serve().address, "--enable", "hdf5/hdf5-direct", "--token-file")
    assert [run(*switch, file).returncode for file in files] == [0, 1]


@pytest.mark.parametrize("host", ["feed", "127.0.0.9"])
def test_an_own_certificate_is_kept_and_named(folder, serve, host, monkeypatch):
    folder.mkdir()
    authority = Authority(folder, "ca")
    cert, key = authority.issue("server", host=host)
    assert "also need SPARSEFEED_TLS_CA_FILE" in run("token", "add", "me", "--dir", folder).stderr
    cert.write_text(chain := cert.read_text() + authority.file.read_text())
    monkeypatch.setenv("SPARSEFEED_TOKEN_FILE", str(add_token("me", folder)))
    assert cert.read_text() == chain
    address = serve(server_cert_file=cert, server_key_file=key).address
    assert python(address) == cpp(address) == ""


def test_the_lines_of_a_pasted_certificate_are_no_tokens(folder, serve):
    file = add_token("me", folder)
    (folder / "client-tokens").write_text(file.read_text())
    address = serve().address
    sparsefeed.connect(address, token_file=file).close()
    with pytest.raises(sparsefeed.ForbiddenError):
        sparsefeed.connect(address, token=file.read_text().splitlines()[4], tls_ca_file=file)


@pytest.mark.parametrize("name", ["", "two words", "me\nforged", "x" * 201])
def test_a_name_cannot_spoil_the_list(folder, name):
    result = run("token", "add", name, "--dir", folder)
    assert (result.returncode != 0, result.stdout, folder.exists()) == (True, "", False)


def test_the_files_beside_the_settings_are_defaults(folder):
    add_token("me", folder)
    (folder / "feed.toml").write_text("roots = '..'")

    def found(*flags):
        settings = tomllib.loads(run("config", "--config", folder / "feed.toml", *flags).stdout)
        keys = ("client_tokens_file", "server_cert_file", "server_key_file")
        return [settings[key].removeprefix(f"{folder}/") for key in keys]

    assert found() == ["client-tokens", "server.crt", "server.key"]
    assert found("--plaintext") == ["client-tokens", "__none__", "__none__"]
    assert found("--client-tokens-file", "__none__") == ["__none__", "server.crt", "server.key"]


@needs_second_user
def test_root_gives_the_files_to_the_folders_owner(folder):
    folder.mkdir()
    os.chown(folder, OTHER, OTHER)
    for name in ("first", "second"):
        add_token(name, folder)
    assert [path.stat().st_uid for path in folder.iterdir()] == [OTHER] * 3


@needs_second_user
def test_files_that_another_user_has_planted_are_refused(folder):
    add_token("intruder", folder)
    for path in folder.iterdir():
        os.chown(path, OTHER, OTHER)
    (folder / "feed.toml").write_text("roots = '..'")
    for arguments in (
        ("config", "--config", folder / "feed.toml"),
        ("token", "add", "me", "--dir", folder),
    ):
        result = run(*arguments)
        assert (result.returncode, "belongs to another user" in result.stderr) == (1, True)
