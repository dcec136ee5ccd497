"""What the tests run inside Superpoint Transformer's environment: `python -m support.spt_jobs JOB`.

A job's last line of output is its result, as JSON.
"""

import hashlib
import json
import os
import sys
from contextlib import suppress
from pathlib import Path

import hydra
import numpy as np
import pytorch_lightning as pl
import torch
from omegaconf import OmegaConf

from suite import spt_scenes


class Record(pl.Callback):
    """Writes a line for each training batch and for each evaluation, to a file for each rank."""

    def __init__(self, folder):
        self.folder = Path(folder)

    def write(self, trainer, **entry):
        with (self.folder / f"rank-{trainer.global_rank}.jsonl").open("a") as file:
            print(json.dumps(entry), file=file)

    def on_train_batch_start(self, trainer, model, nag, index):
        # No augmentation changes these.
        digest = hashlib.sha256(nag[1].y.numpy().tobytes() + nag[1].node_size.numpy().tobytes())
        keys = sorted(nag[nag.start_i_level].keys)
        self.write(trainer, step=trainer.global_step, batch=digest.hexdigest()[:12], keys=keys)

    def on_train_batch_end(self, trainer, model, outputs, nag, index):
        assert outputs["loss"].isfinite()

    def on_validation_epoch_end(self, trainer, model):
        self.write(trainer, stage="val", points=int(model.val_cm.confmat.sum()))

    def on_test_epoch_end(self, trainer, model):
        self.write(trainer, stage="test", points=int(model.test_cm.confmat.sum()))

    def on_test_end(self, trainer, model):
        self.write(trainer, miou=float(trainer.callback_metrics["test/miou"]))


def configured(*overrides):
    if not OmegaConf.has_resolver("eval"):
        OmegaConf.register_new_resolver("eval", eval)
    with hydra.initialize_config_dir(str(Path("configs").resolve()), version_base="1.2"):
        return hydra.compose("train.yaml", list(overrides))


def data_module(*overrides):
    module = hydra.utils.instantiate(configured(*overrides).datamodule)
    module.prepare_data()
    module.setup()
    return module


def write_s3dis(folder, side=2):
    """Area 5, the test area, has `side` by `side` rooms, and the others one or two."""
    room = spt_scenes.load_room(Path())
    spt_scenes.add_what_all_models_need(room)
    for area, shape in enumerate([(1, 1), (1, 2), (2, 1), (1, 1), (int(side),) * 2, (1, 1)], 1):
        stage = "test" if area == 5 else "train"
        spt_scenes.write_scene(
            room, Path(folder, f"s3dis/processed/{stage}/h/Area_{area}.h5"), *shape
        )
        # Its own data module goes on only if the raw data seems to be there.
        raw = Path(folder, f"s3dis/raw/Area_{area}")
        raw.mkdir(parents=True)
        (raw / f"Area_{area}_alignmentAngle.txt").touch()


def write_tiles(target, *overrides):
    """Puts the room wherever that configuration looks for a tile, with its number of classes."""
    config = configured(*overrides, f"datamodule._target_={target}")
    module = hydra.utils.instantiate(config.datamodule)
    module.setup()
    room = spt_scenes.load_room(Path())
    classes = config.datamodule.num_classes
    for data in room:
        folded = data.y.new_zeros(data.num_nodes, classes + 1)
        data.y = folded.index_add_(1, torch.arange(data.y.shape[1]) % classes, data.y)
    spt_scenes.add_what_all_models_need(room)
    for dataset in (module.train_dataset, module.val_dataset, module.test_dataset):
        for path in dataset.processed_paths:
            spt_scenes.write_scene(room, Path(path), 1, 1)


def mean_counts(target, samples, seed, *overrides):
    """Of points before thinning, and of each level's nodes and edges: its own, and the server's."""
    own, ours = data_module(*overrides), data_module(*overrides, f"datamodule._target_={target}")
    from src.data import NAGBatch

    steps = own.on_device_train_transform.transforms
    del steps[[type(step).__name__ for step in steps].index("NAGJitterKey") :]

    def counts(nag):
        nodes = [int(nag[1].node_size.sum()), *(data.num_nodes for data in nag)]
        return nodes + [nag[i].num_edges for i in (1, 2, 3)]

    def endless(loader):
        while True:
            yield from loader

    pl.seed_everything(int(seed))
    theirs, served = endless(own.train_dataloader()), endless(ours.train_dataloader())
    own_rows, served_rows = [], []
    for _ in range(int(samples)):
        served_rows.append(counts(next(served)[0]))
        batch = NAGBatch.from_nag_list(next(theirs))
        with suppress(AttributeError):  # its selection loses super_index in the odd tiny sample
            own_rows.append(counts(own.on_device_train_transform(batch)))
    return np.mean(own_rows, 0).tolist(), np.mean(served_rows, 0).tolist(), len(own_rows)


def compare_datasets(target, *overrides):
    own, ours = data_module(*overrides), data_module(*overrides, f"datamodule._target_={target}")
    for smooth in (None, "sqrt", "log"):
        weights = [each.train_dataset.get_class_weight(smooth) for each in (own, ours)]
        torch.testing.assert_close(*weights, equal_nan=True)
    compared = []
    for theirs, served in zip(own.test_dataset[0], ours.test_dataset[0], strict=True):
        assert sorted(theirs.keys) == sorted(served.keys)
        for key in theirs.keys:
            pair = [data[key] for data in (theirs, served)]
            if not torch.is_tensor(pair[0]):
                pair = [[each.pointers, *each.values] for each in pair]
            torch.testing.assert_close(*pair, rtol=0, atol=0, msg=key)  # types too
            compared.append(key)
    return compared


def predictions(target, checkpoint, *overrides):
    """The share of segments, voxels and raw points whose class is the one by its own way."""
    config = configured(*overrides)
    model = hydra.utils.instantiate(config.model)
    model = model._load_from_checkpoint(checkpoint).eval()
    dataset = data_module(*overrides, "datamodule.load_full_res_idx=True").test_dataset
    nag = dataset.on_device_transform(dataset[0])
    with torch.no_grad():
        output = model(nag)
    parents = nag[0].super_index
    expected = {
        1: output.semantic_pred(),
        0: output.voxel_semantic_pred(parents),
        -1: output.full_res_semantic_pred(parents, sub_level0_to_raw=nag[0].sub),
    }
    module = data_module(*overrides, f"datamodule._target_={target}")
    return {
        level: [
            (name, float(np.mean(labels == own.numpy())))
            for name, labels in module.predict(model, level)
        ]
        for level, own in expected.items()
    }


if __name__ == "__main__":
    os.environ["PROJECT_ROOT"] = str(Path.cwd())
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
