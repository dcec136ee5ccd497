"""Uses an installed sparsefeed as its manual says. scripts/test-wheel runs it, in bare roots too.

Its argument is a folder that has torch.
"""

import os
import re
import shutil
import socket
import struct
import subprocess
import sys
import tarfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

import sparsefeed
from sparsefeed._positions import native_padding

REPOSITORY = Path(__file__).resolve().parents[2]
sys.path.append(str(REPOSITORY / "tests/python"))

from support.checkout import make_checkout  # noqa: E402
from support.daemon import wait_until  # noqa: E402

OTHER_LIBRARIES = """
import ctypes
ctypes.CDLL("libstdc++.so.6", ctypes.RTLD_GLOBAL)
import grpc, sparsefeed, torch
assert torch.ones(9).sum() == 9
"""
LOAD_DROP_IN = """
from support.trainer import Loader
loader = Loader({year}, "{library}")
"""
SUM_SCORES = """
batches = loader.batches("HalfKAv2_hm", ["data/t80/games.binpack"], cyclic=False)
print(sum(int(abs(batch["score"]).astype(int).sum()) for batch in batches))
"""


def output(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True, timeout=600)


def python(code: str) -> str:
    return output(sys.executable, "-c", code)


@contextmanager
def server(*flags: str) -> Iterator[int]:
    """Gives its process id."""

    def listens() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", 7411)) == 0

    with subprocess.Popen(["sparsefeed", "serve", "--root", "data", *flags]) as process:
        try:
            wait_until(listens)
            yield process.pid
        finally:
            process.terminate()
    assert process.returncode == 0


def check_commands() -> None:
    assert Path(sparsefeed.__file__).is_relative_to(sys.prefix)
    assert not any(map(shutil.which, ("cc", "c++", "gcc", "g++")))
    assert sparsefeed.__version__ in output("sparsefeed", "--version")
    assert native_padding.kernel() is not None
    assert "train.py" in output("sparsefeed-train", "--help")
    output("sparsefeed", "sample", "data", "--games", "500", "--tile-points", "5000")
    Path("data/t80").mkdir()
    shutil.copy(next(Path("data").glob("*.binpack")), "data/t80/games.binpack")


def check_readme_example() -> None:
    (example,) = re.findall(r"```python\n(.*?)```", (REPOSITORY / "README.md").read_text(), re.S)
    code = example.replace('"cuda"', '"cpu"') + "        break\nprint(len(score), len(state) > 0)"
    with server():
        assert python(code) == "16384 True\n"


def check_private_server_and_tiles() -> None:
    said = output(sys.executable, REPOSITORY / "examples/demo.py", "data")
    assert "a resumed stream gives the same next batch: True" in said
    assert "cropped points a second" in said


def check_tls() -> None:
    Path("token").write_text(output("sparsefeed", "token", "add", "alice", "--dir", "secrets"))
    with (
        server("--client-tokens-file", "secrets/client-tokens"),
        sparsefeed.connect("127.0.0.1:7411", token_file="token") as client,
    ):
        assert len(next(client.positions("t80/*", features="HalfKP", batch_size=10))) == 10


def check_fetching_and_unpacking() -> None:
    Path("game.pgn").write_text('[Result "1-0"]\n\n1. e4 {+0.30/9} e5 {-0.25/9} 1-0\n')
    with tarfile.open("data/games.tar.bz2", "w:bz2") as archive:
        archive.add("game.pgn")
    with ThreadingHTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler) as web:
        threading.Thread(target=web.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{web.server_port}/data/games.tar.bz2"
        fetched = output("sparsefeed", "dump", url, "--cache-dir", "cache")
        web.shutdown()
    assert fetched == output("sparsefeed", "dump", "game.pgn")
    assert "e7e5" in fetched


def check_reset_connections() -> None:
    """The wheel's gRPC is newer than Debian's, and is handed its connections in another way."""
    with server() as pid, sparsefeed.connect("127.0.0.1:7411"):
        descriptors = Path(f"/proc/{pid}/fd")
        before = len([*descriptors.iterdir()])
        for _ in range(3000):
            with socket.create_connection(("127.0.0.1", 7411)) as probe:
                probe.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        sparsefeed.connect("127.0.0.1:7411").close()  # it is accepted after all those
        wait_until(lambda: len([*descriptors.iterdir()]) <= before)


def check_drop_in() -> None:
    with sparsefeed.local("data") as client:
        keep_all = sparsefeed.Filter.keep_all()
        stream = client.positions("t80/*", features="HalfKP", filter=keep_all, cyclic=False)
        scores = [abs(batch.score).astype(int) for batch in stream]
    expected = sum(int(each[each != 32002].sum()) for each in scores)
    for year in (2025, 2026):
        (checkout := Path(f"nnue-pytorch-{year}")).mkdir()
        make_checkout(checkout, year)
        output("sparsefeed", "nnue-install", checkout)
        (library,) = checkout.rglob("libtraining_data_loader.so")
        load = LOAD_DROP_IN.format(year=year, library=library)
        for start in (OTHER_LIBRARIES + load, load + OTHER_LIBRARIES):
            assert int(python(start + SUM_SCORES)) == expected
        output("sparsefeed", "nnue-install", checkout, "--undo")
        assert not any(path.is_symlink() for path in checkout.rglob("*"))


def main(torch: str) -> None:
    os.environ["PYTHONPATH"] = f"{torch}:{REPOSITORY}/tests/python"
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["PYTHONPYCACHEPREFIX"] = f"{folder}/bytecode"  # torch's folder is read-only
        for check in (
            check_commands,
            check_readme_example,
            check_private_server_and_tiles,
            check_tls,
            check_fetching_and_unpacking,
            check_reset_connections,
            check_drop_in,
        ):
            check()
            print(f"passed: {check.__name__}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
