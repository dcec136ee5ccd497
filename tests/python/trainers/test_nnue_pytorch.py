"""sparsefeed-train, on a stand-in for nnue-pytorch."""

import json
import os
import shutil
import subprocess
import sys
import warnings
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

import sparsefeed
from sparsefeed._nnue_pytorch.command import main
from support.daemon import add_token
from support.games import stems

STAND_IN = Path(__file__).with_name("nnue_stand_in")
COMMAND = Path(sys.executable).with_name("sparsefeed-train")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, daemon):
    """The working folder. A position's score tells which one it is, and of which file."""
    (tmp_path / "a.binpack").write_bytes(stems(range(1000)))
    (tmp_path / "b.binpack").write_bytes(stems(range(1000, 2000)))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SPARSEFEED_ADDRESS", daemon.address)
    return tmp_path


@pytest.fixture
def command(monkeypatch, capsys, caplog):
    """Runs it in this process, which saves importing torch. Gives its status and messages."""

    def run(*arguments, **variables):
        caplog.clear()
        with monkeypatch.context() as patch, warnings.catch_warnings():
            warnings.simplefilter("always", sparsefeed.DataWarning)
            warnings.filterwarnings("error", module="torch.optim")
            patch.setattr(sys, "argv", ["sparsefeed-train", *map(str, arguments)])
            patch.setattr(sys, "path", list(sys.path))
            for name, value in variables.items():
                patch.setenv(f"SPARSEFEED_{name}", str(value))
            try:
                status = main()
            finally:
                for name in list(sys.modules):
                    if name.partition(".")[0] in ("data_loader", "trainer"):
                        del sys.modules[name]
        return status, "\n".join(caplog.messages) + capsys.readouterr().err

    return run


@pytest.fixture
def train(command):
    def run(out, *arguments, **variables):
        status, said = command(STAND_IN / "train.py", "--out", out, *arguments, **variables)
        assert status == 0, said
        return SimpleNamespace(said=said, **notes_of(out, 0))

    return run


@pytest.fixture
def refusal(command):
    def run(*arguments, script=STAND_IN / "train.py", **variables):
        status, said = command(script, "--out", "refused", *arguments, **variables)
        assert status == 1
        return said.partition("sparsefeed: error: ")[2]

    return run


def notes_of(out, rank):
    return json.loads(Path(out, f"rank-{rank}.json").read_text())


def scores(steps):
    return [score for step in steps for score in step["scores"]]


