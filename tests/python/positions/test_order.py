"""The stream's order: as docs/order.md defines it, and the same whatever runs it."""

import hashlib
import json
import shutil
from collections import Counter
from itertools import islice

import numpy as np
import pytest

import sparsefeed
from sparsefeed import Balance, Filter, Source
from sparsefeed._streams.saved_state import start_of_epoch
from support import order_model
from support.daemon import REPOSITORY, run, status_of
from support.games import (
    GAMES,
    SCORED_ENTRIES,
    position_of,
    positions_in,
    stems,
    take,
    write_small_files,
)

RELEASE_1_STATE = json.loads((REPOSITORY / "tests/data/state-v1.json").read_text())
RECIPE = {
    "random_fen_skipping": 1,
    "early_fen_skipping": 4,
    "soft_early_fen_skipping": 45,
    "pc_y0": -0.2,
    "ply_x2": 22.5,
}
RANDOM = {
    "features": "HalfKAv2_hm",
    "filter": Filter(random_fen_skipping=1, balance_piece_counts=False),
    "shuffle_window": 500,
}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("order")
    write_small_files(folder / "small")
    (folder / "large").mkdir()
    (folder / "large/stems.binpack").write_bytes(stems(range(-32000, 32000)))
    (folder / "large/games.binpack").write_bytes(GAMES)
    return folder


@pytest.fixture(scope="module")
def files(data):
    return data / "small/*.binpack"


CASES = {
    "plain": ({"small/*": 1}, {"seed": 1, "shuffle_window": 1}),
    "recipe": ({"small/*": 1}, {"seed": 2**64 - 1, "filter": RECIPE, "shuffle_window": 60}),
    "2025": ({"small/*": 1}, {"filter": {"simple_eval_skipping": 300}, "convention": "nnue-2025"}),
    "finite": ({"small/*": 1}, {"filter": {}, "cyclic": False, "shuffle_window": 100}),
    "unshuffled": ({"small/*": 1}, {"filter": RECIPE, "shuffled": False}),
    "part": ({"small/*": 1}, {"seed": 3, "part": "val", "split": (5, 3, 2)}),
    "large": ({"large/*": 1}, {"seed": 4, "filter": {"random_fen_skipping": 3}}),
    "weights": ({"small/*": 0.3, "large/*": 2}, {"seed": 5, "filter": RECIPE}),
}
FINITE = {"filter": RECIPE, "cyclic": False, "shuffle_window": 100}
FILLED = {"fill_score": 0, "score_scale": 0.5}
NAMED = {"wld_filtered": True, "skip_placeholder_zero": True}
KEEP = "ply > 5 and abs(score) < 900 and (see < 0 or not capture) and sqrt(ply / 99 / pieces * 9)"
CASES |= {
    name: ({"small/*": 1}, settings)
    for name, settings in {
        "epoch": FINITE | {"epoch": 3},
        "unshuffled epoch": FINITE | {"epoch": 3, "shuffled": False},
        "pawn": {"filter": {}, "options": {"pawn": 361.5}},
        "scale": {"filter": {}, "options": {"score_scale": 0.3}},
        "fill": {"filter": {}, "options": FILLED},
        "judged fill": {"filter": NAMED, "options": FILLED | {"fill_score": 60}},
        "keep": {"keep": KEEP, "seed": 6, "shuffle_window": 60},
        "keep and filter": FINITE | {"keep": KEEP, "options": {"score_scale": 0.3}},
        "keep and fill": {"keep": "placeholder_zero or score / 90", "options": FILLED},
        "balance": {"keep": KEEP, "filter": {}, "balance": Balance(range(33), 0.7)},
    }.items()
}


