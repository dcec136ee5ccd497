"""What the framework that is reading a dataset does with it, told from the call stack.

Lightning and accelerate take batches before the trainer has used the last, and Lightning saves a
loader's state in checkpoints from which it does not restore it. Neither has a way to tell a loader
so. This is the only module that knows their insides, and it imports neither.
"""

import inspect
import sys
from collections.abc import Iterator, Mapping
from types import FrameType
from typing import Any

_LIGHTNING = ("lightning.pytorch.", "pytorch_lightning.")
_ACCELERATE = "accelerate.data_loader"
_NOTED = "_sparsefeed_datasets"  # on Lightning's training loop


def _frames(modules: str | tuple[str, ...]) -> Iterator[FrameType]:
    """Of the calls under way in modules that start so, innermost first."""
    frame = inspect.currentframe()
    while frame is not None:
        if str(frame.f_globals.get("__name__")).startswith(modules):
            yield frame
        frame = frame.f_back


def _is_running(modules: str | tuple[str, ...], function: str) -> bool:
    return any(frame.f_code.co_name == function for frame in _frames(modules))


def _calling_object(modules: str | tuple[str, ...], *classes: str) -> Any:
    """The innermost object of one of these classes that has a method under way, or None."""
    for frame in _frames(modules):
        caller = frame.f_locals.get("self")
        if any(kind.__name__ in classes for kind in type(caller).__mro__):
            return caller
    return None


def is_trial_iteration() -> bool:
    """Lightning calls iter() once only to see that it can."""
    return _is_running(_LIGHTNING, "_check_dataloader_iterable")


def hides_errors_of_iter() -> bool:
    """Lightning's clean-up then raises another in its place, but not after an error of next()."""
    return _calling_object(_LIGHTNING, "_DataFetcher") is not None


def is_automatic_epoch() -> bool:
    """accelerate sets the number of loops that it has finished itself, which restarts at 0."""
    return _is_running(_ACCELERATE, "__iter__")


def is_deferred_load() -> bool:
    """StatefulDataLoader passes a state on only when it is next iterated."""
    return _is_running("torchdata.", "_get_iterator")


class Reader:
    """Whatever iterates a dataset. This one uses each batch before it takes the next."""

    @property
    def ahead(self) -> int:
        """How many batches it takes at a time, one step before the trainer gets them."""
        return 0

    def unused(self, taken: int, *, ended: bool) -> int:
        """How many of the batches that it has taken have not reached the trainer."""
        if not self.ahead:
            return 0
        if not ended:
            return min(taken, self.ahead)
        return 0 if self._is_drained() else taken % self.ahead

    def _is_drained(self) -> bool:
        return True


class AccelerateLoader(Reader):
    """What `prepare` makes of a DataLoader."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader
        self.processes: int = sys.modules["accelerate"].PartialState().num_processes

    @property
    def ahead(self) -> int:
        loader = self._loader
        splits = any(getattr(one, "split_batches", False) for one in (loader, loader.dataset))
        return (loader.batch_size or 1) * (1 if splits else self.processes)

    def unused(self, taken: int, *, ended: bool) -> int:
        # With use_stateful_dataloader it notes the state itself, just before it takes more.
        if not ended and _is_running(_ACCELERATE, "_update_state_dict"):
            return taken % self.ahead
        return super().unused(taken, ended=ended)

    def _is_drained(self) -> bool:
        return bool(self._loader.end_of_dataloader)


class LightningFit(Reader):
    """Lightning's training loop, on `loader`: the dataset itself, or a DataLoader around it."""

    def __init__(self, loop: Any, loader: Any) -> None:
        self._loop = loop
        self._loader = loader
        self._fetcher = loop._data_fetcher

    def is_same_as(self, other: Reader) -> bool:
        """It makes a fetcher whenever it is given its loaders."""
        return isinstance(other, LightningFit) and other._fetcher is self._fetcher

    @property
    def ahead(self) -> int:
        if not getattr(self._fetcher, "prefetch_batches", 0) or self._fetcher.length is not None:
            return 0
        return getattr(self._loader, "batch_size", None) or 1

    @property
    def resumes(self) -> bool:
        """Whether it has just loaded a checkpoint."""
        is_first_setup = self._loop._last_train_dl_reload_epoch < 0
        resuming = getattr(self._loop, "is_resuming", is_first_setup)
        return bool(resuming and self._loop.trainer.ckpt_path)

    @property
    def epochs_begun(self) -> int:
        return int(self._loop.epoch_progress.current.ready)

    @property
    def epoch_is_over(self) -> bool:
        return bool(self._loop.epoch_loop.batch_progress.is_last_batch)

    @property
    def reenters_epoch(self) -> bool:
        """With max_steps it resumes inside an epoch that has ended, and counts toward its limit."""
        loop = self._loop
        is_limited = isinstance(loop.trainer.limit_train_batches, int)
        has_ended = loop.epoch_progress.current.processed == self.epochs_begun
        return bool(self.resumes and loop.restarting and is_limited and has_ended)

    @property
    def reloads(self) -> bool:
        return bool(self._loop.trainer.reload_dataloaders_every_n_epochs)

    def exchange_dataset(self, dataset: object) -> Any:
        """Notes the dataset, and gives the one that had its place among the loaders, or None."""
        noted = vars(self._loop).setdefault(_NOTED, {})
        number = self._loop._combined_loader.flattened.index(self._loader)
        earlier, noted[number] = noted.get(number), dataset
        return earlier

    @property
    def saves_state(self) -> bool:
        return _is_stateful(self._loader)

    def state_left_unloaded(self) -> Mapping[str, Any] | None:
        """The loader's state in a checkpoint from an epoch's end."""
        loaders = filter(_is_stateful, self._loop._combined_loader.flattened)
        states = zip(loaders, self._loop._combined_loader_states_to_load, strict=False)
        return next((state for loader, state in states if loader is self._loader), None)

    def _is_drained(self) -> bool:
        return not self._fetcher.batches


def _is_stateful(loader: Any) -> bool:
    return hasattr(loader, "state_dict") and hasattr(loader, "load_state_dict")


def training_states() -> list[Any]:
    """While Lightning makes a validation iterator, the states of its training loaders."""
    validation = _calling_object(_LIGHTNING, "_EvaluationLoop")
    if validation is None:
        return []
    loop = validation.trainer.fit_loop
    states = [dataset.state_dict() for dataset in vars(loop).get(_NOTED, {}).values()]
    return states or list(getattr(loop, "_combined_loader_states_to_load", []))


def reader_of(dataset: object) -> Reader:
    """To be called while the dataset's iterator is being made."""
    if (
        loader := _calling_object(_ACCELERATE, "DataLoaderShard", "DataLoaderDispatcher")
    ) is not None:
        return AccelerateLoader(loader)
    loop = _calling_object(_LIGHTNING, "_FitLoop")
    fetcher = _calling_object(_LIGHTNING, "_DataFetcher")
    if loop is not None and fetcher is not None and fetcher is loop._data_fetcher:
        for loader in loop._combined_loader.flattened:
            if loader is dataset or getattr(loader, "dataset", None) is dataset:
                return LightningFit(loop, loader)
    return Reader()
