from __future__ import annotations

import inspect
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any, Literal, TypeVar

from sparsefeed._base.arguments import argument, choice, message
from sparsefeed._base.compat import TypeAlias
from sparsefeed._base.errors import InvalidArgumentError
from sparsefeed._connection.buffer_pool import BufferPool
from sparsefeed._connection.frames import RawBatch
from sparsefeed._positions import rules, stages
from sparsefeed._positions.balance import Balance
from sparsefeed._positions.batch import Batch, Convention, RowOrder, join_positions
from sparsefeed._positions.features import Features
from sparsefeed._positions.fen_batch import FenBatch, to_fen_batch
from sparsefeed._positions.filter import Filter, UnknownKeywordError
from sparsefeed._positions.origins import OriginReader
from sparsefeed._positions.source import interpretations, source_rules
from sparsefeed._streams import requests, saved_state
from sparsefeed._streams.client_base import ClientBase
from sparsefeed._streams.requests import Even, Files, OnDamage, PartName
from sparsefeed._streams.stream import Stream
from sparsefeed.v1 import positions_pb2, stream_pb2

T = TypeVar("T")

SplitBy: TypeAlias = Literal["block", "game"]
Changes: TypeAlias = Literal["refuse", "adopt"]

_CONVENTION: Convention = "nnue-2026"
_BATCH_SIZE = 16384
_SHUFFLE_WINDOW = 1 << 20

_CONVENTIONS = {
    "nnue-2026": positions_pb2.CONVENTION_NNUE_2026,
    "nnue-2025": positions_pb2.CONVENTION_NNUE_2025,
}


_SPLITS = {"block": positions_pb2.SPLIT_BY_BLOCK, "game": positions_pb2.SPLIT_BY_GAME}


