from itertools import islice

import pytest
from accelerate import Accelerator, DataLoaderConfiguration
from torch.utils.data import DataLoader

import sparsefeed
from support import accelerate_run
from support.runs import assert_each_epoch_is_whole_and_new, dataset_of, launch, noted, scores
from trainers.wrappers import Bare, Wrapper, in_pairs


@pytest.fixture(scope="module")
def two_processes(numbers, tmp_path_factory):
    folder = tmp_path_factory.mktemp("accelerate")
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    torchrun += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    launch(*torchrun, accelerate_run.__file__, numbers, folder)
    return folder


@pytest.mark.parametrize("cyclic", [False, True])
def test_two_processes_get_each_position_once_and_resume_exactly(two_processes, cyclic):
    unbroken = noted(two_processes, f"{cyclic} None")
    assert_each_epoch_is_whole_and_new(unbroken, 3)
    for saved, done in (("within", 6), ("after", 8)):
        resumed = noted(two_processes, f"{cyclic} {saved}")
        assert [batches[: 12 - done] for batches in resumed] == [one[done:] for one in unbroken]


def test_a_data_loader_that_would_be_shared_out_twice_is_refused_on_all_ranks(two_processes):
    assert all("the StreamDataset itself" in error for error in noted(two_processes, "refusal"))


def test_a_whole_stream_that_accelerate_deals_out_loses_nothing_between_epochs(two_processes):
    assert_each_epoch_is_whole_and_new(noted(two_processes, "dispatched"), 2)


# What is around the dataset, and the steps in an epoch.
WRAPPERS = {
    "none": (lambda dataset: dataset, 8),
    "wrapper": (Wrapper, 8),
    "pairs": (lambda dataset: Wrapper(dataset, in_pairs), 5),
}


def prepared(dataset, stateful):
    config = DataLoaderConfiguration(use_stateful_dataloader=stateful)
    accelerator = Accelerator(cpu=True, dataloader_config=config)
    if not stateful:
        accelerator.register_for_checkpointing(dataset)
    return accelerator, accelerator.prepare(DataLoader(dataset, batch_size=None))


def epochs(loader, *lengths):
    return [scores(tensors) for length in lengths for tensors in islice(loader, length)]


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("stateful", [False, True])
@pytest.mark.parametrize("cyclic", [False, True])
@pytest.mark.parametrize("done", [0, 2])
def test_a_data_loader_on_one_process_resumes_exactly(
    client, numbers, tmp_path, cyclic, stateful, wrapper, done
):
    wrap, steps = WRAPPERS[wrapper]
    first, second, unbroken = (wrap(dataset_of(client, numbers, cyclic=cyclic)) for _ in range(3))
    accelerator, loader = prepared(first, stateful)
    batches = epochs(loader, steps, done)
    accelerator.save_state(tmp_path)
    accelerator, loader = prepared(second, stateful)
    accelerator.load_state(tmp_path)
    batches += epochs(loader, steps - done, steps)
    assert batches == epochs(unbroken, steps, steps, steps)


def test_a_wrapper_may_cut_a_cyclic_stream_into_epochs(client, numbers):
    cut = Wrapper(dataset_of(client, numbers, cyclic=True), lambda inner: islice(inner, 3))
    _, loader = prepared(cut, stateful=False)
    assert epochs(loader, None, 2, None) == epochs(dataset_of(client, numbers, cyclic=True), 8)


def test_a_wrapper_without_a_state_is_refused_when_it_resumes(client, numbers, tmp_path):
    accelerator, loader = prepared(Bare(dataset_of(client, numbers)), stateful=True)
    epochs(loader, None, 2)
    accelerator.save_state(tmp_path)
    accelerator, loader = prepared(Bare(dataset_of(client, numbers)), stateful=True)
    accelerator.load_state(tmp_path)
    with pytest.raises(sparsefeed.Error, match="pass state_dict and load_state_dict on"):
        epochs(loader, 1)
