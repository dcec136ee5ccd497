"""`sparsefeed inspect` and `sparsefeed validate`."""

import gzip
import os
import pty
import re
import subprocess
from collections import Counter

import h5py
import numpy as np
import pytest

from support.daemon import PROGRAM, run
from support.games import CHUNKS, GAME_ENTRIES, GAMES, SCORED_ENTRIES, pieces_of
from support.jobs import inspect, refuse, succeed
from support.tiles import write_cluster, write_tile

START = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1"
LINE = f"{START} | 10 | 0.5\n"


def check_histograms(histograms, listing):
    rows = [line.split("\t") for line in listing.splitlines()]
    columns = {
        "piece_count": [len(pieces_of(row[0])) for row in rows],
        "score": [int(row[2]) for row in rows if row[2] not in {"-", "32002"}],
        "ply": [int(row[3]) for row in rows if row[3] != "-"],
        "result": [int(row[4]) for row in rows if row[4] != "-"],
    }
    for name, values in columns.items():
        counts = Counter(values)
        assert histograms[name]["missing"] == len(rows) - len(values)
        for one in histograms[name]["bins"]:
            inside = (n for value, n in counts.items() if one["least"] <= value <= one["most"])
            assert one["count"] == sum(inside), (name, one)


class TestInspect:
    @pytest.mark.parametrize("name", ["a.binpack", "a.bf"])
    def test_the_histograms_are_those_of_the_listing(self, games, tmp_path, name):
        succeed("export", games, "--output", tmp_path / name)
        found = inspect(tmp_path / name)["chess"]
        assert found["positions"] == (GAME_ENTRIES if name == "a.binpack" else SCORED_ENTRIES)
        assert ("ply" in found["files"][0]["fields"]) == (name == "a.binpack")
        check_histograms(found["histograms"], succeed("dump", tmp_path / name).stdout)

    def test_what_is_delivered_is_what_an_export_writes(self, tmp_path):
        source, output = tmp_path / "a.binpack", tmp_path / "b.binpack"
        source.write_bytes(GAMES * 90)
        flags = ["--filter", "random_fen_skipping=3,early_fen_skipping=4", "--seed", 5]
        found = inspect(*flags, source)["chess"]
        removed = {rule["name"]: rule["removed"] for rule in found["filter"]["rules"]}
        assert len(removed) == 8
        assert min(removed.values()) > 0
        assert sum(removed.values()) + found["filter"]["delivered"] == 90 * GAME_ENTRIES
        succeed("export", source, "--output", output, *flags)
        check_histograms(found["filter"]["histograms"], succeed("dump", output).stdout)

        text = succeed("inspect", *flags, source).stdout
        assert re.search(rf"wld_filtered +{removed['wld_filtered']:,} ", text)
        assert re.search(rf"delivered +{found['filter']['delivered']:,} ", text)

    def test_it_takes_files_globs_and_folders(self, tmp_path):
        (tmp_path / "x[a]/deep").mkdir(parents=True)
        (tmp_path / "x[a]/deep/x.BINPACK.gz").write_bytes(gzip.compress(GAMES))
        (tmp_path / "x[a]/README.md").write_text("about")
        write_tile(tmp_path / "x[a]/t.h5", 0)
        (tmp_path / "one.txt").write_text(LINE)
        (tmp_path / "nameless").write_bytes(GAMES)
        result = succeed("inspect", "x[a]", "*.txt", "nameless", cwd=tmp_path)
        assert "left out 1 file with other extensions, such as x[a]/README.md" in result.stderr
        for row in [
            r"x\[a\]/deep/x.BINPACK.gz +binpack \(gzip\)",
            r"one.txt +bullet-text",
            rf"3 files .* {2 * GAME_ENTRIES + 1:,}",
            r"x\[a\]/t.h5 +NAG +v3 .* 600 / 40 / 8",
        ]:
            assert re.search(row, result.stdout), result.stdout
        assert "*.pgn: no file matches" in refuse("inspect", "*.pgn", cwd=tmp_path)

    def test_a_tile_shows_its_arrays_and_classes(self, tmp_path):
        (file,) = inspect(write_tile(tmp_path / "nameless", 0))["clusters"]["files"]
        lowest = file["levels"][0]
        assert {"name": "pos", "dtype": "float32", "shape": [600, 3]} in lowest["arrays"]
        assert lowest["class_counts"] == [120 * 200] * 5

    def test_damage_stops_it_unless_told_otherwise(self, tmp_path):
        (tmp_path / "cut").write_bytes(GAMES + CHUNKS[0][:-1])
        assert f"cut: the chunk at byte {len(GAMES)}" in refuse("inspect", tmp_path / "cut")
        found = inspect(tmp_path / "cut", "--on-damage", "warn")["chess"]
        assert (found["positions"], found["faults"]) == (GAME_ENTRIES, 1)

    def test_a_filter_is_checked(self, games, tmp_path):
        (tmp_path / "a.txt").write_text(LINE)
        assert "no move" in refuse("inspect", tmp_path / "a.txt", "--filter", "default")
        assert "mean wld_filtered" in refuse("inspect", games, "--filter", "wdl_filtered=false")

    def test_a_terminal_sees_the_time_left(self, tmp_path):
        (tmp_path / "a.binpack").write_bytes(GAMES * 1000)
        ours, theirs = pty.openpty()
        # Far more than it gets through before the first line.
        command = [PROGRAM, "inspect", *[tmp_path / "a.binpack"] * 500]
        with subprocess.Popen(command, stderr=theirs) as process:
            os.close(theirs)
            shown = b""
            try:
                while not re.search(rb"\rreading: [\d.]+ %, [\dminsh ]+ left", shown):
                    shown += os.read(ours, 1000)
            finally:
                process.kill()
                os.close(ours)


