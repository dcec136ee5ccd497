from contextlib import ExitStack, closing

import pytest

from support.daemon import run
from support.drivers import DRIVERS, Driver


@pytest.fixture(params=DRIVERS)
def language(request):
    return request.param


@pytest.fixture
def start_driver():
    with ExitStack() as stack:
        yield lambda *job, **options: stack.enter_context(closing(Driver(*job, **options)))


@pytest.fixture
def open_stream(start_driver, language):
    """Opens a stream with each client in turn."""
    return lambda *job, **options: start_driver(language, *job, **options).wait_until_open()


@pytest.fixture(scope="session")
def games(tmp_path_factory):
    """A folder with games-0.binpack to games-2.binpack."""
    folder = tmp_path_factory.mktemp("games")
    run("sample", folder, "--games", 200, "--files", 3, "--tiles", 0).check_returncode()
    return folder


@pytest.fixture(scope="session")
def unbroken(daemon, games):
    """More batches than a client's queue, its HTTP/2 window and the sockets' buffers hold."""
    with closing(Driver("rust", daemon.address, games / "*")) as stream:
        return stream.wait_until_open().take(45)
