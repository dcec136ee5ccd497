"""Compressed files of any size stream from the disk cache, whatever happens to it."""

import gzip
import shutil
import signal
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

import sparsefeed
from support.daemon import FAILING_WRITES, HANGING, peak_memory, run, status_of, wait_until
from support.games import GAMES, stems, take, zstd

MIB = 1 << 20
# Over the 16 MiB up to which a file is unpacked in memory. Its scores tell its blocks apart.
LARGE = stems([number // 40 for number in range(600_000)])


def scores(client, file, batches=3, **options):
    """Unshuffled, a file's order does not depend on its id."""
    options = {"features": "Chess768", "shuffle": False, "batch_size": 200_000} | options
    with client.positions(file, **options) as stream:
        return [next(stream).score.tobytes() for _ in range(batches)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    (folder / "a.binpack").write_bytes(LARGE)
    (folder / "a.binpack.zst").write_bytes(zstd(LARGE))
    (folder / "a.binpack.gz").write_bytes(gzip.compress(LARGE, 1))
    (folder / "frames.zst").write_bytes(zstd(LARGE[:MIB]) + zstd(LARGE[MIB:]))
    (folder / "long.zst").write_bytes(zstd(LARGE, "--long=31"))
    later = zstd(LARGE[MIB:], "--long=27")
    (folder / "long-later.zst").write_bytes(zstd(LARGE[:MIB]) + later)
    return folder


@pytest.fixture(scope="module")
def packed(folder):
    return folder / "a.binpack.zst"


@pytest.fixture(scope="module")
def expected(daemon, folder):
    with sparsefeed.connect(daemon.address) as client:
        return scores(client, folder / "a.binpack")


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


def entries(cache):
    return sorted(path for path in cache.glob("v1/*") if path.name != "locks")


def connect(daemon):
    return sparsefeed.connect(daemon.address, reconnect_timeout=0)


@pytest.mark.parametrize(
    "name", ["a.binpack.zst", "a.binpack.gz", "frames.zst", "long.zst", "long-later.zst"]
)
def test_a_file_and_its_compressed_copy_give_the_same_batches(
    start_daemon, folder, cache, expected, name
):
    with connect(start_daemon(cache_dir=cache, memory="512MiB")) as client:
        assert scores(client, folder / name) == expected
        shuffled = {"shuffle": True, "seed": 5, "batch_size": 1000}
        assert scores(client, folder / name, **shuffled) == scores(
            client, folder / "a.binpack", **shuffled
        )
    (entry,) = entries(cache)
    assert entry.name.startswith(name)


def test_a_small_file_needs_no_disk(start_daemon, tmp_path, cache):
    (tmp_path / "a.zst").write_bytes(zstd(GAMES))
    with connect(start_daemon(cache_dir=cache)) as client:
        assert take(client.positions(tmp_path / "a.zst", features="Chess768"), 1)
    assert not cache.exists()


def test_a_file_far_larger_than_the_budget_is_unpacked_within_it(start_daemon, tmp_path, cache):
    (tmp_path / "a.zst").write_bytes(zstd(LARGE) * 30)
    daemon = start_daemon(cache_dir=cache, memory="128MiB", workers=2, shared_memory=0)
    with connect(daemon) as client:
        scores(client, tmp_path / "a.zst", shuffle=True, batch_size=100, shuffle_window=1000)
    assert entries(cache)[0].stat().st_size > 512 * MIB
    assert peak_memory(daemon) < (128 + 2 * 32) * MIB
    shutil.rmtree(cache)


def test_two_daemons_share_one_copy(start_daemon, packed, cache, expected):
    def read(daemon):
        with connect(daemon) as client:
            return scores(client, packed)

    with ThreadPoolExecutor() as pool:
        daemons = [start_daemon(cache_dir=cache) for _ in range(2)]
        assert list(pool.map(read, daemons)) == [expected] * 2
    (entry,) = entries(cache)
    before = entry.stat()
    assert read(start_daemon(cache_dir=cache)) == expected
    assert (entry.stat().st_ino, entry.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


def test_a_kill_at_any_point_of_unpacking_leaves_nothing_that_misleads(
    start_daemon, packed, cache, expected
):
    survivor = start_daemon(cache_dir=cache)
    for kill_at in range(1, 100):
        shutil.rmtree(cache, ignore_errors=True)
        env = FAILING_WRITES | {"KILL_AT": str(kill_at)}
        ended = run("cache", "fill", packed, "--cache-dir", cache, env=env)
        with connect(survivor) as client:
            assert scores(client, packed) == expected, kill_at
            wait_until(lambda: status_of(client).streams == 0)
        assert len(entries(cache)) == 1
        if ended.returncode != -signal.SIGKILL:
            break
        survivor.stop()
        survivor.start()
    assert (ended.returncode, kill_at > 10) == (0, True)


def test_a_trainer_outlives_a_daemon_that_is_killed_while_it_unpacks(
    start_daemon, packed, cache, expected
):
    doomed = start_daemon(cache_dir=cache, env=FAILING_WRITES | {"KILL_AT": "8"})
    with ThreadPoolExecutor() as pool, sparsefeed.connect(doomed.address) as client:
        delivered = pool.submit(scores, client, packed)
        assert doomed.process.wait(30) == -signal.SIGKILL
        start_daemon(cache_dir=cache, listen=doomed.address)
        assert delivered.result() == expected


@pytest.mark.parametrize("full_from", [1, 3, 8])
def test_a_full_disk_ends_the_stream_with_that_cause(
    start_daemon, folder, packed, cache, expected, full_from
):
    daemon = start_daemon(cache_dir=cache, env=FAILING_WRITES | {"FULL_FROM": str(full_from)})
    with connect(daemon) as client:
        with pytest.raises(sparsefeed.Error, match=r"disk cache .*: No space left on device; free"):
            scores(client, packed)
        assert scores(client, folder / "a.binpack") == expected
    with connect(start_daemon(cache_dir=cache)) as client:
        assert scores(client, packed) == expected


def test_a_stream_goes_on_exactly_when_the_cache_is_deleted(start_daemon, packed, cache, expected):
    daemon = start_daemon(cache_dir=cache, memory="256MiB")
    with sparsefeed.connect(daemon.address) as client:
        options = {"features": "Chess768", "shuffle": False, "batch_size": 200_000, "prefetch": 1}
        stream = client.positions(packed, **options)
        delivered = [next(stream).score.tobytes()]
        shutil.rmtree(cache)
        delivered += [next(stream).score.tobytes() for _ in range(29)]
    assert delivered == expected * 10
    assert len(entries(cache)) == 1


def test_what_cannot_fit_is_refused_before_any_is_unpacked(start_daemon, tmp_path, cache):
    for name in "ab":
        (tmp_path / name).write_bytes(LARGE + (GAMES if name == "a" else b""))
        subprocess.run(["zstd", "-q", "-1", "--rm", tmp_path / name], check=True)
    with connect(start_daemon(cache_dir=cache, cache_size="30MiB")) as client:
        message = r"and 1 more: unpacked, they need at least 38\.9 MiB .* may hold 30\.0 MiB"
        with pytest.raises(sparsefeed.LimitError, match=message):
            scores(client, tmp_path / "*.zst")
    with connect(start_daemon(cache_dir=cache, cache_size="18MiB")) as client:
        message = r"b\.zst: it needs at least 19\.5 MiB .* may hold 18\.0 MiB; raise --cache-size"
        with pytest.raises(sparsefeed.LimitError, match=message):
            scores(client, tmp_path / "b.zst")
    wait_until(lambda: not entries(cache))


def test_many_files_that_cannot_fit_evict_nothing(start_daemon, packed, tmp_path, cache):
    (tmp_path / "large").write_bytes(LARGE)
    subprocess.run(["zstd", "-q", "-1", tmp_path / "large"], check=True)
    (tmp_path / "many").mkdir()
    for number in range(400):
        (tmp_path / f"many/{number}.zst").hardlink_to(tmp_path / "large.zst")
    run("cache", "fill", packed, "--cache-dir", cache).check_returncode()
    before = entries(cache)
    with connect(start_daemon(cache_dir=cache, cache_size="30MiB", workers=4)) as client:
        for _ in range(5):
            with pytest.raises(sparsefeed.LimitError, match="and 399 more: unpacked, they need"):
                scores(client, tmp_path / "many/*")
    assert entries(cache) == before


def test_a_failed_unpacking_keeps_nobody_waiting(start_daemon, packed, tmp_path, cache):
    (cut := tmp_path / "cut.zst").write_bytes(packed.read_bytes()[:-50])
    with connect(start_daemon(cache_dir=cache, workers=4)) as client:
        for _ in range(10):
            with pytest.raises(sparsefeed.DamageError, match="the zstd data breaks off"):
                scores(client, [cut, cut])


@pytest.mark.parametrize("filler", ["marks", "frames"])
def test_a_file_of_filler_is_refused(client, tmp_path, filler):
    skipped = b"\x50\x2a\x4d\x18" + (65 * MIB).to_bytes(4, "little")
    with (tmp_path / "a.zst").open("wb") as file:
        file.write(zstd(b"\xff\xfe" * (32 * MIB)) * 1000 if filler == "marks" else skipped)
        file.truncate(file.tell() + (filler == "frames") * 65 * MIB)
    with pytest.raises(sparsefeed.DamageError, match="little but byte-order marks or empty frames"):
        scores(client, tmp_path / "a.zst")


def test_a_file_that_unpacks_without_end_evicts_nothing_in_use(
    start_daemon, packed, tmp_path, cache, expected
):
    (tmp_path / "bomb.zst").write_bytes(zstd(GAMES) + zstd(bytes(64 * MIB)) * 10_000)
    first, second = (start_daemon(cache_dir=cache, cache_size="100MiB") for _ in range(2))
    with connect(first) as client, connect(second) as other:
        options = {"features": "Chess768", "shuffle": False, "batch_size": 200_000}
        stream = client.positions(packed, **options)
        (entry,) = entries(cache)
        for bomber in (client, other):
            with pytest.raises(sparsefeed.LimitError, match=r"bomb\.zst: .* may hold 100\.0 MiB"):
                scores(bomber, tmp_path / "bomb.zst")
        wait_until(lambda: entries(cache) == [entry])
        assert [next(stream).score.tobytes() for _ in range(30)] == expected * 10


def test_progress_is_in_the_client_the_log_and_the_status(start_daemon, tmp_path, cache, caplog):
    path = tmp_path / "a.gz"
    path.write_bytes(gzip.compress(LARGE, 0))
    (hang := tmp_path / "a.gz.hang").write_text(str(12 * MIB))
    daemon = start_daemon(cache_dir=cache, env=HANGING)
    with ThreadPoolExecutor() as pool, connect(daemon) as client:
        delivered = pool.submit(scores, client, path)
        try:
            wait_until(lambda: f"unpacking {path}" in caplog.text)
            wait_until(lambda: f"is opening: unpacking {path}" in daemon.log())
            assert f"unpacking {path}" in run("status", daemon.address).stdout
        finally:
            hang.unlink()
        assert len(delivered.result()) == 3


def test_a_private_server_takes_the_caches_variables(packed, cache, expected, monkeypatch):
    monkeypatch.setenv("SPARSEFEED_CACHE_DIR", str(cache))
    with sparsefeed.local(packed.parent) as client:
        assert scores(client, packed) == expected
    assert len(entries(cache)) == 1


class TestCommand:
    def test_fill_spares_a_daemon_the_unpacking(
        self, start_daemon, packed, tmp_path, cache, expected
    ):
        (tmp_path / "link.zst").symlink_to(packed)
        filled = run("cache", "fill", tmp_path / "link.zst", "--cache-dir", cache)
        assert filled.stdout.startswith(f"{cache}: 1 file, 19.5 MiB of at most ")
        daemon = start_daemon(cache_dir=cache, env=FAILING_WRITES | {"FULL_FROM": "1"})
        with connect(daemon) as client:
            assert scores(client, packed) == expected

    def test_a_filled_file_needs_no_memory_for_its_window(
        self, start_daemon, folder, cache, expected
    ):
        run("cache", "fill", folder / "long.zst", "--cache-dir", cache).check_returncode()
        with (
            connect(start_daemon(cache_dir=cache, memory="256MiB")) as client,
            ExitStack() as stack,
        ):
            while status_of(client).reserved_bytes < 130 * MIB:
                stack.enter_context(
                    client.positions(
                        folder / "a.binpack", features="Chess768", shuffle=False, batch_size=100_000
                    )
                )
            assert scores(client, folder / "long.zst") == expected

    def test_the_users_own_files_in_the_folder_are_left_alone(self, packed, cache):
        (cache / "v1").mkdir(parents=True)
        own = [cache / "v1" / name for name in ("games.binpack", "games.partial", "x.unpacked")]
        for path in own:
            path.write_bytes(LARGE)
        run("cache", "fill", packed, "--cache-dir", cache, "--cache-size=30MiB").check_returncode()
        assert run("cache", "clear", "--cache-dir", cache).stdout == f"{cache}: empty\n"
        assert entries(cache) == own

    def test_list_and_clear_tell_what_is_in_use(self, start_daemon, folder, packed, cache):
        def command(*words):
            return run("cache", *words, env={"SPARSEFEED_CACHE_DIR": str(cache)})

        assert command("list").stdout == f"{cache}: empty\n"
        command("fill", folder / "*.gz")
        with connect(start_daemon(cache_dir=cache)) as client:
            with client.positions(packed, features="Chess768"):
                lines = command("list").stdout.splitlines()[:-1]
                used = Counter(("in use" in line, ".zst." in line) for line in lines)
                assert used == {(True, True): 1, (False, False): 1}
                assert "running streams keep 1 file, 19.5 MiB" in command("clear").stderr
            wait_until(lambda: command("clear").stdout == f"{cache}: empty\n")

    def test_a_damaged_file_is_named(self, packed, tmp_path, cache):
        (tmp_path / "cut.zst").write_bytes(packed.read_bytes()[:-50])
        filled = run("cache", "fill", tmp_path / "cut.zst", "--cache-dir", cache)
        assert (filled.returncode, "cut.zst: the zstd data breaks off" in filled.stderr) == (
            1,
            True,
        )
        assert not entries(cache)
