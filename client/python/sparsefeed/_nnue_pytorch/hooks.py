"""Changes the trainer's modules in memory, before its script imports them."""

from __future__ import annotations

import functools
import importlib
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from sparsefeed._base.compat import removesuffix
from sparsefeed._base.devices import require_torch
from sparsefeed._base.errors import Error
from sparsefeed._nnue_pytorch.callback import ResumeCallback
from sparsefeed._nnue_pytorch.feed import Request
from sparsefeed._nnue_pytorch.filters import filter_of
from sparsefeed._nnue_pytorch.run import Run
from sparsefeed._nnue_pytorch.shape import refuse_trainer, require

_NATIVE = "data_loader._native"


def install(checkout: Path, run: Run) -> None:
    for file in ("data_loader/_native.py", "trainer/engine.py"):
        if not (checkout / file).is_file():
            refuse_trainer(f"{checkout} has no {file}")
    require_torch()
    sys.path.insert(0, str(checkout))
    data_loader = _import_without_library()
    _replace_dataset(data_loader, run)
    _replace_wrapper(data_loader, run)
    _add_callback(importlib.import_module("trainer.engine"), run)


class _AbsentLibrary:
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        raise Error(
            "the script calls the C++ data loader, which sparsefeed-train does not load; run it "
            "with python, on that loader or the drop-in library (sparsefeed nnue-install)"
        )


def _import_without_library() -> ModuleType:
    """The real `_native` loads a library from ./build as it is imported."""
    native = sys.modules[_NATIVE] = ModuleType(_NATIVE)
    vars(native).update(SparseBatchPtr=object, FenBatchPtr=object, c_lib=_AbsentLibrary())
    try:
        return importlib.import_module("data_loader")
    except ImportError as error:
        if error.name != _NATIVE:
            raise
        refuse_trainer(removesuffix(error.msg, " (unknown location)"))


def _replace_dataset(data_loader: ModuleType, run: Run) -> None:
    import torch

    require(data_loader, "SparseBatchDataset", "data_loader")

    def request(
        feature_set: str,
        filenames: Sequence[str],
        batch_size: int,
        *,
        config: Any = None,
        ddp_config: Any = None,
        num_workers: int = 1,  # the server sizes itself
        **others: Any,
    ) -> Request:
        if others:
            refuse_trainer(f"it gives SparseBatchDataset {', '.join(others)}")
        if config is None or ddp_config is None:
            refuse_trainer("it does not give SparseBatchDataset both config and ddp_config")
        return Request(
            features=feature_set,
            patterns=[run.environment.pattern_for(file) for file in filenames],
            filter=filter_of(config),
            batch_size=batch_size,
            rank=ddp_config.rank,
            world_size=ddp_config.world_size,
            seed=torch.initial_seed(),  # the script has seeded torch with its --seed
        )

    vars(data_loader)["SparseBatchDataset"] = request


def _replace_wrapper(data_loader: ModuleType, run: Run) -> None:
    original = require(data_loader, "FixedNumBatchesDataset", "data_loader")

    class FixedNumBatchesDataset(original):  # type: ignore[misc, valid-type]
        """Has a stream of its own, even where training and validation wrap one dataset."""

        def __init__(self, dataset: object, *arguments: Any, **options: Any) -> None:
            if not isinstance(dataset, Request):
                refuse_trainer("its batches do not come from data_loader.SparseBatchDataset")
            self._feed = run.add_feed(dataset)
            super().__init__(self._feed, *arguments, **options)

        def __getitem__(self, index: int) -> Any:
            tensors = super().__getitem__(index)
            self._feed.count_batch_as_used()
            return tensors

    vars(data_loader)["FixedNumBatchesDataset"] = FixedNumBatchesDataset


def _add_callback(engine: ModuleType, run: Run) -> None:
    for method in ("fit", "save_checkpoint", "load_checkpoint"):
        require(engine, f"SimpleTrainer.{method}", "trainer.engine")
    callback = ResumeCallback(run, require(engine, "is_one_cycle", "trainer.engine"))
    original = engine.SimpleTrainer.__init__

    @functools.wraps(original)
    def initialize(trainer: Any, *arguments: Any, **options: Any) -> None:
        original(trainer, *arguments, **options)
        # First, because the trainer's own callbacks save checkpoints in on_train_end.
        require(trainer, "callbacks", "SimpleTrainer").insert(0, callback)

    engine.SimpleTrainer.__init__ = initialize
