"""Results as Superpoint Transformer's own objects. Its package is called `src`."""

from __future__ import annotations

import importlib
import inspect
from typing import Any

from sparsefeed._base.devices import Device
from sparsefeed._base.errors import Error, InvalidArgumentError
from sparsefeed._clusters.containers import CSR, Cluster, Container, InstanceData, to_tensor
from sparsefeed._clusters.nag import NAG, Data


def spt_module(name: str) -> Any:
    try:
        return importlib.import_module(f"src.{name}")
    except ImportError as error:
        raise Error(
            f"this needs the root of Superpoint Transformer's repository on sys.path: {error}"
        ) from error


def to_spt(nag: NAG, device: Device | None = None) -> Any:
    """Makes Superpoint Transformer's NAG, or its NAGBatch for a batch. Histograms are dense.

    Without a device it keeps the stored types and shares `nag`'s memory: as after its own loader,
    its NAGCast widens them once they have been moved. With one, the arrays are copied there as
    stored, and the integers, except colours, then become int64.
    """
    spt = spt_module("data")
    if not hasattr(spt, "NAG"):
        raise Error(f"{spt.__name__} on sys.path is not Superpoint Transformer's: it has no NAG")
    is_version_3 = "start_i_level" in inspect.signature(spt.NAG).parameters
    if not nag.levels:
        raise InvalidArgumentError("this NAG is empty, and Superpoint Transformer's cannot be")
    is_batch = all(data.slices for data in nag)
    widen = device is not None or not is_version_3  # earlier ones index before they cast
    levels = [
        _level(spt, data, "cpu" if device is None else device, widen, is_batch) for data in nag
    ]
    kind = spt.NAGBatch if is_batch else spt.NAG
    # Before version 3 it counts levels from the lowest that is loaded.
    return kind(levels, nag.levels.start) if is_version_3 else kind(levels)


def _level(spt: Any, data: Data, device: Device, widen: bool, is_batch: bool) -> Any:
    entries = data.tensors(device, widen=widen, dense=True)
    for key, tensors in entries.items():
        if isinstance(tensors, dict):
            entries[key] = _container(spt, data[key], tensors)
    if not is_batch:
        return spt.Data(**entries)
    batch = spt.Batch(**entries)
    # PyTorch Geometric needs these to take a batch apart, and keeps them on the CPU.
    batch._num_graphs = len(next(iter(data.slices.values()))) - 1
    batch._slice_dict = {key: to_tensor(at, "cpu", True) for key, at in data.slices.items()}
    batch._inc_dict = dict.fromkeys(data.slices)
    batch._inc_dict.update(
        (key, to_tensor(shifts, "cpu", True)) for key, shifts in data.increments.items()
    )
    return batch


def _container(spt: Any, container: Container, tensors: dict[str, Any]) -> Any:
    sizes = tensors.pop("sizes", None)
    options = {}
    if isinstance(container, Cluster):
        kinds = spt.Cluster, spt.ClusterBatch
    elif isinstance(container, InstanceData):
        kinds = spt.InstanceData, spt.InstanceBatch
    else:
        assert isinstance(container, CSR)
        kinds = spt.CSRData, spt.CSRBatch
        options["is_index_value"] = tensors.pop("is_index_value").tolist()
    result = kinds[sizes is not None](*tensors.values(), **options)
    if sizes is not None:
        result.__sizes__ = sizes
    return result
