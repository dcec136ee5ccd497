from sparsefeed.v1 import clusters_pb2 as _clusters_pb2
from sparsefeed.v1 import positions_pb2 as _positions_pb2
from sparsefeed.v1 import stream_pb2 as _stream_pb2
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Optional as _Optional

DESCRIPTOR: _descriptor.FileDescriptor

class JoinJobRequest(_message.Message):
    __slots__ = ["job", "rank"]
    JOB_FIELD_NUMBER: _ClassVar[int]
    RANK_FIELD_NUMBER: _ClassVar[int]
    job: str
    rank: int
    def __init__(self, job: _Optional[str] = ..., rank: _Optional[int] = ...) -> None: ...

class ServerStatus(_message.Message):
    __slots__ = ["batches_built", "batches_delivered", "bytes_in_use", "cached_bytes", "cpu_level", "memory_budget_bytes", "reserved_bytes", "streams", "version", "windows_computed", "workers"]
    BATCHES_BUILT_FIELD_NUMBER: _ClassVar[int]
    BATCHES_DELIVERED_FIELD_NUMBER: _ClassVar[int]
    BYTES_IN_USE_FIELD_NUMBER: _ClassVar[int]
    CACHED_BYTES_FIELD_NUMBER: _ClassVar[int]
    CPU_LEVEL_FIELD_NUMBER: _ClassVar[int]
    MEMORY_BUDGET_BYTES_FIELD_NUMBER: _ClassVar[int]
    RESERVED_BYTES_FIELD_NUMBER: _ClassVar[int]
    STREAMS_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    WINDOWS_COMPUTED_FIELD_NUMBER: _ClassVar[int]
    WORKERS_FIELD_NUMBER: _ClassVar[int]
    batches_built: int
    batches_delivered: int
    bytes_in_use: int
    cached_bytes: int
    cpu_level: str
    memory_budget_bytes: int
    reserved_bytes: int
    streams: int
    version: str
    windows_computed: int
    workers: int
    def __init__(self, version: _Optional[str] = ..., cpu_level: _Optional[str] = ..., workers: _Optional[int] = ..., streams: _Optional[int] = ..., windows_computed: _Optional[int] = ..., batches_built: _Optional[int] = ..., batches_delivered: _Optional[int] = ..., memory_budget_bytes: _Optional[int] = ..., reserved_bytes: _Optional[int] = ..., cached_bytes: _Optional[int] = ..., bytes_in_use: _Optional[int] = ...) -> None: ...

class StatusRequest(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...
