from sparsefeed.v1 import stream_pb2 as _stream_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ClusterStreamRequest(_message.Message):
    __slots__ = ["finite", "part", "place", "reading", "seed", "shuffle_files", "sources", "unshuffled"]
    FINITE_FIELD_NUMBER: _ClassVar[int]
    PART_FIELD_NUMBER: _ClassVar[int]
    PLACE_FIELD_NUMBER: _ClassVar[int]
    READING_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    SHUFFLE_FILES_FIELD_NUMBER: _ClassVar[int]
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    UNSHUFFLED_FIELD_NUMBER: _ClassVar[int]
    finite: bool
    part: _stream_pb2.Part
    place: ContainerPlace
    reading: _stream_pb2.Reading
    seed: int
    shuffle_files: int
    sources: _containers.RepeatedCompositeFieldContainer[_stream_pb2.Source]
    unshuffled: bool
    def __init__(self, sources: _Optional[_Iterable[_Union[_stream_pb2.Source, _Mapping]]] = ..., part: _Optional[_Union[_stream_pb2.Part, _Mapping]] = ..., seed: _Optional[int] = ..., finite: bool = ..., unshuffled: bool = ..., reading: _Optional[_Union[_stream_pb2.Reading, _Mapping]] = ..., place: _Optional[_Union[ContainerPlace, _Mapping]] = ..., shuffle_files: _Optional[int] = ...) -> None: ...

class ContainerPlace(_message.Message):
    __slots__ = ["group", "level"]
    GROUP_FIELD_NUMBER: _ClassVar[int]
    LEVEL_FIELD_NUMBER: _ClassVar[int]
    group: str
    level: int
    def __init__(self, group: _Optional[str] = ..., level: _Optional[int] = ...) -> None: ...

class ContainerRequest(_message.Message):
    __slots__ = ["collate", "items", "read_as"]
    class Kind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    class Item(_message.Message):
        __slots__ = ["index", "path", "place", "raw_path", "update_sub"]
        INDEX_FIELD_NUMBER: _ClassVar[int]
        PATH_FIELD_NUMBER: _ClassVar[int]
        PLACE_FIELD_NUMBER: _ClassVar[int]
        RAW_PATH_FIELD_NUMBER: _ClassVar[int]
        UPDATE_SUB_FIELD_NUMBER: _ClassVar[int]
        index: Index
        path: str
        place: ContainerPlace
        raw_path: bytes
        update_sub: bool
        def __init__(self, path: _Optional[str] = ..., place: _Optional[_Union[ContainerPlace, _Mapping]] = ..., index: _Optional[_Union[Index, _Mapping]] = ..., update_sub: bool = ..., raw_path: _Optional[bytes] = ...) -> None: ...
    COLLATE_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    KIND_ANY: ContainerRequest.Kind
    KIND_CLUSTER: ContainerRequest.Kind
    KIND_GENERIC: ContainerRequest.Kind
    KIND_INSTANCES: ContainerRequest.Kind
    READ_AS_FIELD_NUMBER: _ClassVar[int]
    collate: bool
    items: _containers.RepeatedCompositeFieldContainer[ContainerRequest.Item]
    read_as: ContainerRequest.Kind
    def __init__(self, items: _Optional[_Iterable[_Union[ContainerRequest.Item, _Mapping]]] = ..., collate: bool = ..., read_as: _Optional[_Union[ContainerRequest.Kind, str]] = ...) -> None: ...

class DescribeRequest(_message.Message):
    __slots__ = ["count_classes", "group", "path", "raw_path"]
    COUNT_CLASSES_FIELD_NUMBER: _ClassVar[int]
    GROUP_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    RAW_PATH_FIELD_NUMBER: _ClassVar[int]
    count_classes: bool
    group: str
    path: str
    raw_path: bytes
    def __init__(self, path: _Optional[str] = ..., group: _Optional[str] = ..., count_classes: bool = ..., raw_path: _Optional[bytes] = ...) -> None: ...

