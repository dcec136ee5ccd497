"""Where a dataset stands among its epochs. As a dictionary, this is a stored format."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from sparsefeed._base.errors import InvalidArgumentError, MismatchError
from sparsefeed._streams import saved_state

_VERSION = 2


def _limit_sets_epochs(state: Mapping[str, Any]) -> bool:
    """Whether it is of an endless stream for training, which must not start over at its limit."""
    settings = state["settings"]
    is_endless = settings.get("cyclic") == settings.get("shuffle") == "true"
    is_held_out = settings.get("part", "").startswith(("val", "test"))
    return "counted" in state and is_endless and not is_held_out


@dataclass(frozen=True)
class DatasetPlace:
    stream: Mapping[str, Any] | None = None  # a value for `resume=`
    epoch: int | None = 0  # None where release 1, which did not count them, saved the place
    ended: bool = False  # the trainer has seen this epoch's end
    from_release_1: bool = False  # release 1 began this epoch, so it ends as it would have there
    in_step: bool = False  # Lightning had the next batch, and had not finished its step

    @staticmethod
    def of_stream(state: Mapping[str, Any] | None) -> DatasetPlace:
        epoch = saved_state.epoch_of(state)
        if state is not None and state["version"] == 1:
            return DatasetPlace(state, epoch=None, from_release_1=True)
        return DatasetPlace(state, epoch)

    @staticmethod
    def of_dataset(state: Mapping[str, Any]) -> DatasetPlace:
        # A checkpoint may be from a run that had a StatefulDataLoader around its dataset.
        state = dict(state.get("dataset_state") or state)
        # Release 1 wrote no version.
        if "stream" in state and (version := state.pop("version", 1)) not in range(1, _VERSION + 1):
            raise MismatchError(
                f"cannot resume: the dataset's state has version {version}, and this client knows "
                f"versions up to {_VERSION}; upgrade it"
            )
        if "stream" not in state or not state.keys() <= {
            field.name for field in fields(DatasetPlace)
        }:
            raise InvalidArgumentError(
                f"this is not what a StreamDataset's state_dict() returned: it has {list(state)}"
            )
        return replace(DatasetPlace.of_stream(state["stream"]), **state)

    def to_dict(self) -> dict[str, Any]:
        return {"version": _VERSION, **vars(self)}

    @property
    def cyclic(self) -> bool:
        """Whether the stream is endless. False before any stream has been opened."""
        state = self.stream
        if state is None or "counted" in state or not state["files"]:
            return False
        return bool(state["settings"].get("cyclic") == "true")

    @property
    def begun(self) -> bool:
        state = self.stream or {}
        return bool(state.get("counted", state.get("window") or state.get("offset")))

    @property
    def has_old_defaults(self) -> bool:
        """Whether the run was begun by release 1, which made parts differently."""
        state = self.stream
        return state is not None and (state["version"] == 1 or "defaults" in state["settings"])

    def named(self, epoch: int) -> DatasetPlace:
        """This place with the given epoch number, if it has none yet."""
        return replace(self, epoch=epoch) if self.epoch is None else self

    def start_of(self, epoch: int) -> DatasetPlace:
        """The start of the given epoch. A cyclic stream has no epochs to go to, so it goes on."""
        if self.cyclic:
            return replace(self, epoch=epoch)
        if self.stream is None and epoch == 0:
            return DatasetPlace()
        if epoch > 0 and self.stream is not None and _limit_sets_epochs(self.stream):
            return DatasetPlace({**self.stream, "counted": 0}, epoch)
        return DatasetPlace(saved_state.start_of_epoch(epoch, self.stream), epoch)

    def next_epoch(self) -> DatasetPlace:
        """The start of the next epoch, which is this one if nothing was taken from it."""
        if self.cyclic or not (self.begun or self.ended):
            return self
        return self.start_of((self.epoch or 0) + 1)
