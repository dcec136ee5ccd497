"""A dataset's epochs in a plain loop, also of a run that release 1 began."""

import json
from itertools import islice

import pytest

import sparsefeed
from sparsefeed.torch import StreamDataset
from support import release_1_datasets as pins
from support.games import write_small_files
from support.runs import assert_each_epoch_is_whole_and_new, dataset_of, scores
from support.tiles import take_items, write_tile
from trainers.wrappers import Wrapper

RELEASE_1 = pins.saved()


def take(loader, count=None):
    return [scores(tensors) for tensors in islice(loader, count)]


def stored(state):
    return json.loads(json.dumps(state))


@pytest.fixture
def dataset(client, numbers):
    return lambda **options: dataset_of(client, numbers, **options)


@pytest.fixture
def epochs(dataset):
    """The first four, of seven batches each."""
    unbroken = dataset()
    return [take(unbroken) for _ in range(4)]


def test_a_shuffled_dataset_draws_anew_and_an_unshuffled_one_repeats(
    client, numbers, dataset, epochs
):
    assert_each_epoch_is_whole_and_new([[batch for epoch in epochs for batch in epoch]], 4)
    stream = client.positions(numbers, features="HalfKP", batch_size=4, cyclic=False)
    assert epochs[0] == take(batch.tensors() for batch in stream)
    unshuffled = dataset(shuffle=False)
    assert take(unshuffled) == take(unshuffled) == take(unshuffled)
    assert unshuffled.state_dict()["epoch"] == 2


@pytest.mark.parametrize(("shuffle", "different"), [(True, 3), (False, 1)])
def test_each_epoch_has_its_own_sample_if_it_is_shuffled(client, tmp_path, shuffle, different):
    options = {
        "features": "HalfKP",
        "cyclic": False,
        "filter": sparsefeed.Filter(),
        "shuffle": shuffle,
    }
    loader = StreamDataset(client.positions, write_small_files(tmp_path, 2), device=None, **options)
    assert len({pins.positions(loader) for _ in range(3)}) == different


@pytest.mark.parametrize(("shuffle", "different"), [(True, 4), (False, 1)])
def test_each_epoch_has_its_own_crops_if_it_is_shuffled(client, tmp_path, shuffle, different):
    options = {"sampling": sparsefeed.Sampling(crops=2, radius=4), "shuffle": shuffle}
    tile = write_tile(tmp_path / "tile.h5", 1)
    loader = StreamDataset(client.tiles, tile, cyclic=False, device=None, **options)
    crops = {tuple(item[2] for item in take_items(loader)) for _ in range(4)}
    assert len(crops) == different


def test_an_epoch_counts_once_a_batch_has_been_taken(dataset, epochs):
    loader = dataset()
    iter(loader)
    assert take(loader, 2) + take(loader) == epochs[0][:2] + epochs[1]


def first_of_a_loop(loader):
    for tensors in loader:
        return tensors
    return None


@pytest.mark.parametrize("peek", [lambda loader: next(iter(loader)), first_of_a_loop, iter])
@pytest.mark.parametrize("wrap", [lambda dataset: dataset, pins.stateful, Wrapper])
def test_one_rank_may_look_at_the_first_batch(dataset, peek, wrap):
    loaders = [wrap(dataset(rank=rank, world_size=2)) for rank in range(2)]
    ranks = [[], []]
    for _ in range(3):
        peek(loaders[0])
        for batches, loader in zip(ranks, loaders, strict=True):
            batches.extend(take(loader))
    assert_each_epoch_is_whole_and_new(ranks, 3)


@pytest.mark.parametrize("length", [1, 2])
@pytest.mark.parametrize("peeks", [False, True])
def test_loops_that_are_left_early_draw_anew(dataset, epochs, length, peeks):
    loader = dataset()
    for epoch in epochs:
        if peeks:
            next(iter(loader))
        assert take(loader, length) == epoch[:length]


def test_a_look_at_the_first_batch_keeps_a_loaded_place_and_a_chosen_epoch(dataset, epochs):
    loader, resumed = dataset(), dataset()
    take(loader, 3)
    resumed.load_state_dict(loader.state_dict())
    next(iter(resumed))
    assert take(resumed) == epochs[0][3:]
    resumed.set_epoch(3)
    next(iter(resumed))
    assert take(resumed) == epochs[3]


