from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class BatchHeader(_message.Message):
    __slots__ = ["all_items", "arrays", "first_piece", "items", "next", "size"]
    class Array(_message.Message):
        __slots__ = ["dtype", "name", "offset", "shape"]
        DTYPE_FIELD_NUMBER: _ClassVar[int]
        NAME_FIELD_NUMBER: _ClassVar[int]
        OFFSET_FIELD_NUMBER: _ClassVar[int]
        SHAPE_FIELD_NUMBER: _ClassVar[int]
        dtype: str
        name: str
        offset: int
        shape: _containers.RepeatedScalarFieldContainer[int]
        def __init__(self, name: _Optional[str] = ..., dtype: _Optional[str] = ..., shape: _Optional[_Iterable[int]] = ..., offset: _Optional[int] = ...) -> None: ...
    ALL_ITEMS_FIELD_NUMBER: _ClassVar[int]
    ARRAYS_FIELD_NUMBER: _ClassVar[int]
    FIRST_PIECE_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    NEXT_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    all_items: int
    arrays: _containers.RepeatedCompositeFieldContainer[BatchHeader.Array]
    first_piece: SharedData
    items: int
    next: Cursor
    size: int
    def __init__(self, arrays: _Optional[_Iterable[_Union[BatchHeader.Array, _Mapping]]] = ..., size: _Optional[int] = ..., items: _Optional[int] = ..., next: _Optional[_Union[Cursor, _Mapping]] = ..., first_piece: _Optional[_Union[SharedData, _Mapping]] = ..., all_items: _Optional[int] = ...) -> None: ...

class Cursor(_message.Message):
    __slots__ = ["offset", "window"]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    WINDOW_FIELD_NUMBER: _ClassVar[int]
    offset: int
    window: int
    def __init__(self, window: _Optional[int] = ..., offset: _Optional[int] = ...) -> None: ...

class Ending(_message.Message):
    __slots__ = ["code", "message"]
    CODE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    code: int
    message: str
    def __init__(self, code: _Optional[int] = ..., message: _Optional[str] = ...) -> None: ...

class FeatureLayout(_message.Message):
    __slots__ = ["blocks", "inputs", "width"]
    class Block(_message.Message):
        __slots__ = ["inputs", "name", "offset"]
        INPUTS_FIELD_NUMBER: _ClassVar[int]
        NAME_FIELD_NUMBER: _ClassVar[int]
        OFFSET_FIELD_NUMBER: _ClassVar[int]
        inputs: int
        name: str
        offset: int
        def __init__(self, name: _Optional[str] = ..., offset: _Optional[int] = ..., inputs: _Optional[int] = ...) -> None: ...
    BLOCKS_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    blocks: _containers.RepeatedCompositeFieldContainer[FeatureLayout.Block]
    inputs: int
    width: int
    def __init__(self, blocks: _Optional[_Iterable[_Union[FeatureLayout.Block, _Mapping]]] = ..., inputs: _Optional[int] = ..., width: _Optional[int] = ...) -> None: ...

class Frame(_message.Message):
    __slots__ = ["batch", "data", "ending", "moved", "opened", "progress", "shared_data", "warning", "window_size"]
    BATCH_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    ENDING_FIELD_NUMBER: _ClassVar[int]
    MOVED_FIELD_NUMBER: _ClassVar[int]
    OPENED_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    SHARED_DATA_FIELD_NUMBER: _ClassVar[int]
    WARNING_FIELD_NUMBER: _ClassVar[int]
    WINDOW_SIZE_FIELD_NUMBER: _ClassVar[int]
    batch: BatchHeader
    data: bytes
    ending: Ending
    moved: bool
    opened: Opened
    progress: Progress
    shared_data: SharedData
    warning: StreamWarning
    window_size: int
    def __init__(self, data: _Optional[bytes] = ..., opened: _Optional[_Union[Opened, _Mapping]] = ..., batch: _Optional[_Union[BatchHeader, _Mapping]] = ..., warning: _Optional[_Union[StreamWarning, _Mapping]] = ..., window_size: _Optional[int] = ..., progress: _Optional[_Union[Progress, _Mapping]] = ..., shared_data: _Optional[_Union[SharedData, _Mapping]] = ..., ending: _Optional[_Union[Ending, _Mapping]] = ..., moved: bool = ...) -> None: ...

