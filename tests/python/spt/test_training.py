"""Superpoint Transformer's own programs on the data modules. It takes some minutes of CPU.

SPT_CHECKOUT is its repository, and SPT_PYTHON the interpreter of its environment.
"""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import numpy as np
import pytest

from support.daemon import REPOSITORY

CHECKOUT, PYTHON = os.environ.get("SPT_CHECKOUT"), os.environ.get("SPT_PYTHON")
pytestmark = [
    pytest.mark.skipif(not (CHECKOUT and PYTHON), reason="SPT_CHECKOUT or SPT_PYTHON is not set"),
    pytest.mark.timeout(1200),
]

S3DIS = "sparsefeed.spt.S3DISDataModule"
SERVED = f"datamodule._target_={S3DIS}"
SEMANTIC, NANO = "experiment=semantic/s3dis", "experiment=semantic/s3dis_nano"
# With a progress bar, two ranks hang in Lightning 2.6 whichever loader they have.
TWO_RANKS = ("trainer.devices=2", "+trainer.strategy=ddp", "+trainer.enable_progress_bar=False")
EVERY_STEP = (
    "{_target_:pytorch_lightning.callbacks.ModelCheckpoint,every_n_train_steps:1,save_top_k:-1,"
    "filename:'s{step}',auto_insert_metric_name:false}"
)


class Checkout:
    def __init__(self, folder):
        self.folder = folder
        self.data = folder / "data"
        self._numbers = count()

    def python(self, *arguments, env=None, status=0):
        paths = [REPOSITORY / each for each in ("client/python", "tests/python", "bench")]
        settings = {"PYTHONPATH": ":".join(map(str, paths)), "OMP_NUM_THREADS": "1", **(env or {})}
        ended = subprocess.run(
            [PYTHON, *map(str, arguments)],
            cwd=CHECKOUT,
            env=os.environ | settings,
            capture_output=True,
            text=True,
            check=False,
        )
        assert ended.returncode == status, ended.stdout[-2000:] + ended.stderr[-5000:]
        return ended

    def job(self, *arguments):
        return json.loads(self.python("-m", "support.spt_jobs", *arguments).stdout.splitlines()[-1])

    @property
    def on_cpu(self):
        return (
            *("trainer=cpu", f"paths.data_dir={self.data}", "+datamodule.custom_hash=h"),
            *(
                "datamodule.dataloader.num_workers=0",
                "datamodule.dataloader.persistent_workers=False",
            ),
        )

    def run(self, program, *overrides, **options):
        """Gives the run's folder."""
        run = self.folder / f"run-{next(self._numbers)}"
        run.mkdir()
        record = f"{{_target_:support.spt_jobs.Record,folder:{run}}}"
        ended = self.python(
            *(f"src/{program}.py", *self.on_cpu, "logger=csv", "~logger.wandb"),
            *(f"hydra.run.dir={run}", f"paths.log_dir={run}", "extras.print_config=False"),
            f"+callbacks.record={record}" if program == "train" else f"+trainer.callbacks={record}",
            *overrides,
            **options,
        )
        (run / "errors").write_text(ended.stderr)
        return run

    def train(self, *overrides, epochs=1, radius=0.7, **options):
        brief = (f"trainer.max_epochs={epochs}", f"datamodule.sample_graph_r={radius}")
        brief += ("trainer.check_val_every_n_epoch=1", "~callbacks.rich_progress_bar")
        return self.run("train", *brief, *overrides, **options)


def entries(run, key, rank=0):
    lines = map(json.loads, (run / f"rank-{rank}.jsonl").read_text().splitlines())
    return [line[key] for line in lines if key in line]


@pytest.fixture(scope="module")
def spt(tmp_path_factory):
    checkout = Checkout(tmp_path_factory.mktemp("spt"))
    checkout.job("write_s3dis", checkout.data)
    return checkout


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("model", ["semantic/s3dis", "semantic/s3dis_nano", "panoptic/s3dis"])
def test_each_model_trains_validates_and_tests(spt, model, ranks):
    more = TWO_RANKS if ranks == 2 else ()
    if ranks == 2 and "panoptic" in model:
        more += ("+model.sync_on_compute=False",)  # its PQ metric fails on several ranks otherwise
    run = spt.train(f"experiment={model}", SERVED, *more)
    batches = [entries(run, "batch", rank) for rank in range(ranks)]
    assert [len(each) for each in batches] == [{1: 5, 2: 3}[ranks]] * ranks
    assert len({batch for each in batches for batch in each}) == sum(map(len, batches))
    assert entries(run, "stage")[-2:] == ["val", "test"]
    assert 0 <= entries(run, "miou")[0] <= 100
    keys = entries(run, "keys")[0]
    assert ("y" in keys, "obj" in keys) == ("nano" in model, "panoptic" in model)


@pytest.mark.parametrize("more", [(), TWO_RANKS])
def test_a_run_without_a_seed_resumes_at_the_next_batch(spt, more):
    options = (NANO, SERVED, "test=False", *more)
    options += (f"+callbacks.steps={EVERY_STEP}",)
    options += ("callbacks.model_checkpoint.save_top_k=-1",)
    whole = spt.train(*options, epochs=2)
    steps = len(entries(whole, "step")) // 2
    for step, name in ((2, "s2"), (steps, f"s{steps}"), (steps, "epoch_000")):
        (path,) = whole.rglob(f"{name}.ckpt")
        resumed = spt.train(*options, f"ckpt_path={path}", epochs=2)
        for rank in range(2 if more else 1):
            assert entries(resumed, "batch", rank) == entries(whole, "batch", rank)[step:], name


