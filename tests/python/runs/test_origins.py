"""Where each position came from."""

from functools import cache
from itertools import islice

import pytest

import sparsefeed
from sparsefeed import Filter, Source
from support.expression_model import entries_in
from support.games import CHUNKS, GAMES
from support.jobs import succeed

PGN = '[Event "a"]\n[Result "1-0"]\n\n1. e4 {book} e5 {+0.1/5} 2. d4 {+0.2/5} d5 1-0\n\n'


@cache
def listing(path, *flags):
    """Each entry's FEN and move, by block and entry number."""
    lines = succeed("dump", path, "--origins", "--on-damage=warn", *flags).stdout.splitlines()
    rows = (line.replace("\t-\t", "\t0000\t", 1).split("\t") for line in lines)
    return {(int(row[5]), int(row[6])): (row[0], row[1]) for row in rows}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("origins")
    damaged = CHUNKS[3][:40] + b"\xff\xff" + CHUNKS[3][42:]
    (folder / "a.binpack").write_bytes(GAMES[: len(CHUNKS[0])] + damaged + GAMES * 2)
    (folder / "b.pgn").write_text(PGN * 20_000)
    for name, times in (("c.vf", 2), ("d.marlin", 6), ("e.plain", 2)):
        succeed("export", folder / "a.binpack", "--output", folder / name, "--on-damage=warn")
        (folder / name).write_bytes((folder / name).read_bytes() * (times // 2))
    return folder


@pytest.mark.filterwarnings("ignore::sparsefeed.DataWarning")
@pytest.mark.parametrize(
    "rules",
    [{}, {"keep": "pieces < 30 or 0.5"}, {"filter": Filter(filtered=False, random_fen_skipping=1)}],
)
def test_each_origin_is_the_position_in_its_file(daemon, start_daemon, folder, rules):
    files = {Source(folder / "[ab].*", pawn=208): 1, Source(folder / "[c-e].*", pawn=208): 1}
    with sparsefeed.connect([daemon.address, start_daemon().address]) as client:
        options = {"batch_size": 3000, "shuffle_window": 1, **rules}
        batches = list(islice(client.fens(files, origins=True, **options), 3))
        plain = list(islice(client.fens(files, **options), 3))
        features = next(client.positions(files, boards=True, origins=True, **options))
    assert entries_in(batches) == entries_in(plain)
    assert plain[0].origins is None
    assert features.origins.entry.tolist() == batches[0].origins.entry.tolist()
    seen = set()
    for batch in batches:
        at = batch.origins
        places = zip(at.paths, at.block.tolist(), at.entry.tolist(), strict=True)
        assert [listing(path)[block, entry] for path, block, entry in places] == list(
            zip(batch.fens, batch.moves, strict=True)
        )
        seen |= {(path.split("/")[-1][0], n) for path, n in zip(at.paths, at.source, strict=True)}
    assert seen == {("a", 0), ("b", 0), ("c", 1), ("d", 1), ("e", 1)}


def test_dump_numbers_every_entry_of_a_block_whatever_it_keeps(client, folder):
    everything = listing(folder / "b.pgn")
    assert len(everything) == 80_000
    for block in (0, 1):
        numbers = [entry for its_block, entry in everything if its_block == block]
        assert numbers == list(range(len(numbers)))
    scored = listing(folder / "b.pgn", "--keep=score")
    assert len(scored) == 40_000
    assert scored.items() <= everything.items()

    filtered = listing(folder / "c.vf", "--filter=default", "--seed=4")
    stream = client.fens(folder / "c.vf", filter=Filter(), seed=4, cyclic=False, shuffle=False)
    assert list(filtered.values()) == [entry[:2] for entry in entries_in(stream)]
