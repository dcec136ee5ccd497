"""A training run's streams, and their entry in its checkpoints."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from typing import Any

from sparsefeed._base.errors import Error, InvalidArgumentError, MismatchError
from sparsefeed._client import Client
from sparsefeed._nnue_pytorch.environment import Environment
from sparsefeed._nnue_pytorch.feed import Feed, Request
from sparsefeed._positions.batch import Batch
from sparsefeed._streams.stream import Stream

# The entry is a stored format, which docs/nnue-pytorch.md describes.
_ENTRY = "sparsefeed"
_VERSION = 1
_FIELDS = {"version", "seed", "validation_share", "stream"}


def say(text: str) -> None:
    logging.getLogger("sparsefeed").warning("sparsefeed: %s", text)


class Run:
    """The first feed is for training and the others are for validation. For the main thread."""

    def __init__(self, environment: Environment) -> None:
        self.environment = environment
        self._feeds: list[Feed] = []
        self._client: Client | None = None
        self._resume: Mapping[str, Any] | None = None

    def add_feed(self, request: Request) -> Feed:
        self._feeds.append(Feed(request))
        return self._feeds[-1]

    def save(self, checkpoint: dict[str, Any]) -> None:
        checkpoint[_ENTRY] = {
            "version": _VERSION,
            "seed": self._training.request.seed,
            "validation_share": self.environment.validation_share,
            "stream": self._training.state_dict(),
        }

    def load(self, checkpoint: Mapping[str, Any]) -> None:
        entry = _entry_of(checkpoint)
        if reason := self._reason_for_new_stream(entry):
            self.announce(f"a new stream begins: {reason}")
        self._resume = None if entry is None or reason else entry["stream"]

    def open(self, model_inputs: int) -> None:
        """All ranks must call this together, since rank 0 broadcasts the stage that it settles."""
        training, environment = self._training, self.environment
        self._client = environment.connect()
        kind = "private server" if environment.address is None else "server"
        self.announce(f"{kind} at {self._client.address}, seed {training.request.seed}")
        if environment.features is not None:
            self.announce(f"SPARSEFEED_FEATURES takes the place of {training.request.features}")
        if environment.keep is not None:
            self.announce(f"on top of the trainer's filter, keep is {environment.keep!r}")
        if environment.defer_skipped and (training.request.filter.random_fen_skipping or 0) > 0:
            self.announce("in training, a larger window replaces random skipping")

        for number, feed in enumerate(self._feeds):
            feed.start(self._stream(self._client, feed.request, number), model_inputs)
        if self._resume and _stage_of(self._resume) == _stage_of(training.state_dict()):
            self.announce("the data goes on at the next batch")

    def announce(self, text: str) -> None:
        """Says it once for the whole job."""
        if self._training.request.rank == 0:
            say(text)

    def close(self) -> None:
        for feed in self._feeds:
            feed.close()
        if self._client is not None:
            self._client.close()

    @property
    def _training(self) -> Feed:
        if not self._feeds:
            raise Error(
                "the trainer has made no data_loader.FixedNumBatchesDataset, so it would not "
                "train on sparsefeed's streams"
            )
        return self._feeds[0]

    def _reason_for_new_stream(self, entry: Mapping[str, Any] | None) -> str | None:
        """No stage can change these settings. Ranks agree on that without asking a server."""
        if entry is None:
            return "the checkpoint was not saved under sparsefeed-train"
        for name, before, now in (
            ("--seed", entry["seed"], self._training.request.seed),
            ("SPARSEFEED_VALIDATION", entry["validation_share"], self.environment.validation_share),
        ):
            if before != now:
                return f"{name} was {_shown(before)} and is now {_shown(now)}"
        return None

    def _stream(self, client: Client, request: Request, number: int) -> Stream[Batch]:
        is_training = number == 0
        options: dict[str, Any] = {}
        share = self.environment.validation_share
        if share is not None and set(request.patterns) & set(self._training.request.patterns):
            options.update(part="train" if is_training else "val", split=(1 - share, share, 0))
        if is_training and self._resume is not None:
            options.update(resume=self._resume, changes="adopt")
        return client.positions(
            request.patterns,
            features=self.environment.features or request.features,
            convention="nnue-2026",
            filter=request.filter,
            keep=self.environment.keep,
            # Validation takes too few positions to be worth a large window.
            defer_skipped=is_training and self.environment.defer_skipped,
            batch_size=request.batch_size,
            rank=request.rank,
            world_size=request.world_size,
            # The trainer's seeds have 32 bits, so no run trains with a validation stream's seed.
            seed=request.seed ^ (number << 32),
            **options,
        )


def _entry_of(checkpoint: Mapping[str, Any]) -> Mapping[str, Any] | None:
    entry = checkpoint.get(_ENTRY)
    if entry is None:
        return None
    version = entry.get("version") if isinstance(entry, Mapping) else None
    if isinstance(version, int) and version > _VERSION:
        raise MismatchError(
            f"cannot resume: the checkpoint's entry {_ENTRY!r} has version {version}, and this "
            f"client knows versions up to {_VERSION}; upgrade it"
        )
    if version != _VERSION or not entry.keys() >= _FIELDS:
        raise InvalidArgumentError(
            f"cannot resume: the checkpoint's entry {_ENTRY!r} is not what sparsefeed-train "
            "saved; without that entry a new stream begins"
        )
    return dict(entry)


def _stage_of(state: Mapping[str, Any]) -> object:
    return state["settings"].get("stage")


def _shown(setting: object) -> object:
    return "unset" if setting is None else setting
