"""Nested tables, and the labels that they flatten to."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import TypeAlias, TypeVar, Union

from suite.results import BenchError

Leaf = TypeVar("Leaf")
# Pairs and not a dict, which would drop a repeated name silently.
Table: TypeAlias = list[tuple[str, Union[Leaf, "Table[Leaf]"]]]


def flatten(table: Table[Leaf]) -> dict[str, Leaf]:
    """Each leaf under the names that lead to it, joined by slashes."""
    flat: dict[str, Leaf] = {}
    for label, leaf in _walk(table, ""):
        if label in flat:
            raise BenchError(f"two benchmarks have the label {label}")
        flat[label] = leaf
    return flat


def select(flat: dict[str, Leaf], prefixes: Sequence[str]) -> dict[str, Leaf]:
    """A prefix is a label's first parts, each of which may be a glob. None selects all."""
    for prefix in prefixes:
        if not any(_starts_with(label, prefix) for label in flat):
            raise BenchError(f"no label starts with {prefix}; --list shows them")
    return {
        label: leaf
        for label, leaf in flat.items()
        if not prefixes or any(_starts_with(label, prefix) for prefix in prefixes)
    }


def _walk(table: Table[Leaf], path: str) -> Iterator[tuple[str, Leaf]]:
    for name, entry in table:
        if isinstance(entry, list):
            yield from _walk(entry, f"{path}{name}/")
        else:
            yield path + name, entry


def _starts_with(label: str, prefix: str) -> bool:
    parts, wanted = label.split("/"), prefix.rstrip("/").split("/")
    return len(wanted) <= len(parts) and all(map(fnmatchcase, parts, wanted))
