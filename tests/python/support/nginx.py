"""The real nginx, with the recipe in config/nginx.conf."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from support.certificates import Authority
from support.daemon import REPOSITORY, wait_until

PROGRAM = shutil.which("nginx", path=f"{Path(sys.executable).parent}:{os.environ['PATH']}")
TEMPORARY = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


class Nginx:
    """On loopback, in front of `target`. Each of `changes` replaces some text of the recipe."""

    def __init__(self, folder, target, changes=()):
        if PROGRAM is None:
            pytest.skip("nginx is not installed")
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        self.address = f"127.0.0.1:{self._port}"
        authority = Authority(folder, "authority")
        self.ca_file = authority.file
        authority.issue("feed")
        recipe = (REPOSITORY / "config/nginx.conf").read_text()
        places = [("127.0.0.1:7411", target), ("7443", self.address), ("/etc/nginx", str(folder))]
        for old, new in [*places, *changes]:
            assert old in recipe
            recipe = recipe.replace(old, new)
        paths = "".join(f"{kind}_temp_path {folder};" for kind in TEMPORARY)
        self._log, self._config = folder / "access.log", folder / "nginx.conf"
        self._config.write_text(
            f"daemon off; master_process off; pid {folder}/pid; error_log stderr; events {{}}\n"
            f"http {{ access_log {self._log}; {paths}\n{recipe} }}"
        )
        self.start()

    def start(self):
        self._process = subprocess.Popen([PROGRAM, "-e", "stderr", "-c", self._config])
        wait_until(self._answers)

    def streams_ended(self):
        return self._log.read_text().count("Feed/Stream")

    def close(self):
        self._process.kill()
        self._process.wait()

    def _answers(self):
        assert self._process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0
