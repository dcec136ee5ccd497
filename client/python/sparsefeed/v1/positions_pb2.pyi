from sparsefeed.v1 import stream_pb2 as _stream_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

CONVENTION_NNUE_2025: Convention
CONVENTION_NNUE_2026: Convention
DESCRIPTOR: _descriptor.FileDescriptor
SPLIT_BY_BLOCK: SplitBy
SPLIT_BY_GAME: SplitBy
SPLIT_BY_UNSPECIFIED: SplitBy

class Balance(_message.Message):
    __slots__ = ["factor", "target"]
    FACTOR_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    factor: float
    target: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, target: _Optional[_Iterable[float]] = ..., factor: _Optional[float] = ...) -> None: ...

class Column(_message.Message):
    __slots__ = ["expression", "name"]
    EXPRESSION_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    expression: str
    name: str
    def __init__(self, name: _Optional[str] = ..., expression: _Optional[str] = ...) -> None: ...

class Features(_message.Message):
    __slots__ = ["boards", "columns", "file", "king_buckets", "names", "output_buckets", "side_to_move_first"]
    BOARDS_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    FILE_FIELD_NUMBER: _ClassVar[int]
    KING_BUCKETS_FIELD_NUMBER: _ClassVar[int]
    NAMES_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_BUCKETS_FIELD_NUMBER: _ClassVar[int]
    SIDE_TO_MOVE_FIRST_FIELD_NUMBER: _ClassVar[int]
    boards: bool
    columns: _containers.RepeatedCompositeFieldContainer[Column]
    file: bytes
    king_buckets: _containers.RepeatedScalarFieldContainer[int]
    names: str
    output_buckets: int
    side_to_move_first: bool
    def __init__(self, names: _Optional[str] = ..., king_buckets: _Optional[_Iterable[int]] = ..., side_to_move_first: bool = ..., output_buckets: _Optional[int] = ..., file: _Optional[bytes] = ..., boards: bool = ..., columns: _Optional[_Iterable[_Union[Column, _Mapping]]] = ...) -> None: ...

class FensRequest(_message.Message):
    __slots__ = ["convention", "features", "fens"]
    CONVENTION_FIELD_NUMBER: _ClassVar[int]
    FEATURES_FIELD_NUMBER: _ClassVar[int]
    FENS_FIELD_NUMBER: _ClassVar[int]
    convention: Convention
    features: Features
    fens: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, fens: _Optional[_Iterable[str]] = ..., convention: _Optional[_Union[Convention, str]] = ..., features: _Optional[_Union[Features, _Mapping]] = ...) -> None: ...

