"""docs/cluster-order.md in slow Python. It goes item by item, and knows nothing of windows."""

import math
from itertools import count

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


def drawn_points(sample_key, segment, members, n_min, n_max):
    """Those that a segment keeps, in their order."""
    members, s = list(members), len(members)
    k = min(s, max(n_min, math.floor(n_max * math.tanh(s / n_max))))
    for i in range(min(k, s - k)):
        j = i + (mix(key(sample_key, 4, 0, segment) + (i + 1) * G) * (s - i) >> 64)
        members[i], members[j] = members[j], members[i]
    return members[:k] if k <= s - k else members[s - k :]
