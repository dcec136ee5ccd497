from sparsefeed import Filter
from support.daemon import run
from support.games import GAMES


def test_a_fen_stream_gives_what_dump_prints(client, tmp_path):
    (tmp_path / "games").write_bytes(GAMES)
    options = {"cyclic": False, "shuffle": False, "filter": Filter.keep_all()}
    lines = [
        "\t".join(map(str, entry))
        for batch in client.fens(tmp_path / "games", batch_size=999, **options)
        for entry in zip(batch.fens, batch.moves, batch.score, batch.ply, batch.result, strict=True)
    ]
    assert lines == run("dump", tmp_path / "games").stdout.splitlines()
