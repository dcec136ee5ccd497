"""The manual's links lead somewhere, and its programs run."""

import re
import shlex

import pytest
import torch

import sparsefeed
from support.daemon import REPOSITORY, run

PAGES = [*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md")]
GENERATED = {"__pycache__", "build", "target"}
SOURCE_FOLDERS = ("bench", "client", "config", "docker", "packaging", "proto", "server", "src")


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_every_link_leads_to_a_file_and_to_one_heading():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchors_of(target).count(anchor) != 1):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_source_names_only_pages_that_exist():
    files = [path for folder in SOURCE_FOLDERS for path in (REPOSITORY / folder).rglob("*")]
    missing = {
        f"{file.relative_to(REPOSITORY)}: {page}"
        for file in files
        if file.is_file() and not GENERATED & {*file.relative_to(REPOSITORY).parts}
        for page in re.findall(r"docs/[\w-]+\.md", file.read_text(errors="replace"))
        if not (REPOSITORY / page).exists()
    }
    assert missing == set()


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)", (REPOSITORY / "README.md").read_text()))
    assert listed == {page.name for page in REPOSITORY.glob("docs/*.md")}


def test_the_tour_runs(tmp_path, monkeypatch):
    tour = (REPOSITORY / "docs/tour.md").read_text()
    monkeypatch.chdir(tmp_path)
    run(
        *shlex.split(re.search(r"^sparsefeed (sample .*)", tour, re.MULTILINE)[1])
    ).check_returncode()
    names = {}
    exec("".join(re.findall(r"```python\n(.*?)```", tour, re.DOTALL)), names)
    assert names["epoch"] == 1
    assert len(names["score"]) > 0


def test_the_page_on_a_net_of_ones_own_trains_one(tmp_path, monkeypatch):
    page = (REPOSITORY / "docs/own-net.md").read_text()
    (code,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert len(code.splitlines()) < 60
    monkeypatch.chdir(tmp_path)
    run(*shlex.split(re.search(r"`sparsefeed (sample .*?)`", page)[1])).check_returncode()
    names = {}
    torch.manual_seed(0)
    exec(code, names)
    assert max(names["losses"][-10:]) < names["losses"][0] / 3
    assert sparsefeed.load_features("net.features") == names["features"]


@pytest.mark.filterwarnings("ignore::sparsefeed.DataWarning")
def test_the_page_on_long_runs_runs(tmp_path, monkeypatch):
    page = (REPOSITORY / "docs/long-runs.md").read_text()
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bullet.toml").write_text(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1])
    for command in re.findall(r"`sparsefeed ((?:sample|export) .*?)`", page):
        run(*shlex.split(command)).check_returncode()
    names = {}
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    names["client"].close()
    assert names["state"]["settings"]["stage"].startswith("3 ")
    pawn, knight, _, rook, queen = names["values"]
    assert 0 < pawn < knight < rook < queen
    for name in re.findall(r"`(bullet/\w+\.\w+)`", page):
        assert (tmp_path / name).stat().st_size > 0
