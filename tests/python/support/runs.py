"""Training runs that note which positions they were given."""

import json
import os
import subprocess
import sys
from pathlib import Path

import sparsefeed.torch

# With two ranks and batches of four, the last global batch of an epoch would have one position.
POSITIONS = 25


def dataset_of(client, numbers, **options):
    settings = {"features": "HalfKP", "batch_size": 4, "cyclic": False} | options
    return sparsefeed.torch.StreamDataset(client.positions, numbers, **settings)


def scores(tensors):
    return tensors[5].flatten().int().tolist()


def launch(*arguments, **variables):
    """Runs Python to its end, with all its rendezvous on loopback."""
    path = os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])
    env = {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1", "PYTHONPATH": path} | variables
    command = [sys.executable, *map(str, arguments)]
    result = subprocess.run(
        command, env=os.environ | env, capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stderr


def note(folder, name, rank, value):
    (folder / f"{name}-{rank}.json").write_text(json.dumps(value))


def noted(folder, name):
    """By rank."""
    return [json.loads((folder / f"{name}-{rank}.json").read_text()) for rank in range(2)]


def assert_each_epoch_is_whole_and_new(ranks, epochs):
    """`ranks` has each rank's batches of scores."""
    batches = [batch for step in zip(*ranks, strict=True) for batch in step]
    assert all(batches)
    order = [score for batch in batches for score in batch]
    passes = [tuple(order[start : start + POSITIONS]) for start in range(0, len(order), POSITIONS)]
    assert [sorted(one) for one in passes[:epochs]] == [list(range(POSITIONS))] * epochs
    assert len(set(passes)) == len(passes)
