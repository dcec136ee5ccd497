"""Our callback in the trainer's loop."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

from sparsefeed._nnue_pytorch.run import Run
from sparsefeed._nnue_pytorch.shape import require


class ResumeCallback:
    """Opens the streams, and makes a resumed run go on as an unbroken one would.

    The trainer saves after an epoch's last batch, but on its own would resume with that same epoch.
    """

    def __init__(self, run: Run, steps_every_batch: Callable[[Any], bool]) -> None:
        self._run = run
        self._steps_every_batch = steps_every_batch
        self._loaded_epoch: int | None = None

    def on_load_checkpoint(self, trainer: Any, checkpoint: dict[str, Any]) -> None:
        epoch = self._loaded_epoch = checkpoint.get("epoch")
        if epoch is not None:
            trainer.current_epoch = epoch + 1
            self._catch_up_schedulers(trainer, epoch)
            rest = (
                f"epoch {epoch + 1} is next"
                if epoch + 1 < trainer.max_epochs
                else f"--max-epochs {trainer.max_epochs} leaves none to train"
            )
            self._run.announce(f"the checkpoint has finished epoch {epoch}; {rest}")
        self._run.load(checkpoint)

    def on_fit_start(self, trainer: Any) -> None:
        self._run.open(require(trainer, "model.model.input.NUM_INPUTS", "SimpleTrainer"))

    def on_train_epoch_start(self, trainer: Any) -> None:
        self._loaded_epoch = None

    def on_train_end(self, trainer: Any) -> None:
        """If no epoch was left, the checkpoint that is saved now must not claim a further one."""
        if self._loaded_epoch is not None:
            trainer.current_epoch = self._loaded_epoch

    def on_save_checkpoint(self, trainer: Any, checkpoint: dict[str, Any]) -> None:
        self._run.save(checkpoint)

    def _catch_up_schedulers(self, trainer: Any, epoch: int) -> None:
        """A checkpoint precedes its epoch's scheduler step, unless it was saved as `fit` ended."""
        for scheduler in require(trainer, "_schedulers", "SimpleTrainer"):
            if not self._steps_every_batch(scheduler) and scheduler.last_epoch == epoch:
                with warnings.catch_warnings():
                    # torch cannot know that the optimizer has stepped, in an earlier process.
                    warnings.filterwarnings("ignore", r"Detected call of `lr_scheduler\.step")
                    scheduler.step()
