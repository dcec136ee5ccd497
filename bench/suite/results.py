"""What a benchmark gives, in the form that report.json keeps."""

import statistics
from dataclasses import asdict, dataclass, field
from typing import Any, TypeAlias


class BenchError(Exception):
    """Its message is for the user."""


@dataclass(frozen=True)
class Figure:
    name: str
    unit: str
    samples: list[float]  # one for each round, or just one

    @property
    def median(self) -> float:
        return statistics.median(self.samples)


@dataclass(frozen=True)
class Result:
    figures: list[Figure]
    notes: list[str] = field(default_factory=list)

    def __getitem__(self, name: str) -> Figure:
        return {figure.name: figure for figure in self.figures}[name]


Results: TypeAlias = dict[str, Result]  # by label


def ratios(above: list[float], below: list[float]) -> list[float]:
    """Round by round, so that a slow spell of the machine cancels."""
    return [a / b for a, b in zip(above, below, strict=True)]


def to_json(results: Results) -> list[dict[str, Any]]:
    return [{"label": label} | asdict(result) for label, result in results.items()]


def from_json(saved: list[dict[str, Any]]) -> Results:
    def figure(fields: dict[str, Any]) -> Figure:
        return Figure(fields["name"], fields["unit"], fields["samples"])

    return {
        result["label"]: Result(list(map(figure, result["figures"])), result["notes"])
        for result in saved
    }
