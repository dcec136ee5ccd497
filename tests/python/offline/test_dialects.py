"""Files as other programs, people and spreadsheets write them give the entries of a clean one."""

import bz2
import csv
import gzip
import io
import json
import re
import tarfile
import textwrap
from itertools import chain

import pytest

from support.daemon import run
from support.jobs import inspect, refuse, succeed
from support.listings import listing, pgn, seeded_games


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    return seeded_games(tmp_path_factory.mktemp("played"))


@pytest.fixture(scope="module")
def rows(played):
    return list(chain(*played))


@pytest.fixture
def save(tmp_path):
    def save(name, contents):
        (tmp_path / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return tmp_path / name

    return save


@pytest.fixture
def dump(save):
    return lambda name, contents, *flags: succeed("dump", save(name, contents), *flags)


def test_every_reported_file_gives_its_listing(reference_data):
    views = {"view-mover-eval.pgn": "side_to_move", "view-white-slash.pgn": "white"}
    listings = sorted((reference_data / "reports").glob("*.expected.tsv*"))
    assert len(listings) == 27
    for expected in listings:
        path = expected.with_name(expected.name.split(".expected")[0])
        flags = ["--score-view", views[path.name]] if path.name in views else []
        text = (gzip.decompress if expected.suffix == ".gz" else bytes)(expected.read_bytes())
        assert succeed("dump", path, *flags).stdout == text.decode(), path.name
        if flags:
            assert "score_view" in refuse("dump", path)


def pawns(score):
    return f"{score / 100:+.2f}"


SCORES = {
    "TCEC": lambda row: f"d=30, ev=9.99, pv=e4, wv={row.whites_score / 100:.2f}, R50=50,",
    "TCEC:": lambda row: f"ev={row.score / 100:.2f}, d=17, mt=00:01:02,",
    "CCRL": lambda row: f"({row.move}) {pawns(row.score)}/28 20s",
    "Arena": lambda row: f"({row.move} (e5) Nf3) {pawns(row.score).replace('.', ',')}/14 3",
    "c-chess-cli": lambda row: f"{row.score}/12 48ms",
    "c-chess-cli:": lambda row: f"{row.score}/12",
    "OpenBench:": lambda row: f"{pawns(row.score)} 17/28 583 363004",
    "OpenBench, compact": lambda row: pawns(row.score),
    "wrapped": lambda row: f"{pawns(row.score)}/ 15 0.2s",
}


@pytest.mark.parametrize("dialect", SCORES)
def test_scores_are_read_in_every_dialect_however_it_is_wrapped(dump, save, played, rows, dialect):
    text = pgn(played, SCORES[dialect])
    wrapped = "\n".join(
        line if line.startswith("[") else textwrap.fill(line, 23, break_on_hyphens=False)
        for line in text.splitlines()
    )
    assert dump("a.pgn", text).stdout == dump("b.pgn", wrapped).stdout == listing(rows)
    assert re.search(f"dialect: .*{dialect}", succeed("inspect", save("a.pgn", text)).stdout)


def test_a_profile_scores_the_whole_game(dump, played, rows):
    def profile(game):
        scores = ",\n".join(str(row.whites_score) for row in game)
        return f"{{[%evp 0,{len(game)},{scores},32767]}} "

    assert dump("a.pgn", pgn(played, lambda row: "", profile)).stdout == listing(rows)


def test_scores_of_no_known_dialect_are_pointed_out_and_remarks_are_not(dump, played, rows):
    unknown = dump("a.pgn", pgn(played, lambda row: f"depth 9 score {row.score}"))
    assert unknown.stdout == listing(rows, "move ply result")
    assert f"{len(rows)} comments or fields look like scores" in unknown.stderr
    assert f"such as 'depth 9 score {rows[0].score}'" in unknown.stderr
    for remark in (lambda row: "0.81s", lambda row: "1/2" if row.ply % 9 == 0 else "a good move"):
        quiet = dump("b.pgn", pgn(played, remark))
        assert (quiet.stdout, quiet.stderr) == (unknown.stdout, "")
    lines = "".join(f'{row.fen} eval {row.score}; c4 "{row.marker}";\n' for row in rows)
    said = dump("a.epd", lines).stderr
    assert re.search("like results.*such as 'c4", said)
    assert re.search("like scores.*such as 'eval", said)


SLIPS = {
    "nested": (r"0\.1s}", "0.1s {a {b} c} d}"),
    "over several lines": ('"Test"', '"A long\nname"'),
    "lacked a quote": (r'"\]', "]"),
    "a quote or a bracket": (r'"(Test|[-012/]+)"\]', r"“\1”]"),
    "wrappers": (r"(?s)(\[Event.*?\n\n.*?)\n\n", r"[pgn]\1[/pgn]\nWhat do you think?\n"),
    "took that of their tag": (r" [-012/]+(\n\n\[)", r"\1"),
    "tags and no moves": (r"\[Event", '[Event "Next"]\n[Result "*"]\n\n[Event'),
    "typeset": (r"} ([01])-([01])\n", "}\u00a0⩲ \\1\u2013\\2\n"),
    "operations": (r'(\[FEN ".*)"', r'\1; id x;"'),
    "zero byte": ("\n\n", "\0\n\n"),
}


@pytest.mark.parametrize("note", SLIPS)
def test_a_sound_game_is_read_and_what_was_cleaned_is_counted(dump, played, rows, note):
    result = dump("a.pgn", re.sub(*SLIPS[note], pgn(played)))
    assert result.stdout == listing(rows)
    assert re.search(rf": \d+ .*{note}", result.stderr)


def test_games_without_tags_may_fill_many_blocks(save):
    line = "1. e4 e5 2. Nf3 1-0 {" + "A remark. " * 90 + "}\n"
    found = inspect(save("a.pgn", line * 2500))["chess"]
    assert (found["positions"], found["faults"]) == (7500, 0)


@pytest.mark.parametrize("operation", ["c1 {0.marker};", 'c0 "a - b"; c2 "{0.share}00";'])
def test_epd_has_results_in_its_comments(dump, rows, operation):
    text = "".join(f"{row.fen} {operation.format(row)}\n" for row in rows)
    assert dump("a.epd", text).stdout == listing(rows, "ply result")


def table(rows, separator=",", quoting=csv.QUOTE_MINIMAL):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, quoting=quoting, lineterminator="\n").writerows(rows)
    return out.getvalue()


