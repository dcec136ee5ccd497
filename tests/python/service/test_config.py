import json
import re

import pytest
import tomllib

import sparsefeed
from support.certificates import Authority
from support.daemon import REPOSITORY, run, status_of


@pytest.fixture
def config(tmp_path):
    """Runs `sparsefeed config` on a file with this text."""

    def check(text, *flags, **variables):
        (tmp_path / "feed.toml").write_text(text)
        env = {f"SPARSEFEED_{name}": str(value) for name, value in variables.items()}
        return run("config", "--config", "feed.toml", *flags, cwd=tmp_path, env=env)

    return check


def settings_in(result):
    assert result.returncode == 0, result.stderr
    return tomllib.loads(result.stdout)


def test_flags_override_variables_which_override_the_file(config, tmp_path):
    text = 'roots = ["."]\nworkers = 3\nmax_streams = 5\nkeepalive = 7\ninsecure = true'
    result = config(
        text, "--workers", 9, "--insecure=false", WORKERS=4, MAX_STREAMS=6, KEEPALIVE=""
    )
    settings = settings_in(result)
    assert [settings[key] for key in ("workers", "max_streams", "keepalive", "insecure")] == [
        9,
        6,
        7,
        False,
    ]
    origins = dict(re.findall(r"(?m)^(\w+) = .*# (.*)", result.stdout))
    assert [origins[key] for key in ("workers", "memory", "max_streams", "keepalive")] == [
        "--workers",
        "default",
        "SPARSEFEED_MAX_STREAMS",
        "feed.toml:4",
    ]
    assert settings_in(config(text, ROOTS=f"/:{tmp_path}"))["roots"] == ["/", str(tmp_path)]
    assert settings_in(config(text, "--root", "/", "--root", tmp_path))["roots"] == [
        "/",
        str(tmp_path),
    ]


def test_none_unsets(config):
    text = 'roots = "."\nmax_streams = 5\nclient_tokens_file = "gone"\nkeepalive = "__none__"'
    settings = settings_in(config(text, "--max-streams", "__none__", CLIENT_TOKENS_FILE="__none__"))
    assert (settings["max_streams"], settings["keepalive"]) == (1024, 30)
    assert settings["client_tokens_file"] == "__none__"


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], "127.0.0.1:7412"),
        (["--listen", "0.0.0.0:7411", "--insecure"], "0.0.0.0:7412"),
        (["--listen", "127.0.0.1:9000"], "__none__"),
        (["--http-listen", "__none__"], "__none__"),
    ],
)
def test_the_http_port_follows_the_default_grpc_port(config, flags, expected):
    assert settings_in(config('roots = "."', *flags))["http_listen"] == expected


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("max_stream = 3", "feed.toml:2: max_stream: unknown key; did you mean max_streams?"),
        ("workers = '4'", 'feed.toml:2: workers: must be an integer, not "4"'),
        ("memory = 512", "feed.toml:2: memory: the memory budget is 512 bytes; give a unit"),
        ("log_format = 'xml'", 'must be one of "text", "json"'),
        ("listen = ", "feed.toml:2: not valid TOML"),
        ("listen = '0.0.0.0:1'", "add --insecure"),
        ("http_listen = '0.0.0.0:1'", "add --insecure"),
        ("server_key_file = 'k'", "needs both server_cert_file and server_key_file"),
        (
            "[datasets.a]\nfile = 'x'",
            "feed.toml:3: datasets.a.file: unknown key; did you mean files?",
        ),
        ("[datasets.a]\nfiles = 'x'\nfilter.wdl_filtered = true", "did you mean wld_filtered?"),
        ("[datasets.a]\nfiles = 'x'\nformat = 'xml'", "feed.toml:4: datasets.a.format: "),
        ("[datasets.a]\ndescription = 'x'", "feed.toml:2: datasets.a: give files"),
        ('[datasets."a\\nb"]\nfiles = "x"', "no control characters"),
    ],
)
def test_what_is_wrong_is_named_even_if_overridden(config, line, message):
    result = config(f'roots = "."\n{line}', WORKERS=2)
    assert result.returncode == 1
    assert message in result.stderr


def test_other_variables_are_ignored_but_a_slip_is_pointed_out(config):
    result = config(
        'roots = "."', PORT="tcp://10.0.0.1:7411", TOKEN_FILE="gone", TLS_CERT_FILE="gone", WORKER=2
    )
    assert result.returncode == 0
    assert (
        result.stderr
        == "sparsefeed: warning: SPARSEFEED_WORKER is ignored; did you mean SPARSEFEED_WORKERS?\n"
    )


@pytest.mark.parametrize("example", ["sparsefeed", "cluster"])
def test_the_examples_are_valid_and_what_is_printed_reads_back(config, tmp_path, example):
    for folder in (tmp_path, tmp_path / "secrets"):
        folder.mkdir(exist_ok=True)
        Authority(folder, "clients-ca").issue("server")
        for name in ("client-tokens", "admin-tokens", "metrics-tokens"):
            (folder / name).write_text(name)
    text = re.sub(r"(?m)^#(?=\S)", "", (REPOSITORY / f"config/{example}.toml").read_text())
    first = config(text, "--root", tmp_path)
    assert settings_in(config(first.stdout)) == settings_in(first)
    assert settings_in(first)["datasets"] == tomllib.loads(text)["datasets"]
    assert "no file matches" in first.stderr
    if example == "sparsefeed":
        assert tomllib.loads(text).keys() == settings_in(first).keys()


def test_a_private_server_ignores_the_environment(tmp_path, monkeypatch):
    for name in (
        "CONFIG",
        "CLIENT_TOKENS_FILE",
        "TOKEN_FILE",
        "TLS_CA_FILE",
        "WORKERS",
        "HTTP_LISTEN",
    ):
        monkeypatch.setenv(f"SPARSEFEED_{name}", "nonsense")
    with sparsefeed.local(tmp_path) as client:
        assert status_of(client).streams == 0


def test_logs_are_json_lines_and_a_flood_is_summed_up(start_daemon):
    daemon = start_daemon(env={"SPARSEFEED_LOG_FORMAT": "json"})
    with sparsefeed.connect(daemon.address) as client:
        with pytest.raises(sparsefeed.InvalidArgumentError):
            client.positions('a"\\\nforged', features="HalfKP")
        for _ in range(300):
            with pytest.raises(sparsefeed.NotFoundError):
                client.describe("gone.h5")
    assert daemon.stop() == 0
    entries = [json.loads(line) for line in daemon.log().splitlines()]
    fields = {"stream", "user", "job"}
    assert all(entry.keys() - fields == {"time", "level", "message"} for entry in entries)
    messages = [entry["message"] for entry in entries]
    assert any('a"\\\\x0aforged' in message for message in messages)
    printed = sum(message.startswith("call ") for message in messages)
    left_out = sum(map(int, re.findall(r"left out (\d+) messages like: call", daemon.log())))
    assert (printed < 200, printed + left_out) == (True, 301)
    assert "stopping" in messages
