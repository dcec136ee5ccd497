"""Superpoint Transformer's own results, on files that it wrote."""

import json

import numpy as np
import pytest

import sparsefeed
from support.tiles import flat, members_of, write_tile


def index_of(spec):
    if spec is None:
        return None
    ((kind, value),) = spec.items()
    if kind == "mask":
        return np.array(value, bool)
    return slice(*value) if kind == "slice" else value


def with_update(cluster, update):
    return cluster.arrays() | {name: a for name, a in update._asdict().items() if a is not None}


def steps_of(case):
    return [(step["level"], index_of(step["idx"])) for step in case["select"]]


def levels_of(nag):
    return flat(nag.arrays(dense=True), "level_")


def kind_of(case):
    return "instances" if case["input"] == "instances" else "any"


def ways_to_run(client, case):
    """Each is a function. What the client can also do in hand is done both ways."""
    path, items = case.get("path"), case.get("items", [])
    idx = index_of(case.get("idx"))
    selections = [{"path": item["path"], "idx": index_of(item.get("idx"))} for item in items]

    def whole():
        return client.load_cluster(path, update_sub=False)[0]

    match case["op"]:
        case "cluster_select":
            yield lambda: with_update(*client.load_cluster(path, idx, case["update_sub"]))
            if idx is not None:
                yield lambda: with_update(*whole().select(idx, case["update_sub"]))
        case "to_super_index":
            yield lambda: {"super_index": client.load_cluster(path)[1].sub_super}
            yield lambda: {"super_index": whole().to_super_index()}
        case "cluster_batch":
            for selection, item in zip(selections, items, strict=True):
                selection["update_sub"] = item["update_sub"]
            yield client.load_cluster(selections)[0].arrays
            parts = [client.load_cluster(**selection)[0] for selection in selections]
            yield sparsefeed.ClusterBatch.from_list(parts).arrays
        case "cluster_unbatch":
            yield lambda: flat({n: c.arrays() for n, c in enumerate(whole().to_list())}, "item_")
        case "csr_select":
            yield lambda: client.load_container(path, idx, kind=kind_of(case)).arrays()
        case "csr_batch":
            yield lambda: client.load_container(selections, kind=kind_of(items[0])).arrays()
        case "data_load":
            yield lambda: flat(client.load_nag(path)[0].arrays(dense=True))
        case "nag":
            options = case["load"] | {"select": steps_of(case)}
            yield lambda: levels_of(client.load_nag(path, **options))
            yield lambda: levels_of(client.load_nag(path, **options, preload=True))
        case "nag_batch":
            parts = [{"path": item["path"], "select": steps_of(item)} for item in items]
            yield lambda: levels_of(client.load_nag(parts, **items[0]["load"]))


def on_every_file(case, inputs):
    """A batch's elements take turns through their files, both in step and out of step."""

    def placed(item, turn):
        files = list(inputs[item["input"]].values())
        return item | {"path": "clusters/" + files[turn % len(files)]}

    if "items" not in case:
        return [placed(case, turn) for turn in range(len(inputs[case["input"]]))]
    turns = max(len(inputs[item["input"]]) for item in case["items"])
    return [
        case | {"items": [placed(item, turn + n * skew) for n, item in enumerate(case["items"])]}
        for turn in range(turns)
        for skew in (0, 1)
    ]


def assert_matches(got, expected, case):
    label = f"{case['id']} on {case.get('path', 'a batch')}"
    assert got.keys() == expected.keys(), label
    for name, array in expected.items():
        if name in case["unordered"]:
            pointers = expected[name.removesuffix("points") + "pointers"]
            ours, theirs = (
                list(map(sorted, members_of(sparsefeed.Cluster(pointers, points))))
                for points in (got[name], array)
            )
            assert ours == theirs, f"{label}: {name}"
        else:
            assert np.array_equal(got[name], array), f"{label}: {name}"
        assert array.dtype.kind != "f" or got[name].dtype == array.dtype, f"{label}: {name}"


def assert_sample_counts(client, folder, expected, case):
    sizes, n_max = expected["segment_size"], case["n_max"]
    path = write_tile(folder / f"{case['id']}.h5", 0, (sizes.sum(), len(sizes)), sizes=sizes)
    sampling = sparsefeed.Sampling(points=(case["n_min"], n_max))
    ((nag,),) = client.tiles(path, sampling=sampling, cyclic=False)
    counts = np.diff(nag[1]["sub"].pointers)
    # Maths libraries round tanh differently where it reaches 1.
    saturated = (expected["count"] >= n_max - 1) & np.isin(counts, (n_max - 1, n_max))
    assert ((counts == expected["count"]) | saturated).all(), case["id"]


def test_every_case_passes_on_every_file(reference_data, reference_client, client, tmp_path):
    folder = reference_data / "clusters"
    catalogue = json.loads((folder / "cases.json").read_text())
    passed = set()
    for case in catalogue["cases"]:
        expected = None if case["expect"] == "error" else dict(np.load(folder / case["expect"]))
        if case["op"] == "sample_counts":
            assert_sample_counts(client, tmp_path, expected, case)
            passed.add(case["id"])
            continue
        for variant in on_every_file(case, catalogue["inputs"]):
            for run in ways_to_run(reference_client, variant):
                if expected is None:
                    with pytest.raises(sparsefeed.InvalidArgumentError):
                        run()
                else:
                    assert_matches(run(), expected, variant)
                passed.add(case["id"])
    assert len(passed) == len(catalogue["cases"]) == 163


def test_a_level_names_the_same_cluster_in_every_generation(reference_client):
    expected, _ = reference_client.load_cluster(
        "clusters/v3/nag_indoor.h5", group="level_1/_cluster_/sub"
    )
    for generation in ("v1", "v2.0", "v2.1", "v3"):
        cluster, _ = reference_client.load_cluster(f"clusters/{generation}/nag_indoor.h5", level=1)
        assert members_of(cluster) == members_of(expected)
