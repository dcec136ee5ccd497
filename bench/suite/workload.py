"""The feature sets and filters that are measured."""

from dataclasses import asdict, astuple, dataclass

from sparsefeed import Filter

BATCH_SIZE = 16384  # as in drivers/driver.h
LEVELS = ("portable", "avx2", "avx512")
FEATURES = {"small": "HalfKAv2_hm", "large": "Full_Threats+PP_3Wide+HalfKAv2_hm"}


@dataclass(frozen=True)
class Profile:
    """A filter with every setting spelled out, as the C interface wants it.

    The defaults are nnue-pytorch's.
    """

    filtered: bool = True
    random_fen_skipping: int = 0
    wld_filtered: bool = True
    early_fen_skipping: int = -1
    soft_early_fen_skipping: int = 20
    simple_eval_skipping: int = -1
    pc_y0: float = 0
    pc_y1: float = 0.4
    pc_y2: float = 1
    pc_y3: float = 1
    pc_y4: float = 0.75
    ply_x1: float = 0
    ply_y1: float = 0.1
    ply_x2: float = 6
    ply_y2: float = 0.15
    ply_x3: float = 10
    ply_y3: float = 0.25
    ply_x4: float = 18
    ply_y4: float = 0.75

    def argument(self) -> str:
        return " ".join(f"{value:g}" for value in astuple(self))

    def filter(self) -> Filter:
        return Filter.keep_all() if self == FILTERS["none"] else Filter(**asdict(self))


FILTERS = {
    # From a real Stockfish training run.
    "recipe": Profile(
        random_fen_skipping=10, early_fen_skipping=16, soft_early_fen_skipping=32,
        simple_eval_skipping=0, pc_y4=0.8,
        ply_y1=0.025, ply_x2=22, ply_y2=0.05, ply_x3=25.5, ply_y3=0.2, ply_x4=28, ply_y4=0.75,
    ),
    "default": Profile(),
    "none": Profile(filtered=False, wld_filtered=False, soft_early_fen_skipping=0),
}  # fmt: skip
