"""The shortest runs that go through every driver. No test here looks at how long anything took."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from suite import deferred, inputs
from suite.expressions import WITH_SEE
from suite.processes import BIN, DROP_IN, PROGRAM
from suite.run_folder import read_results
from support.daemon import REPOSITORY, run

HAS_AVX2 = "avx2" in Path("/proc/cpuinfo").read_text() and os.getenv("SPARSEFEED_CPU") != "portable"


@pytest.fixture(scope="module")
def games(tmp_path_factory):
    folder = tmp_path_factory.mktemp("games")
    run("sample", folder, "--games=200", "--files=1", "--tiles=0").check_returncode()
    return folder / "games-0.binpack"


@pytest.fixture
def bench(games, tmp_path, tmp_path_factory):
    def start(*arguments, status=0):
        scratch = tmp_path_factory.mktemp("t")  # short, for the sockets in it
        paths = f"{REPOSITORY}/bench:{REPOSITORY}/client/python"
        brief = ["--data", games, "--size=1", "--rounds=2", "--seconds=0", "--output=run"]
        ended = subprocess.run(
            [sys.executable, "-m", "suite", *brief, *arguments],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": paths, "TMPDIR": str(scratch)},
            capture_output=True,
            text=True,
            check=False,
        )
        assert ended.returncode == status, ended.stderr
        assert not list(scratch.glob("sparsefeed-bench-*"))
        return ended

    return start


def test_a_run_leaves_a_run_folder_that_can_be_compared(bench, tmp_path):
    printed = bench("decode/none/portable", "stream/large/none/portable").stdout
    assert "client CPU (M/s)" in printed
    folder = tmp_path / "run"
    assert (folder / "DONE").exists()
    assert json.loads((folder / "run.json").read_text())["kind"] == "bench"

    decode, python, cpp = read_results(folder).values()
    assert decode["kept"].samples == [100]
    assert len(python["CPU"].samples) == len(cpp["CPU"].samples) == 2
    assert python["wire"].median == pytest.approx(cpp["wire"].median, rel=0.01)

    assert bench("--show", "run").stdout == printed
    assert "| none " in bench("--compare", "run", "run").stdout
    assert "--force" in bench("decode/none/portable", status=1).stderr


@pytest.mark.skipif(not HAS_AVX2, reason="the comparison with a peer needs AVX2")
def test_a_run_that_failed_is_continued(bench, tmp_path):
    library = tmp_path / "peer.so"
    library.write_text("not a library")
    arguments = ["features/small/portable", "peer/small/none/avx2", "--peer", library]
    failed = bench(*arguments, "--peer-threads=1", status=1).stderr
    assert "features/small/portable: CPU" in failed
    assert "bench_loader ended with status 1" in failed

    library.write_bytes(DROP_IN.read_bytes())
    again = bench(*arguments, "--peer-threads=1", "--continue", "--chart=peer.svg")
    assert "features/small/portable: CPU" not in again.stderr
    results = read_results(tmp_path / "run")
    assert "features/small/portable" in results
    assert sum("tried with" in note for note in results["peer/small/none/avx2"].notes) == 3
    assert len(results["peer/small/none/avx2"]["Python against the peer"].samples) == 2
    assert "small set, filter none, avx2" in (tmp_path / "peer.svg").read_text()


def test_padding_and_shared_memory_are_measured_against_their_absence(bench, tmp_path):
    bench("padding/small/none", "shared-memory/small/none")
    padding, sharing = read_results(tmp_path / "run").values()
    assert len(padding["the arrays' cost"].samples) == len(sharing["its gain"].samples) == 2
    assert len(padding["the tensors' cost"].samples) == 2


def test_two_builds_take_turns_in_one_run(bench, tmp_path):
    baseline = tmp_path / "baseline"
    baseline.write_text(f'#!/bin/sh\ntouch {tmp_path}/started\nexec {PROGRAM} "$@"\n')
    baseline.chmod(0o755)
    bench("builds/small/none", "--baseline", baseline)
    assert (tmp_path / "started").exists()
    result = read_results(tmp_path / "run")["builds/small/none"]
    assert len(result["CPU against the baseline"].samples) == 2


def test_tables_are_measured_against_their_twins(bench, tmp_path):
    bench("tables/small/portable", "tables/small/python")
    kernels, python = read_results(tmp_path / "run").values()
    assert len(kernels["the table's cost"].samples) == len(python["tabulating"].samples) == 2


def test_deferred_skipping_is_measured_against_the_exact_mode(bench, tmp_path):
    bench(
        "deferred/rate/small/portable",
        "deferred/first-batch/small",
        "deferred/data",
        "--games=1000",
    )
    rate, first_batch, data = read_results(tmp_path / "run").values()
    for figure in (
        rate["against the exact mode"],
        first_batch["wall ratio"],
        data["exact loss after 1"],
    ):
        assert len(figure.samples) == 2


def test_a_fetch_is_measured_against_another_program(bench, tmp_path):
    rclone = tmp_path / "rclone"
    rclone.write_text(
        f"#!{sys.executable}\nimport os, sys, urllib.request\n"
        "os.mkdir(os.path.dirname(sys.argv[-1]))\n"
        "urllib.request.urlretrieve(sys.argv[3].split('=')[1] + '/whole.binpack', sys.argv[-1])"
    )
    rclone.chmod(0o755)
    bench("opening/fetching/4", "--rclone", rclone)
    (result,) = read_results(tmp_path / "run").values()
    assert len(result["against rclone"].samples) == len(result["peak"].samples) == 2


def test_pairs_are_counted_within_games(client, games):
    (batch,) = client.positions(
        games, columns={"ply": "ply"}, origins=True, cyclic=False, shuffle=False, batch_size=2**20
    )
    # A position makes a pair with each that came before it in its game.
    assert deferred.pairs_from_one_game([batch]) == batch.columns["ply"].sum()


def test_opening_many_files_gives_its_ratios(bench, tmp_path):
    bench("opening/tiles", "opening/replicas", "--tiles=20", "--replica-files=20")
    second, *replicas = read_results(tmp_path / "run").values()
    assert len(second["first against second"].samples) == 2
    assert [len(result["two against one"].samples) for result in replicas] == [2, 2]


def test_the_small_files_are_sound_and_all_differ(games, tmp_path):
    inputs.small_tiles(tmp_path / "tiles", 5)
    inputs.small_binpacks(tmp_path / "games", 5, games)
    assert len({path.read_bytes() for path in tmp_path.glob("*/*")}) == 10
    run("validate", tmp_path / "tiles", tmp_path / "games").check_returncode()


def test_instruction_counts_hold_still(bench, tmp_path):
    def count():
        bench("features/small/portable", "--measure=instructions", "--force")
        return read_results(tmp_path / "run")["features/small/portable"]["instructions"].median

    first = count()
    assert first > 32  # a position has up to that many pieces to look at
    assert count() == pytest.approx(first, rel=0.001)


def test_a_keep_is_measured_against_the_built_in_rules_and_a_peer(bench, tmp_path):
    def peer(keep):
        script = tmp_path / "peer"
        script.write_text(f'#!/bin/sh\nexec {BIN}/bench_kernels keep "$1" none "{keep}"\n')
        script.chmod(0o755)
        return ["--viriformat-peer", script, "--force"]

    bench("keep/alone/portable", "keep/see/portable", *peer(WITH_SEE))
    alone, see = read_results(tmp_path / "run").values()
    assert len(alone["the keep's cost"].samples) == len(see["against the peer"].samples) == 2
    assert "one keeps" in bench("keep/see/portable", *peer("0.1"), status=1).stderr


LOADER = """
from support.trainer import Loader

