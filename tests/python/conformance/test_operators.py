"""All clients say who they are and how long they wait, and stay stopped."""

import pytest

import sparsefeed
from support.daemon import run, status_of, wait_until
from support.drivers import ClientError
from support.proxy import Proxy


@pytest.fixture
def watched(start_daemon):
    daemon = start_daemon(shared_memory=0)
    with sparsefeed.connect(daemon.address) as client:
        yield daemon, lambda: status_of(client).open_streams


def test_the_job_label(open_stream, watched, games):
    daemon, streams = watched
    for env in ({"SPARSEFEED_JOB": "é" * 9000, "SLURM_JOB_ID": 7}, {"SLURM_JOB_ID": 7}, {}):
        open_stream(daemon.address, games / "*", env=env)
    own, slurm, program = (stream.job for stream in streams())
    assert (own, slurm) == ("é" * 100, "slurm-7")
    assert "driver" in program


def test_a_slow_link_is_blamed(open_stream, watched, games):
    daemon, streams = watched
    with Proxy(daemon.address, bytes_per_second=3e6) as link:
        stream = open_stream(link.address, games / "*", batch_size=4096)

        def step():
            stream.take(1)
            (listed,) = streams()
            return listed.wait_share is not None and listed.starved_share < 0.2 and listed

        listed = wait_until(step, 60)
    assert listed.wait_share > 0.5
    assert (listed.slowest, listed.trainer_waits) == ("network", True)


def test_a_stopped_stream_does_not_come_back_with_a_new_connection(open_stream, watched, games):
    daemon, streams = watched
    with Proxy(daemon.address) as link:
        stream = open_stream(link.address, games / "*")
        stream.take(1)
        assert run("stop", daemon.address, streams()[0].number).returncode == 0
        link.cut()
        with pytest.raises(ClientError, match="Forbidden: stopped by"):
            stream.take(1000)
    assert streams() == []
