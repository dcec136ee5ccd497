"""docs/order.md in slow Python, for undamaged files. Only decoding is left to `sparsefeed dump`."""

import itertools
import math
import tempfile
from fractions import Fraction
from functools import cache, partial
from typing import NamedTuple

import xxhash

from support.daemon import run
from support.expression_model import evaluate, in_check, names_of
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


def piece_count_chances(rules, convention, seen, balance):
    if balance is not None:
        shares = [each / add_up(balance.target) for each in balance.target]
        return [
            chance(balance.factor * share / (h / sum(seen))) if h else ONE * (share > 0)
            for share, h in zip(shares, seen, strict=True)
        ]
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


def game_hash(fens):
    h = 0
    for fen in fens:
        board = pieces_of(fen)
        sets = ("PNBRQK", "pnbrqk", "Pp", "BQbq", "RQrq")
        masks = [sum(1 << square for square in board if board[square] in each) for each in sets]
        h = key(h, *masks, fen.split()[1] == "b")
    return h


def game_hashes(chunk):
    """For each entry. The tests' chunks hold one chain, or chains of one entry."""
    fens = [entry[0] for entry in decode(chunk)]
    if chunk[40:42] == b"\0\0":
        assert len(chunk) == 8 + 34 * len(fens)
        return [game_hash([fen]) for fen in fens]
    assert int.from_bytes(chunk[40:42], "big") == len(fens) - 1
    return [game_hash(fens)] * len(fens)


def scaled(score, scale):
    if abs(score) >= 31000 or scale == 1:
        return score
    return int(math.copysign(min(int(abs(score) * scale + 0.5), 30999), score))


def weigh(
    chunk, rules, named, release_1, keep, source, games, pawn=208, score_scale=1, fill_score=None
):
    """(weight, piece count, what makes the position) of each entry."""
    weighed, last_real, previous_ply = [], 0, 0
    hashes = game_hashes(chunk) if games else itertools.repeat(None)
    for (fen, move, stored, ply, result), game in zip(decode(chunk), hashes, strict=False):
        rule_scale = score_scale if release_1 else 208 / pawn
        filled = stored == 32002 and fill_score is not None and not release_1
        if filled:
            seen, score = scaled(fill_score, rule_scale / score_scale), fill_score
        else:
            seen, score = scaled(stored, rule_scale), scaled(stored, score_scale)
        judging = named if filled else rules
        placeholder = False
        if "skip_placeholder_zero" in judging or "placeholder_zero" in (keep or ""):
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
            or (games and not games[0] <= game >> 32 < games[1])
        )
        by_result = result_chance(result, seen, ply) if judging.get("wld_filtered") else ONE
        weight = 0 if dropped else both(ply_chance(rules, ply), by_result)
        if weight and keep:
            names = names_of(fen, move, score, ply, result) | {
                "placeholder_zero": placeholder,
                "source": source,
            }
            weight = both(weight, chance(evaluate(keep, names)))
        weighed.append((weight, pieces, (fen, score, result)))
    return weighed


def start_hash(data, is_text=False):
    return xxhash.xxh64_intdigest(data[: 4096 if is_text else 256])


class Source:
    def __init__(self, paths, weight, weigh_chunk, shuffled, part, release_1):
        files = [path.read_bytes() for path in paths]
        files = [
            (xxhash.xxh64_intdigest(data[:65536] + data[-65536:], len(data)), data)
            for data in files
        ]
        if shuffled:
            files.sort(key=lambda file: file[0])
        self.weight, self.blocks, self.length = weight, [], 0
        self.ids = [file_id for file_id, _ in files]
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
            for its_weight, pieces, _ in self.weighed[chunk]:
                self.histogram[pieces] += its_weight


class Stage(NamedTuple):
    number: int = 1
    window: int = 0
    sources: tuple | None = None  # each one's key and first turn