# Saved states point into these orders. A signature that changes means a new order version.
@pytest.mark.parametrize(
    ("name", "release_1", "signature"),
    [
        ("plain", True, "34b13846ae0a8c68"),
        ("recipe", True, "3b7b4fca64a4d4f9"),
        ("2025", True, "fbe4a1de8aac4b52"),
        ("finite", True, "136e9d7b13de78f2"),
        ("unshuffled", True, "d0683fed73ec5cbd"),
        ("part", True, "ec78f998a2e8473b"),
        ("large", True, "305548cf7f880e09"),
        ("weights", True, "4895ba5381bd3924"),
        ("scale", True, "11d40c2f40be38e1"),
        ("plain", False, "cdc54049a292a5d3"),
        ("recipe", False, "3b7b4fca64a4d4f9"),
        ("finite", False, "136e9d7b13de78f2"),
        ("part", False, "fea4feac4ed845b8"),
        ("weights", False, "4895ba5381bd3924"),
        ("epoch", False, "1c7c6ee9881b92b2"),
        ("unshuffled epoch", False, "847febb14416b8cb"),
        ("pawn", False, "79bebf9d28b7e49b"),
        ("scale", False, "0aa81c30def1ba93"),
        ("fill", False, "57039f4ead9c59bf"),
        ("judged fill", False, "ff96dab40ba222e0"),
        ("keep", False, "6f28c7eb7bdc91c9"),
        ("keep and filter", False, "43ce948187c671b7"),
        ("keep and fill", False, "e61aea0a071a962c"),
        ("balance", False, "74e9d4aa77bb37c9"),
    ],
)
def test_the_server_follows_the_document(client, data, name, release_1, signature):
    patterns, settings = CASES[name]
    sources = [(sorted(data.glob(pattern)), weight) for pattern, weight in patterns.items()]
    model = order_model.positions(sources, release_1=release_1, **settings)
    expected = list(islice(model, 12_000))

    options = dict(settings)
    options["shuffle"] = options.pop("shuffled", True)
    if "filter" in options:
        options["filter"] = Filter(**options["filter"])
    earlier = RELEASE_1_STATE if release_1 else None
    options["resume"] = start_of_epoch(options.pop("epoch", 0), earlier)
    given = options.pop("options", {})
    weights = {Source(data / pattern, **given): weight for pattern, weight in patterns.items()}
    stream = client.positions(weights, features="Chess768", batch_size=1000, **options)
    assert positions_in(islice(stream, 12)) == expected
    assert hashlib.sha256(repr(expected).encode()).hexdigest()[:16] == signature


def listing(path):
    lines = (line.split("\t") for line in run("dump", path).stdout.splitlines())
    return [
        position_of(fen, int(score), int(result))
        for fen, _, score, _, result in lines
        if score != "32002"
    ]


def test_a_finite_stream_delivers_each_position_once(client, data):
    expected = [position for path in data.glob("*/*.binpack") for position in listing(path)]
    stream = client.positions(
        data / "**/*.binpack", features="Chess768", cyclic=False, shuffle_window=1
    )
    delivered = positions_in(stream)
    assert stream.state_dict()["window"] > 1
    assert Counter(delivered) == Counter(expected)


def test_an_unshuffled_stream_gives_the_files_as_listed(client, data):
    paths = [data / f"small/{number:02}.binpack" for number in (9, 2, 9, 30)]
    stream = client.positions(
        paths, features="Chess768", cyclic=False, shuffle=False, batch_size=50
    )
    assert positions_in(stream) == [position for path in paths for position in listing(path)]


def test_workers_and_cpu_level_change_nothing(client, start_daemon, files):
    settings = {
        "features": "Full_Threats+PP_3Wide+HalfKAv2_hm",
        "filter": Filter(),
        "shuffle_window": 200,
        "batch_size": 100,
    }
    expected = take(client.positions(files, seed=7, **settings), 40)
    levels = ["portable", "avx2", "avx512"]
    with sparsefeed.connect(start_daemon(env={"SPARSEFEED_CPU": ""}).address) as uncapped:
        best = levels.index(status_of(uncapped).cpu_level)
    for workers, level in [(1, "avx512"), (2, "portable"), (7, "avx512"), (2, "avx2")]:
        daemon = start_daemon(workers=workers, env={"SPARSEFEED_CPU": level})
        with sparsefeed.connect(daemon.address) as other:
            assert status_of(other).workers == workers
            assert status_of(other).cpu_level == levels[min(levels.index(level), best)]
            assert take(other.positions(files, seed=7, **settings), 40) == expected
    assert not set(take(client.positions(files, seed=8, **settings), 40)) & set(expected)


