import gzip
import pickle
import re
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import numpy as np
import pytest
import torch

import engine_inputs
import sparsefeed
from sparsefeed import (
    AttackFeatures,
    InvalidArgumentError,
    LimitError,
    PawnPairFeatures,
    PieceFeatures,
)
from sparsefeed.torch import StreamDataset
from support.daemon import REPOSITORY, status_of, wait_until
from support.feature_model import (
    FENS,
    active,
    board_of,
    expected_rows,
    features_of,
    random_set,
    random_sum,
)
from support.games import GAMES, take

STORED = REPOSITORY / "tests/data/version-1.features"


@pytest.fixture(scope="module", params=[65_535, 65_536, 1 << 24])
def random_tables(request):
    sets = random_sum(request.param)
    return features_of(sets), [expected_rows(sets, FENS, view) for view in (0, 1)]


@pytest.fixture(scope="module")
def uneven():
    """Its two rows differ in length."""
    return "HalfKA" + features_of([random_set(PieceFeatures, 1000, 1)])


@pytest.fixture
def games(tmp_path):
    (tmp_path / "games").write_bytes(GAMES)
    return tmp_path / "games"


@pytest.mark.parametrize("level", ["portable", "avx2", "avx512"])
def test_random_tables_agree_with_a_slow_reading(start_daemon, random_tables, level):
    features, (white, black) = random_tables
    assert any(len(w) != len(b) for w, b in zip(white, black, strict=True))
    with sparsefeed.connect(start_daemon(env={"SPARSEFEED_CPU": level}).address) as client:
        for row_order in ("color", "side_to_move"):
            batch = client.features_from_fens(FENS, features=features, row_order=row_order)
            assert (active(batch.white_indices), active(batch.black_indices)) == (white, black)
            movers = [
                w if " w " in fen else b for fen, w, b in zip(FENS, white, black, strict=True)
            ]
            assert active(batch.stm_indices) == movers
    assert batch.width == 32 + 128 + 128


def test_tensors_and_bags_have_the_same_rows(client, random_tables):
    features, expected = random_tables
    batch = client.features_from_fens(FENS, features=features, convention="nnue-2025")
    tensors, bags = batch.tensors(), batch.bags()
    for side, rows in enumerate(expected):
        indices, values = tensors[2 + 2 * side : 4 + 2 * side]
        assert active(indices.numpy()) == rows
        assert torch.equal(values, (indices >= 0).float())
        flat, offsets = bags[2 * side : 2 * side + 2]
        assert [sorted(row.tolist()) for row in flat.tensor_split(offsets[1:])] == rows
    assert [tensor.device.type for tensor in batch.bags("meta")] == ["meta"] * 4
    with pytest.raises(InvalidArgumentError, match="rows of different lengths"):
        batch.values  # noqa: B018


def test_bags_are_what_an_embedding_bag_takes(client):
    batch = client.features_from_fens(FENS, features="PP_3Wide+Chess768")
    bag = torch.nn.EmbeddingBag(batch.num_inputs, 4, mode="sum")
    padded = torch.from_numpy(batch.black_indices).long()
    expected = (bag.weight[padded] * (padded >= 0).unsqueeze(2)).sum(1)
    torch.testing.assert_close(bag(*batch.bags()[2:]), expected, atol=1e-4, rtol=0)
    assert [len(t) for t in client.features_from_fens([], features="HalfKP").bags()] == [0] * 4
    with pytest.raises(InvalidArgumentError, match="whose value is not 1"):
        client.features_from_fens(FENS, features="HalfKP^").bags()


def test_a_value_other_than_1_keeps_its_place_in_rows_that_differ(client, uneven):
    batch = client.features_from_fens(FENS, features=uneven + "HalfKP^", convention="nnue-2025")
    first_king_feature = 49_216 + 1000 + 41_024
    for indices, values in (batch.tensors()[2:4], batch.tensors()[4:6]):
        is_king = (indices >= first_king_feature) & (indices < first_king_feature + 64)
        assert values[is_king].tolist() == (batch.piece_count - 2).tolist()
        assert torch.equal(values[~is_king], (indices[~is_king] >= 0).float())


@pytest.mark.parametrize("features", [None, "HalfKP"])
def test_boards(client, games, features):
    options = {"batch_size": 300, "seed": 3}
    batch = next(client.positions(games, features=features, boards=True, **options))
    boards = map(board_of, next(client.fens(games, **options)).fens)
    assert batch.boards.dtype == np.int8
    assert batch.boards.tolist() == [[board.get(s, -1) for s in range(64)] for board in boards]
    assert batch.tensors()[-1].tolist() == batch.boards.tolist()
    assert batch.white_indices.shape == (300, 32 if features else 0)
    assert next(client.positions(games, features="HalfKP", **options)).boards is None