def test_set_epoch_chooses_the_next_iteration_and_is_in_the_state(dataset, epochs):
    loader, other = dataset(), dataset()
    for epoch in (2, 2, 0):
        loader.set_epoch(epoch)
        other.load_state_dict(stored(loader.state_dict()))
        assert take(loader) == epochs[epoch]
    assert take(other) == epochs[0]
    assert take(loader) == epochs[1]
    for wrong in (-1, 1.5):
        with pytest.raises(sparsefeed.InvalidArgumentError, match="epoch"):
            loader.set_epoch(wrong)


def test_set_epoch_does_not_disturb_a_cyclic_stream(dataset):
    loader, batches = dataset(cyclic=True), []
    for epoch in range(3):
        loader.set_epoch(epoch)
        batches += take(loader, 2)
    assert batches == take(dataset(cyclic=True), 6)


@pytest.mark.parametrize(
    "wrap", [lambda dataset: dataset, pins.stateful], ids=["itself", "stateful"]
)
@pytest.mark.parametrize(
    ("taken", "chosen", "epoch", "first"),
    [
        (3, None, 1, 3),
        (3, 1, 1, 3),
        (3, 2, 2, 0),
        (7, 1, 1, 7),
        (7, 2, 2, 0),
        (8, None, 2, 0),
        (8, 2, 2, 0),
    ],
)
def test_a_loaded_place_is_kept_in_its_own_epoch(
    dataset, epochs, wrap, taken, chosen, epoch, first
):
    """Only whoever asks for an eighth batch has seen the epoch's end."""
    loader = wrap(dataset())
    take(loader)
    take(loader, taken)
    inner = dataset()
    resumed = wrap(inner)
    resumed.load_state_dict(stored(loader.state_dict()))
    if chosen is not None:
        inner.set_epoch(chosen)
    assert take(resumed) == epochs[epoch][first:]
    assert take(resumed) == epochs[epoch + 1]


def test_a_state_of_something_else_is_refused(dataset):
    with pytest.raises(sparsefeed.InvalidArgumentError, match="StreamDataset's state_dict"):
        dataset().load_state_dict({"step": 3})


class TestRelease1:
    @pytest.fixture
    def pinned(self, client, tmp_path):
        files = write_small_files(tmp_path, 12)
        return lambda case="finite": pins.dataset_of(client, files, case)

    @pytest.mark.parametrize("case", pins.CASES)
    @pytest.mark.parametrize("epoch", [None, 7])
    def test_its_epoch_goes_on_with_the_very_batches(self, pinned, case, epoch):
        saved = RELEASE_1[case]
        dataset, loader = pinned(case), pins.stateful(pinned(case))
        dataset.load_state_dict(saved["loader"]["dataset_state"])
        loader.load_state_dict(saved["loader"])
        if epoch is not None:
            dataset.set_epoch(epoch)
            loader.dataset.set_epoch(epoch)
        assert pins.digests(loader) == saved["rest"]

        first = pins.digests(islice(dataset, 1))
        again = pinned(case)
        again.load_state_dict(stored(dataset.state_dict()))
        assert (first + pins.digests(again))[:20] == saved["rest"]
        assert again.state_dict()["epoch"] == epoch

    @pytest.mark.parametrize("state", ["loader", "loader at the end"])
    def test_its_later_epochs_are_new_draws_from_the_same_part(self, pinned, state):
        saved = RELEASE_1["finite"]
        loader = pins.stateful(pinned())
        loader.load_state_dict(saved[state])
        if state == "loader":
            list(loader)
        later = [list(loader)]
        again = pinned()
        again.load_state_dict(stored(loader.dataset.state_dict()))
        later.append(list(again))
        assert [pins.positions(epoch) for epoch in later] == [saved["positions"]] * 2
        orders = {tuple(pins.digests(epoch)[1:]) for epoch in later}
        assert len(orders | {tuple(saved["rest"])}) == 3

    def test_its_later_epochs_have_no_empty_batch(self, pinned):
        dataset = pinned("empty last batch")
        dataset.load_state_dict(RELEASE_1["empty last batch"]["loader"]["dataset_state"])
        assert [0 in map(len, dataset) for _ in range(2)] == [True, False]