def test_names_and_places_of_files_change_nothing(client, data, files, tmp_path):
    for number, path in enumerate(sorted(data.glob("small/*"), reverse=True)):
        shutil.copy(path, tmp_path / f"{number:03}")
    assert take(client.positions(tmp_path / "*", batch_size=500, **RANDOM), 10) == take(
        client.positions(files, batch_size=500, **RANDOM), 10
    )


@pytest.mark.parametrize("cyclic", [True, False])
def test_resuming_from_any_batch_continues_exactly(client, files, cyclic):
    settings = RANDOM | {"batch_size": 70, "cyclic": cyclic}
    stream = client.positions(files, **settings)
    states, batches = [stream.state_dict()], []
    while len(batches) < 40 and (taken := take(stream, 1)):
        batches += taken
        states.append(json.loads(json.dumps(stream.state_dict())))
    assert states[-1]["window"] >= 2
    for done, state in enumerate(states):
        with client.positions(files, resume=state, **settings) as resumed:
            assert take(resumed, 40 - done) == batches[done:]


def ranks(client, files, world_size, steps, **settings):
    """The ranks' batches, joined step by step, and their streams."""
    streams = [
        client.positions(files, rank=r, world_size=world_size, **RANDOM, **settings)
        for r in range(world_size)
    ]
    taken = [take(stream, steps) for stream in streams]
    return [b"".join(step) for step in zip(*taken, strict=True)], streams


def test_two_ranks_see_what_one_rank_of_twice_the_batch_sees(client, files):
    alone, _ = ranks(client, files, 1, 30, batch_size=120)
    first, streams = ranks(client, files, 2, 12, batch_size=60)
    assert streams[0].state_dict() == streams[1].state_dict()
    rest, _ = ranks(client, files, 3, 18, batch_size=40, resume=streams[0].state_dict())
    assert first + rest == alone


def test_every_rank_of_a_finite_stream_gets_as_many_batches(client, tmp_path):
    (tmp_path / "a").write_bytes(stems(range(14)))

    def sizes(**settings):
        return [
            [
                len(batch)
                for batch in client.positions(
                    tmp_path / "a",
                    features="HalfKP^",
                    cyclic=False,
                    batch_size=3,
                    rank=rank,
                    world_size=4,
                    **settings,
                )
            ]
            for rank in range(4)
        ]

    assert sizes() == [[3, 0], [3, 1], [3, 0], [3, 1]]
    assert sizes(drop_last=True) == [[3]] * 4


@pytest.mark.parametrize("even", [None, "spread", "pad"])
@pytest.mark.parametrize("drop_last", [False, True])
def test_the_ranks_share_the_end_as_the_document_says(client, tmp_path, even, drop_last):
    paths = [tmp_path / f"{score:02}" for score in range(37)]
    for score, path in enumerate(paths):
        path.write_bytes(stems([score]))
    once = {"cyclic": False, "shuffle_window": 1}
    windows = [[score for _, score, _ in w] for w in order_model.windows([(paths, 1)], **once)]
    assert len(windows) > 1
    for batch_size, world_size in [(4, 3), (2, 5), (3, 7), (9, 2)]:
        options = {"batch_size": batch_size, "even": even, "drop_last": drop_last}
        for rank in range(world_size):
            stream = client.fens(paths, rank=rank, world_size=world_size, **options, **once)
            expected = order_model.batches(windows, rank, world_size, **options)
            assert [batch.score.tolist() for batch in stream] == list(expected)


def test_a_batch_may_span_many_passes_of_a_tiny_file(client, tmp_path):
    (tmp_path / "a").write_bytes(stems(range(5)))
    batch = next(client.positions(tmp_path / "a", features="HalfKA", batch_size=10_000))
    assert np.bincount(batch.score.astype(int)).tolist() == [2000] * 5


