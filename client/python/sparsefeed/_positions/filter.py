from dataclasses import asdict, dataclass


@dataclass(frozen=True, kw_only=True, repr=False)
class Filter:
    """Which positions to keep, under nnue-pytorch's names. docs/filters.md has the rules.

    A setting left at None has the default of the stream's convention, so `Filter()` filters as that
    trainer does out of the box.
    """

    filtered: bool | None = None
    random_fen_skipping: int | None = None
    wld_filtered: bool | None = None
    early_fen_skipping: int | None = None
    soft_early_fen_skipping: int | None = None
    simple_eval_skipping: int | None = None
    param_index: int | None = None
    pc_y0: float | None = None
    pc_y1: float | None = None
    pc_y2: float | None = None
    pc_y3: float | None = None
    pc_y4: float | None = None
    ply_x1: float | None = None
    ply_y1: float | None = None
    ply_x2: float | None = None
    ply_y2: float | None = None
    ply_x3: float | None = None
    ply_y3: float | None = None
    ply_x4: float | None = None
    ply_y4: float | None = None
    skip_no_score: bool | None = None
    skip_placeholder_zero: bool | None = None
    balance_piece_counts: bool | None = None

    @classmethod
    def keep_all(cls) -> "Filter":
        """A filter with every rule off. It keeps even positions with the score 32002, "none"."""
        return cls(
            filtered=False,
            wld_filtered=False,
            soft_early_fen_skipping=0,
            skip_no_score=False,
            skip_placeholder_zero=False,
            balance_piece_counts=False,
        )

    def __repr__(self) -> str:
        given = (f"{name}={value!r}" for name, value in asdict(self).items() if value is not None)
        return f"Filter({', '.join(given)})"
