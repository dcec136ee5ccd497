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
    __slots__ = ["batch_hits", "batches_built", "batches_delivered", "bytes_in_use", "cached_bytes", "cpu_level", "damaged_files", "host", "memory_budget_bytes", "open_streams", "reserved_bytes", "streams", "uptime_seconds", "users", "version", "window_hits", "windows_computed", "worker_load", "workers"]
    BATCHES_BUILT_FIELD_NUMBER: _ClassVar[int]
    BATCHES_DELIVERED_FIELD_NUMBER: _ClassVar[int]
    BATCH_HITS_FIELD_NUMBER: _ClassVar[int]
    BYTES_IN_USE_FIELD_NUMBER: _ClassVar[int]
    CACHED_BYTES_FIELD_NUMBER: _ClassVar[int]
    CPU_LEVEL_FIELD_NUMBER: _ClassVar[int]
    DAMAGED_FILES_FIELD_NUMBER: _ClassVar[int]
    HOST_FIELD_NUMBER: _ClassVar[int]
    MEMORY_BUDGET_BYTES_FIELD_NUMBER: _ClassVar[int]
    OPEN_STREAMS_FIELD_NUMBER: _ClassVar[int]
    RESERVED_BYTES_FIELD_NUMBER: _ClassVar[int]
    STREAMS_FIELD_NUMBER: _ClassVar[int]
    UPTIME_SECONDS_FIELD_NUMBER: _ClassVar[int]
    USERS_FIELD_NUMBER: _ClassVar[int]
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
    host: str
    memory_budget_bytes: int
    open_streams: _containers.RepeatedCompositeFieldContainer[StreamStatus]
    reserved_bytes: int
    streams: int
    uptime_seconds: float
    users: _containers.RepeatedCompositeFieldContainer[UserStatus]
    version: str
    window_hits: int
    windows_computed: int
    worker_load: float
    workers: int
    def __init__(self, version: _Optional[str] = ..., cpu_level: _Optional[str] = ..., workers: _Optional[int] = ..., streams: _Optional[int] = ..., windows_computed: _Optional[int] = ..., batches_built: _Optional[int] = ..., batches_delivered: _Optional[int] = ..., memory_budget_bytes: _Optional[int] = ..., reserved_bytes: _Optional[int] = ..., cached_bytes: _Optional[int] = ..., bytes_in_use: _Optional[int] = ..., window_hits: _Optional[int] = ..., batch_hits: _Optional[int] = ..., worker_load: _Optional[float] = ..., uptime_seconds: _Optional[float] = ..., open_streams: _Optional[_Iterable[_Union[StreamStatus, _Mapping]]] = ..., damaged_files: _Optional[_Iterable[_Union[DamagedFile, _Mapping]]] = ..., users: _Optional[_Iterable[_Union[UserStatus, _Mapping]]] = ..., host: _Optional[str] = ...) -> None: ...

class StatusRequest(_message.Message):
    __slots__ = ["details"]
    DETAILS_FIELD_NUMBER: _ClassVar[int]
    details: bool
    def __init__(self, details: bool = ...) -> None: ...

class StopRequest(_message.Message):
    __slots__ = ["job", "numbers", "user"]
    JOB_FIELD_NUMBER: _ClassVar[int]
    NUMBERS_FIELD_NUMBER: _ClassVar[int]
    USER_FIELD_NUMBER: _ClassVar[int]
    job: str
    numbers: _containers.RepeatedScalarFieldContainer[int]
    user: str
    def __init__(self, numbers: _Optional[_Iterable[int]] = ..., user: _Optional[str] = ..., job: _Optional[str] = ...) -> None: ...

class StoppedStreams(_message.Message):
    __slots__ = ["streams"]
    STREAMS_FIELD_NUMBER: _ClassVar[int]
    streams: _containers.RepeatedCompositeFieldContainer[StreamStatus]
    def __init__(self, streams: _Optional[_Iterable[_Union[StreamStatus, _Mapping]]] = ...) -> None: ...

