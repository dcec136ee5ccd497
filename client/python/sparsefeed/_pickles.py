"""Keeps users' pickles readable, which name a class by a module that must never move.

A checkpoint holds a Filter, a Source or a Sampling if that was among its hyperparameters, and
batches can be stored too. torch.load's list of safe classes goes by the same names.
"""

import importlib
import sys

_MODULES = {
    "_batch": "_positions.batch",
    "_containers": "_clusters.containers",
    "_description": "_clusters.description",
    "_errors": "_base.errors",
    "_features": "_positions.features",
    "_fen_batch": "_positions.fen_batch",
    "_filter": "_positions.filter",
    "_minibatch": "_clusters.minibatch",
    "_nag": "_clusters.nag",
    "_origins": "_base.origins",
    "_pieces": "_clusters.pieces",
    "_sampling": "_clusters.sampling",
    "_source": "_positions.source",
}


def keep_stored_names() -> None:
    """Makes each module importable under its stored name, and gives that name to its classes."""
    for stored, actual in _MODULES.items():
        module = importlib.import_module(f"sparsefeed.{actual}")
        sys.modules[f"sparsefeed.{stored}"] = module
        for member in vars(module).values():
            if isinstance(member, type) and member.__module__ == module.__name__:
                member.__module__ = f"sparsefeed.{stored}"
