import re
import shutil
import subprocess
import threading
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import sparsefeed
from support.certificates import Authority
from support.daemon import run, status_of, wait_until
from support.games import GAME_ENTRIES, GAMES, stems
from support.order_model import key as make_key
from support.trainer import library_path

FIRST_SCORES = """
streams = [loader.batches("HalfKP", ["games.binpack"]) for _ in range(2)]
give([tuple(next(stream)["score"]) for stream in streams])
"""

GROW_WHILE_READING = """
for _ in loader.batches("HalfKP", ["games.binpack"]):
    open("games.binpack", "a").write("x")
"""


def fens_in(path):
    return [line.split("\t")[0] for line in run("dump", path).stdout.splitlines()]


def private_folder(errors):
    return Path(re.search(r"private server at unix:(.*)/socket", errors)[1])


def test_it_exports_the_nine_functions_and_nothing_else(year):
    symbols = subprocess.check_output(
        ["nm", "-D", "--defined-only", "-j", library_path(year)], text=True
    )
    verbs = (
        "create_{}_batch_stream",
        "fetch_next_{}_batch",
        "destroy_{}_batch_stream",
        "destroy_{}_batch",
    )
    expected = [verb.format(kind) for verb in verbs for kind in ("sparse", "fen")]
    assert sorted(symbols.split()) == sorted([*expected, "get_sparse_batch_from_fens"])


