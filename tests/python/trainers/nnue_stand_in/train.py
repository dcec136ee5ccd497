"""Stands in for nnue-pytorch's train.py: it has only what sparsefeed-train hooks into."""

import argparse
import json
import os
from pathlib import Path
from types import SimpleNamespace

import data_loader
import torch
from trainer.engine import SimpleTrainer

# Every rule is off, unless --filter says otherwise.
FILTER = {
    "filtered": False,
    "wld_filtered": False,
    "random_fen_skipping": 0,
    "early_fen_skipping": -1,
    "soft_early_fen_skipping": 0,
    "simple_eval_skipping": -1,
    "param_index": 0,
    **{f"pc_y{point}": 1.0 for point in range(5)},
    **{f"ply_x{point}": float(point) for point in range(1, 5)},
    **{f"ply_y{point}": 0.5 for point in range(1, 5)},
}

parser = argparse.ArgumentParser()
parser.add_argument("files", nargs="+")
parser.add_argument("--out", type=Path, required=True)
parser.add_argument("--resume")
parser.add_argument("--seed", type=int, default=42)
parser.add_argument("--max-epochs", type=int, default=3)
parser.add_argument("--batches", type=int, default=3)
parser.add_argument("--filter", type=json.loads, default={})
parser.add_argument("--validate", nargs="*", help="on these files, or else on the training files")
parser.add_argument("--inputs", type=int, default=768)
parser.add_argument("--device", default="cpu")
parser.add_argument("--one-cycle", action="store_true")
parser.add_argument("--num-workers", type=int, default=1)
parser.add_argument("--threads", type=int)
args = parser.parse_args()
for file in args.files:
    if not os.path.exists(file):  # noqa: PTH110
        raise RuntimeError(f"{file} does not exist")

rank, world_size = int(os.environ.get("RANK", "0")), int(os.environ.get("WORLD_SIZE", "1"))
args.out.mkdir(exist_ok=True)
if world_size > 1:
    rendezvous = (args.out.absolute() / "rendezvous").as_uri()
    torch.distributed.init_process_group("gloo", rendezvous, rank=rank, world_size=world_size)
torch.manual_seed(args.seed)


def dataset_of(files):
    return data_loader.SparseBatchDataset(
        "Chess768",
        files,
        8 // world_size,
        num_workers=args.num_workers,
        config=SimpleNamespace(**FILTER | args.filter),
        ddp_config=SimpleNamespace(rank=rank, world_size=world_size),
    )


def loader_of(dataset):
    return data_loader.FixedNumBatchesDataset(dataset, args.batches, device=args.device)


class Saver:
    def on_train_epoch_end(self, trainer):
        if rank == 0:
            trainer.save_checkpoint(args.out / f"{trainer.current_epoch}.ckpt")

    def on_train_end(self, trainer):
        if rank == 0:
            trainer.save_checkpoint(args.out / "end.ckpt")


dataset = dataset_of(args.files)
training, validation = loader_of(dataset), None
if args.validate is not None:
    validation = loader_of(dataset_of(args.validate) if args.validate else dataset)

model = SimpleNamespace(model=SimpleNamespace(input=SimpleNamespace(NUM_INPUTS=args.inputs)))
trainer = SimpleTrainer(model, args.max_epochs, args.one_cycle, [Saver()])
if args.resume:
    trainer.load_checkpoint(args.resume)
trainer.fit(training, validation)
notes = {"steps": trainer.steps, "validated": trainer.validated}
(args.out / f"rank-{rank}.json").write_text(json.dumps(notes))
if world_size > 1:
    torch.distributed.destroy_process_group()
