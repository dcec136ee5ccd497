"""Streams as PyTorch datasets. Importing this module imports torch."""

from __future__ import annotations

import operator
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from torch.utils.data import IterableDataset, get_worker_info

from sparsefeed._base.arguments import argument
from sparsefeed._base.devices import Device
from sparsefeed._base.errors import DataWarning, Error, InvalidArgumentError, MismatchError
from sparsefeed._streams import requests, saved_state
from sparsefeed._streams.stream import Stream
from sparsefeed._trainers import frameworks
from sparsefeed._trainers.iteration import Iteration
from sparsefeed._trainers.place import DatasetPlace

__all__ = ["StreamDataset"]

_FORWARD_STATE = "A wrapper must pass state_dict and load_state_dict on to the StreamDataset"


class StreamDataset(IterableDataset[Any]):
    """A loader that gives each batch's `tensors(device)`, or with `device=None` the batch itself.

        loader = StreamDataset(client.positions, "t80/*.binpack", features="HalfKAv2_hm")

    It needs no DataLoader: loop over it, or hand it to Lightning's `fit` or accelerate's `prepare`.
    The stream opens when it is first iterated, which is when its rank is looked up. A cyclic stream
    goes on from one iteration to the next. With a finite one each iteration is an epoch, which
    draws anew if the stream is shuffled.
    """

    def __init__(
        self,
        open_stream: Callable[..., Stream[Any]],
        /,
        *args: Any,
        device: Device | None = "cpu",
        resume: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        self._open_stream = open_stream
        self._args = args
        self._kwargs = kwargs
        self._device = device
        # Where the iteration under way started, or else where the next one will.
        self._start = DatasetPlace.of_stream(resume)
        self._iteration: Iteration | None = None
        self._restored = resume is not None  # a saved place has been given, at some time
        self._keeps_place = self._restored  # the next iteration goes on in this epoch
        self._chosen_epoch: int | None = None  # for the next iteration
        self._taken_when_chosen = 0
        self._site = 0  # the call site that began the last iteration
        self._peek_sites: set[int] = set()  # call sites of peeks since the last real epoch
        self._failure: Error | None = None  # raised in iter(), and kept for next()

    def set_epoch(self, epoch: int) -> None:
        """Chooses the epoch of the next iteration. A place just loaded in that epoch is kept."""
        with argument("epoch", epoch):
            epoch = operator.index(epoch)
        if epoch < 0:
            raise InvalidArgumentError(f"epoch is {epoch}; it must be at least 0")
        if not frameworks.is_automatic_epoch():
            self._chosen_epoch = epoch
            self._taken_when_chosen = self._iteration.taken if self._iteration else 0

    def __iter__(self) -> Iterator[Any]:
        if get_worker_info() is not None:
            raise Error(
                "use num_workers=0 with a sparsefeed stream: the server does the work, and batches "
                "are already received in the background"
            )
        if frameworks.is_trial_iteration():
            return iter(())
        if self._failure is not None:
            return self._raise_failure()
        try:
            return self._begin(frameworks.reader_of(self))
        except Error as error:
            if not frameworks.hides_errors_of_iter():
                raise
            self._failure = error
            return self._raise_failure()

    def state_dict(self) -> dict[str, Any]:
        """The place after the last batch that reached the trainer. It is the same on every rank."""
        place = self._place()
        if self._chosen_epoch is not None and not self._has_gone_on_since_chosen():
            place = place.named(self._chosen_epoch) if self._keeps_place else place
            if place.epoch != self._chosen_epoch:
                place = place.start_of(self._chosen_epoch)
        return place.to_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._move_to(DatasetPlace.of_dataset(state))
        self._restored = self._keeps_place = True
        if not frameworks.is_deferred_load():
            self._chosen_epoch = None

    def close(self) -> None:
        """Closes the stream, but keeps the place for `state_dict` and the next iteration."""
        if self._iteration is not None:
            self._forget_fulfilled_choice()
            self._move_to(self._place())
            self._keeps_place = not self._start.ended

    def __getstate__(self) -> dict[str, Any]:
        """A process that is spawned with the dataset opens its own stream."""
        return {**vars(self), "_start": self._place(), "_iteration": None}

    def _begin(self, reader: frameworks.Reader) -> Iterator[Any]:
        fit = reader if isinstance(reader, frameworks.LightningFit) else None
        last = self._iteration.reader if self._iteration else None
        if fit is not None and fit.awaits_checkpoint:
            fit.set_up_again()
            return self._side_stream()
        is_in_fit = isinstance(last, frameworks.LightningFit) and last.is_under_way
        if is_in_fit and fit is None and not frameworks.is_validation():
            return self._side_stream()
        if frameworks.is_fast_forward() and not self._restored and self._chosen_epoch is None:
            raise Error(
                "StatefulDataLoader has no place for this StreamDataset, so this run would repeat "
                f"its data. {_FORWARD_STATE}"
            )
        goes_on = fit is not None and last is not None and fit.is_same_as(last)
        self._undo_peek(fit)
        lacks_state = fit is not None and not goes_on and self._follow(fit)
        start = _with_parts_of_training(self._next_start())
        if self._iteration is not None and self._iteration.can_go_on_from(start):
            stream = self._iteration.stream
        else:
            self._move_to(self._place())
            stream = self._open(start)
        try:
            _refuse_second_sharding(reader, stream)
            if fit is not None and lacks_state:
                _report_missing_state(fit, stream)
        except Error:
            stream.close()
            raise
        self._start, self._keeps_place, self._chosen_epoch = start, False, None
        self._iteration = Iteration(stream, reader)
        # A wrapper that cycles asks again at once, and must then get batches.
        reenters = fit is not None and fit.reenters_epoch and not (goes_on and fit.is_late)
        if reenters and not (stream.cyclic or start.begun):
            return iter(())
        return self._iteration.batches(self._convert)

    def _side_stream(self) -> Iterator[Any]:
        """Batches from a stream of their own, which leave the dataset's place as it is."""
        start = self._start
        return map(self._convert, self._open(start.next_epoch() if start.ended else start))

    def _undo_peek(self, fit: frameworks.LightningFit | None) -> None:
        """A look at the first batch is no epoch, as one rank may take it alone.

        Ranks cannot ask each other without the risk of a hang. What tells it from epochs of one
        batch is that those come from the same line again.
        """
        last, last_site, self._site = self._iteration, self._site, frameworks.call_site()
        if last is None or not last.is_peek:
            self._peek_sites.clear()
            return
        if last.taken:
            self._peek_sites.add(last_site)
            if self._site in self._peek_sites:
                self._peek_sites.clear()
                return
        elif fit is None and frameworks.is_deferred_load():
            return  # StatefulDataLoader starts anew after a state from a loop's end
        self._move_to(self._start)
        self._keeps_place = True

    def _raise_failure(self) -> Iterator[Any]:
        failure, self._failure = self._failure, None
        if failure is not None:
            raise failure
        yield from ()

    def _place(self) -> DatasetPlace:
        return self._iteration.place(self._start) if self._iteration else self._start

    def _move_to(self, place: DatasetPlace) -> None:
        if self._iteration is not None:
            self._iteration.stream.close()
        self._start, self._iteration = place, None

    def _has_gone_on_since_chosen(self) -> bool:
        now = self._iteration
        return now is not None and now.taken > self._taken_when_chosen

    def _forget_fulfilled_choice(self) -> None:
        """Lightning makes its first iterator before the hooks in which a user sets the epoch."""
        if self._chosen_epoch == self._start.epoch and self._has_gone_on_since_chosen():
            self._chosen_epoch = None

    def _next_start(self) -> DatasetPlace:
        self._forget_fulfilled_choice()
        place, epoch = self._place(), self._chosen_epoch
        if epoch is None:
            return place if self._keeps_place and not place.ended else place.next_epoch()
        if self._keeps_place and place.named(epoch).epoch == epoch:
            return place.named(epoch)
        return place.start_of(epoch)

    def _open(self, place: DatasetPlace) -> Stream[Any]:
        token = requests.for_dataset.set(not place.from_release_1)
        try:
            return self._open_stream(*self._args, resume=place.stream, **self._kwargs)
        finally:
            requests.for_dataset.reset(token)

    def _follow(self, fit: frameworks.LightningFit) -> bool:
        """Takes the place that Lightning's progress calls for. True if none was saved."""
        is_new = self._place() == DatasetPlace()
        loaded = fit.resumes and fit.load_state_left_unloaded() and self._restored
        earlier = fit.exchange_dataset(self)
        if earlier not in (None, self):
            earlier.close()
        is_within_epoch = fit.is_late and not fit.epoch_is_over
        if is_new and fit.reloads and not is_within_epoch and (loaded or earlier is not None):
            self._take_over((self if loaded else earlier).state_dict())
            return False
        if fit.resumes and self._restored:
            place = self._place().named(max(fit.epochs_begun - 1, 0))
            self._move_to(place.next_epoch() if fit.epoch_is_over and not place.in_step else place)
            self._keeps_place = True
            return False
        if self._chosen_epoch is None and (fit.resumes or is_new):
            self._chosen_epoch, self._taken_when_chosen = fit.epochs_begun, 0
        return fit.resumes

    def _take_over(self, state: Mapping[str, Any]) -> None:
        """Goes on from the dataset of the epoch before, whose files and settings may differ."""
        place = DatasetPlace.of_dataset(state).next_epoch()
        if place.cyclic:
            anew = DatasetPlace(saved_state.start_of_epoch(0, place.stream))
            try:
                with self._open(place) as old, self._open(anew) as new:
                    is_same = old.state_dict()["files"] == new.state_dict()["files"]
            except MismatchError:
                is_same = False
            place = place if is_same else anew
        self._start, self._restored, self._keeps_place = place, True, True

    def _convert(self, batch: Any) -> Any:
        if self._device is None:
            return batch
        if isinstance(batch, list):
            return [item.tensors(self._device) for item in batch]
        return batch.tensors(self._device)


def _with_parts_of_training(start: DatasetPlace) -> DatasetPlace:
    """Lightning saves no validation loader, whose part must not move into that of training."""
    if start.begun or start.has_old_defaults:
        return start
    for state in frameworks.training_states():
        with suppress(InvalidArgumentError):  # the state of some other loader
            if (training := DatasetPlace.of_dataset(state)).has_old_defaults:
                return replace(
                    start, stream=saved_state.start_of_epoch(start.epoch or 0, training.stream)
                )
    return start


def _refuse_second_sharding(reader: frameworks.Reader, stream: Stream[Any]) -> None:
    if isinstance(reader, frameworks.AccelerateLoader) and 1 not in (
        reader.processes,
        stream._reading.world_size,
    ):
        raise Error(
            f"accelerate would share this rank's batches out among {reader.processes} processes, "
            "and so lose most of the data. Give prepare() the StreamDataset itself, without a "
            "DataLoader"
        )


def _report_missing_state(fit: frameworks.LightningFit, stream: Stream[Any]) -> None:
    if fit.epoch_is_over and not stream.cyclic:
        return  # the epoch's number is all that it takes
    if not fit.saves_state:
        raise Error(
            "Lightning does not save the place of a plain DataLoader, or of a wrapper without a "
            "state, so this run would repeat its data. Give fit() the StreamDataset itself, or a "
            f"wrapper without a DataLoader. {_FORWARD_STATE}"
        )
    start = "starts over; give it a new seed" if stream.cyclic else "starts a new epoch"
    warnings.warn(
        f"this checkpoint has no place for its StreamDataset, which {start}",
        DataWarning,
        stacklevel=4,
    )
