"""A replica without the data is not ready, and costs no trainer its run."""

import shutil
from itertools import islice

import pytest

import sparsefeed
from support.daemon import run, wait_until
from support.games import GAMES, stems

SETTINGS = {"shuffle_window": 1, "batch_size": 20_000}


def scores(stream, batches=30):
    return [batch.score.tobytes() for batch in islice(stream, batches)]


@pytest.fixture
def mounts(tmp_path):
    folders = tmp_path / "good", tmp_path / "bad"
    for folder in folders:
        folder.mkdir()
    (folders[0] / "games.binpack").write_bytes(GAMES)
    return folders


@pytest.mark.parametrize("contents", [None, stems(range(100))], ids=["empty", "other data"])
def test_a_stream_goes_on_without_it(start_daemon, mounts, caplog, contents):
    good, bad = map(start_daemon, mounts)
    with sparsefeed.connect(good.address) as client:
        stream = client.fens("*.binpack", **SETTINGS)
        start, expected = stream.state_dict(), scores(stream)
    if contents:
        (mounts[1] / "games.binpack").write_bytes(contents)
    with sparsefeed.connect([good.address, bad.address]) as client:
        assert scores(client.fens("*.binpack", resume=start, **SETTINGS)) == expected
        if not contents:
            assert scores(client.fens("*.binpack", **SETTINGS)) == expected
    assert f"going on without the replica at {bad.address}: " in caplog.text


@pytest.mark.parametrize("name", ["hidden", "other.binpack"])
def test_a_replica_that_comes_back_without_its_data(start_daemon, mounts, name):
    shutil.copy(mounts[0] / "games.binpack", mounts[1])
    good, bad = map(start_daemon, mounts)
    with sparsefeed.connect(good.address) as client:
        expected = scores(client.fens("*.binpack", **SETTINGS), 90)
    with sparsefeed.connect([good.address, bad.address]) as client:
        stream = client.fens("*.binpack", **SETTINGS)
        taken = scores(stream)
        assert client.status()[bad.address].batches_delivered > 0
        bad.kill()
        (mounts[1] / "games.binpack").unlink()
        (mounts[1] / name).write_bytes(stems(range(100)))
        bad.start()
        assert taken + scores(stream, 60) == expected


def test_a_wrong_request_fails_with_the_cause_that_the_good_one_gives(start_daemon, mounts, caplog):
    with sparsefeed.connect([start_daemon(mount).address for mount in mounts]) as client:
        with pytest.raises(sparsefeed.MismatchError, match="keeps nothing"):
            client.fens("*.binpack", keep="ply > 9999")
        with pytest.raises(sparsefeed.NotFoundError, match="absent"):
            client.fens("absent")
    assert "going on without" not in caplog.text


def test_a_dead_replica_does_not_hide_what_is_wrong_with_a_request(start_daemon, mounts):
    good, dead = map(start_daemon, mounts)
    with sparsefeed.connect([good.address, dead.address]) as client:
        dead.kill()
        with pytest.raises(sparsefeed.NotFoundError, match=f"absent.*answers at {dead.address}"):
            client.fens("absent")


def test_one_that_refuses_the_token_is_left_out(start_daemon, mounts, tmp_path):
    (tokens := tmp_path / "tokens").write_text("another-token-0123456789\n")
    addresses = [
        start_daemon(mounts[0], **flags).address for flags in ({}, {"client_tokens_file": tokens})
    ]
    with sparsefeed.connect(addresses) as client:
        assert len(scores(client.fens("*.binpack", **SETTINGS))) == 30


def test_it_is_ready_only_while_a_root_holds_something(start_daemon, mounts):
    (mounts[1] / "lost+found").mkdir()
    daemon = start_daemon(mounts[1], http_listen="127.0.0.1:0")

    def is_ready():
        return run("probe", daemon.url.removeprefix("http://")).returncode == 0

    assert not is_ready()
    (file := mounts[1] / "games.binpack").write_bytes(GAMES)
    wait_until(is_ready)
    file.unlink()
    wait_until(lambda: not is_ready())