class Filter(_message.Message):
    __slots__ = ["balance_piece_counts", "early_fen_skipping", "filtered", "param_index", "pc_y0", "pc_y1", "pc_y2", "pc_y3", "pc_y4", "ply_x1", "ply_x2", "ply_x3", "ply_x4", "ply_y1", "ply_y2", "ply_y3", "ply_y4", "random_fen_skipping", "simple_eval_skipping", "skip_no_score", "skip_placeholder_zero", "soft_early_fen_skipping", "wld_filtered"]
    BALANCE_PIECE_COUNTS_FIELD_NUMBER: _ClassVar[int]
    EARLY_FEN_SKIPPING_FIELD_NUMBER: _ClassVar[int]
    FILTERED_FIELD_NUMBER: _ClassVar[int]
    PARAM_INDEX_FIELD_NUMBER: _ClassVar[int]
    PC_Y0_FIELD_NUMBER: _ClassVar[int]
    PC_Y1_FIELD_NUMBER: _ClassVar[int]
    PC_Y2_FIELD_NUMBER: _ClassVar[int]
    PC_Y3_FIELD_NUMBER: _ClassVar[int]
    PC_Y4_FIELD_NUMBER: _ClassVar[int]
    PLY_X1_FIELD_NUMBER: _ClassVar[int]
    PLY_X2_FIELD_NUMBER: _ClassVar[int]
    PLY_X3_FIELD_NUMBER: _ClassVar[int]
    PLY_X4_FIELD_NUMBER: _ClassVar[int]
    PLY_Y1_FIELD_NUMBER: _ClassVar[int]
    PLY_Y2_FIELD_NUMBER: _ClassVar[int]
    PLY_Y3_FIELD_NUMBER: _ClassVar[int]
    PLY_Y4_FIELD_NUMBER: _ClassVar[int]
    RANDOM_FEN_SKIPPING_FIELD_NUMBER: _ClassVar[int]
    SIMPLE_EVAL_SKIPPING_FIELD_NUMBER: _ClassVar[int]
    SKIP_NO_SCORE_FIELD_NUMBER: _ClassVar[int]
    SKIP_PLACEHOLDER_ZERO_FIELD_NUMBER: _ClassVar[int]
    SOFT_EARLY_FEN_SKIPPING_FIELD_NUMBER: _ClassVar[int]
    WLD_FILTERED_FIELD_NUMBER: _ClassVar[int]
    balance_piece_counts: bool
    early_fen_skipping: int
    filtered: bool
    param_index: int
    pc_y0: float
    pc_y1: float
    pc_y2: float
    pc_y3: float
    pc_y4: float
    ply_x1: float
    ply_x2: float
    ply_x3: float
    ply_x4: float
    ply_y1: float
    ply_y2: float
    ply_y3: float
    ply_y4: float
    random_fen_skipping: int
    simple_eval_skipping: int
    skip_no_score: bool
    skip_placeholder_zero: bool
    soft_early_fen_skipping: int
    wld_filtered: bool
    def __init__(self, filtered: bool = ..., random_fen_skipping: _Optional[int] = ..., wld_filtered: bool = ..., early_fen_skipping: _Optional[int] = ..., soft_early_fen_skipping: _Optional[int] = ..., simple_eval_skipping: _Optional[int] = ..., param_index: _Optional[int] = ..., pc_y0: _Optional[float] = ..., pc_y1: _Optional[float] = ..., pc_y2: _Optional[float] = ..., pc_y3: _Optional[float] = ..., pc_y4: _Optional[float] = ..., ply_x1: _Optional[float] = ..., ply_y1: _Optional[float] = ..., ply_x2: _Optional[float] = ..., ply_y2: _Optional[float] = ..., ply_x3: _Optional[float] = ..., ply_y3: _Optional[float] = ..., ply_x4: _Optional[float] = ..., ply_y4: _Optional[float] = ..., skip_no_score: bool = ..., skip_placeholder_zero: bool = ..., balance_piece_counts: bool = ...) -> None: ...

class Interpretation(_message.Message):
    __slots__ = ["fill_move", "fill_ply", "fill_result", "fill_score", "format", "pawn", "result_view", "round_results", "score_scale", "score_view"]
    FILL_MOVE_FIELD_NUMBER: _ClassVar[int]
    FILL_PLY_FIELD_NUMBER: _ClassVar[int]
    FILL_RESULT_FIELD_NUMBER: _ClassVar[int]
    FILL_SCORE_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    PAWN_FIELD_NUMBER: _ClassVar[int]
    RESULT_VIEW_FIELD_NUMBER: _ClassVar[int]
    ROUND_RESULTS_FIELD_NUMBER: _ClassVar[int]
    SCORE_SCALE_FIELD_NUMBER: _ClassVar[int]
    SCORE_VIEW_FIELD_NUMBER: _ClassVar[int]
    fill_move: str
    fill_ply: int
    fill_result: int
    fill_score: int
    format: str
    pawn: float
    result_view: str
    round_results: bool
    score_scale: float
    score_view: str
    def __init__(self, format: _Optional[str] = ..., pawn: _Optional[float] = ..., score_scale: _Optional[float] = ..., score_view: _Optional[str] = ..., result_view: _Optional[str] = ..., round_results: bool = ..., fill_move: _Optional[str] = ..., fill_score: _Optional[int] = ..., fill_ply: _Optional[int] = ..., fill_result: _Optional[int] = ...) -> None: ...

