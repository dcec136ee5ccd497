"""The drop-in libraries as a trainer sees them, through ctypes."""

import ctypes
from ctypes import POINTER, c_bool, c_char_p, c_double, c_float, c_int, c_void_p

import numpy as np

from support.daemon import PROGRAM

FLOATS, INTS = POINTER(c_float), POINTER(c_int)
OFF = {2025: {}, 2026: {"early_fen_skipping": -1}}


def library_path(year):
    return PROGRAM.parents[1] / f"lib/nnue-{year}/libtraining_data_loader.so"


def fields(year):
    """Of the sparse batch and of the skip settings."""
    batch = [("num_inputs", c_int), ("size", c_int)]
    batch += [(name, FLOATS) for name in ("is_white", "outcome", "score")]
    batch += [(f"num_active_{side}_features", c_int) for side in ("white", "black")]
    batch += [("max_active_features", c_int), ("white", INTS), ("black", INTS)]
    skip = [("filtered", c_bool), ("random_fen_skipping", c_int), ("wld_filtered", c_bool)]
    skip += [
        (name, c_int) for name in ("early_fen_skipping", "simple_eval_skipping", "param_index")
    ]
    if year == 2025:
        batch += [("white_values", FLOATS), ("black_values", FLOATS)]
        return [*batch, ("psqt_indices", INTS), ("layer_stack_indices", INTS)], skip
    skip.insert(4, ("soft_early_fen_skipping", c_int))
    skip += [(f"pc_y{i}", c_double) for i in range(5)]
    skip += [(f"ply_{axis}{i}", c_double) for i in range(1, 5) for axis in "xy"]
    return [*batch, ("piece_count", INTS)], skip


def structure(members):
    return type("Structure", (ctypes.Structure,), {"_fields_": members})


Rank = structure([("rank", c_int), ("world_size", c_int)])
FenBatch = structure(
    [("size", c_int), ("fens", POINTER(structure([("size", c_int), ("fen", c_char_p)])))]
)


def strings(texts):
    return (c_char_p * len(texts))(*(str(text).encode() for text in texts))


class Loader:
    def __init__(self, year, path=None):
        self.year = year
        self.dll = dll = ctypes.CDLL(str(path or library_path(year)))
        batch, self.skip = map(structure, fields(year))
        dll.create_sparse_batch_stream.restype = dll.create_fen_batch_stream.restype = c_void_p
        dll.fetch_next_sparse_batch.restype = dll.get_sparse_batch_from_fens.restype = POINTER(
            batch
        )
        dll.fetch_next_fen_batch.restype = POINTER(FenBatch)

    def open(self, features, files, batch_size=1000, cyclic=True, rank=(0, 1), **skip):
        """A stream of FENs if `features` is None."""
        arguments = [
            0,
            len(files),
            strings(files),
            batch_size,
            c_bool(cyclic),
            self.skip(**OFF[self.year] | skip),
        ]
        arguments += [Rank(*rank)] if self.year == 2026 else []
        if features is None:
            return c_void_p(self.dll.create_fen_batch_stream(*arguments))
        return c_void_p(self.dll.create_sparse_batch_stream(features.encode(), *arguments))

    def batches(self, *args, **kwargs):
        stream = self.open(*args, **kwargs)
        while batch := self.dll.fetch_next_sparse_batch(stream):
            yield self.copy(batch)
        assert not self.dll.fetch_next_sparse_batch(stream)
        self.dll.destroy_sparse_batch_stream(stream)

    def fens(self, *args, **kwargs):
        stream = self.open(None, *args, **kwargs)
        while pointer := self.dll.fetch_next_fen_batch(stream):
            fens = pointer.contents.fens[: pointer.contents.size]
            assert all(fen.size == len(fen.fen) for fen in fens)
            yield from [fen.fen.decode() for fen in fens]
            self.dll.destroy_fen_batch(pointer)
        self.dll.destroy_fen_batch_stream(stream)

    def from_fens(self, features, fens, scores, results):
        numbers = [(c_int * len(fens))(*column) for column in (scores, [1] * len(fens), results)]
        return self.copy(
            self.dll.get_sparse_batch_from_fens(
                features.encode(), len(fens), strings(fens), *numbers
            )
        )

    def copy(self, pointer):
        """The batch's fields as NumPy arrays and numbers. It destroys the batch."""
        batch = pointer.contents
        size, width = batch.size, batch.max_active_features
        copied = {}
        for name, kind in batch._fields_:
            value = getattr(batch, name)
            shape = (size, width) if name.startswith(("white", "black")) else (size,)
            copied[name] = value if kind is c_int else np.ctypeslib.as_array(value, shape).copy()
        if self.year == 2026:
            for start, names in (
                ("is_white", ("outcome", "score")),
                ("white", ("black", "piece_count")),
            ):
                block = np.concatenate([copied[name].ravel() for name in (start, *names)])
                assert (np.ctypeslib.as_array(getattr(batch, start), block.shape) == block).all()
        self.dll.destroy_sparse_batch(pointer)
        return copied