def train_on_two_ranks(out, *arguments):
    """As ddp_launcher.py starts each rank, and on a private server. Gives the global batches."""
    line = [sys.executable, COMMAND, "--num-workers", "1", "--threads", "1", STAND_IN / "train.py"]
    env = os.environ | {"WORLD_SIZE": "2", "GLOO_SOCKET_IFNAME": "lo", "SPARSEFEED_ADDRESS": ""}
    with ExitStack() as stack:
        ranks = []
        for rank in range(2):
            log = stack.enter_context(Path(f"{out}-{rank}.log").open("w"))
            process = subprocess.Popen(
                [*line, "--out", out, *arguments], env=env | {"RANK": str(rank)}, stderr=log
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            ranks.append(process)
        statuses = [process.wait(120) for process in ranks]
    said = "".join(Path(f"{out}-{rank}.log").read_text() for rank in range(2))
    assert statuses == [0, 0], said
    both = zip(*(notes_of(out, rank)["steps"] for rank in range(2)), strict=True)
    return SimpleNamespace(said=said, steps=[{"scores": scores(step)} for step in both])


def change_checkpoint(path, change):
    checkpoint = torch.load(path)
    change(checkpoint)
    torch.save(checkpoint, path)


@pytest.mark.parametrize("schedule", [[], ["--one-cycle"]])
@pytest.mark.parametrize("epoch", [0, 1])
def test_a_resumed_run_has_the_batches_epochs_and_rates_of_an_unbroken_one(train, epoch, schedule):
    whole = train("whole", "a.binpack", *schedule, "--validate")
    rest = train("rest", "a.binpack", *schedule, "--resume", f"whole/{epoch}.ckpt", "--validate")
    assert len(set(scores(whole.steps))) == 3 * 3 * 8
    assert rest.steps == whole.steps[3 * (epoch + 1) :]
    assert f"finished epoch {epoch}; epoch {epoch + 1} is next" in rest.said
    assert "the data goes on at the next batch" in rest.said


def test_a_finished_run_can_be_resumed_in_vain_and_then_extended(train):
    whole = train("whole", "a.binpack")
    train("short", "a.binpack", "--max-epochs", 2)
    idle = train("idle", "a.binpack", "--max-epochs", 2, "--resume", "short/end.ckpt")
    assert idle.steps == []
    assert "--max-epochs 2 leaves none to train" in idle.said
    assert train("rest", "a.binpack", "--resume", "idle/end.ckpt").steps == whole.steps[6:]


def test_the_number_of_ranks_may_change_at_each_resume(train):
    whole = train("whole", "a.binpack")
    two = train_on_two_ranks("two", "a.binpack", "--resume", "whole/0.ckpt")
    assert scores(two.steps) == scores(whole.steps[3:])
    assert two.said.count("private server at unix:") == 1
    assert train("one", "a.binpack", "--resume", "two/1.ckpt").steps == whole.steps[6:]


def test_two_ranks_begin_the_stage_that_one_does(train):
    train("first", "a.binpack")
    one = train("one", "b.binpack", "--resume", "first/0.ckpt")
    two = train_on_two_ranks("two", "b.binpack", "--resume", "first/0.ckpt")
    assert scores(two.steps) == scores(one.steps)
    assert two.said.count("sparsefeed: stage 2 begins") == 1


@pytest.mark.parametrize(
    ("changed", "rules"),
    [
        ({}, None),
        # The trainer's own loader ignores this rule while the others are off.
        ({"simple_eval_skipping": 500}, None),
        ({"early_fen_skipping": 0}, {"early_fen_skipping": 0}),
        ({"filtered": True, "pc_y4": 0.1}, {"filtered": True, "pc_y4": 0.1}),
    ],
)
def test_the_batches_are_those_of_the_trainers_seed_and_filter(
    train, client, folder, changed, rules
):
    off = {"filtered": False, "wld_filtered": False, "soft_early_fen_skipping": 0}
    off |= {f"pc_y{point}": 1 for point in range(5)}
    expected = sparsefeed.Filter(**off | rules) if rules else sparsefeed.Filter.keep_all()
    stream = client.positions(
        folder / "a.binpack", features="Chess768", filter=expected, batch_size=8, seed=7
    )
    run = train("run", "a.binpack", "--seed", 7, "--filter", json.dumps(changed))
    assert scores(run.steps) == [score for batch in islice(stream, 9) for score in batch.score]


def test_the_tensors_are_made_on_the_wrappers_device(train):
    assert {step["device"] for step in train("run", "a.binpack", "--device", "meta").steps} == {
        "meta"
    }


def test_other_files_begin_a_stage_that_resumes_exactly(train):
    train("first", "a.binpack")
    second = train("second", "b.binpack", "--resume", "first/0.ckpt")
    assert "stage 2 begins" in second.said
    assert "next batch" not in second.said
    assert min(scores(second.steps)) >= 1000
    rest = train("rest", "b.binpack", "--resume", "second/1.ckpt")
    assert rest.steps == second.steps[3:]
    assert "begins" not in rest.said


def test_another_filter_or_keep_begins_a_stage(train):
    train("first", "a.binpack")
    filtered = train("run", "a.binpack", "--resume", "first/0.ckpt", "--filter", '{"filtered": 1}')
    assert "stage 2 begins: 'filter." in filtered.said
    kept = train("run", "a.binpack", "--resume", "first/0.ckpt", KEEP="score < 100")
    assert "stage 2 begins: 'keep' was off" in kept.said
    assert max(scores(kept.steps)) < 100


def test_deferring_the_skipping_begins_a_stage(train):
    arguments = ["a.binpack", "--filter", '{"random_fen_skipping": 2}']
    train("first", *arguments)
    run = train("run", *arguments, "--resume", "first/0.ckpt", DEFER_SKIPPED=1)
    assert "a larger window replaces random skipping" in run.said
    assert "stage 2 begins: 'shuffle_window' was '1048576' and is now '3145728'" in run.said


def test_files_may_move_and_have_any_name(train):
    whole = train("whole", "a.binpack")
    Path("a.binpack").rename("[b]*.binpack")
    assert train("rest", "[b]*.binpack", "--resume", "whole/0.ckpt").steps == whole.steps[3:]


def test_another_seed_begins_a_new_stream(train):
    train("first", "a.binpack")
    run = train("run", "a.binpack", "--seed", 7, "--resume", "first/0.ckpt")
    assert "a new stream begins: --seed was 42 and is now 7" in run.said
    assert scores(run.steps) == scores(train("fresh", "a.binpack", "--seed", 7).steps[:6])


def test_a_checkpoint_from_another_loader_begins_a_new_stream(train):
    first = train("first", "a.binpack")
    change_checkpoint("first/0.ckpt", lambda checkpoint: checkpoint.pop("sparsefeed"))
    run = train("run", "a.binpack", "--resume", "first/0.ckpt")
    assert "a new stream begins: the checkpoint was not saved under sparsefeed-train" in run.said
    assert scores(run.steps) == scores(first.steps[:6])
    assert run.steps[0]["epoch"] == 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda entry: entry.update(version=2), "has version 2, and this client knows"),
        (lambda entry: entry.pop("stream"), "is not what sparsefeed-train saved"),
    ],
)
def test_an_entry_that_cannot_be_read_is_refused(train, refusal, change, cause):
    train("first", "a.binpack")
    change_checkpoint("first/0.ckpt", lambda checkpoint: change(checkpoint["sparsefeed"]))
    assert cause in refusal("a.binpack", "--resume", "first/0.ckpt")


