"""docs/expressions.md in slow Python: an entry's names, for `eval`."""

import itertools
import math
from functools import cache

from support.games import pieces_of

TYPES = "pnbrqk"
VALUES = dict(zip(TYPES, (100, 300, 300, 500, 900, 0), strict=True))
LINES = {1: ("k", "rq"), 2: ("k", "bq"), 5: ("n", "")}  # by a step's squared length


def sigmoid(x):
    return 1 / (1 + math.exp(-x)) if x > -700 else math.exp(x)


FUNCTIONS = {"__builtins__": {}, "sqrt": math.sqrt, "exp": math.exp, "sigmoid": sigmoid} | {
    function.__name__: function for function in (abs, min, max, int)
}


def attackers(board, square, white):
    """The squares of that side's pieces that attack the square."""
    found = []
    for files, ranks in itertools.product(range(-2, 3), repeat=2):
        near, far = LINES.get(files**2 + ranks**2, ("", ""))
        if abs(files) == 1 and ranks == (-1 if white else 1):
            near += "p"
        for steps in range(1, 8 if far else 2):
            file, rank = square % 8 + steps * files, square // 8 + steps * ranks
            if not (0 <= file < 8 and 0 <= rank < 8):
                break
            if letter := board.get(8 * rank + file):
                if letter.isupper() == white and letter.lower() in far + near * (steps == 1):
                    found.append(8 * rank + file)
                break
    return found


def king_of(board, white):
    return next(square for square, letter in board.items() if letter == "kK"[white])


def in_check(board, white):
    return bool(attackers(board, king_of(board, white), not white))


def gain_by_taking(board, square, white):
    own = attackers(board, square, white)
    if not own:
        return 0
    cheapest = min(own, key=lambda at: (TYPES.index(board[at].lower()), at))
    if board[cheapest] in "Kk":
        return 0 if attackers(board, square, not white) else VALUES[board[square].lower()]
    after = dict(board)
    after[square] = after.pop(cheapest)
    return max(0, VALUES[board[square].lower()] - gain_by_taking(after, square, not white))


def move_names(board, white, move):
    origin, to = (ord(move[i]) - ord("a") + 8 * (int(move[i + 1]) - 1) for i in (0, 2))
    after = dict(board)
    piece, victim = after.pop(origin), after.pop(to, None)
    takes_rook = victim == "rR"[white]
    castling = piece in "Kk" and (takes_rook or abs(origin - to) == 2)
    en_passant = piece in "Pp" and victim is None and origin % 8 != to % 8
    if castling:
        home, is_short = origin // 8 * 8, to > origin
        if not takes_rook:
            del after[home + 7 * is_short]
        after |= {home + (6 if is_short else 2): piece, home + (5 if is_short else 3): "rR"[white]}
        see = 0
    else:
        victim = after.pop(origin // 8 * 8 + to % 8) if en_passant else victim
        after[to] = (move[4:].upper() if white else move[4:]) or piece
        gain = VALUES[(victim or "k").lower()] + VALUES[after[to].lower()] - VALUES[piece.lower()]
        see = gain - gain_by_taking(after, to, not white)
    return {
        "from_square": origin,
        "to_square": to,
        "moved": TYPES.index(piece.lower()),
        "capture": victim is not None and not castling,
        "en_passant": en_passant,
        "promotion": len(move) == 5,
        "castling": castling,
        "gives_check": in_check(after, not white),
        "see": see,
    }


@cache
def board_names(fen, move):
    board, white = pieces_of(fen), fen.split()[1] == "w"

    def count(letters, mask=-1):
        return sum(letter in letters and mask >> square & 1 for square, letter in board.items())

    def of_side(is_white):
        case = str.upper if is_white else str.lower
        return lambda letters, mask=-1: count(case(letters), mask)

    return move_names(board, white, move) | {
        "rule50": int(fen.split()[4]),
        "white_to_move": white,
        "pieces": len(board),
        "in_check": in_check(board, white),
        "king": king_of(board, white),
        "count": count,
        "ours": of_side(white),
        "theirs": of_side(not white),
    }


def names_of(fen, move, score, ply, result):
    return (
        FUNCTIONS
        | board_names(fen, move)
        | {"score": score, "ply": ply, "outcome": result / 2 + 0.5}
    )


def entries_in(fen_batches):
    """The arguments for `names_of`."""
    return [
        entry
        for b in fen_batches
        for entry in zip(
            b.fens, b.moves, b.score.tolist(), b.ply.tolist(), b.result.tolist(), strict=True
        )
    ]


@cache
def compiled(text):
    return compile(f"({text}\n)", "expression", "eval")


def evaluate(text, names):
    return eval(compiled(text), names, {})
