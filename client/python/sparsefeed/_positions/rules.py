"""A filter, a balance and expressions, checked and made into messages."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict

from sparsefeed._base.arguments import message
from sparsefeed._base.errors import InvalidArgumentError
from sparsefeed._positions.balance import Balance
from sparsefeed._positions.filter import Filter
from sparsefeed.v1 import positions_pb2


def filter_message(filter: Filter | None) -> positions_pb2.Filter | None:
    if filter is not None and not isinstance(filter, Filter):
        advice = "; an expression goes into keep=" if isinstance(filter, str) else ""
        raise InvalidArgumentError(
            f"filter must be a sparsefeed.Filter or None, not {filter!r}{advice}"
        )
    return None if filter is None else message(positions_pb2.Filter, **asdict(filter))


def balance_message(balance: Balance | None) -> positions_pb2.Balance | None:
    if balance is not None and not isinstance(balance, Balance):
        raise InvalidArgumentError(
            f"balance must be a sparsefeed.Balance or None, not {balance!r:.80}"
        )
    return None if balance is None else positions_pb2.Balance(**asdict(balance))


def column_messages(columns: Mapping[str, str]) -> list[positions_pb2.Column]:
    if not isinstance(columns, Mapping):
        raise InvalidArgumentError(
            f'columns is {columns!r:.80}; give expressions by name, such as {{"ply": "ply"}}'
        )
    return [
        message(
            positions_pb2.Column, name=name, expression=expression(f"the column {name!r}", text)
        )
        for name, text in columns.items()
    ]


def expression(subject: str, text: str) -> str:
    if not isinstance(text, str):
        raise InvalidArgumentError(
            f'{subject} is {text!r:.80}; the server works it out, so give it as text: "ply >= 16"'
        )
    return text
