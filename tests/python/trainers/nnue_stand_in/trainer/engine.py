"""A loop with the order of events of nnue-pytorch's, which notes its batches and trains nothing."""

import torch


def is_one_cycle(scheduler):
    return isinstance(scheduler, torch.optim.lr_scheduler.OneCycleLR)


class SimpleTrainer:
    def __init__(self, model, max_epochs, one_cycle, callbacks):
        self.model = model
        self.max_epochs = max_epochs
        self.callbacks = callbacks
        self.current_epoch = 0
        self.steps = []
        self.validated = []
        self._optimizer = torch.optim.SGD([torch.zeros(1)], lr=1)
        self._schedulers = [
            torch.optim.lr_scheduler.OneCycleLR(self._optimizer, 1, total_steps=100)
            if one_cycle
            else torch.optim.lr_scheduler.StepLR(self._optimizer, 1, gamma=0.5)
        ]

    def save_checkpoint(self, path):
        checkpoint = {
            "epoch": self.current_epoch,
            "optimizer": self._optimizer.state_dict(),
            "scheduler": self._schedulers[0].state_dict(),
        }
        self._tell("on_save_checkpoint", checkpoint)
        torch.save(checkpoint, path)

    def load_checkpoint(self, path):
        checkpoint = torch.load(path, weights_only=True)
        self.current_epoch = checkpoint["epoch"]
        self._optimizer.load_state_dict(checkpoint["optimizer"])
        self._schedulers[0].load_state_dict(checkpoint["scheduler"])
        self._tell("on_load_checkpoint", checkpoint)

    def fit(self, training, validation):
        (scheduler,) = self._schedulers
        self._tell("on_fit_start")
        for self.current_epoch in range(self.current_epoch, self.max_epochs):  # noqa: B020
            self._tell("on_train_epoch_start")
            for batch in _epoch_of(training):
                rate = self._optimizer.param_groups[0]["lr"]
                self.steps.append({"epoch": self.current_epoch, "rate": rate, **batch})
                self._optimizer.step()
                if is_one_cycle(scheduler):
                    scheduler.step()
            self._tell("on_train_epoch_end")
            if not is_one_cycle(scheduler):
                scheduler.step()
            self.validated += _epoch_of(validation or [])
        self._tell("on_train_end")

    def _tell(self, event, *arguments):
        for callback in self.callbacks:
            if hasattr(callback, event):
                getattr(callback, event)(self, *arguments)


def _epoch_of(loader):
    for index in range(len(loader)):
        _, _, white, _, _, score, _ = loader[index]
        if score.is_meta:
            yield {"device": "meta"}
        else:
            yield {"scores": score.flatten().int().tolist(), "first_row": white[0].tolist()}
