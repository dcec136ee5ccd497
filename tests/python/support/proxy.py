import socket
import threading
import time
from contextlib import suppress


class Proxy:
    """Forwards loopback TCP, and can fail the connections that it has as a network would."""

    def __init__(self, target, *, record=False, bytes_per_second=None):
        host, port = target.rsplit(":", 1)
        self._target = (host, int(port))
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.forwarded = 0
        self._bytes_per_second = bytes_per_second
        self.seen = bytearray() if record else None
        self._sockets = []
        self._silenced = set()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        for end in self._sockets:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def silence(self):
        """Nothing gets through any more, not even the news that the other side has closed."""
        self._silenced.update(self._sockets)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._sockets.append(self._listener)
        self.cut()
        for end in self._sockets:
            end.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                far = socket.create_connection(self._target)
                self._sockets += [near, far]
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._forward, args=ends, daemon=True).start()

    def _forward(self, source, sink):
        with suppress(OSError):
            while (data := source.recv(1 << 16)) and source not in self._silenced:
                self.forwarded += len(data)
                if self.seen is not None:
                    self.seen += data
                if self._bytes_per_second:
                    time.sleep(len(data) / self._bytes_per_second)
                sink.sendall(data)
            if source not in self._silenced:
                sink.shutdown(socket.SHUT_WR)