# The header, if any; a row; the fields that it gives.
TABLES = {
    "bullet": (None, lambda row: [row.fen, row.whites_score, row.share], "score ply result"),
    "c-chess-cli": (None, lambda row: [row.fen, row.score, row.result + 1], "score ply result"),
    "results": (None, lambda row: [row.fen, row.marker], "ply result"),
    "dump": (None, list, "move score ply result"),
    "kaggle": (
        ["FEN", "Evaluation", "Move"],
        lambda row: [row.fen, f"{row.whites_score:+}", row.move],
        "move score ply",
    ),
    "spreadsheet": (
        ["", "Game Result", "Notes", "Position", "STM score (cp)"],
        lambda row: ["", f"{float(row.share):g}".replace(".", ","), 'a, "b"', row.fen, row.score],
        "score ply result",
    ),
}


@pytest.mark.parametrize("kind", TABLES)
def test_a_table_is_read_with_any_separator_and_quoting(dump, rows, kind):
    header, cells, fields = TABLES[kind]
    lines = ([header] if header else []) + list(map(cells, rows))
    # With bars, a score and a result are bullet-text, whose results run from 0 to 1.
    for separator in ",;\t" if kind == "c-chess-cli" else ",;\t|":
        for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL):
            saved = [["Positions, as exported"], [], *lines[:9], [""] * len(lines[0]), *lines[9:]]
            for each in (lines, saved):
                text = table(each, separator, quoting)
                assert dump("a.txt", text).stdout == listing(rows, fields), (separator, quoting)


def test_a_mate_in_the_first_column_is_no_comment(dump, rows):
    text = f"# a remark\neval,fen\n25,{rows[0].fen}\n#+2,{rows[1].fen}\n"
    scores = [line.split("\t")[2] for line in dump("a.csv", text).stdout.splitlines()]
    assert scores == (["25", "#-2"] if rows[0].sign == 1 else ["-25", "#2"])


