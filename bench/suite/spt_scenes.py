"""Scenes made of copies of Superpoint Transformer's demo room. It runs in that environment."""

import importlib
from pathlib import Path
from typing import Any

import torch

ROOM = "notebooks/demo_nag_v3.h5"  # in its checkout
ROOM_METRES = 5.0
_FEATURES = ("linearity", "planarity", "scattering", "verticality", "elevation", "rgb")


def load_room(checkout: Path) -> Any:
    spt = importlib.import_module("src.data")
    return spt.NAG.load(str(checkout / ROOM), non_fp_to_long=True, rgb_to_float=True)


def add_what_all_models_need(room: Any) -> None:
    """Mean features for nano, objects for panoptic, and two raw points for each voxel."""
    spt = importlib.import_module("src.data")
    points = room[0]
    count = points.num_nodes
    labels = points.y.argmax(1)
    objects = (room.get_super_index(3) * points.y.shape[1] + labels).unique(return_inverse=True)[1]
    points.obj = spt.InstanceData(torch.arange(count + 1), objects, points.y.sum(1), labels)
    points.sub = spt.Cluster(2 * torch.arange(count + 1), torch.arange(2 * count).flip(0))
    points.intensity, points.hsv = points.rgb[:, :1].clone(), points.rgb.clone()  # DALES, KITTI-360
    for level in range(1, room.num_levels):
        room[level].obj = room[level - 1].obj.merge(room[level - 1].super_index)
        owners = room.get_super_index(level)
        for key in (*_FEATURES, "intensity"):
            sums = torch.zeros(room[level].num_nodes, points[key].shape[1])
            sums.index_add_(0, owners, points[key])
            room[level][f"mean_{key}"] = sums / owners.bincount()[:, None]


def write_scene(room: Any, path: Path, across: int, along: int) -> None:
    """A floor of `across` by `along` rooms, stored as its preprocessing stores a tile."""
    spt = importlib.import_module("src.data")
    copies = [room.clone() for _ in range(across * along)]
    for number, copy in enumerate(copies):
        for data in copy:
            data.pos[:, :2] += ROOM_METRES * torch.tensor(divmod(number, along))
    levels = []
    for batch in spt.NAGBatch.from_nag_list(copies):
        entries = {key: batch[key] for key in batch.keys if key not in ("batch", "ptr")}
        for key, value in entries.items():
            if isinstance(value, spt.CSRData):
                entries[key] = value.get_base_class()(value.pointers, *value.values)
        levels.append(spt.Data(**entries))
    path.parent.mkdir(parents=True, exist_ok=True)
    spt.NAG(levels).save(str(path), fp_dtype=torch.half)
