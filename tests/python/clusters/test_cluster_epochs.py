"""A finite stream of any epoch is that epoch of the endless one."""

import pytest

from sparsefeed import Sampling
from sparsefeed._streams.saved_state import start_of_epoch
from support.tiles import take_items

CALLS = {
    "tiles": {"sampling": Sampling(crops=1, radius=3)},
    "clusters": {"level": 1, "batch_size": 10, "shuffle_files": 2},
}


@pytest.mark.parametrize("call", CALLS)
def test_each_epoch_is_that_of_the_endless_stream(client, tiles, call):
    def stream(**options):
        return getattr(client, call)(tiles, seed=3, **CALLS[call], **options)

    epochs = [take_items(stream(cyclic=False, resume=start_of_epoch(e, None))) for e in range(3)]
    joined = [item for epoch in epochs for item in epoch]
    assert take_items(stream(), len(joined))[: len(joined)] == joined

    halfway = stream(cyclic=False, resume=start_of_epoch(2, None))
    first = take_items(halfway, 2)
    assert first + take_items(stream(cyclic=False, resume=halfway.state_dict())) == epochs[2]

    unshuffled = {"cyclic": False, "shuffle": False}
    later = stream(resume=start_of_epoch(2, None), **unshuffled)
    assert take_items(later) == take_items(stream(**unshuffled))
