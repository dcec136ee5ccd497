"""docs/order.md in slow Python, for undamaged files. Only decoding is left to `sparsefeed dump`."""

import itertools
import math
import tempfile
from fractions import Fraction
from functools import cache, partial

import xxhash

from support.daemon import run
from support.games import pieces_of, position_of, split_chunks

M64, M32, ONE, G = 2**64 - 1, 2**32 - 1, 2**31, 0x9E3779B97F4A7C15
BLOCK = 2**20

OFF = {
    "filtered": False, "random_fen_skipping": 0, "wld_filtered": False, "early_fen_skipping": -1,
    "soft_early_fen_skipping": 0, "simple_eval_skipping": -1,
    "pc_y0": 0.0, "pc_y1": 0.4, "pc_y2": 1.0, "pc_y3": 1.0, "pc_y4": 0.75,
    "ply_x1": 0.0, "ply_y1": 0.1, "ply_x2": 6.0, "ply_y2": 0.15,
    "ply_x3": 10.0, "ply_y3": 0.25, "ply_x4": 18.0, "ply_y4": 0.75,
    "skip_no_score": False, "skip_placeholder_zero": False, "balance_piece_counts": False,
}  # fmt: skip
DEFAULTS = {"nnue-2025": OFF | {"skip_no_score": True, "balance_piece_counts": True}}
DEFAULTS["nnue-2026"] = DEFAULTS["nnue-2025"] | {
    "filtered": True,
    "wld_filtered": True,
    "soft_early_fen_skipping": 20,
    "skip_placeholder_zero": True,
}


def mix(v):
    v &= M64
    v = (v ^ v >> 30) * 0xBF58476D1CE4E5B9 & M64
    v = (v ^ v >> 27) * 0x94D049BB133111EB & M64
    return v ^ v >> 31


def key(*parts):
    k = 0
    for part in parts:
        k = mix(k + G + part)
    return k


def shuffle(items, k):
    for i in range(1, len(items)):
        j = mix(k + i * G) * (i + 1) >> 64
        items[i], items[j] = items[j], items[i]