class PositionStreamRequest(_message.Message):
    __slots__ = ["adopt_changes", "balance", "convention", "defer_skipped", "features", "filter", "finite", "interpretations", "keep", "origins", "part", "reading", "seed", "shuffle_window", "source_rules", "sources", "split_by", "unshuffled"]
    class InterpretationsEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Interpretation
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Interpretation, _Mapping]] = ...) -> None: ...
    ADOPT_CHANGES_FIELD_NUMBER: _ClassVar[int]
    BALANCE_FIELD_NUMBER: _ClassVar[int]
    CONVENTION_FIELD_NUMBER: _ClassVar[int]
    DEFER_SKIPPED_FIELD_NUMBER: _ClassVar[int]
    FEATURES_FIELD_NUMBER: _ClassVar[int]
    FILTER_FIELD_NUMBER: _ClassVar[int]
    FINITE_FIELD_NUMBER: _ClassVar[int]
    INTERPRETATIONS_FIELD_NUMBER: _ClassVar[int]
    KEEP_FIELD_NUMBER: _ClassVar[int]
    ORIGINS_FIELD_NUMBER: _ClassVar[int]
    PART_FIELD_NUMBER: _ClassVar[int]
    READING_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    SHUFFLE_WINDOW_FIELD_NUMBER: _ClassVar[int]
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    SOURCE_RULES_FIELD_NUMBER: _ClassVar[int]
    SPLIT_BY_FIELD_NUMBER: _ClassVar[int]
    UNSHUFFLED_FIELD_NUMBER: _ClassVar[int]
    adopt_changes: bool
    balance: Balance
    convention: Convention
    defer_skipped: bool
    features: Features
    filter: Filter
    finite: bool
    interpretations: _containers.MessageMap[str, Interpretation]
    keep: str
    origins: bool
    part: _stream_pb2.Part
    reading: _stream_pb2.Reading
    seed: int
    shuffle_window: int
    source_rules: _containers.RepeatedCompositeFieldContainer[SourceRules]
    sources: _containers.RepeatedCompositeFieldContainer[_stream_pb2.Source]
    split_by: SplitBy
    unshuffled: bool
    def __init__(self, sources: _Optional[_Iterable[_Union[_stream_pb2.Source, _Mapping]]] = ..., part: _Optional[_Union[_stream_pb2.Part, _Mapping]] = ..., convention: _Optional[_Union[Convention, str]] = ..., features: _Optional[_Union[Features, _Mapping]] = ..., filter: _Optional[_Union[Filter, _Mapping]] = ..., seed: _Optional[int] = ..., finite: bool = ..., unshuffled: bool = ..., shuffle_window: _Optional[int] = ..., reading: _Optional[_Union[_stream_pb2.Reading, _Mapping]] = ..., interpretations: _Optional[_Mapping[str, Interpretation]] = ..., keep: _Optional[str] = ..., balance: _Optional[_Union[Balance, _Mapping]] = ..., source_rules: _Optional[_Iterable[_Union[SourceRules, _Mapping]]] = ..., split_by: _Optional[_Union[SplitBy, str]] = ..., origins: bool = ..., adopt_changes: bool = ..., defer_skipped: bool = ...) -> None: ...

class SourceRules(_message.Message):
    __slots__ = ["filter", "keep"]
    FILTER_FIELD_NUMBER: _ClassVar[int]
    KEEP_FIELD_NUMBER: _ClassVar[int]
    filter: Filter
    keep: str
    def __init__(self, filter: _Optional[_Union[Filter, _Mapping]] = ..., keep: _Optional[str] = ...) -> None: ...

class Convention(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class SplitBy(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []
