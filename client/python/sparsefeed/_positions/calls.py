from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from sparsefeed._base.arguments import choice, message
from sparsefeed._base.errors import InvalidArgumentError
from sparsefeed._positions.batch import Batch, Convention, RowOrder, join_positions
from sparsefeed._positions.features import Features
from sparsefeed._positions.fen_batch import FenBatch, to_fen_batch
from sparsefeed._positions.filter import Filter
from sparsefeed._positions.source import interpretations
from sparsefeed._streams import requests
from sparsefeed._streams.client_base import ClientBase
from sparsefeed._streams.requests import Even, Files, OnDamage, PartName
from sparsefeed._streams.stream import Stream
from sparsefeed.v1 import positions_pb2

_CONVENTION: Convention = "nnue-2026"
_BATCH_SIZE = 16384
_SHUFFLE_WINDOW = 1 << 20

_CONVENTIONS = {
    "nnue-2026": positions_pb2.CONVENTION_NNUE_2026,
    "nnue-2025": positions_pb2.CONVENTION_NNUE_2025,
}


class PositionCalls(ClientBase):
    def positions(
        self,
        files: Files,
        *,
        features: Features | str | None = None,
        convention: Convention = _CONVENTION,
        filter: Filter | None = None,
        batch_size: int = _BATCH_SIZE,
        seed: int = 0,
        cyclic: bool = True,
        shuffle: bool = True,
        shuffle_window: int = _SHUFFLE_WINDOW,
        part: PartName | None = None,
        split: Sequence[float] | None = None,
        rank: int | None = None,
        world_size: int | None = None,
        drop_last: bool = False,
        even: Even | None = None,
        resume: Mapping[str, Any] | None = None,
        on_damage: OnDamage = "warn",
        king_buckets: Sequence[int] | None = None,
        row_order: RowOrder = "color",
        output_buckets: int | None = None,
        boards: bool = False,
        prefetch: int = 4,
    ) -> Stream[Batch]:
        """Opens a stream of chess positions, or raises what is wrong with it.

        Args:
            files: A path or glob on the server, a list of them, or {path or glob: weight}.
                A `Source` in place of a path also says how to read it. Or the name of a dataset,
                which then gives the `filter`, `part` and `split` that are None here.
            features: Names such as "Full_Threats+HalfKAv2_hm", or a sum with sets of your own.
                It may be left out with `boards`.
            convention: The nnue-pytorch generation that names, filters and tensors follow.
            filter: None keeps every position that has a score.
            batch_size: Positions per rank.
            cyclic: Go on for ever, or else deliver each position once.
            shuffle: False gives the files as listed and their positions in order.
            shuffle_window: About this many positions are shuffled together.
            part: Take only this part of the data, whose relative sizes are in `split`: by
                default 0.98, 0.01 and 0.01.
            rank, world_size: By default from torch.distributed or the launcher's environment.
            drop_last: Leave out a finite stream's last batch if it is short.
            even: Keeps a rank's last batch from being empty. "pad" repeats a position where it is
                short, and marks that in `repeated`. "spread", the default in a StreamDataset,
                moves positions there from the batch before.
            resume: A stream's `state_dict()`.
            on_damage: Skip damage with a DamageWarning, or raise a DamageError.
            king_buckets: 64 numbers, or 32 mirrored ones, for the feature set "KingBuckets".
            row_order: Which rows arrive ready: White's and Black's, or side to move and other.
            output_buckets: Also give each position one of this many buckets, by piece count.
            boards: Also give the piece on each square, in `Batch.boards`.
            prefetch: Batches to receive ahead.
        """
        request = _request(
            files,
            convention=convention,
            filter=filter,
            batch_size=batch_size,
            seed=seed,
            cyclic=cyclic,
            shuffle=shuffle,
            shuffle_window=shuffle_window,
            part=part,
            split=split,
            rank=rank,
            world_size=world_size,
            drop_last=drop_last,
            even=even,
            resume=resume,
            on_damage=on_damage,
        )
        request.features.CopyFrom(
            _features(features, king_buckets, row_order, output_buckets, boards)
        )
        return self._stream(
            "StreamPositions",
            request,
            lambda opened, raw: Batch(raw.arrays, opened.features, convention, row_order),
            prefetch=prefetch,
            join=join_positions,
        )

    def fens(self, files: Files, *, prefetch: int = 4, **options: Any) -> Stream[FenBatch]:
        """The positions that `positions` gives for the same options, as text."""
        for name in ("features", "king_buckets", "row_order", "output_buckets", "boards"):
            if name in options:
                raise InvalidArgumentError(f"fens gives no features, so it takes no {name}")
        return self._stream(
            "StreamFens",
            _request(files, **options),
            lambda _, raw: to_fen_batch(raw.arrays),
            prefetch=prefetch,
            join=join_positions,
        )

    def features_from_fens(
        self,
        fens: Iterable[str],
        *,
        features: Features | str | None = None,
        convention: Convention = _CONVENTION,
        king_buckets: Sequence[int] | None = None,
        row_order: RowOrder = "color",
        output_buckets: int | None = None,
        boards: bool = False,
    ) -> Batch:
        """A batch of the given positions, with score 0 and outcome 0.5."""
        request = message(
            positions_pb2.FensRequest,
            fens=[fens] if isinstance(fens, str) else fens,
            convention=choice("convention", convention, _CONVENTIONS),
            features=_features(features, king_buckets, row_order, output_buckets, boards),
        )
        opened, raw = self._call("FeaturesFromFens", request)
        return Batch(raw.arrays, opened.features, convention, row_order)


