"""What a job writes: filter, split, mix and shuffle."""

import gzip
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from sparsefeed import Filter
from support.daemon import PROGRAM, REPOSITORY
from support.games import CHUNKS, GAME_ENTRIES, GAMES, take
from support.jobs import (
    export,
    keys_of,
    outputs_of,
    read_bin,
    refuse,
    report_of,
    succeed,
    write_job,
)

PARTS = ["train", "val", "test"]
OLD = {"defaults": "release 1"}


def streamed(client, files, **settings):
    order = {"cyclic": False, "shuffle": False} | settings
    return take(client.positions(files, features="Chess768", **order))


@pytest.mark.parametrize("name", ["a.bin", "a.bin.gz", "a.binpack"])
def test_each_part_is_what_a_stream_delivers(client, numbered, tmp_path, name):
    if name == "a.binpack":
        # More blocks than calibration samples.
        (tmp_path / name).write_bytes(GAMES * (80 * 2**20 // len(GAMES)))
    else:
        records = numbered(tmp_path / "a.bin", 60).tobytes()
        (tmp_path / "a.bin.gz").write_bytes(gzip.compress(records, 0, mtime=0))
    settings = {"random_fen_skipping": 20 if name == "a.binpack" else 1}
    split = [10, 1, 1] if name == "a.binpack" else [2, 1, 1]
    folder = export(tmp_path, files=name, filter=settings, split=split, seed=3)
    assert report_of(folder)["sources"][0]["split_by"] == "block"
    for part in PARTS:
        expected = streamed(
            client, tmp_path / name, filter=Filter(**settings), part=part, split=split, seed=3
        )
        assert streamed(client, folder / f"{part}.bin") == expected
    (tmp_path / name).unlink()


class TestSplitByGameOfRelease1:
    """It finds the games of any format. runs/test_validation.py has the present split."""

    def test_a_small_file_gives_each_part_whole_games(self, numbered, tmp_path):
        records = numbered(tmp_path / "a.bin", 1)[:2500]
        records.tofile(tmp_path / "a.bin")
        folder = export(tmp_path, files="a.bin", split=[0.98, 0.01, 0.01], **OLD)
        train, val, test = (read_bin(folder / f"{part}.bin") for part in PARTS)
        assert len(set(val["score"])) == len(set(test["score"])) == 1
        assert len(set(train["score"])) == len(set(records["score"])) - 2
        assert len(train) + len(val) + len(test) == report_of(folder)["read"]["positions"] == 2500
        assert "split by game" in report_of(folder)["warnings"][0]

    def test_no_seed_or_block_boundary_puts_a_game_in_two_parts(self, numbered, tmp_path):
        numbered(tmp_path / "a.bin", 30)
        keep = {"wld_filtered": False, "balance_piece_counts": False, "random_fen_skipping": 2}
        settings = {"files": "a.bin", "filter": keep} | OLD
        games = {part: set() for part in PARTS}
        for seed in (1, 2):
            folder = export(
                tmp_path, f"s{seed}", split=[6, 3, 1], split_by="game", seed=seed, **settings
            )
            parts = [read_bin(folder / f"{part}.bin") for part in PARTS]
            for part, records in zip(PARTS, parts, strict=True):
                games[part] |= set(records["score"])
            whole = read_bin(export(tmp_path, f"w{seed}", seed=seed, **settings) / "all.bin")
            assert np.array_equal(np.sort(keys_of(np.concatenate(parts))), keys_of(whole))
        counts = np.array([len(games[part]) for part in PARTS])
        assert counts.sum() == len(set.union(*games.values()))
        assert counts / counts.sum() == pytest.approx([0.6, 0.3, 0.1], abs=0.005)

    def test_games_are_found_without_plies(self, numbered, tmp_path):
        numbered(tmp_path / "a.bin", 2)
        succeed("export", tmp_path / "a.bin", "--output", tmp_path / "a.bf")
        folder = export(tmp_path, files="a.bf", split=[1, 1, 0], to="bulletformat", **OLD)
        train, val = (set(np.frombuffer(b, "<i2")[12::16]) for b in outputs_of(folder).values())
        assert min(len(train), len(val)) > 20
        assert not train & val

    def test_what_cannot_be_split_is_refused(self, numbered, tmp_path):
        numbered(tmp_path / "a.bin", 1)[:3].tofile(tmp_path / "one.bin")
        shutil.copy(tmp_path / "a.bin", tmp_path / "b.bin")
        for settings, message in [
            ({"files": "one.bin"}, "has 1 game, too few for 3 parts"),
            ({"files": ["a.bin", "b.bin"]}, "are the same"),
            ({"files": "a.bin", "split_by": "block"}, 'split_by = "game"'),
        ]:
            job = write_job(tmp_path, split=[1, 1, 1], **settings, **OLD)
            assert message in refuse("export", job, "--force")
            assert not list(tmp_path.glob("job/*.bin"))


class TestMix:
    @pytest.fixture
    def mix(self, numbered, tmp_path):
        self.small = numbered(tmp_path / "small.bin", 1)
        self.large = numbered(tmp_path / "large.bin", 40, first=1000)
        sources = [{"files": "small.bin", "weight": 1}, {"files": "large.bin", "weight": 3}]
        return lambda **settings: export(tmp_path, sources=sources, **settings)

    def test_by_default_it_ends_before_anything_repeats(self, mix):
        written = read_bin(mix() / "all.bin")
        is_small = written["score"] < 1000
        assert np.array_equal(written[is_small], self.small)
        assert len(set(keys_of(written))) == len(written) == 4 * len(self.small)
        assert np.abs(np.cumsum(is_small) - np.arange(len(written)) / 4).max() < 1024

    def test_a_source_that_is_too_small_goes_round(self, mix):
        folder = mix(positions=100_000)
        written = read_bin(folder / "all.bin")
        assert np.array_equal(written[written["score"] < 1000], np.resize(self.small, 25_000))
        assert len(set(keys_of(written[written["score"] > 1000]))) == 75_000
        assert "positions repeat" in report_of(folder)["warnings"][0]

    def test_shares_hold_in_each_part_after_the_filter(self, mix):
        keep = {"wld_filtered": False, "simple_eval_skipping": 1}
        folder = mix(positions=10_000, split=[8, 2, 0], filter=keep, shuffle=True)
        parts = [read_bin(folder / f"{part}.bin") for part in PARTS[:2]]
        train, val = (records["score"] for records in parts)
        assert (len(train), len(val)) == (8000, 2000)
        assert ((train < 1000).sum(), (val < 1000).sum()) == (2000, 500)
        assert not set(keys_of(parts[0])) & set(keys_of(parts[1]))


@pytest.mark.parametrize("limit", [{}, {"positions": 100}])
def test_a_source_whose_share_is_less_than_a_position_is_refused(games, tmp_path, limit):
    shutil.copy(games, tmp_path / "rare.binpack")
    sources = [{"files": "rare.binpack"}, {"files": games, "weight": 100_000}]
    said = refuse("export", write_job(tmp_path, sources=sources, **limit))
    assert "'rare.binpack' gives no positions" in said


@pytest.mark.parametrize("settings", [{}, {"split": [1, 1, 0], "split_by": "game"}])
def test_a_file_that_gives_nothing_is_named(games, tmp_path, settings):
    (tmp_path / "bare.pgn").write_text('[Result "1-0"]\n\n1. e4 e5 2. Nf3 1-0\n')
    result = succeed("export", write_job(tmp_path, files=[games, "bare.pgn"], **settings))
    (warning,) = report_of(tmp_path / "job")["warnings"]
    assert "bare.pgn: what was read of it gave no positions" in warning
    assert warning in result.stderr
    sources = [{"files": "bare.pgn"}, {"files": games}]
    assert "'bare.pgn'" in refuse("export", write_job(tmp_path, "mix", sources=sources))


def test_a_source_of_a_mix_costs_about_one_block(tmp_path):
    (tmp_path / "a.binpack").write_bytes(GAMES * (4 * 2**20 // len(GAMES)))
    block = 32 * 2**20 * GAME_ENTRIES / len(GAMES)
    # From a small process, for a child starts with the peak of its parent.
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )

    def peak(count):
        sources = [{"files": "a.binpack"}] * count
        job = write_job(tmp_path, f"mix{count}", sources=sources, positions=100_000)
        command = [sys.executable, "-c", measure, PROGRAM, "export", job, "--workers", "4"]
        return 1024 * int(subprocess.check_output(command).split()[-1])

    assert (peak(30) - peak(10)) / 20 < 1.5 * block


def test_the_resolved_job_runs_where_patterns_overlap(games, tmp_path):
    shutil.copy(games, tmp_path / "a.binpack")
    sources = [{"files": "*.binpack", "score_scale": 1}, {"files": "a.binpack", "score_scale": 0.5}]
    folder = export(tmp_path, sources=sources)
    succeed("export", shutil.copy(folder / "config.resolved.toml", tmp_path / "again.toml"))
    assert outputs_of(tmp_path / "again") == outputs_of(folder)


def test_a_resolved_job_with_very_many_long_paths_runs(tmp_path):
    folder = tmp_path.joinpath(*["x" * 250] * 14)
    folder.mkdir(parents=True)
    for number in range(5000):
        (folder / f"{number}.binpack").write_bytes(CHUNKS[number % len(CHUNKS)])
    first = export(tmp_path, files=str(folder), to="binpack")
    assert (first / "config.resolved.toml").stat().st_size > 16 << 20
    succeed("export", shutil.copy(first / "config.resolved.toml", tmp_path / "again.toml"))
    assert outputs_of(tmp_path / "again") == outputs_of(first)


def test_positions_limits_a_single_source(numbered, tmp_path):
    records = numbered(tmp_path / "a.bin", 1)
    head = export(tmp_path, "head", files="a.bin", positions=500)
    assert np.array_equal(read_bin(head / "all.bin"), records[:500])
    sample = export(tmp_path, "sample", files="a.bin", positions=500, shuffle=True)
    assert len(set(read_bin(sample / "all.bin")["score"])) > 0.8 * len(set(records["score"]))
    short = export(tmp_path, "short", files="a.bin", positions=10**6)
    assert np.array_equal(read_bin(short / "all.bin"), records)
    assert "there are only" in report_of(short)["warnings"][0]


def test_a_shuffle_larger_than_its_memory_is_uniform(numbered, tmp_path):
    keys = keys_of(numbered(tmp_path / "a.bin", 40))
    settings = {"files": "a.bin", "shuffle": True, "shuffle_memory": "1MiB"}
    written = keys_of(read_bin(export(tmp_path, **settings) / "all.bin"))
    assert np.array_equal(np.sort(written), keys)
    origin = np.searchsorted(keys, written)
    # Where a position goes says nothing of where it was, nor of where its neighbour was.
    for other in (np.arange(len(keys)), np.roll(origin, 1)):
        table = np.histogram2d(origin, other, bins=32)[0]
        chi_square = ((table - table.mean()) ** 2 / table.mean()).sum()
        assert abs(chi_square - 31**2) < 5 * 44
    reseeded = export(tmp_path, "other", seed=1, **settings)
    assert not np.array_equal(keys_of(read_bin(reseeded / "all.bin")), written)


def test_the_resolved_job_gives_the_same_bytes_on_any_cpu(games, tmp_path):
    (tmp_path / "a.binpack").write_bytes(GAMES * 200)
    sources = [
        {"files": "*.binpack", "weight": 2.5, "score_scale": 0.5},
        {"files": games, "format": "binpack", "pawn": 150, "fill": {"move": "0000", "ply": 3}},
    ]
    keep = {"filtered": False, "pc_y1": 0.25, "ply_y2": 1e-7}
    folder = export(tmp_path, sources=sources, filter=keep, part="val", split=[1, 1, 0], seed=9)
    for cpu, workers in [("portable", 1), ("avx2", 7)]:
        job = shutil.copy(folder / "config.resolved.toml", folder / f"{cpu}.toml")
        succeed("export", job, "--workers", workers, env=os.environ | {"SPARSEFEED_CPU": cpu})
        assert outputs_of(folder / cpu) == outputs_of(folder)
    assert list(outputs_of(folder)) == ["val.bin"]


def test_the_example_job_runs(tmp_path):
    job = shutil.copy(REPOSITORY / "config/export.toml", tmp_path)
    for name, copies in [("t80", 60), ("selfplay", 20)]:
        (tmp_path / name).mkdir()
        (tmp_path / name / "a.binpack").write_bytes(GAMES * copies)
    succeed("export", job)
    assert list(outputs_of(tmp_path / "export")) == [f"{part}.bf" for part in PARTS]
