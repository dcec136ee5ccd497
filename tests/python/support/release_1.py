"""What users stored with release 1, and the requests and jobs that go with it.

Run as a module, with that release's client and program, it writes tests/data/release-1.
"""

import dataclasses
import gzip
import hashlib
import inspect
import json
import shutil
import sys
import tarfile
import warnings
from itertools import count, islice
from pathlib import Path

from google.protobuf.descriptor_pb2 import DescriptorProto

import sparsefeed
import sparsefeed.torch
from sparsefeed import Filter, Sampling, Source
from sparsefeed.v1 import clusters_pb2, operations_pb2, positions_pb2, service_pb2, stream_pb2
from support.daemon import REPOSITORY, Daemon, run
from support.games import GAMES, rows_of, stems, write_small_files
from support.jobs import failing, outputs_of, succeed, write_job
from support.tiles import digest, items_of

PINS = REPOSITORY / "tests/data/release-1"

CHESS = {"features": "HalfKAv2_hm", "batch_size": 50, "seed": 7}
LIGHT = Filter(balance_piece_counts=False)
FOR_LINES = Filter(filtered=False, balance_piece_counts=False)
HALVES = {"split": (1, 1, 0)}
CROPS = Sampling(crops=2, radius=8.0, drop_fraction=0.1, points=(4, 16))

# By name: the call, its files and its options. Each default that has changed since has a case.
STREAMS = {
    "unfiltered": ("positions", "small/*", CHESS | {"shuffle_window": 1}),
    "filtered": ("positions", "small/*", CHESS | {"filter": Filter()}),
    "2025": ("positions", "small/*", CHESS | {"filter": Filter(), "convention": "nnue-2025"}),
    "finite": ("positions", "small/*", CHESS | {"cyclic": False, "shuffle_window": 1}),
    "unshuffled": ("positions", "small/*", CHESS | {"shuffle": False}),
    "rank": ("positions", "small/*", CHESS | {"rank": 1, "world_size": 3}),
    "fens": ("fens", "small/*", {"batch_size": 50, "filter": LIGHT}),
    "part": ("positions", "small/*", CHESS | HALVES | {"part": "val"}),
    "blocks": ("positions", ["large.binpack", "games.bf.gz"], CHESS | HALVES | {"part": "train"}),
    "scaled": ("positions", Source("small/*", score_scale=0.3), CHESS | {"filter": LIGHT}),
    "centipawns": ("positions", "games.vf", CHESS | {"filter": LIGHT}),
    "two units": ("positions", {"small/*": 1, "games.vf": 2}, CHESS | {"filter": LIGHT}),
    "filled marks": ("positions", Source("small/*", fill_score=5), CHESS | {"filter": LIGHT}),
    "filled scores": (
        "positions",
        Source("texel.epd", fill_score=150, score_scale=2.08),
        CHESS | {"filter": FOR_LINES},
    ),
    "filled results": (
        "positions",
        Source("scores.epd", fill_result=1),
        CHESS | {"filter": FOR_LINES},
    ),
    "fractions": ("positions", "fractions.txt", CHESS),
    "other view": ("positions", "mover.txt", CHESS),
    "result_view": ("positions", Source("texel.epd", result_view="white", fill_score=0), CHESS),
    "tiles": ("tiles", "tile-*.h5", {"seed": 7}),
    "crops": ("tiles", "tile-*.h5", {"sampling": CROPS, "collate": True, "batch_size": 2}),
    "finite tiles": ("tiles", "tile-*.h5", {"cyclic": False, "sampling": CROPS}),
    "part of tiles": ("tiles", "tile-*.h5", HALVES | {"part": "val"}),
    "weighted tiles": ("tiles", {"tile-0.h5": 1, "tile-[123].h5": 2}, {}),
    "clusters": ("clusters", "tile-*.h5", {"level": 1, "batch_size": 9, "shuffle_files": 2}),
    "finite clusters": (
        "clusters",
        "tile-*.h5",
        HALVES | {"level": 1, "batch_size": 9, "cyclic": False, "part": "train"},
    ),
}

# By name: the job, and the checkpoint at which it is killed.
JOBS = {
    "finished": ({"files": "../small/*", "to": "bulletformat", "split": [4, 1, 0]}, None),
    "split": (
        {"files": "../small/*", "to": "bulletformat", "split": [1, 4, 0]},
        lambda parts: parts[0]["finished"],
    ),
    "mix": (
        {
            "sources": [
                {"files": "../small/*", "score_scale": 0.3},
                {"files": "../texel.epd", "fill": {"score": 150}},
                {"files": "../mover.txt"},
                {"files": "../fractions.txt"},
            ],
            "to": "marlinformat",
            "filter": {"filtered": False, "balance_piece_counts": False},
            "positions": 600,
            "shuffle": True,
        },
        lambda parts: parts[0]["shuffler"]["spooled"] > 0,
    ),
    "marks": (
        {"files": "../small/0*", "to": "epd", "split": [1, 1, 0], "split_by": "game"},
        lambda parts: parts[0]["finished"],
    ),
}


def write_inputs(folder):
    """Those that Python alone can make again to the byte."""
    write_small_files(folder / "small")
    (folder / "large.binpack").write_bytes(stems(range(-32000, 32000)))


def unpack(folder):
    write_inputs(folder)
    shutil.unpack_archive(PINS / "files.tar.xz", folder)


def open_stream(client, name, **more):
    call, files, options = STREAMS[name]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", sparsefeed.DataWarning)
        return getattr(client, call)(files, **options, **more)


def checksum(data):
    return hashlib.sha256(data).hexdigest()[:16]


