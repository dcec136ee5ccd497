"""Many files and large ones, made quickly by patching or repeating the bytes of a small one."""

import struct
import subprocess
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np

from suite.processes import BIN, run
from suite.results import BenchError

TILE_NODES = (96, 12, 3)
POSITIONS_IN_A_FILE = 2000


def small_tiles(folder: Path, count: int) -> Path:
    """Tiles that differ in their first point. Returns the pattern that names them."""
    template = folder.with_suffix(".h5")
    at = _write_tile(template)
    tile = template.read_bytes()
    return _write_files(
        folder, "h5", count, lambda number: tile[:at] + struct.pack("<f", number) + tile[at + 4 :]
    )


def small_binpacks(folder: Path, count: int, sample: Path) -> Path:
    """The sample's first games and one entry of each file's own. Returns their pattern."""
    template = folder.with_suffix(".binpack")
    limit = f"--positions={POSITIONS_IN_A_FILE}"
    run(BIN / "sparsefeed", "export", sample, limit, "--output", template, "--force")
    games = template.read_bytes()
    board_and_move = games[8:34]

    def contents(number: int) -> bytes:
        ply, score = divmod(number, 4096)
        chain = board_and_move + struct.pack(">4H", score, ply, 0, 0)
        return games + b"BINP" + struct.pack("<I", len(chain)) + chain

    return _write_files(folder, "binpack", count, contents)


def compressed_binpack(path: Path, sample: Path, size: int) -> None:
    """Whole copies of the sample, up to at least `size` bytes, in one frame of zstd."""
    games = sample.read_bytes()
    copies = -(-size // len(games))
    # Level 1 looks back 512 KiB, so it does not find the copies of a larger sample.
    command = ["zstd", "-1", "-T0", "-q", "-f", f"--stream-size={copies * len(games)}"]
    with subprocess.Popen([*command, "-o", path], stdin=subprocess.PIPE) as zstd:
        assert zstd.stdin is not None
        for _ in range(copies):
            zstd.stdin.write(games)
    if zstd.returncode:
        raise BenchError(f"zstd ended with status {zstd.returncode}")


def _write_files(
    folder: Path, extension: str, count: int, contents: Callable[[int], bytes]
) -> Path:
    folder.mkdir()
    for number in range(count):
        (folder / f"{number}.{extension}").write_bytes(contents(number))
    return folder / f"*.{extension}"


def _write_tile(path: Path) -> int:
    """Returns the offset of its first point in the file."""
    random = np.random.default_rng(0)
    with h5py.File(path, "w") as file:
        for number, count in enumerate(TILE_NODES):
            level = file.create_group(f"level_{number}")
            level["pos"] = random.random((count, 3), np.float32)
            level["rgb"] = random.integers(256, size=(count, 3), dtype=np.uint8)
            if number == 0:
                continue
            below = np.arange(TILE_NODES[number - 1], dtype=np.uint8)
            children = len(below) // count
            file[f"level_{number - 1}/super_index"] = below // children
            level["_cluster_/sub/pointers"] = np.arange(count + 1, dtype=np.uint8) * children
            level["_cluster_/sub/value_0"] = below
            level["_cluster_/sub/is_index_value"] = np.ones(1, np.uint8)
            level["edge_index"] = random.integers(count, size=(2, 2 * count), dtype=np.uint8)
        return int(file["level_0/pos"].id.get_offset())
