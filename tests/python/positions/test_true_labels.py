"""No false label by default: marks, units, fills, fractions and whose view a file has."""

import gzip
import random
from collections import Counter

import numpy as np
import pytest

import sparsefeed
from sparsefeed import Filter, Source
from support.games import GAME_ENTRIES, GAMES, stems
from support.jobs import export, inspect, outputs_of, refuse, report_of, succeed, write_job

UNBALANCED = Filter(balance_piece_counts=False)
BOARD = "k7/8/8/8/8/8/8/7K"


def rows(client, files, **options):
    """(FEN, score, result) of one unshuffled pass."""
    return [
        row
        for batch in client.fens(files, cyclic=False, shuffle=False, **options)
        for row in zip(batch.fens, batch.score.tolist(), batch.result.tolist(), strict=True)
    ]


def scores(client, files, **options):
    return [score for _, score, _ in rows(client, files, **options)]


def draw_share(client, files, **options):
    return np.mean([result == 0 for _, _, result in rows(client, files, **options)])


def dumped(path, *flags):
    return [line.split("\t") for line in succeed("dump", path, *flags).stdout.splitlines()]


class TestMarks:
    SCORES = (5, 32002, -7, 32002, 32002, 31999)

    @pytest.fixture
    def marked(self, tmp_path):
        (tmp_path / "a.binpack").write_bytes(stems(self.SCORES))
        return tmp_path / "a.binpack"

    @pytest.mark.parametrize("to", ["binpack", "bin", "plain"])
    def test_a_stream_leaves_them_out_and_counts_them(self, client, marked, to):
        path = marked.with_name("b")
        succeed("export", marked, "--output", path, "--to", to)
        with pytest.warns(sparsefeed.DataWarning, match="3 entries left out, which have no score"):
            assert scores(client, path) == [5, -7, 31999]
        assert scores(client, path, filter=Filter.keep_all()) == list(self.SCORES)
        assert scores(client, Source(path, fill_score=1, score_scale=2)) == [
            10,
            1,
            -14,
            1,
            1,
            31999,
        ]

    @pytest.mark.parametrize("to", ["bulletformat", "bullet-text", "marlinformat", "viriformat"])
    def test_a_format_without_the_mark_gets_none(self, marked, to):
        folder = export(marked.parent, files=marked.name, to=to)
        (name,) = outputs_of(folder)
        assert [row[2] for row in dumped(folder / name)] == ["5", "-7", "31999"]
        assert list(report_of(folder)["read"]["notes"].values()) == [3]

    def test_epd_gets_the_position_without_a_score(self, marked):
        succeed("export", marked, "--output", marked.with_suffix(".epd"))
        written = [row[2] for row in dumped(marked.with_suffix(".epd"))]
        assert written == ["5", "-", "-7", "-", "-", "31999"]

    def test_a_split_by_game_leaves_them_out_and_counts_them(self, tmp_path):
        (tmp_path / "a.binpack").write_bytes(GAMES)
        marks = [row[2] for row in dumped(tmp_path / "a.binpack")].count("32002")
        settings = {"to": "bulletformat", "split": [1, 1, 0], "split_by": "game"}
        report = report_of(export(tmp_path, files="a.binpack", **settings))
        assert sum(part["positions"] for part in report["parts"]) == GAME_ENTRIES - marks
        assert list(report["read"]["notes"].values()) == [marks]

    def test_a_file_of_nothing_else_is_refused(self, client, tmp_path):
        (tmp_path / "a").write_bytes(stems([32002] * 9))
        with pytest.raises(sparsefeed.MismatchError, match="the 9 that were sampled have no score"):
            scores(client, tmp_path / "a")

    def test_the_reference_file_loses_just_those(self, reference_client, reference_data, tmp_path):
        with pytest.warns(sparsefeed.DataWarning, match="have no score"):
            delivered = scores(reference_client, "chess/small.binpack")
        assert (len(delivered), delivered.count(32002)) == (434_921 - 10_200, 0)
        source = reference_data / "chess/small.binpack"
        assert "10,200 entries" in succeed("export", source, "--output", tmp_path / "a.bf").stdout
        assert (tmp_path / "a.bf").stat().st_size == 32 * len(delivered)


