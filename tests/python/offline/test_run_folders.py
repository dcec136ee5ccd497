"""Run folders: crashes, full disks, --continue, --force and backups."""

import fcntl
import gzip
import os
import random
import shutil
import signal
import subprocess

import pytest

from support.daemon import PROGRAM, run, wait_until
from support.games import CHUNKS, GAME_ENTRIES, GAMES, SCORED_ENTRIES
from support.jobs import export, failing, outputs_of, refuse, report_of, succeed, write_job

FINISHED = {"run.json", "lock", "config.toml", "config.resolved.toml", "report.json", "DONE"}
SHUFFLE = {"shuffle": True, "shuffle_memory": "1MiB"}
LIGHT_FILTER = {"wld_filtered": False, "balance_piece_counts": False, "random_fen_skipping": 1}
MIX = [{"files": "../long.binpack", "weight": 3}, {"files": "../short.plain.gz"}]
JOBS = {
    "plain": {"files": ["../long.binpack", "../short.plain.gz"]},
    "compressed": {"files": "../long.binpack.gz", "on_damage": "warn"},
    "mix": {"sources": MIX, "positions": 600_000},
    "split": {"files": "../long.binpack*", "split": [1, 1, 0], "on_damage": "warn"},
    "shuffle": {"files": "../long.binpack", "filter": {}, "positions": 100_000, **SHUFFLE},
    "all": {
        "sources": MIX,
        "filter": LIGHT_FILTER,
        "split": [8, 1, 1],
        "positions": 90_000,
        **SHUFFLE,
    },
}