@pytest.mark.parametrize("imports_first", [True, False])
def test_batches_match_the_python_clients_beside_torch_and_grpcio(
    trainer, year, client, daemon, tmp_path, imports_first
):
    features = {2025: "HalfKP^", 2026: "Full_Threats+PP_3Wide+HalfKAv2_hm^"}[year]
    imports = f"import torch, grpc, sparsefeed; sparsefeed.connect('{daemon.address}').status()"
    script = f"""
        stream = loader.batches("{features}", ["games.binpack"], 5000, cyclic=False)
        first = next(stream)
        {imports}
        give([first, *stream])
    """
    batches = trainer(script, before=imports if imports_first else "").result()
    assert [batch["size"] for batch in batches] == [5000, GAME_ENTRIES - 5000]

    b = next(
        client.positions(
            tmp_path / "games.binpack",
            features=features,
            convention=f"nnue-{year}",
            cyclic=False,
            filter=sparsefeed.Filter.keep_all(),
        )
    )
    expected = {
        "is_white": b.white_to_move,
        "outcome": b.outcome,
        "score": b.score,
        "white": b.white_indices,
        "black": b.black_indices,
    }
    if year == 2025:
        expected |= dict.fromkeys(["white_values", "black_values"], b.values)
        expected |= dict.fromkeys(["psqt_indices", "layer_stack_indices"], (b.piece_count - 1) // 4)
    else:
        expected["piece_count"] = b.piece_count

    def rows(batch):
        return Counter(
            row.tobytes()
            for row in np.column_stack([batch[name] for name in expected]).astype(float)
        )

    assert rows(batches[0]) + rows(batches[1]) == rows(expected)
    for batch in batches:
        assert (batch["num_inputs"], batch["max_active_features"]) == (b.num_inputs, b.width)
        assert batch["num_active_white_features"] == (batch["white"] >= 0).sum()
        assert batch["num_active_black_features"] == (batch["black"] >= 0).sum()


@pytest.mark.parametrize("features", ["HalfKAv2_hm", "Full_Threats+PP_3Wide+HalfKAv2_hm"])
@pytest.mark.parametrize("cpu", ["portable", "avx2"])
def test_a_reused_batch_shows_nothing_of_the_last(trainer, year, client, features, cpu):
    full = "r1bq1rk1/pp2bppp/2n1pn2/2pp4/2PP4/2N1PN2/PP2BPPP/R1BQ1RK1 w - - 0 1"
    bare = "4k3/8/8/8/8/8/8/4K3 w - - 0 1"
    batches = [[full] * 70, [bare, full] * 35, [full, bare] * 35, [bare] * 9, [bare] * 70]
    script = f"""
        def build(features, fens):
            return loader.from_fens(features, fens, [0] * len(fens), [0] * len(fens))

        def spoil_padding_and_destroy(pointer, destroy=loader.dll.destroy_sparse_batch):
            batch = pointer.contents
            for i in range(batch.size * batch.max_active_features):
                batch.white[i] = batch.black[i] = 0
            destroy(pointer)

        build("HalfKP^", {batches[0]})
        built = [build("{features}", fens) for fens in {batches}]
        loader.dll.destroy_sparse_batch = spoil_padding_and_destroy
        give(built + [build("{features}", {batches[-1]}) for _ in range(2)])
    """
    built = trainer(script, SPARSEFEED_CPU=cpu).result()
    for fens, batch in zip([*batches, batches[-1], batches[-1]], built, strict=True):
        expected = client.features_from_fens(fens, features=features, convention=f"nnue-{year}")
        assert np.array_equal(batch["white"], expected.white_indices)
        assert np.array_equal(batch["black"], expected.black_indices)


def test_the_skip_settings_reach_the_filter(trainer, year, client, tmp_path):
    skip = {
        "filtered": True,
        "random_fen_skipping": 1,
        "wld_filtered": True,
        "early_fen_skipping": 5,
        "simple_eval_skipping": 200,
    }
    if year == 2026:
        skip |= {
            "soft_early_fen_skipping": 60,
            "pc_y0": 0.1,
            "pc_y1": 0.9,
            "pc_y2": 0.2,
            "pc_y3": 0.7,
            "pc_y4": 0.3,
        }
        skip |= {f"ply_x{i}": 10 * i for i in range(1, 5)} | {
            f"ply_y{i}": i / 5 for i in range(1, 5)
        }
    script = f"give(list(islice(loader.fens(['games.binpack'], **{skip}), 500)))"
    fens = trainer(script, SPARSEFEED_SEED=5).result()
    seed = make_key(5, 1, 0, make_key(0))
    stream = client.fens(
        tmp_path / "games.binpack",
        convention=f"nnue-{year}",
        filter=sparsefeed.Filter(**skip),
        seed=seed,
        batch_size=500,
    )
    assert fens == next(stream).fens


def test_skipping_is_deferred_in_the_first_stream_only(trainer, year, client, tmp_path):
    skip = {"filtered": True, "wld_filtered": True, "early_fen_skipping": 5}
    skip["random_fen_skipping"] = 3
    if year == 2026:
        skip |= {"soft_early_fen_skipping": 0} | {f"pc_y{i}": 1 for i in range(5)}
    script = f"give([list(islice(loader.fens(['games.binpack'], **{skip}), 500)) for _ in 'ab'])"
    streams = trainer(script, SPARSEFEED_SEED=5, SPARSEFEED_DEFER_SKIPPED=1).result()
    for number, fens in enumerate(streams):
        expected = client.fens(
            tmp_path / "games.binpack",
            convention=f"nnue-{year}",
            filter=sparsefeed.Filter(**skip),
            defer_skipped=number == 0,
            seed=make_key(5, 1, number, make_key(0)),
            batch_size=500,
        )
        assert fens == next(expected).fens


def test_a_stream_that_one_rank_opens_alone_does_not_undo_its_deferring(trainer, year, daemon):
    if year == 2025:
        pytest.skip("that trainer has no streams of one rank")
    script = """
        if os.environ["ALONE_FIRST"] == "1":
            loader.open("HalfKP", ["games.binpack"], 10)
        stream = loader.batches("HalfKP", ["games.binpack"], rank=(0, 2), random_fen_skipping=3)
        give(next(stream)["score"].tolist())
    """

    def scores(defers, alone_first):
        variables = {"SPARSEFEED_DEFER_SKIPPED": defers, "ALONE_FIRST": alone_first}
        return trainer(script, SPARSEFEED_ADDRESS=daemon.address, SPARSEFEED_SEED=5, **variables)

    assert scores(1, 1).result() == scores(1, 0).result() != scores(0, 1).result()


def test_fens_become_a_batch_without_a_server(trainer, year, client):
    fens = ["k7/8/8/8/8/8/8/7K b", "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq -"]
    script = f"""
        batch = loader.from_fens("HalfKAv2_hm", {fens}, [70000, -5], [-1, 1])
        give([batch, loader.from_fens("HalfKP^", [], [], [])])
    """
    batch, empty = trainer(script, SPARSEFEED_BIN="/no/such/program").result()
    expected = client.features_from_fens(fens, features="HalfKAv2_hm", convention=f"nnue-{year}")
    np.testing.assert_array_equal(batch["black"], expected.black_indices)
    assert [batch[name].tolist() for name in ("is_white", "score", "outcome")] == [
        [0, 1],
        [70000, -5],
        [0, 1],
    ]
    assert empty["size"] == 0


def test_paths_are_the_trainers(trainer, tmp_path):
    (tmp_path / "elsewhere/deep").mkdir(parents=True)
    (tmp_path / "elsewhere/[a].binpack").write_bytes(GAMES)
    (tmp_path / "link").symlink_to("elsewhere/deep")
    files = ["games.binpack", "./games.binpack", "link/../[a].binpack"]
    fens = trainer(f"give(list(loader.fens({files}, cyclic=False)))").result()
    assert Counter(fens) == Counter(3 * fens_in(tmp_path / "games.binpack"))


def test_formats_may_be_mixed(trainer, reference_data):
    files = [str(reference_data / f"chess/stockfish-gen.{ending}") for ending in ("bin", "binpack")]
    fens = trainer(f"give(list(loader.fens({files}, cyclic=False)))").result()
    assert Counter(fens) == Counter(fens_in(files[0]) + fens_in(files[1]))


def test_a_server_elsewhere_with_a_prefix_mapping(trainer, start_daemon, tmp_path):
    (tmp_path / "mount").mkdir()
    (tmp_path / "mount/games.binpack").write_bytes(stems([7]))
    address = start_daemon(tmp_path / "mount").address
    process = trainer(
        FIRST_SCORES,
        SPARSEFEED_ADDRESS=address,
        SPARSEFEED_PATH_MAP=f"/unused=/x,{tmp_path}={tmp_path}/mount",
    )
    assert set(process.result()[0]) == {7}
    assert re.fullmatch(
        rf"sparsefeed [\d.]+: server at {address}, SPARSEFEED_SEED=\d+\n", process.errors
    )


def test_every_run_and_stream_is_fresh_unless_the_seed_is_fixed(trainer):
    job = {"MASTER_ADDR": "localhost", "MASTER_PORT": 29500}
    first = trainer(FIRST_SCORES, **job)
    scores = first.result()
    others = trainer(FIRST_SCORES, **job).result() + trainer(FIRST_SCORES).result()
    assert len({*scores, *others}) == 6
    seed = re.search(r"SPARSEFEED_SEED=(\d+)", first.errors)[1]
    assert trainer(FIRST_SCORES, SPARSEFEED_SEED=seed).result() == scores


def test_a_validation_part_can_be_held_out(trainer, tmp_path):
    for number in range(40):
        (tmp_path / f"{number}.part").write_bytes(stems([number]))
    script = """
        files = [f"{number}.part" for number in range(40)]
        lists = (files, files[::-1], ["games.binpack"])
        streams = (loader.batches("HalfKP", names) for names in lists)
        give([set(next(stream)["score"]) for stream in streams])
    """
    train, val, other = trainer(script, SPARSEFEED_VALIDATION=0.25).result()
    assert (train | val, train & val) == (set(range(40)), set())
    assert len(other) > 40
    assert 0 < len(val) < len(train)


def test_four_pinned_ranks_share_one_server_and_get_disjoint_rows(trainer, client, tmp_path):
    for number in range(40):
        (tmp_path / f"{number}.part").write_bytes(stems(range(500 * number, 500 * number + 500)))
    script = """
        files, rank = [f"{number}.part" for number in range(40)], int(os.environ["RANK"])
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        stream = loader.batches("HalfKP", files, 100, cyclic=False, rank=(rank, 4))
        give(next(stream)["score"].tolist())
        sys.stdin.readline()
        give([score for batch in stream for score in batch["score"]])
        sys.stdin.readline()
    """
    ranks = [
        trainer(script, RANK=rank, WORLD_SIZE=4, TORCHELASTIC_RUN_ID=tmp_path) for rank in range(4)
    ]
    scores = [score for rank in ranks for score in rank.take()]
    for rank in ranks:
        rank.process.stdin.write(b"\n")
        rank.process.stdin.flush()
        scores += rank.take()
    assert sorted(scores) == list(range(20_000))

    (folder,) = {private_folder(rank.process.stderr.readline().decode()) for rank in ranks}
    with sparsefeed.connect(f"unix:{folder}/socket") as private:
        assert status_of(private).workers >= status_of(client).workers
        assert status_of(private).windows_computed == 1 + 4, "the data's one, and each rank's seed"
    for rank in ranks:
        assert folder.exists()
        rank.process.kill()
        rank.process.wait()
    wait_until(lambda: not folder.exists())


def test_a_first_rank_that_learns_of_its_job_late_still_joins_it(trainer, year, tmp_path):
    (tmp_path / "numbers").write_bytes(stems(range(1000)))
    job = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(tmp_path), "WORLD_SIZE": "2"}
    script = f"""
        rank = int(os.environ.get("LOCAL_RANK", 0))
        stream = loader.open("HalfKP", ["numbers"], 500, rank=(rank, 2))
        os.environ.update({job}, LOCAL_RANK=str(rank))
        give(loader.copy(loader.dll.fetch_next_sparse_batch(stream))["score"].tolist())
        sys.stdin.readline()
    """
    ranks = [trainer(script, **job if year == 2026 else {}), trainer(script, LOCAL_RANK=1, **job)]
    assert sorted(ranks[0].take() + ranks[1].take()) == list(range(1000))


