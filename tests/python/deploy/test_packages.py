"""What a user installs, run from outside the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import sparsefeed
from support.daemon import PROGRAM, REPOSITORY

BUILD = PROGRAM.parents[1]
CLIENT = REPOSITORY / "client/python"
LEFT_BY_BUILDS = shutil.ignore_patterns("build", "*.egg-info", "__pycache__")
OFFLINE = ("--quiet", "--no-index", "--no-deps", "--no-build-isolation")


def output(*command, **options):
    return subprocess.check_output(list(map(str, command)), text=True, **options)


def pip(*arguments):
    output(sys.executable, "-m", "pip", *arguments, *OFFLINE)


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def copy_from_repository(names, folder):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if (REPOSITORY / name).is_dir():
            shutil.copytree(REPOSITORY / name, folder / name, ignore=LEFT_BY_BUILDS)
        else:
            shutil.copy(REPOSITORY / name, folder / name)
    return folder


def assert_is_the_whole_client(site):
    (metadata,) = site.glob("*.dist-info")
    assert metadata.name == f"sparsefeed-{sparsefeed.__version__}.dist-info"
    assert set(site.iterdir()) == {metadata, site / "sparsefeed"}
    expected = {name for name in files_in(CLIENT / "sparsefeed") if "__pycache__" not in name}
    assert files_in(site / "sparsefeed") == expected


@pytest.fixture(scope="module")
def deb(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deb")
    output("cpack", "-B", folder, cwd=BUILD)
    (package,) = folder.glob("*.deb")
    return package


@pytest.fixture(scope="module")
def unpacked(deb):
    output("dpkg-deb", "--raw-extract", deb, deb.parent / "unpacked")
    return deb.parent / "unpacked"


def test_the_deb_states_its_version_and_libraries(deb):
    assert output("dpkg-deb", "--field", deb, "Version").strip() == sparsefeed.__version__
    depends = output("dpkg-deb", "--field", deb, "Depends")
    assert all(name in depends for name in ("libgrpc++", "libhdf5", "libprotobuf", "passwd"))
    assert "-dev" not in depends


def test_the_deb_is_the_install_tree_and_a_settings_file(unpacked, tmp_path):
    output("cmake", "--install", BUILD, "--prefix", "/usr", env=os.environ | {"DESTDIR": tmp_path})
    installed = files_in(tmp_path)
    assert installed >= {
        "usr/bin/sparsefeed",
        "usr/include/sparsefeed/client.h",
        "usr/lib/sparsefeed/nnue-2025/libtraining_data_loader.so",
        "usr/lib/sparsefeed/nnue-2026/libtraining_data_loader.so",
        "usr/lib/systemd/system/sparsefeed.service",
        "usr/share/doc/sparsefeed/config/cluster.toml",
        "usr/share/doc/sparsefeed/docs/server.md",
    }
    assert [name for name in installed if "sparsefeed" not in name] == []

    packaged = {name for name in files_in(unpacked) if not name.startswith("DEBIAN/")}
    assert packaged ^ installed == {"etc/sparsefeed/sparsefeed.toml"}
    assert (unpacked / "DEBIAN/conffiles").read_text() == "/etc/sparsefeed/sparsefeed.toml\n"


def test_systemd_finds_no_fault_in_the_unit(unpacked, tmp_path):
    # It wants to find the program, and looks only in the system's folders.
    unit = (unpacked / "usr/lib/systemd/system/sparsefeed.service").read_text()
    for command in ("config", "serve"):
        unit = unit.replace(f"=sparsefeed {command}", f"={unpacked}/usr/bin/sparsefeed {command}")
    (tmp_path / "sparsefeed.service").write_text(unit)
    verify = ("systemd-analyze", "verify", "--recursive-errors=no", tmp_path / "sparsefeed.service")
    assert output(*verify, stderr=subprocess.STDOUT) == ""


def test_the_deb_and_the_wheel_run_the_demo(unpacked, tmp_path):
    source = copy_from_repository(["client/python"], tmp_path / "source")
    pip("wheel", source / "client/python", "--wheel-dir", tmp_path)
    wheel = tmp_path / f"sparsefeed-{sparsefeed.__version__}-py3-none-any.whl"
    pip("install", wheel, "--no-compile", "--target", tmp_path / "site")
    assert_is_the_whole_client(tmp_path / "site")

    program = unpacked / "usr/bin/sparsefeed"
    output(program, "sample", tmp_path / "data", "--games", 100, "--tile-points", 5000)
    env = os.environ | {"SPARSEFEED_BIN": program, "PYTHONPATH": tmp_path / "site"}
    where = output(sys.executable, "-c", "import sparsefeed; print(sparsefeed.__file__)", env=env)
    assert Path(where).is_relative_to(tmp_path)
    said = output(sys.executable, REPOSITORY / "examples/demo.py", "data", cwd=tmp_path, env=env)
    assert "a resumed stream gives the same next batch: True" in said
    assert "cropped points a second" in said


def test_the_client_installs_from_the_repositorys_git_url(tmp_path):
    source = copy_from_repository(
        ["pyproject.toml", "client", "packaging", "src"], tmp_path / "source"
    )
    git = ("git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.org")
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message=test"]):
        output(*git, *arguments, stderr=subprocess.STDOUT)
    pip("install", f"git+{source.as_uri()}", "--no-compile", "--target", tmp_path / "site")
    assert_is_the_whole_client(tmp_path / "site")


def test_the_images_context_has_every_source_of_the_product():
    lines = (REPOSITORY / ".dockerignore").read_text().splitlines()
    context = {REPOSITORY / line[1:] for line in lines if line.startswith("!")}
    inputs = [
        BUILD / name for name in output("ninja", "-t", "inputs", "product", cwd=BUILD).split()
    ]
    sources = [path for path in inputs if REPOSITORY in path.parents and BUILD not in path.parents]
    assert REPOSITORY / "server/cli/main.cc" in sources
    assert [path for path in sources if context.isdisjoint([path, *path.parents])] == []
