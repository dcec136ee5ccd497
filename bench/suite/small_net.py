"""A net that trains in seconds on one core, to compare two ways of feeding it."""

from collections.abc import Iterable, Sequence
from itertools import islice

import torch
from torch import Tensor, nn

from sparsefeed import Batch

FEATURES = "Chess768"
WIDTH = 32
SCORE_SCALE = 600
# All positions of a game share its outcome, so this is the label that repeats can harm most.
OUTCOMES_SHARE = 0.25


class Net(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.accumulator = nn.EmbeddingBag(768, WIDTH, mode="sum")
        nn.init.normal_(self.accumulator.weight, std=0.01)
        self.head = nn.Linear(2 * WIDTH, 1)

    def forward(self, batch: Batch) -> Tensor:
        """The loss."""
        us, them, _, _, outcome, score, _ = batch.tensors()
        white, white_offsets, black, black_offsets = batch.bags()
        w, b = self.accumulator(white, white_offsets), self.accumulator(black, black_offsets)
        mover_first = us * torch.cat([w, b], 1) + them * torch.cat([b, w], 1)
        expected = torch.sigmoid(self.head((mover_first + 0.5).clamp(0, 1)))
        target = torch.lerp(torch.sigmoid(score / SCORE_SCALE), outcome, OUTCOMES_SHARE)
        return (expected - target).square().mean()


def loss_after(
    batches: Iterable[Batch], steps: int, validation: Sequence[Batch], seed: int
) -> float:
    """The validation loss of a new net, whose learning rate falls to 0 over that many steps."""
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    net = Net()
    optimizer = torch.optim.Adam(net.parameters(), lr=0.01)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    for batch in islice(batches, steps):
        optimizer.zero_grad()
        net(batch).backward()
        optimizer.step()
        schedule.step()
    with torch.no_grad():
        total = sum(float(net(batch)) * len(batch) for batch in validation)
    return total / sum(map(len, validation))
