"""A small NNUE, trained from a stream.

sparsefeed sample data
python examples/nnue.py data

Without a folder it uses the server in SPARSEFEED_ADDRESS.
"""

import argparse
from collections.abc import Sequence
from itertools import islice

import torch
from torch import Tensor, nn

import sparsefeed

FEATURES = "HalfKAv2_hm"
INPUTS = 24_576
SCORE_SCALE = 600  # the score, in Stockfish's units, at which a side expects 73 % of the points


class Nnue(nn.Module):
    def __init__(self, width: int = 16) -> None:
        super().__init__()
        # Row 0 is for the padding, so indices move up by one.
        self.accumulator = nn.EmbeddingBag(INPUTS + 1, width, mode="sum", padding_idx=0)
        nn.init.normal_(self.accumulator.weight, std=0.01)
        self.head = nn.Linear(2 * width, 1)

    def forward(self, us: Tensor, them: Tensor, white: Tensor, black: Tensor) -> Tensor:
        w, b = self.accumulator(white + 1), self.accumulator(black + 1)
        mover_first = us * torch.cat([w, b], 1) + them * torch.cat([b, w], 1)
        evaluation: Tensor = self.head((mover_first + 0.5).clamp(0, 1))
        return evaluation


def train_step(
    model: nn.Module, optimizer: torch.optim.Optimizer, tensors: Sequence[Tensor]
) -> float:
    us, them, white, black, outcome, score, _piece_count = tensors
    target = 0.8 * torch.sigmoid(score / SCORE_SCALE) + 0.2 * outcome
    loss = (torch.sigmoid(model(us, them, white, black)) - target).square().mean()
    optimizer.zero_grad()
    loss.backward()  # type: ignore[no-untyped-call]
    optimizer.step()
    return loss.item()


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a small NNUE on binpack files.")
    parser.add_argument("folder", nargs="?", help="for a private server")
    parser.add_argument("--files", default="*.binpack", help="a glob or a dataset's name")
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()

    torch.manual_seed(0)
    model = Nnue().to(args.device)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.003)
    with sparsefeed.local(args.folder) if args.folder else sparsefeed.connect(wait=60) as client:
        stream = client.positions(
            args.files, features=FEATURES, filter=sparsefeed.Filter(), batch_size=1024, seed=1
        )
        losses = []
        for step, batch in enumerate(islice(stream, args.steps), start=1):
            losses.append(train_step(model, optimizer, batch.tensors(args.device)))
            if step % 20 == 0:
                print(f"step {step}: loss {sum(losses[-20:]) / 20:.5f}")


if __name__ == "__main__":
    main()
