"""How long a trainer waits for a stream's batches."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable

_REPORT_INTERVAL = 2.0
_WARNING_PERIOD = 30.0


class Waits:
    """Counts from the first batch on, for opening the files is no measure of the stream's pace.

    The reader's thread calls `begin` and `end`, and the receiving thread `due_report`.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._first_batch_at: float | None = None
        # The seconds waited, and the start of a wait under way. They change as one.
        self._waited: tuple[float, float | None] = (0.0, None)
        self._reported = 0.0
        self._period_start: tuple[float, float] | None = (0.0, 0.0)  # None once it has warned

    def begin(self) -> None:
        if self._first_batch_at is not None:
            self._waited = (self._waited[0], self._clock())

    def end(self) -> None:
        if self._first_batch_at is None:
            self._first_batch_at = self._clock()
        seconds, waited = self.totals()
        self._waited = (waited, None)
        if self._period_start and (period := seconds - self._period_start[0]) >= _WARNING_PERIOD:
            share = (waited - self._period_start[1]) / period
            self._period_start = None if share > 0.5 else (seconds, waited)
            if share > 0.5:
                logging.getLogger("sparsefeed").warning(
                    "sparsefeed: waited for batches %.0f %% of the last %.0f s; the server's "
                    "status says whether it or the network is too slow",
                    100 * share,
                    period,
                )

    def totals(self) -> tuple[float, float]:
        """The seconds since the first batch, and how many of them were spent waiting."""
        waited, since = self._waited
        now = self._clock()
        seconds = 0.0 if self._first_batch_at is None else now - self._first_batch_at
        return seconds, min(seconds, waited if since is None else waited + now - since)

    def due_report(self) -> tuple[float, float] | None:
        """The totals, if it is time to tell the servers again."""
        totals = self.totals()
        if totals[0] - self._reported < _REPORT_INTERVAL:
            return None
        self._reported = totals[0]
        return totals
