"""The comparison with the peer as a picture."""

from pathlib import Path
from typing import TYPE_CHECKING

from suite.report import number
from suite.results import BenchError, Results

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TITLE = "Millions of positions delivered per CPU-second"
BAR_HEIGHT = 0.38


def draw(results: Results) -> "Figure":
    """Each pair of bars is scaled by its peer's rate, because the rates differ a hundredfold."""
    # Imported late, since the other benchmarks measure this process.
    from matplotlib.figure import Figure

    rows = {label: result for label, result in results.items() if label.startswith("peer/")}
    if not rows:
        raise BenchError("there is nothing to draw: the run has no results against a peer")
    names = ["{} set, filter {}, {}".format(*label.split("/")[1:]) for label in rows]
    gains = [result["against the peer"].median for result in rows.values()]
    their_rates = [number(result["peer CPU"].median) for result in rows.values()]
    our_rates = [
        f"{number(result['our CPU'].median)} ({gain:.1f} times)"
        for result, gain in zip(rows.values(), gains, strict=True)
    ]

    figure = Figure(figsize=(8, 1.3 + 0.42 * len(rows)), layout="constrained")
    axes = figure.add_subplot()
    for side, lengths, rates, color, name in (
        (-1, [1.0] * len(rows), their_rates, "#9aa4af", "the trainer's own loader"),
        (1, gains, our_rates, "#1f6feb", "sparsefeed, client and server"),
    ):
        places = [row + side * BAR_HEIGHT / 2 for row in range(len(rows))]
        bars = axes.barh(places, lengths, BAR_HEIGHT, color=color, label=name)
        axes.bar_label(bars, rates, padding=4, fontsize="small")
    axes.set_yticks(range(len(rows)), names)
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.set_xlim(0, 1.3 * max(1, *gains))
    axes.set_xlabel("times the rate of the trainer's own loader")
    axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(TITLE, fontweight="bold")
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure


def save(results: Results, path: Path) -> None:
    """Writes an SVG file whose text stays text, and whose bytes depend on the results alone."""
    import matplotlib

    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "sparsefeed"}):
        draw(results).savefig(path, format="svg", metadata={"Title": TITLE, "Date": None})
