"""What a server says about itself. The files in proto/ explain the fields."""

from dataclasses import dataclass, fields
from typing import Any, TypeVar

from google.protobuf.message import Message

from sparsefeed._positions.filter import Filter
from sparsefeed._positions.source import Source
from sparsefeed.v1 import operations_pb2, service_pb2

T = TypeVar("T", "StreamStatus", "ServerStatus")


@dataclass(frozen=True)
class Dataset:
    """Data that the server's configuration names. Give `name` to a stream as its `files`."""

    name: str
    description: str
    files: dict[tuple[str | Source, ...], float]  # each source's patterns and weight
    part: str | None
    split: tuple[float, ...]
    filter: Filter | None


@dataclass(frozen=True)
class StreamStatus:
    number: int
    peer: str
    data: str
    rank: int
    world_size: int
    batches: int
    items_per_second: float
    starved_share: float
    trainer_waits: bool


@dataclass(frozen=True)
class ServerStatus:
    version: str
    cpu_level: str
    workers: int
    streams: int
    windows_computed: int
    batches_built: int
    batches_delivered: int
    memory_budget_bytes: int
    reserved_bytes: int
    cached_bytes: int
    bytes_in_use: int
    window_hits: int
    batch_hits: int
    worker_load: float
    uptime_seconds: float
    open_streams: list[StreamStatus]
    damaged_files: dict[str, str]  # by name, the first message about each


def to_datasets(answer: bytes) -> dict[str, Dataset]:
    datasets = service_pb2.DatasetList.FromString(answer).datasets
    return {listed.name: _to_dataset(listed) for listed in datasets}


def _to_dataset(listed: service_pb2.Dataset) -> Dataset:
    def as_read(pattern: str) -> str | Source:
        if pattern not in listed.interpretations:
            return pattern
        return Source(pattern, **_set_fields(listed.interpretations[pattern]))

    return Dataset(
        listed.name,
        listed.description,
        {tuple(map(as_read, source.patterns)): source.weight for source in listed.sources},
        listed.part.name or None,
        tuple(listed.part.split),
        Filter(**_set_fields(listed.filter)) if listed.HasField("filter") else None,
    )


def _set_fields(message: Message) -> dict[str, Any]:
    return {field.name: value for field, value in message.ListFields()}


def to_status(answer: bytes) -> ServerStatus:
    status = operations_pb2.ServerStatus.FromString(answer)
    return _copy(
        ServerStatus,
        status,
        open_streams=[_copy(StreamStatus, stream) for stream in status.open_streams],
        damaged_files={file.name: file.message for file in status.damaged_files},
    )


def _copy(kind: type[T], message: Message, **converted: Any) -> T:
    return kind(**{field.name: getattr(message, field.name) for field in fields(kind)} | converted)
