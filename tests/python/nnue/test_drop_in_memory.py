"""The drop-in libraries and the memory that their server shares with them."""

import textwrap

import pytest

from support.daemon import frozen, memories_of, wait_until

READING = """
from pathlib import Path
def memories():
    return Path("/proc/self/maps").read_text().count("memfd:sparsefeed")
def fetch():
    batch = loader.dll.fetch_next_sparse_batch(stream)
    return batch and int(loader.copy(batch)["score"].sum())
stream = loader.open("HalfKP", ["games.binpack"], 20_000)
scores = [fetch() for _ in range(10)]
"""


@pytest.fixture
def daemon(start_daemon):
    return start_daemon(shared_memory="64MiB")


@pytest.fixture
def reading(trainer, daemon):
    """Starts a trainer that goes on with the script once it has taken some batches."""
    return lambda script: trainer(
        READING + textwrap.dedent(script), SPARSEFEED_ADDRESS=daemon.address, SPARSEFEED_SEED=1
    )


def test_a_finite_stream_gives_up_its_memory_at_its_end(trainer, daemon):
    script = """
        stream = loader.open("HalfKP", ["games.binpack"] * 20, 20_000, cyclic=False)
        while batch := loader.dll.fetch_next_sparse_batch(stream):
            loader.dll.destroy_sparse_batch(batch)
            during = open("/proc/self/maps").read()
        give(["memfd:sparsefeed" in maps for maps in (during, open("/proc/self/maps").read())])
        sys.stdin.readline()
    """
    assert trainer(script, SPARSEFEED_ADDRESS=daemon.address).take() == [True, False]
    wait_until(lambda: memories_of(daemon) == 0)


def test_a_forked_child_has_no_memory_and_does_not_disturb_the_stream(reading):
    rest = "give(scores + [fetch() for _ in range(10)])"
    script = f"""
        if os.fork() == 0:
            loader.dll.destroy_sparse_batch_stream(stream)
            os._exit(memories())
        assert (os.wait()[1], memories()) == (0, 1)
        {rest}
    """
    assert reading(script).result() == reading(rest).result()


def test_a_forked_child_does_not_keep_a_destroyed_stream_open(reading, daemon):
    process = reading("""
        if os.fork() == 0:
            sys.stdin.read()
            os._exit(0)
        loader.dll.destroy_sparse_batch_stream(stream)
        give(memories())
        os.wait()
    """)
    assert process.take() == 0
    wait_until(lambda: memories_of(daemon) == 0)
    assert process.end()[0] == 0


def test_destroying_a_stream_ends_a_fetch_that_waits(reading, daemon):
    process = reading("""
        import threading
        give(memories())
        sys.stdin.readline()
        def fetch_all():
            while batch := loader.dll.fetch_next_sparse_batch(stream):
                loader.dll.destroy_sparse_batch(batch)
        (thread := threading.Thread(target=fetch_all)).start()
        while ") S " not in Path(f"/proc/self/task/{thread.native_id}/stat").read_text():
            pass
        loader.dll.destroy_sparse_batch_stream(stream)
        thread.join()
        give(memories())
    """)
    assert process.take() == 1
    with frozen(daemon.process):
        process.process.stdin.write(b"\n")
        process.process.stdin.flush()
        assert process.take() == 0
