"""Results as Markdown tables, which read well in a terminal too."""

import math
from itertools import groupby

from suite.results import Figure, Result, Results


def number(value: float) -> str:
    """Three significant digits, or all that come before the point."""
    if value == round(value):
        return f"{value:,.0f}"
    return f"{value:,.{max(0, 2 - math.floor(math.log10(abs(value))))}f}"


def line(label: str, result: Result) -> str:
    figures = (f"{figure.name} {number(figure.median)} {figure.unit}" for figure in result.figures)
    return f"{label}: {'; '.join(figures)}"


def summary(results: Results) -> str:
    """Neighbours with the same figures share a table."""

    def headings(label: str) -> list[str]:
        columns = (f"{figure.name} ({figure.unit})" for figure in results[label].figures)
        return [label.partition("/")[0], *columns]

    parts = []
    for heads, group in groupby(results, headings):
        labels = list(group)
        rows = [
            [label.partition("/")[2], *map(_spread, results[label].figures)] for label in labels
        ]
        parts.append(_table(heads, rows))
        if notes := [f"- {label}: {note}" for label in labels for note in results[label].notes]:
            parts.append("\n".join(notes))
    return "\n\n".join(parts)


def comparison(old: Results, new: Results) -> str:
    before, after = (
        {(label, figure.name): figure for label in run for figure in run[label].figures}
        for run in (old, new)
    )
    rows = []
    for key in before | after:
        was, now = before.get(key), after.get(key)
        cells = [f"{_spread(figure)} {figure.unit}" if figure else "" for figure in (was, now)]
        rows.append([*key, *cells, _change(was, now) if was and now else "in one run only"])
    return _table(["benchmark", "figure", "old", "new", "change"], rows)


def _change(was: Figure, now: Figure) -> str:
    if was.median == now.median:
        return "none"
    change = f"{100 * (now.median / was.median - 1):+.1f} %" if was.median else "from 0"
    overlap = min(was.samples) <= max(now.samples) and min(now.samples) <= max(was.samples)
    return f"{change}, within the spread" if overlap else change


def _spread(figure: Figure) -> str:
    if len(figure.samples) == 1:
        return number(figure.median)
    low, high = min(figure.samples), max(figure.samples)
    return f"{number(figure.median)} ({number(low)} to {number(high)})"


def _table(heads: list[str], rows: list[list[str]]) -> str:
    widths = [max(3, *map(len, column)) for column in zip(heads, *rows, strict=True)]
    lines = [heads, ["-" * width for width in widths], *rows]
    return "\n".join(f"| {' | '.join(map(str.ljust, cells, widths))} |" for cells in lines)
