"""A cookbook: the filters, buckets and targets of published engines, as expressions.

    client.positions(files, features=..., **FILTERS["pawnocchio"],
                     columns={"bucket": OUTPUT_BUCKETS["pawnocchio"], "target": target(0.25)})

engine_inputs.py has their inputs. Scores are in the unit that the stream delivers.
"""

from collections.abc import Sequence
from typing import Any

from sparsefeed import Balance

KING_SIDE = 0xF0F0_F0F0_F0F0_F0F0
UPPER_HALF = 0xFFFF_FFFF_0000_0000
LIGHT_SQUARES = 0x55AA_55AA_55AA_55AA

# The chance of the game's result, by the viriformat crate's model with its default coefficients.
# Each := names a value for the lines below it. None of these can be 0, so `and` goes on.
RESULT_CHANCE = """
    (m := min(max(count("Pp") + 3 * count("NnBb") + 5 * count("Rr") + 9 * count("Qq"), 17), 78)
        / 58)
    and (a := ((6.87155862 * m - 39.65226391) * m + 90.68460352) * m + 170.66996364)
    and (b := 1.5 * (((-7.19890710 * m + 56.13947185) * m - 139.91091183) * m + 182.81007427))
    and [loss := sigmoid((-score - a) / b), 1 - loss - (win := sigmoid((score - a) / b)), win][
        int(2 * outcome)]
"""


def viriformat(
    *,
    min_ply: int = 16,
    min_pieces: int = 4,
    max_eval: int = 31_339,
    filter_tactical: bool = True,
    filter_check: bool = True,
    filter_castling: bool = False,
    max_eval_incorrectness: int | None = None,
    random_fen_skip_probability: float = 0,
    wdl_filtered: bool = False,
    material_count_probabilities: Sequence[float] | None = None,
) -> str:
    """The viriformat crate's Filter, as a keep."""
    by_pieces = material_count_probabilities
    table = [] if by_pieces is None else list(map(float, by_pieces))
    most = max_eval_incorrectness
    rules = {
        f"ply >= {min_ply}": min_ply > 0,
        f"abs(score) < {max_eval}": True,
        f"pieces >= {min_pieces}": min_pieces > 0,
        "not (capture or promotion)": filter_tactical,
        "not in_check": filter_check,
        "not castling": filter_castling,
        f"[score, abs(score), -score][int(2 * outcome)] <= {most}": most is not None,
    }
    chances = {
        f"(1 - {random_fen_skip_probability})": random_fen_skip_probability > 0,
        f"({RESULT_CHANCE})": wdl_filtered,
        f"(1 - {table}[pieces])": bool(table),
    }
    # `and` gives its last value, so the chances are multiplied and come last.
    product = " * ".join(chance for chance, is_on in chances.items() if is_on)
    return " and ".join(filter(None, [*(rule for rule, is_on in rules.items() if is_on), product]))


CAISSA = f"""
    not (in_check or capture or promotion) and abs(score) < 31000 and pieces > 3
    and not (score > 2000 and outcome == 1 or score < -2000 and outcome == 0)
    and not (ply < 24 and pieces > 24)
    # Bishops that all stand on one colour cannot mate.
    and (count("PpNnRrQq") or 0 < count("Bb", {LIGHT_SQUARES:#x}) < count("Bb"))
    and (1 - sqrt(rule50 / 100)) * (1 - ((pieces - 22) / 30) ** 2)
"""

PARABOLA = Balance([2 - ((pieces - 16) / 16) ** 2 for pieces in range(33)])

V1 = {"keep": viriformat(max_eval=20_000, random_fen_skip_probability=0.9)}
V2 = {
    "keep": "ply >= 8 and abs(score) < 32000 and not in_check"
    " and not ((capture or promotion) and see >= 0) and 0.95",
    "balance": PARABOLA,
}
V2_FIRST_STAGE = {
    "keep": viriformat(min_ply=8, min_pieces=0, max_eval=32_000, random_fen_skip_probability=0.05),
    "balance": PARABOLA,
}
V3 = {
    "keep": viriformat(
        filter_castling=True,
        max_eval=10_000,
        max_eval_incorrectness=2_500,
        random_fen_skip_probability=0.15,
    ),
    "balance": PARABOLA,
}

# A stream's keyword arguments. Caissa also drops the endings that its evaluation recognises.
FILTERS: dict[str, dict[str, Any]] = {
    "viridithas": V1,
    "renegade": V1,
    "plentychess": V2,
    "plentychess, first stage": V2_FIRST_STAGE,
    "pawnocchio": V3,
    "caissa": {"keep": CAISSA},
    "bullet": {
        "keep": "ply >= 16 and abs(score) <= 10000"
        " and not (in_check or capture or promotion or castling)"
    },
}

_WITH_BULLETS_BUCKETS = (
    "bullet viridithas stormphrax plentychess pawnocchio hobbes obsidian integral renegade clover "
    "caissa"
)

# Monty, akimbo, Berserk, Seer and Starzix have none.
OUTPUT_BUCKETS = dict.fromkeys(_WITH_BULLETS_BUCKETS.split(), "(pieces - 2) // 4") | {
    "stockfish": "(pieces - 1) // 4",
    "reckless": " + ".join(f"(pieces > {most})" for most in (8, 12, 16, 19, 22, 25, 28)),
    "alexandria": "min((63 - pieces) * (32 - pieces) // 225, 7)",
}


def starzix_bucket(white: bool) -> str:
    """That side's input bucket, by the enemy queen. Add 768 times it to the side's indices."""
    king, queen = ("K", "q") if white else ("k", "Q")
    # The board is mirrored where the own king is on the king's side.
    far_file = f"count('{queen}', {KING_SIDE:#x}) != count('{king}', {KING_SIDE:#x})"
    far_rank = f"count('{queen}', {UPPER_HALF:#x})"
    return f"[0, 1 + ({far_file}) + 2 * {far_rank}, 5][min(count('{queen}'), 2)]"


def target(result_weight: float, *, scale: float = 400, win_rate_model: bool = False) -> str:
    """bullet's. A weight that follows a schedule is for the trainer to apply."""
    by_score = (
        "(1 + sigmoid((score - 270) / 380) - sigmoid((-score - 270) / 380)) / 2"
        if win_rate_model
        else f"sigmoid(score / {scale})"
    )
    return f"{result_weight} * outcome + (1 - {result_weight}) * {by_score}"