def test_validation_has_a_stream_of_its_own(train):
    run = train("run", "a.binpack", "--validate")
    assert run.steps == train("alone", "a.binpack").steps
    assert len(run.validated) == 9
    assert not {tuple(step["scores"]) for step in run.steps} & {
        tuple(step["scores"]) for step in run.validated
    }
    assert min(scores(train("other", "a.binpack", "--validate", "b.binpack").validated)) >= 1000


def test_a_share_of_the_training_files_is_held_out(train, refusal):
    files = [f"{number}.binpack" for number in range(12)]
    for number, file in enumerate(files):
        Path(file).write_bytes(stems(range(10 * number, 10 * number + 10)))
    run = train("run", *files, "--batches", 10, "--validate", VALIDATION=0.5)
    assert sorted([*set(scores(run.steps)), *set(scores(run.validated))]) == list(range(120))

    other = train("other", *files, "--validate", "b.binpack", VALIDATION=1e-6)
    assert min(scores(other.validated)) >= 1000
    assert refusal(*files, "--validate", VALIDATION=1e-6).startswith("the part val of ")

    whole = train("whole", *files, "--resume", "run/0.ckpt")
    assert "a new stream begins: SPARSEFEED_VALIDATION was 0.5 and is now unset" in whole.said


def test_a_features_file_takes_the_place_of_the_trainers_if_it_fits_the_model(train, refusal):
    sparsefeed.PieceFeatures(64, lambda view, king, piece, square: square).save("net.features")
    run = train("run", "a.binpack", "--inputs", 64, FEATURES="net.features")
    assert "SPARSEFEED_FEATURES takes the place of Chess768" in run.said
    assert 0 < max(index for step in run.steps for index in step["first_row"]) < 64
    cause = refusal("a.binpack", FEATURES="net.features")
    assert "the model has 768 inputs for Chess768, but the stream's features have 64" in cause


