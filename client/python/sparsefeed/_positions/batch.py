from __future__ import annotations

import weakref
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from sparsefeed._base.compat import TypeAlias, removeprefix
from sparsefeed._base.devices import Device, all_to_device, require_torch
from sparsefeed._base.errors import InvalidArgumentError
from sparsefeed._base.origins import repeat_marks
from sparsefeed._connection.buffer_pool import BufferPool
from sparsefeed._connection.frames import Arrays
from sparsefeed._positions.origins import PositionOrigins
from sparsefeed._positions.padding import Padder, Side
from sparsefeed.v1 import stream_pb2

if TYPE_CHECKING:
    import torch

    from sparsefeed._positions.tensors import Rows

Convention: TypeAlias = Literal["nnue-2026", "nnue-2025"]
RowOrder: TypeAlias = Literal["color", "side_to_move"]

_INDICES = ("first_indices", "second_indices")
_SIDES = (0, 1)
_COLUMN = "columns/"


class Batch:
    """Chess positions as a network's inputs. It arrives unpadded; arrays are made when first used.

    Each position has a row of feature indices per side, as int32 [n, width] with -1 after the last.
    The other arrays are [n]. Score and outcome are for the side to move. `origins` is None unless
    they were asked for.
    """

    # Its stream's, and weak so that a kept batch does not keep the spares.
    _buffers: weakref.ref[BufferPool] | None = None

    def __init__(
        self,
        arrays: Arrays,
        layout: stream_pb2.FeatureLayout,
        convention: Convention,
        row_order: RowOrder,
        origins: PositionOrigins | None = None,
        buffers: BufferPool | None = None,
    ) -> None:
        self._arrays = arrays
        self._layout = layout
        self.convention = convention
        self.row_order = row_order
        self.origins = origins
        if buffers is not None:
            self._buffers = weakref.ref(buffers)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_buffers"}

    def __len__(self) -> int:
        return len(self._arrays["score"])

    def __repr__(self) -> str:
        names = "+".join(block.name for block in self._layout.blocks) or "no features"
        return f"<Batch of {len(self)} positions, {names} ({self.convention})>"

    @property
    def num_inputs(self) -> int:
        return self._layout.inputs

    @property
    def width(self) -> int:
        return self._layout.width

    @property
    def nbytes(self) -> int:
        """The size of the unpadded arrays that arrived."""
        return sum(array.nbytes for array in self._arrays.values())

    @property
    def white_indices(self) -> NDArray[np.int32]:
        return self._by_color[0]  # type: ignore[no-any-return]

    @property
    def black_indices(self) -> NDArray[np.int32]:
        return self._by_color[1]  # type: ignore[no-any-return]

    @property
    def stm_indices(self) -> NDArray[np.int32]:
        """The side to move's row."""
        return self._by_turn[0]  # type: ignore[no-any-return]

    @property
    def nstm_indices(self) -> NDArray[np.int32]:
        """The other side's row."""
        return self._by_turn[1]  # type: ignore[no-any-return]

    @cached_property
    def values(self) -> NDArray[np.float32]:
        """The features' values, the same for both rows; 0 in the padding."""
        values = self._padded_values(_SIDES if "second_counts" in self._arrays else [0])
        if len(values) > 1 and not np.array_equal(*values):
            raise InvalidArgumentError(
                "these features give a position rows of different lengths or values, so no one "
                "array fits both; use white_indices >= 0 and the like, or tensors()"
            )
        return values[0]  # type: ignore[no-any-return]

    @property
    def boards(self) -> NDArray[np.int8] | None:
        """[n, 64] from a1: 6 * colour + type, or -1. None unless `boards` was asked for."""
        return self._arrays.get("boards")

    @property
    def white_to_move(self) -> NDArray[np.bool_]:
        return self._arrays["white_to_move"].view(np.bool_)

    @cached_property
    def score(self) -> NDArray[np.float32]:
        return self._arrays["score"].astype(np.float32)

    @cached_property
    def outcome(self) -> NDArray[np.float32]:
        """1 for a win, 0.5 for a draw and 0 for a loss."""
        return (self._arrays["result"] / 2 + 0.5).astype(np.float32)

    @cached_property
    def piece_count(self) -> NDArray[np.int64]:
        return self._arrays["piece_count"].astype(np.int64)

    @cached_property
    def output_bucket(self) -> NDArray[np.int64] | None:
        """None unless `output_buckets` was given."""
        buckets = self._arrays.get("output_bucket")
        return None if buckets is None else buckets.astype(np.int64)

    @property
    def columns(self) -> dict[str, NDArray[Any]]:
        """The stream's `columns`: int64 where an expression can only be whole, else float32."""
        return {
            removeprefix(name, _COLUMN): array
            for name, array in self._arrays.items()
            if name.startswith(_COLUMN)
        }

    @cached_property
    def repeated(self) -> NDArray[np.bool_]:
        """True for a position that even="pad" has repeated, which a metric should leave out."""
        return repeat_marks(self._arrays, len(self))

    def tensors(self, device: Device = "cpu") -> tuple[torch.Tensor, ...]:
        """The tuple that the convention's trainer takes, padded after it is copied to the device.

        nnue-2026: us, them, white_indices, black_indices, outcome, score, piece_count
        nnue-2025: us, them, white_indices, white_values, black_indices, black_values, outcome,
            score, psqt_indices, layer_stack_indices

        `us` is 1 where the first row is the side to move's. So with row_order="side_to_move", which
        puts those rows in the places of White's and Black's, it is all 1. With `output_buckets`,
        the buckets follow as one more tensor, then with `boards` those, and then each of
        `columns`. With even="pad", `repeated` comes last.
        """
        require_torch()
        import torch

        sent = self._sent_to(device)
        us = sent["white_to_move"].float().unsqueeze(1)
        if self.row_order == "side_to_move":
            us = torch.ones_like(us)
        outcome = sent["result"].float().unsqueeze(1) / 2 + 0.5
        score = sent["score"].float().unsqueeze(1)
        pieces = sent["piece_count"].long()
        extra = [sent[name].long() for name in ("output_bucket", "boards") if name in sent]
        extra += [sent[_COLUMN + name] for name in self.columns]
        if "_repeated" in sent:
            extra.append(sent["_repeated"].bool())
        if us.device.type == "cpu":
            rows, values = self._padded_on_host()
        else:
            rows, values = self._padded_on_device(sent)
        if self.convention == "nnue-2026":
            return (us, 1 - us, *rows, outcome, score, pieces, *extra)
        stack = (pieces - 1) // 4
        inputs = (rows[0], values[0], rows[1], values[1])
        return (us, 1 - us, *inputs, outcome, score, stack, stack.clone(), *extra)

    def bags(self, device: Device = "cpu") -> tuple[torch.Tensor, ...]:
        """white_indices, white_offsets, black_indices, black_offsets, for torch.nn.EmbeddingBag.

        The indices are unpadded, and the offsets say where each position's begin. With
        row_order="side_to_move", the mover's rows are in the place of White's.
        """
        require_torch()
        if "values" in self._arrays:
            raise InvalidArgumentError(
                "HalfKP^ has a feature whose value is not 1, which bags() would lose; use tensors()"
            )
        first, second = self._unpadded(self._sent_to(device))
        return (first.indices.long(), first.starts, second.indices.long(), second.starts)

    def _sent_to(self, device: Device) -> dict[str, torch.Tensor]:
        arrays = {**self._arrays, "block_offsets": self._block_offsets}
        for name in _INDICES:
            arrays[name] = arrays[name].view(f"i{arrays[name].itemsize}")
        return all_to_device(arrays, device)

    def _padded_on_host(self) -> tuple[list[torch.Tensor], list[torch.Tensor]]:
        """Each side's indices, and its values if the convention has any."""
        import torch

        values = [*self._padded_values(_SIDES)] if self.convention == "nnue-2025" else []
        rows = self._padded_indices()
        return list(map(torch.from_numpy, rows)), list(map(torch.from_numpy, values))

    def _padded_on_device(
        self, sent: dict[str, torch.Tensor]
    ) -> tuple[list[torch.Tensor], list[torch.Tensor]]:
        sides = self._unpadded(sent)
        rows = [side.padded(side.indices, self.width, -1) for side in sides]
        if self.convention == "nnue-2026":
            return rows, []
        if "values" not in sent:
            return rows, [(row >= 0).float() for row in rows]
        given = sent["values"], sent.get("second_values", sent["values"])
        return rows, [sides[side].padded(given[side].float(), self.width, 0) for side in _SIDES]

    def _unpadded(self, sent: dict[str, torch.Tensor]) -> list[Rows]:
        from sparsefeed._positions.tensors import rows_of

        first, second = (sent[name] for name in _INDICES)
        if self._rows_match:
            return rows_of([first, second], sent["counts"], sent["block_offsets"])
        return [
            *rows_of([first], sent["counts"], sent["block_offsets"]),
            *rows_of([second], sent["second_counts"], sent["block_offsets"]),
        ]

    def _of_side(self, name: str, side: int) -> NDArray[Any]:
        """The second rows have counts and values of their own only where they may differ."""
        return (
            self._arrays.get(f"second_{name}", self._arrays[name]) if side else self._arrays[name]
        )

    @cached_property
    def _rows_match(self) -> bool:
        second = self._arrays.get("second_counts")
        return second is None or np.array_equal(second, self._arrays["counts"])

    @property
    def _block_offsets(self) -> NDArray[np.int32]:
        return np.array([block.offset for block in self._layout.blocks], np.int32)

    def _indices_of(self, side: int) -> Side:
        return Side(self._arrays[_INDICES[side]], self._of_side("counts", side))

    def _values_of(self, side: int) -> Side:
        indices, counts = self._indices_of(side)
        if "values" in self._arrays:
            return Side(self._of_side("values", side), counts)
        return Side(np.broadcast_to(np.float32(1), indices.shape), counts)

    @property
    def _padder(self) -> Padder:
        return Padder(self.width, (self._buffers and self._buffers()) or BufferPool())

    def _padded_indices(self, swapped: NDArray[np.bool_] | None = None) -> NDArray[np.int32]:
        sides = [self._indices_of(side) for side in _SIDES]
        return self._padder.indices(sides, self._block_offsets, swapped)

    def _padded_values(self, sides: Sequence[int]) -> NDArray[np.float32]:
        return self._padder.values([self._values_of(side) for side in sides])

    @cached_property
    def _rows(self) -> NDArray[np.int32]:
        """Both padded rows, as [2, n, width], in the order that was asked for."""
        return self._padded_indices()

    @cached_property
    def _swapped_rows(self) -> NDArray[np.int32]:
        return self._padded_indices(swapped=~self.white_to_move)

    @property
    def _by_color(self) -> NDArray[np.int32]:
        return self._rows if self.row_order == "color" else self._swapped_rows

    @property
    def _by_turn(self) -> NDArray[np.int32]:
        return self._swapped_rows if self.row_order == "color" else self._rows


def join_positions(pieces: Sequence[Arrays]) -> Arrays:
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