@pytest.fixture(scope="module")
def inputs(games, tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    long = b"".join(random.Random(0).choices(CHUNKS, k=110 * len(CHUNKS)))
    (folder / "long.binpack").write_bytes(long)
    damaged = GAMES + b"x" * 99 + long
    (folder / "long.binpack.gz").write_bytes(gzip.compress(damaged, 1, mtime=0))
    succeed("export", games, games, games, "--output", folder / "short.plain")
    plain = (folder / "short.plain").read_bytes()
    (folder / "short.plain.gz").write_bytes(gzip.compress(plain, 1, mtime=0))
    return folder


def results_of(folder):
    report = report_of(folder)
    assert {path.name for path in folder.iterdir()} == FINISHED | set(outputs_of(folder))
    return outputs_of(folder), report["parts"], report["read"], report["warnings"]


def run_unbroken(job):
    """Its results, and how many changes to files they took."""
    count = job.with_name("count")
    succeed("export", job, env=failing(COUNT_TO=count))
    results = results_of(job.with_suffix(""))
    shutil.rmtree(job.with_suffix(""))
    return results, int(count.read_text())


def assert_nothing_is_short(folder, outputs):
    for name, expected in outputs.items():
        assert not (folder / name).exists() or (folder / name).read_bytes() == expected
    assert not (folder / "DONE").exists() or outputs_of(folder) == outputs


@pytest.mark.parametrize("name", JOBS)
def test_a_job_killed_and_continued_gives_the_same_bytes(inputs, name):
    (inputs / name).mkdir()
    job = write_job(inputs / name, to="binpack", checkpoint_seconds=0, **JOBS[name])
    folder = job.with_suffix("")
    expected, calls = run_unbroken(job)
    moments = random.Random(name)
    for _ in range(2):
        kills = 0
        while True:
            result = run(
                *("export", job, "--continue", "--workers", moments.randint(1, 5)),
                env=failing(KILL_AT=moments.randint(5, 20 + calls // 4)),
            )
            assert_nothing_is_short(folder, expected[0])
            if result.returncode == 0:
                break
            assert result.returncode == -signal.SIGKILL, result.stderr
            kills += 1
            assert kills < 60, "it makes no progress"
        assert kills > 0
        assert results_of(folder) == expected
        assert report_of(folder)["time"]["sittings"] > 1
        shutil.rmtree(folder)


@pytest.fixture
def small_job(games, tmp_path):
    shutil.copy(games, tmp_path)
    return write_job(tmp_path, files=games.name, split=[1, 1, 0], shuffle=True)


@pytest.mark.parametrize("failure", ["KILL_AT", "FULL_FROM"])
def test_a_failure_at_any_change_to_a_file_is_survived(small_job, failure):
    folder = small_job.with_suffix("")
    expected, calls = run_unbroken(small_job)
    errors = 0
    for call in range(1, calls + 1):
        result = run("export", small_job, env=failing(**{failure: call}))
        if failure == "KILL_AT":
            assert result.returncode == -signal.SIGKILL
        elif result.returncode != 0:
            assert result.returncode == 1
            assert "No space left" in result.stderr
        else:
            assert (folder / "DONE").exists()
        errors += result.returncode != 0
        assert_nothing_is_short(folder, expected[0])
        succeed("export", small_job, "--continue", env=failing())
        assert results_of(folder) == expected
        shutil.rmtree(folder)
    assert errors >= calls - 3 > 20


def test_the_backup_is_always_whole_and_the_job_goes_on_from_it(games, tmp_path):
    settings = {"backup": "safe", "backup_seconds": 0}
    job = write_job(tmp_path, files=games, split=[1, 1, 0], shuffle=True, **settings)
    folder = tmp_path / "job"
    expected, calls = run_unbroken(job)
    assert results_of(tmp_path / "safe/job") == expected
    assert "safe/job: it exists" in refuse("export", job)

    restored = []
    for call in range(1, calls + 1, 3):
        shutil.rmtree(tmp_path / "safe")
        run("export", job, env=failing(KILL_AT=call))
        shutil.rmtree(folder, ignore_errors=True)
        said = succeed("export", job, "--continue", env=failing()).stderr
        restored.append("restored from" in said)
        assert results_of(folder) == results_of(tmp_path / "safe/job") == expected
        shutil.rmtree(folder)
    # Once there has been a copy, there is always one.
    assert restored == sorted(restored)
    assert 0 < restored.count(False) < restored.count(True)


def test_a_finished_folder_says_what_was_done(games, tmp_path):
    folder = export(tmp_path, files=games, to="bulletformat")
    assert (folder / "config.toml").read_text() == (tmp_path / "job.toml").read_text()
    report = report_of(folder)
    assert (report["version"], report["kind"]) == (1, "export")
    assert report["program"]["version"] == succeed("--version").stdout.strip()
    assert report["machine"]["host"] == os.uname().nodename
    assert report["time"]["started"] <= report["time"]["finished"]
    (part,) = report["parts"]
    assert (part["positions"], part["bytes"]) == (SCORED_ENTRIES, 32 * SCORED_ENTRIES)
    assert part["losses"]["entries lost their move"] == SCORED_ENTRIES


@pytest.mark.parametrize("files", ["games.binpack", "*.binpack", "../here/g*"])
def test_a_job_runs_in_its_own_folder_and_from_any_other(games, tmp_path, files):
    (here := tmp_path / "here").mkdir()
    shutil.copy(games, here)
    write_job(here, files=files, backup="safe")
    succeed("export", "job.toml", cwd=here)
    expected = outputs_of(here / "job")
    succeed("export", "here/job.toml", "--force", cwd=tmp_path)
    assert outputs_of(here / "safe/job") == expected


def test_a_folder_is_left_alone_unless_forced(small_job, tmp_path):
    succeed("export", small_job)
    (tmp_path / "job/train.bin").write_text("edited")
    assert "--force" in refuse("export", small_job)
    (tmp_path / "games.binpack").rename(tmp_path / "away")
    assert "nothing to do" in succeed("export", small_job, "--continue").stdout
    assert "No such file" in refuse("export", small_job, "--force")
    assert (tmp_path / "job/train.bin").read_text() == "edited"
    succeed("export", write_job(tmp_path, files="away"), "--force")
    assert list(results_of(tmp_path / "job")[0]) == ["all.bin"]


@pytest.mark.parametrize("flag", ["--force", "--continue"])
@pytest.mark.parametrize("theirs", ["job", "safe/job"])
def test_a_folder_that_is_not_ours_is_never_touched(games, tmp_path, flag, theirs):
    (tmp_path / theirs).mkdir(parents=True)
    for name in ("run.json", "DONE"):
        (tmp_path / theirs / name).write_text("{}")
    job = write_job(tmp_path, files=games, backup="safe")
    assert "did not make it" in refuse("export", job, flag)
    assert [path.read_text() for path in (tmp_path / theirs).iterdir()] == ["{}", "{}"]


def contents_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("intruder", ["folder", "file", "job"])
def test_what_appears_in_the_backups_place_during_a_job_is_kept(games, tmp_path, intruder):
    (tmp_path / "a.binpack").write_bytes(GAMES * 400)
    often = {"backup_seconds": 0, "checkpoint_seconds": 0} if intruder == "file" else {}
    job = write_job(tmp_path, files="a.binpack", to="binpack", backup="safe", **often)
    copy = tmp_path / "safe/job"
    command = [PROGRAM, "export", job, "--workers", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_until((copy if often else tmp_path / "job/work").exists)
            process.send_signal(signal.SIGSTOP)
            os.waitpid(process.pid, os.WUNTRACED)
            if intruder == "job":
                (tmp_path / "b").mkdir()
                export(tmp_path / "b", files=games, backup="../safe")
            else:
                copy.mkdir(exist_ok=True)
                (copy / "precious").write_text("mine")
            before = contents_of(copy)
        finally:
            process.send_signal(signal.SIGCONT)
        said = process.communicate()[1]
    assert process.returncode == 1
    assert {"folder": "did not make", "file": "precious", "job": "another run"}[intruder] in said
    assert contents_of(copy) == before
    copy.rename(tmp_path / "away")
    succeed("export", job, "--continue")
    assert outputs_of(copy) == outputs_of(tmp_path / "job")


@pytest.mark.parametrize("other", ["missing", "its own", "a copy"])
def test_a_job_leaves_the_backup_of_its_namesake_alone(games, tmp_path, other):
    a, b = tmp_path / "a", tmp_path / "b"
    a.mkdir()
    b.mkdir()
    export(a, files=games, backup="../safe")
    if other == "its own":
        export(b, files=games)
    elif other == "a copy":
        shutil.copytree(a / "job", b / "job")
    (b / "job/DONE").unlink(missing_ok=True)
    before = contents_of(tmp_path / "safe")
    job = write_job(b, files=games, backup="../safe")
    for flags in ([], ["--force"], ["--continue"]):
        assert "backup of another run" in refuse("export", job, *flags)
    assert contents_of(tmp_path / "safe") == before


def test_a_run_that_is_moved_or_restored_keeps_its_backup(games, tmp_path):
    (tmp_path / "a").mkdir()
    export(tmp_path / "a", files=games, backup="../safe")
    job = (tmp_path / "a").rename(tmp_path / "b") / "job.toml"
    succeed("export", job, "--force")
    shutil.rmtree(tmp_path / "b/job")
    assert "--continue restores it" in refuse("export", job, "--force")
    assert "restored from" in succeed("export", job, "--continue").stderr
    succeed("export", job, "--force")
    assert outputs_of(tmp_path / "safe/job") == outputs_of(tmp_path / "b/job")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"files": "one.bin", "split": [1, 1, 1]}, "gives no positions for the part"),
        ({"files": ["a.bin"] * 2, "split": [1, 1, 1], "defaults": "release 1"}, "are the same"),
        ({"files": "a.bin", "split": [1, 1, 1], "split_by": "block"}, "gives no positions"),
        ({"files": "a.bin", "filter": {"early_fen_skipping": 9999}}, "gives no positions"),
        ({"files": "cut.binpack"}, "the chunk at byte"),
    ],
)
def test_force_deletes_nothing_for_a_job_that_is_refused(numbered, tmp_path, settings, message):
    numbered(tmp_path / "a.bin", 1)[:3].tofile(tmp_path / "one.bin")
    (tmp_path / "cut.binpack").write_bytes(GAMES + CHUNKS[0][:-1])
    export(tmp_path, files="a.bin", backup="safe")
    job = write_job(tmp_path, backup="safe", **settings)
    before = contents_of(tmp_path)
    assert message in refuse("export", job, "--force")
    assert contents_of(tmp_path) == before


