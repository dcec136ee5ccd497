from itertools import islice

import pytest
from accelerate import Accelerator, DataLoaderConfiguration
from torch.utils.data import DataLoader

from support import accelerate_run
from support.runs import assert_each_epoch_is_whole_and_new, dataset_of, launch, noted, scores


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


@pytest.mark.parametrize("stateful", [False, True])
@pytest.mark.parametrize("cyclic", [False, True])
def test_a_data_loader_on_one_process_resumes_exactly(client, numbers, tmp_path, cyclic, stateful):
    def prepared():
        config = DataLoaderConfiguration(use_stateful_dataloader=stateful)
        accelerator = Accelerator(cpu=True, dataloader_config=config)
        dataset = dataset_of(client, numbers, cyclic=cyclic)
        if not stateful:
            accelerator.register_for_checkpointing(dataset)
        return accelerator, accelerator.prepare(DataLoader(dataset, batch_size=None))

    def epochs(loader, *lengths):
        return [scores(tensors) for length in lengths for tensors in islice(loader, length)]

    accelerator, loader = prepared()
    batches = epochs(loader, 8, 2)
    accelerator.save_state(tmp_path)
    accelerator, loader = prepared()
    accelerator.load_state(tmp_path)
    batches += epochs(loader, 6, 8)
    assert batches == epochs(dataset_of(client, numbers, cyclic=cyclic), 8, 8, 8)
