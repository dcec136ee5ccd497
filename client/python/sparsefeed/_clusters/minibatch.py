from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from sparsefeed._base.origins import origins_of
from sparsefeed._clusters.containers import ClusterBatch


class ClusterMinibatch(ClusterBatch):
    """A batch of `Client.clusters`, in which each cluster is an element of its own.

    Attributes:
        idx_sub: The number that each point has in its cluster's file.
        sub_super: The cluster of each point in this batch.
        cluster_id: The number that each cluster has in its file.
        origins: Each cluster's file and epoch, and whether it is repeated.
    """

    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        super().__init__(arrays["pointers"], arrays["points"], arrays["sizes"])
        self.idx_sub = arrays["idx_sub"]
        self.sub_super = arrays["sub_super"]
        self.cluster_id = arrays["_cluster"]
        self.origins = origins_of(arrays)
        self._marks = {"repeated": self.origins.repeated} if "_repeated" in arrays else {}

    def _columns(self) -> dict[str, NDArray[Any]]:
        return {
            **super()._columns(),
            "idx_sub": self.idx_sub,
            "sub_super": self.sub_super,
            "cluster_id": self.cluster_id,
            **self._marks,
        }
