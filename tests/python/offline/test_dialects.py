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
