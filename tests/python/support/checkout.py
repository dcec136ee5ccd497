"""As much of a checkout of nnue-pytorch as `nnue-install` looks at."""

from support.trainer import fields

SIZES = {
    2025: {
        "HalfKP": "NUM_SQ = 64\nNUM_PLANES = NUM_SQ * 10 + 1",
        "HalfKAv2_hm": "NUM_INPUTS = 22528",
    },
    2026: {
        "Full_Threats": "    NUM_INPUTS = 59_808",
        "HalfKAv2_hm": "    NUM_SQ = 64\n    NUM_INPUTS: int = 768 * NUM_SQ // 2  # 24,576",
    },
}


def declare(folder, year, name, sizes):
    modules = folder / ("model/modules/features" if year == 2026 else "features")
    modules.mkdir(parents=True, exist_ok=True)
    (modules / f"{name.lower()}.py").write_text(f'NAME = "{name}"\n{sizes}\n')


def make_checkout(folder, year, more=()):
    """The trainer's structures, its feature sets' sizes and its own built library."""
    names = [name for members in fields(year) for name, _ in members] + ["fen", "fens", *more]
    names += ["rank", "world_size"] if year == 2026 else []
    (folder / "data_loader").mkdir()
    entries = [f'("{name}", ctypes.c_int),' for name in names]
    (folder / "data_loader/_native.py").write_text("\n".join(entries[:9]) + " ".join(entries[9:20]))
    (folder / "data_loader/config.py").write_text("\n".join(entries[20:]))
    for name, sizes in SIZES[year].items():
        declare(folder, year, name, sizes)
    own = folder / ("build/Release" if year == 2026 else ".") / "libtraining_data_loader.so"
    own.parent.mkdir(parents=True, exist_ok=True)
    own.write_text("the trainer's own")
    return own