class TestUnits:
    @pytest.fixture
    def games(self, tmp_path):
        (tmp_path / "a.binpack").write_bytes(GAMES)
        # Through both formats, so that they end up with the very same entries.
        for source, output, to in [
            ("a.binpack", "b.bin", "bin"),
            ("b.bin", "a.vf", "viriformat"),
            ("a.vf", "a.bin", "bin"),
        ]:
            succeed("export", tmp_path / source, "--output", tmp_path / output, "--to", to)
        return tmp_path

    @pytest.mark.parametrize("name", ["a.binpack", "a.vf"])
    def test_a_scale_changes_only_what_is_delivered(self, client, games, name):
        kept = rows(client, games / name, filter=UNBALANCED)
        doubled = rows(client, Source(games / name, score_scale=2), filter=UNBALANCED)
        assert [row[0] for row in doubled] == [row[0] for row in kept]
        assert all(b[1] == 2 * a[1] for a, b in zip(kept, doubled, strict=True) if abs(a[1]) < 9999)

    def test_each_format_has_its_usual_pawn(self, client, games):
        centipawns = rows(client, games / "a.vf", filter=UNBALANCED)
        internal = rows(client, games / "a.bin", filter=UNBALANCED)
        assert centipawns != internal
        assert rows(client, Source(games / "a.bin", pawn=100), filter=UNBALANCED) == centipawns
        assert rows(client, Source(games / "a.vf", pawn=208), filter=UNBALANCED) == internal

    def test_the_offline_commands_keep_what_a_stream_keeps(self, client, games):
        source = Source(games / "a.vf", pawn=150, score_scale=3)
        kept = scores(client, source, filter=UNBALANCED)
        flags = ["--pawn", 150, "--score-scale", 3, "--filter", "balance_piece_counts=false"]
        assert inspect(games / "a.vf", *flags)["chess"]["filter"]["delivered"] == len(kept)
        settings = {"pawn": 150, "score_scale": 3, "filter": {"balance_piece_counts": False}}
        folder = export(games, files="a.vf", split=[1, 1, 0], split_by="game", **settings)
        written = [int(row[2]) for name in outputs_of(folder) for row in dumped(folder / name)]
        assert Counter(written) == Counter(kept)

    def test_a_mix_of_two_units_is_refused(self, client, games):
        message = r"a pawn is 208 in .*a\.bin and 100 in .*a\.vf"
        for files in ({games / "a.bin": 1, games / "a.vf": 1}, [games / "a.bin", games / "a.vf"]):
            with pytest.raises(sparsefeed.MismatchError, match=message):
                client.fens(files)
        with pytest.raises(sparsefeed.MismatchError, match="two units"):
            client.fens([games / "a.bin", Source(games / "a.vf", score_scale=1.5)])
        assert "two units" in refuse("export", write_job(games, files=["a.bin", "a.vf"]))

    @pytest.mark.parametrize(
        ("first", "second"),
        [
            ({}, {"score_scale": 2.08}),
            ({"score_scale": 0.48}, {}),
            ({}, {"pawn": 208}),
            ({"pawn": 208}, {"score_scale": 1}),
        ],
    )
    def test_a_mix_passes_in_one_unit_or_by_the_users_word(self, client, games, first, second):
        files = [Source(games / "a.bin", **first), Source(games / "a.vf", **second)]
        assert len(rows(client, files)) == 2 * len(rows(client, games / "a.bin"))

    def test_files_without_scores_have_no_unit(self, client, games):
        (games / "a.epd").write_text(f"{BOARD} w - - 0 1 [1.0]\n")
        assert scores(client, [games / "a.bin", Source(games / "a.epd", fill_score=3)])[-1] == 3

    def test_an_export_says_when_its_unit_is_not_its_formats(self, games):
        command = ["export", games / "a.bin", "--force", "--output", games / "a.bf"]
        assert "read them with pawn=208" in succeed(*command).stdout
        assert "pawn" not in succeed(*command, "--score-scale", 0.48).stdout

    def test_scores_in_pawns_are_not_cut(self, client, tmp_path):
        path = tmp_path / "a.txt"
        path.write_text("".join(f"{BOARD} w - - 0 1 | {s} | 1.0\n" for s in (0.29, -1.5, 3)))
        with pytest.raises(sparsefeed.MismatchError, match="if they are in pawns give the source"):
            scores(client, path)
        assert scores(client, Source(path, pawn=1)) == [29, -150, 300]

    def test_the_reference_file_keeps_its_draws_in_any_unit(self, client, reference_data, tmp_path):
        (tmp_path / "a").write_bytes((reference_data / "chess/small.binpack").read_bytes())
        succeed("export", tmp_path / "a", "--score-scale", 0.48, "--output", tmp_path / "a.vf")
        for files in (tmp_path / "a", Source(tmp_path / "a", score_scale=0.48), tmp_path / "a.vf"):
            assert draw_share(client, files, filter=Filter()) == pytest.approx(0.44, abs=0.015)


