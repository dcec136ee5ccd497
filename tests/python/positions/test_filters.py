import json

import numpy as np
import pytest

from sparsefeed import Filter

COPIES = 128


@pytest.fixture(scope="module")
def copies(tmp_path_factory, reference_data):
    path = tmp_path_factory.mktemp("filters") / "copies.binpack"
    path.write_bytes((reference_data / "chess/small.binpack").read_bytes() * COPIES)
    yield path
    path.unlink()


@pytest.mark.parametrize("name", ["default", "recipe", "small-net", "classic"])
def test_a_profile_keeps_what_the_trainers_loader_keeps(client, reference_data, copies, name):
    expected = json.loads((reference_data / "features/filters.json").read_text())
    (profile,) = (profile for profile in expected["profiles"] if profile["name"] == name)
    # The 2025 loader throws away more than its own rules call for, so there the model stands in.
    target = profile["nnue_pytorch" if profile["convention"] == "nnue-2026" else "stateless_model"]

    counts = np.zeros(33)
    settings = {"convention": profile["convention"], "filter": Filter(**profile["settings"])}
    for batch in client.positions(copies, features="HalfKP", cyclic=False, **settings):
        counts += np.bincount(batch.piece_count, minlength=33)

    keep_rate = counts.sum() / (COPIES * expected["small_binpack"]["entries"])
    distance = np.abs(counts / counts.sum() - target["piece_count_share"]).sum() / 2
    print(
        f"{name}: kept {keep_rate:.4%} against {target['keep_rate']:.4%}, distance {distance:.4f}"
    )
    assert keep_rate == pytest.approx(target["keep_rate"], rel=0.03)
    assert distance <= 0.02


def test_an_empty_filter_is_the_trainers_default(client, reference_data, copies):
    profile = json.loads((reference_data / "features/filters.json").read_text())["profiles"][0]
    states = [
        client.positions(copies, features="HalfKP", filter=Filter(**settings)).state_dict()
        for settings in ({}, profile["settings"])
    ]
    assert states[0] == states[1]
