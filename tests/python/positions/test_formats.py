"""Every format, through `dump` and through streams."""

import gzip
import hashlib
from collections import Counter

import numpy as np
import pytest

import sparsefeed
from sparsefeed import Source
from support.daemon import run
from support.games import CHUNKS, GAME_ENTRIES, GAMES, zstd

BOARD = "k7/8/8/8/8/8/8/7K"
TEXTS = {
    "a.txt": f"{BOARD} w - - 0 1 | 12 | 1.0\n{BOARD} b - - 1 1 | 7 | 0.5\n",
    "a.epd": f'{BOARD} w - - bm Kh2; ce 12; c9 "1-0";\n{BOARD} b - - 1 1 ce -7; [0.5]\n',
    "a.plain": f"fen {BOARD} w - - 0 1\nmove h1h2\nscore 12\nply 0\nresult 1\ne\n" * 2,
    "a.pgn": '[Event "Zürich"]\n[Result "1-0"]\n\n1. e4 {+0.12/3 1s} e5\n{-0.07/3 1s} 1-0\n\n' * 2,
}


SAVED = {
    "utf-8 mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "latin-1": lambda text: text.encode("latin-1"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n \n")).encode(),
    "tabs and spaces": lambda text: text.replace(" ", " \t ").replace("\n", " \n  ").encode(),
    "comments": lambda text: text.replace("\n", "\n# a remark\n").encode(),
    "title": lambda text: ("Set 3, from https://a.b/c/d/e/f/g\nfen score\n" + text).encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "dos end": lambda text: text.encode() + b"\x1a",
    "gzip, joined": lambda text: (
        gzip.compress(text[:9].encode()) + gzip.compress(text[9:].encode())
    ),
    "zstd of utf-16": lambda text: zstd(text.encode("utf-16")),
    "zstd, skippable frame": lambda text: b"\x50\x2a\x4d\x18\0\0\0\0" + zstd(text.encode()),
}


def without_move_numbers(listing):
    """The trainer's own library prints those wrongly."""
    rows = (line.split("\t") for line in listing.splitlines())
    return [(fen.rsplit(" ", 1)[0], *rest) for fen, *rest in rows]


def scores_of(client, files, **options):
    stream = client.positions(files, features="HalfKAv2_hm", cyclic=False, **options)
    return np.concatenate([batch.score for batch in stream]).tolist()


def numbered_lines(count):
    return "".join(f"{BOARD} w - - 0 1 | {i % 30000} | 1.0\n" for i in range(count)).encode()


