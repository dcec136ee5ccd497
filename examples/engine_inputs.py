"""A cookbook: the inputs of published engines, to copy from or to use as they are.

    python engine_inputs.py pawnocchio pawnocchio.features

Where an engine publishes its trainer, the sets are in that trainer's order, with pawn pairs
before threats. Otherwise the pieces come last, and Caissa's and Seer's have bullet's numbering.
"""

import argparse
from collections.abc import Callable

from sparsefeed import AttackFeatures, Features, PawnPairFeatures, PieceFeatures

LETTERS = "PNBRQK"
PAWN, KING = 0, 5

# The types that each type counts as targets, in Stockfish's threat sets. T16 is Full_Threats.
TARGETS = {
    "T10": ("PNR", "PNBRQK", "PNBRK", "PNBRK", "PNBRQK", "PNBR"),
    "T11": ("PNR", "PNBRQ", "PNBR", "PNBR", "PNBRQ", "PNBR"),
    "T12": ("PNR", "PNBRQ", "PNBR", "PNBR", "PNBRQ", ""),
    "T16": ("NR", "PNBRQ", "PNBR", "PNBR", "PNBRQ", ""),
}


def mask(view: int, king: int) -> int:
    """XOR a square with this, and the viewer plays upwards with the king on files a to d."""
    return 56 * view ^ 7 * (king % 8 > 3)


def bucket_table(ranks: str) -> list[int]:
    """From hex digits for files a to d, rank by rank from the own side. The last rank repeats."""
    groups = ranks.split()
    return [int(digit, 16) for digit in "".join(groups + groups[-1:] * (8 - len(groups)))]


def king_buckets(table: list[int], *, merged_kings: bool = False, turn: int = 0) -> Features:
    """bullet's mirrored buckets. `turn` is one more mask for the pieces' squares."""
    size = 704 if merged_kings else 768

    def index(view: int, king: int, piece: int, square: int) -> int:
        flip = mask(view, king)
        rank, file = divmod(king ^ flip, 8)
        enemy = 0 if merged_kings and piece % 6 == KING else piece // 6 ^ view
        return size * table[4 * rank + file] + 64 * (6 * enemy + piece % 6) + (square ^ flip ^ turn)

    return PieceFeatures(size * (max(table) + 1), index)


def standard(ranks: str) -> Features:
    return king_buckets(bucket_table(ranks))


def factoriser() -> Features:
    """For a trainer that takes it as inputs. One inside the model needs nothing from a loader."""
    return standard("0000")


def unmirrored() -> Features:
    """A bucket for each square of the king."""

    def index(view: int, king: int, piece: int, square: int) -> int:
        return 768 * (king ^ 56 * view) + 64 * ((piece + 6 * view) % 12) + (square ^ 56 * view)

    return PieceFeatures(768 * 64, index)