def permute(n, k, i):
    h = max(4, ((n - 1).bit_length() + 1) // 2)
    m = 2**h - 1
    while True:
        left, right = i >> h, i & m
        for step in range(8):
            left, right = right, left ^ (key(k, step, right) & m)
        i = left << h | right
        if i < n:
            return i


def draw(k, ordinal):
    x = k + ordinal * 0x9E3779B9 & M32
    x = (x ^ x >> 16) * 0x21F0AAAD & M32
    x ^= k >> 32
    return ((x ^ x >> 15) * 0x735A2D97 & M32) >> 1


def clamp(x, low, high):
    return max(low, min(high, x))


def chance(x):
    return int(clamp(x, 0, 1) * ONE)


def both(a, b):
    return a * b >> 31


def add_up(values):
    """Left to right, which the built-in sum of floats is not."""
    total = 0.0
    for value in values:
        total += value
    return total


@cache
def logistic_table():
    table, power = {}, 1.0
    for s in range(4097):
        table[4096 + s] = chance(1 / (1 + power))
        table[4096 - s] = ONE - table[4096 + s]
        power *= 1.0039138893383475
    return table


def result_chance(result, score, ply):
    m = min(ply, 240) / 64
    a = ((-3.68389304 * m + 30.07065921) * m - 60.52878723) * m + 149.53378557
    b = 1.5 * (((-2.0181857 * m + 15.85685038) * m - 29.83452023) * m + 47.59078827)
    x = clamp(score, -4160, 4160) * (100 / 208)
    win = logistic_table()[clamp(int((a - x) * (256 / b) + 4096.5), 0, 8192)]
    loss = logistic_table()[clamp(int((a + x) * (256 / b) + 4096.5), 0, 8192)]
    return {1: win, -1: loss, 0: ONE - win - loss}[result]


def ply_chance(rules, ply):
    n = rules["soft_early_fen_skipping"]
    if ply >= n:
        return ONE
    points = [(rules[f"ply_x{i}"], rules[f"ply_y{i}"]) for i in (1, 2, 3, 4)]
    points = sorted([*points, (n, 1)], key=lambda point: point[0])
    after = next(i for i, (x, _) in enumerate(points) if x > ply)
    (x0, y0), (x1, y1) = points[after - 1], points[after]
    return chance(y1 if after == 0 else y0 + (y1 - y0) * ((ply - x0) / (x1 - x0)))


def target(rules, convention, c):
    if convention == "nnue-2025":
        return 2 - (c - 16) ** 2 / 256
    y = [rules[f"pc_y{i}"] for i in range(5)]
    s = [y[1] - y[0], *((y[i + 1] - y[i - 1]) / 2 for i in (1, 2, 3)), y[4] - y[3]]
    i = min(c // 8, 3)
    t = (c - 8 * i) / 8
    u = 1 - t
    value = (1 + 2 * t) * u * u * y[i] + t * u * u * s[i] + (1 + 2 * u) * t * t * y[i + 1]
    value -= u * t * t * s[i + 1]
    return value if value >= 1e-30 else 0


def piece_count_chances(rules, convention, seen):
    if not rules["balance_piece_counts"]:
        return [ONE] * 33
    targets = [target(rules, convention, c) for c in range(33)]
    targets = targets if any(targets) else [1] * 33
    r = {c: targets[c] / seen[c] for c in range(33) if targets[c] and seen[c]}
    f = 0.1 if convention == "nnue-2025" else 0.025
    return [
        chance(f * (r[c] / min(r.values()))) if c in r else ONE * (targets[c] > 0)
        for c in range(33)
    ]


def in_check(board, white):
    king = next(square for square, letter in board.items() if letter == "kK"[white])

    def enemy_along(files, ranks, steps):
        for n in range(1, steps + 1):
            file, rank = king % 8 + n * files, king // 8 + n * ranks
            if not (0 <= file < 8 and 0 <= rank < 8):
                break
            if letter := board.get(8 * rank + file):
                return letter.lower() if letter.isupper() != white else "-"
        return "-"

    for files, ranks in itertools.product(range(-2, 3), repeat=2):
        near, far = {1: ("k", "rq"), 2: ("k", "bq"), 5: ("n", "")}.get(
            files**2 + ranks**2, ("", "")
        )
        if abs(files) == 1 and ranks == (1 if white else -1):
            near += "p"
        if enemy_along(files, ranks, 1) in near or enemy_along(files, ranks, 7) in far:
            return True
    return False


@cache
def board_facts(fen, move):
    board, white = pieces_of(fen), fen.split()[1] == "w"
    victim = board.get(ord(move[2]) - ord("a") + 8 * (int(move[3]) - 1))
    values = dict(zip("pnbrqk", (208, 781, 825, 1276, 2538, 0), strict=True))
    balance = sum(values[c.lower()] * (1 if c.isupper() else -1) for c in board.values())
    loud = (victim is not None and victim.isupper() != white) or in_check(board, white)
    return len(board), loud, abs(balance)


@cache
def decode(chunk):
    with tempfile.NamedTemporaryFile() as file:
        file.write(chunk)
        file.flush()
        lines = [line.split("\t") for line in run("dump", file.name).stdout.splitlines()]
    return [
        (fen, move, int(score), int(ply), int(result)) for fen, move, score, ply, result in lines
    ]


def scaled(score, scale):
    if abs(score) >= 31000 or scale == 1:
        return score
    return int(math.copysign(min(int(abs(score) * scale + 0.5), 30999), score))


def weigh(chunk, rules, named, release_1, pawn=208, score_scale=1, fill_score=None):
    """(weight, piece count, what makes the position) of each entry."""
    weighed, last_real, previous_ply = [], 0, 0
    for fen, move, stored, ply, result in decode(chunk):
        rule_scale = score_scale if release_1 else 208 / pawn
        filled = stored == 32002 and fill_score is not None and not release_1
        if filled:
            seen, score = scaled(fill_score, rule_scale / score_scale), fill_score
        else:
            seen, score = scaled(stored, rule_scale), scaled(stored, score_scale)
        judging = named if filled else rules
        placeholder = False
        if "skip_placeholder_zero" in judging:
            placeholder = seen == 0 and result != 0 and ply > previous_ply and abs(last_real) > 100
            if seen != 32002 and not placeholder:
                last_real = seen
        previous_ply = ply
        pieces, loud, balance = board_facts(fen, move)
        dropped = (
            (rules["skip_no_score"] and score == 32002)
            or (rules["skip_placeholder_zero"] and placeholder)
            or (rules["filtered"] and loud)
            or balance < rules["simple_eval_skipping"]
            or ply <= rules["early_fen_skipping"]
        )
        by_result = result_chance(result, seen, ply) if judging.get("wld_filtered") else ONE
        weighed.append(
            (
                0 if dropped else both(ply_chance(rules, ply), by_result),
                pieces,
                (fen, score, result),
            )
        )
    return weighed


def start_hash(data, is_text=False):
    return xxhash.xxh64_intdigest(data[: 4096 if is_text else 256])


class Source:
    def __init__(self, paths, share, weigh_chunk, shuffled, part, release_1):
        files = [path.read_bytes() for path in paths]
        files = [
            (xxhash.xxh64_intdigest(data[:65536] + data[-65536:], len(data)), data)
            for data in files
        ]
        if shuffled:
            files.sort(key=lambda file: file[0])
        self.share, self.blocks, self.length = share, [], 0
        for file_id, data in files:
            chunks = split_chunks(data)
            starts = list(itertools.accumulate(map(len, chunks), initial=0))
            part_key = file_id if release_1 else start_hash(data)
            for j in range(-(-len(data) // BLOCK)):
                if part[0] <= key(1, part_key, j) >> 32 < part[1]:
                    self.blocks.append(
                        [c for c, start in zip(chunks, starts, strict=False) if start // BLOCK == j]
                    )
                    self.length += len(data[j * BLOCK : (j + 1) * BLOCK])
        self.count = len(self.blocks)
        self.weighed = {chunk: weigh_chunk(chunk) for block in self.blocks for chunk in block}

        places = [
            0,
            *(1 + permute(self.count - 1, key(2), i) for i in range(min(self.count, 64) - 1)),
        ]
        sample = [chunk for place in places for chunk in self.blocks[place]]
        self.sampled_length = sum(map(len, sample))
        self.histogram = [0] * 33
        for chunk in sample:
            for weight, pieces, _ in self.weighed[chunk]:
                self.histogram[pieces] += weight


def windows(
    sources,
    *,
    seed=0,
    filter=None,
    convention="nnue-2026",
    cyclic=True,
    shuffled=True,
    shuffle_window=2**20,
    part=None,
    split=(1, 0, 0),
    epoch=0,
    release_1=False,
    options=None,
):
    """`sources` is a list of (paths, weight), `filter` a dict of the given settings, and `options`
    one of what every Source is given."""
    no_filter = OFF | {"skip_no_score": not release_1}
    rules = no_filter if filter is None else DEFAULTS[convention] | filter
    weigh_chunk = partial(
        weigh, rules=rules, named=filter or {}, release_1=release_1, **options or {}
    )
    p = ["train", "val", "test"].index(part or "train")
    hashes = [int(add_up(split[:n]) / add_up(split) * 2**32) for n in (p, p + 1)]
    total = add_up(weight for _, weight in sources)
    sources = [
        Source(paths, weight / total, weigh_chunk, shuffled, hashes, release_1)
        for paths, weight in sources
    ]

    seen = [
        sum(int(s.histogram[c] * (s.share * 2**48 / sum(s.histogram))) for s in sources)
        for c in range(33)
    ]
    unskipped = ONE // (max(rules["random_fen_skipping"], 0) + 1)
    by_count = [both(c, unskipped) for c in piece_count_chances(rules, convention, seen)]
    yields = []
    for s in sources:
        kept = sum(h * c for h, c in zip(s.histogram, by_count, strict=True)) >> 31
        yields.append(float(kept) / ONE / s.sampled_length * s.length / s.count)
    q = [s.share / each for s, each in zip(sources, yields, strict=True)]
    least = 16 * add_up(s.share * each for s, each in zip(sources, yields, strict=True))
    longest_pass = max(s.count / each for s, each in zip(sources, q, strict=True))
    n = min(max(shuffle_window, least), 16384 / add_up(q), longest_pass)
    rates = [Fraction(max(1, int(n * each * 2**20 + 0.5)), 2**20) for each in q]
    numbers = itertools.count()
    if not cyclic:
        count = math.ceil(sources[0].count / rates[0])
        first = epoch * count if shuffled else 0
        numbers = range(first, first + count)
        rates = [Fraction(sources[0].count, count)]

    for w in numbers:
        window = []
        for number, (source, b) in enumerate(zip(sources, rates, strict=True)):
            for turn in range(math.floor(w * b), math.floor((w + 1) * b)):
                lap, place = divmod(turn, source.count)
                if shuffled:
                    place = permute(source.count, key(3, seed, number, lap), place)
                for c, chunk in enumerate(source.blocks[place]):
                    k = key(key(4, seed, number, lap, place), c)
                    for ordinal, (weight, pieces, entry) in enumerate(source.weighed[chunk]):
                        if draw(k, ordinal) < both(weight, by_count[pieces]):
                            window.append(entry)
        if shuffled:
            shuffle(window, key(5, seed, w))
        yield window


def positions(sources, **settings):
    return (position_of(*entry) for window in windows(sources, **settings) for entry in window)


def batches(finite_windows, rank, world_size, batch_size, even=None, drop_last=False):
    """One rank's, as lists of items."""
    items = [item for window in finite_windows for item in window]
    starts = list(itertools.accumulate(map(len, finite_windows), initial=0))
    whole, at = batch_size * world_size, 0
    while n := len(items) - at:
        m = min(n, whole)
        if (
            even == "spread"
            and not drop_last
            and max(whole + 1, 2 * world_size) <= n < whole + world_size
        ):
            m = n - world_size
        q, k = divmod(m, world_size)
        if drop_last and (q + (k > 0) < batch_size if even == "pad" else m < whole):
            return
        if even == "pad":
            share = items[at + rank * q + min(rank, k) : at + (rank + 1) * q + min(rank + 1, k)]
            rest = items[max(start for start in starts if start <= at) :]
            yield [*share, rest[(rank - k) % len(rest)]] if 0 < k <= rank else share
        else:
            yield items[at + rank * m // world_size : at + (rank + 1) * m // world_size]
        at += m
