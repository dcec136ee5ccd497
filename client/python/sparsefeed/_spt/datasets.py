"""Superpoint Transformer's datasets, with their files on the server."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from sparsefeed._base.arguments import choice
from sparsefeed._base.compat import cache
from sparsefeed._clusters.spt import to_spt
from sparsefeed._spt.store import Store

_SMOOTHINGS: dict[Any, Any] = {None: torch.clone, "sqrt": torch.sqrt, "log": torch.log}


class Served:
    """Mixed into a dataset, which keeps its class names, tile lists and keys and opens no file."""

    # The dataset's own.
    num_classes: int
    point_load_keys: list[str] | None
    segment_load_keys: list[str] | None
    processed_paths: list[str]
    cloud_ids: list[str]
    _nano: bool

    def __init__(self, *args: Any, store: Store, **kwargs: Any) -> None:
        super().__init__(*args, **{**kwargs, "in_memory": False})
        self._store = store
        # Under `trainval`, S3DIS lists every area a second time.
        self.tiles = store.add(self.processed_paths[: len(self.cloud_ids)])

    def _download(self) -> None:
        """The raw data is not needed."""

    def _process(self) -> None:
        """The data module's `prepare_data` sees to that."""

    def reading(self, without: frozenset[str] = frozenset()) -> dict[str, Any]:
        """The levels and keys, as arguments for the client. `without` are keys of level 0."""
        if self._nano:
            return {"low": 1, "keys": self.segment_load_keys}
        keys = self.point_load_keys
        return {
            "low": 0,
            "keys": self.segment_load_keys,
            "keys_low": None if keys is None else sorted(set(keys) - without),
        }

    def __getitem__(self, index: int) -> Any:
        return to_spt(self._store.client.load_nag(self.tiles[index], **self.reading()))

    def get_class_weight(self, smooth: str | None = "sqrt") -> torch.Tensor | None:
        """From the server's counts. None if the tiles have no labels."""
        counts = torch.zeros(self.num_classes, dtype=torch.int64)
        for tile in self.tiles:
            levels = self._store.client.describe(tile).levels
            found = levels[max(levels)].class_counts
            if not found:
                return None
            counts += torch.tensor(found[: self.num_classes])
        smoothed: torch.Tensor = choice("smooth", smooth, _SMOOTHINGS)(counts.float())  # type: ignore[arg-type]
        weights = (smoothed + 1).reciprocal()
        return weights / weights.sum()


@cache
def served(kind: type[Any]) -> Callable[..., Any]:
    # A dataset names its folder after its class or that class's base, which mixing in would change.
    folder = object.__new__(kind).data_subdir_name
    return type(kind.__name__, (Served, kind), {"data_subdir_name": folder})
