"""Files for the tests of remote roots, and what streams make of them."""

import random
import struct

from support.games import CHUNKS, GAMES, take

MIB = 1 << 20


def shuffled_games(seed, mib):
    """No two stretches of it are alike, so a piece in the wrong place shows."""
    chosen = random.Random(seed).choices(CHUNKS, k=mib * MIB * len(CHUNKS) // len(GAMES))
    payloads = (
        b"".join(chunk[8:] for chunk in chosen[i : i + 50]) for i in range(0, len(chosen), 50)
    )
    return b"".join(b"BINP" + struct.pack("<I", len(payload)) + payload for payload in payloads)


# Three requests' worth.
LARGE = shuffled_games(0, 20)


def write_all(folder, files):
    for name, contents in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(contents)
    return folder


def open_positions(client, files, **options):
    options = {"features": "Chess768", "batch_size": 500, "shuffle_window": 2000} | options
    return client.positions(files, **options)


def batches(client, files, count=3, **options):
    with open_positions(client, files, **options) as stream:
        return take(stream, count)


def entries(cache, kind):
    return sorted(cache.glob(f"v1/*.{kind}"))


def fetched(cache):
    """The contents of the whole copies."""
    return [path.read_bytes()[:-16] for path in entries(cache, "fetched")]