def half_ka_v2_hm() -> Features:
    def index(view: int, king: int, piece: int, square: int) -> int:
        flip = mask(view, king) ^ 7
        rank, file = divmod(king ^ flip, 8)
        bucket = 4 * (7 - rank) + 7 - file
        return 768 * bucket + 64 * (2 * (piece % 6) + (piece // 6 ^ view)) + (square ^ flip)

    return PieceFeatures(768 * 32, index)


def pawn_pairs(files_apart: int = 1) -> Features:
    """PP_3Wide, or with `files_apart=7` every pair."""

    def index(view: int, king: int, first: int, one: int, second: int, other: int) -> int | None:
        if abs(one % 8 - other % 8) > files_apart:
            return None
        flip = mask(view, king)
        low, high = sorted(
            48 * (pawn // 6 ^ view) + (square ^ flip) - 8
            for pawn, square in ((first, one), (second, other))
        )
        return high * (high - 1) // 2 + low

    return PawnPairFeatures(96 * 95 // 2, index)


def attack_numbers(kind: int, enemy: int) -> dict[tuple[int, int], int]:
    """Numbers a piece's attacks on an empty board, by their two squares."""

    def attacks(origin: int, square: int) -> bool:
        files, ranks = abs(square % 8 - origin % 8), square // 8 - origin // 8
        diagonal, straight = files == abs(ranks), files * ranks == 0
        pawn = diagonal and ranks == 1 - 2 * enemy and 8 <= origin < 56
        knight, king = files * abs(ranks) == 2, max(files, abs(ranks)) == 1
        return (pawn, knight, diagonal, straight, diagonal or straight, king)[kind]

    pairs = ((a, b) for a in range(64) for b in range(64) if a != b and attacks(a, b))
    return {pair: number for number, pair in enumerate(pairs)}


def threats(name: str) -> Features:
    """One of TARGETS."""
    numbers = [attack_numbers(kind, enemy) for enemy in (0, 1) for kind in range(6)]
    starts, inputs = {}, 0
    for piece in range(12):
        for first_target in (0, 6):
            for letter in TARGETS[name][piece % 6]:
                starts[piece, first_target + LETTERS.index(letter)] = inputs
                inputs += len(numbers[piece])

    def index(view: int, king: int, piece: int, origin: int, target: int, to: int) -> int | None:
        flip = mask(view, king)
        piece, target = (piece + 6 * view) % 12, (target + 6 * view) % 12
        origin, to = origin ^ flip, to ^ flip
        # Of two pieces that attack each other alike, the one on the higher square counts.
        mutual = piece % 6 == target % 6 and not (piece % 6 == PAWN and piece == target)
        if (piece, target) not in starts or (mutual and origin < to):
            return None
        return starts[piece, target] + numbers[piece][origin, to]

    return AttackFeatures(inputs, index)


VIRIDITHAS = "0123 4567 89AB 89AB CCDD CCDD EEFF"
PAWNOCCHIO = "0123 4567 8899 AABB CCDD CCDD EEFF"

ENGINES: dict[str, Callable[[], Features]] = {
    "stockfish": lambda: threats("T16") + pawn_pairs() + half_ka_v2_hm(),
    "viridithas": lambda: pawn_pairs() + threats("T16") + factoriser() + standard(VIRIDITHAS),
    "stormphrax": lambda: (
        pawn_pairs() + threats("T16") + king_buckets(bucket_table(VIRIDITHAS), merged_kings=True)
    ),
    "plentychess": lambda: (
        factoriser() + pawn_pairs() + threats("T16") + standard("0123 4567 8899 AAAA BBBB")
    ),
    "pawnocchio": lambda: pawn_pairs() + threats("T16") + factoriser() + standard(PAWNOCCHIO),
    "reckless": lambda: threats("T11") + standard("0123 4567 8888 9999"),
    "hobbes": lambda: threats("T12") + standard(PAWNOCCHIO),
    "monty": lambda: threats("T10") + standard("0000"),  # it takes only the mover's row
    "obsidian": lambda: standard("0123 4567 8899 AAAA BBBB BBBB CCCC"),
    "alexandria": lambda: standard(VIRIDITHAS),
    "integral": lambda: standard("0123 4567 8899 AAAA AAAA BBBB"),
    "renegade": lambda: standard("0123 4567 8899 AABB AABB CCDD"),
    "clover": lambda: standard("0123 0123 4455 4455 6666"),
    "akimbo": lambda: standard("0011 2222 3333"),
    "berserk": lambda: king_buckets(bucket_table("3210 7654 BA98 BA98 DDCC DDCC FFEE"), turn=63),
    "caissa": lambda: king_buckets(list(range(32))),
    "seer": unmirrored,
    "bullet": lambda: standard("0123 4455 6666 7777 8888 8888 9999"),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Saves an engine's inputs as a features file.")
    parser.add_argument("engine", choices=ENGINES, type=str.lower)
    parser.add_argument("file")
    arguments = parser.parse_args()
    ENGINES[arguments.engine]().save(arguments.file)
