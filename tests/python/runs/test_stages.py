"""A run whose weights, filters and files change."""

import json
import random
import warnings
from itertools import islice

import pytest

import sparsefeed
from sparsefeed import DataWarning, Filter, InvalidArgumentError, MismatchError, Source
from support import order_model
from support.daemon import REPOSITORY
from support.expression_model import entries_in
from support.games import GAMES
from support.runs import launch, noted

RULES = {"random_fen_skipping": 1, "wld_filtered": False}
SMALL = {"seed": 7, "shuffle_window": 1}


def taken(stream, batches):
    return [
        (fen, score, result) for fen, _, score, _, result in entries_in(islice(stream, batches))
    ]


def adopt(client, files, state, says, **options):
    with pytest.warns(DataWarning, match=says):
        return client.fens(files, resume=state, changes="adopt", **SMALL | options)


def paths(pattern):
    return sorted(pattern.parent.glob(pattern.name))


def test_three_stages_follow_the_document(client, write):
    main, own = write("main", range(80)), write("own", range(80, 100))
    keep = "ply > 9 and (0.5 if source else not in_check)"

    def check(stream, model):
        expected = list(islice((entry for window in model for entry in window), 1500))
        assert taken(stream, 15) == expected
        state = json.loads(json.dumps(stream.state_dict()))
        return state, (model, state["window"] + (state["offset"] > 0))

    state, after = check(
        client.fens(
            {Source(main, filter=Filter(**RULES)): 3, own: 1}, keep=keep, batch_size=100, **SMALL
        ),
        order_model.Order(
            [(paths(main), 3, {"filter": RULES}), (paths(own), 1)], keep=keep, **SMALL
        ),
    )

    write("own", range(100, 110))
    last = [own.with_name(f"{number}.binpack") for number in range(95, 110)]
    extra = write("extra", range(140, 150))
    files = {Source(own, last=15, keep="0.9"): 2, main: 0, extra: 1}
    says = r"stage 2 begins: .*new pass over 15 file\(s\), 10 new .* 15 gone .*/main/.* goes on"
    sources = [(last, 2, {"keep": "0.9"}), (paths(main), 0), (paths(extra), 1)]
    state, after = check(
        adopt(client, files, state, says, filter=Filter(**RULES), batch_size=100),
        order_model.Order(sources, filter=RULES, after=after, **SMALL),
    )

    files = {main: 1, Source(own, last=15): 1}
    check(
        adopt(client, files, state, "stage 3 .*'weights' was '2 0 1'", batch_size=100),
        order_model.Order([(paths(main), 1), (last, 1)], after=after, **SMALL),
    )


def test_a_finite_stream_goes_on_to_the_end_of_its_pass(client, write):
    files, options = write("main", range(100)), {"cyclic": False, "batch_size": 700}
    stream = client.fens(files, **SMALL, **options)
    next(stream)
    state = stream.state_dict()
    first = order_model.Order([(paths(files), 1)], cyclic=False, **SMALL)
    after = (first, state["window"] + 1)
    rest = order_model.Order([(paths(files), 1)], keep="0.5", cyclic=False, after=after, **SMALL)
    stream = adopt(client, files, state, "goes on", keep="0.5", **options)
    assert taken(stream, None) == [entry for window in rest for entry in window]
    assert stream.passes == [1]
    assert list(adopt(client, files, stream.state_dict(), "stage 3", **options)) == []


def test_no_block_comes_again_before_its_pass_is_over(client, write):
    main, other = write("main", range(140)), write("other", range(140, 150))
    stage_of, state = {}, None
    for stage, (weight, keep) in enumerate([(5, None), (1, "0.5"), (0, None), (9, "ply > 2")]):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            options = {"keep": keep, "resume": state, "changes": "adopt", "origins": True}
            stream = client.fens({main: weight, other: 2}, batch_size=900, **SMALL, **options)
            origins = next(stream).origins
        state = stream.state_dict()
        blocks = {path for path in origins.paths if "/main/" in path}
        assert bool(blocks) == bool(weight)
        assert {stage_of.setdefault(block, stage) for block in blocks} <= {stage}
    assert 0.3 < stream.passes[0] < 1 < stream.passes[1]


