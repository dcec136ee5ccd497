import os
import re
import signal
import subprocess
import sys
from itertools import islice
from pathlib import Path

import pytest
import torch
from torch.utils.data import DataLoader
from torchdata.stateful_dataloader import StatefulDataLoader

from sparsefeed.torch import StreamDataset
from support.daemon import REPOSITORY, run, wait_until

SETTINGS = {"features": "HalfKP", "batch_size": 50_000}
BATCHES_IN_A_PASS = 6


def scores(batches, count=None):
    return [hash(tensors[5].numpy().tobytes()) for tensors in islice(batches, count)]


class TestDataset:
    @pytest.fixture
    def loader(self, client, files):
        return lambda kind=DataLoader, **settings: kind(
            StreamDataset(client.positions, files, **SETTINGS, **settings), batch_size=None
        )

    def test_a_cyclic_stream_goes_on_across_epochs(self, client, files, loader):
        cyclic = loader()
        expected = scores((batch.tensors() for batch in client.positions(files, **SETTINGS)), 6)
        assert scores(cyclic, 2) + scores(cyclic, 4) == expected

    def test_closing_keeps_the_place(self, loader):
        cyclic = loader()
        first = scores(cyclic, 2)
        state = cyclic.dataset.state_dict()
        cyclic.dataset.close()
        assert cyclic.dataset.state_dict() == state
        assert first + scores(cyclic, 2) == scores(loader(), 4)

    def test_an_unshuffled_finite_stream_starts_over(self, loader):
        finite = loader(cyclic=False, shuffle=False)
        whole = scores(finite)
        assert len(whole) == BATCHES_IN_A_PASS
        assert scores(finite, 2) + scores(finite) == whole[:2] + whole

    @pytest.mark.parametrize("cyclic", [True, False])
    @pytest.mark.parametrize("done", [0, 3])
    def test_a_stateful_loader_resumes_it(self, loader, cyclic, done):
        first, second = (loader(StatefulDataLoader, cyclic=cyclic) for _ in range(2))
        batches = iter(first)
        scores(batches, done)
        second.load_state_dict(first.state_dict())
        assert scores(second, 10) == scores(batches, 10)

    def test_a_state_from_the_end_of_an_epoch_starts_the_next(self, loader):
        first, second = (loader(StatefulDataLoader, cyclic=False) for _ in range(2))
        whole = scores(first)
        second.load_state_dict(first.state_dict())
        following = scores(second)
        assert len(following) == BATCHES_IN_A_PASS
        assert following == scores(first) != whole


WORKERS = """
import sys, sparsefeed, sparsefeed.torch, torch
client = sparsefeed.connect(sys.argv[1])
dataset = sparsefeed.torch.StreamDataset(client.positions, sys.argv[2], features="HalfKP")
workers = {"num_workers": 1, "multiprocessing_context": sys.argv[3]}
next(iter(torch.utils.data.DataLoader(dataset, batch_size=None, **workers)))
"""

FORK = """
import os, sys, sparsefeed
stream = sparsefeed.connect(sys.argv[1]).positions(sys.argv[2], features="HalfKP")
if os.fork() == 0:
    for use in (lambda: next(stream), lambda: sparsefeed.connect(sys.argv[1])):
        try:
            use()
        except sparsefeed.Error as error:
            print(error, flush=True)
    os._exit(0)
os.wait()
print(sum(len(next(stream)) for _ in range(100)))
"""

WITHOUT_TORCH = """
import runpy, sys
sys.modules["torch"] = None
runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=False)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_worker_processes_are_refused_with_what_to_do(daemon, files, method):
    result = python("-c", WORKERS, daemon.address, files, method)
    assert result.returncode == 1
    assert "num_workers=0" in result.stderr


def test_a_forked_child_is_told_what_to_do_and_the_parent_goes_on(daemon, files):
    lines = python("-c", FORK, daemon.address, files).stdout.splitlines()
    assert ["gRPC does not survive a fork" in line for line in lines] == [True, True, False]
    assert lines[2] == "1638400"


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    assert run("sample", folder, "--games", 2000).returncode == 0
    return folder


def test_the_demo_needs_no_torch(sample):
    result = python("-c", WITHOUT_TORCH, REPOSITORY / "examples/demo.py", sample)
    assert "gives the same next batch: True" in result.stdout, result.stderr
    assert "cropped points a second" in result.stdout, result.stderr


def test_the_small_nnue_learns(sample):
    result = python(REPOSITORY / "examples/nnue.py", sample, "--steps", "200")
    losses = [float(loss) for loss in re.findall(r"loss (\S+)", result.stdout)]
    assert len(losses) == 10, result.stderr
    assert losses[-1] < losses[0] / 3


def test_torchrun_killed_and_resumed_ends_with_the_same_weights(sample, tmp_path):
    def start(checkpoint):
        launch = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
        launch += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
        script = [REPOSITORY / "examples/distributed.py", sample, checkpoint, "--steps=200"]
        env = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
        return subprocess.Popen([sys.executable, *launch, *script], env=env)

    assert start(tmp_path / "unbroken.pt").wait() == 0

    launcher = start(tmp_path / "broken.pt")
    wait_until((tmp_path / "broken.pt").exists, seconds=200)
    ranks = [
        pid
        for task in Path(f"/proc/{launcher.pid}/task").iterdir()
        for pid in (task / "children").read_text().split()
    ]
    assert len(ranks) == 2
    for pid in (launcher.pid, *ranks):
        os.kill(int(pid), signal.SIGKILL)
    launcher.wait()
    assert torch.load(tmp_path / "broken.pt")["step"] < 200
    assert start(tmp_path / "broken.pt").wait() == 0

    unbroken, resumed = (torch.load(tmp_path / name) for name in ("unbroken.pt", "broken.pt"))
    assert resumed["data"] == unbroken["data"]
    torch.testing.assert_close(resumed["model"], unbroken["model"], rtol=0, atol=0)
