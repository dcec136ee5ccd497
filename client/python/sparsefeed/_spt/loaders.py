"""What stands in for Superpoint Transformer's loaders. A batch is a list of one NAGBatch."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from itertools import islice
from typing import Any

import torch

from sparsefeed._base.compat import TypeAlias
from sparsefeed._clusters.nag import NAG
from sparsefeed._clusters.spt import to_spt
from sparsefeed._streams.stream import Stream
from sparsefeed.torch import StreamDataset

OpenStream: TypeAlias = "Callable[..., Stream[Any]]"


class TrainingLoader(StreamDataset):
    """One endless stream, cut into epochs of `steps`. Lightning keeps its place in checkpoints."""

    def __init__(self, open_stream: OpenStream, *, steps: int, seed: int) -> None:
        def open_with_seed(resume: Mapping[str, Any] | None) -> Stream[Any]:
            # A run without a configured seed draws one, and only its checkpoint knows which.
            saved = resume["settings"].get("seed") if resume else None
            return open_stream(seed=seed if saved is None else int(saved), resume=resume)

        super().__init__(open_with_seed, device=None)
        self._steps = steps

    def __len__(self) -> int:
        return self._steps

    def __iter__(self) -> Iterator[Any]:
        return islice(super().__iter__(), self._steps)

    def _convert(self, batch: NAG) -> list[Any]:
        return [to_spt(batch)]


class EvaluationLoader:
    """Each tile or piece once, in order. `masks` hides the labels of the nodes that don't count."""

    def __init__(self, open_stream: OpenStream, *, masks: bool) -> None:
        self._open_stream = open_stream
        self._masks = masks

    @cached_property
    def _steps(self) -> int:
        """Only the server knows how many pieces there are."""
        with self._open_stream() as stream:
            per_step = stream._reading.batch_size * stream._reading.world_size
            return -(-stream._opened.items_per_window // per_step)

    def __len__(self) -> int:
        return self._steps

    def __iter__(self) -> Iterator[Any]:
        with self._open_stream() as stream:
            for nag in stream:
                batch = to_spt(nag)
                if self._masks:
                    _hide_labels(batch)
                yield [batch]


def _hide_labels(batch: Any) -> None:
    """Makes a node that does not count one unlabelled point, which metrics and losses pass over."""
    for data in batch:
        if data.y is None or not ("counts" in data or "repeated" in data):
            continue
        counts = data["counts"] if "counts" in data else ~data["repeated"]
        unlabelled = data.y.new_zeros(data.y.shape[1])
        unlabelled[-1] = 1
        data.y = torch.where(counts[:, None], data.y, unlabelled)