def test_a_restarted_job_gets_fresh_data_while_an_old_rank_lingers(trainer, daemon, tmp_path):
    env = {
        "SPARSEFEED_ADDRESS": daemon.address,
        "RANK": 0,
        "WORLD_SIZE": 2,
        "SLURM_JOB_ID": tmp_path,
    }
    script = """
        give(next(loader.batches("HalfKP", ["games.binpack"], rank=(0, 2)))["score"].tolist())
        sys.stdin.readline()
    """
    assert trainer(script, **env).take() != trainer(script, **env).take()


def test_noise_from_the_dynamic_loader_does_not_hold_up_the_start(trainer):
    assert len(trainer(FIRST_SCORES, LD_PRELOAD="/no/such/library.so").result()) == 2


def test_the_process_can_exit_in_the_middle_of_a_fetch(trainer):
    script = """
        import threading
        stream, going = loader.open("HalfKP", ["games.binpack"], 100_000), threading.Event()
        def fetch():
            while batch := loader.dll.fetch_next_sparse_batch(stream):
                loader.dll.destroy_sparse_batch(batch)
                going.set()
        threading.Thread(target=fetch, daemon=True).start()
        give(going.wait())
        if os.environ["DESTROY"]:
            loader.dll.destroy_sparse_batch_stream(stream)
    """
    for process in [trainer(script, DESTROY=destroy) for destroy in ("", "yes")]:
        assert process.result()
        wait_until(lambda ended=process: not private_folder(ended.errors).exists())


