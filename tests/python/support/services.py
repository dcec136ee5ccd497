"""A web server, a stand-in for the Hub and a real S3 server, on loopback, failing on command."""

import hashlib
import http.client
import json
import os
import re
import shutil
import socket
import ssl
import subprocess
import sys
import threading
from contextlib import closing, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, quote, unquote, urlsplit

import boto3
import botocore.config
import pytest

from support.daemon import wait_until

MINIO = shutil.which("minio", path=f"{Path(sys.executable).parent}:{os.environ['PATH']}")


@dataclass
class Request:
    method: str
    target: str
    headers: dict  # with names in lower case

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return {name: values[0] for name, values in parse_qs(urlsplit(self.target).query).items()}

    @property
    def range(self):
        found = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("range", ""))
        return found and range(int(found[1]), int(found[2] or 1 << 60) + 1)

    @property
    def is_transfer(self):
        """Whether it asks for a file's contents, and not just for a look at their start."""
        return bool(self.range) and self.range not in (range(1), range(1 << 16))


@dataclass
class Answer:
    status: int
    headers: dict = field(default_factory=dict)  # with names in lower case
    body: bytes = b""
    cut_at: int | None = None  # the body breaks off there
    stalls: bool = False  # and the socket stays open


def ranged(request, contents, headers):
    if not request.range:
        return Answer(200, headers, contents)
    start, stop = request.range.start, min(request.range.stop, len(contents))
    if start >= stop:
        return Answer(416)
    place = {"content-range": f"bytes {start}-{stop - 1}/{len(contents)}"}
    return Answer(206, headers | place, contents[start:stop])


class Site:
    """Serves `files`, by name. `fault(request, answer)` may return another answer."""

    def __init__(self, files, certificate=None):
        self.files = files
        self.fault = None
        self.requests = []
        self.sent = 0
        self.lock = threading.RLock()
        self._sockets = set()
        self._certificate = certificate
        self._port = 0
        self.start()

    def start(self):
        """Also after `close`, on the same port."""
        site = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_GET(self):
                site._handle(self)

            do_HEAD = do_GET  # noqa: N815

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 128

            def handle_error(self, *arguments):
                if not isinstance(sys.exc_info()[1], OSError):
                    super().handle_error(*arguments)

        self._server = Server(("127.0.0.1", self._port), Handler)
        self._port = self._server.server_port
        if self._certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*self._certificate)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if self._certificate else 'http'}://127.0.0.1:{self._port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()
        for connection in list(self._sockets):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def put(self, name, contents):
        self.files[name] = contents

    def transfers(self):
        return [request for request in self.requests if request.is_transfer]

    def _handle(self, handler):
        self._sockets.add(handler.connection)
        headers = {name.lower(): value for name, value in handler.headers.items()}
        request = Request(handler.command, handler.path, headers)
        with self.lock:
            self.requests.append(request)
        answer = self.answer(request)
        with self.lock:
            answer = (self.fault and self.fault(request, answer)) or answer
        handler.send_response_only(answer.status)
        for name, value in ({"content-length": len(answer.body)} | answer.headers).items():
            if value is not None:
                handler.send_header(name, value)
        handler.end_headers()
        if request.method == "HEAD":
            return
        handler.wfile.write(body := answer.body[: answer.cut_at])
        with self.lock:
            self.sent += len(body)
        if answer.stalls:
            handler.connection.recv(1)  # until the client hangs up
        handler.close_connection = answer.cut_at is not None


class Web(Site):
    """Its files are under /data, which is what the daemon's root names."""

    env = {}  # noqa: RUF012

    @property
    def root(self):
        return f"{self.url}/data"

    def patterns(self, names):
        return [f"{self.root}/{quote(name)}" for name in sorted(names)]

    def answer(self, request):
        contents = self.files.get(unquote(request.path).removeprefix("/data/"))
        if contents is None:
            return Answer(404)
        return ranged(request, contents, {"etag": f'"{hash(contents)}"'})


class _Store(Site):
    """Where the Hub's signed links lead. A link of an earlier `era` has expired."""

    era = 0

    def answer(self, request):
        if request.query.get("signature") != f"signed-{self.era}":
            return Answer(403)
        return ranged(request, self.files[request.path[1:]], {})


