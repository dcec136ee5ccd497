from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from sparsefeed._base.arguments import message
from sparsefeed._clusters.minibatch import ClusterMinibatch
from sparsefeed._clusters.nag import nag_list, one_nag
from sparsefeed._clusters.pieces import Pieces, pieces_message, settle_counts
from sparsefeed._clusters.requests import Keys, nag_reading, place
from sparsefeed._clusters.sampling import Sampling, sampling_message
from sparsefeed._connection.frames import RawBatch
from sparsefeed._streams import requests
from sparsefeed._streams.client_base import ClientBase
from sparsefeed._streams.requests import Even, Files, PartName
from sparsefeed._streams.stream import Stream
from sparsefeed.v1 import clusters_pb2


class ClusterStreams(ClientBase):
    def tiles(
        self,
        files: Files,
        *,
        batch_size: int = 1,
        collate: bool = False,
        low: int | None = None,
        high: int = -1,
        keys: Keys = None,
        keys_low: Keys = None,
        sampling: Sampling | None = None,
        pieces: Pieces | None = None,
        node_ids: bool = False,
        preload: bool = False,
        seed: int = 0,
        cyclic: bool = True,
        shuffle: bool = True,
        part: PartName | None = None,
        split: Sequence[float] | None = None,
        rank: int | None = None,
        world_size: int | None = None,
        drop_last: bool = False,
        even: Even | None = None,
        resume: Mapping[str, Any] | None = None,
        prefetch: int = 2,
    ) -> Stream[Any]:
        """Opens a stream of NAG files. A batch is a list[NAG], or with `collate` one NAG.

        Args:
            files: A path or glob on the server, a list of them, {path or glob: weight}, or the
                name of a dataset.
            batch_size: Tiles per rank. Each gives one element, or one for each crop.
            low, high, keys, keys_low, node_ids: As for `load_nag`.
            sampling: None gives whole tiles.
            pieces: Deliver each tile in pieces, which then count as tiles do.
            preload: Have the server keep all the tiles in memory, which speeds up sampling.
            cyclic: Go on for ever, or else deliver each tile once.
            shuffle: Anew for each epoch. False gives the files as listed.
            part: Take only this part of the tiles, whose relative sizes are in `split`.
            rank, world_size: By default from torch.distributed or the launcher's environment.
            drop_last: Leave out a finite stream's last batch if it is short.
            even: As for `positions`, but the default in a StreamDataset is "pad". Each level then
                has the key "repeated", which is true for the nodes of a repeated tile.
            resume: A stream's `state_dict()`.
            prefetch: Batches to receive ahead.
        """
        request = message(
            clusters_pb2.TileStreamRequest,
            sources=requests.tile_sources(files),
            part=requests.part(part, split),
            seed=seed,
            finite=not cyclic,
            unshuffled=not shuffle,
            reading=requests.reading(
                batch_size=batch_size,
                rank=rank,
                world_size=world_size,
                drop_last=drop_last,
                even=requests.even_or_default(even, "pad", cyclic=cyclic),
                on_damage="error",
                resume=resume,
            ),
            nag=nag_reading(low, high, keys, keys_low, node_ids, preload),
            sampling=None if sampling is None else sampling_message(sampling),
            pieces=None if pieces is None else pieces_message(pieces),
            collate=collate,
        )

        def decode(_: object, raw: RawBatch) -> Any:
            result = one_nag(raw.arrays) if collate else nag_list(raw.arrays)
            return result if pieces is None else settle_counts(result)

        return self._stream("StreamTiles", request, decode, prefetch=prefetch)

    def clusters(
        self,
        files: Files,
        *,
        batch_size: int,
        group: str = "/",
        level: int | None = None,
        seed: int = 0,
        cyclic: bool = True,
        shuffle: bool = True,
        shuffle_files: int = 4,
        part: PartName | None = None,
        split: Sequence[float] | None = None,
        rank: int | None = None,
        world_size: int | None = None,
        drop_last: bool = False,
        even: Even | None = None,
        resume: Mapping[str, Any] | None = None,
        prefetch: int = 4,
    ) -> Stream[ClusterMinibatch]:
        """Opens a stream of single clusters, each once per epoch, re-indexed and collated.

        Args:
            batch_size: Clusters per rank.
            group, level: Where the Cluster is in each file, as for `load_cluster`.
            shuffle_files: The clusters of this many files are shuffled together.
            part: Take only this part of each file's clusters.

        The other arguments are as for `tiles`, and `even` is as for `positions`.
        """
        request = message(
            clusters_pb2.ClusterStreamRequest,
            sources=requests.tile_sources(files),
            part=requests.part(part, split),
            seed=seed,
            finite=not cyclic,
            unshuffled=not shuffle,
            reading=requests.reading(
                batch_size=batch_size,
                rank=rank,
                world_size=world_size,
                drop_last=drop_last,
                even=requests.even_or_default(even, "spread", cyclic=cyclic),
                on_damage="error",
                resume=resume,
            ),
            place=place(group, level),
            shuffle_files=shuffle_files,
        )
        return self._stream(
            "StreamClusters",
            request,
            lambda _, raw: ClusterMinibatch(raw.arrays),
            prefetch=prefetch,
        )
