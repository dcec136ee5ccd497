"""What the framework that is reading a dataset does with it, told from the call stack.

Lightning and accelerate take batches before the trainer has used the last, and Lightning saves a
loader's state in checkpoints from which it does not restore it. Neither has a way to tell a loader
so. This is the only module that knows their insides, and it imports neither.
"""

from __future__ import annotations

import inspect
import sys
import weakref
from collections.abc import Iterator
from functools import partial
from itertools import count
from types import FrameType
from typing import Any

_LIGHTNING = ("lightning.pytorch.", "pytorch_lightning.")
_ACCELERATE = "accelerate.data_loader"
_FIT_LOOP = tuple(package + "loops.fit_loop" for package in _LIGHTNING)
_NOTED = "_sparsefeed_datasets"  # on Lightning's training loop


def _frames(modules: str | tuple[str, ...]) -> Iterator[FrameType]:
    """The stack frames in modules whose names start with `modules`, innermost first."""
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


def call_site() -> int:
    """A number for the lines of all the calls under way."""
    return hash(tuple((frame.f_code.co_filename, frame.f_lineno) for frame in _frames("")))


def is_trial_iteration() -> bool:
    """Lightning calls iter() once only to see that it can."""
    return _is_running(_LIGHTNING, "_check_dataloader_iterable")


def hides_errors_of_iter() -> bool:
    """Lightning's clean-up hides an error of iter() behind its own, but not one of next()."""
    return _calling_object(_LIGHTNING, "_DataFetcher") is not None


def is_automatic_epoch() -> bool:
    """accelerate sets the number of loops that it has finished itself, which restarts at 0."""
    return _is_running(_ACCELERATE, "__iter__")


def is_deferred_load() -> bool:
    """StatefulDataLoader passes a state on only when it is next iterated."""
    return _is_running("torchdata.", "_get_iterator")


def is_fast_forward() -> bool:
    """StatefulDataLoader resumes a dataset that has no state by skipping its first batches."""
    return _is_running("torchdata.", "load_state_dict")


def is_validation() -> bool:
    return _calling_object(_LIGHTNING, "_EvaluationLoop") is not None


class Reader:
    """Whatever iterates a dataset. This one uses each batch before it takes the next.

    Others count in the trainer's steps, as a user's wrapper may take several batches for one.
    """

    peek_length = 1  # the most batches of a loop that may be one rank's alone

    @property
    def is_in_step(self) -> bool:
        return False

    def step_being_fetched(self) -> int:
        return 0

    def steps_done(self, *, dropped: bool) -> int:
        """`dropped` says that nothing holds the dataset's iterator any more."""
        return 1