def test_an_ambiguous_table_is_refused_with_the_cause(save, rows):
    text = table([row.fen, 20 + row.ply % 5, row.whites_score] for row in rows)
    assert "columns 2 and 3 could both be the score; add a header" in refuse(
        "dump", save("a.csv", text)
    )
    text = table([["fen", "eval"], *([row.fen, f"{1000 + row.ply:,}"] for row in rows)])
    assert re.search("line 2: the comma in the score", refuse("dump", save("b.csv", text)))


@pytest.mark.parametrize("none", [0, "0.0", False, "FALSE", ""])
def test_a_mate_column_may_say_that_there_is_none(dump, rows, none):
    lines = [["fen", "cp", "mate"], *([row.fen, row.whites_score, none] for row in rows)]
    mated = "rnb1kbnr/pppp1ppp/8/4p3/6Pq/5P2/PPPPP2P/RNBQKBNR w KQkq - 1 3"
    white = next(row for row in rows if row.sign == 1)
    lines += [[white.fen, 0, 3], [white.fen, "", none], [mated, "", 0]]
    said = dump("a.csv", table(lines)).stdout
    assert said.startswith(listing(rows, "score ply"))
    scores = [line.split("\t")[2] for line in said.splitlines()[len(rows) :]]
    assert scores[:2] == ["#3", "-"]
    assert scores[2].startswith("#")


def test_a_flag_for_mates_does_not_pass_for_a_mate_in_one(dump, save):
    header = ["fen", "cp", "mate"]
    in_one, later = "6k1/5ppp/8/8/8/8/8/R3K3 w - - 0 1", "6k1/8/8/8/8/8/8/R3K3 w - - 0 1"
    assert dump("a.csv", table([header, [in_one, 9999, 1]])).stdout.split("\t")[2] == "#1"
    flags = save("b.csv", table([header, [in_one, 9999, 1], [later, 9999, 1]]))
    assert "line 3: the mate is 1, but no move mates" in refuse("dump", flags)


@pytest.mark.parametrize("header", [[], [["", 0, 1]]])
def test_a_shuffled_index_is_no_score(dump, rows, header):
    lines = [[number * 919 % 1000, row.fen, row.share] for number, row in enumerate(rows)]
    assert dump("a.csv", table(header + lines)).stdout == listing(rows, "ply result")


def test_a_column_that_repeats_the_fen_is_no_score(dump, rows):
    for counter in (lambda row: row.ply, lambda row: row.fen.split()[-1]):
        text = table(([row.fen, counter(row)] for row in rows), "\t")
        assert dump("a.tsv", text).stdout == listing(rows, "ply")


def test_a_dump_without_its_results_is_not_read_as_whites(save, rows):
    assert "add a header" in refuse("dump", save("a.csv", table(row[:4] for row in rows)))


@pytest.mark.parametrize("header", [["FEN", "Rating"], ["board", "rating"]])
def test_a_column_of_an_unknown_name_is_pointed_out(dump, rows, header):
    result = dump("a.csv", table([header, *([row.fen, 1500 + 7 * row.ply] for row in rows)]))
    assert result.stdout == listing(rows, "ply")
    assert f"{len(rows)} comments or fields look like scores" in result.stderr


def test_a_header_may_lack_the_cell_over_the_row_names(dump, save, rows):
    lines = [[number, row.fen, row.whites_score, row.share] for number, row in enumerate(rows, 1)]
    for header in (["fen", "score", "result"], ["board", "score", "result"], ["V1", "V2", "V3"]):
        text = table([header, *lines], "\t", csv.QUOTE_NONNUMERIC)
        assert dump("a.csv", text).stdout == listing(rows, "score ply result"), header
    unclear = save("b.csv", table([["board", "rating", "score"], *lines]))
    assert "one cell short" in refuse("dump", unclear)


def test_a_title_with_a_heading_in_it_is_no_header(dump, rows):
    for width, fields in ((2, "score ply"), (3, "score ply result")):
        text = table([row.fen, row.whites_score, row.share][:width] for row in rows)
        assert dump("a.csv", "Score, by Stockfish 16\n" + text).stdout == listing(rows, fields)


@pytest.mark.parametrize("header", [range(5), ["fen", "move", "score", "ply", "result"]])
def test_a_dump_keeps_its_view_behind_an_index(dump, rows, header):
    drawn = [row for row in rows if row.result == 0]
    for some in (rows, drawn):
        text = table([["", *header], *([number, *row] for number, row in enumerate(some))])
        assert dump("a.csv", text).stdout == listing(some)