class TestFills:
    ANY_LINE = {"filtered": False, "soft_early_fen_skipping": 0, "balance_piece_counts": False}  # noqa: RUF012

    @pytest.fixture
    def texel(self, tmp_path):
        results = ["1.0", "0.5", "0.0", "1.0"] * 500
        (tmp_path / "a.epd").write_text("".join(f"{BOARD} w - - 0 30 [{r}]\n" for r in results))
        return tmp_path / "a.epd"

    def test_the_default_rules_do_not_judge_a_filled_score(self, client, texel):
        assert (
            len(rows(client, Source(texel, fill_score=0), filter=Filter(**self.ANY_LINE))) == 2000
        )
        folder = export(
            texel.parent, files="a.epd", to="epd", fill={"score": 0}, filter=self.ANY_LINE
        )
        assert report_of(folder)["parts"][0]["positions"] == 2000
        (texel.parent / "again.toml").write_text((folder / "config.resolved.toml").read_text())
        succeed("export", texel.parent / "again.toml")
        assert outputs_of(texel.parent / "again") == outputs_of(folder)

    def test_nor_a_filled_result(self, client, tmp_path):
        (tmp_path / "a.epd").write_text(f"{BOARD} w - - 0 30 ce 900;\n" * 500)
        source = Source(tmp_path / "a.epd", fill_result=0)
        assert len(rows(client, source, filter=Filter(**self.ANY_LINE))) == 500

    def test_a_rule_that_the_user_names_does(self, client, texel):
        named = Filter(wld_filtered=True, **self.ANY_LINE)
        assert draw_share(client, Source(texel, fill_score=0), filter=named) > 0.6
        state = client.fens(Source(texel, fill_score=0), filter=named).state_dict()
        with pytest.raises(sparsefeed.MismatchError, match=r"wld_filtered\.fills"):
            client.fens(Source(texel, fill_score=0), filter=Filter(**self.ANY_LINE), resume=state)


@pytest.mark.parametrize("line", ["| 5 | 0.73", "ce 5; [0.73]", 'ce 5; c9 "0.73";'])
@pytest.mark.parametrize("before", [0, 30_000], ids=["at the start", "far in"])
def test_a_result_between_the_three_is_refused_unless_rounded(client, tmp_path, line, before):
    path = tmp_path / "a"
    whole = f"{BOARD} w - - 0 1 {line.replace('0.73', '1.0')}\n"
    path.write_text(whole * before + f"{BOARD} w - - 0 1 {line}\n")
    assert rows(client, Source(path, round_results=True))[-1][2] == 0
    message = rf"line {before + 1}: the result 0\.73 is not 0, 0\.5 or 1; round_results"
    with pytest.raises(sparsefeed.MismatchError, match=message):
        rows(client, path)
    assert "the result 0.73" in refuse("dump", path, "--on-damage", "warn")
    assert "no faults" in succeed("validate", path, "--round-results").stdout


@pytest.mark.parametrize("results", [(-1, 0, 1), (0, 1, 2)])
def test_results_that_are_counted_in_another_way_are_refused(client, tmp_path, results):
    (tmp_path / "a").write_text("".join(f"{BOARD} w - - 0 1 | 5 | {r}\n" for r in results * 9))
    with pytest.raises(sparsefeed.MismatchError, match="many of its results are -1 or 2"):
        rows(client, tmp_path / "a")