class Hub(Site):
    """The private repository team/data. Each `put` is a commit, and large files are in `store`."""

    TOKEN = "hf_secretOfTheTests"
    root = "hf://datasets/team/data"

    def __init__(self, files):
        self.store = _Store({})
        self.commits = {}
        self.branches = {}
        self._ids = {}
        super().__init__(files)
        self.env = {"HF_ENDPOINT": self.url, "HF_TOKEN": self.TOKEN}
        self._commit()

    def put(self, name, contents):
        super().put(name, contents)
        self._commit()

    def end(self):
        self.close()
        self.store.close()

    def _commit(self):
        commit = hashlib.sha1(str(len(self.commits)).encode()).hexdigest()
        self.commits[commit] = dict(sorted(self.files.items()))
        self.branches["main"] = commit

    def _entry(self, name, contents):
        if contents not in self._ids:
            git_id = hashlib.sha1(b"blob %d\0" % len(contents) + contents).hexdigest()
            self._ids[contents] = git_id, hashlib.sha256(contents).hexdigest()
        git_id, sha256 = self._ids[contents]
        entry = {"type": "file", "path": name, "size": len(contents), "oid": git_id}
        if len(contents) > 5000:
            self.store.files[sha256] = contents
            entry["oid"] = sha256[:40]  # git has only a pointer to it
            entry["lfs"] = {"oid": sha256, "size": len(contents), "pointerSize": 130}
        return entry

    def answer(self, request):
        def refusal(status, code):
            return Answer(status, {"x-error-code": code, "x-error-message": "Not for you"})

        if "/team/old-name/" in request.path:
            return Answer(307, {"location": request.target.replace("old-name", "data")})
        found = re.fullmatch(r"(?:/api)?/datasets/team/data/([\w-]+)/([^/]+)/?(.*)", request.path)
        if not found or request.headers.get("authorization") != f"Bearer {self.TOKEN}":
            return refusal(401, "RepoNotFound")
        action, revision, name = map(unquote, found.groups())
        commit = self.branches.get(revision, revision)
        if commit not in self.commits:
            return refusal(404, "RevisionNotFound")
        files = self.commits[commit]
        if action == "revision":
            return Answer(200, {}, json.dumps({"id": "team/data", "sha": commit}).encode())
        if action == "tree":
            return self._tree(request, files, name) or refusal(404, "EntryNotFound")
        if name not in files:
            return refusal(404, "EntryNotFound")
        entry = self._entry(name, files[name])
        headers = {"x-repo-commit": commit}
        if "lfs" in entry:
            sha256 = entry["lfs"]["oid"]
            headers["location"] = f"{self.store.url}/{sha256}?signature=signed-{self.store.era}"
            linked = {"x-linked-etag": f'"{sha256}"', "x-linked-size": entry["size"]}
            return Answer(302, headers | linked)
        if action == "resolve":
            location = f"/api/datasets/team/data/resolve-cache/{commit}/{quote(name)}"
            return Answer(307, {"location": location}, b"Temporary Redirect")
        return ranged(request, files[name], headers | {"etag": f'W/"{entry["oid"]}"'})

    def _tree(self, request, files, folder):
        prefix = f"{folder}/" if folder else ""
        is_deep = request.query.get("recursive", "").lower() == "true"
        entries = {}
        for name in (name for name in files if name.startswith(prefix)):
            first, slash, _ = name.removeprefix(prefix).partition("/")
            if slash:
                entries[first] = {"type": "directory", "path": prefix + first, "oid": "0" * 40}
            if is_deep or not slash:
                entries[name] = self._entry(name, files[name])
        start = int(request.query.get("cursor", 0))
        link = f'<{self.url}{request.path}?recursive={is_deep}&cursor={start + 1000}>; rel="next"'
        headers = {"link": link} if start + 1000 < len(entries) else {}
        page = list(entries.values())[start : start + 1000]
        return page and Answer(200, headers, json.dumps(page).encode())


class Minio:
    KEY_ID, SECRET = "keyIdOfTheTests", "secret/Of+TheTests"

    def __init__(self, folder, region="eu-north-1"):
        if MINIO is None:
            pytest.skip("minio is not installed; scripts/setup takes it from conda-forge")
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.region = region
        settings = {"ROOT_USER": self.KEY_ID, "ROOT_PASSWORD": self.SECRET, "SITE_REGION": region}
        settings |= {"BROWSER": "off", "UPDATE": "off", "DRIVE_SYNC": "off"}
        self._process = subprocess.Popen(
            [MINIO, "server", "--quiet", "--address", f"127.0.0.1:{self.port}", folder / "data"],
            env={"HOME": folder} | {f"MINIO_{name}": value for name, value in settings.items()},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        wait_until(self._is_ready, 60)
        self.client = self.connect("s3")
        self._buckets = 0

    def connect(self, service):
        return boto3.client(
            service,
            endpoint_url=f"http://127.0.0.1:{self.port}",
            region_name=self.region,
            aws_access_key_id=self.KEY_ID,
            aws_secret_access_key=self.SECRET,
            config=botocore.config.Config(proxies={}),
        )

    def new_bucket(self):
        self._buckets += 1
        self.client.create_bucket(Bucket=(name := f"bucket-{self._buckets}"))
        return name

    def forward(self, request):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request(request.method, request.target, headers=request.headers)
            response = connection.getresponse()
            headers = {name.lower(): value for name, value in response.getheaders()}
            headers.pop("transfer-encoding", None)
            if request.method == "GET":
                headers.pop("content-length", None)
            return Answer(response.status, headers, response.read())

    def close(self):
        self._process.kill()
        self._process.wait()

    def _is_ready(self):
        assert self._process.poll() is None
        with suppress(OSError):
            return self.forward(Request("GET", "/minio/health/cluster", {})).status == 200
        return False


class Bucket(Site):
    """Passes requests to a real S3 server as they are, so that one checks the signatures."""

    def __init__(self, minio, files):
        self.minio = minio
        self.name = minio.new_bucket()
        self.root = f"s3://{self.name}/data"
        super().__init__({})
        for name, contents in files.items():
            self.put(name, contents)
        self.env = {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_REGION": minio.region,
            "AWS_ACCESS_KEY_ID": minio.KEY_ID,
            "AWS_SECRET_ACCESS_KEY": minio.SECRET,
        }

    def put(self, name, contents, **options):
        super().put(name, contents)
        self.minio.client.put_object(Bucket=self.name, Key=f"data/{name}", Body=contents, **options)

    def answer(self, request):
        return self.minio.forward(request)