def test_a_job_cannot_read_or_back_up_into_its_own_folder(small_job, tmp_path):
    succeed("export", small_job)
    (tmp_path / "link.bin").symlink_to("job/val.bin")
    for files in ("**/*.bin", "link.bin"):
        assert "an input cannot be in" in refuse(
            "export", write_job(tmp_path, files=files), "--force"
        )
    for backup in (".", "job/copy"):
        job = write_job(tmp_path, files="games.binpack", backup=backup)
        assert "overlap" in refuse("export", job, "--force")
    assert len(outputs_of(tmp_path / "job")) == 2


class TestStoppedByDamage:
    @pytest.fixture
    def job(self, tmp_path):
        (tmp_path / "a.binpack").write_bytes(GAMES * 150 + CHUNKS[0][:-1])

        def write(**changes):
            settings = {"files": "a.binpack", "to": "binpack", "checkpoint_seconds": 0}
            return write_job(tmp_path, **settings | changes)

        assert "a.binpack: the chunk at byte" in refuse("export", write())
        assert not (tmp_path / "job/all.binpack").exists()
        return write

    def test_it_can_go_on_past_the_damage(self, job, tmp_path):
        succeed("export", job(on_damage="warn"), "--continue")
        report = report_of(tmp_path / "job")
        assert (report["read"]["faults"], report["time"]["sittings"]) == (1, 2)
        assert report["parts"][0]["positions"] == 150 * GAME_ENTRIES

    def test_other_settings_or_files_are_refused(self, job, tmp_path):
        assert "seed was 0 and is now 1" in refuse("export", job(seed=1), "--continue")
        (tmp_path / "a.binpack").write_bytes(GAMES)
        assert "sources[0].files was" in refuse("export", job(), "--continue")

    @pytest.mark.parametrize("name", ["checkpoint.json", "all.partial"])
    def test_work_that_was_meddled_with_is_refused(self, job, tmp_path, name):
        path = tmp_path / "job/work" / name
        path.write_bytes(path.read_bytes()[:9999].replace(b'"offset": ', b'"offset": 1'))
        assert "start over" in refuse("export", job(on_damage="warn"), "--continue")

    @pytest.mark.parametrize("flag", ["--force", "--continue"])
    def test_one_process_works_in_a_folder(self, job, tmp_path, flag):
        with (tmp_path / "job/lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            assert "another process" in refuse("export", job(), flag)