def test_a_stream_has_the_rows_of_its_fens_on_any_servers(client, start_daemon, games, uneven):
    options = {"batch_size": 100, "shuffle_window": 1000}
    fens = islice(client.fens(games, **options), 90)
    expected = take(client.features_from_fens(batch.fens, features=uneven) for batch in fens)
    with sparsefeed.connect([start_daemon().address for _ in range(2)]) as replicas:
        for source in (client, replicas):
            batches = list(islice(source.positions(games, features=uneven, **options), 90))
            for batch, rows in zip(batches, expected, strict=True):
                columns = np.frombuffer(rows, np.int32).reshape(100, -1)
                assert (
                    np.hstack([batch.white_indices, batch.black_indices]) == columns[:, :128]
                ).all()


def test_a_dataset_takes_them_and_a_state_does_not_depend_on_them(client, games, uneven):
    dataset = StreamDataset(client.positions, games, features=uneven, batch_size=100)
    assert next(iter(dataset))[2].shape == (100, 64)
    plain = client.positions(games, features="HalfKA", batch_size=100)
    next(plain)
    resumed = client.positions(games, features=uneven, batch_size=100, resume=plain.state_dict())
    assert (next(resumed).score == next(plain).score).all()


def test_equal_tables_share_their_batches(start_daemon, games):
    def built_for(index):
        features = PieceFeatures(768, index)
        stream = client.positions(games, features=features, batch_size=4000, cyclic=False)
        streams.append(stream)
        assert len(list(stream)) == 2
        return status_of(client).batches_built

    streams = []
    with sparsefeed.connect(start_daemon().address) as client:
        assert built_for(lambda view, king, piece, square: 64 * piece + square) == 2
        assert built_for(lambda view, king, piece, square: square + piece * 64) == 2
        assert built_for(lambda view, king, piece, square: 12 * square + piece) == 4


def test_tables_count_against_the_budget(start_daemon, games):
    attacks = AttackFeatures(1 << 20, lambda *_: 0)  # 9 MiB on the server
    with sparsefeed.connect(start_daemon(memory="64MiB").address) as client:
        with client.positions(games, features=attacks + attacks, batch_size=10, shuffle_window=10):
            assert status_of(client).reserved_bytes > 18 << 20
        wait_until(lambda: status_of(client).reserved_bytes == 0)
        with pytest.raises(LimitError, match=r"its tables, needs 73 MiB of the server's memory"):
            client.features_from_fens(FENS, features=sum([attacks] * 7, attacks))


@pytest.fixture(scope="module")
def stockfish():
    return {
        "Full_Threats": engine_inputs.threats("T16"),
        "PP_3Wide": engine_inputs.pawn_pairs(),
        "HalfKAv2_hm": engine_inputs.half_ka_v2_hm(),
    }


def test_ranks_that_open_together_reserve_their_tables_once(start_daemon):
    attacks = AttackFeatures(1 << 20, lambda *_: 0)
    features = sum([attacks] * 3, attacks)
    with (
        sparsefeed.connect(start_daemon(memory="64MiB").address) as client,
        ThreadPoolExecutor(4) as pool,
    ):
        batches = pool.map(lambda fen: client.features_from_fens(fen, features=features), FENS[:4])
        assert [len(batch) for batch in batches] == [1] * 4


def test_kings_side_by_side_attack_each_other(client):
    sets, fens = [(AttackFeatures, 64, lambda *asked: asked[3])], ["8/8/8/3kK3/8/8/P7/8 w"]
    batch = client.features_from_fens(fens, features=features_of(sets))
    assert active(batch.black_indices) == expected_rows(sets, fens, 1) == [[35, 36]]


def test_values_fit_rows_of_one_length_whatever_their_parts(client):
    white = PieceFeatures(1, lambda view, *_: None if view else 0)
    black = PieceFeatures(1, lambda view, *_: 0 if view else None)
    batch = client.features_from_fens(FENS, features=white + black)
    assert (batch.values == (batch.black_indices >= 0)).all()


