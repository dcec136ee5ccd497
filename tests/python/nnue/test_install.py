import json
import os
import shutil
import subprocess
import time

import pytest

import sparsefeed
from support.checkout import declare, make_checkout
from support.daemon import PROGRAM, REPOSITORY, run
from support.games import GAMES
from support.jobs import refuse, succeed
from support.trainer import library_path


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


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ("NUM_INPUTS = 60720", "Full_Threats has 60720 inputs and ours has 59808"),
        ("NUM_SQ = 64\nNUM_INPUTS = 79856 + 704 * NUM_SQ // 2", "has 102384 inputs"),
        ("NUM_INPUTS = count_threats()", "has an unknown number of inputs"),
    ],
)
def test_a_trainer_whose_features_have_other_sizes_is_left_alone(tmp_path, year, sizes, message):
    own = make_checkout(tmp_path, year)
    declare(tmp_path, year, "Full_Threats", sizes)
    assert message in refuse("nnue-install", tmp_path)
    assert list(tmp_path.rglob("*training_data_loader*")) == [own]


def test_a_trainer_with_other_features_is_installed_with_a_features_file(trainer, tmp_path, year):
    checkout = tmp_path / "checkout"
    checkout.mkdir()
    own = make_checkout(checkout, year)
    declare(checkout, year, "Full_Threats", "NUM_INPUTS = 220")
    assert "SPARSEFEED_FEATURES" in refuse("nnue-install", checkout)
    named = os.environ | {"SPARSEFEED_FEATURES": "tests/data/version-1.features"}
    assert "gets the 220 inputs" in run("nnue-install", checkout, env=named, cwd=REPOSITORY).stdout

    # Training without the variable must not fall back on our Full_Threats.
    (link,) = checkout.rglob("*.so")
    load = f'import ctypes; ctypes.CDLL("./{link.relative_to(tmp_path)}")'
    script = """
        os.chdir("checkout")
        give(next(loader.batches("Full_Threats", ["../games.binpack"]))["num_inputs"])
    """
    assert trainer(script, before=load).result() == 220
    succeed("nnue-install", checkout, "--undo")
    assert [*checkout.rglob("*.link"), *checkout.rglob("*.so")] == [own]


@pytest.mark.parametrize("name", ["training_data_loader.cpp", "data_loader/renamed.cpp"])
def test_the_indices_are_compared_with_those_of_the_trainers_own_loader(tmp_path, year, name):
    own = make_checkout(tmp_path, year)
    source = tmp_path / name
    source.write_text("// a later version")
    assert "build the trainer's own loader" in refuse("nnue-install", tmp_path)

    # The other generation numbers this set in another way.
    shutil.copy(library_path(2025 + 2026 - year), own)
    assert "gives other indices for HalfKAv2_hm" in refuse("nnue-install", tmp_path)
    assert not own.is_symlink()

    shutil.copy(library_path(year), own)
    for _ in range(2):
        assert "installed" in succeed("nnue-install", tmp_path).stdout
    os.utime(source, (time.time() + 60,) * 2)
    assert "build the trainer's own loader" in refuse("nnue-install", tmp_path)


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
