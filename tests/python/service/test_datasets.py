import subprocess

import pytest

import sparsefeed
from sparsefeed import Filter
from support.daemon import PROGRAM, run
from support.games import GAMES, take, write_small_files

CONFIG = """
[datasets.mix]
description = "Two to one"
sources = [
  { files = "a/*", weight = 2, pawn = 150 },
  { files = "b/0*", score_scale = 0.5, fill = { ply = 0 } },
]
split = [2, 1, 1]
filter = { random_fen_skipping = 2, ply_y1 = 0.5, filtered = false }

[datasets.held-out]
files = "a/*"
split = [2, 1, 1]
part = "val"

[datasets.tiles]
files = "sample/*.h5"
"""
MIX = {
    (sparsefeed.Source("a/*", pawn=150),): 2,
    (sparsefeed.Source("b/0*", score_scale=0.5, fill_ply=0),): 1,
}
FILTER = Filter(random_fen_skipping=2, ply_y1=0.5, filtered=False)


@pytest.fixture
def daemon(start_daemon, tmp_path):
    for name in "ab":
        write_small_files(tmp_path / name)
    (tmp_path / "feed.toml").write_text(CONFIG)
    return start_daemon(tmp_path, config=tmp_path / "feed.toml")


@pytest.fixture
def first(client):
    """The start of a stream, and its state."""

    def read(files, **options):
        with client.positions(files, features="HalfKP", batch_size=200, **options) as stream:
            return take(stream, 2), stream.state_dict()

    return read


def test_they_are_listed(client):
    datasets = client.datasets()
    assert list(datasets) == ["held-out", "mix", "tiles"]
    assert datasets["mix"] == sparsefeed.Dataset("mix", "Two to one", MIX, None, (2, 1, 1), FILTER)
    assert (datasets["held-out"].part, datasets["held-out"].filter) == ("val", None)


@pytest.mark.filterwarnings("ignore:.*ply_y1 has no effect")  # nnue-2025 has that rule off
def test_a_name_gives_the_stream_that_it_stands_for(first):
    assert first("mix") == first(MIX, filter=FILTER)
    assert first("mix", convention="nnue-2025") == first(MIX, filter=FILTER, convention="nnue-2025")
    assert first("mix", part="test") == first(MIX, filter=FILTER, part="test", split=(2, 1, 1))
    assert first("held-out") == first("a/*", part="val", split=(2, 1, 1))


def test_a_request_overrides_the_defaults(first):
    assert first("mix", filter=Filter()) == first(MIX, filter=Filter())
    assert first("mix", filter=Filter.keep_all()) == first(MIX, filter=Filter.keep_all())
    train = {"part": "train", "split": (1, 1, 0)}
    assert first("held-out", **train) == first("a/*", **train)
    assert first("held-out", split=(1, 9, 0)) == first("a/*", part="val", split=(1, 9, 0))


def test_a_name_goes_before_a_file_and_stands_alone(first, tmp_path):
    (tmp_path / "mix").write_bytes(GAMES)
    assert first("mix") == first(MIX, filter=FILTER) != first("./mix")
    for files in (["a/*", "mix"], sparsefeed.Source("mix", score_scale=2)):
        with pytest.raises(sparsefeed.InvalidArgumentError, match="'mix' is a dataset"):
            first(files)


def test_tiles_by_name(client, tmp_path):
    assert run("sample", tmp_path / "sample", "--games", 1, "--tile-points", 1000).returncode == 0
    assert len(list(client.tiles("tiles", cyclic=False))) == 4


def test_the_cpp_client_lists_them_and_takes_a_name(daemon):
    def example(*arguments):
        command = [PROGRAM.with_name("stream_positions"), daemon.address, *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    assert example().splitlines() == ["held-out\t", "mix\tTwo to one", "tiles\t"]
    assert "val (" in example("held-out")


def test_sighup_reloads_them_unless_the_file_is_bad(daemon, client, first, tmp_path):
    config = tmp_path / "feed.toml"
    expected, _ = first("mix")
    stream = client.positions("mix", features="HalfKP", batch_size=200)

    config.write_text("[datasets.new]\nfiles = 'b/*'\n[datasets.bad]\nfiels = 'a/*'")
    assert "feed.toml:4: datasets.bad.fiels: unknown key" in daemon.reload()
    assert list(client.datasets()) == ["held-out", "mix", "tiles"]

    config.write_text("a." * 10_000 + "b = 1")
    assert "feed.toml:1: a key has more than 8 dotted" in daemon.reload()

    config.write_text("workers = 77\n[datasets.new]\nfiles = 'b/*'")
    assert "workers has changed, which takes a restart" in daemon.reload()
    assert list(client.datasets()) == ["new"]
    assert first("new") == first("b/*")
    assert take(stream, 2) == expected