class Description(_message.Message):
    __slots__ = ["batch_size", "bytes", "generation", "kind", "levels"]
    class Array(_message.Message):
        __slots__ = ["dtype", "name", "shape"]
        DTYPE_FIELD_NUMBER: _ClassVar[int]
        NAME_FIELD_NUMBER: _ClassVar[int]
        SHAPE_FIELD_NUMBER: _ClassVar[int]
        dtype: str
        name: str
        shape: _containers.RepeatedScalarFieldContainer[int]
        def __init__(self, name: _Optional[str] = ..., dtype: _Optional[str] = ..., shape: _Optional[_Iterable[int]] = ...) -> None: ...
    class Level(_message.Message):
        __slots__ = ["arrays", "class_counts", "keys", "num_nodes", "number"]
        ARRAYS_FIELD_NUMBER: _ClassVar[int]
        CLASS_COUNTS_FIELD_NUMBER: _ClassVar[int]
        KEYS_FIELD_NUMBER: _ClassVar[int]
        NUMBER_FIELD_NUMBER: _ClassVar[int]
        NUM_NODES_FIELD_NUMBER: _ClassVar[int]
        arrays: _containers.RepeatedCompositeFieldContainer[Description.Array]
        class_counts: _containers.RepeatedScalarFieldContainer[int]
        keys: _containers.RepeatedScalarFieldContainer[str]
        num_nodes: int
        number: int
        def __init__(self, number: _Optional[int] = ..., num_nodes: _Optional[int] = ..., keys: _Optional[_Iterable[str]] = ..., arrays: _Optional[_Iterable[_Union[Description.Array, _Mapping]]] = ..., class_counts: _Optional[_Iterable[int]] = ...) -> None: ...
    BATCH_SIZE_FIELD_NUMBER: _ClassVar[int]
    BYTES_FIELD_NUMBER: _ClassVar[int]
    GENERATION_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    LEVELS_FIELD_NUMBER: _ClassVar[int]
    batch_size: int
    bytes: int
    generation: str
    kind: str
    levels: _containers.RepeatedCompositeFieldContainer[Description.Level]
    def __init__(self, kind: _Optional[str] = ..., generation: _Optional[str] = ..., batch_size: _Optional[int] = ..., bytes: _Optional[int] = ..., levels: _Optional[_Iterable[_Union[Description.Level, _Mapping]]] = ...) -> None: ...

class Index(_message.Message):
    __slots__ = ["list", "mask", "slice"]
    class List(_message.Message):
        __slots__ = ["positions"]
        POSITIONS_FIELD_NUMBER: _ClassVar[int]
        positions: _containers.RepeatedScalarFieldContainer[int]
        def __init__(self, positions: _Optional[_Iterable[int]] = ...) -> None: ...
    class Slice(_message.Message):
        __slots__ = ["start", "step", "stop"]
        START_FIELD_NUMBER: _ClassVar[int]
        STEP_FIELD_NUMBER: _ClassVar[int]
        STOP_FIELD_NUMBER: _ClassVar[int]
        start: int
        step: int
        stop: int
        def __init__(self, start: _Optional[int] = ..., stop: _Optional[int] = ..., step: _Optional[int] = ...) -> None: ...
    LIST_FIELD_NUMBER: _ClassVar[int]
    MASK_FIELD_NUMBER: _ClassVar[int]
    SLICE_FIELD_NUMBER: _ClassVar[int]
    list: Index.List
    mask: bytes
    slice: Index.Slice
    def __init__(self, list: _Optional[_Union[Index.List, _Mapping]] = ..., slice: _Optional[_Union[Index.Slice, _Mapping]] = ..., mask: _Optional[bytes] = ...) -> None: ...

class NagReading(_message.Message):
    __slots__ = ["high", "keys", "keys_low", "low", "node_ids", "preload"]
    class Keys(_message.Message):
        __slots__ = ["names"]
        NAMES_FIELD_NUMBER: _ClassVar[int]
        names: _containers.RepeatedScalarFieldContainer[str]
        def __init__(self, names: _Optional[_Iterable[str]] = ...) -> None: ...
    HIGH_FIELD_NUMBER: _ClassVar[int]
    KEYS_FIELD_NUMBER: _ClassVar[int]
    KEYS_LOW_FIELD_NUMBER: _ClassVar[int]
    LOW_FIELD_NUMBER: _ClassVar[int]
    NODE_IDS_FIELD_NUMBER: _ClassVar[int]
    PRELOAD_FIELD_NUMBER: _ClassVar[int]
    high: int
    keys: NagReading.Keys
    keys_low: NagReading.Keys
    low: int
    node_ids: bool
    preload: bool
    def __init__(self, low: _Optional[int] = ..., high: _Optional[int] = ..., keys: _Optional[_Union[NagReading.Keys, _Mapping]] = ..., keys_low: _Optional[_Union[NagReading.Keys, _Mapping]] = ..., node_ids: bool = ..., preload: bool = ...) -> None: ...

class NagRequest(_message.Message):
    __slots__ = ["collate", "items", "nag"]
    class Item(_message.Message):
        __slots__ = ["path", "raw_path", "select"]
        PATH_FIELD_NUMBER: _ClassVar[int]
        RAW_PATH_FIELD_NUMBER: _ClassVar[int]
        SELECT_FIELD_NUMBER: _ClassVar[int]
        path: str
        raw_path: bytes
        select: _containers.RepeatedCompositeFieldContainer[NagRequest.Step]
        def __init__(self, path: _Optional[str] = ..., select: _Optional[_Iterable[_Union[NagRequest.Step, _Mapping]]] = ..., raw_path: _Optional[bytes] = ...) -> None: ...
    class Step(_message.Message):
        __slots__ = ["index", "level"]
        INDEX_FIELD_NUMBER: _ClassVar[int]
        LEVEL_FIELD_NUMBER: _ClassVar[int]
        index: Index
        level: int
        def __init__(self, level: _Optional[int] = ..., index: _Optional[_Union[Index, _Mapping]] = ...) -> None: ...
    COLLATE_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    NAG_FIELD_NUMBER: _ClassVar[int]
    collate: bool
    items: _containers.RepeatedCompositeFieldContainer[NagRequest.Item]
    nag: NagReading
    def __init__(self, items: _Optional[_Iterable[_Union[NagRequest.Item, _Mapping]]] = ..., collate: bool = ..., nag: _Optional[_Union[NagReading, _Mapping]] = ...) -> None: ...