class Order:
    """One stage. `sources` has (paths, weight), and for a source with rules of its own also a dict
    of `filter` and `keep`. `filter` is a dict of the given settings, and `options` one of what
    every Source is given."""

    def __init__(
        self,
        sources,
        *,
        seed=0,
        filter=None,
        keep=None,
        balance=None,
        convention="nnue-2026",
        cyclic=True,
        shuffled=True,
        shuffle_window=2**20,
        part=None,
        split=(1, 0, 0),
        split_by="block",
        epoch=0,
        release_1=False,
        options=None,
        after=None,
    ):
        """`after` is the stage before, and the window with which this one begins."""
        self.seed, self.cyclic, self.shuffled = seed, cyclic, shuffled
        self.epoch = epoch if shuffled and not cyclic else 0
        p = ["train", "val", "test"].index(part or "train")
        hashes = [int(add_up(split[:n]) / add_up(split) * 2**32) for n in (p, p + 1)]
        by_block, by_game = (hashes, None) if split_by == "block" else ([0, 2**32], hashes)
        self.sources = []
        for number, (paths, weight, *own) in enumerate(sources):
            given = {"filter": filter, "keep": keep} | (own[0] if own else {})
            named = given["filter"]
            no_filter = OFF | {"skip_no_score": not release_1}
            rules = no_filter if named is None else DEFAULTS[convention] | named
            weigh_chunk = partial(
                weigh,
                rules=rules,
                named=named or {},
                release_1=release_1,
                keep=given["keep"],
                source=number,
                games=by_game,
                **options or {},
            )
            source = Source(paths, weight, weigh_chunk, shuffled, by_block, release_1)
            source.rules, source.is_own = rules, bool(own)
            self.sources.append(source)

        for s in self.sources:
            pool = [s] if s.is_own else [other for other in self.sources if not other.is_own]
            chances = piece_count_chances(s.rules, convention, pooled_histogram(pool), balance)
            unskipped = ONE // (max(s.rules["random_fen_skipping"], 0) + 1)
            s.by_count = [both(c, unskipped) for c in chances]
        self.stage = self.stage_after(*after) if after else Stage(1, 0, [(n, 0) for n in range(64)])
        self.rates = block_rates(self.sources, shuffle_window)
        if not cyclic:
            left = self.sources[0].count - self.stage.sources[0][1]
            self.count = math.ceil(left / self.rates[0])
            self.rates = [Fraction(left, self.count or 1)]

    def stage_after(self, earlier, window):
        free = list(range(len(earlier.sources)))
        begins = []
        for number, source in enumerate(self.sources):
            in_turn = sorted(free, key=lambda other: (other - number) % len(earlier.sources))
            same = [other for other in in_turn if earlier.sources[other].ids == source.ids]
            if same:
                free.remove(same[0])
                begins.append((earlier.stage.sources[same[0]][0], earlier.turn(same[0], window)))
            else:
                begins.append((64 * earlier.stage.number + number, 0))
        return Stage(earlier.stage.number + 1, window, begins)

    def turn(self, number, w):
        passed = math.floor((w - self.stage.window) * self.rates[number])
        return self.stage.sources[number][1] + passed

    def window(self, w):
        window = []
        for number, source in enumerate(self.sources):
            its_key = self.stage.sources[number][0]
            for turn in range(self.turn(number, w), self.turn(number, w + 1)):
                lap, place = divmod(self.epoch * source.count + turn, source.count)
                if self.shuffled:
                    place = permute(source.count, key(3, self.seed, its_key, lap), place)
                for c, chunk in enumerate(source.blocks[place]):
                    k = key(key(4, self.seed, its_key, lap, place), c)
                    for ordinal, (weight, pieces, entry) in enumerate(source.weighed[chunk]):
                        if draw(k, ordinal) < both(weight, source.by_count[pieces]):
                            window.append(entry)
        if self.shuffled:
            shuffle(window, key(5, self.seed, w + (0 if self.cyclic else self.epoch * self.count)))
        return window

    def __iter__(self):
        first = self.stage.window
        numbers = itertools.count(first) if self.cyclic else range(first, first + self.count)
        return map(self.window, numbers)


def pooled_histogram(sources):
    total = add_up(s.weight for s in sources)
    return [
        sum(
            int(s.histogram[c] * (s.weight / total * 2**48 / sum(s.histogram)))
            for s in sources
            if s.weight
        )
        for c in range(33)
    ]


def block_rates(sources, shuffle_window):
    total = add_up(s.weight for s in sources)
    shares, yields = {}, {}
    for s in (s for s in sources if s.weight):
        kept = sum(h * c for h, c in zip(s.histogram, s.by_count, strict=True)) >> 31
        shares[s] = s.weight / total
        yields[s] = float(kept) / ONE / s.sampled_length * s.length / s.count
    q = {s: shares[s] / yields[s] for s in shares}
    least = 16 * add_up(shares[s] * yields[s] for s in shares)
    longest_pass = max(s.count / q[s] for s in q)
    n = min(max(shuffle_window, least), 16384 / add_up(q.values()), longest_pass)
    return [Fraction(max(1, int(n * q[s] * 2**20 + 0.5)) if s in q else 0, 2**20) for s in sources]


def windows(sources, **settings):
    return iter(Order(sources, **settings))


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
