from xml.etree import ElementTree

from suite import chart, report
from suite.results import Figure, Result, Target


def rows(text):
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines()]


def rate(*samples, target=None):
    return Result([Figure("CPU", "M/s", list(samples), target)])


def test_a_comparison_tells_a_change_from_noise():
    old = {"faster": rate(9, 10, 11), "noisy": rate(9, 10, 11), "gone": rate(1)}
    new = {"faster": rate(14, 15, 19), "noisy": rate(8, 9, 10), "added": rate(2)}
    assert rows(report.comparison(old, new))[2:] == [
        ["faster", "CPU", "10 (9 to 11) M/s", "15 (14 to 19) M/s", "+50.0 %"],
        ["noisy", "CPU", "10 (9 to 11) M/s", "9 (8 to 10) M/s", "-10.0 %, within the spread"],
        ["gone", "CPU", "1 M/s", "", "in one run only"],
        ["added", "CPU", "", "2 M/s", "in one run only"],
    ]


def test_a_target_is_judged_by_the_median():
    results = {
        "a/met": rate(1, 2.5, 3, target=Target("at least", 2.5)),
        "a/missed": rate(1, 2.49, 9, target=Target("at least", 2.5)),
        "a/too-big": rate(0.5, target=Target("below", 0.5)),
    }
    assert [row[-1] for row in rows(report.summary(results))[-3:]] == [
        "at least 2.5: met",
        "at least 2.5: MISSED",
        "below 0.5: MISSED",
    ]


def test_the_chart_has_bars_in_proportion():
    figures = [
        Figure("peer CPU", "M/s", [0.25]),
        Figure("our CPU", "M/s", [1]),
        Figure("against the peer", "times", [4], Target("at least", 3)),
    ]
    picture = ElementTree.fromstring(chart.draw({"peer/small/recipe/avx2": Result(figures)}))
    *_, theirs, ours, _target = picture.findall("{*}rect")
    assert float(ours.get("width")) == 4 * float(theirs.get("width"))
    assert "1 (4.0 times)" in picture.itertext()
