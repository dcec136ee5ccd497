"""`keep` and `Balance` in streams and commands. test_order.py holds them to the order's model."""

from collections import Counter
from itertools import islice

import numpy as np
import pytest

import sparsefeed
from sparsefeed import Balance, Filter, InvalidArgumentError, LimitError, MismatchError, Source
from support.expression_model import entries_in, evaluate
from support.games import CHUNKS, GAME_ENTRIES, GAMES, SCORED_ENTRIES, stems, write_small_files
from support.jobs import inspect, refuse, succeed, write_job

FIXED = "ply >= 16 and not in_check and abs(score) < 3000 and (see < 0 or not capture)"
RANDOM = FIXED + " and (0.25 if pieces < 25 else 0.9)"
EVEN = Balance([0] * 20 + [1] * 13, factor=0.3)
IN_ORDER = {"cyclic": False, "shuffle": False}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return write_small_files(tmp_path_factory.mktemp("keep"))


def dumped(*arguments):
    lines = (line.split("\t") for line in succeed("dump", *arguments).stdout.splitlines())
    return [(fen, move, *map(int, numbers)) for fen, move, *numbers in lines]


@pytest.mark.parametrize("format_name", ["binpack", "viriformat", "plain"])
def test_alone_it_applies_no_other_rule(client, games, entries, names, tmp_path, format_name):
    succeed("export", games, "--output", tmp_path / "a", "--to", format_name)
    expected = [
        entry[1:] for entry, its in zip(entries, names, strict=True) if evaluate(FIXED, its)
    ]
    kept = entries_in(client.fens(tmp_path / "a", keep=FIXED, **IN_ORDER))
    assert [entry[1:] for entry in kept] == expected


@pytest.mark.parametrize("options", [{"keep": "0.01"}, {"keep": "ply > 50"}, {"balance": EVEN}])
def test_marks_for_no_score_are_left_out_and_counted(client, games, options):
    with pytest.warns(sparsefeed.DataWarning, match=f" {GAME_ENTRIES - SCORED_ENTRIES} entries"):
        (batch,) = client.fens(games, cyclic=False, **options)
    assert 32002 not in batch.score


def test_the_default_filters_fixed_rules_can_be_written_as_one(client, games):
    keep = "not (in_check or placeholder_zero or capture and not en_passant)"
    without = Filter(filtered=False, skip_placeholder_zero=False)
    for source in (games, Source(games, pawn=40)):
        assert entries_in(client.fens(source, keep=keep, filter=without, cyclic=False)) == (
            entries_in(client.fens(source, filter=Filter(), cyclic=False))
        )


def test_balance_brings_the_piece_counts_to_the_target(client, games):
    target = [0] * 24 + [1, 1, 1, 0, 3, 3, 0, 0, 2]
    options = {"keep": "not capture", "balance": Balance(target, 0.04), "filter": Filter()}
    stream = client.positions(games, features="HalfKP", batch_size=20_000, **options)
    shares = np.bincount(next(stream).piece_count, minlength=33) / 20_000
    np.testing.assert_allclose(shares, np.array(target) / sum(target), atol=0.012)


def test_ranks_replicas_and_a_resumed_stream_get_the_same(client, daemon, start_daemon, files):
    options = {"keep": RANDOM, "balance": EVEN, "shuffle_window": 50}
    whole = entries_in(islice(client.fens(files, batch_size=60, **options), 20))
    ranks = [client.fens(files, batch_size=20, rank=r, world_size=3, **options) for r in range(3)]
    assert entries_in(next(rank) for _ in range(8) for rank in ranks) == whole[:480]
    other = start_daemon(env={"SPARSEFEED_CPU": "portable"}, workers=1)
    with sparsefeed.connect([daemon.address, other.address]) as replicas:
        resumed = replicas.fens(files, batch_size=90, resume=ranks[1].state_dict(), **options)
        assert entries_in(islice(resumed, 8)) == whole[480:]