class TestValidate:
    def test_every_reference_file_is_sound(self, reference_data):
        kinds = ["clusters/**/*.h5", "chess/*.binpack", "chess/*.bf", "chess/*.vf", "chess/*.epd"]
        result = succeed("validate", *(reference_data / kind for kind in kinds))
        assert result.stdout.endswith(": no faults\n")

    @pytest.mark.parametrize(
        ("to", "size"), [("bulletformat", 32), ("marlinformat", 32), ("bin", 40)]
    )
    def test_a_tail_of_zeros_is_one_line(self, games, tmp_path, to, size):
        succeed("export", games, "--output", tmp_path / "a", "--to", to)
        sound = (tmp_path / "a").read_bytes()
        (tmp_path / "a").write_bytes(sound + bytes(size) + sound + bytes(100_000 * size))
        single, tail, summary = run("validate", tmp_path / "a").stdout.splitlines()
        start = 2 * len(sound) + size
        assert f"at byte {len(sound)} has" in single
        assert "after it" not in single
        assert f"at byte {start} has" in tail
        assert tail.endswith(f"the 99,999 after it, up to the one at byte {start + 99_999 * size}")
        assert summary.endswith("100,001 faults in 1 file")

    def test_every_fault_of_every_file_is_listed(self, games, tmp_path):
        bad = range(100, 40_000, 97)
        lines = ("8/8 w | 1 | 1.0\n" if n in bad else LINE for n in range(1, 40_001))
        (tmp_path / "lines.txt.gz").write_bytes(gzip.compress("".join(lines).encode(), 1))
        (tmp_path / "cut.binpack.gz").write_bytes(gzip.compress(GAMES * 3)[:-20])
        (tmp_path / "noise").write_bytes(bytes(range(1, 256)) * 3)
        (tmp_path / "empty.bin").touch()
        (tmp_path / "half.h5").write_bytes(write_tile(tmp_path / "t.h5", 0).read_bytes()[:999])
        names = ["gone", "*.pgn", "noise", "empty.bin", "half.h5", "cut.binpack.gz", "lines.txt.gz"]
        result = run("validate", *names, "t.h5", games, cwd=tmp_path)
        assert result.returncode == 1
        *faults, summary = result.stdout.splitlines()
        assert {fault.split(":")[0] for fault in faults} == set(names)
        numbers = re.findall(r"^lines.txt.gz: .*?line (\d+)", result.stdout, re.MULTILINE)
        assert list(map(int, numbers)) == list(bad)
        assert summary.startswith("9 files")
        assert summary.endswith(f"{len(faults)} faults in 7 files")

    def test_each_broken_key_of_a_tile_is_listed(self, tmp_path):
        path = write_tile(tmp_path / "t.h5", 0)
        with h5py.File(path, "a") as file:
            file["level_0/pos"][7, 1] = np.nan
            file["level_0/_csr_/y/columns"][3] = 5
            file["level_1/edge_index"][0, 0] = 40
            file["level_1/super_index"][0] ^= 1
            del file["level_2/rgb"]
            file["level_2/rgb"] = np.zeros((7, 3), np.uint8)
        *faults, _ = run("validate", path).stdout.splitlines()
        expected = [
            "/level_0/pos' holds nan in row 7",
            "/level_0/_csr_/y/columns' holds 5",
            "/level_1/edge_index' holds 40",
            "/level_2/rgb' is uint8",
            "/level_2/_cluster_/sub' disagrees",
        ]
        assert len(faults) == len(expected), faults
        for fault, text in zip(faults, expected, strict=True):
            assert text in fault

    def test_a_cluster_may_not_repeat_a_member(self, tmp_path):
        succeed("validate", write_cluster(tmp_path / "a.h5", [0, 1, 3], [2, 0, 1]))
        result = run("validate", write_cluster(tmp_path / "a.h5", [0, 1, 3], [2, 0, 2]))
        assert result.returncode == 1
        assert "/value_0" in result.stdout
