import shutil

import lightning
import pytest
import torch
from lightning.pytorch.callbacks import OnExceptionCheckpoint
from torch.utils.data import DataLoader
from torchdata.stateful_dataloader import StatefulDataLoader

import sparsefeed
from support import lightning_run
from support import release_1_datasets as pins
from support.games import rows_of, write_small_files
from support.lightning_run import Model, trainer
from support.runs import assert_each_epoch_is_whole_and_new, dataset_of, launch, noted
from trainers.wrappers import Bare, Wrapper, in_pairs

pytestmark = pytest.mark.filterwarnings("ignore:::lightning")

LOADERS = {
    "itself": lambda dataset: dataset,
    "stateful": lambda dataset: StatefulDataLoader(dataset, batch_size=None),
    "plain": lambda dataset: DataLoader(dataset, batch_size=None),
    "wrapper": Wrapper,
    "pairs": lambda dataset: Wrapper(dataset, in_pairs),
    "stateful wrapper": lambda dataset: LOADERS["stateful"](Wrapper(dataset)),
    "plain wrapper": lambda dataset: LOADERS["plain"](Wrapper(dataset)),
    "bare": Bare,
}

# The dataset's options and the trainer's. An epoch has three batches, or two where it is limited.
RUNS = {
    "finite": ({}, {"max_epochs": 3}),
    "finite, by steps": ({}, {"max_steps": 9}),
    "finite, limited": ({}, {"max_epochs": 3, "limit_train_batches": 2}),
    "finite, limited, by steps": ({}, {"max_steps": 6, "limit_train_batches": 2}),
    "cyclic": ({"cyclic": True}, {"max_steps": 5, "val_check_interval": 2}),
    "cyclic, limited": ({"cyclic": True}, {"max_epochs": 3, "limit_train_batches": 2}),
    "cyclic, limited, by steps": ({"cyclic": True}, {"max_steps": 6, "limit_train_batches": 2}),
}


@pytest.fixture
def fit(client, numbers, tmp_path):
    """Gives the batches of a run, which leaves its checkpoints in `tmp_path` unless it resumes."""

    def fitted(
        run, loader="itself", *, checkpoint=None, validate=False, model=Model, checkpoints=True
    ):
        data, options = RUNS[run]
        dataset = dataset_of(client, numbers, batch_size=9, **data)
        validation = dataset_of(client, numbers, batch_size=20, shuffle=False)
        module = model()
        module.dataset = dataset
        trainer(tmp_path if checkpoints and not checkpoint else None, **options).fit(
            module,
            LOADERS[loader](dataset),
            validation if validate else None,
            ckpt_path=checkpoint and tmp_path / f"{checkpoint}.ckpt",
        )
        return module.batches

    return fitted


def checkpoints_before(steps, folder):
    found = {path.stem: int(path.stem.partition("-")[2]) for path in sorted(folder.glob("*.ckpt"))}
    assert found
    return [(name, step) for name, step in found.items() if step < steps]


@pytest.mark.parametrize("run", RUNS)
@pytest.mark.parametrize(
    ("loader", "validate"),
    [
        ("itself", False),
        ("itself", True),
        ("stateful", False),
        ("wrapper", False),
        ("wrapper", True),
    ],
)
def test_every_checkpoint_resumes_exactly(fit, tmp_path, run, loader, validate):
    unbroken = fit(run, loader, validate=validate)
    if "limited" not in run or "cyclic" in run:
        assert_each_epoch_is_whole_and_new([unbroken], 1 if "cyclic" in run else 3)
    for name, step in checkpoints_before(min(len(unbroken), 7), tmp_path):
        assert fit(run, loader, checkpoint=name, validate=validate) == unbroken[step:], name


class Scheduled(Model):
    def configure_optimizers(self):
        assert self.trainer.estimated_stepping_batches
        return super().configure_optimizers()


class ScheduledInSetup(Model):
    def setup(self, stage):
        assert self.trainer.estimated_stepping_batches


class Peeking(Model):
    def on_train_epoch_start(self):
        next(iter(self.dataset))


@pytest.mark.parametrize("run", ["finite", "finite, limited, by steps", "cyclic, limited"])
@pytest.mark.parametrize(
    ("loader", "model"),
    [
        ("itself", Scheduled),
        ("itself", ScheduledInSetup),
        ("stateful", Scheduled),
        ("wrapper", Scheduled),
        ("stateful wrapper", Model),
        ("itself", Peeking),
    ],
)
def test_an_early_iterator_changes_nothing(fit, tmp_path, run, loader, model):
    unbroken = fit(run, loader, model=model)
    assert unbroken == fit(run, checkpoints=False)
    for name, step in checkpoints_before(5, tmp_path):
        assert fit(run, loader, checkpoint=name, model=model) == unbroken[step:], name


@pytest.mark.parametrize("run", ["finite", "cyclic"])
def test_a_wrapper_may_join_batches(fit, tmp_path, run):
    unbroken = fit(run, "pairs")
    for name, step in checkpoints_before(4, tmp_path):
        assert fit(run, "pairs", checkpoint=name) == unbroken[step:], name