def test_a_change_is_refused_on_resume_but_not_one_of_spacing(client, games):
    long = " and ".join(f"ply != {1000 + number}" for number in range(30))
    options = {"keep": long + " and count('P') > 2", "balance": EVEN}
    stream = client.fens(games, batch_size=10, **options)
    next(stream)
    state = stream.state_dict()
    respaced = options | {"keep": long.replace(" != ", "!=") + '  # why\n and count( "P" )>2'}
    assert (
        next(client.fens(games, batch_size=10, resume=state, **respaced)).fens == next(stream).fens
    )
    for change, cause in (
        ({"keep": long + " and count('P') > 3"}, r"'keep' was '\.\.\..*> 2' and is now .*> 3'"),
        ({"keep": None}, "'keep' was .* and is now off"),
        ({"balance": Balance(EVEN.target)}, "'balance.factor' was '0.3' and is now '0.5'"),
        ({"balance": Balance([*EVEN.target[:-1], 2], 0.3)}, "'balance.target' was"),
    ):
        with pytest.raises(MismatchError, match=cause):
            client.fens(games, resume=state, **options | change)


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        (
            {"keep": "abs(scor)"},
            InvalidArgumentError,
            r"mean score\?\n    abs\(scor\)\n        \^$",
        ),
        ({"keep": ""}, InvalidArgumentError, "keep: the expression is empty"),
        ({"keep": "1+" * 500_000}, LimitError, "the limit is 16384"),
        ({"keep": "(" * 101 + "1" + ")" * 101}, LimitError, "nested more than 100 deep"),
        ({"keep": "pieces > 32"}, MismatchError, "keeps nothing.*Its keep is 'pieces > 32'"),
        ({"keep": "in_check and not in_check"}, MismatchError, "keeps nothing"),
        (
            {"keep": "1 / score"},
            MismatchError,
            "keep: division by zero, for the position .* score 0",
        ),
        ({"keep": lambda: 1}, InvalidArgumentError, "give it as text"),
        ({"filter": "ply > 1"}, InvalidArgumentError, "goes into keep="),
        ({"balance": [1] * 33}, InvalidArgumentError, "must be a sparsefeed.Balance"),
        ({"balance": Balance([1] * 32)}, InvalidArgumentError, "32 numbers; give 33"),
        ({"balance": Balance([0] * 33)}, InvalidArgumentError, "0 for every piece count"),
        ({"balance": Balance([1] * 32 + [np.nan])}, InvalidArgumentError, "for 32 pieces is nan"),
        ({"balance": Balance([1] * 33, 0)}, InvalidArgumentError, "must be above 0"),
    ],
)
def test_a_bad_one_is_refused_when_the_stream_opens(client, games, options, error, cause):
    with pytest.raises(error, match=cause):
        client.fens(games, **options)


def test_it_does_not_fail_for_the_entries_of_a_damaged_chunk(client, tmp_path):
    damaged = stems([0] * 999 + [1])[:-2] + b"\0\1"  # its last chain promises one more entry
    (tmp_path / "a.binpack").write_bytes(stems([5] * 10) + damaged + stems([7] * 10))
    with pytest.warns(sparsefeed.DamageWarning):
        (batch,) = client.fens(tmp_path / "a.binpack", keep="10 / score", cyclic=False)
    assert Counter(batch.score.tolist()) == {5: 10, 7: 10}


def test_a_rule_that_keep_can_express_gets_that_hint(games):
    with pytest.raises(InvalidArgumentError, match=r'max_score; .* keep="abs\(score\) <= 3000"'):
        Filter(max_score=3000)
    with pytest.raises(TypeError, match="did you mean wld_filtered"):
        Filter(wdl_filtered=True)
    assert 'keep, such as "abs(score) <= 3000"' in refuse("inspect", games, "--filter=max_score=1")
    assert 'keep, such as "ply >= 16"' in refuse("inspect", games, "--filter=min_ply=1")
    assert "keep" not in refuse("inspect", games, "--filter=wdl_filtered=1")


