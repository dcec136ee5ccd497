from __future__ import annotations

from typing import Any
from weakref import WeakKeyDictionary

from sparsefeed._base.errors import MismatchError
from sparsefeed._streams.stream import Stream

_RELEASE_1 = "release 1"


class Release1Parts:
    """Keeps a run that release 1 began from validating on what it trains on.

    That release had other parts, and a validation stream is as a rule opened anew, without a state.
    So once a part of some files has been resumed with its defaults, their new streams get them too.
    """

    def __init__(self) -> None:
        self._patterns: set[str] = set()
        # The streams on today's parts, with their patterns and part.
        self._todays: WeakKeyDictionary[Stream[Any], tuple[set[str], str]] = WeakKeyDictionary()

    def prepare(self, request: Any) -> None:
        resume = request.reading.resume
        if request.HasField("part") and not resume.sources and self._patterns & _patterns(request):
            resume.settings.update({"epoch": "0", **resume.settings, "defaults": _RELEASE_1})

    def note(self, request: Any, stream: Stream[Any]) -> None:
        settings = stream._opened.identity.settings
        if settings["kind"] != "positions" or "part" not in settings:
            return
        patterns, part = _patterns(request), settings["part"].split()[0]
        if settings.get("defaults") != _RELEASE_1:
            self._todays[stream] = patterns, part
            return
        for other, (other_patterns, other_part) in list(self._todays.items()):
            if other._prefetcher.has_more() and other_part != part and other_patterns & patterns:
                raise MismatchError(
                    f"cannot resume: release 1 began this run, and its part {part} overlaps "
                    f"today's part {other_part}, which is open already; resume this stream first, "
                    "and that one gets the run's parts too"
                )
        self._patterns.update(patterns)


def _patterns(request: Any) -> set[str]:
    return {pattern for source in request.sources for pattern in source.patterns}
