"""All clients deliver the same positions, and resume from each other's states."""

import json
import shutil
import subprocess

import pytest

from support.daemon import run
from support.drivers import DRIVERS, RUST_EXAMPLES, records_of

pytestmark = pytest.mark.filterwarnings("ignore::sparsefeed.DataWarning")

OPTIONS = {
    "defaults": {},
    "in order": {"cyclic": False, "shuffle": False, "batch_size": 30_000},
    "batches of several pieces": {"batch_size": 70_000, "seed": 2**64 - 1},
    "rules": {"filter": {"random_fen_skipping": 2}, "keep": "ply > 9", "shuffle_window": 4096},
    "deferred": {"filter": {"random_fen_skipping": 2}, "defer_skipped": True},
    "balance": {"balance": [0, 0] + [1] * 31, "batch_size": 999},
    "part": {"part": "val", "split": [2, 1, 1], "split_by": "game", "cyclic": False},
    "limit": {"limit": 2500, "batch_size": 1000},
}


@pytest.fixture
def in_each_language(start_driver, daemon):
    def open_streams(*job, **options):
        drivers = [start_driver(name, daemon.address, *job, **options) for name in DRIVERS]
        return [driver.wait_until_open() for driver in drivers]

    return open_streams


def the_same(values):
    first, *others = values
    assert all(other == first for other in others)
    return first


@pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)
def test_options_mean_the_same(in_each_language, games, options):
    streams = in_each_language(games / "*.binpack", **options)
    assert len(the_same(stream.take(4) for stream in streams)[0]) > 0
    the_same(stream.state for stream in streams)


def test_sources_mean_the_same(in_each_language, games):
    sources = [
        {"files": games / "games-0.*", "weight": 3, "filter": {}, "score_scale": 0.5},
        {"files": games / "*", "weight": 1, "last": 2, "keep": "not in_check", "score_scale": 2},
    ]
    streams = in_each_language(sources, batch_size=5000)
    the_same(stream.take(3) for stream in streams)
    assert [len(files) for files in the_same(stream.state for stream in streams)["files"]] == [1, 2]


def test_a_datasets_name_brings_its_settings(start_driver, start_daemon, client, games, tmp_path):
    config = tmp_path / "sparsefeed.toml"
    config.write_text(f'[datasets.quiet]\nfiles = "{games}/*"\nkeep = "not in_check"\n')
    address = start_daemon(config=config).address
    expected = records_of(next(client.positions(games / "*", keep="not in_check", boards=True)))
    for name in DRIVERS:
        assert start_driver(name, address, "quiet").wait_until_open().take(1) == [expected]


@pytest.mark.parametrize("limit", [{}, {"limit": 6500}], ids=["endless", "limit"])
def test_each_goes_on_from_the_others_state(start_driver, daemon, client, games, limit):
    options = {"batch_size": 1000, "seed": 3} | limit
    whole = client.positions(games / "*", boards=True, **options)
    expected = [records_of(next(whole)) for _ in range(7)]
    taken = []
    # Each follows each of the other two.
    for name in ["python", "cpp", "rust", "python", "rust", "cpp", "python"]:
        stream = start_driver(name, daemon.address, games / "*", **options).wait_until_open()
        taken += stream.take(1)
        options["resume"] = stream.state
    assert taken == expected
    assert options["resume"] == whole.state_dict()


def test_a_stage_begins_alike(in_each_language, client, games, tmp_path):
    shutil.copy(games / "games-0.binpack", tmp_path)
    first = client.positions(tmp_path / "*", boards=True)
    next(first)
    shutil.copy(games / "games-1.binpack", tmp_path)
    later = {"keep": "ply > 20", "batch_size": 2000}
    streams = in_each_language(tmp_path / "*", resume=first.state_dict(), changes="adopt", **later)
    the_same(stream.take(2) for stream in streams)
    assert "stage 2 begins" in the_same(stream.warnings for stream in streams)[0]

    state = the_same(stream.state for stream in streams)
    expected = streams[0].take(1)
    for changes in ({}, {"changes": "adopt"}):
        for stream in in_each_language(tmp_path / "*", resume=state, **later, **changes):
            assert (stream.take(1), stream.warnings) == (expected, [])


def test_a_limit_counts_from_the_start_of_its_stage(open_stream, daemon, client, games):
    first = client.positions(games / "*", boards=True, limit=900)
    list(first)
    again = {"limit": 900, "resume": first.state_dict(), "changes": "adopt"}
    assert open_stream(daemon.address, games / "*", **again).take() == []
    second = open_stream(daemon.address, games / "*", keep="ply > 20", **again)
    assert (list(map(len, second.take())), second.state["counted"]) == ([900 * 32], 900)


def test_a_state_of_version_1_resumes(open_stream, daemon, client, games):
    whole = client.positions(games / "*", boards=True)
    next(whole)
    state = json.loads(json.dumps(whole.state_dict())) | {"version": 1}
    del state["names"]
    resumed = open_stream(daemon.address, games / "*", resume=state)
    assert resumed.take(1) == [records_of(next(whole))]


def test_a_private_server_gives_the_same(open_stream, client, games):
    expected = records_of(next(client.positions(games / "*", boards=True)))
    assert open_stream([games], "*").take(1) == [expected]


def test_the_crates_example_writes_what_export_does(daemon, games, tmp_path):
    file, output = games / "games-0.binpack", tmp_path / "games.bin"
    run("export", file, "--output", output, "--to", "bulletformat").check_returncode()
    written = subprocess.check_output([RUST_EXAMPLES / "records", daemon.address, file])
    assert written == output.read_bytes() != b""
