"""The comparison with the peer as an SVG picture."""

from suite.report import number
from suite.results import BenchError, Results

WIDTH, TOP, ROW, BAR = 760, 58, 40, 14
LEFT, LONGEST = 215, 400  # where the bars start, and the longest one
PEER, OURS, INK = "#9aa4af", "#1f6feb", "#1f2328"


def draw(results: Results) -> str:
    """Each pair of bars is scaled by its peer's rate, because the rates differ a hundredfold."""
    rows = {label: result for label, result in results.items() if label.startswith("peer/")}
    if not rows:
        raise BenchError("there is nothing to draw: the run has no results against a peer")
    gains = [result["against the peer"] for result in rows.values()]
    targets = [gain.target.value for gain in gains if gain.target]
    scale = LONGEST / max(1, *targets, *(gain.median for gain in gains))
    title = "Millions of positions delivered per CPU-second"
    shapes = [
        _text(12, 20, title, 'font-weight="bold"'),
        _bar(LEFT, 30, BAR, PEER, "the trainer's own loader"),
        _bar(LEFT + 180, 30, BAR, OURS, "sparsefeed, client and server"),
        _tick(LEFT + 400, 30),
        _text(LEFT + 407, 41, "target"),
    ]
    for row, ((label, result), gain) in enumerate(zip(rows.items(), gains, strict=True)):
        y = TOP + row * ROW
        _, feature_set, keep, level = label.split("/")
        ours = f"{number(result['our CPU'].median)} ({gain.median:.1f} times)"
        reach = max(gain.median, gain.target.value if gain.target else 0) * scale
        shapes += [
            _text(12, y + BAR + 4, f"{feature_set} set, filter {keep}, {level}"),
            _bar(LEFT, y, scale, PEER, number(result["peer CPU"].median)),
            _bar(LEFT, y + BAR + 1, gain.median * scale, OURS, ours, reach),
        ]
        if gain.target:
            shapes.append(_tick(LEFT + gain.target.value * scale, y + BAR + 1))
    size = f'width="{WIDTH}" height="{TOP + len(rows) * ROW}"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} role="img" fill="{INK}"'
            ' font-family="sans-serif" font-size="12">',
            f'<title>{title}</title><rect {size} fill="#fff"/>',
            *shapes,
            "</svg>\n",
        ]
    )


def _text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y}" {style}>{words}</text>'


def _bar(x: float, y: float, length: float, color: str, words: str, reach: float = 0) -> str:
    bar = f'<rect x="{x}" y="{y}" width="{length:.1f}" height="{BAR}" fill="{color}"/>'
    return bar + _text(x + max(length, reach) + 6, y + BAR - 3, words)


def _tick(x: float, y: float) -> str:
    return f'<rect x="{x - 1:.1f}" y="{y}" width="2" height="{BAR + 3}"/>'
