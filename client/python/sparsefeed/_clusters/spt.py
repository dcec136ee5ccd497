"""Results as Superpoint Transformer's own objects. Its package is called `src`."""

import importlib
import inspect
from typing import Any

from sparsefeed._base.devices import Device
from sparsefeed._base.errors import Error, InvalidArgumentError
from sparsefeed._clusters.containers import CSR, Cluster, Container, InstanceData, to_tensor
from sparsefeed._clusters.nag import NAG, Data


def to_spt(nag: NAG, device: Device = "cpu") -> Any:
    """Makes Superpoint Transformer's NAG, or its NAGBatch if `nag` is a batch.

    Integers become int64, except colours, and histograms dense. Floats stay as stored.
    """
    try:
        spt = importlib.import_module("src.data")
        numbers_levels = "start_i_level" in inspect.signature(spt.NAG).parameters
    except (ImportError, AttributeError) as error:
        raise Error(
            f"to_spt() needs the root of Superpoint Transformer's repository on sys.path: {error}"
        ) from error
    if not nag.levels:
        raise InvalidArgumentError("this NAG is empty, and Superpoint Transformer's cannot be")
    is_batch = all(data.slices for data in nag)
    levels = [_level(spt, data, device, is_batch) for data in nag]
    kind = spt.NAGBatch if is_batch else spt.NAG
    # Before version 3 it counts levels from the lowest that is loaded.
    return kind(levels, nag.levels.start) if numbers_levels else kind(levels)


def _level(spt: Any, data: Data, device: Device, is_batch: bool) -> Any:
    entries = data.tensors(device, widen=True, dense=True)
    for key, tensors in entries.items():
        if isinstance(tensors, dict):
            entries[key] = _container(spt, data[key], tensors)
    if not is_batch:
        return spt.Data(**entries)
    batch = spt.Batch(**entries)
    # PyTorch Geometric needs these to take a batch apart, and keeps them on the CPU.
    batch._num_graphs = len(next(iter(data.slices.values()))) - 1
    batch._slice_dict = {key: to_tensor(at, "cpu", True) for key, at in data.slices.items()}
    batch._inc_dict = dict.fromkeys(data.slices) | {
        key: to_tensor(shifts, "cpu", True) for key, shifts in data.increments.items()
    }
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
