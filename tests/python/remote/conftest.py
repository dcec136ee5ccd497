import os
from contextlib import ExitStack, closing

import pytest

import sparsefeed
from support.daemon import Daemon
from support.services import Bucket, Hub, Minio, Web


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    with closing(Minio(tmp_path_factory.mktemp("minio"))) as server:
        yield server


@pytest.fixture(autouse=True)
def no_outside(monkeypatch, tmp_path):
    """No test sees this machine's credentials, or can reach a real service."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "HF_", "HUGGING_FACE_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "HF_TOKEN_PATH", "NETRC"):
        monkeypatch.setenv(name, str(tmp_path / name))
    with closing(Web({})) as empty:
        monkeypatch.setenv("AWS_ENDPOINT_URL", empty.url)
        monkeypatch.setenv("HF_ENDPOINT", empty.url)
        yield


@pytest.fixture
def publish(request):
    """Puts files on a service of that kind, for the length of a test."""
    with ExitStack() as stack:

        def start(kind, files):
            if kind == "hub":
                service = Hub(dict(files))
                stack.callback(service.end)
                return service
            if kind == "s3":
                return stack.enter_context(closing(Bucket(request.getfixturevalue("minio"), files)))
            return stack.enter_context(closing(Web(dict(files))))

        yield start


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def serve(cache):
    """A daemon with the service as its root. Its `client` does not reconnect."""
    with ExitStack() as stack:

        def start(service, env=None, root=None, **flags):
            flags = {"cache_dir": cache, "fetch_timeout": 3} | flags
            daemon = Daemon(root or service.root, env=service.env | (env or {}), **flags)
            stack.enter_context(daemon)
            client = sparsefeed.connect(daemon.address, reconnect_timeout=0)
            daemon.client = stack.enter_context(client)
            return daemon

        yield start