def test_a_thousand_batches_leak_nothing(trainer):
    script = f"""
        import ctypes

        class Heap(ctypes.Structure):
            _fields_ = [("numbers", ctypes.c_size_t * 10)]

        mallinfo = ctypes.CDLL(None).mallinfo2
        mallinfo.restype = Heap

        # Both streams are still open, but at their end, so that gRPC has nothing buffered.
        def allocated_after(batches):
            files = ["games.binpack"] * -(-400 * batches // {GAME_ENTRIES})
            entries = len(files) * {GAME_ENTRIES}
            sparse = loader.batches("HalfKA^", files, 400, cyclic=False)
            text = loader.fens(files, 400, cyclic=False)
            assert sum(batch["size"] for batch in islice(sparse, -(-entries // 400))) == entries
            assert sum(1 for _ in islice(text, entries)) == entries
            heap = mallinfo()
            return heap.numbers[4] + heap.numbers[7]  # mapped, and in use in the arenas

        before = allocated_after(100)
        give(allocated_after(1000) - before)
    """
    # A leak would be 30 MB or more.
    assert trainer(script).result() < 5e6


def test_a_stream_goes_on_after_the_server_is_restarted(trainer, start_daemon):
    script = """
        batches = loader.batches("HalfKP", ["games.binpack"], 20_000)
        stream = (batch["score"].sum() for batch in batches)
        give(next(stream))
        sys.stdin.readline()
        give(list(islice(stream, 100)))
    """
    daemon = start_daemon()
    unbroken, broken = (
        trainer(script, SPARSEFEED_ADDRESS=daemon.address, SPARSEFEED_SEED=1) for _ in range(2)
    )
    assert unbroken.take() == broken.take()
    unbroken.process.stdin.write(b"\n")
    unbroken.process.stdin.flush()
    expected = unbroken.result()
    daemon.kill()
    broken.process.stdin.write(b"\n")
    broken.process.stdin.flush()
    restart = threading.Thread(target=daemon.start)
    restart.start()
    assert broken.result() == expected
    restart.join()