class TestTheCookbook:
    @pytest.mark.parametrize(
        "names", ["Full_Threats", "PP_3Wide", "HalfKAv2_hm", "Full_Threats-PP_3Wide-HalfKAv2_hm"]
    )
    def test_stockfishs_sets_give_the_reference_rows(
        self, client, reference_data, stockfish, names
    ):
        first, *rest = (stockfish[name] for name in names.split("-"))
        fens = (reference_data / "features/positions.fen").read_text().splitlines()
        batch = client.features_from_fens(fens, features=sum(rest, first))
        rows = zip(active(batch.white_indices), active(batch.black_indices), strict=True)
        with gzip.open(reference_data / f"features/nnue-2026.{names}.tsv.gz", "rt") as expected:
            assert [
                "\t".join(" ".join(map(str, r)) for r in both) for both in rows
            ] == expected.read().splitlines()

    def test_they_equal_the_built_in_ones(self, client, stockfish):
        ranks = engine_inputs.PAWNOCCHIO
        for name, table in (*stockfish.items(), ("KingBuckets", engine_inputs.standard(ranks))):
            buckets = engine_inputs.bucket_table(ranks) if name == "KingBuckets" else None
            built_in = client.features_from_fens(FENS, features=name, king_buckets=buckets)
            own = client.features_from_fens(FENS, features=table)
            assert (own.num_inputs, own.width) == (built_in.num_inputs, built_in.width)
            assert active(own.black_indices) == active(built_in.black_indices)
            assert (own.values == built_in.values).all()

    @pytest.mark.parametrize(
        ("name", "inputs", "at_the_start"),
        [("T10", 79_856, 38), ("T11", 66_864, 36), ("T12", 60_144, 28)],
    )
    def test_the_older_threat_sets(self, client, name, inputs, at_the_start):
        start = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w"
        chain = "7k/8/8/3p4/2P5/1P6/8/K7 w"  # one feature for b3 and c4, and one for c4 and d5
        batch = client.features_from_fens([start, chain], features=engine_inputs.threats(name))
        assert batch.num_inputs == inputs
        for rows in (batch.white_indices, batch.black_indices):
            assert [len(set(row)) for row in active(rows)] == [at_the_start, 2]

    def test_every_engine_has_its_size(self, client, stockfish, monkeypatch):
        monkeypatch.setattr(engine_inputs, "threats", lambda _: stockfish["Full_Threats"])
        threats, pairs = 59_808, 4_560
        sizes = {
            name: client.features_from_fens(FENS, features=make()).num_inputs
            for name, make in engine_inputs.ENGINES.items()
        }
        assert len(sizes) == 18
        assert sizes["stormphrax"] == pairs + threats + 704 * 16
        assert sizes["plentychess"] == pairs + threats + 768 * 13
        assert (sizes["berserk"], sizes["akimbo"], sizes["seer"]) == (768 * 16, 768 * 4, 768 * 64)


