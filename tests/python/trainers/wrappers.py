"""Datasets that users put around a StreamDataset."""

from itertools import islice

import torch
from torch.utils.data import IterableDataset


class Bare(IterableDataset):
    """A user's dataset around ours. As a generator, it starts on ours only when it is asked."""

    def __init__(self, inner, transform=iter):
        self.inner, self.transform = inner, transform

    def __iter__(self):
        yield from self.transform(self.inner)


class Wrapper(Bare):
    def state_dict(self):
        return {"inner": self.inner.state_dict()}

    def load_state_dict(self, state):
        self.inner.load_state_dict(state["inner"])


def in_pairs(batches):
    """Joins the scores of two batches in one."""
    batches = iter(batches)
    while pair := list(islice(batches, 2)):
        yield [torch.cat([tensors[5] for tensors in pair])] * 6