class PositionCalls(ClientBase):
    def positions(
        self,
        files: Files,
        *,
        features: Features | str | None = None,
        convention: Convention = _CONVENTION,
        keep: str | None = None,
        filter: Filter | None = None,
        balance: Balance | None = None,
        batch_size: int = _BATCH_SIZE,
        seed: int = 0,
        cyclic: bool = True,
        shuffle: bool = True,
        shuffle_window: int = _SHUFFLE_WINDOW,
        defer_skipped: bool = False,
        part: PartName | None = None,
        split: Sequence[float] | None = None,
        split_by: SplitBy | None = None,
        limit: int | None = None,
        rank: int | None = None,
        world_size: int | None = None,
        drop_last: bool = False,
        even: Even | None = None,
        resume: Mapping[str, Any] | None = None,
        changes: Changes = "refuse",
        on_damage: OnDamage = "warn",
        origins: bool = False,
        king_buckets: Sequence[int] | None = None,
        row_order: RowOrder = "color",
        output_buckets: int | None = None,
        boards: bool = False,
        columns: Mapping[str, str] | None = None,
        prefetch: int = 4,
    ) -> Stream[Batch]:
        """Opens a stream of chess positions, or raises what is wrong with it.

        Args:
            files: A path or glob on the server, a list of them, or {path or glob: weight}.
                A `Source` in place of a path also says how to read it. Or the name of a dataset,
                which then gives the `keep`, `filter`, `balance`, `part` and `split` that are None.
            features: Names such as "Full_Threats+HalfKAv2_hm", or a sum with sets of your own.
                It may be left out with `boards` or `columns`.
            convention: The nnue-pytorch generation that names, filters and tensors follow.
            keep: The chance to keep a position, as text: "ply >= 16 and not in_check".
                docs/expressions.md has the names. A position without a score is left out.
            filter: nnue-pytorch's rules, which `keep` then adds to.
            balance: Brings the piece counts toward a target, in place of the filter's balancing.
            batch_size: Positions per rank.
            cyclic: Go on for ever, or else deliver each position once.
            shuffle: False gives the files as listed and their positions in order.
            shuffle_window: About this many positions are shuffled together.
            defer_skipped: Keep what `random_fen_skipping=n` would drop, and shuffle n + 1 times as
                many together. It costs less CPU and more memory; see docs/filters.md.
            part: Take only this part of the data, whose relative sizes are in `split`: by
                default 0.98, 0.01 and 0.01.
            split_by: Parts are made of 1 MiB blocks, or with "game" of games, for small data.
            limit: End after this many positions, of all ranks together. Each stage counts anew.
            rank, world_size: By default from torch.distributed or the launcher's environment.
            drop_last: Leave out a finite stream's last batch if it is short.
            even: Keeps a rank's last batch from being empty. "pad" repeats a position where it is
                short, and marks that in `repeated`. "spread", the default in a StreamDataset,
                moves positions there from the batch before.
            resume: A stream's `state_dict()`.
            changes: "adopt" goes on from there with these weights and filters and today's files,
                and says what changed. Under torch.distributed all ranks must then open together.
            on_damage: Skip damage with a DamageWarning, or raise a DamageError.
            origins: Also give each position's file, block and entry number, in `Batch.origins`.
            king_buckets: 64 numbers, or 32 mirrored ones, for the feature set "KingBuckets".
            row_order: Which rows arrive ready: White's and Black's, or side to move and other.
            output_buckets: Also give each position one of this many buckets, by piece count.
            boards: Also give the piece on each square, in `Batch.boards`.
            columns: Expressions by name, for `Batch.columns`: {"bucket": "(pieces - 2) // 4"}.
            prefetch: Batches to receive ahead.
        """
        request = _request(
            files,
            convention=convention,
            keep=keep,
            filter=filter,
            balance=balance,
            batch_size=batch_size,
            seed=seed,
            cyclic=cyclic,
            shuffle=shuffle,
            shuffle_window=shuffle_window,
            defer_skipped=defer_skipped,
            part=part,
            split=split,
            split_by=split_by,
            limit=limit,
            origins=origins,
            rank=rank,
            world_size=world_size,
            drop_last=drop_last,
            even=even,
            resume=resume,
            on_damage=on_damage,
        )
        request.features.CopyFrom(
            _features(features, king_buckets, row_order, output_buckets, boards, columns)
        )
        reader = OriginReader()
        buffers = BufferPool()

        def decode(opened: stream_pb2.Opened, raw: RawBatch) -> Batch:
            found = reader.read(opened, raw.arrays)
            return Batch(raw.arrays, opened.features, convention, row_order, found, buffers)

        return self._positions("StreamPositions", request, decode, changes, resume, prefetch)

    def fens(
        self, files: Files, *, changes: Changes = "refuse", prefetch: int = 4, **options: Any
    ) -> Stream[FenBatch]:
        """The positions that `positions` gives for the same options, as text."""
        for name in (
            "features",
            "king_buckets",
            "row_order",
            "output_buckets",
            "boards",
            "columns",
        ):
            if name in options:
                raise InvalidArgumentError(f"fens gives no features, so it takes no {name}")
        known = [*inspect.signature(_request).parameters, "changes", "prefetch"]
        for name in options:
            if name not in known:
                close = get_close_matches(name, known, 1)
                advice = f"did you mean {close[0]}?" if close else "it takes those of positions"
                raise UnknownKeywordError(f"fens has no option {name}; {advice}")
        reader = OriginReader()

        def decode(opened: stream_pb2.Opened, raw: RawBatch) -> FenBatch:
            return to_fen_batch(raw.arrays, reader.read(opened, raw.arrays))

        request = _request(files, **options)
        return self._positions(
            "StreamFens", request, decode, changes, options.get("resume"), prefetch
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
        columns: Mapping[str, str] | None = None,
    ) -> Batch:
        """A batch of the given positions, with score 0 and outcome 0.5."""
        request = message(
            positions_pb2.FensRequest,
            fens=[fens] if isinstance(fens, str) else fens,
            convention=choice("convention", convention, _CONVENTIONS),
            features=_features(features, king_buckets, row_order, output_buckets, boards, columns),
        )
        opened, raw = self._call("FeaturesFromFens", request)
        return Batch(raw.arrays, opened.features, convention, row_order)

    def _positions(
        self,
        method: str,
        request: positions_pb2.PositionStreamRequest,
        decode: Callable[[stream_pb2.Opened, RawBatch], T],
        changes: Changes,
        resume: Mapping[str, Any] | None,
        prefetch: int,
    ) -> Stream[T]:
        if choice("changes", changes, {"refuse": False, "adopt": True}):
            self._parts.prepare(request)
            if stages.adopt_changes(request, lambda adopting: self._session(method, adopting)):
                resume = None  # a limit counts from the start of its stage
        counted = None
        if request.reading.HasField("limit"):
            counted = saved_state.counted_in(resume)
            request.reading.limit = max(0, request.reading.limit - counted)
        return self._stream(
            method, request, decode, prefetch=prefetch, join=join_positions, counted=counted
        )


