"""What streams of tiles and streams of clusters both promise."""

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import pytest
import torch
from torch.utils.data import DataLoader

import sparsefeed
from sparsefeed.torch import StreamDataset
from support.daemon import status_of
from support.tiles import flat, items_of, take_items, write_tile

SAMPLING = sparsefeed.Sampling(crops=1, radius=6, drop_fraction=0.2, points=(4, 8))


@pytest.fixture(params=["tiles", "clusters"])
def kind(request):
    return request.param


@pytest.fixture
def open_stream(kind, tiles):
    """A `size` of 1 is a tile, or 50 clusters: an epoch is 7 or 8.4 of those."""

    def opened(client, files=tiles, *, size=2, **options):
        if kind == "tiles":
            return client.tiles(files, batch_size=size, sampling=SAMPLING, **options)
        return client.clusters(files, batch_size=50 * size, level=1, shuffle_files=3, **options)

    return opened


def interleaved(ranks, batches=None):
    steps = islice(zip(*ranks, strict=True), batches)
    return [item for step in steps for batch in step for item in items_of(batch)]


def test_the_seed_alone_decides_and_not_the_workers(client, start_daemon, open_stream, tiles):
    expected = take_items(open_stream(client, seed=1), 12)
    assert take_items(open_stream(client, seed=2), 12) != expected
    for workers in (1, 5):
        with sparsefeed.connect(start_daemon(workers=workers).address) as other:
            assert take_items(open_stream(other, tiles[::-1], seed=1), 12) == expected


@pytest.mark.parametrize("cyclic", [True, False])
def test_two_ranks_see_what_one_rank_of_twice_the_size_sees(client, open_stream, cyclic):
    ranks = [open_stream(client, cyclic=cyclic, rank=rank, world_size=2) for rank in range(2)]
    assert interleaved(ranks, 6) == take_items(open_stream(client, cyclic=cyclic, size=4), 6)


def test_a_stream_resumes_exactly_at_another_world_size(client, open_stream):
    expected = take_items(open_stream(client, size=1), 30)
    first = [open_stream(client, rank=rank, world_size=2) for rank in range(2)]
    items = interleaved(first, 3)
    assert first[0].state_dict() == first[1].state_dict()
    state = json.loads(json.dumps(first[0].state_dict()))
    second = [open_stream(client, size=3, rank=r, world_size=3, resume=state) for r in range(3)]
    assert items + interleaved(second, 2) == expected
    with pytest.raises(sparsefeed.MismatchError, match="seed"):
        open_stream(client, seed=5, resume=state)


def test_fewer_tiles_than_ranks(client, open_stream, tiles):
    def ranks(**options):
        return [
            open_stream(client, tiles[:2], size=1, rank=rank, world_size=5, **options)
            for rank in range(5)
        ]

    expected = take_items(open_stream(client, tiles[:2], size=5), 4)
    first = ranks()
    assert interleaved(first, 1) + interleaved(ranks(resume=first[0].state_dict()), 3) == expected
    assert interleaved(ranks(cyclic=False)) == [item for item in expected if item[1] == 0]
    for rank in ranks(cyclic=False, drop_last=True):
        with pytest.raises(sparsefeed.MismatchError, match="drop_last leaves none"):
            next(rank)


def test_a_stream_outlives_kill_9_and_a_restart(client, start_daemon, open_stream):
    daemon = start_daemon()
    with sparsefeed.connect(daemon.address) as patient:
        stream, reference = open_stream(patient), open_stream(client)
        assert take_items(stream, 3) == take_items(reference, 3)
        daemon.kill()
        daemon.start()
        # Buffers on the way may hold many of these small batches.
        with sparsefeed.connect(daemon.address) as watcher:
            while status_of(watcher).batches_delivered == 0:
                assert take_items(stream, 20) == take_items(reference, 20)
        assert take_items(stream, 20) == take_items(reference, 20)