class AccelerateLoader(Reader):
    """What `prepare` makes of a DataLoader. It fetches one step ahead."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader
        self._iterator = _calling_object("torch", "_BaseDataLoaderIter")
        self._first: int | None = None  # a StatefulDataLoader's count does not start at 0
        self.processes: int = sys.modules["accelerate"].PartialState().num_processes
        deals_out = not getattr(loader, "split_batches", True)
        self._fetches_per_step = self.processes if deals_out else 1

    def step_being_fetched(self) -> int:
        fetched: int = self._iterator._num_yielded
        if self._first is None:
            self._first = fetched
        return (fetched - self._first) // self._fetches_per_step

    def steps_done(self, *, dropped: bool) -> int:
        if self._first is None:
            return 0
        # With use_stateful_dataloader it notes the state itself, just before it takes more.
        notes_state = _is_running(_ACCELERATE, "_update_state_dict")
        # Its next loop resets end_of_dataloader, but a wrapper that came to its end has let go.
        has_ended = dropped and not notes_state and _is_running(_ACCELERATE, "__iter__")
        if self._loader.end_of_dataloader or has_ended:
            return sys.maxsize
        fetched: int = self._iterator._num_yielded - self._first
        return (fetched if notes_state else fetched - 1) // self._fetches_per_step


class LightningFit(Reader):
    """Lightning's training loop, on `loader`: the dataset itself, or anything around it.

    Lightning makes its iterator before it adjusts the progress that it has loaded. A wrapper that
    is a generator may start on the dataset only afterwards, in the first step: it `is_late`.
    """

    peek_length = 0  # all ranks run its loops

    def __init__(self, loop: Any, loader: Any, number: int) -> None:
        self._loop = loop
        self._loader = loader
        self._number = number  # among its loaders
        self._fetcher = loop._data_fetcher
        self._progress = loop.epoch_loop.batch_progress
        self._noted = vars(loop).setdefault(_NOTED, {})
        self.is_late = not _is_running(_FIT_LOOP, "setup_data")
        is_first = getattr(loop, "is_resuming", False) or (number, 0) not in self._noted
        self.resumes = bool(is_first and loop.trainer.ckpt_path)

    def is_same_as(self, other: Reader) -> bool:
        """Goes by the fetcher, which Lightning makes anew whenever it is given its loaders."""
        return isinstance(other, LightningFit) and other._fetcher is self._fetcher

    def step_being_fetched(self) -> int:
        fetcher = self._fetcher
        prefetches = getattr(fetcher, "prefetch_batches", 0) and fetcher.length is None
        is_ahead = bool(prefetches) and not _is_running(_LIGHTNING, "__iter__")
        return int(self._progress.total.processed) + is_ahead

    def steps_done(self, *, dropped: bool) -> int:
        return int(self._progress.total.processed)

    @property
    def is_in_step(self) -> bool:
        """Lightning's own progress does not show a batch that is on its way to the device."""
        ahead = getattr(self._fetcher, "batches", None)
        done = self._progress.current.processed
        return ahead is not None and bool(self._fetcher.fetched - len(ahead) > done)

    @property
    def is_under_way(self) -> bool:
        return self._loop._data_fetcher is self._fetcher

    @property
    def awaits_checkpoint(self) -> bool:
        """`estimated_stepping_batches` makes the iterator before the loop has been restored."""
        if _is_running(_FIT_LOOP, "run") or getattr(self._loop, "_loaded_from_state_dict", False):
            return False
        runs = (frame for frame in _frames(_LIGHTNING) if frame.f_code.co_name == "_run")
        return any(frame.f_locals.get("ckpt_path") for frame in runs)

    def set_up_again(self) -> None:
        """Has the loop drop this iterator when it starts, and set up its loaders as usual."""
        self._loop.run = partial(_run_with_new_loaders, self._loop)

    @property
    def epochs_begun(self) -> int:
        """The number of epochs from which the trainer has had batches."""
        epochs = self._loop.epoch_progress.current
        return int(epochs.processed if self._starts_epoch else epochs.ready)

    @property
    def epoch_is_over(self) -> bool:
        steps = self._progress.current
        if self.is_late and self._fetcher.length is not None:
            return not 0 < steps.ready < self._fetcher.length
        is_after_last = self._progress.is_last_batch and steps.processed == steps.ready
        return bool(self._starts_epoch or is_after_last)

    @property
    def _starts_epoch(self) -> bool:
        return self.is_late and not self._progress.current.ready

    @property
    def reenters_epoch(self) -> bool:
        """With max_steps Lightning resumes inside an ended epoch, and counts toward its limit."""
        loop = self._loop
        is_limited = isinstance(loop.trainer.limit_train_batches, int)
        has_length = is_limited or hasattr(
            getattr(self._loader, "dataset", self._loader), "__len__"
        )
        has_ended = loop.epoch_progress.current.processed == self.epochs_begun
        is_inside = self.resumes and loop.restarting and not self._starts_epoch
        return bool(is_inside and has_length and has_ended)

    @property
    def reloads(self) -> bool:
        return bool(self._loop.trainer.reload_dataloaders_every_n_epochs)

    def exchange_dataset(self, dataset: object) -> Any:
        """Notes the dataset, and gives the one that had its place among the loaders, or None."""
        for slot in count():  # a wrapper may have several
            fetcher, reference = self._noted.get((self._number, slot), (None, lambda: None))
            earlier = reference()
            if fetcher is not self._fetcher or earlier is None or earlier is dataset:
                break
        # The fetcher keeps its loaders' datasets, but not one that a wrapper made for one loop.
        self._noted[self._number, slot] = self._fetcher, weakref.ref(dataset)
        return earlier

    @property
    def saves_state(self) -> bool:
        return _is_stateful(self._loader) and _is_stateful(self._holder_of_state)

    @property
    def _holder_of_state(self) -> Any:
        is_torchdata = hasattr(self._loader, "next_iter_state")
        return self._loader.dataset if is_torchdata else self._loader

    def load_state_left_unloaded(self) -> bool:
        """Loads the loader's state, as from an epoch's end. False if Lightning has left none."""
        fetcher, _ = self._noted.get((self._number, 0), (None, None))
        if fetcher is self._fetcher or not self.saves_state:
            return False
        loaders = filter(_is_stateful, self._loop._combined_loader.flattened)
        for loader, state in zip(loaders, self._loop._combined_loader_states_to_load):
            if loader is self._loader:
                holder = self._holder_of_state
                own = state if holder is loader else state.get("dataset_state", state)
                if own is not None:
                    holder.load_state_dict(own)
                    return True
        return False


def _run_with_new_loaders(loop: Any) -> None:
    del loop.run
    if loop._data_fetcher is not None:
        loop._data_fetcher.teardown()
    loop._combined_loader = None
    loop.run()


def _is_stateful(loader: Any) -> bool:
    return hasattr(loader, "state_dict") and hasattr(loader, "load_state_dict")


def training_states() -> list[Any]:
    """While Lightning makes a validation iterator, the states of its training loaders."""
    validation = _calling_object(_LIGHTNING, "_EvaluationLoop")
    if validation is None:
        return []
    loop = validation.trainer.fit_loop
    datasets = [reference() for _, reference in vars(loop).get(_NOTED, {}).values()]
    states = [dataset.state_dict() for dataset in datasets if dataset is not None]
    return states or list(getattr(loop, "_combined_loader_states_to_load", []))


def reader_of(dataset: object) -> Reader:
    """The framework that is reading. Call this while the dataset's iterator is being made."""
    if (
        loader := _calling_object(_ACCELERATE, "DataLoaderShard", "DataLoaderDispatcher")
    ) is not None:
        return AccelerateLoader(loader)
    loop = _calling_object(_LIGHTNING, "_FitLoop")
    fetcher = _calling_object(_LIGHTNING, "_DataFetcher")
    if loop is None or fetcher is None or fetcher is not loop._data_fetcher:
        return Reader()
    loaders = loop._combined_loader.flattened
    callers = {id(dataset), *(id(frame.f_locals.get("self", dataset)) for frame in _frames(""))}
    for number, loader in enumerate(loaders):
        if len(loaders) == 1 or {id(loader), id(getattr(loader, "dataset", loader))} & callers:
            return LightningFit(loop, loader, number)
    return LightningFit(loop, None, -1)