def checksums_of(stream, batches):
    def contents(batch):
        if isinstance(batch, sparsefeed.Batch):
            return rows_of(batch).tolist()
        if isinstance(batch, sparsefeed.FenBatch):
            return batch.fens, batch.moves, batch.score.tolist(), batch.result.tolist()
        return digest(batch) if isinstance(batch, sparsefeed.NAG) else items_of(batch)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", sparsefeed.DataWarning)
        return [checksum(repr(contents(batch)).encode()) for batch in islice(stream, batches)]


def results_of(run_folder):
    return {name: checksum(data) for name, data in outputs_of(run_folder).items()}


def protocol():
    """A line for each method, field and enum value."""
    lines = []

    def add_enums(scope):
        for enum in scope.enum_types_by_name.values():
            lines.extend(f"{enum.full_name}.{value.name} = {value.number}" for value in enum.values)

    def add(message):
        add_enums(message)
        stored = DescriptorProto()
        message.CopyToProto(stored)
        for field in stored.field:
            kind = f"label {field.label}, type {field.type_name or field.type}"
            lines.append(f"{message.full_name}.{field.name} = {field.number} ({kind})")
        for nested in message.nested_types:
            add(nested)

    for module in (clusters_pb2, operations_pb2, positions_pb2, service_pb2, stream_pb2):
        add_enums(module.DESCRIPTOR)
        for message in module.DESCRIPTOR.message_types_by_name.values():
            add(message)
        for service in module.DESCRIPTOR.services_by_name.values():
            for method in service.methods:
                types = f"{method.input_type.name}) {method.output_type.name}"
                lines.append(f"{method.full_name}({types}")
    return sorted(lines)


def python_names():
    """A line for each public name, member and parameter."""
    lines = set()

    def add(name, thing):
        lines.add(name)
        if inspect.isfunction(thing):
            lines.update(
                f"{name}({parameter})" for parameter in inspect.signature(thing).parameters
            )

    for module in (sparsefeed, sparsefeed.torch):
        for name in module.__all__:
            thing, path = getattr(module, name), f"{module.__name__}.{name}"
            add(path, thing)
            if dataclasses.is_dataclass(thing):
                lines.update(f"{path}.{field.name}" for field in dataclasses.fields(thing))
            for base in getattr(thing, "__mro__", ()):
                if not base.__module__.startswith("sparsefeed"):
                    continue
                for member in vars(base):
                    is_made_by_users = name == "StreamDataset" and member == "__init__"
                    if not member.startswith("_") or is_made_by_users:
                        add(f"{path}.{member}", getattr(thing, member))
    return sorted(line for line in lines if not line.endswith("(self)"))


def write_other_inputs(folder):
    succeed("sample", folder, "--games", 0, "--tiles", 4, "--tile-points", 1000)
    games = folder / "games.binpack"
    games.write_bytes(GAMES)
    succeed("export", games, "--positions", 1500, "--output", folder / "games.vf")
    succeed("export", games, "--positions", 600, "--output", folder / "games.bf")
    (folder / "games.bf.gz").write_bytes(gzip.compress((folder / "games.bf").read_bytes(), mtime=0))
    rows = [line.split("\t") for line in succeed("dump", games).stdout.splitlines()[:600]]
    games.unlink()
    (folder / "games.bf").unlink()

    def write(name, line):
        lines = (
            line(fen, int(score), int(ply), int(result)) for fen, _, score, ply, result in rows
        )
        (folder / name).write_text("\n".join(lines) + "\n")

    write("texel.epd", lambda fen, score, ply, result: f"{fen} [{(result + 1) / 2}]")
    write("scores.epd", lambda fen, score, ply, result: f"{fen} ce {score};")
    write("fractions.txt", lambda fen, score, ply, result: f"{fen} | {ply / 8} | {ply % 10 / 9:.2}")
    write("mover.txt", lambda fen, score, ply, result: f"{fen} | {300 - ply % 2 * 600} | 0.5")


def pin_job(folder, name):
    settings, is_killed_at = JOBS[name]
    job = write_job(folder, name, checkpoint_seconds=0, **settings)
    succeed("export", job)
    results = results_of(folder / name)
    checkpoint = folder / name / "work/checkpoint.json"
    for call in count(1) if is_killed_at else ():
        shutil.rmtree(folder / name, ignore_errors=True)
        assert run("export", job, env=failing(KILL_AT=call)).returncode != 0
        saved = checkpoint.exists() and json.loads(checkpoint.read_text())["contents"]["state"]
        if saved and is_killed_at(saved["parts"]):
            break
    return results


def pin(folder):
    (folder / "runs").mkdir(parents=True)
    write_other_inputs(folder)
    archived = sorted(folder.iterdir())
    write_inputs(folder)
    streams = {}
    with Daemon(folder) as daemon, sparsefeed.connect(daemon.address) as client:
        for name in STREAMS:
            stream = open_stream(client, name)
            checksums_of(stream, 2)
            streams[name] = {"state": stream.state_dict(), "batches": checksums_of(stream, 40)}
    results = {name: pin_job(folder / "runs", name) for name in JOBS}

    with tarfile.open(PINS / "files.tar.xz", "w:xz") as archive:
        for path in archived:
            archive.add(path, path.name)
    for name, pins in {"streams": streams, "results": results}.items():
        lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in pins.items())
        (PINS / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    (PINS / "protocol.txt").write_text("\n".join(protocol()) + "\n")
    (PINS / "python.txt").write_text("\n".join(python_names()) + "\n")


if __name__ == "__main__":
    pin(Path(sys.argv[1]))
