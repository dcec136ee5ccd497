"""The same bytes give the same stream, from a folder or from any service."""

import gzip
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

import huggingface_hub
import pytest

import sparsefeed
from support.daemon import REPOSITORY, run
from support.games import CHUNKS, GAMES, stems, take, zstd
from support.remote_files import LARGE, batches, fetched, open_positions, write_all
from support.services import Request, ranged
from support.tiles import digest, take_items, write_tile

KINDS = ["s3", "hub", "web"]
NAMES = ["a b", "c+d", "100%", "e%20f", "échecs ♞", "g&h=i", "j#k", "[old]", "sub/deep/l"]
FILES = {f"{name}.binpack": b"".join(CHUNKS[i::9]) for i, name in enumerate(NAMES)} | {
    "tiny.binpack": stems([1, 2, 3]),
    "packed.binpack.zst": zstd(GAMES),
    "packed.binpack.gz": gzip.compress(b"".join(CHUNKS[::2])),
}


def all_of(service, kind, files, glob="**"):
    return service.patterns(files) if kind == "web" else f"{service.root}/{glob}"


@pytest.mark.parametrize("kind", KINDS)
def test_batches_and_states_are_those_of_a_folder(publish, serve, client, tmp_path, kind):
    local = write_all(tmp_path / "local", FILES) / "**"
    service = publish(kind, FILES)
    remote, files = serve(service).client, all_of(service, kind, FILES)
    with (
        open_positions(client, local, seed=3) as here,
        open_positions(remote, files, seed=3) as there,
    ):
        assert take(here, 20) == take(there, 20)
        states = here.state_dict(), there.state_dict()
        rest = take(here, 5)
    for state in states:
        assert batches(client, local, 5, seed=3, resume=state) == rest
        assert batches(remote, files, 5, seed=3, resume=state) == rest


@pytest.mark.parametrize("kind", KINDS)
def test_each_awkward_name_can_be_typed(publish, serve, cache, kind):
    service = publish(kind, FILES)
    remote = serve(service).client
    for name in FILES:
        typed = quote(name) if kind == "web" and ("%2" in name or "#" in name) else name
        batches(remote, f"{service.root}/{typed}", 1)
    assert sorted(fetched(cache)) == sorted(FILES.values())


@pytest.mark.parametrize("kind", ["s3", "hub"])
def test_patterns_match_as_local_ones_do(publish, serve, client, tmp_path, kind):
    names = ["a1", "a2", "b1", ".hidden", "x/a3", "x/y/a4", "x/.z/a5", "xx/a6", "x y+é/a7"]
    files = {f"{name}.binpack": stems([number]) for number, name in enumerate(names)}
    folder = write_all(tmp_path / "local", files)
    service = publish(kind, files)
    remote = serve(service).client
    patterns = ["*", "a?.binpack", "[ab]1.*", "**", "**/a*", "x*/*", "x/**/**/*4*", "x", "x/", ""]
    for pattern in [*patterns, "x y+é/*", ".h*"]:
        once = {"cyclic": False, "shuffle": False}
        assert batches(remote, f"{service.root}/{pattern}", **once) == batches(
            client, f"{folder}/{pattern}", **once
        ), pattern
    for pattern in ("c*", "none/*", "none.binpack"):
        with pytest.raises(sparsefeed.NotFoundError, match=r"no such file|no file matches"):
            batches(remote, f"{service.root}/{pattern}")


@pytest.mark.parametrize("kind", ["s3", "hub"])
def test_a_listing_of_several_pages_is_whole(publish, serve, kind):
    service = publish(kind, {f"game +{n}.binpack": stems([n]) for n in range(1050)})
    remote = serve(service).client
    (batch,) = open_positions(remote, f"{service.root}/*", cyclic=False, batch_size=2000)
    assert sorted(batch.score.tolist()) == list(range(1050))
    assert any({"cursor", "continuation-token"} & set(asked.query) for asked in service.requests)


@pytest.mark.parametrize("kind", ["s3", "hub"])
def test_a_folder_fetches_only_what_its_stream_takes(publish, serve, cache, kind):
    files = {f"day-{n}.binpack": stems([n]) for n in range(12)}
    service = publish(kind, files | {"README.md": b"about", "log.csv": b"step,loss\n1,2\n"})
    source = sparsefeed.Source(service.root, last=2)
    with pytest.warns(sparsefeed.DataWarning) as warned:
        (batch,) = open_positions(serve(service).client, source, cyclic=False)
    assert sorted(batch.score.tolist()) == [10, 11]
    assert ["README.md" in str(w.message) for w in warned] == [True, False]
    assert len(fetched(cache)) == 3  # with the table, which had to be looked into