class Identity(_message.Message):
    __slots__ = ["order_version", "settings", "sources", "witness"]
    class Files(_message.Message):
        __slots__ = ["ids", "names"]
        IDS_FIELD_NUMBER: _ClassVar[int]
        NAMES_FIELD_NUMBER: _ClassVar[int]
        ids: _containers.RepeatedScalarFieldContainer[int]
        names: _containers.RepeatedScalarFieldContainer[str]
        def __init__(self, ids: _Optional[_Iterable[int]] = ..., names: _Optional[_Iterable[str]] = ...) -> None: ...
    class SettingsEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    ORDER_VERSION_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    WITNESS_FIELD_NUMBER: _ClassVar[int]
    order_version: int
    settings: _containers.ScalarMap[str, str]
    sources: _containers.RepeatedCompositeFieldContainer[Identity.Files]
    witness: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, order_version: _Optional[int] = ..., settings: _Optional[_Mapping[str, str]] = ..., sources: _Optional[_Iterable[_Union[Identity.Files, _Mapping]]] = ..., witness: _Optional[_Iterable[int]] = ...) -> None: ...

class Note(_message.Message):
    __slots__ = ["method", "pieces_read", "request", "ticket"]
    METHOD_FIELD_NUMBER: _ClassVar[int]
    PIECES_READ_FIELD_NUMBER: _ClassVar[int]
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    TICKET_FIELD_NUMBER: _ClassVar[int]
    method: str
    pieces_read: int
    request: bytes
    ticket: bytes
    def __init__(self, ticket: _Optional[bytes] = ..., pieces_read: _Optional[int] = ..., method: _Optional[str] = ..., request: _Optional[bytes] = ...) -> None: ...

class Opened(_message.Message):
    __slots__ = ["features", "first_window", "identity", "items_per_window", "job_seed", "order_key", "shared_memory", "sources", "stream_number", "uniform_window_size", "windows"]
    FEATURES_FIELD_NUMBER: _ClassVar[int]
    FIRST_WINDOW_FIELD_NUMBER: _ClassVar[int]
    IDENTITY_FIELD_NUMBER: _ClassVar[int]
    ITEMS_PER_WINDOW_FIELD_NUMBER: _ClassVar[int]
    JOB_SEED_FIELD_NUMBER: _ClassVar[int]
    ORDER_KEY_FIELD_NUMBER: _ClassVar[int]
    SHARED_MEMORY_FIELD_NUMBER: _ClassVar[int]
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    STREAM_NUMBER_FIELD_NUMBER: _ClassVar[int]
    UNIFORM_WINDOW_SIZE_FIELD_NUMBER: _ClassVar[int]
    WINDOWS_FIELD_NUMBER: _ClassVar[int]
    features: FeatureLayout
    first_window: int
    identity: Identity
    items_per_window: int
    job_seed: int
    order_key: str
    shared_memory: SharedMemoryOffer
    sources: _containers.RepeatedCompositeFieldContainer[SourceOutline]
    stream_number: int
    uniform_window_size: int
    windows: int
    def __init__(self, identity: _Optional[_Union[Identity, _Mapping]] = ..., windows: _Optional[int] = ..., uniform_window_size: _Optional[int] = ..., features: _Optional[_Union[FeatureLayout, _Mapping]] = ..., job_seed: _Optional[int] = ..., shared_memory: _Optional[_Union[SharedMemoryOffer, _Mapping]] = ..., order_key: _Optional[str] = ..., sources: _Optional[_Iterable[_Union[SourceOutline, _Mapping]]] = ..., first_window: _Optional[int] = ..., items_per_window: _Optional[int] = ..., stream_number: _Optional[int] = ...) -> None: ...

class Part(_message.Message):
    __slots__ = ["name", "split"]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SPLIT_FIELD_NUMBER: _ClassVar[int]
    name: str
    split: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, name: _Optional[str] = ..., split: _Optional[_Iterable[float]] = ...) -> None: ...

class Progress(_message.Message):
    __slots__ = ["activity", "done", "total", "unit"]
    ACTIVITY_FIELD_NUMBER: _ClassVar[int]
    DONE_FIELD_NUMBER: _ClassVar[int]
    TOTAL_FIELD_NUMBER: _ClassVar[int]
    UNIT_FIELD_NUMBER: _ClassVar[int]
    activity: str
    done: int
    total: int
    unit: str
    def __init__(self, activity: _Optional[str] = ..., done: _Optional[int] = ..., total: _Optional[int] = ..., unit: _Optional[str] = ...) -> None: ...

