"""What a server says about itself. The files in proto/ explain the fields."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, fields
from itertools import zip_longest
from typing import Any, TypeVar

from google.protobuf.message import Message

from sparsefeed._positions.balance import Balance
from sparsefeed._positions.filter import Filter
from sparsefeed._positions.source import Source
from sparsefeed.v1 import operations_pb2, positions_pb2, service_pb2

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
    keep: str | None = None
    balance: Balance | None = None
    split_by: str = "block"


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
    user: str
    job: str
    cpu: float
    reserved_bytes: int
    idle: bool
    wait_share: float | None
    slowest: str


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
    host: str


def to_datasets(answer: bytes) -> dict[str, Dataset]:
    datasets = service_pb2.DatasetList.FromString(answer).datasets
    return {listed.name: _to_dataset(listed) for listed in datasets}


def _to_dataset(listed: service_pb2.Dataset) -> Dataset:
    def patterns_of(number: int) -> Iterator[str | Source]:
        source = listed.sources[number]
        rules = _set_fields(listed.source_rules[number]) if listed.source_rules else {}
        if "filter" in rules:
            rules["filter"] = Filter(**_set_fields(rules["filter"]))
        for pattern, last in zip_longest(source.patterns, source.last):
            options: dict[str, Any] = {**rules, "last": last} if last else dict(rules)
            if pattern in listed.interpretations:
                options.update(_set_fields(listed.interpretations[pattern]))
            yield Source(pattern, **options) if options else pattern

    return Dataset(
        listed.name,
        listed.description,
        {tuple(patterns_of(n)): source.weight for n, source in enumerate(listed.sources)},
        listed.part.name or None,
        tuple(listed.part.split),
        Filter(**_set_fields(listed.filter)) if listed.HasField("filter") else None,
        listed.keep or None,
        Balance(**_set_fields(listed.balance)) if listed.HasField("balance") else None,
        "game" if listed.split_by == positions_pb2.SPLIT_BY_GAME else "block",
    )


def _set_fields(message: Message) -> dict[str, Any]:
    return {field.name: value for field, value in message.ListFields()}


def to_status(answer: bytes) -> ServerStatus:
    status = operations_pb2.ServerStatus.FromString(answer)
    return _copy(
        ServerStatus,
        status,
        open_streams=[
            _copy(StreamStatus, stream, wait_share=_set_fields(stream).get("wait_share"))
            for stream in status.open_streams
        ],
        damaged_files={file.name: file.message for file in status.damaged_files},
    )


def _copy(kind: type[T], message: Message, **converted: Any) -> T:
    return kind(
        **dict({field.name: getattr(message, field.name) for field in fields(kind)}, **converted)
    )