def test_delivered_shares_follow_the_weights(client, tmp_path):
    """The sources differ in size and in how much the filter keeps; the score tells them apart."""
    weights = {}
    for number, (count, unscored, weight) in enumerate(
        [(200_000, 0, 1), (30_000, 9, 3), (90_000, 2, 6)]
    ):
        scores = [number if i % (1 + unscored) == 0 else 32002 for i in range(count)]
        (tmp_path / f"{number}").write_bytes(stems(scores))
        weights[tmp_path / f"{number}"] = weight
    keep = Filter(random_fen_skipping=1, balance_piece_counts=False)
    stream = client.positions(weights, features="HalfKP", convention="nnue-2025", filter=keep)
    scores = np.concatenate([batch.score for batch in islice(stream, 200)]).astype(int)
    assert np.bincount(scores) / len(scores) == pytest.approx([0.1, 0.3, 0.6], rel=0.03)


def test_a_small_source_does_not_make_a_large_one_come_in_bursts(client, tmp_path):
    (tmp_path / "large").write_bytes(stems([0] * 30_000) * 20)
    (tmp_path / "small").write_bytes(stems([1] * 500))
    stream = client.positions({tmp_path / "large": 1, tmp_path / "small": 1}, features="HalfKP")
    assert [batch.score.mean() for batch in islice(stream, 60)] == pytest.approx(
        [0.5] * 60, abs=0.1
    )


def test_parts_are_disjoint_cover_the_data_and_ignore_the_seed(client, files):
    def everything(**settings):
        return Counter(
            positions_in(
                client.positions(
                    files, features="Chess768", cyclic=False, split=(2, 1, 1), **settings
                )
            )
        )

    train, val, test = (everything(part=part) for part in ("train", "val", "test"))
    assert train + val + test == everything()
    assert train.total() + val.total() + test.total() == SCORED_ENTRIES
    assert 0.3 < train.total() / SCORED_ENTRIES < 0.7
    assert everything(part="val", seed=99) == val


class TestSavedState:
    @pytest.fixture
    def pattern(self, tmp_path):
        return write_small_files(tmp_path / "data", 30)

    @pytest.fixture
    def saved(self, client, pattern):
        stream = client.positions(pattern, batch_size=100, **RANDOM)
        take(stream, 3)
        return stream.state_dict(), take(stream, 20)

    def test_a_glob_that_has_grown_resumes_without_the_new_files(self, client, pattern, saved):
        (pattern.parent / "new.binpack").write_bytes(GAMES)
        with pytest.warns(sparsefeed.DataWarning, match=r"leaves out 1 file.*new\.binpack"):
            assert (
                take(client.positions(pattern, batch_size=100, resume=saved[0], **RANDOM), 20)
                == saved[1]
            )

    def test_a_deleted_file_is_named(self, client, pattern, saved):
        (pattern.parent / "07.binpack").unlink()
        with pytest.raises(sparsefeed.MismatchError, match=r"1 of the 30 files.*07\.binpack"):
            client.positions(pattern, resume=saved[0], **RANDOM)

    def test_a_changed_file_is_refused(self, client, pattern, saved):
        (pattern.parent / "07.binpack").write_bytes(GAMES)
        with pytest.raises(sparsefeed.MismatchError, match=r"1 of the 30 files.*07\.binpack"):
            client.positions(pattern, resume=saved[0], **RANDOM)

    @pytest.mark.parametrize(
        ("change", "message"),
        [
            ({"seed": 9}, "'seed' was '0' and is now '9'"),
            ({"cyclic": False}, "'cyclic' was 'true'"),
            ({"shuffle_window": 7}, "'shuffle_window' was '500'"),
            ({"part": "train"}, "'part' was off"),
            (
                {"filter": Filter(balance_piece_counts=False)},
                "'filter.random_fen_skipping' was '1' and is now off",
            ),
        ],
    )
    def test_other_settings_are_refused_by_name(self, client, pattern, saved, change, message):
        with pytest.raises(sparsefeed.MismatchError, match=message):
            client.positions(pattern, resume=saved[0], **RANDOM | change)

    @pytest.mark.parametrize(
        ("change", "message"),
        [
            ({"version": 3}, "the state has version 3"),
            ({"order_version": 3}, "order version 3"),
            ({"settings": {"epoch": "-1"}}, "the epoch is '-1'"),
            ({"offset": 10**9}, "no item 1000000000"),
            ({"window": 2**63}, "no item"),
            ({"files": []}, "files for 0 sources"),
            ({"files": None}, "not what a stream's state_dict"),
        ],
    )
    def test_a_state_that_is_not_ours_is_refused(self, client, pattern, saved, change, message):
        with pytest.raises(sparsefeed.Error, match=message):
            next(client.positions(pattern, resume=saved[0] | change, **RANDOM))

    def test_a_state_of_version_1_still_resumes(self, client, data):
        stream = client.positions(
            data / "large/games.binpack",
            features="HalfKP",
            filter=Filter(),
            seed=3,
            batch_size=6,
            resume=RELEASE_1_STATE,
        )
        assert next(stream).score.tolist() == [-329, -6, 3, 50, 22, 1085]