def test_a_trainer_without_the_files_gets_the_same_batches(spt, start_daemon, tmp_path):
    options = (NANO, SERVED, "seed=1")
    address = start_daemon(spt.data).address
    nowhere = f"paths.data_dir={tmp_path}/none"
    remote = spt.train(*options, nowhere, env={"SPARSEFEED_ADDRESS": address})
    local = spt.train(*options)
    assert entries(remote, "batch") == entries(local, "batch")
    assert entries(remote, "miou") == entries(local, "miou")
    assert not (tmp_path / "none").exists()


@pytest.mark.parametrize(
    ("experiment", "name"),
    [
        ("dales_11g", "DALES"),
        ("kitti360", "KITTI360"),
        ("scannet_nano", "ScanNet"),
        ("s3dis_room", "S3DISRoom"),
    ],
)
def test_the_other_datasets_train(spt, experiment, name):
    target = f"sparsefeed.spt.{name}DataModule"
    options = (f"experiment=semantic/{experiment}", "datamodule.mini=True")
    spt.job("write_tiles", target, *options, *spt.on_cpu)
    radius = -1 if name == "ScanNet" else 0.7
    run = spt.train(*options, f"datamodule._target_={target}", radius=radius)
    assert entries(run, "batch")
    assert entries(run, "miou")


def test_a_step_that_cannot_be_served_is_named(spt):
    run = spt.train(NANO, SERVED, "datamodule.sample_graph_disjoint=False", status=1)
    assert "cannot serve the step SampleRadiusSubgraphs: disjoint" in (run / "errors").read_text()


def test_tiles_and_class_weights_are_those_of_its_own_dataset(spt):
    compared = spt.job("compare_datasets", S3DIS, "experiment=panoptic/s3dis", *spt.on_cpu)
    assert {"pos", "y", "obj", "sub", "edge_attr"} <= set(compared)


# Small crops vary so much that they take thousands of samples.
@pytest.mark.parametrize(
    ("seeds", "samples", "options"),
    [
        (1, 300, (SEMANTIC, "datamodule.sample_graph_r=2")),
        (4, 1400, (NANO, "datamodule.sample_graph_r=0.4", "datamodule.dataloader.batch_size=4")),
    ],
    ids=["large", "small"],
)
def test_samples_are_as_large_as_its_own(spt, seeds, samples, options):
    def job(seed):
        return spt.job("mean_counts", S3DIS, samples, seed, *options, *spt.on_cpu)

    with ThreadPoolExecutor(seeds) as pool:
        own, served, own_samples = (
            np.mean(each, 0) for each in zip(*pool.map(job, range(seeds)), strict=True)
        )
    print(own, served, own_samples)
    assert own_samples > 0.99 * samples
    assert served == pytest.approx(own, rel=0.03)


@pytest.fixture(scope="module")
def trained(spt):
    """A checkpoint of the semantic model that has learnt something."""
    quickly = ("model.scheduler.num_warmup=1", "model.optimizer.lr=0.01", "seed=0", "test=False")
    crops = ("datamodule.sample_graph_k=1", "trainer.check_val_every_n_epoch=20")
    run = spt.train(SEMANTIC, SERVED, *quickly, *crops, epochs=20, radius=3)
    return run / "checkpoints/last.ckpt"


def evaluate(spt, checkpoint, *overrides):
    """The mIoU, and how many labelled points all ranks counted."""
    run = spt.run("eval", SEMANTIC, f"ckpt_path={checkpoint}", *overrides)
    ranks = range(len(list(run.glob("rank-*"))))
    return entries(run, "miou")[0], sum(entries(run, "points", rank)[-1] for rank in ranks)


def test_whole_tiles_give_its_own_loaders_miou(spt, trained):
    miou, points = evaluate(spt, trained)
    assert miou > 40, "a model that has learnt nothing would agree too easily"
    for ranks in ((), TWO_RANKS):
        assert evaluate(spt, trained, SERVED, *ranks) == (pytest.approx(miou, abs=1e-3), points)


def test_pieces_give_it_within_one_point(spt, trained, tmp_path):
    spt.job("write_s3dis", tmp_path, 3)
    nine_rooms = f"paths.data_dir={tmp_path}"
    pieces = (nine_rooms, SERVED, "+datamodule.pieces={max_points:200000,margin:2}")
    miou, points = evaluate(spt, trained, nine_rooms)
    one, two = (evaluate(spt, trained, *pieces, *ranks) for ranks in ((), TWO_RANKS))
    assert one == (pytest.approx(miou, abs=1), points)
    assert two == (pytest.approx(one[0], abs=1e-3), points)


def test_predictions_are_put_back_on_the_whole_tile(spt, trained):
    pieces = "+datamodule.pieces={max_points:100000,margin:1}"
    for options, least in (((), 1), ((pieces,), 0.95)):
        agreement = spt.job("predictions", S3DIS, trained, SEMANTIC, *spt.on_cpu, *options)
        assert list(agreement) == ["1", "0", "-1"]
        for ((name, share),) in agreement.values():
            assert name == "Area_5"
            assert share >= least
