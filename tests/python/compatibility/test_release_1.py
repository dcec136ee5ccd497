"""What users stored with release 1 opens whole, and the names that their programs use remain."""

import json

import pytest

import sparsefeed
from support import release_1
from support.daemon import Daemon
from support.jobs import report_of, succeed
from support.release_1 import JOBS, PINS, STREAMS, checksums_of, open_stream, results_of

PINNED_STREAMS = json.loads((PINS / "streams.json").read_text())
PINNED_RESULTS = json.loads((PINS / "results.json").read_text())
UNFINISHED = [name for name, (_, is_killed_at) in JOBS.items() if is_killed_at]


@pytest.fixture(scope="module")
def stored_client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release-1")
    release_1.unpack(folder)
    with Daemon(folder) as daemon, sparsefeed.connect(daemon.address) as client:
        yield client


@pytest.fixture
def runs(tmp_path):
    release_1.unpack(tmp_path)
    return tmp_path / "runs"


@pytest.mark.parametrize("name", STREAMS)
def test_a_state_resumes_with_the_batches_that_release_1_gave(stored_client, name):
    pinned = PINNED_STREAMS[name]
    stream = open_stream(stored_client, name, resume=pinned["state"])
    batches = checksums_of(stream, 1)
    # The run goes on through states that this release has written.
    later = json.loads(json.dumps(stream.state_dict()))
    batches += checksums_of(open_stream(stored_client, name, resume=later), 39)
    assert len(batches) > 1
    assert batches == pinned["batches"]


def test_a_state_of_release_1_is_refused_for_other_settings(stored_client):
    with pytest.raises(sparsefeed.MismatchError, match="'cyclic' was 'true' and is now 'false'"):
        open_stream(stored_client, "part", resume=PINNED_STREAMS["part"]["state"], cyclic=False)


def test_a_finished_run_is_left_as_it_is(runs):
    assert "nothing to do" in succeed("export", runs / "finished.toml", "--continue").stdout
    assert results_of(runs / "finished") == PINNED_RESULTS["finished"]


@pytest.mark.parametrize("name", UNFINISHED)
def test_an_unfinished_run_ends_with_the_bytes_of_release_1(runs, name):
    succeed("export", runs / f"{name}.toml", "--continue")
    assert results_of(runs / name) == PINNED_RESULTS[name]
    assert report_of(runs / name)["time"]["sittings"] == 2


def test_the_protocol_keeps_its_names_numbers_and_types():
    assert (
        set((PINS / "protocol.txt").read_text().splitlines()) - set(release_1.protocol()) == set()
    )


def test_python_keeps_its_names_and_parameters():
    pinned = set((PINS / "python.txt").read_text().splitlines())
    assert pinned - set(release_1.python_names()) == set()