def test_a_server_is_given_the_token_and_its_own_paths(train, refusal, start_daemon, folder):
    (there := folder / "there").mkdir()
    shutil.copy("b.binpack", there / "a.binpack")
    token = add_token("trainer", folder / "tokens")
    server = {
        "ADDRESS": start_daemon(there, client_tokens_file=folder / "tokens/client-tokens").address,
        "PATH_MAP": f"/elsewhere=/x,{folder}={there}",
    }
    assert min(scores(train("run", "a.binpack", TOKEN_FILE=token, **server).steps)) >= 1000
    assert "token" in refusal("a.binpack", **server)


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"SEED": 1}, "SPARSEFEED_SEED is for the drop-in library; unset it, and give the trainer"),
        ({"VALIDATION": 1}, "SPARSEFEED_VALIDATION is '1'"),
        ({"VALIDATION": "1%"}, "SPARSEFEED_VALIDATION is '1%'"),
        ({"PATH_MAP": "here"}, "SPARSEFEED_PATH_MAP has 'here'"),
        ({"FEATURES": "absent"}, "SPARSEFEED_FEATURES: absent: No such file"),
        ({"KEEP": "plie > 3"}, "plie"),
        ({"DEFER_SKIPPED": "yes"}, "SPARSEFEED_DEFER_SKIPPED is 'yes'"),
        ({"ADDRESS": "", "BIN": "absent"}, "SPARSEFEED_BIN is 'absent'"),
        ({"ADDRESS": "", "PATH_MAP": "/a=/b"}, "SPARSEFEED_PATH_MAP has no effect"),
        ({"ADDRESS": "", "TOKEN_FILE": "token"}, "SPARSEFEED_TOKEN_FILE has no effect"),
    ],
)
def test_a_variable_that_cannot_be_honoured_is_refused(refusal, variables, cause):
    assert cause in refusal("a.binpack", **variables)


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("trainer/engine.py", None, None, "has no trainer/engine.py"),
        ("trainer/engine.py", "SimpleTrainer", "Loop", "has no trainer.engine.SimpleTrainer"),
        ("trainer/engine.py", "self.callbacks", "self.hooks", "has no SimpleTrainer.callbacks"),
        ("trainer/engine.py", "on_fit_start", "on_start", "never called on_fit_start"),
        ("data_loader/__init__.py", "c_lib", "library", "cannot import name 'library'"),
        ("data_loader/__init__.py", "FixedNum", "Some", "no data_loader.FixedNumBatchesDataset"),
        ("train.py", "num_workers=", "cyclic=", "gives SparseBatchDataset cyclic"),
        ("train.py", '"param_index"', '"max_ply"', "its filter has max_ply"),
        ("train.py", '"param_index": 0,', "", "its filter lacks param_index"),
        ("train.py", "loader.SparseBatchDataset", "loader.c_lib.open", "calls the C++ data loader"),
    ],
)
def test_a_trainer_of_another_shape_is_refused(refusal, folder, file, old, new, cause):
    checkout = shutil.copytree(STAND_IN, folder / "checkout")
    if old is None:
        (checkout / file).unlink()
    else:
        (checkout / file).write_text((checkout / file).read_text().replace(old, new))
    assert cause in refusal("a.binpack", script=checkout / "train.py")


def test_the_script_must_be_named(command, refusal):
    status, said = command()
    assert status == 2
    assert said.startswith("usage: sparsefeed-train train.py")
    assert "no argument is a .py file" in refusal(script="a.binpack")
    assert "absent.py: no such file" in refusal(script="absent.py")
