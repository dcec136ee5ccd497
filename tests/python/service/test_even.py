"""How the ranks share the end of a finite stream."""

from contextlib import ExitStack

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader, DistributedSampler

import sparsefeed
from sparsefeed.torch import StreamDataset
from support.daemon import Daemon
from support.games import stems
from support.tiles import write_tile

ONCE = {"cyclic": False, "shuffle": False}


@pytest.fixture(scope="module")
def tiles(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiles")
    return [write_tile(folder / f"{n}.h5", n, (100 + n, 9, 2)) for n in range(5)]


@pytest.fixture(scope="module")
def numbers(tmp_path_factory):
    """The scores 0 to 96, in windows of 16 positions and less."""
    folder = tmp_path_factory.mktemp("numbers")
    for score in range(97):
        (folder / f"{score:02}").write_bytes(stems([score]))
    return {"files": folder / "*", "features": "HalfKP", "shuffle_window": 1, **ONCE}


@pytest.fixture(scope="module")
def replicas(root):
    with ExitStack() as stack:
        daemons = [stack.enter_context(Daemon(root, workers=1)) for _ in range(2)]
        yield stack.enter_context(sparsefeed.connect([daemon.address for daemon in daemons]))


@pytest.fixture(params=["client", "replicas"])
def either(request):
    return request.getfixturevalue(request.param)


def on_ranks(size, call, *args, **options):
    return [list(call(*args, rank=rank, world_size=size, **options)) for rank in range(size)]


def in_dataset(call):
    return lambda *args, **options: StreamDataset(call, *args, device=None, **options)


def in_order(ranks):
    return [batch for step in zip(*ranks, strict=True) for batch in step]


@pytest.mark.parametrize(("count", "size"), [(1, 2), (1, 4), (2, 5), (5, 2), (5, 3), (4, 2)])
@pytest.mark.parametrize("drop_last", [False, True])
def test_tiles_in_a_dataset_are_padded_as_by_distributed_sampler(
    either, tiles, count, size, drop_last
):
    ranks = on_ranks(size, in_dataset(either.tiles), tiles[:count], drop_last=drop_last, **ONCE)
    for rank, batches in enumerate(ranks):
        sampler = DistributedSampler(range(count), size, rank, shuffle=False)
        assert [nag.origins.paths for (nag,) in batches] == [[str(tiles[n])] for n in sampler]
    marks = [bool(nag.origins.repeated[0]) for (nag,) in in_order(ranks)]
    assert marks == [False] * count + [True] * (-count % size)


@pytest.mark.parametrize("collate", [False, True])
def test_the_mark_of_a_tile_is_on_all_its_crops_and_in_their_tensors(client, tiles, collate):
    options = {"sampling": sparsefeed.Sampling(crops=2, radius=9), "batch_size": 2, **ONCE}
    options |= {"collate": collate, "rank": 1, "world_size": 2}
    (batch,) = client.tiles(tiles[:3], even="pad", **options)
    nags = [batch] if collate else batch
    marks = np.concatenate([nag.origins.repeated for nag in nags])
    assert marks.tolist() == [False, False, True, True]

    dataset = StreamDataset(lambda resume: client.tiles(tiles[:3], resume=resume, **options))
    (tensors,) = DataLoader(dataset, batch_size=None)
    for number, levels in enumerate([tensors] if collate else tensors):
        for level in levels.values():
            elements = level["batch"] if collate else torch.full((len(level["pos"]),), number)
            assert level["repeated"].dtype == torch.bool
            assert torch.equal(level["repeated"], elements >= 2)


@pytest.mark.parametrize(("batch_size", "size"), [(1, 3), (8, 4), (5, 6), (40, 2), (3, 11)])
def test_padded_positions_come_once_each_beside_the_marked(
    client, replicas, numbers, batch_size, size
):
    options = {"batch_size": batch_size, "even": "pad", **numbers}
    ranks = on_ranks(size, client.positions, **options)
    assert len({tuple(map(len, batches)) for batches in ranks}) == 1
    batches = in_order(ranks)
    assert [s for batch in batches for s in batch.score[~batch.repeated]] == list(range(97))
    assert sum(batch.repeated.sum() for batch in batches) == -97 % size
    for batch, dealt in zip(
        batches, in_order(on_ranks(size, replicas.positions, **options)), strict=True
    ):
        assert dealt.score.tolist() == batch.score.tolist()
        assert dealt.tensors()[-1].tolist() == batch.repeated.tolist()


def test_fens_and_clusters_are_marked_too(client, numbers, tiles):
    options = {"even": "pad", "batch_size": 100, "rank": 1, "world_size": 2, **ONCE}
    (fens,) = client.fens(numbers["files"], **options)
    assert fens.repeated.tolist() == [False] * 48 + [True]
    (clusters,) = client.clusters(tiles[0], level=1, **options)
    assert clusters.cluster_id.tolist() == [5, 6, 7, 8, 0]
    assert clusters.tensors()["repeated"].tolist() == [False] * 4 + [True]


@pytest.mark.parametrize(("batch_size", "size"), [(2, 4), (8, 4), (16, 3), (24, 2), (5, 19)])
def test_a_dataset_of_positions_has_no_empty_batch_and_repeats_nothing(
    either, numbers, batch_size, size
):
    options = {"batch_size": batch_size, **numbers}
    assert 0 in map(len, in_order(on_ranks(size, either.positions, **options)))
    batches = in_order(on_ranks(size, in_dataset(either.positions), **options))
    assert all(1 <= len(batch) <= batch_size for batch in batches)
    assert [score for batch in batches for score in batch.score] == list(range(97))


def test_tiles_and_clusters_can_be_spread_too(either, tiles):
    batches = in_order(on_ranks(2, either.tiles, tiles, batch_size=2, even="spread", **ONCE))
    assert [len(batch) for batch in batches] == [1, 2, 1, 1]
    assert [nag.origins.paths[0] for batch in batches for nag in batch] == list(map(str, tiles))
    batches = in_order(
        on_ranks(2, in_dataset(either.clusters), tiles[0], level=1, batch_size=2, **ONCE)
    )
    assert [batch.cluster_id.tolist() for batch in batches] == [
        [0, 1],
        [2, 3],
        [4],
        [5, 6],
        [7],
        [8],
    ]


def test_an_empty_batch_that_a_dataset_cannot_avoid_fails_all_ranks_in_one_step(either, numbers):
    for rank in range(3):
        batches = iter(
            StreamDataset(either.positions, batch_size=1, rank=rank, world_size=3, **numbers)
        )
        for _ in range(32):
            next(batches)
        with pytest.raises(sparsefeed.MismatchError, match=r'1 item\(s\) for 3 ranks.*even="pad"'):
            next(batches)


@pytest.mark.parametrize("rank", range(2))
def test_a_pass_that_gives_a_rank_nothing_fails_all_ranks(either, numbers, tiles, rank):
    one_tile = {"files": tiles[0], **ONCE}
    for call, options, way_out in [
        (in_dataset(either.tiles), one_tile | {"even": "spread"}, 'even="pad"'),
        (either.tiles, one_tile | {"drop_last": True}, 'even="pad"'),
        (in_dataset(either.tiles), one_tile | {"drop_last": True, "batch_size": 2}, "lower batch"),
        (either.positions, numbers | {"drop_last": True, "batch_size": 49}, "turn drop_last off"),
    ]:
        with pytest.raises(sparsefeed.MismatchError, match=way_out):
            next(iter(call(rank=rank, world_size=2, **options)))


def test_a_resumed_pass_may_have_nothing_left(client, numbers):
    options = {"batch_size": 60, "drop_last": True, **numbers}
    stream = client.positions(**options)
    next(stream)
    assert list(client.positions(resume=stream.state_dict(), **options)) == []


def test_an_unknown_way_is_refused(client, tiles):
    with pytest.raises(
        sparsefeed.InvalidArgumentError, match="even is True; use 'pad' or 'spread'"
    ):
        client.tiles(tiles, even=True)