@pytest.mark.parametrize(
    ("call", "env", "message"),
    [
        ("next(loader.batches('HalfKP', ['gone.binpack']))", {}, "gone.binpack: no such file"),
        ("next(loader.batches('HalfXP', ['games.binpack']))", {}, "unknown feature set 'HalfXP'"),
        ("next(loader.batches('HalfKP', ['games.binpack'], -3))", {}, "the batch size is -3"),
        ("next(loader.fens([]))", {}, "no files were named"),
        ("loader.from_fens('HalfKP', ['8/8 w'], [0], [0])", {}, "fens[0]: bad FEN"),
        ("loader.dll.fetch_next_sparse_batch(None)", {}, "an argument is null"),
        (
            GROW_WHILE_READING,
            {},
            "the file changed",
        ),
        (
            FIRST_SCORES,
            {"SPARSEFEED_ADDRESS": "unix:nobody"},
            "no sparsefeed server answers at unix:nobody",
        ),
        (FIRST_SCORES, {"SPARSEFEED_BIN": "./none"}, "the private server did not start: ./none"),
        (FIRST_SCORES, {"SPARSEFEED_SEED": "one"}, "SPARSEFEED_SEED is 'one'"),
        (FIRST_SCORES, {"SPARSEFEED_DEFER_SKIPPED": "yes"}, "SPARSEFEED_DEFER_SKIPPED is 'yes'"),
    ],
    ids=range(11),
)
def test_an_error_ends_the_process_with_its_cause(trainer, call, env, message):
    status, errors = trainer(call, **env).end()
    assert status == 1
    assert re.search(f"^sparsefeed: error: .*{re.escape(message)}", errors, re.MULTILINE)


def test_a_copy_of_the_library_finds_the_server(trainer, year, tmp_path):
    shutil.copy(library_path(year), tmp_path)
    script = f"loader = Loader({year}, './libtraining_data_loader.so')\n{FIRST_SCORES}"
    assert len(trainer(script, SPARSEFEED_BIN="", PATH="/nowhere").result()) == 2


def test_credentials_come_from_the_environment(trainer, start_daemon, tmp_path):
    authority = Authority(tmp_path, "ca")
    cert, key = authority.issue("both")
    (tmp_path / "right").write_text("secret\n")
    (tmp_path / "wrong").write_text("guess\n")
    daemon = start_daemon(
        server_cert_file=cert,
        server_key_file=key,
        client_ca_file=authority.file,
        client_tokens_file=tmp_path / "right",
    )
    env = {"SPARSEFEED_ADDRESS": daemon.address, "SPARSEFEED_TLS_CA_FILE": authority.file}
    env |= {"SPARSEFEED_TLS_CERT_FILE": cert, "SPARSEFEED_TLS_KEY_FILE": key}
    assert len(trainer(FIRST_SCORES, SPARSEFEED_TOKEN_FILE="right", **env).result()) == 2
    assert trainer(FIRST_SCORES, SPARSEFEED_TOKEN_FILE="wrong", **env).end() == (
        1,
        "sparsefeed: error: the server does not know this token\n",
    )


def test_a_keep_adds_to_the_trainers_filter(trainer):
    script = 'give(list(loader.fens(["games.binpack"], cyclic=False, early_fen_skipping=40)))'
    started = trainer(script, SPARSEFEED_KEEP="white_to_move")
    fens = [fen.split() for fen in started.result()]
    assert {(fen[1], int(fen[5]) > 20) for fen in fens} == {("w", True)}
    assert "keep is 'white_to_move'" in started.errors
    status, errors = trainer(script, SPARSEFEED_KEEP="white").end()
    assert status == 1
    assert "keep: unknown name 'white'" in errors
