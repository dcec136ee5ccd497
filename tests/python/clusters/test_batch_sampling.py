"""Sampling that counts over a batch, as Superpoint Transformer does."""

from itertools import islice

import numpy as np
import pytest

import sparsefeed
from sparsefeed import Sampling
from support import cluster_order_model as model
from support.tiles import assert_consistent, digest, members_of, take_items


@pytest.mark.parametrize(("rank", "world_size"), [(0, 1), (1, 2)])
@pytest.mark.parametrize(
    ("batch_size", "crops", "fractions", "max_nodes"),
    [(4, 2, (0.1, 0.1), 1000), (3, 7, (0, 0.5), 25), (9, 0, (0.3, 0), 100), (1, 4, (0.9, 0.5), 9)],
)
def test_the_draws_match_the_model(
    client, tiles, rank, world_size, batch_size, crops, fractions, max_nodes
):
    whole = {str(path): client.load_nag(path) for path in tiles}
    sampling = Sampling(
        per="batch", crops=crops, radius=3, drop_fraction=fractions, max_nodes=max_nodes,
        points=(2, 5),
    )  # fmt: skip
    ranks = {"rank": rank, "world_size": world_size}
    stream = client.tiles(tiles, batch_size=batch_size, seed=3, sampling=sampling, **ranks)
    order = model.tiles(tiles, 3)
    for nags in islice(stream, 6):
        items = list(islice(order, batch_size * world_size))[batch_size * rank :][:batch_size]
        key, places = items[0][2], range(batch_size)
        if crops % batch_size:
            places = model.shuffled(places, model.key(key, 5))
        items = [items[place] for place in places]
        levels = [whole[path][1] for path, _, _ in items]
        given = [(data["pos"].tolist(), data["super_index"].tolist()) for data in levels]
        expected = model.sample(key, given, crops, 3, fractions, max_nodes)
        expected.sort(key=lambda element, places=places: places[element[0]])
        assert len(nags) == len(expected)
        for nag, (t, segments) in zip(nags, expected, strict=True):
            assert_consistent(nag)
            assert (*nag.origins.paths, *nag.origins.epoch) == items[t][:2]
            assert nag[1]["tag"].tolist() == segments
            members = members_of(levels[t]["sub"])
            points = [model.drawn_points(key, n, members[n], 2, 5, t) for n in segments]
            assert nag[0]["tag"].tolist() == [point for own in points for point in own]


@pytest.mark.parametrize(("weight", "batch_size", "crops"), [(1, 2, 1), (3, 4, 2), (1, 2, 3)])
def test_the_crops_follow_the_weights(client, tiles, weight, batch_size, crops):
    sampling = Sampling(per="batch", crops=crops, radius=1)
    stream = client.tiles({tiles[0]: weight, tiles[1]: 1}, batch_size=batch_size, sampling=sampling)
    paths = [nag.origins.paths[0] for nags in islice(stream, 300) for nag in nags]
    assert paths.count(str(tiles[0])) / len(paths) == pytest.approx(weight / (weight + 1), abs=0.08)


def test_a_batch_of_one_tile_is_sampled_as_a_tile_is(client, tiles):
    options = {"crops": 3, "radius": 4, "drop_fraction": 0.2, "points": (2, 5)}
    streams = [
        client.tiles(tiles, sampling=Sampling(per=per, **options)) for per in ("tile", "batch")
    ]
    assert take_items(streams[0], 9) == take_items(streams[1], 9)


def test_it_resumes_and_preloading_changes_nothing(client, tiles):
    sampling = Sampling(per="batch", crops=9, radius=4, drop_fraction=0.2)
    options = {"batch_size": 9, "sampling": sampling, "collate": True}  # with a tile twice
    stream = client.tiles(tiles, **options)
    next(stream)
    resumed = client.tiles(tiles, resume=stream.state_dict(), preload=True, **options)
    assert list(map(digest, islice(resumed, 3))) == list(map(digest, islice(stream, 3)))


@pytest.mark.parametrize("per", ["tile", "batch"])
def test_a_crop_that_is_left_without_nodes_is_left_out(client, tiles, per):
    sampling = Sampling(per=per, crops=4, radius=0.01, drop_fraction=(0.5, 0))
    for nags in islice(client.tiles(tiles, sampling=sampling), 5):
        assert [nag[1].num_nodes for nag in nags] == [1, 1]


def test_padding_marks_the_crops_of_the_repeated_tile(client, tiles):
    options = {"cyclic": False, "even": "pad", "batch_size": 2, "rank": 1, "world_size": 2}
    stream = client.tiles(tiles[:3], sampling=Sampling(per="batch", crops=3, radius=4), **options)
    nags = next(stream)
    marks = [bool(nag.origins.repeated[0]) for nag in nags]
    assert marks in ([False, False, True], [False, True, True])
    assert marks == [nag.origins.paths != nags[0].origins.paths for nag in nags]


@pytest.mark.parametrize(
    "off",
    [
        {"crops": 4, "radius": -1},
        {"crops": 4, "radius": 0},
        {"crops": -1, "radius": 7},
        {"crops": 0, "radius": 7},
        {"max_nodes": 0},
        {"max_nodes": -1},
        {"drop_fraction": [0, 0]},
    ],
)
def test_superpoint_transformers_ways_of_saying_off(client, tiles, off):
    (nag,) = next(client.tiles(tiles[0], sampling=Sampling(per="batch", **off)))
    assert digest(nag) == digest(client.load_nag(tiles[0]))


@pytest.mark.parametrize(
    ("options", "batch_size", "message"),
    [
        ({"per": "crop"}, 1, "per is 'crop'; use 'tile' or 'batch'"),
        ({"radius": 7}, 1, "both crops and radius"),
        ({"crops": 1, "radius": float("nan")}, 1, "positive and finite"),
        ({"crops": "four", "radius": 7}, 1, "crops cannot be 'four'"),
        ({"drop_fraction": [0.1]}, 1, r"\.h5: drop_fraction has 1 share.*levels 1 to 2"),
        ({"drop_fraction": []}, 1, "drop_fraction is empty"),
        ({"drop_fraction": np.array([0.1])}, 1, "drop_fraction has 1 share"),
        ({"drop_fraction": [0.1, 1]}, 1, r"must be in \[0, 1\)"),
        ({"per": "batch"}, 65, "up to 64 tiles"),
    ],
)
def test_bad_options_are_named(client, tiles, options, batch_size, message):
    with pytest.raises((sparsefeed.InvalidArgumentError, sparsefeed.LimitError), match=message):
        next(client.tiles(tiles, batch_size=batch_size, sampling=Sampling(**options)))
