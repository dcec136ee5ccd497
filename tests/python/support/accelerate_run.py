"""Trains under accelerate, saves its state twice, and goes on from each."""

import sys
from itertools import islice
from pathlib import Path

import torch
from accelerate import Accelerator
from torch.utils.data import DataLoader

import sparsefeed
from support.runs import dataset_of, note, scores

EPOCHS = 3


def train(client, numbers, folder, *, cyclic, saved=None):
    accelerator = Accelerator(cpu=True)
    model = torch.nn.Linear(1, 1)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    loader = dataset_of(client, numbers, cyclic=cyclic)
    model, optimizer, loader = accelerator.prepare(model, optimizer, loader)
    accelerator.register_for_checkpointing(loader)
    if saved:
        accelerator.load_state(folder / f"{cyclic} {saved}")

    def save(name):
        if not saved:
            accelerator.save_state(folder / f"{cyclic} {name}")

    batches = []
    for epoch in range({None: 0, "within": 1, "after": 2}[saved], EPOCHS):
        for tensors in islice(loader, 4 if cyclic else None):
            accelerator.backward(model(tensors[5]).mean())
            optimizer.step()
            batches.append(scores(tensors))
            if len(batches) == 6:
                save("within")
        if epoch == 1:
            save("after")
    accelerator.wait_for_everyone()
    note(folder, f"{cyclic} {saved}", accelerator.process_index, batches)


def through_a_data_loader(client, numbers, folder):
    accelerator = Accelerator(cpu=True)
    try:
        next(iter(accelerator.prepare(DataLoader(dataset_of(client, numbers), batch_size=None))))
    except sparsefeed.Error as error:
        note(folder, "refusal", accelerator.process_index, str(error))
    whole = dataset_of(client, numbers, world_size=1, cyclic=True)
    loader = accelerator.prepare(DataLoader(whole, batch_size=None))
    batches = [scores(tensors) for _ in range(EPOCHS) for tensors in islice(loader, 3)]
    note(folder, "dispatched", accelerator.process_index, batches)
    accelerator.end_training()


if __name__ == "__main__":
    numbers, folder = map(Path, sys.argv[1:])
    with sparsefeed.local(numbers.parent) as client:
        for cyclic in (False, True):
            for saved in (None, "within", "after"):
                train(client, numbers, folder, cyclic=cyclic, saved=saved)
        through_a_data_loader(client, numbers, folder)
