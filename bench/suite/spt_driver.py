"""Runs in Superpoint Transformer's environment.

spt_driver write CHECKOUT FILE SIDE     writes a scene of SIDE by SIDE rooms
spt_driver feed CHECKOUT OVERRIDE...    for each line N of input, makes N of the model's inputs,
                                        and answers with their mean number of points
"""

import importlib
import os
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import torch

from suite import spt_scenes


def model_inputs(checkout: Path, overrides: list[str]) -> Iterator[Any]:
    """What Lightning does between the loader and the training step, without the step."""
    hydra, omegaconf, lightning = map(
        importlib.import_module, ("hydra", "omegaconf", "pytorch_lightning")
    )
    importlib.import_module("src")
    omegaconf.OmegaConf.register_new_resolver("eval", eval, replace=True)
    with hydra.initialize_config_dir(str(checkout / "configs"), version_base="1.2"):
        config = hydra.compose("train.yaml", overrides)
    lightning.seed_everything(0)
    module = hydra.utils.instantiate(config.datamodule)
    module.trainer = lightning.Trainer(accelerator="cpu", logger=False)
    module.trainer.strategy.connect(hydra.utils.instantiate(config.model))
    module.trainer.training = True
    module.setup("fit")
    loader = module.train_dataloader()
    while True:
        for batch in loader:
            moved = module.transfer_batch_to_device(batch, torch.device("cpu"), 0)
            yield module.on_after_batch_transfer(moved, 0)


def main() -> None:
    job, folder, *rest = sys.argv[1:]
    checkout = Path(folder)
    sys.path.insert(0, folder)
    os.environ["PROJECT_ROOT"] = folder
    torch.set_num_threads(1)
    if job == "write":
        side = int(rest[1])
        spt_scenes.write_scene(spt_scenes.load_room(checkout), Path(rest[0]), side, side)
        print("written", flush=True)
        return
    inputs = model_inputs(checkout, rest)
    for count in map(int, sys.stdin):
        with redirect_stdout(sys.stderr):
            points = sum(next(inputs)[0].num_nodes for _ in range(count))
        print(points / count, flush=True)


if __name__ == "__main__":
    main()
