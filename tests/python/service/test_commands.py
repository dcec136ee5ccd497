import signal
import socket

import pytest

import sparsefeed
from support.daemon import run
from support.games import GAMES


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
