"""Tiles in overlapping pieces, in which each node counts once."""

from itertools import islice

import h5py
import numpy as np
import pytest

import sparsefeed
from sparsefeed import Pieces, Sampling
from support import cluster_order_model as model
from support.tiles import assert_consistent, digest, write_tile

ONCE = {"cyclic": False, "shuffle": False}
PIECES = Pieces(max_points=400, margin=1)
narrowing_is_fine = pytest.mark.filterwarnings("ignore:.*nearest part of their margin")


@pytest.fixture(scope="module", params=["scattered", "on a grid"])
def tile(request, tmp_path_factory):
    path = write_tile(tmp_path_factory.mktemp("pieces") / "a.h5", 1, (3000, 300, 40, 5))
    if request.param == "on a grid":  # many segments then share a coordinate, or their position
        with h5py.File(path, "r+") as file:
            file["level_1/pos"][...] //= 2
    return path


def pieces_of(client, files, pieces, **options):
    return [nag for (nag,) in client.tiles(files, pieces=pieces, **ONCE, **options)]


def counted(nag, level):
    return nag[level]["node_id"][nag[level]["counts"]].tolist()


def modelled(client, path, pieces):
    segments = client.load_nag(path)[1]
    sizes = np.diff(segments["sub"].pointers).tolist()
    return list(model.cut(segments["pos"].tolist(), sizes, pieces.max_points, pieces.margin))


@narrowing_is_fine
@pytest.mark.parametrize(
    ("max_points", "margin"), [(3000, 1), (2999, 0), (900, 1.5), (500, 2), (400, 50), (120, 0.5)]
)
def test_pieces_match_the_model_fit_and_count_each_node_once(client, tile, max_points, margin):
    pieces = Pieces(max_points=max_points, margin=margin)
    nags, whole = pieces_of(client, tile, pieces), client.load_nag(tile)
    found = [(counted(nag, 1), nag[1]["node_id"].tolist()) for nag in nags]
    assert found == modelled(client, tile, pieces)
    assert (len(nags) == 1) == (max_points == 3000)
    for nag in nags:
        assert_consistent(nag)
        assert nag[0].num_nodes <= max_points
        assert np.array_equal(nag[0]["counts"], nag[1]["counts"][nag[0]["super_index"]])
    for level in whole.levels:
        nodes = sorted(node for nag in nags for node in counted(nag, level))
        assert nodes == list(range(whole[level].num_nodes))


def test_a_node_that_counts_has_all_its_neighbours_within_the_margin(client, tile):
    pos = client.load_nag(tile)[1]["pos"]
    nags = pieces_of(client, tile, Pieces(max_points=2700, margin=2))
    assert len(nags) > 1
    for nag in nags:
        near = (np.linalg.norm(pos[:, None] - pos[counted(nag, 1)], axis=2) <= 2).any(1)
        assert set(np.flatnonzero(near)) <= set(nag[1]["node_id"])


def test_a_margin_that_does_not_fit_is_a_warning(client, tile):
    with pytest.warns(sparsefeed.DataWarning, match=r"pieces, the first in .*a\.h5.*max_points"):
        pieces_of(client, tile, Pieces(max_points=1000, margin=50))


@narrowing_is_fine
def test_levels_keys_and_preloading_do_not_move_the_cuts(client, tile):
    nags = pieces_of(client, tile, PIECES)
    upper = pieces_of(client, tile, PIECES, low=1, high=2, keys=[])
    for level in (1, 2):
        assert [counted(nag, level) for nag in upper] == [counted(nag, level) for nag in nags]
    assert list(map(digest, pieces_of(client, tile, PIECES, preload=True))) == list(
        map(digest, nags)
    )


@narrowing_is_fine
def test_node_sizes_are_those_of_the_whole_tile(client, tile):
    sampling = Sampling(node_size=True)
    (whole,) = next(client.tiles(tile, sampling=sampling))
    for nag in pieces_of(client, tile, PIECES, sampling=sampling):
        assert np.array_equal(nag[3]["node_size"], whole[3]["node_size"][nag[3]["node_id"]])


@narrowing_is_fine
def test_the_order_matches_the_model_and_resumes(client, tiles):
    cuts = {str(path): modelled(client, path, PIECES) for path in tiles}
    order = model.pieces({path: len(cuts[str(path)]) for path in tiles}, 3)
    expected = [(path, epoch, cuts[path][n][0]) for path, epoch, n in islice(order, 100)]
    assert expected[-1][1] > 0, "it reaches a later epoch"
    stream = client.tiles(tiles, pieces=PIECES, seed=3, batch_size=30)
    nags, state = next(stream), stream.state_dict()
    nags += next(client.tiles(tiles, pieces=PIECES, seed=3, batch_size=70, resume=state))
    assert [(*nag.origins.paths, *nag.origins.epoch, counted(nag, 1)) for nag in nags] == expected

    assert state["settings"]["pieces"] == "max_points=400 margin=1"
    for other in (None, Pieces(max_points=400, margin=1.5)):
        with pytest.raises(
            sparsefeed.MismatchError, match="'pieces' was 'max_points=400 margin=1'"
        ):
            client.tiles(tiles, pieces=other, seed=3, resume=state)


@narrowing_is_fine
@pytest.mark.parametrize("batch_size", [1, 2])
def test_a_piece_that_padding_repeats_does_not_count(client, tile, batch_size):
    ranks = len(pieces_of(client, tile, PIECES)) - 1
    options = {"pieces": PIECES, "even": "pad", "collate": True, "batch_size": batch_size, **ONCE}
    streams = [client.tiles(tile, rank=rank, world_size=ranks, **options) for rank in range(ranks)]
    nags = [nag for stream in streams for nag in stream]
    assert any(nag.origins.repeated.any() for nag in nags)
    assert sorted(point for nag in nags for point in counted(nag, 0)) == list(range(3000))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pieces": 400}, "must be a sparsefeed.Pieces"),
        ({"pieces": Pieces(max_points=0, margin=1)}, "max_points must be at least 1"),
        ({"pieces": Pieces(max_points=400, margin=-1)}, "margin must be finite"),
        ({"pieces": Pieces(max_points=400, margin=float("nan"))}, "margin must be finite"),
        ({"pieces": Pieces(max_points=5, margin=0)}, r"0\.h5: a segment has \d+ points"),
        ({"pieces": PIECES, "sampling": Sampling(drop_fraction=0.1)}, "node_size and nothing else"),
        ({"pieces": PIECES, "low": 2}, "level 1 is not among the loaded levels"),
    ],
)
def test_bad_requests_are_named(client, tiles, options, message):
    with pytest.raises(sparsefeed.InvalidArgumentError, match=message):
        client.tiles(tiles[0], **options)


def test_tiles_that_cannot_be_cut_are_named(client, tmp_path):
    many = write_tile(tmp_path / "many.h5", 0, (5000, 5000, 2))
    with pytest.raises(sparsefeed.LimitError, match=r"many\.h5 would make more than 4096 pieces"):
        client.tiles(many, pieces=Pieces(max_points=1, margin=0))
    odd = write_tile(tmp_path / "odd.h5", 0)
    with h5py.File(odd, "r+") as file:
        file["level_0/counts"] = np.ones(600)
        file["level_1/pos"][7, 1] = np.nan
    with pytest.raises(sparsefeed.MismatchError, match="level_0' has its own 'counts'"):
        client.tiles(odd, pieces=PIECES)
    with pytest.raises(sparsefeed.MismatchError, match=r"level_1' .* a pos is not finite"):
        client.tiles(odd, pieces=PIECES, keys="pos")
