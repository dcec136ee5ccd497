import json
import subprocess

import sparsefeed
from support.daemon import PROGRAM, REPOSITORY, run
from support.games import GAMES
from support.trainer import fields, library_path


def make_checkout(folder, year, more=()):
    """The trainer's structures and its own built library."""
    names = [name for members in fields(year) for name, _ in members] + ["fen", "fens", *more]
    names += ["rank", "world_size"] if year == 2026 else []
    (folder / "data_loader").mkdir()
    entries = [f'("{name}", ctypes.c_int),' for name in names]
    (folder / "data_loader/_native.py").write_text("\n".join(entries[:9]) + " ".join(entries[9:20]))
    (folder / "data_loader/config.py").write_text("\n".join(entries[20:]))
    own = folder / ("build/Release" if year == 2026 else ".") / "libtraining_data_loader.so"
    own.parent.mkdir(parents=True, exist_ok=True)
    own.write_text("the trainer's own")
    return own


def test_installing_leaves_only_the_right_library_and_can_be_undone(tmp_path, year):
    own = make_checkout(tmp_path, year)
    for _ in range(2):
        assert f"installed the nnue-{year} library" in run("nnue-install", tmp_path).stdout
        (installed,) = tmp_path.rglob("*.so")
        assert installed.parent == (tmp_path / "build" if year == 2026 else tmp_path)
        assert installed.samefile(library_path(year))

    assert run("nnue-install", tmp_path, "--undo").returncode == 0
    assert list(tmp_path.rglob("*training_data_loader*")) == [own]
    assert own.read_text() == "the trainer's own"


def test_a_trainer_of_neither_generation_is_left_alone(tmp_path, year):
    assert "not a checkout of nnue-pytorch" in run("nnue-install", tmp_path).stderr
    own = make_checkout(tmp_path, year, more=["new_setting"])
    result = run("nnue-install", tmp_path)
    assert result.returncode == 1
    assert f"from nnue-{year} in: new_setting\n" in result.stderr
    assert list(tmp_path.rglob("*training_data_loader*")) == [own]


def test_the_installed_cpp_client_is_found_and_shares_states_with_python(client, daemon, tmp_path):
    prefix, build, games = (tmp_path / name for name in ("prefix", "build", "games"))
    games.write_bytes(GAMES)
    for command in (
        ["--install", PROGRAM.parents[1], "--prefix", prefix],
        [
            "-S",
            REPOSITORY / "examples/cpp",
            "-B",
            build,
            "-G",
            "Ninja",
            f"-DCMAKE_PREFIX_PATH={prefix}",
        ],
        ["--build", build],
    ):
        subprocess.run(["cmake", *command], check=True)

    keep = sparsefeed.Filter(random_fen_skipping=1)
    stream = client.positions(games, features="PP_3Wide+HalfKAv2_hm", filter=keep, batch_size=1000)
    resume = []
    for _ in range(2):
        command = [build / "stream_positions", daemon.address, games, *resume]
        *sums, state = subprocess.check_output(command, text=True).splitlines()
        assert sums == [str(next(stream).white_indices.sum()) for _ in range(3)]
        assert json.loads(state) == stream.state_dict()
        resume = [json.dumps(stream.state_dict())]


def test_an_installed_daemon_and_library_find_each_other(trainer, tmp_path, year):
    prefix, checkout = tmp_path / "prefix", tmp_path / "checkout"
    subprocess.run(["cmake", "--install", PROGRAM.parents[1], "--prefix", prefix], check=True)
    checkout.mkdir()
    make_checkout(checkout, year)
    subprocess.run([prefix / "bin/sparsefeed", "nnue-install", checkout], check=True)
    (link,) = checkout.rglob("*.so")
    assert link.resolve().parent == prefix / f"lib/sparsefeed/nnue-{year}"

    script = f"""
        from pathlib import Path
        stream = Loader({year}, "{link}").batches("HalfKP", ["games.binpack"])
        size = next(stream)["size"]
        children = Path(f"/proc/self/task/{{os.getpid()}}/children").read_text().split()
        give((size, [os.readlink(f"/proc/{{child}}/exe") for child in children]))
    """
    programs = [str(prefix / "bin/sparsefeed")]
    assert trainer(script, SPARSEFEED_BIN="").result() == (1000, programs)
