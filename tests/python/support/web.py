import http.client
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest


def get(url, headers=None, *, context=None, method="GET"):
    """The status and the body."""
    parts = urlsplit(url)
    if parts.scheme == "https":
        connection = http.client.HTTPSConnection(parts.netloc, timeout=30, context=context)
    else:
        connection = http.client.HTTPConnection(parts.netloc, timeout=30)
    try:
        connection.request(method, parts.path, headers=headers or {})
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


def samples_in(text):
    """By name and labels, without the prefix."""
    return {name: float(value) for name, value in re.findall(r"(?m)^sparsefeed_(.*) (\S+)$", text)}


def metrics_of(daemon):
    return samples_in(get(daemon.url + "/metrics")[1])


def promtool(*arguments, **options):
    """What it prints. It must succeed."""
    program = shutil.which("promtool", path=f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    if program is None:
        pytest.skip("promtool is not installed")
    result = subprocess.run(
        [program, *arguments], capture_output=True, text=True, check=False, **options
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr
