"""Training batches from a sparsefeed server.

with sparsefeed.connect("127.0.0.1:7411") as client:
    for batch in client.positions("t80/*.binpack", features="HalfKAv2_hm", batch_size=16384):
        tensors = batch.tensors("cuda")
"""

from sparsefeed._batch import Batch
from sparsefeed._client import Client, connect
from sparsefeed._containers import CSR, Cluster, ClusterBatch, Histogram, InstanceData
from sparsefeed._description import Description
from sparsefeed._errors import (
    DamageError,
    DamageWarning,
    DataWarning,
    Error,
    ForbiddenError,
    InvalidArgumentError,
    LimitError,
    MismatchError,
    NotFoundError,
    ServerError,
    UnavailableError,
)
from sparsefeed._fen_batch import FenBatch
from sparsefeed._filter import Filter
from sparsefeed._listings import Dataset, ServerStatus, StreamStatus
from sparsefeed._local import local
from sparsefeed._minibatch import ClusterMinibatch
from sparsefeed._nag import NAG, Data
from sparsefeed._sampling import Sampling
from sparsefeed._source import Source
from sparsefeed._spt import to_spt
from sparsefeed._stream import Stream

__version__ = "0.1.0"

__all__ = [
    "CSR",
    "NAG",
    "Batch",
    "Client",
    "Cluster",
    "ClusterBatch",
    "ClusterMinibatch",
    "DamageError",
    "DamageWarning",
    "Data",
    "DataWarning",
    "Dataset",
    "Description",
    "Error",
    "FenBatch",
    "Filter",
    "ForbiddenError",
    "Histogram",
    "InstanceData",
    "InvalidArgumentError",
    "LimitError",
    "MismatchError",
    "NotFoundError",
    "Sampling",
    "ServerError",
    "ServerStatus",
    "Source",
    "Stream",
    "StreamStatus",
    "UnavailableError",
    "connect",
    "local",
    "to_spt",
]
