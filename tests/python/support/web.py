import http.client
import re
from urllib.parse import urlsplit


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


def metrics_of(daemon):
    """By name and labels, without the prefix."""
    _, text = get(daemon.url + "/metrics")
    return {name: float(value) for name, value in re.findall(r"(?m)^sparsefeed_(.*) (\S+)$", text)}