@pytest.mark.parametrize("limit", [None, 2])
def test_a_wrapper_may_mix_datasets(client, numbers, tmp_path, limit):
    class Mix(Bare):
        def __iter__(self):
            for pair in zip(*self.inner, strict=True):
                yield from in_pairs(pair)

        def state_dict(self):
            return dict(enumerate(one.state_dict() for one in self.inner))

        def load_state_dict(self, state):
            for number, one in enumerate(self.inner):
                one.load_state_dict(state[number])

    def batches(folder, path=None):
        model = Model()
        mix = Mix([dataset_of(client, numbers, batch_size=9, seed=seed) for seed in (1, 2)])
        trainer(folder, max_epochs=3, limit_train_batches=limit).fit(model, mix, ckpt_path=path)
        return model.batches

    unbroken = batches(tmp_path)
    for name, step in checkpoints_before(5, tmp_path):
        assert batches(None, tmp_path / f"{name}.ckpt") == unbroken[step:], name


@pytest.mark.parametrize(
    ("loader", "model"), [("plain", Scheduled), ("plain wrapper", Model), ("bare", Scheduled)]
)
def test_whatever_saves_no_place_is_refused(fit, tmp_path, loader, model):
    for run, name in (("cyclic, limited", "epoch-2"), ("finite", "step-4")):
        shutil.rmtree(tmp_path)
        unbroken = fit(run, loader, model=model)
        with pytest.raises(sparsefeed.Error, match="the StreamDataset itself"):
            fit(run, loader, checkpoint=name, model=model)
    assert fit("finite", loader, checkpoint="epoch-3", model=model) == unbroken[3:]


@pytest.mark.parametrize(
    ("run", "loader", "validate"),
    [
        ("finite", "itself", False),
        ("finite", "itself", True),
        ("finite", "stateful", False),
        ("finite, limited", "itself", True),
        ("finite, limited, by steps", "wrapper", False),
        ("cyclic", "itself", False),
    ],
)
def test_a_step_that_was_under_way_gets_its_batch_again(fit, tmp_path, run, loader, validate):
    class Saving(Model):
        def on_train_batch_start(self, batch, number):
            self.trainer.save_checkpoint(tmp_path / f"during-{self.global_step}.ckpt")

    unbroken = fit(run, loader, validate=validate, model=Saving, checkpoints=False)
    for name, step in checkpoints_before(4, tmp_path):
        assert fit(run, loader, checkpoint=name, validate=validate) == unbroken[step:], name


@pytest.mark.parametrize("run", ["finite", "finite, limited"])
def test_a_last_batch_that_did_not_reach_the_device_comes_again(fit, tmp_path, run):
    class Saving(Model):
        def on_before_batch_transfer(self, batch, number):
            self.trainer.save_checkpoint(tmp_path / f"during-{self.global_step}.ckpt")
            return batch

    unbroken = fit(run, model=Saving, checkpoints=False)
    for name, step in checkpoints_before(4, tmp_path):
        assert fit(run, checkpoint=name) == unbroken[step:], name


def test_a_run_that_fails_in_the_same_step_twice_loses_nothing(client, numbers, fit, tmp_path):
    class Failing(Model):
        def training_step(self, tensors):
            if self.global_step == 4:
                raise MemoryError
            return super().training_step(tensors)

    for path in (None, tmp_path / "on_exception.ckpt"):
        run = trainer(max_epochs=3)
        run.callbacks.append(OnExceptionCheckpoint(tmp_path))
        with pytest.raises(MemoryError):
            run.fit(Failing(), dataset_of(client, numbers, batch_size=9), ckpt_path=path)
    assert fit("finite", checkpoint="on_exception") == fit("finite", checkpoints=False)[4:]


def test_a_model_may_set_the_epoch_itself(fit, tmp_path):
    class Setting(Model):
        def on_train_epoch_start(self):
            self.dataset.set_epoch(self.current_epoch)

    unbroken = fit("finite", model=Setting)
    assert_each_epoch_is_whole_and_new([unbroken], 3)
    for name, step in checkpoints_before(7, tmp_path):
        assert fit("finite", checkpoint=name, model=Setting) == unbroken[step:], name


@pytest.mark.parametrize("run", ["finite", "cyclic, limited"])
@pytest.mark.parametrize("reseeds", [False, True])
def test_a_dataset_that_is_made_for_each_epoch_repeats_nothing(
    client, numbers, fit, tmp_path, run, reseeds
):
    data, options = RUNS[run]

    class Reloading(Model):
        def train_dataloader(self):
            seed = self.trainer.fit_loop.epoch_progress.current.processed if reseeds else 0
            return dataset_of(client, numbers, batch_size=9, seed=seed, **data)

    def reloaded(folder, path=None):
        model = Reloading()
        trainer(folder, reload_dataloaders_every_n_epochs=1, **options).fit(model, ckpt_path=path)
        return model.batches

    folder = tmp_path / "reloaded"
    unbroken = reloaded(folder)
    assert len({tuple(batch) for batch in unbroken}) == len(unbroken)
    assert (unbroken == fit(run)) != reseeds
    for name, step in checkpoints_before(len(unbroken), folder):
        if name.startswith("epoch") or not reseeds:
            assert reloaded(None, folder / f"{name}.ckpt") == unbroken[step:], name


def test_an_error_in_opening_reaches_the_user(client, tmp_path):
    with pytest.raises(sparsefeed.NotFoundError, match="gone"):
        trainer(max_epochs=1).fit(Model(), dataset_of(client, tmp_path / "gone"))


def test_a_plain_data_loader_resumes_between_finite_epochs_and_is_refused_elsewhere(fit, tmp_path):
    unbroken = fit("finite", "plain")
    assert fit("finite", "plain", checkpoint="epoch-3") == unbroken[3:]
    with pytest.raises(sparsefeed.Error, match="the StreamDataset itself"):
        fit("finite", "plain", checkpoint="step-4")
    with pytest.warns(sparsefeed.DataWarning, match="starts a new epoch"):
        assert fit("finite", checkpoint="step-4")[:3] == unbroken[6:]

    shutil.rmtree(tmp_path)
    fit("cyclic, limited", "plain")
    with pytest.raises(sparsefeed.Error, match="the StreamDataset itself"):
        fit("cyclic, limited", "plain", checkpoint="epoch-2")
    with pytest.warns(sparsefeed.DataWarning, match="give it a new seed"):
        fit("cyclic, limited", checkpoint="epoch-2")


@pytest.mark.parametrize("checkpoint", ["step-4", "epoch-3"])
def test_a_run_may_drop_its_stateful_data_loader(fit, checkpoint):
    unbroken = fit("finite", "stateful")
    assert fit("finite", checkpoint=checkpoint) == unbroken[int(checkpoint[-1]) :]


def test_a_data_module_may_keep_the_state_itself(client, numbers, tmp_path):
    class Data(lightning.LightningDataModule):
        def __init__(self):
            super().__init__()
            dataset = dataset_of(client, numbers, batch_size=9)
            self.state_dict, self.load_state_dict = dataset.state_dict, dataset.load_state_dict
            self._dataset = dataset

        def train_dataloader(self):
            return LOADERS["plain"](self._dataset)

    unbroken = Model()
    trainer(tmp_path, max_epochs=2).fit(unbroken, Data())
    for name, step in checkpoints_before(6, tmp_path):
        resumed = Model()
        trainer(max_epochs=2).fit(resumed, Data(), ckpt_path=tmp_path / f"{name}.ckpt")
        assert resumed.batches == unbroken.batches[step:], name


@pytest.mark.parametrize(("kind", "state"), [("step", "loader"), ("epoch", "loader at the end")])
def test_a_run_of_release_1_goes_on_in_its_own_part(client, tmp_path, kind, state):
    class Keeping(Model):
        def training_step(self, batch):
            self.batches.append(batch)

        def validation_step(self, batch):
            validated.append(batch)

    def batches(folder, path=None):
        model = Keeping()
        loader = pins.stateful(pins.dataset_of(client, files, "finite"))
        validation = pins.dataset_of(client, files, "validation") if path else None
        trainer(folder, max_epochs=2).fit(model, loader, validation, ckpt_path=path)
        return model.batches

    files, saved = write_small_files(tmp_path / "games", 12), pins.saved()["finite"]
    validated = []
    batches(tmp_path)
    path = min(tmp_path.glob(f"{kind}-*"), key=lambda one: int(one.stem.partition("-")[2]))
    contents = torch.load(path)
    contents["loops"]["fit_loop"]["state_dict"]["combined_loader"] = [saved[state]]
    torch.save(contents, path)

    resumed = batches(None, path)
    rest = saved["rest"] if state == "loader" else []
    assert pins.digests(resumed[: len(rest)]) == rest
    assert pins.positions(resumed[len(rest) :]) == saved["positions"]
    held_out = pins.dataset_of(client, files, "validation")
    held_out.load_state_dict(pins.saved()["validation"]["loader"])
    list(held_out)
    rows = [
        {bytes(row) for batch in one for row in rows_of(batch)} for one in (validated, held_out)
    ]
    assert rows[0] == rows[1]


def test_two_processes_get_each_position_once_and_resume_exactly(numbers, tmp_path):
    def run(strategy, *runs):
        for path in tmp_path.glob("*.json"):
            path.unlink()
        launch(lightning_run.__file__, strategy, numbers, tmp_path, *runs)
        first, second = noted(tmp_path, "server")
        assert first == second
        return {name: noted(tmp_path, name) for name in runs}

    ends = ("", "step-6", "epoch-4")
    runs = run("ddp", *(f"{kind}:{end}" for kind in ("finite", "cyclic") for end in ends))
    for kind in ("finite", "cyclic"):
        unbroken = runs[f"{kind}:"]
        assert_each_epoch_is_whole_and_new(unbroken, 3)
        assert runs[f"{kind}:step-6"] == [batches[6:] for batches in unbroken]
        assert runs[f"{kind}:epoch-4"] == [batches[4:] for batches in unbroken]
    assert run("ddp_spawn", "finite:step-6").items() <= runs.items()