def test_clocks_on_some_lines_are_no_labels(dump, rows):
    fens = [" ".join(row.fen.split()[:4]) for row in rows]
    for every in (2, 5, 20):
        text = "".join(fen + (" 0 1\n" if i % every else "\n") for i, fen in enumerate(fens))
        cells = [line.split("\t") for line in dump("a.epd", text).stdout.splitlines()]
        assert [(each[2], each[4]) for each in cells] == [("-", "-")] * len(rows)


def test_a_lone_clock_makes_no_table_of_the_other_lines(save, rows):
    fens = [" ".join(row.fen.split()[:4]) for row in rows]
    text = "".join(fen + (f" 0 {i}\n" if i % 5 else " 0\n") for i, fen in enumerate(fens))
    said = succeed("dump", save("a.epd", text), "--on-damage", "warn").stdout
    assert {tuple(line.split("\t")[2::2]) for line in said.splitlines()} == {("-", "-")}


def test_a_folders_tables_and_logs_are_left_out(save, tmp_path, played, rows):
    save("meta.csv", "name,elo\nA,2800\n")
    save("log.jsonl.gz", gzip.compress(b'{"step": 1}\n'))
    assert "no file in the folder starts with positions" in refuse("inspect", tmp_path)
    save("a.pgn", pgn(played))
    save("b.tsv.gz", gzip.compress(listing(rows).encode("utf-16")))
    result = succeed("export", tmp_path, "--to", "epd", "--output", "-")
    assert len(result.stdout.splitlines()) == 2 * len(rows)
    assert re.search(r"left out 2 file.*no FEN.*log\.jsonl", result.stderr)


def evaluations(rows):
    def search(depth, score, move):
        variations = [{"cp": score, "line": f"{move} a1a1"}, {"mate": 3, "line": "a1a1"}]
        return {"pvs": variations, "knodes": 9, "depth": depth}

    return "".join(
        json.dumps(
            {
                "fen": row.fen,
                "evals": [search(9, 1, "a1a1"), search(30, row.whites_score, row.move)],
            }
        )
        + "\n"
        for row in rows
    )


def plain(rows):
    form = "fen {}\nmove {}\nscore {}\nply {}\nresult {}\ne\n"
    return "".join(form.format(*row) for row in rows)


def epd(rows):
    return "".join(f'{row.fen} bm {row.move}; ce {row.score}; c9 "{row.marker}";\n' for row in rows)


def test_every_text_format_is_read_as_people_and_windows_save_it(dump, played, rows):
    texts = {
        "pgn": pgn(played),
        "epd": epd(rows),
        "plain": plain(rows),
        "csv": table([rows[0]._fields, *rows]),
        "jsonl": evaluations(rows),
    }
    for extension, text in texts.items():
        is_json = extension == "jsonl"
        expected = listing(rows, "move score ply" if is_json else "move score ply result")
        words = r"\b(Event|Result|bm|ce|c9|fen|move|score|ply|result|[a-h]\d[a-h]\d)\b"
        for number, saved in enumerate(
            [
                text,
                text.replace("\n", "\r\n").encode("utf-8-sig"),
                text.replace("\n", "\r").encode("utf-16"),
                text if extension in ("pgn", "plain", "jsonl") else text.replace("-", "\u2013"),
                "My positions\n\n" + text.replace("\n", " \n\n").rstrip(),
                text if is_json else re.sub(words, lambda word: word[0].upper(), text),
            ]
        ):
            assert dump(f"a.{extension}", saved).stdout == expected, (extension, number)


def tar(members):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name, contents in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(contents)
            archive.addfile(member, io.BytesIO(contents))
    return out.getvalue()


