"""Tells the user what a server is doing while a stream is slow to open."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable

from sparsefeed.v1 import stream_pb2

_INTERVAL = 10.0


class ProgressLog:
    """Logs a stream's first Progress at once, and later ones at most every ten seconds."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._logged_at: float | None = None

    def note(self, progress: stream_pb2.Progress) -> None:
        now = self._clock()
        if self._logged_at is None or now - self._logged_at >= _INTERVAL:
            self._logged_at = now
            # Only a warning shows in a program that has not configured logging.
            line = _escaped(f"{progress.activity}: {_amount(progress)}")
            logging.getLogger("sparsefeed").warning("sparsefeed: %s", line)


def _amount(progress: stream_pb2.Progress) -> str:
    """Such as "12.0 of 40.0 GB", or "300 files" where the total is not known."""
    counts = [progress.done, progress.total] if progress.total else [progress.done]
    if progress.unit != "bytes":
        return " of ".join(f"{count:,}" for count in counts) + f" {progress.unit}"
    unit, size = ("GB", 1e9) if max(counts) >= 1e9 else ("MB", 1e6)
    return " of ".join(f"{count / size:.1f}" for count in counts) + f" {unit}"


def _escaped(text: str) -> str:
    """A file's name must not be able to steer the terminal or forge a line."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
