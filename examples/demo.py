"""Streams the sample data in a folder and prints the rates. It needs no torch."""

import sys
import time
from functools import partial
from itertools import islice

import sparsefeed


def stream_positions(client: sparsefeed.Client) -> None:
    open_stream = partial(
        client.positions,
        "*.binpack",
        features="Full_Threats+PP_3Wide+HalfKAv2_hm",
        filter=sparsefeed.Filter(),
        seed=1,
    )
    with open_stream() as stream:
        batch = next(stream)
        print(f"\n{batch}")
        print(f"  white_indices {batch.white_indices.shape}: {batch.white_indices[0, :6]}...")
        print(f"  {batch.nbytes // len(batch)} bytes a position sent, {8 * batch.width} if padded")

        start = time.perf_counter()
        positions = sum(len(batch) for batch in islice(stream, 100))
        print(f"  {positions / (time.perf_counter() - start):,.0f} filtered positions a second")

        state = stream.state_dict()
        expected = next(stream)
    with open_stream(resume=state) as stream:
        same = (next(stream).white_indices == expected.white_indices).all()
    print(f"  a resumed stream gives the same next batch: {same}")


def stream_tiles(client: sparsefeed.Client) -> None:
    sampling = sparsefeed.Sampling(node_size=True, crops=4, radius=7, points=(32, 128))
    with client.tiles("*.h5", sampling=sampling, collate=True, seed=1) as stream:
        print(f"\n{next(stream)}")
        start = time.perf_counter()
        points = sum(nag[0].num_nodes for nag in islice(stream, 100))
        print(f"  {points / (time.perf_counter() - start):,.0f} cropped points a second")


def main(folder: str) -> None:
    with sparsefeed.local(folder) as client:
        for status in client.status().values():
            print(
                f"sparsefeed {status.version}: {status.workers} workers, {status.cpu_level} kernels"
            )
        stream_positions(client)
        stream_tiles(client)


if __name__ == "__main__":
    main(sys.argv[1])
