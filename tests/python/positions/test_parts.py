"""A position stays in its part, whatever happens to its file."""

import gzip

import numpy as np
import pytest

from support.games import stems
from support.jobs import export, read_bin
from support.order_model import BLOCK, key, start_hash

HALVES = {"split": (1, 1, 0)}
BOARD = "k7/8/8/8/8/8/8/7K"


def lines(first, count):
    """Of 64 bytes each. The score tells the block."""
    text = (
        f"{BOARD} w - - 0 1 | {i * 64 // BLOCK} | 0.5".ljust(63)
        for i in range(first, first + count)
    )
    return ("\n".join(text) + "\n").encode()


def validation_scores(client, files):
    stream = client.positions(files, features="HalfKP", cyclic=False, part="val", **HALVES)
    return sorted(np.concatenate([batch.score for batch in stream]).astype(int).tolist())


@pytest.mark.parametrize("count", [1, 40], ids=["one large file", "many small files"])
def test_appending_renaming_and_compressing_move_nothing(client, tmp_path, count):
    def write(folder, change, suffix=""):
        (tmp_path / folder).mkdir()
        for number in range(count):
            scores = [i // 20 for i in range(400_000)] if count == 1 else [number] * 10
            (tmp_path / folder / f"{folder}{number}{suffix}").write_bytes(change(stems(scores)))
        return tmp_path / folder / "*"

    expected = validation_scores(client, write("first", bytes))
    assert 0.2 < len(expected) / (400_000 if count == 1 else 400) < 0.8
    appended = write("appended", lambda data: data + stems([-1] * 100))
    assert [score for score in validation_scores(client, appended) if score >= 0] == expected
    packed = write("packed", lambda data: gzip.compress(data, 1), ".gz")
    assert validation_scores(client, packed) == expected

    job = export(tmp_path, files=str(packed), part="val", split=[1, 1, 0], split_by="block")
    assert sorted(read_bin(job / "val.bin")["score"].tolist()) == expected


def test_text_has_the_parts_of_its_start_in_any_encoding(client, tmp_path):
    text = lines(0, 6 * BLOCK // 64)
    expected = {j for j in range(6) if key(1, start_hash(text, is_text=True), j) >> 63}
    assert 0 < len(expected) < 6
    (tmp_path / "a").write_bytes(text)
    (tmp_path / "b").write_bytes(text.decode().encode("utf-16"))
    for name in "ab":
        assert set(validation_scores(client, tmp_path / name)) == expected
