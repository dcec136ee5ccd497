import gzip
import json
import random

import numpy as np
import pytest
import torch

import sparsefeed
from support.feature_model import FENS, active
from support.games import GAMES, pieces_of


@pytest.fixture(params=range(12))
def feature_set(request, reference_data):
    sets = json.loads((reference_data / "features/feature-sets.json").read_text())
    assert len(sets) == 12
    return sets[request.param]


def test_rows_match_the_trainers_loader(reference_client, reference_data, feature_set):
    fens = (reference_data / "features/positions.fen").read_text().splitlines()
    batch = reference_client.features_from_fens(
        fens, features=feature_set["name"], convention=feature_set["convention"]
    )
    assert (batch.num_inputs, batch.width) == (feature_set["num_inputs"], feature_set["max_active"])

    def text(indices, values):
        pairs = sorted((i, v) for i, v in zip(indices, values, strict=True) if i >= 0)
        return " ".join(str(i) if v == 1 else f"{i}:{v:g}" for i, v in pairs)

    rows = zip(
        batch.white_indices.tolist(),
        batch.black_indices.tolist(),
        batch.values.tolist(),
        strict=True,
    )
    with gzip.open(reference_data / "features" / feature_set["rows"], "rt") as expected:
        assert [f"{text(w, v)}\t{text(b, v)}" for w, b, v in rows] == expected.read().splitlines()
    assert not batch.values[batch.white_indices < 0].any()
    assert len(active(batch.white_indices)) == len(fens)


def test_sums_over_a_whole_file_match_the_trainers_loader(reference_client, feature_set):
    sums = {side: {"count": 0, "sum": 0, "sum_of_squares": 0} for side in ("white", "black")}
    score_sum = 0
    for batch in reference_client.positions(
        "chess/small.binpack",
        features=feature_set["name"],
        convention=feature_set["convention"],
        filter=sparsefeed.Filter.keep_all(),
        cyclic=False,
    ):
        score_sum += int(batch.score.sum(dtype=np.float64))
        for side, padded in (("white", batch.white_indices), ("black", batch.black_indices)):
            indices = padded[padded >= 0].astype(np.int64)
            sums[side]["count"] += len(indices)
            sums[side]["sum"] += int(indices.sum())
            sums[side]["sum_of_squares"] += int(indices @ indices)
    assert sums == feature_set["small_binpack"]
    assert score_sum == 413_711_924


