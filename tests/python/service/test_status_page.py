import re
import shutil
import socket
import threading
from contextlib import suppress

import pytest
from playwright.sync_api import expect, sync_playwright

import sparsefeed
from support.daemon import status_of
from support.games import CHUNKS, GAMES

NAME = "<img src=x onerror=alert(1)></h2><script>alert(2)</script>"


@pytest.fixture
def page():
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("chromium is not installed")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-gpu", "--disable-quic"]
        )
        yield browser.new_page(http_credentials={"username": "", "password": "s3cret"})
        browser.close()


def test_the_page_shows_live_streams_and_names_stay_text(page, start_daemon, files, tmp_path):
    (tmp_path / "<b>cut").write_bytes(GAMES + CHUNKS[0][:-1])
    (tmp_path / "tokens").write_text("s3cret")
    (tmp_path / "feed.toml").write_text(f"""
        client_tokens_file = "tokens"
        [datasets."{NAME}"]
        description = "<i>slanted</i>"
        files = "{files}"
        filter = {{ random_fen_skipping = 3 }}
        keep = "0<see or ply>40"
    """)
    daemon = start_daemon(config=tmp_path / "feed.toml", http_listen="127.0.0.1:0", workers=1)
    trouble, requests = [], []
    for event in ("dialog", "pageerror", "console"):
        page.on(event, lambda what: trouble.append(what))  # noqa: PLW0108 - it sets an attribute on it
    page.on("request", lambda request: requests.append(request.url))
    page.goto(daemon.url)
    expect(page.get_by_role("status")).to_have_text("No stream is open")

    def read_at_full_speed(stream):
        with suppress(sparsefeed.Error):
            for _ in stream:
                pass

    with sparsefeed.connect(daemon.address, token="s3cret") as client:
        with pytest.warns(sparsefeed.DamageWarning):
            list(client.fens(tmp_path / "<b>cut", cyclic=False))
        columns = {"<i>": "ply<pieces"}
        paused = client.positions(
            NAME, features="HalfKP", columns=columns, shuffle_window=1, seed=0
        )
        next(paused)
        rare = sparsefeed.Filter(random_fen_skipping=1000)
        hungry = client.fens(files, filter=rare, batch_size=100, shuffle_window=1)
        threading.Thread(target=read_at_full_speed, args=[hungry], daemon=True).start()

        fed = page.locator("article", has=page.get_by_role("heading", name=NAME))
        starved = page.locator("article", has_text=str(files))
        expect(fed).to_contain_text("The server waits for the trainer")
        expect(starved).to_contain_text("The trainer waits for the server")
        expect(page.get_by_role("status")).to_have_text("1 trainer waiting for data")
        expect(starved.locator("polyline")).to_have_attribute("points", re.compile(r"\S+ \S+"))
        for chart in ("piece_count", "ply", "score", "result"):
            expect(fed.get_by_role("img", name=chart)).to_be_visible()

        shares = {
            rule: float(share)
            for rule, share in re.findall(r"(.+)\s+([\d.]+) %", fed.locator(".rules").inner_text())
        }
        assert sum(shares.values()) == pytest.approx(100, abs=0.1)
        assert shares["filtered"] > 0
        assert shares["keep: 0 < see or ply > 40"] > 0
        lines = ["keep: 0 < see or ply > 40", "column <i>: ply < pieces"]
        expect(fed.locator(".expression")).to_have_text(lines)
        assert shares["random_fen_skipping"] > 0
        once = sum(map(len, client.fens(NAME, cyclic=False)))
        assert shares["delivered"] == pytest.approx(100 * once / (40 * 7506), rel=0.15)

    expect(page.locator("#damaged")).to_contain_text("<b>cut: the chunk at byte")
    expect(page.locator("#datasets")).to_contain_text(NAME + "<i>slanted</i>")
    for title in ("Worker load", "Memory", "Cache hits"):
        expect(page.locator("#totals")).to_contain_text(title)
    expect(fed.first).to_contain_text("Ended")
    assert page.locator("main :is(img, script, i), #damaged b").count() == 0
    assert trouble == []
    assert all(url.startswith(daemon.url) for url in requests)
    daemon.stop()
    expect(page.get_by_role("status")).to_contain_text("No answer")


def test_fifty_streams_are_a_table_that_sorts(page, start_daemon, files, tmp_path):
    (tmp_path / "tokens").write_text("s3cret # alice\nother # <i>bob")
    daemon = start_daemon(
        client_tokens_file=tmp_path / "tokens", http_listen="127.0.0.1:0", idle_after=3600
    )
    with (
        sparsefeed.connect(daemon.address, token="s3cret", job="sweep") as alice,
        sparsefeed.connect(daemon.address, token="other", job="<i>hog") as bob,
    ):
        options = {"shuffle_window": 1, "prefetch": 1}
        streams = [
            alice.fens(files, rank=rank, world_size=49, batch_size=500, **options)
            for rank in range(49)
        ]
        streams.append(bob.fens(files, seed=1, **options))
        hog = status_of(bob).open_streams[-1].number
        page.goto(daemon.url)
        expect(page.get_by_role("heading", level=1)).to_contain_text(socket.gethostname())
        rows = page.locator("#table tbody tr")
        expect(rows).to_have_count(50)
        expect(rows.first).to_contain_text("alicesweep")

        heading = page.get_by_role("button", name="Reserved")
        heading.click()
        expect(rows.first).to_contain_text("<i>bob<i>hog")
        page.wait_for_event("response")
        expect(heading).to_be_focused()
        page.keyboard.press("Enter")
        expect(rows.last).to_contain_text("<i>bob")
        expect(page.locator("th[aria-sort=ascending]")).to_have_text("Reserved")

        rows.last.get_by_role("button").click()
        expect(page.locator("article")).to_contain_text([f"stream {hog} · <i>bob · <i>hog"])
        expect(page.locator("article")).to_have_count(1)
        parts = page.get_by_role("img", name="reserved").locator("rect")
        expect(parts).to_have_count(2)
        assert {part.text_content().split()[0] for part in parts.all()} == {"alice", "<i>bob"}
        assert page.locator("main i").count() == 0
