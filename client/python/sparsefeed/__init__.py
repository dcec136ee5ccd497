"""Training batches from a sparsefeed server.

with sparsefeed.connect("127.0.0.1:7411") as client:
    for batch in client.positions("t80/*.binpack", features="HalfKAv2_hm", batch_size=16384):
        tensors = batch.tensors("cuda")
"""

from sparsefeed import _pickles
from sparsefeed._base.errors import (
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
from sparsefeed._client import Client, connect
from sparsefeed._clusters.containers import CSR, Cluster, ClusterBatch, Histogram, InstanceData
from sparsefeed._clusters.description import Description
from sparsefeed._clusters.minibatch import ClusterMinibatch
from sparsefeed._clusters.nag import NAG, Data
from sparsefeed._clusters.pieces import Pieces
from sparsefeed._clusters.sampling import Sampling
from sparsefeed._clusters.spt import to_spt
from sparsefeed._listings import Dataset, ServerStatus, StreamStatus
from sparsefeed._local import local
from sparsefeed._positions.balance import Balance
from sparsefeed._positions.batch import Batch
from sparsefeed._positions.features import (
    AttackFeatures,
    Features,
    PawnPairFeatures,
    PieceFeatures,
    load_features,
)
from sparsefeed._positions.fen_batch import FenBatch
from sparsefeed._positions.filter import Filter
from sparsefeed._positions.source import Source
from sparsefeed._streams.stream import Stream

__version__ = "0.1.0"

_pickles.keep_stored_names()

__all__ = [
    "CSR",
    "NAG",
    "AttackFeatures",
    "Balance",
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
    "Features",
    "FenBatch",
    "Filter",
    "ForbiddenError",
    "Histogram",
    "InstanceData",
    "InvalidArgumentError",
    "LimitError",
    "MismatchError",
    "NotFoundError",
    "PawnPairFeatures",
    "PieceFeatures",
    "Pieces",
    "Sampling",
    "ServerError",
    "ServerStatus",
    "Source",
    "Stream",
    "StreamStatus",
    "UnavailableError",
    "connect",
    "load_features",
    "local",
    "to_spt",
]