def test_three_replicas_share_a_stream_and_one_may_die(client, start_daemon, open_stream):
    replicas = [start_daemon() for _ in range(3)]
    with sparsefeed.connect([replica.address for replica in replicas]) as dealt:
        stream = open_stream(dealt)
        items = take_items(stream, 60)
        assert all(status.batches_built for status in dealt.status().values())
        replicas[1].kill()
        items += take_items(stream, 30)
        finite = take_items(open_stream(dealt, cyclic=False, rank=1, world_size=2))
    assert items == take_items(open_stream(client), 90)
    assert finite == take_items(open_stream(client, cyclic=False, rank=1, world_size=2))


def test_eight_clients_cost_no_more_work_than_one(start_daemon, open_stream):
    def work_for(count):
        address = start_daemon().address
        clients = [sparsefeed.connect(address) for _ in range(count)]
        streams = [open_stream(client, cyclic=False) for client in clients]
        with ThreadPoolExecutor(count) as pool:
            (items,) = set(map(tuple, pool.map(take_items, streams)))
        status = status_of(clients[0])
        assert status.batches_delivered == count * status.batches_built
        return status.windows_computed, status.batches_built, items

    assert work_for(8) == work_for(1)


def test_weights_are_shares_of_the_delivered_items(client, open_stream, tiles):
    weights = {tuple(tiles[:1]): 6, tuple(tiles[1:5]): 1, tuple(tiles[5:]): 3}
    counts = Counter(item[0] for item in take_items(open_stream(client, weights, size=10), 40))
    for paths, weight in weights.items():
        share = sum(counts[str(path)] for path in paths) / counts.total()
        assert share == pytest.approx(weight / 10, rel=0.03)


def test_parts_are_disjoint_and_cover_everything(client, open_stream, kind, tmp_path):
    files = [write_tile(tmp_path / f"{seed}.h5", seed, (40, 9, 2)) for seed in range(40)]

    def identities(**options):
        items = take_items(open_stream(client, files, cyclic=False, split=(2, 1, 1), **options))
        return sorted(item[:1] if kind == "tiles" else item for item in items)

    parts = [identities(part=name) for name in ("train", "val", "test")]
    assert sorted(item for part in parts for item in part) == identities()
    assert identities(part="val", seed=9) == parts[1]
    with pytest.raises(sparsefeed.MismatchError, match=r"the part test of .* is empty"):
        open_stream(client, part="test", split=(1, 1, 0))


@pytest.mark.parametrize("preload", [False, True])
def test_a_tile_that_changes_under_a_stream_is_named(client, tmp_path, preload):
    stream = client.tiles(write_tile(tmp_path / "moving.h5", 1), preload=preload)
    next(stream)
    write_tile(tmp_path / "new.h5", 2).rename(tmp_path / "moving.h5")
    with pytest.raises(sparsefeed.MismatchError, match=r"moving\.h5: the file changed"):
        take_items(stream, 100_000)


def test_a_file_of_clusters_that_changes_is_named_and_cannot_be_resumed(client, tmp_path):
    path = write_tile(tmp_path / "moving.h5", 1)
    stream = client.clusters(path, level=1, batch_size=40)
    state = stream.state_dict()
    write_tile(tmp_path / "new.h5", 2).rename(path)
    with pytest.raises(sparsefeed.MismatchError, match=r"moving\.h5: the file changed"):
        take_items(stream, 100_000)
    with pytest.raises(sparsefeed.MismatchError, match="gone or changed"):
        client.clusters(path, level=1, batch_size=40, resume=state)


def test_the_reservation_covers_a_batch(start_daemon, open_stream):
    with sparsefeed.connect(start_daemon().address) as client:
        stream = open_stream(client, size=7)
        batch = next(stream)
        parts = batch if isinstance(batch, list) else [batch]
        size = sum(array.nbytes for part in parts for array in flat(part.arrays()).values())
        assert status_of(client).reserved_bytes >= 2 * size


def test_a_dataset_gives_tensors_and_resumes(client, open_stream, kind):
    def points(batch):
        return batch[0][0]["tag"] if kind == "tiles" else batch["idx_sub"]

    dataset = StreamDataset(open_stream, client)
    batches = iter(DataLoader(dataset, batch_size=None))
    next(batches)
    resumed = StreamDataset(open_stream, client)
    resumed.load_state_dict(dataset.state_dict())
    assert torch.equal(points(next(iter(resumed))), points(next(batches)))
