"""`sparsefeed export` straight from flags."""

import gzip
import re
import signal
import subprocess

import pytest

from support.daemon import PROGRAM, wait_until
from support.games import CHUNKS, GAME_ENTRIES, GAMES
from support.jobs import failing, inspect, refuse, succeed


def listing(path, *flags):
    return [line.split("\t") for line in succeed("dump", path, *flags).stdout.splitlines()]


def convert(source, output, *flags):
    return succeed("export", source, "--output", output, *flags).stdout


@pytest.fixture(scope="module")
def scored(games):
    """The games with scores and clocks that every format holds."""
    path = games.with_name("scored.binpack")
    convert(games, games.with_name("scaled.plain"), "--score-scale", 0.5)
    text = games.with_name("scaled.plain").read_text()
    text = text.replace("score 32002", "score 1").replace("score -32768", "score 2")
    text = re.sub(r"fen .* \d{3} \d+\n(.*\n){5}", "", text)
    games.with_name("scaled.plain").write_text(text)
    convert(games.with_name("scaled.plain"), path)
    return path


@pytest.mark.parametrize("to", ["binpack", "bin", "plain", "viriformat", "epd"])
def test_a_format_with_every_field_gives_all_back(scored, tmp_path, to):
    assert "lost" not in convert(scored, tmp_path / "there", "--to", to)
    assert inspect(tmp_path / "there")["chess"]["files"][0]["format"] == to
    assert "lost" not in convert(tmp_path / "there", tmp_path / "back.binpack")
    assert (tmp_path / "back.binpack").read_bytes() == scored.read_bytes()


@pytest.mark.parametrize("to", ["marlinformat", "bullet-text"])
def test_a_format_without_moves_says_so_and_keeps_the_rest(scored, tmp_path, to):
    said = convert(scored, tmp_path / "there", "--to", to)
    assert f"lost: {len(listing(scored)):,} entries lost their move" in said
    back = ["export", tmp_path / "there", "--output", tmp_path / "back.bin", "--to", "bin"]
    assert "no move (needed by writing bin)" in refuse(*back)
    succeed(*back, "--fill-move", "0000")
    expected = [[fen, "0000", *rest] for fen, _, *rest in listing(scored)]
    assert listing(tmp_path / "back.bin") == expected


def test_a_clock_that_does_not_fit_is_reported(games, tmp_path):
    said = convert(games, tmp_path / "a.bin", "--to", "bin")
    changed = sum(a != b for a, b in zip(listing(games), listing(tmp_path / "a.bin"), strict=True))
    assert f"lost: {changed} entries lost their half-move clock" in said


def test_bulletformat_keeps_scores_and_results(scored, tmp_path):
    said = convert(scored, tmp_path / "a.bf")
    before = listing(scored)
    assert f"{sum(' b ' in row[0] for row in before):,} entries with Black to move" in said
    assert [row[2::2] for row in listing(tmp_path / "a.bf")] == [row[2::2] for row in before]


@pytest.mark.parametrize("name", ["small.binpack", "first20k.binpack", "stockfish-gen.binpack"])
def test_a_real_binpack_comes_out_as_it_went_in(reference_data, tmp_path, name):
    convert(reference_data / "chess" / name, tmp_path / name)
    assert (tmp_path / name).read_bytes() == (reference_data / "chess" / name).read_bytes()


def test_a_large_binpack_does_not_grow(tmp_path):
    (tmp_path / "a.binpack.gz").write_bytes(gzip.compress(GAMES * 120, 1))
    convert(tmp_path / "a.binpack.gz", tmp_path / "b.binpack")
    assert (tmp_path / "b.binpack").stat().st_size <= 120 * len(GAMES)
    assert inspect(tmp_path / "b.binpack")["chess"]["positions"] == 120 * GAME_ENTRIES


def test_positions_without_a_score_are_counted_or_filled(tmp_path):
    game = '[Result "1-0"]\n\n1. e4 {book} e5 {-0.30/10} 2. Nf3 {+0.25/12} 1-0\n'
    (tmp_path / "a.pgn").write_text(game)
    said = convert(tmp_path / "a.pgn", tmp_path / "a.binpack")
    assert "note: 1 " in said
    assert [row[2] for row in listing(tmp_path / "a.binpack")] == ["-30", "25"]
    convert(tmp_path / "a.pgn", tmp_path / "b.binpack", "--fill-score", 7, "--score-scale", 2)
    assert [row[2] for row in listing(tmp_path / "b.binpack")] == ["7", "-60", "50"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("in.binpack --output out.bin", "give --to "),
        ("in.binpack --output out.pgn --to pgn", "can be written are"),
        ("in.binpack --output out.plain.gz", "cannot be compressed"),
        ("in.binpack --output old.plain", "--force replaces it"),
        ("in.binpack --output link.binpack --force", "also an input"),
        (". --output in.binpack --force", "also an input"),
        ("in.binpack --output . --to bin --force", "regular file"),
        ("in.binpack --output out.vf --filter early_fen_skipping=9999", "gives no positions"),
        ("cut --output out.vf", f"cut: the chunk at byte {len(GAMES)}"),
        ("tile.h5 --output out.vf", "only positions are exported"),
        ("in.binpack", "--output FILE"),
        ("job.toml --shuffle", "a job has its settings in its file"),
    ],
)
def test_a_refusal_changes_nothing(tmp_path, arguments, message):
    (tmp_path / "in.binpack").write_bytes(GAMES)
    (tmp_path / "cut").write_bytes(GAMES + CHUNKS[0][:-1])
    (tmp_path / "old.plain").write_text("old")
    (tmp_path / "link.binpack").symlink_to("in.binpack")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert message in refuse("export", *arguments.split(), cwd=tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("flags", [[], ["--shuffle"]])
def test_a_full_disk_leaves_the_old_file(games, tmp_path, flags):
    output = tmp_path / "out/a.plain"
    command = ["export", games, "--output", output, "--force", *flags]
    succeed(*command, env=failing(COUNT_TO=tmp_path / "count"))
    output.write_text("old")
    # The last two calls are the rename and the folder's sync.
    for call in range(1, int((tmp_path / "count").read_text()) - 2):
        assert "No space left" in refuse(*command, env=failing(FULL_FROM=call))
        assert [path.read_text() for path in output.parent.iterdir()] == ["old"]

    # Not by preexec_fn, which would fork a process that has gRPC's threads.
    limited = ["prlimit", "--fsize=100001", PROGRAM, *command]
    result = subprocess.run(limited, capture_output=True, text=True, check=False)
    assert result.returncode == 1, result.stderr
    assert "File too large" in result.stderr
    assert [path.read_text() for path in output.parent.iterdir()] == ["old"]


def test_an_output_being_written_is_locked_and_an_interrupt_removes_it(games, tmp_path):
    (tmp_path / "a.binpack").write_bytes(GAMES * 1000)
    output, partial = tmp_path / "out/b.binpack", tmp_path / "out/.b.binpack.partial"
    command = [PROGRAM, "export", *[tmp_path / "a.binpack"] * 100, "--output", output]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: partial.exists() and partial.stat().st_size > 0)
            assert "another process" in refuse("export", games, "--output", output)
            assert partial.exists()
        finally:
            process.terminate()
    assert process.returncode == -signal.SIGTERM
    assert not list(output.parent.iterdir())
