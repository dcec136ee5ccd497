"""Padded rows in the host's memory, which is reused."""

import copy
import gc
import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import torch

import sparsefeed
from sparsefeed._connection.buffer_pool import BufferPool
from sparsefeed._positions import native_padding
from sparsefeed._positions.padding import Padder, Side
from support.daemon import wait_until
from support.games import GAMES

LARGE = "Full_Threats+PP_3Wide+HalfKAv2_hm"


def own_pieces_only(view, king, piece, square):
    return 70_000 + 64 * (piece % 6) + square if piece // 6 == view else None


OPTIONS = {
    "one block": lambda: {"features": "HalfKAv2_hm"},
    "several blocks": lambda: {"features": LARGE},
    "2025": lambda: {"features": "HalfKAv2_hm^", "convention": "nnue-2025"},
    "values": lambda: {"features": "HalfKP^", "convention": "nnue-2025"},
    "uneven rows": lambda: {
        "features": sparsefeed.PieceFeatures(80_000, own_pieces_only) + "PP_3Wide"
    },
    "empty rows": lambda: {"features": sparsefeed.PieceFeatures(1, lambda *_: None)},
    "no features": lambda: {"boards": True},
}


@pytest.fixture
def games(tmp_path):
    (tmp_path / "games.binpack").write_bytes(GAMES)
    return tmp_path / "games.binpack"


@pytest.fixture(autouse=True, params=["library", "numpy"])
def padded_by(request, monkeypatch):
    if request.param == "numpy":
        monkeypatch.setattr(native_padding, "kernel", lambda: None)
    else:
        assert native_padding.kernel() is not None
    return request.param


def address_of(rows):
    return np.asarray(rows).ctypes.data


@pytest.mark.parametrize("size", [1, 3001])
@pytest.mark.parametrize("options", OPTIONS)
def test_the_host_pads_as_a_device_does(client, games, options, size):
    batch = next(client.positions(games, batch_size=size, **OPTIONS[options]()))
    rows, values = batch._padded_on_device(batch._sent_to("cpu"))
    tensors = batch.tensors()
    if values:
        assert all(map(torch.equal, tensors[2:6], (rows[0], values[0], rows[1], values[1])))
        assert np.array_equal(batch.values, values[0])
    else:
        assert all(map(torch.equal, tensors[2:4], rows))
    assert all(tensor.is_contiguous() for tensor in tensors)
    white, black = (side.numpy() for side in rows)
    assert np.array_equal(batch.white_indices, white)
    assert np.array_equal(batch.black_indices, black)
    is_whites_turn = batch.white_to_move[:, None]
    assert np.array_equal(batch.stm_indices, np.where(is_whites_turn, white, black))
    assert np.array_equal(batch.nstm_indices, np.where(is_whites_turn, black, white))


@pytest.mark.parametrize("seed", range(8))
def test_rows_of_any_shape_are_padded_as_a_loop_would(seed):
    """Enough of them to be written past the cache, at every alignment."""
    random = np.random.default_rng(seed)
    blocks, most = seed + 1, int(random.choice([3, 40, 255]))
    width = blocks * most - seed % 3
    size = min(9000, 2_500_000 // width)
    offsets = random.integers(0, 1 << 24, blocks, dtype=np.int32)
    swapped = random.random(size) < 0.5
    expected, sides = np.full((2, size, width), -1, np.int32), []
    for side in (0, 1):
        counts = random.integers(0, most + 1, (size, blocks), dtype=np.uint8)
        counts[counts.sum(1) > width] = 0
        items = random.integers(0, 1 << 16, counts.sum(), dtype=np.uint16)
        indices = items + np.tile(offsets, size).repeat(counts.ravel())
        for number, row in enumerate(np.split(indices, counts.sum(1).cumsum()[:-1])):
            expected[side ^ swapped[number], number, : len(row)] = row
        sides.append(Side(items, counts))
    assert np.array_equal(Padder(width, BufferPool()).indices(sides, offsets, swapped), expected)


@pytest.mark.parametrize(("indices", "width"), [(99, 50), (100, 49)])
def test_counts_that_do_not_fit_are_refused(padded_by, indices, width):
    side = Side(np.zeros(indices, np.uint16), np.full((2, 1), 50, np.uint8))
    with pytest.raises(sparsefeed.ServerError if padded_by == "library" else ValueError):
        Padder(width, BufferPool()).indices([side, side], np.zeros(1, np.int32))


def test_a_batch_of_no_positions_has_no_rows(client):
    batch = client.features_from_fens([], features=LARGE)
    assert batch.white_indices.shape == batch.values.shape == (0, batch.width)
    assert batch.tensors()[2].shape == (0, batch.width)


@pytest.mark.parametrize(
    "keep",
    [
        lambda batch: batch.white_indices,
        lambda batch: batch.nstm_indices[5:9].T,
        lambda batch: batch.values,
        lambda batch: memoryview(batch.black_indices),
        lambda batch: batch.tensors()[3],
        lambda batch: batch.tensors()[2][100].detach(),
    ],
)
def test_what_is_kept_of_a_batch_never_changes(client, games, keep):
    stream = client.positions(games, features=LARGE, batch_size=30_000)
    kept = keep(next(stream))
    before = np.asarray(kept).copy()
    for _ in range(4):
        keep(next(stream))
    assert np.array_equal(kept, before)


@pytest.mark.parametrize("rows_of", [lambda b: b.white_indices, lambda b: b.tensors()[2]])
def test_reused_memory_shows_nothing_that_its_last_user_wrote(client, games, rows_of):
    spoiled, clean = (client.positions(games, features=LARGE, seed=1) for _ in range(2))
    addresses = set()
    for _ in range(4):
        rows = rows_of(next(spoiled))
        assert np.array_equal(rows, rows_of(next(clean)))
        addresses.add(address_of(rows))
        rows[:] = 7
    assert len(addresses) <= 2


def test_a_kept_batch_does_not_change_while_python_exits(daemon, games):
    script = f"""
import atexit
@atexit.register
def pad_another():
    next(batches).white_indices
    print((kept == before).all())
import sparsefeed
with sparsefeed.connect({daemon.address!r}) as client:
    stream = client.positions({str(games)!r}, features={LARGE!r})
    batches = iter([next(stream), next(stream)])
kept = next(batches).white_indices
before = kept.copy()
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "True\n"


def test_a_kept_batch_does_not_keep_its_streams_spare_memory(client, games):
    tracemalloc.start()
    try:
        with client.positions(games, features=LARGE) as stream:
            kept, dropped = next(stream), next(stream)
            size = 2 * kept.white_indices.nbytes
            dropped.tensors()
        del stream, dropped
        wait_until(lambda: gc.collect() >= 0 and tracemalloc.get_traced_memory()[0] < 1.5 * size)
    finally:
        tracemalloc.stop()
    assert kept.stm_indices.shape == kept.white_indices.shape


def test_tensors_may_be_changed_without_changing_the_batch(client, games):
    batch = next(client.positions(games, features=LARGE, batch_size=100))
    before = batch.white_indices.copy()
    batch.tensors()[2].fill_(7)
    assert np.array_equal(batch.white_indices, before)
    assert np.array_equal(batch.tensors()[2], before)


def test_a_pickled_batch_takes_no_spare_memory_along(client, games):
    stream = client.positions(games, features=LARGE)
    next(stream).tensors()
    batch = next(stream)
    stored = pickle.dumps(batch)
    assert len(stored) < 2 * batch.nbytes
    for twin in (pickle.loads(stored), copy.copy(batch)):
        assert np.array_equal(twin.white_indices, batch.white_indices)
