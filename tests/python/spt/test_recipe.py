"""Which of Superpoint Transformer's steps the server takes over. Stand-ins have their settings."""

import importlib

import pytest

import sparsefeed
from sparsefeed import Sampling
from sparsefeed._spt.recipe import name_of, split_steps

S3DIS = {
    "NAGRemoveKeys": {"keys": ("is_val",)},
    "NAGCast": {},
    "NodeSize": {"low": 0},
    "SampleSubNodes": {"low": 0, "high": 1, "n_min": 32, "n_max": 128},
    "SampleRadiusSubgraphs": {
        "i_level": 1, "k": 4, "r": 7, "k_max": 9000, "disjoint": True, "use_batch": True,
        "cylindrical": False,
    },
    "SampleSegments": {"ratio": 0.1},
    "NAGRestrictSize": {"level": "1+", "num_nodes": 50_000, "num_edges": 0},
    "NAGJitterKey": {},
    "NAGRestrictSize edges": {"level": "1+", "num_nodes": 0, "num_edges": 1_000_000},
}  # fmt: skip
LEFT = ["NAGRemoveKeys", "NAGCast", "NAGJitterKey", "NAGRestrictSize"]


def steps(names=S3DIS, **changes):
    settings = {name: S3DIS.get(name, {}) | changes.get(name, {}) for name in names}
    return [type(name.split()[0], (), settings[name])() for name in names]


def test_the_five_sampling_steps_go_and_the_cap_on_edges_stays():
    sampling, left = split_steps(steps())
    assert sampling == Sampling(
        per="batch", node_size=True, points=(32, 128), crops=4, radius=7, max_crop_nodes=9000,
        drop_fraction=0.1, max_nodes=50_000,
    )  # fmt: skip
    assert list(map(name_of, left)) == LEFT
    assert left[-1].num_edges == 1_000_000


@pytest.mark.parametrize(
    ("changes", "field", "value"),
    [
        ({"SampleSubNodes": {"high": 0}}, "points", None),
        ({"SampleRadiusSubgraphs": {"r": -1}}, "crops", None),
        ({"SampleRadiusSubgraphs": {"r": None}}, "crops", None),
        ({"SampleRadiusSubgraphs": {"k": -1, "disjoint": False}}, "crops", None),
        ({"SampleRadiusSubgraphs": {"k": 1, "disjoint": False}}, "crops", 1),
        ({"SampleRadiusSubgraphs": {"cylindrical": True}}, "cylinder", True),
        ({"SampleSegments": {"ratio": 0}}, "drop_fraction", 0),
        ({"SampleSegments": {"ratio": [0.2, 0, 0.1]}}, "drop_fraction", (0.2, 0, 0.1)),
    ],
)
def test_settings_carry_over(changes, field, value):
    sampling, left = split_steps(steps(**changes))
    assert getattr(sampling, field) == value
    assert list(map(name_of, left)) == LEFT


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("NodeSize", {"low": -1}),
        ("SampleSubNodes", {"high": 2}),
        ("SampleSubNodes", {"n_min": 0}),
        ("SampleRadiusSubgraphs", {"i_level": 0}),
        ("SampleRadiusSubgraphs", {"disjoint": False}),
        ("SampleRadiusSubgraphs", {"use_batch": False}),
        ("NAGRestrictSize", {"level": 2}),
        ("NAGRestrictSize", {"num_edges": 5}),
    ],
)
def test_a_setting_that_the_server_lacks_is_refused_by_name(name, change):
    with pytest.raises(sparsefeed.InvalidArgumentError, match=f"cannot serve the step {name}: "):
        split_steps(steps(**{name: change}))


@pytest.mark.parametrize(
    "names",
    [
        ("NAGJitterKey", "SampleRadiusSubgraphs"),
        ("SampleKHopSubgraphs", "SampleSegments"),
        ("SampleSubNodes", "NodeSize"),
        ("SampleSegments", "SampleSegments"),
    ],
)
def test_so_is_another_order(names):
    with pytest.raises(sparsefeed.InvalidArgumentError, match=f"{names[1]}: .* after {names[0]}"):
        split_steps(steps(names))


def test_so_is_a_split_within_tiles():
    with pytest.raises(sparsefeed.InvalidArgumentError, match=r"NAGSelectByKey: .*trainval=True"):
        split_steps(steps(["NAGSelectByKey"], NAGSelectByKey={"key": "is_val"}))


def test_for_pieces_only_the_sizes_are_taken():
    sampling, left = split_steps(steps(["NodeSize", "SampleSegments"]), only_sizes=True)
    assert sampling == Sampling(per="batch", node_size=True)
    assert list(map(name_of, left)) == ["SampleSegments"]


def test_the_data_modules_say_which_package_they_need():
    with pytest.raises(sparsefeed.Error, match="Superpoint Transformer's repository"):
        importlib.import_module("sparsefeed.spt")
