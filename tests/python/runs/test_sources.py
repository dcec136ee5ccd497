"""A source's own rules and files, and how far a stream has come."""

from collections import Counter

import numpy as np
import pytest

import sparsefeed
from sparsefeed import Filter, InvalidArgumentError, MismatchError, Source
from support.daemon import run
from support.expression_model import entries_in
from support.games import GAMES, SCORED_ENTRIES
from support.jobs import inspect, refuse, report_of, succeed, write_job
from support.tiles import write_tile


def test_each_source_has_its_own_rules_and_the_others_the_streams(client, write):
    games = write("games", range(150))
    files = {Source(games, keep="in_check"): 1, games: 3, Source(games, filter=Filter()): 4}
    columns = {name: name for name in ("source", "in_check", "ply", "capture and not en_passant")}
    options = {"keep": "ply > 60 + source", "batch_size": 40_000, "origins": True}
    batch = next(client.positions(files, columns=columns, **options))
    source, in_check, ply, capture = batch.columns.values()
    np.testing.assert_array_equal(source, batch.origins.source)
    np.testing.assert_allclose(np.bincount(source) / 40_000, [1 / 8, 3 / 8, 4 / 8], atol=0.02)
    assert in_check[source == 0].all()
    assert [ply[source == n].min() > 60 + n for n in range(3)] == [False, True, True]
    assert [capture[source == n].any() for n in range(3)] == [True, True, False]


def test_only_the_source_whose_rule_needs_a_field_must_have_it(client, write, tmp_path):
    games = write("games", range(150))
    succeed("export", games, "--output", tmp_path / "a.bf")
    flat = Source(tmp_path / "a.bf", pawn=208)
    next(client.positions({Source(games, pawn=208, keep="ply > 3"): 1, flat: 1}, boards=True))
    with pytest.raises(MismatchError, match=r"a\.bf: .* no ply"):
        client.positions({Source(games, pawn=208): 1, flat: 1}, keep="ply > 3", boards=True)


def test_last_goes_by_the_numbers_in_names(client, write, tmp_path):
    games = write("games", range(5, 120))
    names = client.fens(Source(games, last=25), shuffle=False).state_dict()["names"]
    assert {int(name.split("/")[-1].split(".")[0]) for name in names[0]} == set(range(95, 120))
    assert len(client.fens(Source(games, last=500)).state_dict()["names"][0]) == 115
    for number in range(3):
        write_tile(tmp_path / f"{number}.h5", number)
    (nag,) = next(client.tiles(Source(tmp_path / "*.h5", last=1)))
    assert nag.origins.paths == [str(tmp_path / "2.h5")]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (lambda games: [Source(games, keep="1"), games], "differ in their filter or keep"),
        (lambda games: {games: 0}, "every weight is 0"),
        (lambda games: {games: -1, (games,): 1}, "the weight of"),
        (lambda games: Source(games, last=0), "at least 1"),
        (lambda games: Source(games, last=-2), "last cannot be"),
        (lambda games: Source(games, keep="pli"), "did you mean ply"),
        (lambda games: Source(games, filter="ply"), "goes into keep="),
    ],
)
def test_a_bad_source_is_refused(client, write, files, cause):
    with pytest.raises(InvalidArgumentError, match=cause):
        client.fens(files(write("games", range(3))))


def test_a_stream_knows_its_size_and_how_far_each_source_has_come(client, write):
    games, few = write("games", range(150)), write("few", range(10))
    stream = client.fens(games, keep="0.5", cyclic=False, batch_size=1000, shuffle_window=1)
    assert stream.passes == [0]
    size = sum(map(len, stream))
    assert stream.estimated_positions == pytest.approx(size, rel=0.05)
    assert stream.passes == [1]

    sizes = np.array([SCORED_ENTRIES, client.fens(few).estimated_positions])
    stream = client.fens({games: 1, few: 1}, batch_size=10_000, shuffle_window=1)
    next(stream)
    assert stream.estimated_positions == pytest.approx(sizes.sum(), rel=0.01)
    assert stream.passes == pytest.approx(5000 / sizes, rel=0.1)


