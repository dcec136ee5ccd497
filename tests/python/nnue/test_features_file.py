import numpy as np
import pytest

import sparsefeed
from support.daemon import run
from support.feature_model import FENS, active, expected_rows, features_of, random_set

FIRST_BATCH = """
first = next(loader.batches("Custom", ["games.binpack"], batch_size=8000, cyclic=False))
give((first, loader.from_fens("Custom", {fens!r}, [0] * {count}, [0] * {count})))
"""


@pytest.mark.parametrize("inputs", [1000, 100_000])
def test_a_features_file_takes_the_place_of_the_trainers_names(trainer, tmp_path, year, inputs):
    sets = [
        random_set(kind, inputs, 1)
        for kind in (sparsefeed.PawnPairFeatures, sparsefeed.PieceFeatures)
    ]
    features_of(sets).save(tmp_path / "net.features")
    script = FIRST_BATCH.format(fens=FENS, count=len(FENS))
    started = trainer(script, SPARSEFEED_FEATURES="net.features")
    streamed, from_fens = started.result()
    assert "the features of 'net.features' take the place of 'Custom'" in started.errors

    dump = run("dump", tmp_path / "games.binpack").stdout
    all_fens = [line.split("\t")[0] for line in dump.splitlines()]
    for view, side in enumerate(("white", "black")):
        assert active(from_fens[side]) == expected_rows(sets, FENS, view)
        assert sorted(active(streamed[side])) == sorted(expected_rows(sets, all_fens, view))
        for batch in (streamed, from_fens):
            assert (batch["num_inputs"], batch["max_active_features"]) == (2 * inputs, 160)
            assert batch[f"num_active_{side}_features"] == (batch[side] >= 0).sum()
            if year == 2025:
                np.testing.assert_array_equal(batch[f"{side}_values"], batch[side] >= 0)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("absent", "absent: No such file"),
        ("games.binpack", "not one that the Python client's save"),
    ],
)
def test_a_bad_features_file_ends_the_trainer(trainer, name, cause):
    script = 'next(loader.batches("HalfKP", ["games.binpack"]))'
    status, errors = trainer(script, SPARSEFEED_FEATURES=name).end()
    assert status == 1
    assert cause in errors
