"""What users stored with release 1 opens whole, and the names that their programs use remain."""

import json
import pickle
import shutil
import signal

import pytest

import sparsefeed
from support import release_1
from support.daemon import Daemon, run
from support.jobs import failing, refuse, report_of, succeed
from support.release_1 import JOBS, PINS, STREAMS, checksums_of, open_stream, results_of

PINNED_STREAMS = json.loads((PINS / "streams.json").read_text())
PINNED_RESULTS = json.loads((PINS / "results.json").read_text())
UNFINISHED = [name for name, (_, is_killed_at) in JOBS.items() if is_killed_at]


@pytest.fixture(scope="module")
def stored_daemon(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release-1")
    release_1.unpack(folder)
    with Daemon(folder) as daemon:
        yield daemon


@pytest.fixture
def stored_client(stored_daemon):
    with sparsefeed.connect(stored_daemon.address) as client:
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


def test_a_resumed_run_keeps_its_parts_in_the_streams_that_it_opens_anew(stored_client):
    def positions(part):
        stream = stored_client.fens("small/*", part=part, cyclic=False, **release_1.HALVES)
        return {row for batch in stream for row in zip(batch.fens, batch.moves, strict=True)}

    todays = positions("train")
    resumed = open_stream(stored_client, "part", resume=PINNED_STREAMS["part"]["state"])
    options = {"part": "val", "cyclic": True, "seed": 7, "batch_size": 5000, **release_1.HALVES}
    batch = next(stored_client.fens("small/*", resume=resumed.state_dict(), **options))
    its_own = set(zip(batch.fens, batch.moves, strict=True))
    # A few openings are in several games.
    assert len(its_own & todays) > 1000
    assert len(its_own & positions("train")) < 50


def test_it_is_refused_beside_another_part_that_is_todays(stored_client):
    todays = stored_client.fens("small/*", part="train", **release_1.HALVES)
    with pytest.raises(sparsefeed.MismatchError, match="resume this stream first"):
        open_stream(stored_client, "part", resume=PINNED_STREAMS["part"]["state"])
    todays.close()
    assert next(open_stream(stored_client, "part", resume=PINNED_STREAMS["part"]["state"]))


def test_a_finished_run_is_left_as_it_is(runs):
    assert "nothing to do" in succeed("export", runs / "finished.toml", "--continue").stdout
    assert results_of(runs / "finished") == PINNED_RESULTS["finished"]


@pytest.mark.parametrize("name", UNFINISHED)
def test_an_unfinished_run_ends_with_the_bytes_of_release_1(runs, name):
    succeed("export", runs / f"{name}.toml", "--continue")
    assert results_of(runs / name) == PINNED_RESULTS[name]
    assert report_of(runs / name)["time"]["sittings"] == 2


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_a_run_keeps_its_defaults_through_later_sittings(runs):
    job = runs / "split.toml"
    assert run("export", job, "--continue", env=failing(KILL_AT=25)).returncode == -signal.SIGKILL
    assert json.loads((runs / "split/run.json").read_text())["version"] == 2
    succeed("export", job, "--continue")
    assert results_of(runs / "split") == PINNED_RESULTS["split"]

    shutil.copy(runs / "split/config.resolved.toml", runs / "again.toml")
    succeed("export", runs / "again.toml")
    assert results_of(runs / "again") == PINNED_RESULTS["split"]
    succeed("export", job, "--force")
    assert results_of(runs / "split") != PINNED_RESULTS["split"]


def test_the_resolved_job_of_a_finished_run_gives_the_same_bytes(runs):
    job = runs / "finished/config.resolved.toml"
    made_in = json.loads(job.with_name("run.json").read_text())["folder"].removesuffix("/finished")
    job.write_text(job.read_text().replace(made_in, str(runs)))
    succeed("export", job)
    assert results_of(job.with_suffix("")) == PINNED_RESULTS["finished"]


def test_the_folders_version_decides_and_not_the_programs(runs):
    edit_json(runs / "split/run.json", version=3)
    assert "a run folder of version 3" in refuse("export", runs / "split.toml", "--continue")
    edit_json(runs / "split/run.json", version=1, program_version="0.0.7")
    succeed("export", runs / "split.toml", "--continue")
    assert results_of(runs / "split") == PINNED_RESULTS["split"]


@pytest.mark.parametrize("name", UNFINISHED)
def test_the_work_behind_a_checkpoint_of_another_version_is_done_again(runs, name):
    edit_json(runs / name / "work/checkpoint.json", version=0, contents="something else")
    assert "done again" in succeed("export", runs / f"{name}.toml", "--continue").stderr
    assert results_of(runs / name) == PINNED_RESULTS[name]


def test_the_protocol_keeps_its_names_numbers_and_types():
    assert (
        set((PINS / "protocol.txt").read_text().splitlines()) - set(release_1.protocol()) == set()
    )


def test_python_keeps_its_names_and_parameters():
    pinned = set((PINS / "python.txt").read_text().splitlines())
    assert pinned - set(release_1.python_names()) == set()


def test_objects_that_release_1_pickled_still_load():
    *settings, cluster = pickle.loads((PINS / "settings.pickle").read_bytes())
    assert settings == [
        sparsefeed.Filter(random_fen_skipping=10),
        sparsefeed.Source("a.epd", fill_score=0),
        sparsefeed.Sampling(crops=4, radius=7),
    ]
    assert cluster.to_super_index().tolist() == [0, 1, 0]


def test_classes_are_pickled_under_the_names_that_torch_knows_as_safe():
    stored = pickle.dumps(sparsefeed.Filter(), 0)
    assert b"sparsefeed._filter\nFilter\n" in stored
    assert pickle.loads(stored) == sparsefeed.Filter()
