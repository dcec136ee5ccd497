"""Private servers."""

import copy
import os
import pickle
import socket
import stat
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

import sparsefeed
from support.daemon import PROGRAM, status_of, wait_until
from support.games import GAMES, SCORED_ENTRIES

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
            sum(map(len, client.positions("link", features="HalfKP", cyclic=False)))
            == SCORED_ENTRIES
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
        shares = []
        for rank in ranks:
            print(file=rank.stdin, flush=True)
            shares.append(int(rank.stdout.readline()))
            rank.kill()
            rank.wait()
    finally:
        for rank in ranks:
            rank.kill()
    assert sum(shares) == 40 * SCORED_ENTRIES
    assert max(shares) - min(shares) <= 1
    wait_until(lambda: not folder_of(address).exists())


def test_a_server_that_cannot_start_says_why(tmp_path, monkeypatch):
    with pytest.raises(sparsefeed.UnavailableError, match=r"did not start.*workers is 0"):
        sparsefeed.local(tmp_path, workers=0)
    with pytest.raises(sparsefeed.NotFoundError, match="gone: no such folder"):
        sparsefeed.local(tmp_path / "gone")
    monkeypatch.setenv("SPARSEFEED_BIN", str(tmp_path / "gone"))
    with pytest.raises(sparsefeed.UnavailableError, match="not a program"):
        sparsefeed.local(tmp_path)


def test_a_client_made_before_its_job_moves_to_the_jobs_server(files, monkeypatch):
    with sparsefeed.local(files.parent) as early:
        alone = folder_of(early.address)
        stream = early.positions("*", features="HalfKP")
        monkeypatch.setenv("MASTER_PORT", str(files))
        with sparsefeed.local(files.parent) as late:
            assert early.status().keys() == {late.address} != {f"unix:{alone}/socket"}
        assert all(len(next(stream)) == 16384 for _ in range(100))
        del stream
        wait_until(lambda: not alone.exists())


@pytest.mark.parametrize("store", [pickle.dumps, copy.deepcopy])
def test_a_client_is_not_stored_with_its_credentials(client, store):
    with pytest.raises(sparsefeed.Error, match="Keep it out of checkpoints"):
        store(client)


@contextmanager
def joined(folder, *wrapper, **variables):
    """Joins a job's server as `local` does, and gives its address."""
    command = [*wrapper, PROGRAM, "join", "--job", folder, "--", "--root", folder]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=os.environ | variables, text=True, **pipes) as process:
        yield process.stdout.readline().strip()


def test_hosts_that_share_a_temporary_folder_get_a_server_each(tmp_path):
    host = ["unshare", "--map-root-user", "--uts", "sh", "-c", 'hostname "$0" && exec "$@"']
    if subprocess.run([*host, "a", "true"], check=False).returncode != 0:
        pytest.skip("a process cannot have its own host name here")
    with (
        joined(tmp_path, *host, "a") as first,
        joined(tmp_path, *host, "a") as second,
        joined(tmp_path, *host, "b") as elsewhere,
    ):
        assert first == second != elsewhere
        assert folder_of(first).parent == folder_of(elsewhere).parent


def cpus_of_threads(address):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(address.removeprefix("unix:"))
        server = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED)
    threads = Path(f"/proc/{server}/task").iterdir()
    return {frozenset(os.sched_getaffinity(int(thread.name))) for thread in threads}


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two CPUs")
def test_under_slurm_a_server_has_just_the_cpus_of_its_ranks(tmp_path):
    one, other = sorted(os.sched_getaffinity(0))[:2]
    job = {"SLURM_JOB_ID": "1", "SLURM_CPUS_ON_NODE": "2"}
    with joined(tmp_path, "taskset", "-c", str(one), **job) as address:
        assert cpus_of_threads(address) == {frozenset({one})}
        with joined(tmp_path, "taskset", "-c", str(other), **job):
            assert cpus_of_threads(address) == {frozenset({one, other})}
        with sparsefeed.connect(address) as client:
            assert status_of(client).workers == 2


def test_under_slurm_the_pool_is_no_larger_than_the_allocation(tmp_path, start_daemon):
    job = {"SLURM_JOB_ID": "1", "SLURM_CPUS_ON_NODE": "1"}
    with joined(tmp_path, **job) as private:
        for address in (private, start_daemon(env=job).address):
            with sparsefeed.connect(address) as client:
                assert status_of(client).workers == 1
