"""Running the offline commands, and files whose positions can be told apart."""

import json
import os

import numpy as np

from support.daemon import FAILING_WRITES, run

BIN = np.dtype(
    [("board", "S32"), ("score", "<i2"), ("move", "<u2"), ("ply", "<u2"), ("rest", "<u2")]
)


def succeed(*arguments, **options):
    result = run(*arguments, **options)
    assert result.returncode == 0, result.stderr
    return result


def refuse(*arguments, **options):
    """What a command that must fail has to say."""
    result = run(*arguments, **options)
    assert result.returncode in {1, 2}, result
    return result.stderr


def inspect(*arguments):
    return json.loads(succeed("inspect", "--json", *arguments).stdout)


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    return json.dumps(value, default=str)


def write_job(folder, name="job", **settings):
    path = folder / f"{name}.toml"
    lines = (f"{key} = {toml(value)}\n" for key, value in ({"to": "bin"} | settings).items())
    path.write_text("".join(lines))
    return path


def export(folder, name="job", **settings):
    """Runs a job, and gives its run folder."""
    succeed("export", write_job(folder, name, **settings))
    return folder / name


def report_of(run_folder):
    return json.loads((run_folder / "report.json").read_text())


def outputs_of(run_folder):
    assert (run_folder / "DONE").exists()
    names = (part["file"] for part in report_of(run_folder)["parts"])
    return {name: (run_folder / name).read_bytes() for name in names}


def read_bin(path):
    return np.fromfile(path, BIN)


def keys_of(records):
    """Of numbered games: a number for each position, which rises through their file."""
    return records["score"].astype(np.int64) * 2**16 + records["ply"]


def failing(**variables):
    """The environment for tests/support/failing_writes.cc."""
    return os.environ | FAILING_WRITES | {k: str(v) for k, v in variables.items()}
