"""Binpack files for tests, and positions in a form that can be compared."""

import struct
import subprocess
from itertools import islice

import numpy as np

from support.daemon import REPOSITORY

GAMES = (REPOSITORY / "tests/data/random-games.binpack").read_bytes()
GAME_ENTRIES = 7506
SCORED_ENTRIES = 7049  # those that a stream without a filter gives


def split_chunks(data):
    chunks, offset = [], 0
    while offset < len(data):
        end = offset + 8 + struct.unpack_from("<I", data, offset + 4)[0]
        chunks.append(data[offset:end])
        offset = end
    return chunks


CHUNKS = split_chunks(GAMES)


def write_small_files(folder, count=75):
    """The games spread over files of one block each."""
    folder.mkdir(exist_ok=True)
    for number in range(count):
        (folder / f"{number:02}.binpack").write_bytes(b"".join(CHUNKS[number::count]))
    return folder / "*.binpack"


def stems(scores, per_chunk=2000):
    """A file of one-entry chains with these scores, which tell the entries apart."""
    chains = []
    for number, score in enumerate(scores):
        stem = CHUNKS[number % len(CHUNKS)][8:40]
        folded = 2 * score if score >= 0 else -2 * score - 1
        chains.append(stem[:26] + struct.pack(">H", folded) + stem[28:] + b"\0\0")
    payloads = (b"".join(chains[i : i + per_chunk]) for i in range(0, len(chains), per_chunk))
    return b"".join(b"BINP" + struct.pack("<I", len(payload)) + payload for payload in payloads)


def zstd(data, *flags):
    command = ["zstd", "-1", *flags]
    return subprocess.run(command, input=data, capture_output=True, check=True).stdout


def pieces_of(fen):
    """{square: letter}"""
    rows = fen.split()[0].split("/")
    text = "".join("." * int(c) if c.isdigit() else c for row in reversed(rows) for c in row)
    return {square: letter for square, letter in enumerate(text) if letter != "."}


def position_of(fen, score, result):
    """What `positions_in` gives for an entry."""
    indices = (
        square + 64 * "PNBRQKpnbrqk".index(letter) for square, letter in pieces_of(fen).items()
    )
    return (tuple(sorted(indices)), fen.split()[1] == "w", score, result)


def positions_in(batches):
    """Of batches with the features Chess768."""
    return [
        (
            tuple(sorted(index for index in row if index >= 0)),
            white,
            int(score),
            int(2 * outcome - 1),
        )
        for batch in batches
        for row, white, score, outcome in zip(
            batch.white_indices.tolist(),
            batch.white_to_move.tolist(),
            batch.score.tolist(),
            batch.outcome.tolist(),
            strict=True,
        )
    ]


def rows_of(batch):
    """Everything about each position, as one array."""
    columns = [
        batch.white_indices,
        batch.black_indices,
        batch.white_to_move,
        batch.score,
        2 * batch.outcome,
    ]
    return np.column_stack(columns).astype(np.int32)


def take(stream, batches=None):
    """The bytes of the next batches, one item for each."""
    return [rows_of(batch).tobytes() for batch in islice(stream, batches)]
