import gzip
import hashlib
import signal
import socket

import pytest

import sparsefeed
from support.daemon import run
from support.games import CHUNKS, GAME_ENTRIES, GAMES


def without_move_numbers(listing):
    """The trainer's own library prints those wrongly."""
    rows = (line.split("\t") for line in listing.splitlines())
    return [(fen.rsplit(" ", 1)[0], *rest) for fen, *rest in rows]


class TestDump:
    def test_every_reference_file_gives_its_listing(self, reference_data):
        paths = [
            path
            for path in reference_data.glob("chess/*.bin*")
            if path.suffix in {".bin", ".binpack"} and path.stem != "small"
        ]
        assert len(paths) >= 7
        for path in paths:
            (listing,) = path.parent.glob(path.name + ".expected.tsv*")
            data = listing.read_bytes()
            expected = (gzip.decompress(data) if listing.suffix == ".gz" else data).decode()
            assert without_move_numbers(run("dump", path).stdout) == without_move_numbers(
                expected
            ), path

    def test_the_large_reference_file_gives_its_hash(self, reference_data):
        listing = run("dump", reference_data / "chess/small.binpack").stdout
        assert (
            hashlib.sha256(listing.encode()).hexdigest()
            == "ef308c62699209408a7d4fa579343f47aa888a8bbe5fcf3c6405b2043b75c21b"
        )

    def test_damage_stops_it_unless_told_otherwise(self, tmp_path):
        (tmp_path / "cut").write_bytes(GAMES + CHUNKS[0][:-1])
        stopped, warned = (
            run("dump", tmp_path / "cut"),
            run("dump", tmp_path / "cut", "--on-damage", "warn"),
        )
        assert (stopped.returncode, warned.returncode) == (1, 0)
        assert len(warned.stdout.splitlines()) == GAME_ENTRIES
        for result in (stopped, warned):
            assert f"cut: the chunk at byte {len(GAMES)} needs" in result.stderr

    def test_a_missing_file_is_named(self, tmp_path):
        result = run("dump", tmp_path / "gone")
        assert result.returncode == 1
        assert "gone: cannot open: No such file" in result.stderr


def test_sample_games_depend_on_the_seed_alone(tmp_path):
    def games(name, *flags):
        assert run("sample", tmp_path / name, "--games", 30, *flags).returncode == 0
        return [run("dump", path).stdout for path in sorted((tmp_path / name).glob("*.binpack"))]

    whole = games("a", "--files", 1)
    assert whole[0].count("\t0\t") >= 30
    assert "".join(games("b", "--files", 3)) == whole[0]
    assert games("c", "--files", 1, "--seed", 1) != whole


class TestServe:
    @pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
    def test_a_signal_stops_it_cleanly_under_load(self, start_daemon, tmp_path, how):
        (tmp_path / "games").write_bytes(GAMES)
        daemon = start_daemon(listen=f"unix:{tmp_path}/s")
        with sparsefeed.connect(daemon.address, reconnect_timeout=0) as client:
            stream = client.positions(tmp_path / "games", features="HalfKP")
            next(stream)
            assert daemon.stop(how) == 0
            assert not (tmp_path / "s").exists()
            with pytest.raises(sparsefeed.UnavailableError):
                list(stream)

    @pytest.mark.parametrize("listen", ["127.0.0.1:0", "unix:{}/s"])
    def test_an_address_in_use_is_refused(self, start_daemon, tmp_path, listen):
        daemon = start_daemon(listen=listen.format(tmp_path))
        second = run("serve", "--root", tmp_path, "--listen", daemon.address, timeout=30)
        assert second.returncode == 1
        assert f"cannot listen on {daemon.address}" in second.stderr
        sparsefeed.connect(daemon.address).close()

    def test_the_socket_of_a_killed_server_is_reused(self, start_daemon, tmp_path):
        daemon = start_daemon(listen=f"unix:{tmp_path}/s")
        daemon.kill()
        daemon.start()
        sparsefeed.connect(daemon.address).close()

    @pytest.mark.parametrize(
        ("flags", "message"),
        [
            (["--listen", "0.0.0.0:0"], "add --insecure"),
            (["--listen", "7411"], "give HOST:PORT or unix:PATH"),
            (["--listen", "unix:no/such/folder"], "its folder does not exist"),
            (["--root", "no-such-folder"], "no-such-folder: cannot use it as a root"),
            (["--workers", "0"], "workers is 0"),
            (["--memory", "512"], "give a unit"),
            (["--wrokers", "2"], "--wrokers"),
        ],
    )
    def test_a_bad_flag_is_named(self, tmp_path, flags, message):
        result = run("serve", "--root", tmp_path, *flags, cwd=tmp_path, timeout=30)
        assert result.returncode in {1, 2}
        assert message in result.stderr

    def test_an_unknown_cpu_level_is_refused(self, tmp_path):
        result = run("serve", "--root", tmp_path, env={"SPARSEFEED_CPU": "avx"}, timeout=30)
        assert "SPARSEFEED_CPU is 'avx'; use portable, avx2 or avx512" in result.stderr


def test_no_server_at_the_address(tmp_path):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{reserved.getsockname()[1]}", f"unix:{tmp_path}/none"):
            with pytest.raises(ConnectionError, match=f"no sparsefeed server answers at {address}"):
                sparsefeed.connect(address)
    with pytest.raises(sparsefeed.InvalidArgumentError, match="neither HOST:PORT nor unix:PATH"):
        sparsefeed.connect("localhost")