def test_a_dataset_has_them_all(start_daemon, write, tmp_path):
    a, b = write("a", range(100)), write("b", range(100, 150))
    (tmp_path / "feed.toml").write_text(f"""
        [datasets.mix]
        split_by = "game"
        split = [1, 1, 0]
        sources = [
            {{ files = "{a}", weight = 3, filter = {{ wld_filtered = false }} }},
            {{ files = "{b}", last = 20, keep = "not in_check" }},
            {{ files = "{b}", weight = 0 }},
        ]
    """)
    files = {
        (Source(str(a), filter=Filter(wld_filtered=False)),): 3,
        (Source(str(b), last=20, keep="not in_check"),): 1,
        (str(b),): 0,
    }
    with sparsefeed.connect(start_daemon(config=tmp_path / "feed.toml").address) as client:
        listed = client.datasets()["mix"]
        assert (listed.files, listed.split_by) == (files, "game")
        named = client.fens("mix", part="val")
        spelled = client.fens(files, part="val", split=(1, 1, 0), split_by="game")
        assert named.state_dict() == spelled.state_dict()
        assert next(named).fens == next(spelled).fens
        write("b", range(10))
        (tmp_path / "b/999.binpack").write_bytes(GAMES)
        with pytest.warns(sparsefeed.DataWarning, match=r"stage 2 .* 1 new \(such as .*999"):
            client.fens("mix", part="val", resume=named.state_dict(), changes="adopt")
        for own in (Source("mix", last=1), Source("mix", keep="1")):
            with pytest.raises(InvalidArgumentError, match="is a dataset"):
                client.fens(own)


def test_an_exports_sources_keep_their_numbers_beside_a_weight_of_0(client, write, tmp_path):
    a, b = write("a", range(100)), write("b", range(100, 150))
    sources = [{"files": "absent", "weight": 0}, {"files": a, "weight": 3}, {"files": b}]
    keep = "ply < 10 if source == 1 else ply >= 30"
    succeed("export", write_job(tmp_path, sources=sources, to="plain", positions=400, keep=keep))
    (batch,) = client.fens(tmp_path / "job/all.plain", cyclic=False, filter=Filter.keep_all())
    assert ((batch.ply < 10).sum(), (batch.ply >= 30).sum()) == (300, 100)

    (again := tmp_path / "again.toml").write_text(
        (tmp_path / "job/config.resolved.toml").read_text()
    )
    succeed("export", again)
    assert (tmp_path / "again/all.plain").read_bytes() == (tmp_path / "job/all.plain").read_bytes()


def test_tiles_take_no_rules(client):
    with pytest.raises(sparsefeed.InvalidArgumentError, match="only for positions"):
        client.tiles(Source("*.h5", keep="ply > 3"))


def test_an_export_has_them_too(client, write, tmp_path):
    a, b = write("a", range(100)), write("b", range(100, 150))
    sources = [
        {"files": a, "filter": {"wld_filtered": False, "balance_piece_counts": False}},
        {"files": "absent", "weight": 0},
        {"files": b, "last": 5, "keep": "in_check or capture"},
    ]
    succeed(
        "export", write_job(tmp_path, sources=sources, to="plain", positions=400, keep="ply > 9")
    )
    assert [source["files"] for source in report_of(tmp_path / "job")["sources"]] == [100, 5]
    columns = {"loud": "in_check or capture and not en_passant", "en_passant": "en_passant"}
    (batch,) = client.positions(
        tmp_path / "job/all.plain", columns=columns, filter=Filter.keep_all(), cyclic=False
    )
    assert 200 - batch.columns["en_passant"].sum() <= batch.columns["loud"].sum() <= 200

    again = tmp_path / "again.toml"
    again.write_text((tmp_path / "job/config.resolved.toml").read_text())
    succeed("export", again)
    assert (tmp_path / "again/all.plain").read_bytes() == (tmp_path / "job/all.plain").read_bytes()


def test_inspect_gives_each_files_keep_rate_and_results_by_score(client, write):
    games = write("games", range(4))
    report = inspect(games, "--keep", "ply > 30")["chess"]
    for file in report["files"]:
        kept = run("dump", file["name"], "--keep", "ply > 30 and score != 32002").stdout
        assert file["delivered"] == len(kept.splitlines())
    entries = entries_in(client.fens(games, cyclic=False))
    for shown in report["histograms"]["score"]["bins"]:
        results = Counter(e[4] for e in entries if shown["least"] <= e[2] <= shown["most"])
        assert [shown[name] for name in ("losses", "draws", "wins")] == [
            results[n] for n in (-1, 0, 1)
        ]
    text = succeed("inspect", games, "--keep", "ply > 30").stdout
    assert text.split()[:6] == ["file", "format", "size", "positions", "kept", "fields"]
    assert ["score", "positions", "wins", "draws", "losses"] in map(str.split, text.splitlines())
    assert "keeps nothing" in refuse("dump", games.with_name("0.binpack"), "--keep", "pieces > 32")