class StreamStatus(_message.Message):
    __slots__ = ["batches", "cpu", "data", "idle", "items_per_second", "job", "number", "opening", "peer", "progress", "rank", "reserved_bytes", "slowest", "starved_share", "trainer_waits", "user", "wait_share", "world_size"]
    BATCHES_FIELD_NUMBER: _ClassVar[int]
    CPU_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    IDLE_FIELD_NUMBER: _ClassVar[int]
    ITEMS_PER_SECOND_FIELD_NUMBER: _ClassVar[int]
    JOB_FIELD_NUMBER: _ClassVar[int]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    OPENING_FIELD_NUMBER: _ClassVar[int]
    PEER_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    RANK_FIELD_NUMBER: _ClassVar[int]
    RESERVED_BYTES_FIELD_NUMBER: _ClassVar[int]
    SLOWEST_FIELD_NUMBER: _ClassVar[int]
    STARVED_SHARE_FIELD_NUMBER: _ClassVar[int]
    TRAINER_WAITS_FIELD_NUMBER: _ClassVar[int]
    USER_FIELD_NUMBER: _ClassVar[int]
    WAIT_SHARE_FIELD_NUMBER: _ClassVar[int]
    WORLD_SIZE_FIELD_NUMBER: _ClassVar[int]
    batches: int
    cpu: float
    data: str
    idle: bool
    items_per_second: float
    job: str
    number: int
    opening: bool
    peer: str
    progress: _stream_pb2.Progress
    rank: int
    reserved_bytes: int
    slowest: str
    starved_share: float
    trainer_waits: bool
    user: str
    wait_share: float
    world_size: int
    def __init__(self, number: _Optional[int] = ..., peer: _Optional[str] = ..., data: _Optional[str] = ..., rank: _Optional[int] = ..., world_size: _Optional[int] = ..., batches: _Optional[int] = ..., items_per_second: _Optional[float] = ..., starved_share: _Optional[float] = ..., trainer_waits: bool = ..., opening: bool = ..., progress: _Optional[_Union[_stream_pb2.Progress, _Mapping]] = ..., user: _Optional[str] = ..., job: _Optional[str] = ..., cpu: _Optional[float] = ..., reserved_bytes: _Optional[int] = ..., idle: bool = ..., wait_share: _Optional[float] = ..., slowest: _Optional[str] = ...) -> None: ...

class SwitchKernelRequest(_message.Message):
    __slots__ = ["chain", "enabled", "handler"]
    CHAIN_FIELD_NUMBER: _ClassVar[int]
    ENABLED_FIELD_NUMBER: _ClassVar[int]
    HANDLER_FIELD_NUMBER: _ClassVar[int]
    chain: str
    enabled: bool
    handler: str
    def __init__(self, chain: _Optional[str] = ..., handler: _Optional[str] = ..., enabled: bool = ...) -> None: ...

class UserStatus(_message.Message):
    __slots__ = ["cpu", "name", "reserved_bytes"]
    CPU_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    RESERVED_BYTES_FIELD_NUMBER: _ClassVar[int]
    cpu: float
    name: str
    reserved_bytes: int
    def __init__(self, name: _Optional[str] = ..., cpu: _Optional[float] = ..., reserved_bytes: _Optional[int] = ...) -> None: ...

class WaitReceipt(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class WaitReport(_message.Message):
    __slots__ = ["seconds", "stream", "waited_seconds"]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    STREAM_FIELD_NUMBER: _ClassVar[int]
    WAITED_SECONDS_FIELD_NUMBER: _ClassVar[int]
    seconds: float
    stream: str
    waited_seconds: float
    def __init__(self, stream: _Optional[str] = ..., seconds: _Optional[float] = ..., waited_seconds: _Optional[float] = ...) -> None: ...
