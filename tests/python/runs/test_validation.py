"""Parts by game, and streams with a limit."""

import gzip
from collections import Counter
from itertools import islice

import pytest

import sparsefeed
from sparsefeed import Filter, InvalidArgumentError, MismatchError
from sparsefeed.torch import StreamDataset
from support import order_model
from support.expression_model import entries_in
from support.games import CHUNKS, GAMES, SCORED_ENTRIES, stems
from support.jobs import succeed, write_job

PARTS = ("train", "val", "test")
BY_GAME = {"split": (2, 1, 1), "split_by": "game", "cyclic": False}
PGN = """[Event "a"]
[Result "1-0"]

1. Nf3 {{book}} Nf6 {{+0.1/5}} 2. {0}3 {{+0.2/5}} {1}6 {{-0.3/5}} 1-0

"""


def parts_of(client, files, **options):
    return [entries_in(client.fens(files, part=part, **BY_GAME | options)) for part in PARTS]


def test_the_server_follows_the_document(client, write, tmp_path):
    games = write("games", range(60))
    games.with_name("stems.binpack").write_bytes(stems(range(500)))
    settings = {"part": "val", "seed": 2, "shuffle_window": 1, "keep": "ply > 3"} | BY_GAME
    windows = order_model.windows([(sorted(games.parent.iterdir()), 1)], filter={}, **settings)
    delivered = entries_in(client.fens(games, filter=Filter(), **settings))
    assert [(e[0], e[2], e[4]) for e in delivered] == [e for window in windows for e in window]


@pytest.mark.parametrize("format_name", ["binpack", "viriformat", "bin", "epd", "marlinformat"])
def test_a_stream_and_an_export_give_the_same_parts(client, tmp_path, format_name):
    (tmp_path / "games.binpack").write_bytes(GAMES)
    file = tmp_path / "file"
    succeed(
        "export",
        tmp_path / "games.binpack",
        "--output",
        file,
        "--to",
        format_name,
        "--keep=abs(score) >= 0",
    )
    streamed = parts_of(client, file, shuffle=False, keep="0.7", seed=5)
    job = {"split": [2, 1, 1], "split_by": "game", "keep": "0.7", "seed": 5}
    succeed("export", write_job(tmp_path, files=file, to="marlinformat", **job))
    for part, entries in zip(PARTS, streamed, strict=True):
        exported = client.fens(tmp_path / f"job/{part}.marlin", cyclic=False, shuffle=False)
        assert [(e[0].split()[0], e[2]) for e in entries_in(exported)] == [
            (e[0].split()[0], e[2]) for e in entries
        ]
    parts = parts_of(client, file)
    assert sum(map(len, parts)) == SCORED_ENTRIES
    assert [len(part) / SCORED_ENTRIES for part in parts] == pytest.approx(
        [0.5, 0.25, 0.25], abs=0.12
    )


def as_viriformat(chunks, folder):
    (folder / "in.binpack").write_bytes(b"".join(chunks))
    succeed("export", folder / "in.binpack", "--output", folder / "out.vf", "--force")
    return (folder / "out.vf").read_bytes()