class Pieces(_message.Message):
    __slots__ = ["margin", "max_points"]
    MARGIN_FIELD_NUMBER: _ClassVar[int]
    MAX_POINTS_FIELD_NUMBER: _ClassVar[int]
    margin: float
    max_points: int
    def __init__(self, max_points: _Optional[int] = ..., margin: _Optional[float] = ...) -> None: ...

class Sampling(_message.Message):
    __slots__ = ["crops", "drop_fraction", "drop_fractions", "max_nodes", "node_size", "per_batch", "points"]
    class Crops(_message.Message):
        __slots__ = ["count", "cylinder", "max_nodes", "radius"]
        COUNT_FIELD_NUMBER: _ClassVar[int]
        CYLINDER_FIELD_NUMBER: _ClassVar[int]
        MAX_NODES_FIELD_NUMBER: _ClassVar[int]
        RADIUS_FIELD_NUMBER: _ClassVar[int]
        count: int
        cylinder: bool
        max_nodes: int
        radius: float
        def __init__(self, count: _Optional[int] = ..., radius: _Optional[float] = ..., cylinder: bool = ..., max_nodes: _Optional[int] = ...) -> None: ...
    class Points(_message.Message):
        __slots__ = ["n_max", "n_min"]
        N_MAX_FIELD_NUMBER: _ClassVar[int]
        N_MIN_FIELD_NUMBER: _ClassVar[int]
        n_max: int
        n_min: int
        def __init__(self, n_min: _Optional[int] = ..., n_max: _Optional[int] = ...) -> None: ...
    CROPS_FIELD_NUMBER: _ClassVar[int]
    DROP_FRACTIONS_FIELD_NUMBER: _ClassVar[int]
    DROP_FRACTION_FIELD_NUMBER: _ClassVar[int]
    MAX_NODES_FIELD_NUMBER: _ClassVar[int]
    NODE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PER_BATCH_FIELD_NUMBER: _ClassVar[int]
    POINTS_FIELD_NUMBER: _ClassVar[int]
    crops: Sampling.Crops
    drop_fraction: float
    drop_fractions: _containers.RepeatedScalarFieldContainer[float]
    max_nodes: int
    node_size: bool
    per_batch: bool
    points: Sampling.Points
    def __init__(self, node_size: bool = ..., crops: _Optional[_Union[Sampling.Crops, _Mapping]] = ..., drop_fraction: _Optional[float] = ..., drop_fractions: _Optional[_Iterable[float]] = ..., max_nodes: _Optional[int] = ..., points: _Optional[_Union[Sampling.Points, _Mapping]] = ..., per_batch: bool = ...) -> None: ...

class TileStreamRequest(_message.Message):
    __slots__ = ["collate", "finite", "nag", "part", "pieces", "reading", "sampling", "seed", "sources", "unshuffled"]
    COLLATE_FIELD_NUMBER: _ClassVar[int]
    FINITE_FIELD_NUMBER: _ClassVar[int]
    NAG_FIELD_NUMBER: _ClassVar[int]
    PART_FIELD_NUMBER: _ClassVar[int]
    PIECES_FIELD_NUMBER: _ClassVar[int]
    READING_FIELD_NUMBER: _ClassVar[int]
    SAMPLING_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    UNSHUFFLED_FIELD_NUMBER: _ClassVar[int]
    collate: bool
    finite: bool
    nag: NagReading
    part: _stream_pb2.Part
    pieces: Pieces
    reading: _stream_pb2.Reading
    sampling: Sampling
    seed: int
    sources: _containers.RepeatedCompositeFieldContainer[_stream_pb2.Source]
    unshuffled: bool
    def __init__(self, sources: _Optional[_Iterable[_Union[_stream_pb2.Source, _Mapping]]] = ..., part: _Optional[_Union[_stream_pb2.Part, _Mapping]] = ..., seed: _Optional[int] = ..., finite: bool = ..., unshuffled: bool = ..., reading: _Optional[_Union[_stream_pb2.Reading, _Mapping]] = ..., pieces: _Optional[_Union[Pieces, _Mapping]] = ..., nag: _Optional[_Union[NagReading, _Mapping]] = ..., sampling: _Optional[_Union[Sampling, _Mapping]] = ..., collate: bool = ...) -> None: ...