@pytest.mark.parametrize("size", [0, 32, 64])
def test_bullet_inputs_follow_their_definition(client, size):
    table = random.Random(size).choices(range(64), k=size)

    def row(fen, white):
        board = pieces_of(fen)
        flip = 0 if white else 56
        king = next(square for square, letter in board.items() if letter == "kK"[white]) ^ flip
        bucket = table[king] if size == 64 else 0
        if size == 32:
            bucket = table[4 * (king // 8) + min(king % 8, 7 - king % 8)]
            flip ^= 7 if king % 8 >= 4 else 0
        return sorted(
            768 * bucket
            + 384 * (letter.isupper() != white)
            + 64 * "pnbrqk".index(letter.lower())
            + (square ^ flip)
            for square, letter in board.items()
        )

    for row_order in ("color", "side_to_move"):
        batch = client.features_from_fens(
            FENS,
            features="KingBuckets" if size else "Chess768",
            king_buckets=table,
            row_order=row_order,
        )
        assert batch.num_inputs == 768 * (max(table, default=0) + 1)
        assert active(batch.white_indices) == [row(fen, True) for fen in FENS]
        assert active(batch.black_indices) == [row(fen, False) for fen in FENS]
        assert active(batch.stm_indices) == [row(fen, " w " in fen) for fen in FENS]
        assert active(batch.nstm_indices) == [row(fen, " b " in fen) for fen in FENS]


@pytest.mark.parametrize(("buckets", "divisor"), [(1, 32), (3, 11), (8, 4), (32, 1)])
def test_output_buckets_go_by_piece_count(client, buckets, divisor):
    batch = client.features_from_fens(FENS, features="Chess768", output_buckets=buckets)
    expected = [(len(pieces_of(fen)) - 2) // divisor for fen in FENS]
    assert batch.output_bucket.tolist() == batch.tensors()[-1].tolist() == expected


def test_a_sum_shifts_each_part_by_the_inputs_before_it(client):
    names = ["HalfKA", "HalfKP^", "Full_Threats", "Chess768"]
    whole = client.features_from_fens(FENS, features="+".join(names))
    expected, offset = [[] for _ in FENS], 0
    for name in names:
        part = client.features_from_fens(FENS, features=name)
        for row, indices in zip(expected, active(part.black_indices), strict=True):
            row += [offset + index for index in indices]
        offset += part.num_inputs
    assert active(whole.black_indices) == expected
    assert (whole.num_inputs, whole.width) == (offset, 32 + 65 + 128 + 32)
    assert (
        whole.values.sum(1) == (whole.white_indices >= 0).sum(1) - 1 + whole.piece_count - 2
    ).all()


def test_only_halfkav2_hm_differs_between_the_conventions(client):
    def inputs(name):
        return [
            client.features_from_fens(FENS[0], features=name, convention=c).num_inputs
            for c in ("nnue-2025", "nnue-2026")
        ]

    assert inputs("HalfKAv2_hm") == [22_528, 24_576]
    assert inputs("HalfKAv2_hm^") == [23_296, 24_576]
    assert inputs("HalfKP^+PP_3Wide") == [41_728 + 4_560] * 2


class TestTensors:
    @pytest.fixture
    def first_batch(self, client, tmp_path):
        (tmp_path / "games").write_bytes(GAMES)
        return lambda **settings: next(
            client.positions(tmp_path / "games", batch_size=500, **settings)
        )

    @staticmethod
    def check(tensors, arrays):
        for tensor, array in zip(tensors, arrays, strict=True):
            assert tensor.is_contiguous()
            np.testing.assert_array_equal(tensor.numpy(), array, strict=True)

    def test_the_2026_tuple(self, first_batch):
        b = first_batch(features="Full_Threats+PP_3Wide+HalfKAv2_hm")
        us = b.white_to_move.astype(np.float32)[:, None]
        self.check(
            b.tensors(),
            [
                us,
                1 - us,
                b.white_indices,
                b.black_indices,
                b.outcome[:, None],
                b.score[:, None],
                b.piece_count,
            ],
        )
        assert [t.dtype for t in b.tensors()] == [torch.float32] * 2 + [torch.int32] * 2 + [
            torch.float32
        ] * 2 + [torch.int64]

    @pytest.mark.parametrize("features", ["HalfKP^", "HalfKA^"])
    def test_the_2025_tuple(self, first_batch, features):
        b = first_batch(features=features, convention="nnue-2025")
        us, stack = b.white_to_move.astype(np.float32)[:, None], (b.piece_count - 1) // 4
        rows = [b.white_indices, b.values, b.black_indices, b.values]
        self.check(
            b.tensors(), [us, 1 - us, *rows, b.outcome[:, None], b.score[:, None], stack, stack]
        )

    def test_side_to_move_rows_take_the_places_of_white_and_black(self, first_batch):
        b = first_batch(features="Chess768", row_order="side_to_move")
        us = np.ones((500, 1), np.float32)
        self.check(b.tensors()[:4], [us, 1 - us, b.stm_indices, b.nstm_indices])

    def test_padding_never_reads_from_the_device(self, first_batch):
        """The meta device has shapes and no data, so any such read would fail."""
        b = first_batch(features="HalfKP^+PP_3Wide", convention="nnue-2025")
        assert [(t.shape, t.device.type) for t in b.tensors("meta")] == [
            (t.shape, "meta") for t in b.tensors()
        ]

    def test_an_empty_batch(self, client):
        b = client.features_from_fens([], features="HalfKP^+PP_3Wide", convention="nnue-2025")
        assert b.white_indices.shape == b.values.shape == (0, 193)
        assert [len(tensor) for tensor in b.tensors()] == [0] * 10