@pytest.mark.filterwarnings("ignore::sparsefeed.DataWarning")
@pytest.mark.parametrize("extension", ["binpack", "vf", "pgn"])
def test_a_game_stays_whole_and_in_its_part_whatever_becomes_of_its_file(
    client, tmp_path, extension
):
    if extension == "pgn":
        games = [PGN.format(a, b).encode() for a in "abcdegh" for b in "abcdegh"]
    else:
        convert = {"binpack": b"".join, "vf": lambda some: as_viriformat(some, tmp_path)}[extension]
        games = [convert(CHUNKS[start : start + 15]) for start in range(0, 150, 15)]
    first, second = b"".join(games[::2]), b"".join(games[1::2])
    for name, data in {"a": first, "b": second, "joined": (second + first) * 60}.items():
        (tmp_path / f"{name}.{extension}").write_bytes(data)
    (tmp_path / f"renamed.{extension}.gz").write_bytes(gzip.compress(first + second))
    apart = list(map(Counter, parts_of(client, tmp_path / f"?.{extension}")))
    assert list(map(Counter, parts_of(client, tmp_path / "renamed*"))) == apart
    val = client.fens(tmp_path / f"joined.{extension}", part="val", **BY_GAME)
    assert Counter(entries_in(val)) == {entry: 60 * count for entry, count in apart[1].items()}
    if extension == "pgn":
        assert [set(Counter(e[3] for e in part.elements()).values()) for part in apart] == [
            {part.total() // 3} for part in apart
        ]


@pytest.mark.parametrize("rules", [None, Filter()])
def test_an_empty_part_by_game_says_so_though_some_positions_have_no_score(client, tmp_path, rules):
    (path := tmp_path / "games.binpack").write_bytes(GAMES)
    with pytest.raises(MismatchError, match=r"the part val .* is empty: it has none of the games"):
        client.fens(path, part="val", split=(1, 1e-6, 0), split_by="game", filter=rules)


def test_an_empty_part_says_what_to_do(client, write):
    one = write("one", [0])
    with pytest.raises(MismatchError, match=r'the part val .* is empty.*split_by="game"'):
        client.fens(one, part="val")
    with pytest.raises(MismatchError, match=r"the part val .* none of the games"):
        client.fens(one, part="val", split_by="game")
    state = client.fens(one, part="train", split=(1, 0, 0)).state_dict()
    with pytest.raises(MismatchError, match="'split_by' was off"):
        client.fens(one, part="train", split=(1, 0, 0), split_by="game", resume=state)


class TestLimit:
    @pytest.fixture
    def mix(self, write):
        return {write("a", range(100)): 2, write("b", range(100, 150)): 1}

    @pytest.mark.parametrize("limit", [5, 1799, 1800, 1801, 2503])
    @pytest.mark.parametrize("even", [None, "pad", "spread"])
    def test_it_ends_a_mix_as_a_finite_stream_ends(self, daemon, start_daemon, mix, limit, even):
        model = order_model.windows(
            [(sorted(p.parent.iterdir()), weight) for p, weight in mix.items()], shuffle_window=1
        )
        windows = []
        while (left := limit - sum(map(len, windows))) > 0:
            windows.append([entry[0] for entry in next(model)][:left])
        addresses = [daemon.address, *([start_daemon().address] if limit % 2 else [])]
        options = {"batch_size": 150, "world_size": 3, "shuffle_window": 1, "even": even}
        with sparsefeed.connect(addresses) as client:
            for rank in range(3):
                stream = client.fens(mix, limit=limit, rank=rank, **options)
                expected = order_model.batches(windows, rank, 3, 150, even)
                assert [batch.fens for batch in stream] == list(expected)
                assert stream.state_dict()["counted"] == limit

    def test_it_holds_through_a_resume_and_a_reconnection(self, start_daemon, mix):
        daemon = start_daemon()
        with sparsefeed.connect(daemon.address) as client:
            options = {"limit": 400_001, "batch_size": 9000, "prefetch": 1}
            whole = [hash(tuple(batch.fens)) for batch in client.fens(mix, **options)]
            stream = client.fens(mix, **options)
            batches = list(islice(stream, 3))
            stream = client.fens(mix, resume=stream.state_dict(), **options)
            batches.append(next(stream))
            daemon.kill()
            daemon.start()
            assert [hash(tuple(batch.fens)) for batch in (*batches, *stream)] == whole
            assert list(client.fens(mix, resume=stream.state_dict(), **options)) == []

    def test_streams_with_one_limit_from_different_places_each_get_all_of_it(self, client, mix):
        endless = client.fens(mix, batch_size=1000)
        next(endless)
        first = client.fens(mix, batch_size=1000, limit=1500)
        assert list(map(len, first)) == [1000, 500]
        later = client.fens(mix, batch_size=1000, limit=1500, resume=endless.state_dict())
        assert list(map(len, later)) == [1000, 500]

    def test_a_loader_for_training_goes_on_from_epoch_to_epoch(self, client, mix):
        def make(**more):
            return StreamDataset(client.fens, mix, limit=250, batch_size=100, device=None, **more)

        loader = make()
        epochs = [[fen for batch in loader for fen in batch.fens] for _ in range(2)]
        resumed = make()
        resumed.load_state_dict(loader.state_dict())
        epochs.append([fen for batch in resumed for fen in batch.fens])
        whole = client.fens(mix, limit=750, batch_size=250)
        assert epochs == [list(batch.fens) for batch in whole]

        changed = make(keep="ply > 3", changes="adopt")
        changed.load_state_dict(loader.state_dict())
        with pytest.warns(sparsefeed.DataWarning, match="stage 2 begins"):
            assert sum(map(len, changed)) == 250
        loader.set_epoch(0)
        assert [fen for batch in loader for fen in batch.fens] == epochs[0]

    def test_a_loader_for_validation_repeats_it_in_each_epoch(self, client, mix):
        part = {"part": "val", "split": (1, 1, 0), "split_by": "game"}
        loader = StreamDataset(client.fens, mix, limit=250, batch_size=100, device=None, **part)
        epochs = [[batch.fens for batch in loader] for _ in range(3)]
        assert list(map(len, epochs[0])) == [100, 100, 50]
        assert epochs == [epochs[0]] * 3

    @pytest.mark.parametrize("limit", [0, -1, 1.5, 2**64])
    def test_a_bad_one_is_refused(self, client, mix, limit):
        with pytest.raises(InvalidArgumentError, match="limit cannot be"):
            client.fens(mix, limit=limit)