def _request(
    files: Files,
    *,
    convention: Convention = _CONVENTION,
    filter: Filter | None = None,
    batch_size: int = _BATCH_SIZE,
    seed: int = 0,
    cyclic: bool = True,
    shuffle: bool = True,
    shuffle_window: int = _SHUFFLE_WINDOW,
    part: PartName | None = None,
    split: Sequence[float] | None = None,
    rank: int | None = None,
    world_size: int | None = None,
    drop_last: bool = False,
    even: Even | None = None,
    resume: Mapping[str, Any] | None = None,
    on_damage: OnDamage = "warn",
) -> positions_pb2.PositionStreamRequest:
    if filter is not None and not isinstance(filter, Filter):
        raise InvalidArgumentError(f"filter must be a sparsefeed.Filter or None, not {filter!r}")
    return message(
        positions_pb2.PositionStreamRequest,
        sources=requests.sources(files),
        interpretations=interpretations(files),
        part=requests.part(part, split),
        convention=choice("convention", convention, _CONVENTIONS),
        filter=None if filter is None else message(positions_pb2.Filter, **asdict(filter)),
        seed=seed,
        finite=not cyclic,
        unshuffled=not shuffle,
        shuffle_window=shuffle_window,
        reading=requests.reading(
            batch_size=batch_size,
            rank=rank,
            world_size=world_size,
            drop_last=drop_last,
            even=requests.even_or_default(even, "spread", cyclic=cyclic),
            on_damage=on_damage,
            resume=resume,
        ),
    )


def _features(
    features: Features | str | None,
    king_buckets: Sequence[int] | None,
    row_order: RowOrder,
    output_buckets: int | None,
    boards: bool,
) -> positions_pb2.Features:
    if not isinstance(features, Features | str) and not (features is None and boards):
        raise InvalidArgumentError(
            f"features is {features!r:.80}; give names, a sparsefeed.PieceFeatures or the like, "
            "what sparsefeed.load_features has read, or boards=True alone"
        )
    return message(
        positions_pb2.Features,
        names=features if isinstance(features, str) else None,
        file=bytes(features) if isinstance(features, Features) else None,
        boards=boards,
        king_buckets=king_buckets,
        side_to_move_first=choice("row_order", row_order, {"color": False, "side_to_move": True}),
        output_buckets=output_buckets,
    )