class TestViews:
    # White is a knight up, and both sides move to and fro.
    FEN = "4k3/8/8/8/8/8/P7/1N2K3 {} - - 0 1"
    MOVES = ("Nc3", "Kd8", "Nb1", "Ke8") * 10

    def pgn(self, comment, whites):
        signs = [1 if whites or ply % 2 == 0 else -1 for ply in range(len(self.MOVES))]
        moves = (
            f"{move} {{{comment(sign * (300 + ply))}}}"
            for ply, (move, sign) in enumerate(zip(self.MOVES, signs, strict=True))
        )
        return f'[FEN "{self.FEN.format("w")}"]\n{" ".join(moves)} 1-0\n'

    @pytest.mark.parametrize(
        ("comment", "view"),
        [
            (lambda score: f"{score / 100:+.2f}/14 0.3s", "white"),
            (lambda score: f"(e4) [%eval {score},17]", "side_to_move"),
        ],
    )
    def test_a_pgn_in_the_other_view_is_refused_until_it_is_named(self, tmp_path, comment, view):
        path = tmp_path / "a.pgn"
        path.write_text(self.pgn(comment, whites=view == "white"))
        assert "give score_view" in refuse("dump", path)
        expected = [str((300 + ply) * (-1) ** ply) for ply in range(len(self.MOVES))]
        assert [row[2] for row in dumped(path, "--score-view", view)] == expected
        path.write_text(self.pgn(comment, whites=view != "white"))
        assert len(dumped(path)) == len(self.MOVES)

    @pytest.mark.parametrize(
        ("line", "option", "view"),
        [
            ("{fen} ce {movers}; [{mover_won}]", "result_view", "side_to_move"),
            ("{fen} ce {whites}; [{white_won}]", "score_view", "white"),
            ("{fen} | {whites} | {mover_won}", "result_view", "side_to_move"),
            ("{fen} | {movers} | {white_won}", "score_view", "side_to_move"),
        ],
    )
    def test_lines_in_the_other_view_are_refused_until_it_is_named(
        self, client, tmp_path, line, option, view
    ):
        draws = random.Random(0)
        lines, expected = [], []
        for _ in range(200):
            turn, lead = draws.choice((1, -1)), draws.choice((1, -1))
            # One game in five is won against the odds.
            won = lead * draws.choice((1, 1, 1, 1, -1))
            file = draws.randrange(1, 7)
            board = f"4k3/8/8/{file}{'N' if lead > 0 else 'n'}{7 - file}/8/8/8/4K3"
            fen = f"{board} {'w' if turn > 0 else 'b'} - - 0 1"
            labels = {"whites": 300 * lead, "movers": 300 * lead * turn}
            labels |= {"white_won": (won + 1) / 2, "mover_won": (won * turn + 1) / 2}
            lines.append(line.format(fen=fen, **labels))
            expected.append((fen, 300 * lead * turn, won * turn))
        path = tmp_path / "a"
        path.write_text("\n".join(lines))

        with pytest.raises(sparsefeed.MismatchError, match=f"give {option} {view}"):
            rows(client, path)
        assert option in refuse("export", path, "--output", tmp_path / "b.bf")
        with pytest.raises(AssertionError, match="the files have faults"):
            succeed("validate", path)
        assert rows(client, Source(path, **{option: view})) == expected
        usual = "white" if view == "side_to_move" else "side_to_move"
        assert len(rows(client, Source(path, **{option: usual}))) == len(expected)

    @pytest.mark.parametrize("pack", [bytes, gzip.compress])
    @pytest.mark.parametrize("sides", ["wb", "b"])
    def test_it_is_seen_far_into_a_sorted_file(self, client, tmp_path, pack, sides):
        draws = f"{BOARD} w - - 0 1 [0.5]\n" * 20_000
        won = (f"{self.FEN.format(side)} [{float(side == 'w')}]\n" * 9000 for side in sides)
        (tmp_path / "a").write_bytes(pack((draws + "".join(won)).encode()))
        assert "give result_view side_to_move" in refuse("dump", tmp_path / "a")
        with pytest.raises(sparsefeed.MismatchError, match="give result_view side_to_move"):
            rows(client, Source(tmp_path / "a", fill_score=0))

    def test_a_game_won_against_the_odds_is_no_contradiction(self, tmp_path):
        lines = (f"{self.FEN.format(side)} [0.0]\n" for side in "wb" * 200)
        (tmp_path / "a.epd").write_text("".join(lines))
        assert "no faults" in succeed("validate", tmp_path / "a.epd").stdout

    @pytest.mark.parametrize(
        ("name", "view"), [("view-mover-eval", "side_to_move"), ("view-white-slash", "white")]
    )
    def test_the_reported_files_give_their_listings(self, reference_data, name, view):
        path = reference_data / f"reports/{name}.pgn"
        assert "give score_view" in refuse("dump", path)
        listing = succeed("dump", path, "--score-view", view).stdout
        assert listing == path.with_suffix(".pgn.expected.tsv").read_text()


@pytest.mark.filterwarnings("ignore::sparsefeed.DamageWarning")
@pytest.mark.parametrize("format", [None, "epd", "bullet-text", "plain", "pgn", "binpack", "bin"])
def test_a_file_of_something_else_is_not_quoted_to_a_client(start_daemon, tmp_path, format):
    (tmp_path / "a").write_text("hush=1\n1. hush w hush hush | hush | hush\n[hush]\ne\n" * 3)
    daemon = start_daemon()
    with sparsefeed.connect(daemon.address) as client, pytest.raises(sparsefeed.Error) as refusal:
        rows(client, Source(tmp_path / "a", format=format))
    assert "hush" not in str(refusal.value) + daemon.log()
    assert "hush" in refuse("dump", tmp_path / "a")


def test_one_position_does_not_make_a_file_fit_to_quote(client, tmp_path):
    (tmp_path / "a").write_text(f"{BOARD} w - - 0 1 | 5 | 1.0\n" + "hush=1\n" * 400)
    with pytest.warns(sparsefeed.DamageWarning, match=r"line \d+: .not shown") as caught:
        assert len(rows(client, tmp_path / "a")) == 1
    assert not any("hush" in str(warning.message) for warning in caught)