class TestFiles:
    def test_what_is_saved_or_pickled_comes_back(self, tmp_path, uneven):
        uneven.save(tmp_path / "net")
        assert sparsefeed.load_features(tmp_path / "net") == uneven != uneven + "HalfKP"
        assert pickle.loads(pickle.dumps(uneven)) == uneven
        assert (
            repr(uneven + "HalfKP+Chess768")
            == "<Features HalfKA+PieceFeatures(1000)+HalfKP+Chess768>"
        )

    def test_a_file_of_version_1_keeps_its_meaning(self, client):
        sets = [
            (PieceFeatures, 12, lambda view, king, piece, square: piece if king < square else None),
            (
                AttackFeatures,
                144,
                lambda view, king, a, origin, t, square: 12 * a + t if view else None,
            ),
            (
                PawnPairFeatures,
                64,
                lambda view, king, a, one, b, other: (one, other)[king % 8 // 4],
            ),
        ]
        batch = client.features_from_fens(FENS, features=sparsefeed.load_features(STORED))
        assert active(batch.white_indices) == expected_rows(sets, FENS, 0)
        assert active(batch.black_indices) == expected_rows(sets, FENS, 1)

    @pytest.mark.parametrize(
        ("change", "message"),
        [
            (lambda data: data[:-1], "is damaged: its checksum is wrong"),
            (lambda data: data[:25], "is damaged: it ends too early"),
            (lambda data: b"", "is not a features file"),
            (
                lambda data: data[:20] + b"\2" + data[21:],
                "has version 2, and this sparsefeed reads",
            ),
        ],
    )
    def test_damage_is_named(self, tmp_path, change, message):
        (tmp_path / "net").write_bytes(change(STORED.read_bytes()))
        with pytest.raises(InvalidArgumentError, match=f"net {message}"):
            sparsefeed.load_features(tmp_path / "net")
        with pytest.raises(sparsefeed.NotFoundError, match="absent: No such file"):
            sparsefeed.load_features(tmp_path / "absent")

    def test_the_server_checks_the_entries_itself(self, client, tmp_path, games):
        data = bytearray(STORED.read_bytes())
        struct.pack_into("<I", data, 32, 11)  # the first table's inputs
        struct.pack_into("<I", data, 24, zlib.crc32(data[28:]))
        (tmp_path / "net").write_bytes(data)
        with pytest.raises(InvalidArgumentError, match=r"entry \d+ of PieceFeatures\(11\) is 11"):
            client.positions(games, features=sparsefeed.load_features(tmp_path / "net"))


class TestMistakes:
    @pytest.mark.parametrize("answer", [768, -1, 1.0, False, "3", (1, 2)])
    def test_an_answer_that_is_no_index(self, answer):
        expected = (
            "PieceFeatures: index(view=1, king=60, piece=3, square=7), for a white rook on h1, "
            f"returned {answer!r}; it must return a whole number from 0 to 767, or None"
        )
        with pytest.raises(InvalidArgumentError, match=re.escape(expected)):
            PieceFeatures(768, lambda *asked: answer if asked == (1, 60, 3, 7) else np.int16(5))

    def test_a_function_that_raises(self):
        expected = (
            "index(view=0, king=0, first=0, first_square=8, second=0, second_square=9), for a "
            "white pawn on a2 and a white pawn on b2, raised ZeroDivisionError"
        )
        with pytest.raises(InvalidArgumentError, match=re.escape(expected)) as caught:
            PawnPairFeatures(10, lambda view, *_: 1 // view)
        assert isinstance(caught.value.__cause__, ZeroDivisionError)

    @pytest.mark.parametrize("kind", [AttackFeatures, PawnPairFeatures])
    @pytest.mark.parametrize("of_king", [lambda k: k // 8, lambda k: 0 if k != 45 else None])
    def test_a_pair_that_depends_on_the_kings_square(self, kind, of_king):
        with pytest.raises(
            InvalidArgumentError, match=r"king=\d+, .* but \d with king=\d+\. It may"
        ):
            kind(8, lambda view, king, *_: of_king(king))

    def test_only_what_can_occur_is_asked(self):
        def index(view, king, *pieces):
            board = dict(zip(pieces[1::2], pieces[::2], strict=True))
            assert len(board) == len(pieces) // 2
            assert all(
                (square == king) == (piece == 6 * view + 5) for square, piece in board.items()
            )
            assert all(8 <= square < 56 for square, piece in board.items() if piece % 6 == 0)

        for kind in (PieceFeatures, AttackFeatures, PawnPairFeatures):
            kind(1, index)

    def test_a_row_past_its_width(self, client):
        fen = "7k/pppppppp/8/8/8/8/PPPPPPPP/7K w"
        for width, kind, count in (119, PawnPairFeatures, 120), (17, PieceFeatures, 18):
            index = (lambda *_: 0) if kind is PawnPairFeatures else (lambda v, k, p, s: 64 * p + s)
            message = f"{fen[:-2]} .* has {count} features, but a row holds {width}; give .* width="
            with pytest.raises(LimitError, match=message):
                client.features_from_fens(fen, features=kind(768, index, width=width))
            wider = client.features_from_fens(fen, features=kind(768, index, width=width + 1))
            assert (wider.white_indices >= 0).all()

    def test_limits(self, uneven):
        with pytest.raises(LimitError, match="inputs is 16777217; it must be from 1 to 16777216"):
            PieceFeatures((1 << 24) + 1, None)
        with pytest.raises(LimitError, match="width is 256; it must be from 1 to 255"):
            AttackFeatures(1, None, width=256)
        with pytest.raises(InvalidArgumentError, match=r"inputs is 768\.0"):
            PieceFeatures(768.0, None)
        with pytest.raises(LimitError, match="has more than 8 parts"):
            sum([uneven] * 4, uneven)

    def test_features_of_the_wrong_kind(self, client, games, uneven):
        for features in (None, STORED, len):
            with pytest.raises(InvalidArgumentError, match=r"features is .*; give names"):
                client.positions(games, features=features)
        with pytest.raises(InvalidArgumentError, match="unknown feature set 'pp_3wide'"):
            client.positions(games, features=uneven + "pp_3wide")
