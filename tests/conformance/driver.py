"""Runs a job of the conformance suite with the Python client. README.md has the protocol."""

import json
import logging
import sys
import warnings

import numpy as np

import sparsefeed


def say(payload=b"", **line):
    sys.stdout.buffer.write(json.dumps(line).encode() + b"\n" + payload)
    sys.stdout.buffer.flush()


class Progress(logging.Handler):
    def emit(self, record):
        say(warning=record.getMessage())


def with_classes(options):
    if "filter" in options:
        options["filter"] = sparsefeed.Filter(**options["filter"])
    if "balance" in options:
        options["balance"] = sparsefeed.Balance(options["balance"])
    return options


def open_stream(client, sources, **options):
    weights = [source.pop("weight", None) for source in sources]
    files = [sparsefeed.Source(**with_classes(source)) for source in sources]
    if weights != [None]:
        files = dict(zip(files, weights, strict=True))
    return client.positions(files, boards=True, **with_classes(options))


def run(job):
    if "roots" in job:
        client = sparsefeed.local(*job["roots"])
    else:
        client = sparsefeed.connect(job["address"], **job["connect"])
    stream = open_stream(client, **job["stream"])
    say(state=stream.state_dict())
    for line in sys.stdin:
        for _ in range(int(line)):
            if (batch := next(stream, None)) is None:
                say(end=True)
                return
            score, result = batch.score.astype("<i2"), (2 * batch.outcome - 1).astype(np.int8)
            arrays = (batch.boards, batch.white_to_move, score, result)
            say(
                b"".join(map(np.ndarray.tobytes, arrays)),
                state=stream.state_dict(),
                boards=len(batch),
            )


warnings.showwarning = lambda message, *_: say(warning=str(message))
logging.getLogger("sparsefeed").addHandler(Progress())
try:
    run(json.loads(sys.argv[1]))
except sparsefeed.Error as error:
    say(error=type(error).__name__.removesuffix("Error"), message=str(error))
