"""Unpadded rows on a device. Nothing here reads a value back, or assigns by index, which waits for
a GPU when the value is a number and sorts under torch's deterministic mode."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor


class Rows(NamedTuple):
    """One side's features, row after row."""

    indices: Tensor
    starts: Tensor
    lengths: Tensor

    def padded(self, items: Tensor, width: int, padding: int) -> Tensor:
        """[n, width], from `items`, which has one number for each feature."""
        from_each_item = torch.nn.functional.pad(items, (0, width)).unfold(0, width, 1)
        past_the_end = torch.arange(width, device=items.device) >= self.lengths.unsqueeze(1)
        return from_each_item[self.starts].masked_fill_(past_the_end, padding)


def rows_of(indices: Sequence[Tensor], counts: Tensor, block_offsets: Tensor) -> list[Rows]:
    """For the sides that have these counts, which are [n, blocks]."""
    counts = counts.long()
    lengths = counts.sum(1)
    starts = lengths.cumsum(0) - lengths
    # Sixteen bits stand for an unsigned number, with which torch can do little.
    wide = [sent.int() & 0xFFFF if sent.dtype == torch.int16 else sent for sent in indices]
    if len(block_offsets) > 1:
        each = block_offsets.repeat(len(counts))
        offsets = each.repeat_interleave(counts.view(-1), output_size=len(wide[0]))
        wide = [side + offsets for side in wide]
    return [Rows(side, starts, lengths) for side in wide]
