"""Opening a stream's files is work like any other: it takes turns, and ends with its client."""

import gzip
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

import sparsefeed
from support.daemon import HANGING, run, status_of, wait_until
from support.games import GAMES, take
from support.tiles import write_tile
from support.web import metrics_of

TRAINER = """
import sys, sparsefeed
client = sparsefeed.connect(sys.argv[1], reconnect_timeout=0)
kind, files, seed = sys.argv[2:]
options = {"features": "Chess768"} if kind == "positions" else {}
next(getattr(client, kind)(files, seed=int(seed), **options))
"""


def start_trainers(stack, daemon, kind, files, count):
    command = [sys.executable, "-c", TRAINER, daemon.address, kind, files]
    trainers = [
        stack.enter_context(subprocess.Popen([*command, str(seed)], stderr=subprocess.DEVNULL))
        for seed in range(count)
    ]
    for trainer in trainers:
        stack.callback(trainer.kill)
    return trainers


def bytes_read_by(daemon):
    return int(Path(f"/proc/{daemon.process.pid}/io").read_text().split()[1])


@pytest.fixture(scope="module")
def viriformat(tmp_path_factory):
    folder = tmp_path_factory.mktemp("viri")
    (folder / "a.binpack").write_bytes(GAMES)
    exported = run("export", folder / "a.binpack", "--output", folder / "a.vf")
    assert exported.returncode == 0, exported.stderr
    games = (folder / "a.vf").read_bytes()
    return games * ((8 << 20) // len(games))


@pytest.fixture(scope="module")
def tiles(tmp_path_factory):
    """They are dated back, for a file that has only just been written is never taken as known."""
    folder = tmp_path_factory.mktemp("tiles")
    first = write_tile(folder / "0000.h5", 0, counts=(60, 8, 2))
    for number in range(1, 1000):
        shutil.copy(first, folder / f"{number:04}.h5")
    for path in folder.iterdir():
        os.utime(path, (1e9, 1e9))
    return folder / "*.h5"


@pytest.mark.parametrize("byte", ["", 3 << 20])
@pytest.mark.parametrize("name", ["a.vf", "a.vf.gz"])
def test_four_ranks_on_a_hung_file_stop_neither_other_streams_nor_sigterm(
    start_daemon, files, viriformat, tmp_path, name, byte
):
    path = tmp_path / name
    path.write_bytes(gzip.compress(viriformat, 0) if name.endswith("gz") else viriformat)
    (tmp_path / f"{name}.hang").write_text(str(byte))
    daemon = start_daemon(env=HANGING, workers=2)
    with sparsefeed.connect(daemon.address) as client, ExitStack() as stack:
        start_trainers(stack, daemon, "positions", path, 4)
        wait_until(lambda: daemon.log().count(f"{name}: the filesystem does not answer") >= 4)
        assert len(take(client.positions(files, features="Chess768"), 20)) == 20
        daemon.process.terminate()
        assert daemon.process.wait(2) == 0


def test_opening_tiles_ends_when_its_clients_die(start_daemon, files, tiles):
    daemon = start_daemon(env=HANGING, workers=2, http_listen="127.0.0.1:0")
    (hang := tiles.with_name("0100.h5.hang")).touch()
    with sparsefeed.connect(daemon.address) as client, ExitStack() as stack:
        stack.callback(hang.unlink, missing_ok=True)
        trainers = start_trainers(stack, daemon, "tiles", tiles, 2)
        wait_until(lambda: daemon.log().count("0100.h5: the filesystem does not answer") >= 2)
        assert len(take(client.positions(files, features="Chess768"), 3)) == 3
        for trainer in trainers:
            trainer.kill()
        wait_until(lambda: status_of(client).streams == 0)
        before = bytes_read_by(daemon)
        hang.unlink()
        wait_until(lambda: metrics_of(daemon)["workers_stalled"] == 0)
        client.load_nag(tiles.with_name("0000.h5"))
        assert bytes_read_by(daemon) - before < 500 * tiles.with_name("0000.h5").stat().st_size


def test_damage_deep_in_a_text_file_is_placed_without_reading_up_to_it(start_daemon, tmp_path):
    sound = b"4k3/8/8/8/8/8/4P3/4K3 w - - 0 1 | 50 | 1.0\n" * 1_500_000
    options = {"features": "Chess768", "shuffle": False, "cyclic": False, "batch_size": 1 << 20}

    def bytes_read_for(text):
        (tmp_path / "a.txt").write_bytes(text)
        daemon = start_daemon()
        with sparsefeed.connect(daemon.address) as client:
            assert sum(map(len, client.positions(tmp_path / "a.txt", **options))) == 1_500_000
        return bytes_read_by(daemon)

    with pytest.warns(sparsefeed.DamageWarning, match=f"the line at byte {len(sound)}"):
        damaged = bytes_read_for(sound + b"4k3/8/8 w - - 0 1 | 50 | 1.0\n")
    assert damaged - bytes_read_for(sound) < len(sound) / 10


def test_a_second_seed_does_not_read_the_tiles_again(start_daemon, tiles):
    daemon = start_daemon()
    read = [bytes_read_by(daemon)]
    with sparsefeed.connect(daemon.address) as client:
        for seed in range(2):
            with client.tiles(tiles, seed=seed, prefetch=1) as stream:
                next(stream)
            read.append(bytes_read_by(daemon))
    assert read[2] - read[1] < (read[1] - read[0]) / 10


def test_replicas_read_each_tile_about_as_often_as_one_server(start_daemon, tiles):
    def bytes_for_a_pass(servers):
        daemons = [start_daemon(shared_memory=0) for _ in range(servers)]
        with sparsefeed.connect([daemon.address for daemon in daemons]) as client:
            assert sum(1 for _ in client.tiles(tiles, cyclic=False)) == 1000
        return sum(map(bytes_read_by, daemons))

    # Each replica opens all tiles once.
    assert bytes_for_a_pass(2) < 2 * bytes_for_a_pass(1)
