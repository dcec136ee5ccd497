"""The small NNUE on several ranks, with checkpoints. Kill it at any time and run it again: it ends
with the same weights as an unbroken run.

    sparsefeed sample data
    torchrun --standalone --nproc-per-node 2 examples/distributed.py data checkpoint.pt
"""

import argparse
from pathlib import Path

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

import sparsefeed
from nnue import FEATURES, Nnue, train_step


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a small NNUE under torchrun.")
    parser.add_argument("folder")
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--save-every", type=int, default=20)
    args = parser.parse_args()

    dist.init_process_group("gloo")
    torch.manual_seed(0)
    model = Nnue()
    optimizer = torch.optim.Adam(model.parameters(), lr=0.003)
    done, data_state = 0, None
    if args.checkpoint.exists():
        saved = torch.load(args.checkpoint)
        model.load_state_dict(saved["model"])
        optimizer.load_state_dict(saved["optimizer"])
        done, data_state = saved["step"], saved["data"]
    parallel = DistributedDataParallel(model)

    # All ranks on this host get one server, and each stream finds its own rank.
    with sparsefeed.local(args.folder) as client:
        stream = client.positions(
            "*.binpack",
            features=FEATURES,
            filter=sparsefeed.Filter(),
            batch_size=512,
            seed=1,
            resume=data_state,
        )
        for step in range(done + 1, args.steps + 1):
            loss = train_step(parallel, optimizer, next(stream).tensors())
            # The stream's state is the same on every rank, so one of them saves it.
            if dist.get_rank() == 0 and (step % args.save_every == 0 or step == args.steps):
                saved = {
                    "model": model.state_dict(),
                    "optimizer": optimizer.state_dict(),
                    "step": step,
                    "data": stream.state_dict(),
                }
                partial = args.checkpoint.with_suffix(".partial")
                torch.save(saved, partial)
                partial.replace(args.checkpoint)
                print(f"step {step}: loss {loss:.5f}", flush=True)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