@pytest.mark.parametrize("kind", KINDS)
def test_tiles_and_single_calls(publish, serve, client, tmp_path, kind):
    paths = [write_tile(tmp_path / f"tile {n}.h5", n) for n in range(3)]
    files = {path.name: path.read_bytes() for path in paths}
    service = publish(kind, files)
    remote, urls = serve(service).client, all_of(service, kind, files, "*.h5")

    def items(stream):
        with stream:
            return [item[1:] for item in take_items(stream, 7)]

    sampling = sparsefeed.Sampling(crops=1, radius=3)
    assert items(remote.tiles(urls)) == items(client.tiles(paths))
    assert items(remote.tiles(urls, sampling=sampling)) == items(
        client.tiles(paths, sampling=sampling)
    )
    options = {"level": 1, "batch_size": 16}
    assert items(remote.clusters(urls, **options)) == items(client.clusters(paths, **options))

    url, select = f"{service.root}/tile 1.h5", [(1, [3, 5])]
    assert digest(remote.load_nag(url, select=select)) == digest(
        client.load_nag(paths[1], select=select)
    )
    asked = len(service.requests)
    assert digest(remote.load_nag(url)) == digest(client.load_nag(paths[1]))
    assert remote.describe(url).levels == client.describe(paths[1]).levels
    clusters = remote.load_cluster(url, level=1), client.load_cluster(paths[1], level=1)
    assert clusters[0][0].points.tolist() == clusters[1][0].points.tolist()
    assert len(service.requests) == asked


@pytest.mark.parametrize("kind", KINDS)
def test_the_offline_commands_take_any_url(publish, tmp_path, cache, monkeypatch, kind):
    tile = write_tile(tmp_path / "tile.h5", 0)
    files = {"a.binpack.zst": zstd(GAMES), "tile.h5": tile.read_bytes()}
    write_all(tmp_path, files)
    service = publish(kind, files)
    for name, value in service.env.items():
        monkeypatch.setenv(name, value)

    def outputs(place):
        def output_of(*arguments):
            ended = run(*arguments, "--cache-dir", cache)
            assert ended.returncode == 0, ended.stderr
            return ended.stdout.replace(str(place), "")

        games, job = f"{place}/a.binpack.zst", tmp_path / "job.toml"
        job.write_text(f'files = "{games}"\nto = "binpack"\nshuffle = true\n')
        output_of("export", job, "--force")
        assert games in (tmp_path / "job/config.resolved.toml").read_text()
        return (
            json.loads(output_of("inspect", "--json", games, f"{place}/tile.h5")),
            output_of("validate", games, f"{place}/tile.h5"),
            output_of("dump", games),
            output_of("export", games, "--output", "-", "--to", "plain"),
            (tmp_path / "job/all.binpack").read_bytes(),
        )

    assert outputs(service.root) == outputs(tmp_path)
    assert sorted(fetched(cache)) == sorted(files.values())


def test_a_private_server_takes_any_url(publish, client, tmp_path, cache, monkeypatch):
    hub, web = publish("hub", {"a.binpack": GAMES}), publish("web", {"a.binpack": GAMES})
    for name, value in (hub.env | {"SPARSEFEED_CACHE_DIR": str(cache)}).items():
        monkeypatch.setenv(name, value)
    expected = batches(client, write_all(tmp_path, hub.files) / "a.binpack")
    with sparsefeed.local(tmp_path) as private:
        assert batches(private, f"{hub.root}/*.binpack") == expected
        assert batches(private, "a.binpack") == expected
        assert batches(private, Path(hub.root) / "a.binpack") == expected
        with open_positions(private, f"{web.root}/a.binpack?signature=hidden") as stream:
            assert take(stream, 3) == expected
            status = run("status", private.address).stdout
            assert "a.binpack" in status
            assert "hidden" not in f"{status} {stream.state_dict()}"
    assert all(asked.query == {"signature": "hidden"} for asked in web.requests)
    with pytest.raises(sparsefeed.InvalidArgumentError, match="reads any URL"):
        sparsefeed.local(hub.root)