class TestFilesWithOneId:
    """They have the same size, start and end, and other scores in the middle."""

    @staticmethod
    def write(path, score):
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(stems([0] * 2000 + [score] * 100 + [0] * 2000))

    @staticmethod
    def scores(client, pattern, **options):
        stream = client.positions(pattern, features="HalfKP", cyclic=False, seed=1, **options)
        return stream.state_dict(), np.concatenate([batch.score for batch in stream]).tolist()

    @pytest.mark.parametrize("folder", ["old", "moved"])
    def test_a_resume_takes_its_own(self, client, tmp_path, folder):
        self.write(tmp_path / "old/m", 1)
        state, expected = self.scores(client, tmp_path / "old/*")
        (tmp_path / "old").rename(tmp_path / folder)
        self.write(tmp_path / folder / "a", 2)
        self.write(tmp_path / folder / "z", 3)
        with pytest.warns(sparsefeed.DataWarning, match="leaves out 2 file"):
            assert self.scores(client, tmp_path / folder / "*", resume=state)[1] == expected

    def test_one_that_stands_in_under_another_name_is_named(self, client, tmp_path):
        self.write(tmp_path / "m", 1)
        state, expected = self.scores(client, tmp_path / "*")
        (tmp_path / "m").rename(tmp_path / "n")
        with pytest.warns(sparsefeed.DataWarning, match=r"/n is taken for '.*/m', which is gone"):
            assert self.scores(client, tmp_path / "*", resume=state)[1] == expected

    def test_they_keep_their_places_when_listed_in_another_order(self, client, tmp_path):
        self.write(tmp_path / "a", 1)
        self.write(tmp_path / "b", 2)
        state, expected = self.scores(client, [tmp_path / "b", tmp_path / "a"])
        assert len(set(state["files"][0])) == 1
        assert self.scores(client, tmp_path / "*", resume=state)[1] == expected

    @pytest.mark.parametrize("change", [{}, {"version": 1}], ids=["renamed", "no names"])
    def test_a_resume_that_cannot_tell_is_refused(self, client, tmp_path, change):
        self.write(tmp_path / "m", 1)
        state, _ = self.scores(client, tmp_path / "*")
        (tmp_path / "m").rename(tmp_path / ("m" if change else "n"))
        self.write(tmp_path / "a", 2)
        with pytest.raises(sparsefeed.MismatchError, match=r"/a and .*/[mn] have the same size"):
            self.scores(client, tmp_path / "*", resume=state | change)


def test_the_names_of_very_many_files_fit_a_message(client, tmp_path):
    folder = tmp_path / ("é" * 120) / ("x" * 250) / ("y" * 250)
    folder.mkdir(parents=True)
    for number in range(7000):
        (folder / f"{number}").write_bytes(stems([number]))
    stream = client.positions(folder / "*", features="HalfKP", batch_size=10)
    state, expected = stream.state_dict(), take(stream, 2)
    assert {name.rpartition("/")[2] for name in state["names"][0]} == set(map(str, range(7000)))
    resumed = client.positions(folder / "*", features="HalfKP", batch_size=10, resume=state)
    assert take(resumed, 2) == expected