def test_dump_export_and_inspect_keep_what_a_stream_does(client, games, names, tmp_path):
    expected = entries_in(client.fens(games, keep=RANDOM, seed=3, **IN_ORDER))
    flags = ["--keep", RANDOM, "--seed=3"]
    assert dumped(games, *flags) == expected
    succeed("export", games, *flags, "--output", tmp_path / "a.binpack")
    assert dumped(tmp_path / "a.binpack") == expected

    funnel = inspect(games, *flags)["chess"]["filter"]
    assert (funnel["keep"], funnel["delivered"]) == (RANDOM, len(expected))
    removed = {"skip_no_score": GAME_ENTRIES - len(names)}
    for term in FIXED.split(" and "):
        left = [entry for entry in names if evaluate(term, entry)]
        removed[f"keep: {term}"], names = len(names) - len(left), left
    removed["keep: (0.25 if pieces < 25 else 0.9)"] = len(names) - len(expected)
    assert {rule["name"]: rule["removed"] for rule in funnel["rules"]} == removed
    assert f"keep: {RANDOM}\n" in succeed("inspect", games, *flags).stdout


@pytest.mark.parametrize("command", [["dump"], ["inspect"], ["export", "--output=a.bin"]])
def test_a_command_refuses_a_bad_one(games, tmp_path, command):
    for keep, cause in (("pli", "mean ply?\n    pli\n    ^"), ("1 / score", "division by zero")):
        flags = ["--to=bin"] * (command[0] == "export")
        assert cause in refuse(*command, games, *flags, "--keep", keep, cwd=tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_an_exports_job_has_them_among_its_settings(client, tmp_path):
    (tmp_path / "a.binpack").write_bytes(GAMES + CHUNKS[0][:-1])

    def job(**changes):
        balance = {"target": list(EVEN.target), "factor": EVEN.factor}
        settings = {"files": "a.binpack", "to": "binpack", "keep": RANDOM, "balance": balance}
        return write_job(tmp_path, **settings | {"checkpoint_seconds": 0} | changes)

    assert "the chunk at byte" in refuse("export", job())
    assert "keep was" in refuse("export", job(keep=FIXED), "--continue")
    succeed("export", job(keep=RANDOM.replace(" < ", "<"), on_damage="warn"), "--continue")
    with pytest.warns(sparsefeed.DamageWarning):
        stream = entries_in(
            client.fens(tmp_path / "a.binpack", keep=RANDOM, balance=EVEN, **IN_ORDER)
        )
    assert dumped(tmp_path / "job/all.binpack") == stream
    again = (tmp_path / "job/config.resolved.toml").read_text()
    assert "keep = " in again
    assert "factor = 0.3" in again


def test_a_dataset_gives_those_that_the_request_lacks(start_daemon, games, tmp_path):
    (tmp_path / "feed.toml").write_text(f"""
        [datasets.quiet]
        files = "{games}"
        keep = '''
            {RANDOM}'''
        balance = {{ target = {list(EVEN.target)}, factor = 0.3 }}
    """)
    with sparsefeed.connect(start_daemon(config=tmp_path / "feed.toml").address) as client:
        listed = client.datasets()["quiet"]
        assert (listed.keep.strip(), listed.balance) == (RANDOM, EVEN)
        for given in ({}, {"keep": "True"}):
            expected = client.fens(games, cyclic=False, **{"keep": RANDOM, "balance": EVEN} | given)
            assert entries_in(client.fens("quiet", cyclic=False, **given)) == entries_in(expected)
    (tmp_path / "feed.toml").write_text('[datasets.a]\nfiles = "a"\nkeep = "pli"')
    message = refuse("config", "--config", tmp_path / "feed.toml")
    assert "feed.toml:3: datasets.a.keep: " in message
    assert "did you mean ply" in message