def _request(
    files: Files,
    *,
    convention: Convention = _CONVENTION,
    keep: str | None = None,
    filter: Filter | None = None,
    balance: Balance | None = None,
    batch_size: int = _BATCH_SIZE,
    seed: int = 0,
    cyclic: bool = True,
    shuffle: bool = True,
    shuffle_window: int = _SHUFFLE_WINDOW,
    defer_skipped: bool = False,
    part: PartName | None = None,
    split: Sequence[float] | None = None,
    split_by: SplitBy | None = None,
    limit: int | None = None,
    origins: bool = False,
    rank: int | None = None,
    world_size: int | None = None,
    drop_last: bool = False,
    even: Even | None = None,
    resume: Mapping[str, Any] | None = None,
    on_damage: OnDamage = "warn",
) -> positions_pb2.PositionStreamRequest:
    request = message(
        positions_pb2.PositionStreamRequest,
        sources=requests.sources(files),
        interpretations=interpretations(files),
        source_rules=source_rules(files),
        part=requests.part(part, split),
        split_by=None if split_by is None else choice("split_by", split_by, _SPLITS),
        origins=origins,
        convention=choice("convention", convention, _CONVENTIONS),
        filter=rules.filter_message(filter),
        keep=None if keep is None else rules.expression("keep", keep),
        balance=rules.balance_message(balance),
        seed=seed,
        finite=not cyclic,
        unshuffled=not shuffle,
        shuffle_window=shuffle_window,
        defer_skipped=defer_skipped,
        reading=requests.reading(
            batch_size=batch_size,
            rank=rank,
            world_size=world_size,
            drop_last=drop_last,
            even=requests.even_or_default(even, "spread", cyclic=cyclic and limit is None),
            on_damage=on_damage,
            resume=resume,
        ),
    )
    if limit is not None:
        with argument("limit", limit):
            if operator.index(limit) < 1:
                raise ValueError("it must be at least 1")
            request.reading.limit = limit
    return request


def _features(
    features: Features | str | None,
    king_buckets: Sequence[int] | None,
    row_order: RowOrder,
    output_buckets: int | None,
    boards: bool,
    columns: Mapping[str, str] | None,
) -> positions_pb2.Features:
    if not isinstance(features, (Features, str)) and not (features is None and (boards or columns)):
        raise InvalidArgumentError(
            f"features is {features!r:.80}; give names, a sparsefeed.PieceFeatures or the like, "
            "what sparsefeed.load_features has read, or boards=True or columns alone"
        )
    return message(
        positions_pb2.Features,
        names=features if isinstance(features, str) else None,
        file=bytes(features) if isinstance(features, Features) else None,
        boards=boards,
        columns=None if columns is None else rules.column_messages(columns),
        king_buckets=king_buckets,
        side_to_move_first=choice("row_order", row_order, {"color": False, "side_to_move": True}),
        output_buckets=output_buckets,
    )