def test_bzip2_and_tar_are_unpacked(dump, save, client, played, rows):
    first, second, third = (pgn(played[i : i + 3]).encode() for i in (0, 3, 6))
    joined = bz2.compress(first) + bz2.compress(second + third) + bytes(700)
    assert dump("a.pgn.bz2", joined).stdout == listing(rows)
    archive = tar(
        {
            "notes.json": b"{}",
            "run/1.pgn.bz2": bz2.compress(first),
            "run/._2.pgn": b"\0\5\26\7",
            "run/2.PGN": second.rstrip(),
            "long" * 40 + ".pgn.gz": gzip.compress(third),
        }
    )
    for name, contents in {"a.pgn.tar": archive, "a.tgz": gzip.compress(archive)}.items():
        result = dump(name, contents)
        assert result.stdout == listing(rows)
        assert "1 files in the archive were left out" in result.stderr
    path = save("b.tar", tar({"1.pgn.bz2": joined}))
    stream = client.fens(path, cyclic=False, shuffle=False)
    assert [fen for batch in stream for fen in batch.fens] == [row.fen for row in rows]

    assert "breaks off" in refuse("dump", save("cut.pgn.bz2", joined[:900]))
    assert "zero bytes" in refuse("dump", save("holed.pgn.bz2", joined + joined))
    assert "breaks off" in refuse("dump", save("cut.tar", archive[:4000]))
    assert "'1.pgn.bz2'" in refuse("dump", save("bad.tar", tar({"1.pgn.bz2": joined[:900]})))
    assert "no PGN file" in refuse("dump", save("other.tar", tar({"a.bin": bytes(99)})))


def test_each_member_of_an_archive_may_have_titles(dump, save, played, rows):
    first, second = pgn(played[:4]).encode(), pgn(played[4:]).encode()
    titled = "\ufeff; a remark\nMy games\r\n  of 1999\n".encode() + second
    assert dump("a.tar", tar({"1.pgn": first, "2.pgn": titled})).stdout == listing(rows)
    cut = save("b.tar", tar({"1.pgn": first, "2.pgn": b"Kh2 Kh7 1-0\n" + second}))
    assert "Kh2" in refuse("dump", cut)


def test_a_lone_faulty_game_gets_its_own_fault_and_stops_no_glob(save, tmp_path, played, rows):
    save("a.pgn", pgn(played))
    assert "b.pgn: line 2: the move 'e5' is not legal" in refuse(
        "dump", save("b.pgn", '[Result "1-0"]\n1. e5 1-0\n')
    )
    assert "cut short" in refuse("dump", save("c.pgn", '[Result "*"]\n\n1. e4 e5 2.'))
    found = inspect(tmp_path / "*.pgn", "--on-damage", "warn")["chess"]
    assert (found["positions"], found["faults"]) == (len(rows), 2)


def test_a_dump_reads_back_whole_through_pipes(games, tmp_path):
    listed = succeed("dump", games).stdout
    assert succeed("dump", "-", input=listed).stdout == listed
    assert succeed("dump", "-", input=succeed("dump", games, "--origins").stdout).stdout == listed
    assert succeed("dump", "-", input=listed.replace("\t", " ")).stdout == listed
    flags = ["--to", "plain", "--output", "-"]
    piped = succeed("export", "-", *flags, input=listed, cwd=tmp_path)
    assert piped.stdout == succeed("export", games, *flags).stdout
    assert "standard output: 7,506 positions" in piped.stderr
    shuffled = succeed("export", games, *flags, "--shuffle", env={"TMPDIR": str(tmp_path)}).stdout
    assert shuffled != piped.stdout
    assert sorted(shuffled.splitlines()) == sorted(piped.stdout.splitlines())
    assert list(tmp_path.iterdir()) == []
    with games.open("rb") as file:
        assert "7,506 sound positions" in succeed("validate", "-", stdin=file).stdout
    assert "standard input: line 1" in run("dump", "-", input="8/8/8/8/8/8/8/8 w\n" + listed).stderr


def test_an_export_sums_up_what_its_format_never_holds(games, tmp_path):
    said = succeed("export", games, "--output", tmp_path / "a.bf").stdout
    assert "bulletformat never holds: moves, plies, castling rights" in said
    assert "lost:" not in said


def test_a_setting_of_a_rule_that_is_off_is_pointed_out(games):
    idle = succeed("dump", games, "--filter", "soft_early_fen_skipping=0,ply_x1=2")
    assert "ply_x1 has no effect, since soft_early_fen_skipping is off" in idle.stderr
    assert "no effect" not in succeed("dump", games, "--filter", "ply_x1=2").stderr
