from xml.etree import ElementTree

from suite import chart, report
from suite.results import Figure, Result, from_json


def rows(text):
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines()]


def rate(*samples):
    return Result([Figure("CPU", "M/s", list(samples))])


def test_a_comparison_tells_a_change_from_noise():
    old = {"faster": rate(9, 10, 11), "noisy": rate(9, 10, 11), "gone": rate(1)}
    new = {"faster": rate(14, 15, 19), "noisy": rate(8, 9, 10), "added": rate(2)}
    assert rows(report.comparison(old, new))[2:] == [
        ["faster", "CPU", "10 (9 to 11) M/s", "15 (14 to 19) M/s", "+50.0 %"],
        ["noisy", "CPU", "10 (9 to 11) M/s", "9 (8 to 10) M/s", "-10.0 %, within the spread"],
        ["gone", "CPU", "1 M/s", "", "in one run only"],
        ["added", "CPU", "", "2 M/s", "in one run only"],
    ]


def test_a_summary_gives_the_median_and_the_spread():
    assert rows(report.summary({"a/rounds": rate(1, 2.5, 9), "a/once": rate(0.5)}))[2:] == [
        ["rounds", "2.50 (1 to 9)"],
        ["once", "0.500"],
    ]


def test_an_older_report_with_more_keys_can_be_read():
    figure = {"name": "CPU", "unit": "M/s", "samples": [1], "target": None}
    assert from_json([{"label": "a", "figures": [figure], "notes": []}]) == {"a": rate(1)}


def test_the_chart_has_bars_in_proportion(tmp_path):
    figures = [
        Figure("peer CPU", "M/s", [0.25]),
        Figure("our CPU", "M/s", [1]),
        Figure("against the peer", "times", [4]),
    ]
    results = {"peer/small/recipe/avx2": Result(figures)}
    theirs, ours = chart.draw(results).axes[0].patches
    assert ours.get_width() == 4 * theirs.get_width()
    chart.save(results, tmp_path / "peer.svg")
    assert "1 (4.0 times)" in ElementTree.parse(tmp_path / "peer.svg").getroot().itertext()