class SparseBatchDataset:
    def __init__(self, features, files, size, config):
        loader = Loader(2026, "./build/libtraining_data_loader.so")
        self.batches = loader.batches(features, files, size)
    def __iter__(self):
        return ([batch["is_white"]] for batch in self.batches)

class FixedNumBatchesDataset:
    def __init__(self, dataset):
        self.batches = iter(dataset)
    def __getitem__(self, _):
        return next(self.batches)
"""

TRAIN = """
import dataclasses, sys, data_loader
assert {"--no-filtered", "--pc-y1=0.4", "--features=HalfKAv2_hm^", "--mine"} <= set(sys.argv)
file = next(word for word in sys.argv[1:] if not word.startswith("-"))
config = dataclasses.make_dataclass("Config", ["param_index", "filtered"])(0, False)
dataset = data_loader.SparseBatchDataset("HalfKAv2_hm", [file], 16384, config=config)
for batch in data_loader.FixedNumBatchesDataset(dataset):
    print("a step")
"""


def test_a_trainer_is_fed_in_four_ways(bench, tmp_path):
    (tmp_path / "support").symlink_to(REPOSITORY / "tests/python/support")
    (tmp_path / "data_loader.py").write_text(LOADER)
    (tmp_path / "train.py").write_text(TRAIN)
    trainer = ["--trainer", tmp_path, "--trainer-flags=--mine"]
    bench("training/small/none", *trainer, "--peer", DROP_IN, "--peer-threads=1")
    result = read_results(tmp_path / "run")["training/small/none"]
    for feed in ("memory", "peer", "drop-in", "python"):
        assert len(result[f"{feed}, wall"].samples) == len(result[f"{feed}, used"].samples) == 2
        assert 0 < result[f"{feed}, waiting"].median <= 100
