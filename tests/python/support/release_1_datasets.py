"""Datasets whose states release 1 (commit 4379ae5) saved in trainers/release_1.json.

That file is what this module printed with release 1's client and program:

    SPARSEFEED_BIN=... PYTHONPATH=.../client/python python -m support.release_1_datasets
"""

import hashlib
import json
import tempfile
from itertools import islice
from pathlib import Path

from torchdata.stateful_dataloader import StatefulDataLoader

import sparsefeed
from sparsefeed.torch import StreamDataset
from support.games import rows_of, write_small_files

SETTINGS = {"features": "HalfKP", "batch_size": 500, "seed": 3, "cyclic": False, "device": None}
TRAIN = {"part": "train", "split": (2, 1, 1)}
CASES = {
    "finite": TRAIN,
    "validation": TRAIN | {"part": "val"},
    "filtered": {"filter": sparsefeed.Filter(), "batch_size": 100},
    "cyclic": TRAIN | {"cyclic": True},
    "empty last batch": {"batch_size": 375, "rank": 0, "world_size": 10},
}


def saved():
    return json.loads((Path(__file__).parents[1] / "trainers/release_1.json").read_text())


def dataset_of(client, files, case):
    return StreamDataset(client.positions, files, **SETTINGS | CASES[case])


def stateful(dataset):
    return StatefulDataLoader(dataset, batch_size=None)


def digest(rows):
    return f"{len(rows)} {hashlib.sha256(b''.join(map(bytes, rows))).hexdigest()[:16]}"


def digests(batches):
    return [digest(rows_of(batch)) for batch in islice(batches, 20)]


def positions(batches):
    """Whatever their order."""
    return digest(sorted(bytes(row) for batch in batches for row in rows_of(batch)))


def pin(client, files, case):
    loader = stateful(dataset_of(client, files, case))
    batches = iter(loader)
    next(batches)
    pinned = {"loader": loader.state_dict(), "rest": digests(batches)}
    if case == "finite":
        pinned |= {"loader at the end": loader.state_dict(), "positions": positions(loader)}
    return pinned


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, sparsefeed.local(folder) as private:
        pattern = write_small_files(Path(folder), 12)
        lines = (f'"{case}": {json.dumps(pin(private, pattern, case))}' for case in CASES)
        print("{\n" + ",\n".join(lines) + "\n}")
