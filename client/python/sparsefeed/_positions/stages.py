"""Settles a run's next stage, once for all of its ranks."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable

from sparsefeed._base import launcher
from sparsefeed._base.errors import DataWarning, Error
from sparsefeed._streams.session import ResumableCall, Session
from sparsefeed.v1 import positions_pb2, stream_pb2


def adopt_changes(
    request: positions_pb2.PositionStreamRequest,
    session_for: Callable[[positions_pb2.PositionStreamRequest], Session],
) -> bool:
    """Gives the request the state that its weights, filters and today's files come to.

    Returns whether that is a new stage.
    """
    reading = request.reading
    is_job = launcher.process_group() == (reading.rank, reading.world_size) != (0, 1)
    answer: list[bytes | Error] = [b""]
    try:
        if reading.rank == 0 or not is_job:
            answer[0] = _ask(request, session_for).SerializeToString()
    except Error as error:
        answer[0] = error
    finally:
        # Even if a warning has been made an error, for the other ranks are waiting.
        if is_job:
            sys.modules["torch.distributed"].broadcast_object_list(answer, src=0)
    if isinstance(answer[0], Error):
        raise answer[0]
    if not answer[0]:
        raise Error("rank 0 could not settle the changes, and its own error says why")
    opened = stream_pb2.Opened.FromString(answer[0])
    is_new = opened.identity.settings.get("stage") != reading.resume.settings.get("stage")
    reading.resume.CopyFrom(opened.identity)
    if reading.start.window < opened.first_window:
        reading.start.window, reading.start.offset = opened.first_window, 0
    return is_new


def _ask(
    request: positions_pb2.PositionStreamRequest,
    session_for: Callable[[positions_pb2.PositionStreamRequest], Session],
) -> stream_pb2.Opened:
    adopting = positions_pb2.PositionStreamRequest(adopt_changes=True)
    adopting.MergeFrom(request)
    session = session_for(adopting)
    try:
        for event in ResumableCall(session):
            if isinstance(event, DataWarning):
                warnings.warn(event, stacklevel=5)
    finally:
        session.close()
    assert session.opened is not None
    return session.opened
