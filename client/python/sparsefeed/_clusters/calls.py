from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from sparsefeed._base.arguments import PathLike, argument, choice, message
from sparsefeed._clusters import indices
from sparsefeed._clusters.containers import Cluster, Container, SubUpdate, from_arrays
from sparsefeed._clusters.description import Description, parse_description
from sparsefeed._clusters.indices import Index
from sparsefeed._clusters.nag import NAG, one_nag
from sparsefeed._clusters.requests import (
    Items,
    Keys,
    each_item,
    is_one,
    nag_reading,
    path_field,
    path_of,
    place,
)
from sparsefeed._connection.frames import Arrays
from sparsefeed._streams.client_base import ClientBase
from sparsefeed.v1.clusters_pb2 import ContainerRequest, DescribeRequest, NagRequest

_KINDS = {
    "any": ContainerRequest.KIND_ANY,
    "instances": ContainerRequest.KIND_INSTANCES,
    "generic": ContainerRequest.KIND_GENERIC,
}


class ClusterCalls(ClientBase):
    def load_cluster(
        self,
        path: Items,
        idx: Index = None,
        update_sub: bool = True,
        *,
        group: str = "/",
        level: int | None = None,
    ) -> tuple[Cluster, SubUpdate]:
        """Returns `cluster, (idx_sub, sub_super)`.

        Args:
            path: A file on the server. A list of them gives a ClusterBatch, and an entry such as
                {"path": "a.h5", "idx": [3, 0]} sets the arguments below for that file.
            idx: The clusters to keep: an integer, list, slice or mask. None keeps all.
            update_sub: Renumber the points that are left. `idx_sub` has their numbers in the file,
                and `sub_super` their clusters. Without it, both are None.
            group: Where the Cluster is in the file.
            level: In place of a group: the "sub" of this level of a NAG.
        """
        items = each_item(path, idx=idx, update_sub=update_sub, group=group, level=level)
        arrays = self._load_containers(items, not is_one(path), ContainerRequest.KIND_CLUSTER)
        cluster = from_arrays(arrays)
        assert isinstance(cluster, Cluster)
        if "sub_super" in arrays and "idx_sub" not in arrays:
            arrays["idx_sub"] = np.arange(cluster.num_items, dtype=np.int32)
        return cluster, SubUpdate(arrays.get("idx_sub"), arrays.get("sub_super"))

    def load_container(
        self,
        path: Items,
        idx: Index = None,
        *,
        group: str = "/",
        kind: Literal["any", "instances", "generic"] = "any",
    ) -> Container:
        """Loads a CSR, an InstanceData, a Histogram or a Cluster, as `load_cluster` does.

        A standalone v3 InstanceData needs kind="instances", as nothing in the file marks it.
        """
        items = each_item(path, idx=idx, group=group)
        return from_arrays(
            self._load_containers(items, not is_one(path), choice("kind", kind, _KINDS))
        )

    def load_nag(
        self,
        path: Items,
        low: int | None = None,
        high: int = -1,
        *,
        keys: Keys = None,
        keys_low: Keys = None,
        select: Sequence[tuple[int, Index]] = (),
        node_ids: bool = False,
        preload: bool = False,
    ) -> NAG:
        """Loads a tile. A file with a single Data loads as level 0.

        Args:
            path: A file on the server. A list of them is collated, and an entry such as
                {"path": "a.h5", "select": [(1, [2, 0])]} sets `select` for that file.
            low, high: The levels, both included. By default the file's first and its top.
            keys: Those to load. None loads all, and names that a level lacks are skipped.
            keys_low: The same for level `low`. By default `keys`.
            select: Steps of (level, idx). Each keeps those nodes, their descendants and ancestors.
            node_ids: Add "node_id" to each level: the nodes' numbers in the file.
            preload: Have the server keep the tile in memory while it has room, which speeds up
                later selections that also ask for this.
        """
        request = message(
            NagRequest,
            items=[
                message(NagRequest.Item, **path_field(item["path"]), select=_steps(item["select"]))
                for item in each_item(path, select=select)
            ],
            collate=not is_one(path),
            nag=nag_reading(low, high, keys, keys_low, node_ids, preload),
        )
        return one_nag(self._call("LoadNag", request)[1].arrays)

    def describe(
        self, path: PathLike, group: str = "/", *, class_counts: bool = True
    ) -> Description:
        """An HDF5 file's levels, keys, shapes and types. Counting classes reads its histograms."""
        request = message(
            DescribeRequest, **path_field(path_of(path)), group=group, count_classes=class_counts
        )
        return parse_description(self._call("Describe", request)[1].arrays["description"].tobytes())

    def _load_containers(self, items: list[dict[str, Any]], collate: bool, kind: int) -> Arrays:
        wanted = [
            message(
                ContainerRequest.Item,
                **path_field(item["path"]),
                place=place(item["group"], item.get("level")),
                index=indices.to_message(item["idx"]),
                update_sub=item.get("update_sub"),
            )
            for item in items
        ]
        request = message(ContainerRequest, items=wanted, collate=collate, read_as=kind)
        return self._call("LoadContainer", request)[1].arrays


def _steps(select: Sequence[tuple[int, Index]] | None) -> list[NagRequest.Step]:
    with argument("select", select):
        return [
            message(NagRequest.Step, level=level, index=indices.to_message(idx))
            for level, idx in select or ()
        ]
