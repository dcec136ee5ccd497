import os
from contextlib import ExitStack
from pathlib import Path

import pytest

import sparsefeed
from support.daemon import PROGRAM, Daemon

os.environ["SPARSEFEED_BIN"] = str(PROGRAM)
# The suite may itself run inside a job, or beside a server, whose settings are not the tests'.
FOREIGN = (
    "RANK",
    "WORLD_SIZE",
    "LOCAL_RANK",
    "LOCAL_WORLD_SIZE",
    "NODE_RANK",
    "MASTER_",
    "SLURM_",
    "OMPI_",
    "PMI",
    "TORCHELASTIC_",
    "SPARSEFEED_",
)
for name in os.environ.keys() - {"SPARSEFEED_BIN", "SPARSEFEED_CPU", "SPARSEFEED_REFERENCE_DATA"}:
    if name.startswith(FOREIGN):
        del os.environ[name]


def pytest_addoption(parser):
    parser.addoption(
        "--no-shared-memory",
        action="store_true",
        help="servers share no memory, unless a test asks for it",
    )


@pytest.fixture(scope="session", autouse=True)
def transport(pytestconfig, tmp_path_factory):
    if not pytestconfig.getoption("no_shared_memory"):
        return
    os.environ["SPARSEFEED_SHARED_MEMORY"] = "0"
    # A private server takes no settings from the environment.
    program = tmp_path_factory.mktemp("bin") / "sparsefeed"
    program.write_text(f'#!/bin/sh\nexec "{PROGRAM}" "$@" --shared-memory 0\n')
    program.chmod(0o755)
    os.environ["SPARSEFEED_BIN"] = str(program)


@pytest.fixture(scope="session", autouse=True)
def own_disk_cache(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache-home"))


@pytest.fixture(scope="session")
def reference_data():
    folder = os.environ.get("SPARSEFEED_REFERENCE_DATA")
    if not folder:
        pytest.skip("SPARSEFEED_REFERENCE_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def reference_client(reference_data):
    with Daemon(reference_data) as daemon, sparsefeed.connect(daemon.address) as client:
        yield client


@pytest.fixture(scope="session")
def root(tmp_path_factory):
    """The folder that the shared daemon serves. pytest's `tmp_path` is inside it."""
    return tmp_path_factory.getbasetemp()


@pytest.fixture(scope="session")
def daemon(root):
    with Daemon(root) as daemon:
        yield daemon


@pytest.fixture
def client(daemon):
    with sparsefeed.connect(daemon.address, reconnect_timeout=0) as client:
        yield client


@pytest.fixture
def start_daemon(root):
    """Starts further daemons, by default on the same root, for the length of a test."""
    with ExitStack() as stack:
        yield lambda folder=root, **options: stack.enter_context(Daemon(folder, **options))
