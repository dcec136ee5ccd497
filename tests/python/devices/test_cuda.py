"""Tensors on a real GPU."""

from itertools import islice

import pytest
import torch

import sparsefeed
from sparsefeed.torch import StreamDataset
from support.daemon import REPOSITORY
from support.tiles import flat, write_tile

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="torch sees no CUDA device")

GAMES = (REPOSITORY / "tests/data/random-games.binpack").read_bytes()
BUSY_CYCLES = 4_000_000_000  # two seconds or more


def own_pieces_only(view, king, piece, square):
    return 70_000 + 64 * (piece % 6) + square if piece // 6 == view else None


OPTIONS = {
    "one block": lambda: {"features": "HalfKAv2_hm"},
    "several blocks": lambda: {"features": "Full_Threats+PP_3Wide+HalfKAv2_hm"},
    "2025": lambda: {"features": "HalfKAv2_hm^", "convention": "nnue-2025"},
    "values": lambda: {"features": "HalfKP^", "convention": "nnue-2025"},
    "uneven rows": lambda: {
        "features": sparsefeed.PieceFeatures(80_000, own_pieces_only) + "PP_3Wide",
        "row_order": "side_to_move",
    },
    "columns": lambda: {"columns": {"ply": "ply", "target": "sigmoid(score / 400)"}},
    "boards": lambda: {"boards": True, "output_buckets": 8, "cyclic": False, "even": "pad"},
}


@pytest.fixture
def games(tmp_path):
    (tmp_path / "games.binpack").write_bytes(GAMES)
    return tmp_path / "games.binpack"


@pytest.fixture(params=[*OPTIONS, "bags", "tile", "empty"])
def make_tensors(request, client, games, tmp_path):
    """A function from a device to a list of tensors."""
    if request.param == "tile":
        with client.tiles(write_tile(tmp_path / "tile.h5", 1)) as stream:
            nag = next(stream)[0]
        return lambda device: list(flat(nag.tensors(device, dense=True)).values())
    if request.param == "empty":
        return client.features_from_fens([], features="Full_Threats+HalfKAv2_hm").tensors
    options = OPTIONS.get(request.param, OPTIONS["uneven rows"])()
    with client.positions(games, batch_size=4096, **options) as stream:
        batch = next(stream)
    return batch.bags if request.param == "bags" else batch.tensors


@pytest.fixture(params=[False, True], ids=["default", "deterministic"])
def mode(request):
    torch.use_deterministic_algorithms(request.param)
    yield
    torch.use_deterministic_algorithms(False)


def assert_same(on_gpu, on_cpu):
    assert {tensor.device.type for tensor in on_gpu} == {"cuda"}
    torch.testing.assert_close([t.cpu() for t in on_gpu], list(on_cpu), rtol=0, atol=0)


def device_events(work):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        work()
        torch.cuda.synchronize()
    return [event for event in profile.events() if event.device_type.name == "CUDA"]


@pytest.mark.usefixtures("mode")
def test_the_host_does_not_wait_and_the_tensors_are_the_cpus(make_tensors):
    make_tensors("cuda")  # loading a kernel waits
    torch.cuda.synchronize()
    torch.cuda._sleep(BUSY_CYCLES)
    earlier_work = torch.cuda.current_stream().record_event()
    tensors = make_tensors("cuda")
    assert not earlier_work.query()
    assert_same(tensors, make_tensors("cpu"))


@pytest.mark.usefixtures("mode")
def test_nothing_is_sorted_or_copied_from_pageable_memory(make_tensors):
    names = [event.name.lower() for event in device_events(lambda: make_tensors("cuda"))]
    assert any("htod" in name for name in names)
    assert [name for name in names if "sort" in name or "pageable" in name or "dtoh" in name] == []


def test_a_batch_is_copied_at_once_on_a_stream_of_its_own(client, games):
    batch = next(client.positions(games, features="Full_Threats+HalfKAv2_hm"))
    events = device_events(lambda: batch.tensors("cuda"))
    (copy,) = (event for event in events if "HtoD" in event.name)
    assert {event.device_resource_id for event in events} != {copy.device_resource_id}


@pytest.mark.parametrize("own_stream", [False, True])
def test_batches_stay_whole_while_the_device_lags_far_behind(client, games, own_stream):
    """Memory that is reused too early, on the host or the device, would mix them up."""
    options = {"features": "Full_Threats+HalfKAv2_hm", "batch_size": 2048}
    loader = StreamDataset(client.positions, games, device="cuda", **options)
    with torch.cuda.stream(torch.cuda.Stream() if own_stream else None):
        torch.cuda._sleep(BUSY_CYCLES)
        taken = list(islice(loader, 100))
    torch.cuda.synchronize()
    for tensors, batch in zip(taken, client.positions(games, **options), strict=False):
        assert_same(tensors, batch.tensors())
