"""What a user installs, run from outside the checkout."""

import os
import shutil
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path

import pytest

import sparsefeed
from support.checkout import make_checkout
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


def git_url_of(names, folder):
    git = ("git", "-C", copy_from_repository(names, folder))
    git += ("-c", "user.name=test", "-c", "user.email=test@example.org")
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message=test"]):
        output(*git, *arguments, stderr=subprocess.STDOUT)
    return f"git+{folder.as_uri()}"


def assert_is_the_whole_client(site, *others):
    (metadata,) = site.glob("*.dist-info")
    assert metadata.name == f"sparsefeed-{sparsefeed.__version__}.dist-info"
    assert {path.name for path in site.iterdir()} == {metadata.name, "bin", "sparsefeed", *others}
    assert (site / "bin/sparsefeed-train").is_file()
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
        "usr/lib/sparsefeed/libpadding.so",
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
    url = git_url_of(["pyproject.toml", "client/python"], tmp_path / "source")
    site = tmp_path / "site"
    pip("install", f"{url}#subdirectory=client/python", "--no-compile", "--target", site)
    assert_is_the_whole_client(site)


@pytest.fixture(scope="module")
def product(tmp_path_factory):
    """What the root installs. CMake's share comes from the existing build, to compile nothing."""
    folder = tmp_path_factory.mktemp("product")
    url = git_url_of(["pyproject.toml", "client/python", "packaging"], folder / "source")
    site = folder / "site"
    pip("install", url, "--config-settings=wheel.cmake=false", "--no-compile", "--target", site)
    program = site / "sparsefeed_program"
    output("cmake", "--install", BUILD, "--component", "wheel", "--prefix", program)
    return site


def test_the_root_installs_the_client_the_program_and_the_drop_ins(product):
    assert_is_the_whole_client(product, "sparsefeed_program")
    assert files_in(product / "sparsefeed_program") == {
        "__init__.py",
        "bin/sparsefeed",
        "lib/sparsefeed/libpadding.so",
        "lib/sparsefeed/nnue-2025/libtraining_data_loader.so",
        "lib/sparsefeed/nnue-2026/libtraining_data_loader.so",
    }


def test_both_wheels_ask_for_the_same(product, tmp_path):
    source = copy_from_repository(["client/python"], tmp_path / "source")
    pip("install", source / "client/python", "--target", tmp_path / "site")

    def demands(site):
        (installed,) = distributions(path=[str(site)])
        return installed.metadata["Requires-Python"], sorted(installed.requires)

    assert demands(product) == demands(tmp_path / "site")


def test_the_command_and_local_run_the_wheels_program(product, tmp_path):
    env = {"PYTHONPATH": product, "PYTHONDONTWRITEBYTECODE": "1", "PATH": ""}
    assert sparsefeed.__version__ in output(product / "bin/sparsefeed", "--version", env=env)
    script = """
import os, pathlib, sparsefeed
with sparsefeed.local("."):
    child = pathlib.Path(f"/proc/self/task/{os.getpid()}/children").read_text().strip()
    print(os.readlink(f"/proc/{child}/exe"))
"""
    program = output(sys.executable, "-c", script, env=env, cwd=tmp_path)
    assert program == f"{product}/sparsefeed_program/bin/sparsefeed\n"


def test_nnue_install_links_to_the_libraries_that_a_wheel_bundles(product, tmp_path):
    shutil.copytree(product / "sparsefeed_program", tmp_path / "sparsefeed_program")
    (tmp_path / "sparsefeed.libs").mkdir()
    (checkout := tmp_path / "checkout").mkdir()
    make_checkout(checkout, 2026)
    install = (tmp_path / "sparsefeed_program/bin/sparsefeed", "nnue-install", checkout)
    link = checkout / "build/sparsefeed-libraries.link"
    for _ in range(2):
        output(*install)
        assert link.readlink() == tmp_path / "sparsefeed.libs"
    output(*install, "--undo")
    assert not link.is_symlink()


def test_a_source_install_names_the_missing_libraries_and_the_ways_out(tmp_path):
    names = ["pyproject.toml", "CMakeLists.txt", "cmake", "client/python", "packaging"]
    hidden = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("spdlog", "CLI11")]
    with pytest.raises(subprocess.CalledProcessError) as failure:
        output(
            *(sys.executable, "-m", "pip", "wheel", copy_from_repository(names, tmp_path)),
            *OFFLINE,
            env=os.environ | {"CMAKE_ARGS": " ".join(hidden)},
            stderr=subprocess.STDOUT,
        )
    assert "missing or too old: CLI11, spdlog\n" in failure.value.output
    assert "apt-get install libcli11-dev libspdlog-dev\n" in failure.value.output
    assert "pip install ./client/python" in failure.value.output


def test_local_without_a_program_says_how_to_install_one(tmp_path, monkeypatch):
    monkeypatch.delenv("SPARSEFEED_BIN")
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(sys, "executable", "/my env/python")
    command = "scripts/wheel && '/my env/python' -m pip install"
    with pytest.raises(sparsefeed.UnavailableError, match=command):
        sparsefeed.local(tmp_path)


def test_the_images_context_has_every_source_of_the_product():
    lines = (REPOSITORY / ".dockerignore").read_text().splitlines()
    context = {REPOSITORY / line[1:] for line in lines if line.startswith("!")}
    inputs = [
        BUILD / name for name in output("ninja", "-t", "inputs", "product", cwd=BUILD).split()
    ]
    sources = [path for path in inputs if REPOSITORY in path.parents and BUILD not in path.parents]
    assert REPOSITORY / "server/cli/main.cc" in sources
    assert [path for path in sources if context.isdisjoint([path, *path.parents])] == []
