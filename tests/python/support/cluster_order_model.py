"""docs/cluster-order.md in slow Python. It goes item by item, and knows nothing of windows."""

import math
from itertools import count

import numpy as np
import xxhash

from support.order_model import G, key, mix, permute


def file_id(path):
    data = path.read_bytes()
    return xxhash.xxh64_intdigest(data[:65536] + data[-65536:], seed=len(data))


def in_part(part, identifier, piece):
    """`part` is a range of hashes."""
    return part is None or key(1, identifier, piece) >> 32 in part


def shuffled(items, k):
    return [items[permute(len(items), k, i)] for i in range(len(items))]


def tiles(paths, seed, source=0, part=None):
    """Yields (path, epoch, sample key)."""
    files = [path for path in sorted(paths, key=file_id) if in_part(part, file_id(path), 0)]
    for epoch in count():
        for number, path in shuffled(list(enumerate(files)), key(6, seed, source, epoch)):
            yield str(path), epoch, key(7, seed, source, epoch, number)


def pieces(counts, seed, source=0):
    """`counts` has each path's number of pieces. Yields (path, epoch, piece)."""
    items = [(path, n) for path in sorted(counts, key=file_id) for n in range(counts[path])]
    for epoch in count():
        for path, number in shuffled(items, key(6, seed, source, epoch)):
            yield str(path), epoch, number


def cut(pos, sizes, max_points, margin, core=None):
    """Yields a tile's pieces as (the segments that count, all segments), both ascending."""
    core = list(range(len(pos))) if core is None else core
    box = [(min(pos[n][a] for n in core), max(pos[n][a] for n in core)) for a in range(3)]

    def points(nodes):
        return sum(sizes[n] for n in nodes)

    def distance(n):
        gaps = [max(low - x, x - high, 0) for x, (low, high) in zip(pos[n], box, strict=True)]
        return gaps[0] * gaps[0] + gaps[1] * gaps[1] + gaps[2] * gaps[2]

    others = sorted(set(range(len(pos))) - set(core), key=lambda n: (distance(n), n))
    around = [n for n in others if distance(n) <= margin * margin]
    if points(core + around) > max_points and len(core) > 1 and points(core) > max_points // 4:
        axis = max(range(3), key=lambda a: box[a][1] - box[a][0])
        row = sorted(core, key=lambda n: (pos[n][axis], n))
        half = next(k for k in count(1) if 2 * points(row[:k]) >= points(row) or k == len(row) - 1)
        yield from cut(pos, sizes, max_points, margin, row[:half])
        yield from cut(pos, sizes, max_points, margin, row[half:])
        return
    while points(core + around) > max_points:
        around.pop()
    yield sorted(core), sorted(core + around)


def clusters(counts, seed, shuffle_files, source=0, part=None):
    """`counts` has each path's number of clusters. Yields (path, epoch, cluster)."""
    files = [
        [(path, n) for n in range(counts[path]) if in_part(part, identifier, n)]
        for identifier, path in sorted((file_id(path), path) for path in counts)
    ]
    files = [file for file in files if file]
    for epoch in count():
        order = shuffled(files, key(6, seed, source, epoch))
        for group, first in enumerate(range(0, len(order), shuffle_files)):
            row = [item for file in order[first : first + shuffle_files] for item in file]
            for path, number in shuffled(row, key(8, seed, source, epoch, group)):
                yield str(path), epoch, number


def mixed(sources, weights):
    whole = [max(1, int(weight / max(weights) * 2**32)) for weight in weights]
    offered = [0] * len(sources)
    while True:
        for source, weight in enumerate(whole):
            t, rest = offered[source], sum(whole[source:])
            offered[source] += 1
            if (t + 1) * weight // rest > t * weight // rest:
                yield next(sources[source])
                break


def first_seed(sample_key, segments):
    """The level-1 node around which a tile's first crop is cut."""
    return permute(segments, key(sample_key, 1, 0), 0)


def sample(sample_key, tiles, crops, radius, fractions, max_nodes):
    """The draws above level 0, for tiles of (level 1's pos, each level-1 node's parent).

    Gives (the tile's number, its segments) for each element.
    """
    elements = []
    for t, (pos, _) in enumerate(tiles):
        for j in range(crops // len(tiles) + (t < crops % len(tiles))):
            seed = pos[permute(len(pos), key(sample_key, 1, t), j % len(pos))]
            squares = [sum((x - s) * (x - s) for x, s in zip(p, seed, strict=True)) for p in pos]
            elements.append((t, [n for n, d in enumerate(squares) if d <= radius * radius]))
        if not crops:
            elements.append((t, list(range(len(pos)))))

    def thin(level, draw, wanted_of):
        def node(t, segment):
            return segment if level == 1 else tiles[t][1][segment]

        nodes = sorted({(e, node(t, n)) for e, (t, own) in enumerate(elements) for n in own})
        wanted, kept = wanted_of(len(nodes)), set()
        for i, each in enumerate(nodes):
            drawn = mix(key(sample_key, draw, level) + (i + 1) * G) * (len(nodes) - i) >> 64
            if drawn < wanted - len(kept):
                kept.add(each)
        for e, (t, own) in enumerate(elements):
            own[:] = [n for n in own if (e, node(t, n)) in kept]

    for level in (2, 1):
        thin(level, 2, lambda total, share=fractions[level - 1]: total - int(share * total))
    for level in (1, 2):
        thin(level, 3, lambda total: min(total, max_nodes))
    return [(t, own) for t, own in elements if own]


def drawn_points(sample_key, segment, members, n_min, n_max, tile=0):
    """Those that a segment keeps, in their order."""
    members, s = list(members), len(members)
    k = min(s, max(n_min, math.floor(n_max * np.float32(math.tanh(np.float32(s / n_max))))))
    for i in range(min(k, s - k)):
        j = i + (mix(key(sample_key, 4, tile, segment) + (i + 1) * G) * (s - i) >> 64)
        members[i], members[j] = members[j], members[i]
    return members[:k] if k <= s - k else members[s - k :]
