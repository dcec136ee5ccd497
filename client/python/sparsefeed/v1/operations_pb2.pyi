from sparsefeed.v1 import stream_pb2 as _stream_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class DamagedFile(_message.Message):
    __slots__ = ["message", "name", "places"]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    PLACES_FIELD_NUMBER: _ClassVar[int]
    message: str
    name: str
    places: int
    def __init__(self, name: _Optional[str] = ..., places: _Optional[int] = ..., message: _Optional[str] = ...) -> None: ...

class KernelList(_message.Message):
    __slots__ = ["chains"]
    class Chain(_message.Message):
        __slots__ = ["handlers", "name", "operation"]
        HANDLERS_FIELD_NUMBER: _ClassVar[int]
        NAME_FIELD_NUMBER: _ClassVar[int]
        OPERATION_FIELD_NUMBER: _ClassVar[int]
        handlers: _containers.RepeatedCompositeFieldContainer[KernelList.Handler]
        name: str
        operation: str
        def __init__(self, name: _Optional[str] = ..., operation: _Optional[str] = ..., handlers: _Optional[_Iterable[_Union[KernelList.Handler, _Mapping]]] = ...) -> None: ...
    class Handler(_message.Message):
        __slots__ = ["enabled", "name", "required", "usable"]
        ENABLED_FIELD_NUMBER: _ClassVar[int]
        NAME_FIELD_NUMBER: _ClassVar[int]
        REQUIRED_FIELD_NUMBER: _ClassVar[int]
        USABLE_FIELD_NUMBER: _ClassVar[int]
        enabled: bool
        name: str
        required: bool
        usable: bool
        def __init__(self, name: _Optional[str] = ..., enabled: bool = ..., usable: bool = ..., required: bool = ...) -> None: ...
    CHAINS_FIELD_NUMBER: _ClassVar[int]
    chains: _containers.RepeatedCompositeFieldContainer[KernelList.Chain]
    def __init__(self, chains: _Optional[_Iterable[_Union[KernelList.Chain, _Mapping]]] = ...) -> None: ...

class ListKernelsRequest(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class ServerStatus(_message.Message):
    __slots__ = ["batch_hits", "batches_built", "batches_delivered", "bytes_in_use", "cached_bytes", "cpu_level", "damaged_files", "memory_budget_bytes", "open_streams", "reserved_bytes", "streams", "uptime_seconds", "version", "window_hits", "windows_computed", "worker_load", "workers"]
    BATCHES_BUILT_FIELD_NUMBER: _ClassVar[int]
    BATCHES_DELIVERED_FIELD_NUMBER: _ClassVar[int]
    BATCH_HITS_FIELD_NUMBER: _ClassVar[int]
    BYTES_IN_USE_FIELD_NUMBER: _ClassVar[int]
    CACHED_BYTES_FIELD_NUMBER: _ClassVar[int]
    CPU_LEVEL_FIELD_NUMBER: _ClassVar[int]
    DAMAGED_FILES_FIELD_NUMBER: _ClassVar[int]
    MEMORY_BUDGET_BYTES_FIELD_NUMBER: _ClassVar[int]
    OPEN_STREAMS_FIELD_NUMBER: _ClassVar[int]
    RESERVED_BYTES_FIELD_NUMBER: _ClassVar[int]
    STREAMS_FIELD_NUMBER: _ClassVar[int]
    UPTIME_SECONDS_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    WINDOWS_COMPUTED_FIELD_NUMBER: _ClassVar[int]
    WINDOW_HITS_FIELD_NUMBER: _ClassVar[int]
    WORKERS_FIELD_NUMBER: _ClassVar[int]
    WORKER_LOAD_FIELD_NUMBER: _ClassVar[int]
    batch_hits: int
    batches_built: int
    batches_delivered: int
    bytes_in_use: int
    cached_bytes: int
    cpu_level: str
    damaged_files: _containers.RepeatedCompositeFieldContainer[DamagedFile]
    memory_budget_bytes: int
    open_streams: _containers.RepeatedCompositeFieldContainer[StreamStatus]
    reserved_bytes: int
    streams: int
    uptime_seconds: float
    version: str
    window_hits: int
    windows_computed: int
    worker_load: float
    workers: int
    def __init__(self, version: _Optional[str] = ..., cpu_level: _Optional[str] = ..., workers: _Optional[int] = ..., streams: _Optional[int] = ..., windows_computed: _Optional[int] = ..., batches_built: _Optional[int] = ..., batches_delivered: _Optional[int] = ..., memory_budget_bytes: _Optional[int] = ..., reserved_bytes: _Optional[int] = ..., cached_bytes: _Optional[int] = ..., bytes_in_use: _Optional[int] = ..., window_hits: _Optional[int] = ..., batch_hits: _Optional[int] = ..., worker_load: _Optional[float] = ..., uptime_seconds: _Optional[float] = ..., open_streams: _Optional[_Iterable[_Union[StreamStatus, _Mapping]]] = ..., damaged_files: _Optional[_Iterable[_Union[DamagedFile, _Mapping]]] = ...) -> None: ...

class StatusRequest(_message.Message):
    __slots__ = ["details"]
    DETAILS_FIELD_NUMBER: _ClassVar[int]
    details: bool
    def __init__(self, details: bool = ...) -> None: ...

class StreamStatus(_message.Message):
    __slots__ = ["batches", "data", "items_per_second", "number", "opening", "peer", "progress", "rank", "starved_share", "trainer_waits", "world_size"]
    BATCHES_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    ITEMS_PER_SECOND_FIELD_NUMBER: _ClassVar[int]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    OPENING_FIELD_NUMBER: _ClassVar[int]
    PEER_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    RANK_FIELD_NUMBER: _ClassVar[int]
    STARVED_SHARE_FIELD_NUMBER: _ClassVar[int]
    TRAINER_WAITS_FIELD_NUMBER: _ClassVar[int]
    WORLD_SIZE_FIELD_NUMBER: _ClassVar[int]
    batches: int
    data: str
    items_per_second: float
    number: int
    opening: bool
    peer: str
    progress: _stream_pb2.Progress
    rank: int
    starved_share: float
    trainer_waits: bool
    world_size: int
    def __init__(self, number: _Optional[int] = ..., peer: _Optional[str] = ..., data: _Optional[str] = ..., rank: _Optional[int] = ..., world_size: _Optional[int] = ..., batches: _Optional[int] = ..., items_per_second: _Optional[float] = ..., starved_share: _Optional[float] = ..., trainer_waits: bool = ..., opening: bool = ..., progress: _Optional[_Union[_stream_pb2.Progress, _Mapping]] = ...) -> None: ...

class SwitchKernelRequest(_message.Message):
    __slots__ = ["chain", "enabled", "handler"]
    CHAIN_FIELD_NUMBER: _ClassVar[int]
    ENABLED_FIELD_NUMBER: _ClassVar[int]
    HANDLER_FIELD_NUMBER: _ClassVar[int]
    chain: str
    enabled: bool
    handler: str
    def __init__(self, chain: _Optional[str] = ..., handler: _Optional[str] = ..., enabled: bool = ...) -> None: ...