@pytest.mark.filterwarnings("ignore::sparsefeed.DataWarning")
@pytest.mark.parametrize("seed", range(3))
def test_a_run_is_the_same_however_it_is_broken_off_and_shared_out(
    daemon, start_daemon, write, seed
):
    rng = random.Random(seed)
    main, own = write("main", range(60)), write("own", range(60, 80))
    plans = [
        ({main: 3, Source(own, last=20): 1}, {"filter": Filter(**RULES)}),
        ({main: 1, Source(own, last=20, keep="not in_check"): 2}, {}),
        ({Source(own, last=20): 1, main: 1}, {"keep": "ply > 4"}),
    ]
    replica = start_daemon(workers=1)
    state, newest = None, 80
    for files, rules in plans:
        with sparsefeed.connect(daemon.address) as client:
            options = {"resume": state, "changes": "adopt", "batch_size": 120}
            unbroken = client.fens(files, **SMALL, **rules, **options)
            state = unbroken.state_dict()
            expected = taken(unbroken, 24)
        received = []
        while steps := min(rng.randint(1, 9), 24 - len(received) // 120):
            write("own", [newest := newest + 1])
            size = rng.choice([1, 2, 3])
            addresses = rng.choice([[daemon.address], [daemon.address, replica.address]])
            with sparsefeed.connect(addresses) as client:
                options = {"resume": state, "batch_size": 120 // size, "world_size": size}
                ranks = [
                    client.fens(files, rank=r, **SMALL, **rules, **options) for r in range(size)
                ]
                for _ in range(steps):
                    received += [entry for rank in ranks for entry in taken(rank, 1)]
                state = ranks[-1].state_dict()
        assert received == expected
        assert state == unbroken.state_dict()
    assert state["settings"]["stage"].startswith("3 ")


def test_a_reconnection_keeps_the_stage_though_files_have_arrived(start_daemon, client, write):
    own = write("own", range(30))
    files = Source(own, last=20)
    state = client.fens(files, **SMALL).state_dict()
    write("own", range(30, 40))
    expected = taken(adopt(client, files, state, "10 new", batch_size=9000), 30)
    daemon = start_daemon()
    with sparsefeed.connect(daemon.address) as other:
        stream = adopt(other, files, state, "stage 2", batch_size=9000, prefetch=1)
        received = taken(stream, 1)
        write("own", range(40, 70))
        daemon.kill()
        daemon.start()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            assert received + taken(stream, 29) == expected


def test_without_changes_it_resumes_exactly(client, write):
    files = {write("a", range(40)): 1, write("b", range(40, 50)): 2}
    stream = client.fens(files, batch_size=10, changes="adopt", **SMALL)
    next(stream)
    resumed = client.fens(
        files, batch_size=10, resume=stream.state_dict(), changes="adopt", **SMALL
    )
    assert resumed.state_dict() == stream.state_dict()
    assert taken(resumed, 3) == taken(stream, 3)


def test_a_refusal_names_the_change_and_the_way_on(client, write):
    a, b = write("a", range(20)), write("b", range(20, 30))
    state = client.fens({a: 1, b: 2}).state_dict()
    way_on = '.*changes="adopt"'
    with pytest.raises(MismatchError, match="'weights' was '1 2' and is now '2 2'" + way_on):
        client.fens({a: 2, b: 2}, resume=state)
    with pytest.raises(MismatchError, match=r"'sources\[1\].keep' was off" + way_on):
        client.fens({a: 1, Source(b, keep="1"): 2}, resume=state)
    for lasting in ({"seed": 1}, {"part": "train", "split": (1, 1, 0)}):
        for changes in ("refuse", "adopt"):
            with pytest.raises(MismatchError, match=r"'(seed|part)' was .* start a new stream"):
                client.fens({a: 1, b: 2}, resume=state, changes=changes, **lasting)
    b.with_name("25.binpack").write_bytes(GAMES)
    with pytest.raises(MismatchError, match=r"25\.binpack' has changed" + way_on):
        client.fens({a: 1, b: 2}, resume=state)
    a.with_name("7.binpack").unlink()
    with pytest.raises(MismatchError, match=r"7\.binpack' is gone" + way_on):
        client.fens({a: 1, b: 2}, resume=state)


@pytest.mark.parametrize(
    "altered",
    [{"stage": "2"}, {"stage": "1 0 0 0"}, {"stage": "2 0 0 -1"}, {"rates": "1 0"}, {"rates": "x"}],
)
def test_an_altered_state_is_refused(client, write, altered):
    files = write("a", range(3))
    state = client.fens(files).state_dict()
    state["settings"] |= altered
    with pytest.raises(InvalidArgumentError, match="has been altered"):
        client.fens(files, resume=state, changes="adopt")


def test_a_cursor_before_its_stage_is_refused(client, write):
    files = write("a", range(3))
    state = client.fens(files).state_dict()
    state["settings"]["stage"] = "2 5 64 0"
    with pytest.raises(MismatchError, match="this stage begins at window 5"):
        client.fens(files, resume=state)


def test_a_run_that_release_1_began_goes_on_with_new_passes(client, tmp_path):
    (tmp_path / "games.binpack").write_bytes(GAMES)
    state = json.loads((REPOSITORY / "tests/data/state-v1.json").read_text())
    options = {"seed": int(state["settings"]["seed"]), "keep": "ply > 50"}
    stream = adopt(client, tmp_path / "games.binpack", state, "does not say how far", **options)
    assert next(stream).ply.min() > 50
    assert stream.state_dict()["settings"]["defaults"] == "release 1"


RANKS = """
import sys
from pathlib import Path
import torch.distributed as dist
import sparsefeed
from support.games import CHUNKS
from support.runs import note

address, folder = sys.argv[1], Path(sys.argv[2])
dist.init_process_group("gloo")
client, files, rank = sparsefeed.connect(address), folder / "own/*", dist.get_rank()
state = client.fens(files).state_dict()
dist.barrier()
if rank == 1:
    # A file arrives after rank 0 has listed them.
    broadcast = dist.broadcast_object_list
    def late(*arguments, **options):
        broadcast(*arguments, **options)
        (folder / "late").write_bytes(CHUNKS[99])
        (folder / "late").rename(folder / "own/late.binpack")
        dist.broadcast_object_list = broadcast
    dist.broadcast_object_list = late
stream = client.fens(files, keep="ply > 3", resume=state, changes="adopt")
note(folder, "state", rank, stream.state_dict())
try:
    client.fens(files, keep="ply > 9999", resume=state, changes="adopt")
except sparsefeed.MismatchError as error:
    note(folder, "error", rank, str(error))
dist.barrier()
dist.destroy_process_group()
"""


def test_the_ranks_of_a_job_agree(daemon, write, tmp_path):
    write("own", range(10))
    (tmp_path / "job.py").write_text(RANKS)
    rendezvous = ["--nproc-per-node=2", "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]
    torchrun = ["-m", "torch.distributed.run", *rendezvous, "--local-addr=127.0.0.1"]
    launch(*torchrun, tmp_path / "job.py", daemon.address, tmp_path)
    first, second = noted(tmp_path, "state")
    assert first == second
    assert (len(first["files"][0]), first["settings"]["stage"][0]) == (10, "2")
    assert ["keeps nothing" in error for error in noted(tmp_path, "error")] == [True, True]