class Reading(_message.Message):
    __slots__ = ["batch_limit", "batch_size", "drop_last", "even", "hold_window", "limit", "on_damage", "order_key", "rank", "report_progress", "resume", "start", "world_size"]
    class Even(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    class OnDamage(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    BATCH_LIMIT_FIELD_NUMBER: _ClassVar[int]
    BATCH_SIZE_FIELD_NUMBER: _ClassVar[int]
    DROP_LAST_FIELD_NUMBER: _ClassVar[int]
    EVEN_FIELD_NUMBER: _ClassVar[int]
    EVEN_PAD: Reading.Even
    EVEN_SPREAD: Reading.Even
    EVEN_UNSPECIFIED: Reading.Even
    HOLD_WINDOW_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    ON_DAMAGE_ERROR: Reading.OnDamage
    ON_DAMAGE_FIELD_NUMBER: _ClassVar[int]
    ON_DAMAGE_WARN: Reading.OnDamage
    ORDER_KEY_FIELD_NUMBER: _ClassVar[int]
    RANK_FIELD_NUMBER: _ClassVar[int]
    REPORT_PROGRESS_FIELD_NUMBER: _ClassVar[int]
    RESUME_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    WORLD_SIZE_FIELD_NUMBER: _ClassVar[int]
    batch_limit: int
    batch_size: int
    drop_last: bool
    even: Reading.Even
    hold_window: bool
    limit: int
    on_damage: Reading.OnDamage
    order_key: str
    rank: int
    report_progress: bool
    resume: Identity
    start: Cursor
    world_size: int
    def __init__(self, batch_size: _Optional[int] = ..., rank: _Optional[int] = ..., world_size: _Optional[int] = ..., drop_last: bool = ..., on_damage: _Optional[_Union[Reading.OnDamage, str]] = ..., even: _Optional[_Union[Reading.Even, str]] = ..., resume: _Optional[_Union[Identity, _Mapping]] = ..., start: _Optional[_Union[Cursor, _Mapping]] = ..., batch_limit: _Optional[int] = ..., hold_window: bool = ..., order_key: _Optional[str] = ..., report_progress: bool = ..., limit: _Optional[int] = ...) -> None: ...

class SharedData(_message.Message):
    __slots__ = ["offset", "size"]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    offset: int
    size: int
    def __init__(self, offset: _Optional[int] = ..., size: _Optional[int] = ...) -> None: ...

class SharedMemoryOffer(_message.Message):
    __slots__ = ["socket", "ticket", "user"]
    SOCKET_FIELD_NUMBER: _ClassVar[int]
    TICKET_FIELD_NUMBER: _ClassVar[int]
    USER_FIELD_NUMBER: _ClassVar[int]
    socket: int
    ticket: bytes
    user: int
    def __init__(self, socket: _Optional[int] = ..., user: _Optional[int] = ..., ticket: _Optional[bytes] = ...) -> None: ...

class Source(_message.Message):
    __slots__ = ["last", "patterns", "weight"]
    LAST_FIELD_NUMBER: _ClassVar[int]
    PATTERNS_FIELD_NUMBER: _ClassVar[int]
    WEIGHT_FIELD_NUMBER: _ClassVar[int]
    last: _containers.RepeatedScalarFieldContainer[int]
    patterns: _containers.RepeatedScalarFieldContainer[str]
    weight: float
    def __init__(self, patterns: _Optional[_Iterable[str]] = ..., weight: _Optional[float] = ..., last: _Optional[_Iterable[int]] = ...) -> None: ...

class SourceOutline(_message.Message):
    __slots__ = ["blocks", "first_turn", "items", "turns_per_window"]
    BLOCKS_FIELD_NUMBER: _ClassVar[int]
    FIRST_TURN_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    TURNS_PER_WINDOW_FIELD_NUMBER: _ClassVar[int]
    blocks: int
    first_turn: int
    items: float
    turns_per_window: float
    def __init__(self, blocks: _Optional[int] = ..., first_turn: _Optional[int] = ..., turns_per_window: _Optional[float] = ..., items: _Optional[float] = ...) -> None: ...

class StreamWarning(_message.Message):
    __slots__ = ["damage", "message"]
    class Damage(_message.Message):
        __slots__ = ["file", "offset"]
        FILE_FIELD_NUMBER: _ClassVar[int]
        OFFSET_FIELD_NUMBER: _ClassVar[int]
        file: str
        offset: int
        def __init__(self, file: _Optional[str] = ..., offset: _Optional[int] = ...) -> None: ...
    DAMAGE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    damage: StreamWarning.Damage
    message: str
    def __init__(self, message: _Optional[str] = ..., damage: _Optional[_Union[StreamWarning.Damage, _Mapping]] = ...) -> None: ...
