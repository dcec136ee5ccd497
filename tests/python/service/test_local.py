"""Private servers, and finding one's rank."""

import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

import sparsefeed
from support.daemon import wait_until
from support.games import GAME_ENTRIES, GAMES

RANK = """
import sys, sparsefeed
client = sparsefeed.local(sys.argv[1])
print(client.address, flush=True)
for line in sys.stdin:
    print(sum(map(len, client.positions("*", features="HalfKP", cyclic=False))), flush=True)
"""


def folder_of(address):
    return Path(address.removeprefix("unix:")).parent


def test_a_private_server_is_closed_to_others_follows_symlinks_and_ends(tmp_path):
    (tmp_path / "elsewhere").write_bytes(GAMES)
    (tmp_path / "data").mkdir()
    (tmp_path / "data/link").symlink_to(tmp_path / "elsewhere")
    with sparsefeed.local(tmp_path / "data", workers=1, memory="64MiB") as client:
        folder = folder_of(client.address)
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        assert (
            sum(map(len, client.positions("link", features="HalfKP", cyclic=False))) == GAME_ENTRIES
        )
    wait_until(lambda: not folder.exists())
    with pytest.raises(sparsefeed.Error, match="the client is closed"):
        client.status()


def test_a_stream_outlives_a_client_that_nobody_kept(files):
    stream = sparsefeed.local(files.parent).positions("*", features="HalfKP")
    assert all(len(next(stream)) == 16384 for _ in range(100))


def test_the_ranks_of_a_job_share_a_server_that_ends_with_the_last(files):
    def start(rank):
        job = {"RANK": str(rank), "WORLD_SIZE": "3", "TORCHELASTIC_RUN_ID": str(files)}
        command = [sys.executable, "-c", RANK, files.parent]
        return subprocess.Popen(
            command, env=os.environ | job, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    ranks = [start(rank) for rank in range(3)]
    try:
        (address,) = {rank.stdout.readline().strip() for rank in ranks}
        for rank in ranks:
            print(file=rank.stdin, flush=True)
            assert int(rank.stdout.readline()) == 40 * GAME_ENTRIES // 3
            rank.kill()
            rank.wait()
    finally:
        for rank in ranks:
            rank.kill()
    wait_until(lambda: not folder_of(address).exists())


def test_a_server_that_cannot_start_says_why(tmp_path, monkeypatch):
    with pytest.raises(sparsefeed.UnavailableError, match=r"did not start.*workers is 0"):
        sparsefeed.local(tmp_path, workers=0)
    with pytest.raises(sparsefeed.NotFoundError, match="gone: no such folder"):
        sparsefeed.local(tmp_path / "gone")
    monkeypatch.setenv("SPARSEFEED_BIN", str(tmp_path / "gone"))
    with pytest.raises(sparsefeed.UnavailableError, match="not a program"):
        sparsefeed.local(tmp_path)


@pytest.mark.parametrize(
    ("variables", "given", "expected"),
    [
        ({"RANK": "2", "WORLD_SIZE": "4"}, {}, "rank 2 of 4"),
        ({"RANK": "2", "WORLD_SIZE": "4"}, {"world_size": 1}, "rank 0 of 1"),
        ({"RANK": "2", "WORLD_SIZE": "4"}, {"rank": 0, "world_size": 2}, "rank 0 of 2"),
        ({"OMPI_COMM_WORLD_RANK": "1", "OMPI_COMM_WORLD_SIZE": "3"}, {}, "rank 1 of 3"),
        ({"SLURM_PROCID": "5", "SLURM_STEP_NUM_TASKS": "8"}, {}, "rank 5 of 8"),
        ({"SLURM_PROCID": "0", "SLURM_NTASKS": "8"}, {}, "rank 0 of 1"),
        (
            {"RANK": "0", "WORLD_SIZE": "1", "SLURM_PROCID": "5", "SLURM_STEP_NUM_TASKS": "8"},
            {},
            "rank 0 of 1",
        ),
    ],
)
def test_the_rank_comes_from_the_launcher_unless_given(
    client, files, monkeypatch, variables, given, expected
):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert expected in repr(client.positions(files, features="HalfKP", **given))


def test_a_world_size_without_a_rank_is_not_guessed_at(client, files, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "4")
    with pytest.raises(sparsefeed.InvalidArgumentError, match="after init_process_group"):
        client.positions(files, features="HalfKP")