def test_ranks_and_daemons_that_start_together_fetch_once(publish, serve, cache):
    web = publish("web", {"a.binpack": LARGE})
    clients = [serve(web).client for _ in range(2)] * 3
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda client: batches(client, f"{web.root}/a.binpack"), clients))
    assert results == results[:1] * 6
    assert fetched(cache) == [LARGE]
    assert sum(len(request.range) for request in web.transfers()) == len(LARGE)


def test_replicas_do_not_list_for_each_call(publish, serve, client, tmp_path):
    paths = [write_tile(tmp_path / f"{n}.h5", n, (60, 8, 2)) for n in range(3)]
    hub = publish("hub", {path.name: path.read_bytes() for path in paths})
    with sparsefeed.connect([serve(hub).address for _ in range(2)]) as replicas:
        digests = [
            [item[2] for item in take_items(reader.tiles(files), 600)]
            for reader, files in ((replicas, f"{hub.root}/*.h5"), (client, paths))
        ]
    assert digests[0] == digests[1]
    assert sum("/tree/" in request.path for request in hub.requests) <= 3


def test_a_revision_pins_the_files(publish, serve):
    hub = publish("hub", {"a.binpack": stems([1]), "same.binpack": GAMES})
    first = hub.branches["refs/pr/1"] = hub.branches["v/1"] = hub.branches["main"]
    hub.put("a.binpack", stems([2]))
    remote = serve(hub, root="hf://datasets/team").client
    for revision, score in [("", 2), (f"@{first}", 1), ("@refs/pr/1", 1), ("@v%2F1", 1)]:
        for name in ("a.binpack", "a*"):
            (batch,) = open_positions(remote, f"{hub.root}{revision}/{name}", cyclic=False)
            assert batch.score.tolist() == [score]
        batches(remote, f"{hub.root}{revision}/same.binpack")
    assert len(hub.store.transfers()) == 1
    assert batches(remote, "hf://datasets/team/old-name/same*")
    with pytest.raises(sparsefeed.NotFoundError, match="RevisionNotFound"):
        batches(remote, f"{hub.root}@none/a.binpack")


def test_the_hubs_own_client_accepts_the_stand_in(publish, tmp_path):
    files = FILES | {f"many/{n}": b"%d" % n for n in range(1100)}
    hub = publish("hub", files)
    api, repository = huggingface_hub.HfApi(hub.url, hub.TOKEN), {"repo_type": "dataset"}
    assert sorted(api.list_repo_files("team/data", **repository)) == sorted(files)
    assert api.repo_info("team/data", revision="main", **repository).sha == hub.branches["main"]
    for name, contents in FILES.items():
        path = api.hf_hub_download("team/data", name, cache_dir=tmp_path, **repository)
        assert Path(path).read_bytes() == contents
    with pytest.raises(huggingface_hub.errors.EntryNotFoundError):
        api.hf_hub_download("team/data", "none", cache_dir=tmp_path, **repository)
    with pytest.raises(huggingface_hub.errors.RepositoryNotFoundError):
        api.list_repo_files("team/data", token="hf_wrong", **repository)


def test_the_trainers_command_takes_urls(publish, tmp_path, cache):
    hub = publish("hub", {"a.binpack": stems(range(1000))})
    script = REPOSITORY / "tests/python/trainers/nnue_stand_in/train.py"

    def steps(files, out):
        command = [Path(sys.executable).with_name("sparsefeed-train"), script, files, "--out", out]
        env = os.environ | hub.env | {"SPARSEFEED_CACHE_DIR": str(cache)}
        subprocess.run(command, env=env, check=True)
        return json.loads((out / "rank-0.json").read_text())["steps"]

    local = write_all(tmp_path, hub.files) / "a.binpack"
    assert steps(f"{hub.root}/*.binpack", tmp_path / "there") == steps(local, tmp_path / "here")


def test_an_object_with_a_folders_name_does_not_hide_the_folder(publish, serve):
    bucket = publish("s3", {"sub/a.binpack": stems([7])})
    remote = serve(bucket).client
    for typed, contents in (("sub", b""), ("sub/", stems([8]))):
        # MinIO cannot hold both, as S3 can.
        marker = ranged(Request("GET", "", {"range": "bytes=0-0"}), contents, {})
        bucket.fault = lambda request, _, marker=marker: request.path.endswith("/sub") and marker
        (batch,) = open_positions(remote, f"{bucket.root}/{typed}", cyclic=False)
        assert batch.score.tolist() == [7]
