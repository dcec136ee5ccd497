"""The server's own secrets are not served, even from inside a root."""

import shutil

import pytest

import sparsefeed
from support.daemon import add_token, token_in
from support.games import GAMES

# Also a line of chess data, so that nothing but its being a secret can keep it from a client.
TOKEN = "4k3/8/8/8/8/8/8/4K2R"
LIST = f"{TOKEN} # its name is no secret\n# s3cret\n"


@pytest.fixture
def served(start_daemon, tmp_path):
    root = tmp_path / "root"
    add_token("me", root / "secrets")
    (root / "games").write_bytes(GAMES)
    (root / "tokens").write_text(LIST)
    (root / "admins").write_text("admin-s3cret\n")
    (root / "feed.toml").write_text("""
        # s3cret
        client_tokens_file = "tokens"
        admin_tokens_file = "admins"
        server_cert_file = "secrets/server.crt"
        server_key_file = "secrets/server.key"
        datasets.leak.files = "tokens"
    """)
    daemon = start_daemon(root, config=root / "feed.toml")
    with sparsefeed.connect(daemon.address, token=TOKEN, tls_ca_file=root / "me.token") as client:
        yield root, daemon, client
    for secret in ("s3cret", TOKEN, token_in(root / "me.token"), "PRIVATE KEY"):
        assert secret not in daemon.log()


def assert_withheld(client, *names):
    for name in names:
        for call in (
            client.fens,
            lambda path: client.fens(sparsefeed.Source(path, format="epd")),
            client.tiles,
            client.describe,
            client.load_nag,
        ):
            with pytest.raises(sparsefeed.ForbiddenError, match="never served") as caught:
                call(name)
            assert "s3cret" not in str(caught.value)


def assert_globs_find_only_games(client):
    def count(pattern):
        return sum(map(len, client.fens(pattern, cyclic=False, batch_size=10_000)))

    assert count("**") == count("*") == count("games")
    with pytest.raises(sparsefeed.NotFoundError, match="no file matches"):
        client.fens("secrets/*")


def test_no_name_or_link_reaches_a_secret(served):
    root, _, client = served
    names = ["tokens", "admins", "feed.toml", "secrets/server.key", "secrets/client-tokens"]
    for number, name in enumerate(names):
        (root / f"soft-{number}").symlink_to(root / name)
        (root / f"hard-{number}").hardlink_to(root / name)
        assert_withheld(
            client, name, root / name, f"x/../{name}", f"soft-{number}", f"hard-{number}"
        )
    with pytest.raises(sparsefeed.ForbiddenError, match="never served"):
        client.fens("leak")
    assert_globs_find_only_games(client)


def test_copies_and_clients_files_are_withheld(served):
    root, _, client = served
    shutil.copy(root / "secrets/server.key", root / "key.bak")
    shutil.copy(root / "secrets/client-tokens", root / "list.bak")
    assert_withheld(client, "key.bak", "list.bak", "me.token")


def test_old_and_new_secrets_are_withheld_through_a_rotation(served):
    root, daemon, client = served
    (root / "tokens").rename(root / "tokens.1")
    (root / "tokens").write_text(LIST)
    assert_withheld(client, "tokens", "tokens.1")

    (root / "other").write_text(LIST)
    settings = (root / "feed.toml").read_text()
    (root / "feed.toml").write_text(settings.replace('file = "tokens"', 'file = "other"'))
    assert "reloaded" in daemon.reload()
    (root / "other").rename(root / "other.1")
    assert_withheld(client, "tokens", "tokens.1", "other.1")
    assert_globs_find_only_games(client)


def test_data_that_comes_after_a_deleted_secret_is_served(served):
    root, _, client = served
    (root / "admins").unlink()
    # A filesystem would give one of these the secret's inode, if that were free.
    for number in range(5):
        (root / f"new-{number}").write_bytes(GAMES)
        assert len(next(client.fens(f"new-{number}", batch_size=7))) == 7
