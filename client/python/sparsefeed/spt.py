"""Data modules for Superpoint Transformer, whose repository's root must be on sys.path.

    python src/train.py experiment=semantic/s3dis datamodule._target_=sparsefeed.spt.S3DISDataModule

docs/superpoint-transformer.md is the manual.
"""

from sparsefeed._clusters.spt import spt_module
from sparsefeed._spt.module import ServedModule

__all__ = [
    "DALESDataModule",
    "KITTI360DataModule",
    "S3DISDataModule",
    "S3DISRoomDataModule",
    "ScanNetDataModule",
    "ServedModule",
]


class DALESDataModule(ServedModule, spt_module("datamodules.dales").DALESDataModule):  # type: ignore[misc]
    pass


class KITTI360DataModule(ServedModule, spt_module("datamodules.kitti360").KITTI360DataModule):  # type: ignore[misc]
    pass


class S3DISDataModule(ServedModule, spt_module("datamodules.s3dis").S3DISDataModule):  # type: ignore[misc]
    pass


class S3DISRoomDataModule(ServedModule, spt_module("datamodules.s3dis_room").S3DISRoomDataModule):  # type: ignore[misc]
    pass


class ScanNetDataModule(ServedModule, spt_module("datamodules.scannet").ScanNetDataModule):  # type: ignore[misc]
    pass
