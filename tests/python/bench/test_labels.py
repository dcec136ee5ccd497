import json

import pytest

from suite.labels import flatten, select
from suite.results import BenchError
from suite.table import TABLE
from suite.workload import FILTERS

NESTED = [
    ("decode", [("recipe", [("avx2", 1), ("avx512", 2)]), ("none", [("avx2", 3)])]),
    ("decoder", 4),
]


def test_a_nested_table_flattens_in_its_order():
    assert list(flatten(NESTED).items()) == [
        ("decode/recipe/avx2", 1),
        ("decode/recipe/avx512", 2),
        ("decode/none/avx2", 3),
        ("decoder", 4),
    ]


@pytest.mark.parametrize("second", [("a", [("b", 2)]), ("a/b", 2)])
def test_a_duplicate_label_is_an_error(second):
    with pytest.raises(BenchError, match="two benchmarks have the label a/b"):
        flatten([("a", [("b", 1)]), second])


@pytest.mark.parametrize(
    ("prefixes", "leaves"),
    [
        ([], [1, 2, 3, 4]),
        (["decode"], [1, 2, 3]),
        (["decode/recipe/"], [1, 2]),
        (["decode/*/avx2"], [1, 3]),
        (["decoder", "decode/none", "*/none"], [3, 4]),
    ],
)
def test_a_prefix_selects_by_whole_parts(prefixes, leaves):
    assert list(select(flatten(NESTED), prefixes).values()) == leaves


def test_a_prefix_that_selects_nothing_is_an_error():
    with pytest.raises(BenchError, match="no label starts with decode/rec;"):
        select(flatten(NESTED), ["decoder", "decode/rec"])


def test_the_two_clients_are_neighbours_in_the_real_table():
    assert list(select(flatten(TABLE), ["stream/large/recipe/avx2"])) == [
        "stream/large/recipe/avx2/python",
        "stream/large/recipe/avx2/cpp",
    ]


@pytest.mark.parametrize("name", ["default", "recipe"])
def test_the_filters_are_the_reference_profiles(reference_data, name):
    profiles = json.loads((reference_data / "features/filters.json").read_text())["profiles"]
    (settings,) = (profile["settings"] for profile in profiles if profile["name"] == name)
    assert vars(FILTERS[name]) | {"param_index": 0} == settings
