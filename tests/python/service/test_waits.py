"""Who holds a trainer up. The conformance suite has the slow link."""

import sparsefeed
from sparsefeed._streams.waits import Waits
from support.daemon import run, status_of, wait_until
from support.web import metrics_of


def read_until_reported(client, stream):
    def step():
        next(stream)
        (listed,) = status_of(client).open_streams
        return listed.wait_share is not None and listed

    return wait_until(step, 60)


def test_a_slow_server_is_blamed(start_daemon, files):
    daemon = start_daemon(workers=1, http_listen="127.0.0.1:0")
    rare = sparsefeed.Filter(random_fen_skipping=1000)
    with sparsefeed.connect(daemon.address) as client:
        stream = client.fens(files, filter=rare, batch_size=500, shuffle_window=1)
        listed = read_until_reported(client, stream)
        assert (listed.slowest, listed.trainer_waits) == ("server", True)
        (reported,) = (value for name, value in metrics_of(daemon).items() if "waited" in name)
        assert 0.5 < reported <= stream.waited_seconds
        assert "waited" in repr(stream)
        assert "%  " in run("status", daemon.address).stdout


def test_a_trainer_that_finds_its_batches_ready_is_the_slowest(start_daemon, files):
    with sparsefeed.connect(start_daemon().address) as client:
        stream = client.fens(files, batch_size=100, shuffle_window=1)
        listed = read_until_reported(client, stream)
        assert (listed.slowest, listed.trainer_waits) == ("trainer", False)


def test_a_trainer_that_mostly_waits_is_warned_once(caplog):
    now = 0
    waits = Waits(lambda: now)
    for start, end, warnings in ((0, 100, 0), (129, 130, 0), (133, 160, 1), (160, 200, 1)):
        now = start
        waits.begin()
        now = end
        waits.end()
        assert len(caplog.messages) == warnings
    assert "90 % of the last 30 s" in caplog.text
    waits.begin()
    now += 5
    assert waits.due_report() == (105, 73)
    assert waits.due_report() is None
