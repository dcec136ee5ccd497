"""A model for Lightning that notes its batches. As a script, it trains on two processes."""

import sys
from pathlib import Path

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint

import sparsefeed
from support.runs import dataset_of, note, scores


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(1, 1)
        self.batches = []

    def training_step(self, tensors):
        self.batches.append(scores(tensors))
        return self.layer(tensors[5]).mean()

    def validation_step(self, tensors):
        pass

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.01)


class Noting(lightning.Callback):
    def __init__(self, client, folder, name):
        self._client, self._folder, self._name = client, folder, name

    def on_train_end(self, trainer, model):
        note(self._folder, self._name, trainer.global_rank, model.batches)
        note(self._folder, "server", trainer.global_rank, self._client.address)


def trainer(folder=None, **options):
    """With a folder, it keeps every checkpoint there: of steps, of validations and of epochs."""
    kinds = {
        "step": {"every_n_train_steps": 1},
        "validation": {"every_n_epochs": 1, "save_on_train_epoch_end": False, "mode": "max"},
        "epoch": {},
    }
    callbacks = [
        ModelCheckpoint(
            folder, kind + "-{step}", save_top_k=-1, auto_insert_metric_name=False, **when
        )
        for kind, when in kinds.items()
        if folder
    ]
    return lightning.Trainer(
        accelerator="cpu",
        callbacks=callbacks,
        enable_checkpointing=bool(folder),
        logger=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        **options,
    )


def main(strategy, numbers, folder, *runs):
    """A run is "finite:" or "cyclic:", followed by the checkpoint that it resumes, if any."""
    # As users do, it makes its client and its loaders before anything has been launched.
    client = sparsefeed.local(numbers.parent)
    limits = {"finite": {}, "cyclic": {"limit_train_batches": 4}}
    loaders = {
        (kind, checkpoint): dataset_of(client, numbers, cyclic=kind == "cyclic")
        for kind, checkpoint in (run.split(":") for run in runs)
    }

    for (kind, checkpoint), loader in loaders.items():
        options = {"strategy": strategy, "devices": 2, "max_epochs": 3, **limits[kind]}
        run = trainer(None if checkpoint else folder / kind, **options)
        run.callbacks.append(Noting(client, folder, f"{kind}:{checkpoint}"))
        path = folder / kind / f"{checkpoint}.ckpt" if checkpoint else None
        run.fit(Model(), loader, ckpt_path=path)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]), *sys.argv[4:])
