from sparsefeed.v1 import clusters_pb2 as _clusters_pb2
from sparsefeed.v1 import operations_pb2 as _operations_pb2
from sparsefeed.v1 import positions_pb2 as _positions_pb2
from sparsefeed.v1 import stream_pb2 as _stream_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Dataset(_message.Message):
    __slots__ = ["balance", "description", "filter", "interpretations", "keep", "name", "part", "source_rules", "sources", "split_by"]
    class InterpretationsEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _positions_pb2.Interpretation
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_positions_pb2.Interpretation, _Mapping]] = ...) -> None: ...
    BALANCE_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    FILTER_FIELD_NUMBER: _ClassVar[int]
    INTERPRETATIONS_FIELD_NUMBER: _ClassVar[int]
    KEEP_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    PART_FIELD_NUMBER: _ClassVar[int]
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    SOURCE_RULES_FIELD_NUMBER: _ClassVar[int]
    SPLIT_BY_FIELD_NUMBER: _ClassVar[int]
    balance: _positions_pb2.Balance
    description: str
    filter: _positions_pb2.Filter
    interpretations: _containers.MessageMap[str, _positions_pb2.Interpretation]
    keep: str
    name: str
    part: _stream_pb2.Part
    source_rules: _containers.RepeatedCompositeFieldContainer[_positions_pb2.SourceRules]
    sources: _containers.RepeatedCompositeFieldContainer[_stream_pb2.Source]
    split_by: _positions_pb2.SplitBy
    def __init__(self, name: _Optional[str] = ..., description: _Optional[str] = ..., sources: _Optional[_Iterable[_Union[_stream_pb2.Source, _Mapping]]] = ..., part: _Optional[_Union[_stream_pb2.Part, _Mapping]] = ..., filter: _Optional[_Union[_positions_pb2.Filter, _Mapping]] = ..., interpretations: _Optional[_Mapping[str, _positions_pb2.Interpretation]] = ..., keep: _Optional[str] = ..., balance: _Optional[_Union[_positions_pb2.Balance, _Mapping]] = ..., source_rules: _Optional[_Iterable[_Union[_positions_pb2.SourceRules, _Mapping]]] = ..., split_by: _Optional[_Union[_positions_pb2.SplitBy, str]] = ...) -> None: ...

class DatasetList(_message.Message):
    __slots__ = ["datasets"]
    DATASETS_FIELD_NUMBER: _ClassVar[int]
    datasets: _containers.RepeatedCompositeFieldContainer[Dataset]
    def __init__(self, datasets: _Optional[_Iterable[_Union[Dataset, _Mapping]]] = ...) -> None: ...

class JoinJobRequest(_message.Message):
    __slots__ = ["job", "rank"]
    JOB_FIELD_NUMBER: _ClassVar[int]
    RANK_FIELD_NUMBER: _ClassVar[int]
    job: str
    rank: int
    def __init__(self, job: _Optional[str] = ..., rank: _Optional[int] = ...) -> None: ...

class ListDatasetsRequest(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...