class TestDump:
    def test_every_reference_file_gives_its_listing(self, reference_data, tmp_path):
        listings = list(reference_data.glob("chess/*.expected.tsv*"))
        assert len(listings) >= 26
        for listing in listings:
            path = listing.parent / listing.name.partition(".expected")[0]
            data = listing.read_bytes()
            expected = (gzip.decompress(data) if listing.suffix == ".gz" else data).decode()
            (tmp_path / "nameless").write_bytes(path.read_bytes())
            result = run("dump", tmp_path / "nameless")
            comparable = without_move_numbers if path.suffix.startswith(".bin") else str.splitlines
            assert (comparable(result.stdout), result.stderr) == (comparable(expected), ""), path

    def test_the_large_reference_file_gives_its_hash(self, reference_data):
        listing = run("dump", reference_data / "chess/small.binpack").stdout
        assert (
            hashlib.sha256(listing.encode()).hexdigest()
            == "ef308c62699209408a7d4fa579343f47aa888a8bbe5fcf3c6405b2043b75c21b"
        )

    def test_plain_gives_the_listing_of_its_binpack(self, reference_data):
        plain, binpack = (reference_data / f"chess/first20k.{end}" for end in ("plain", "binpack"))
        assert run("dump", plain).stdout.splitlines() == run("dump", binpack).stdout.splitlines()

    @pytest.mark.parametrize("name", TEXTS)
    def test_text_as_people_save_it_gives_the_same(self, tmp_path, name):
        (tmp_path / name).write_text(TEXTS[name], encoding="utf-8")
        clean = run("dump", tmp_path / name).stdout
        assert clean.count("\t12\t") in {1, 2}
        for way, save in SAVED.items():
            (tmp_path / name.upper()).write_bytes(save(TEXTS[name]))
            result = run("dump", tmp_path / name.upper())
            assert (result.stdout, result.stderr) == (clean, ""), way

    @pytest.mark.parametrize("pack", [bytes, gzip.compress, zstd])
    def test_a_bad_line_far_in_is_reported_with_its_number(self, tmp_path, pack):
        (tmp_path / "a").write_bytes(pack(numbered_lines(100_000) + b"oops\n" + numbered_lines(5)))
        result = run("dump", tmp_path / "a", "--on-damage", "warn")
        assert result.stdout.count("\n") == 100_005
        assert "a: line 100001: 'oops' is not 'FEN | score | result'" in result.stderr

    @pytest.mark.parametrize("pack", [gzip.compress, zstd])
    def test_a_compressed_file_that_is_cut_short_says_so(self, tmp_path, pack):
        packed = pack(GAMES * 40)
        (tmp_path / "whole").write_bytes(packed)
        assert run("dump", tmp_path / "whole").stdout.count("\n") == 40 * GAME_ENTRIES
        for size in (12, len(packed) - 2):
            (tmp_path / "cut.gz").write_bytes(packed[:size])
            result = run("dump", tmp_path / "cut.gz", "--on-damage", "warn")
            assert "it ends too early (an incomplete download?)" in result.stderr

    def test_damage_stops_it_unless_told_otherwise(self, tmp_path):
        (tmp_path / "cut").write_bytes(GAMES + CHUNKS[0][:-1])
        stopped, warned = (
            run("dump", tmp_path / "cut"),
            run("dump", tmp_path / "cut", "--on-damage", "warn"),
        )
        assert (stopped.returncode, warned.returncode) == (1, 0)
        assert len(warned.stdout.splitlines()) == GAME_ENTRIES
        for result in (stopped, warned):
            assert f"cut: the chunk at byte {len(GAMES)} needs" in result.stderr

    @pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
    def test_utf_16_without_its_mark_is_named_as_the_cause(self, tmp_path, encoding):
        for name, text in TEXTS.items():
            (tmp_path / name).write_bytes(text.encode(encoding))
            result = run("dump", tmp_path / name)
            assert (result.returncode, result.stdout) == (1, "")
            assert "UTF-16" in result.stderr, result.stderr

    def test_an_hdf5_file_is_not_taken_for_positions(self, tmp_path):
        run("sample", tmp_path, "--games", 2, "--tiles", 1, "--tile-points", 1000)
        assert "it is an HDF5 file" in run("dump", tmp_path / "tile-0.h5").stderr

    def test_a_missing_file_is_named(self, tmp_path):
        result = run("dump", tmp_path / "gone")
        assert result.returncode == 1
        assert "gone: cannot open: No such file" in result.stderr


class TestStreams:
    def test_the_same_games_give_the_same_batch_in_any_format(self, reference_client):
        def rows(extension):
            (batch,) = reference_client.positions(
                f"chess/fastchess-960.{extension}", features="HalfKAv2_hm", cyclic=False,
                row_order="side_to_move",
            )  # fmt: skip
            indices = (np.sort(batch.stm_indices), np.sort(batch.nstm_indices))
            return [array.tolist() for array in (*indices, batch.score, batch.outcome)]

        assert rows("vf") == rows("marlin") == rows("txt") == rows("bf")

    def test_formats_mix_each_with_its_own_scale(self, client, tmp_path):
        for name, text in TEXTS.items():
            (tmp_path / name).write_text(text, encoding="utf-8")
        files = [
            Source(tmp_path / "a.txt", pawn=100),
            Source(tmp_path / "a.p*", score_scale=2.08),
            Source(tmp_path / "a.epd", format="epd", score_scale=10),
        ]
        expected = [12, -7, 25, -15, 25, -15, 25, 25, 120, -70]
        assert scores_of(client, files, shuffle=False) == expected
        assert Counter(scores_of(client, files)) == Counter(expected)

    def test_weights_are_shares_of_positions_whatever_the_format(self, client, tmp_path):
        (tmp_path / "a.txt.gz").write_bytes(gzip.compress(f"{BOARD} w | 1 | 1.0\n".encode() * 900))
        (tmp_path / "b.pgn").write_text('[Event "?"]\n1. e4 {+0.02/1} 1-0\n' * 700)
        files = {
            Source(tmp_path / "b.pgn", score_scale=2): 3,
            Source(tmp_path / "a.txt.gz", pawn=200): 1,
        }
        batch = next(client.positions(files, features="HalfKAv2_hm", shuffle_window=100_000))
        assert np.mean(batch.score == 4) == pytest.approx(0.75, abs=0.03)

    def test_a_compressed_file_of_several_blocks_is_read_once_and_resumes(self, client, tmp_path):
        path = tmp_path / "a.txt.zst"
        path.write_bytes(zstd(numbered_lines(90_000)))
        options = {"features": "HalfKAv2_hm", "cyclic": False, "seed": 3}
        stream = client.positions(path, **options)
        first, state = next(stream).score.tolist(), stream.state_dict()
        rest = scores_of(client, path, seed=3, resume=state)
        assert first + rest == scores_of(client, path, seed=3)
        assert Counter(first + rest) == dict.fromkeys(range(30_000), 3)
        with pytest.raises(sparsefeed.MismatchError, match="score_scale"):
            client.positions(Source(path, score_scale=2), resume=state, **options)

    def test_what_a_format_lacks_is_refused_by_name_until_it_has_a_fill(self, client, tmp_path):
        path = tmp_path / "a.epd"
        path.write_text(f"{BOARD} b - - [1.0]\n")
        with pytest.raises(sparsefeed.MismatchError, match=r"no score \(needed by the batch's"):
            scores_of(client, path)
        with pytest.raises(sparsefeed.MismatchError, match=r"no move \(needed by the filter's fil"):
            scores_of(client, Source(path, fill_score=5), filter=sparsefeed.Filter())
        for view, result in (("white", -1), ("side_to_move", 1)):
            source = Source(path, fill_score=5, fill_ply=41, result_view=view)
            (batch,) = client.fens(source, cyclic=False)
            assert (batch.fens, batch.score[0], batch.result[0]) == (
                [f"{BOARD} b - - 0 21"], 5, result,
            )  # fmt: skip

    def test_single_entries_without_a_score_are_left_out_with_a_warning(self, client, tmp_path):
        (tmp_path / "a.pgn").write_text("1. e4 {book} e5 {+0.30/5 1s} 1-0")
        with pytest.warns(sparsefeed.DataWarning, match="1 entries left out, which have no score"):
            assert scores_of(client, tmp_path / "a.pgn") == [30]
        assert scores_of(client, Source(tmp_path / "a.pgn", fill_score=0), shuffle=False) == [0, 30]
        (tmp_path / "b.pgn").write_text("1. e4 e5 1-0")
        with pytest.raises(sparsefeed.MismatchError, match=r"no usable positions.*no score"):
            scores_of(client, tmp_path / "b.pgn")
        with pytest.warns(sparsefeed.DataWarning) as warnings:
            scores_of(client, tmp_path / "*.pgn", shuffle=False)
        assert ["b.pgn" in str(warning.message) for warning in warnings].count(True) == 1

    def test_fens_make_up_no_ply(self, client, tmp_path):
        path = tmp_path / "a.epd"
        path.write_text(f"{BOARD} w - - 0 7 ce 1; c9 1-0;\n{BOARD} b - - ce 2; c9 1-0;\n")
        with pytest.raises(sparsefeed.MismatchError, match=r"b - - has no ply.*give a fill"):
            list(client.fens(path, cyclic=False))
        (batch,) = client.fens(Source(path, fill_ply=3), cyclic=False, shuffle=False)
        assert list(batch.ply) == [12, 3]
        with pytest.raises(sparsefeed.InvalidArgumentError, match="takes no features"):
            client.fens(path, features="HalfKP")

    def test_a_bad_line_is_a_warning_with_its_number(self, client, tmp_path):
        (tmp_path / "a.txt").write_bytes(numbered_lines(40_000) + b"oops\n")
        with pytest.warns(sparsefeed.DamageWarning, match=r"a\.txt: line 40001: 'oops'"):
            assert len(scores_of(client, tmp_path / "a.txt")) == 40_000

    def test_a_corrupt_compressed_file_is_refused(self, client, tmp_path):
        packed = bytearray(gzip.compress(numbered_lines(100)))
        packed[-6] ^= 1
        (tmp_path / "a.gz").write_bytes(packed)
        with pytest.raises(sparsefeed.DamageError, match=r"a\.gz: the gzip data.*data check"):
            scores_of(client, tmp_path / "a.gz")

    @pytest.mark.parametrize(
        ("options", "message"),
        [
            ({"format": "bullet"}, "not one of binpack, bin, plain, bulletformat"),
            ({"score_scale": 0}, "score_scale is 0"),
            ({"fill_result": 2}, "the fill for result is 2"),
            ({"fill_result": 0.5}, "fill_result cannot be 0.5"),
            ({"fill_move": "e2e4"}, "only 0000"),
            ({"result_view": "black"}, "use white or side_to_move"),
            ({"score_view": "black"}, "score_view is 'black'"),
            ({"pawn": 0}, "pawn is 0"),
            (
                {"format": "pgn", "result_view": "white"},
                "result_view is for bullet-text or epd or table, and this is pgn",
            ),
            ({"format": "plain", "score_view": "white"}, "score_view is for .* this is plain"),
        ],
    )
    def test_a_bad_option_is_named(self, client, tmp_path, options, message):
        (tmp_path / "a.txt").write_text(TEXTS["a.txt"])
        with pytest.raises(sparsefeed.InvalidArgumentError, match=message):
            scores_of(client, Source(tmp_path / "a.txt", **options))
