"""What turns one of Superpoint Transformer's data modules into one that reads from the server."""

from __future__ import annotations

import glob
import os
import secrets
from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from sparsefeed._base.arguments import argument
from sparsefeed._base.errors import InvalidArgumentError
from sparsefeed._clusters.pieces import Pieces
from sparsefeed._clusters.sampling import Sampling
from sparsefeed._clusters.spt import spt_module, to_spt
from sparsefeed._spt.datasets import Served, served
from sparsefeed._spt.loaders import EvaluationLoader, TrainingLoader
from sparsefeed._spt.recipe import name_of, refusal, split_steps
from sparsefeed._spt.store import Store

# These are known to read level 0's labels only for `sampling_loss` and for the batches they save.
_PLAIN_MODELS = ("SemanticSegmentationModule", "PanopticSegmentationModule")


class ServedModule(spt_module("datamodules.base").BaseDataModule):  # type: ignore[misc]
    """List it before a data module of Superpoint Transformer's, among a new class's bases."""

    @property
    def dataset_class(self) -> Any:
        kind = super().dataset_class
        return None if kind is None else partial(served(kind), store=self._store)

    def prepare_data(self) -> None:
        """Has Superpoint Transformer preprocess what a private server would not find."""
        if not self._store.is_local:
            return
        stages = (
            ["test"]
            if self.hparams.prepare_only_test
            else ["test", self.train_stage, self.val_stage]
        )
        options = {**self.kwargs, "pre_transform": self.pre_transform, "in_memory": False}
        kind, folder = super().dataset_class, self.hparams.data_dir
        for stage in stages:
            tiles = served(kind)(folder, stage=stage, store=Store(folder), **options).tiles
            if not all(Path(tile).exists() for tile in tiles):
                kind(folder, stage=stage, **options)

    def setup(self, stage: str | None = None) -> None:
        self._refuse_unfit_settings()
        super().setup(stage)

    def teardown(self, stage: str | None = None) -> None:
        if (loader := vars(self).get("_training_loader")) is not None:
            loader.close()
        self._store.close()

    def train_dataloader(self) -> TrainingLoader:
        return self._training_loader

    def val_dataloader(self) -> EvaluationLoader:
        return self._evaluation_loader("val")

    def test_dataloader(self) -> EvaluationLoader:
        return self._evaluation_loader("test")

    def on_after_batch_transfer(self, batch: list[Any], dataloader_idx: int) -> Any:
        """The batch is collated already. The sanity check's is not sampled, so it validates."""
        (nag,) = batch
        trainer = self.trainer
        is_val = trainer.validating or trainer.sanity_checking
        stage = "train" if trainer.training else "val" if is_val else "test"
        transform = self._transform(stage)
        if transform is None:
            return nag
        runs = self.hparams.tta_runs or 1
        if runs != 1 and (stage == "test" or (trainer.validating and self.hparams.tta_val)):
            return nag, transform, runs
        with torch.no_grad():
            return transform(nag)

    def predict(self, model: Any, level: int = 0) -> Iterator[tuple[str, NDArray[np.int64]]]:
        """Yields each test tile's name and the predicted class of each of its nodes.

        Args:
            model: On the device that is to do the work.
            level: 1 for the segments, 0 for the voxels, or -1 for the raw points.
        """
        if level not in (1, 0, -1):
            raise InvalidArgumentError(f"level is {level!r}; use 1, 0 or -1")
        if (self.hparams.tta_runs or 1) != 1:
            raise refusal("predict with tta_runs", "it would give one augmented run, not their sum")
        if self.test_dataset is None:
            self.setup()
        dataset, client = self.test_dataset, self._store.client
        options = {**self._evaluation_options("test"), "node_ids": True, "rank": 0, "world_size": 1}
        for name, tile in zip(dataset.cloud_ids, dataset.tiles):
            labels = np.empty(
                client.describe(tile, class_counts=False).levels[1].num_nodes, np.int64
            )
            with self._open([tile], **options) as stream:
                for nag in stream:
                    counts = nag[1].get("counts", slice(None))
                    labels[nag[1]["node_id"][counts]] = self._classify(model, nag)[counts]
            for upper in range(1, level, -1):
                labels = labels[client.load_cluster(tile, level=upper)[1].sub_super]
            yield name, labels

    def _classify(self, model: Any, nag: Any) -> Any:
        batch, transform = to_spt(nag, model.device), self._transform("test")
        was_training = model.training
        try:
            with torch.no_grad():
                output = model.eval()(batch if transform is None else transform(batch))
        finally:
            model.train(was_training)
        return output.semantic_pred().cpu().numpy()

    @cached_property
    def _store(self) -> Store:
        return Store(self.hparams.data_dir)

    @cached_property
    def _samplings(self) -> dict[str, Sampling]:
        return {}

    @cached_property
    def _pieces(self) -> Pieces | None:
        given = self.hparams.get("pieces")
        with argument("datamodule.pieces", given):
            return Pieces(**given) if isinstance(given, Mapping) else given

    @property
    def _ranks(self) -> dict[str, int]:
        if self.trainer is None:
            return {"rank": 0, "world_size": 1}
        return {"rank": self.trainer.global_rank, "world_size": self.trainer.world_size}

    @cached_property
    def _training_loader(self) -> TrainingLoader:
        dataset, ranks = self.train_dataset, self._ranks
        share = -(-len(dataset.tiles) // ranks["world_size"])
        batch_size = min(share, self.hparams.dataloader.batch_size)
        options = {**self._reading(dataset), "sampling": self._take_over("train"), **ranks}
        seed = int(os.environ.get("PL_GLOBAL_SEED", secrets.randbits(32)))
        return TrainingLoader(
            partial(self._open, dataset.tiles, batch_size=batch_size, **options),
            steps=-(-share // batch_size),
            seed=self.trainer.strategy.broadcast(seed) if self.trainer else seed,
        )

    def _evaluation_loader(self, stage: str) -> EvaluationLoader:
        tiles, ranks = getattr(self, f"{stage}_dataset").tiles, self._ranks
        open_stream = partial(
            self._open,
            tiles,
            batch_size=1 if self._pieces else self.hparams.dataloader.batch_size,
            even="pad" if ranks["world_size"] > 1 else None,
            **self._evaluation_options(stage),
            **ranks,
        )
        # Instance metrics go by `obj`, and would still count a repeated tile.
        return EvaluationLoader(open_stream, masks=not self.hparams.get("instance"))

    def _evaluation_options(self, stage: str) -> dict[str, Any]:
        options = self._reading(getattr(self, f"{stage}_dataset"))
        options.update(cyclic=False, shuffle=False)
        if self._pieces is not None:
            options.update(pieces=self._pieces, sampling=self._take_over(stage))
        return options

    def _open(self, tiles: list[str], **options: Any) -> Any:
        return self._store.client.tiles(list(map(glob.escape, tiles)), **options)

    def _transform(self, stage: str) -> Any:
        return getattr(self, f"on_device_{stage}_transform")

    def _take_over(self, stage: str) -> Sampling:
        """Takes the steps that the server does out of that stage's transform, once."""
        if stage not in self._samplings:
            transform = self._transform(stage)
            steps = transform.transforms if transform else []
            self._samplings[stage], steps[:] = split_steps(steps, only_sizes=stage != "train")
        return self._samplings[stage]

    def _reading(self, dataset: Served) -> dict[str, Any]:
        model = self.trainer and self.trainer.lightning_module
        unused: frozenset[str] = frozenset()
        if name_of(model) in _PLAIN_MODELS and not self.hparams.get("point_labels"):
            settings = model.hparams
            saves = (settings.track_val_idx, settings.track_test_idx) != (None, None)
            if not settings.sampling_loss and not saves:
                unused = frozenset({"y"} if self.hparams.get("instance") else {"y", "obj"})
        return {**dataset.reading(without=unused), "collate": True}

    def _refuse_unfit_settings(self) -> None:
        if self.trainer is not None and self.trainer.overfit_batches:
            raise refusal("overfit_batches", "each epoch has new batches")
        for stage in ("train", "val", "test"):
            if steps := getattr(getattr(self, f"{stage}_transform"), "transforms", None):
                raise refusal(
                    f"the step {name_of(steps[0])}",
                    f"it is in {stage}_transform, and only on_device_{stage}_transform is run",
                )
            casts = "NAGCast" in map(name_of, getattr(self._transform(stage), "transforms", ()))
            for flag in ("load_non_fp_to_long", "load_rgb_to_float"):
                if self.hparams.get(flag) and not casts:
                    raise refusal(flag, f"it needs NAGCast in on_device_{stage}_transform")
        if self._pieces is not None and self.hparams.get("instance"):
            raise refusal("pieces to a panoptic model", "they would cut the objects that it scores")
        if self._pieces is not None and self.hparams.submit:
            raise refusal("pieces with submit", "a submission takes each batch for a whole tile")
