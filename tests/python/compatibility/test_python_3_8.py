"""The client runs on Python 3.8, which Superpoint Transformer's installer makes.

ruff checks its syntax and annotations, and these tests what only fails when it is run.
"""

import ast
import os
import subprocess

import pytest

from support.daemon import REPOSITORY, run

CLIENT = REPOSITORY / "client/python"
PYTHON = os.environ.get("PYTHON_3_8")

# sparsefeed._base.compat has stand-ins for some of these.
NEWER_NAMES = {
    *("Annotated", "Concatenate", "KW_ONLY", "ParamSpec", "Self", "TypeAlias", "TypeGuard"),
    *("cache", "pairwise", "lcm", "recv_fds", "send_fds", "waitstatus_to_exitcode", "pidfd_open"),
}
NEWER_METHODS = {
    *("removeprefix", "removesuffix", "bit_count", "randbytes"),
    *("hardlink_to", "is_relative_to", "with_stem"),
}
NEWER_KEYWORDS = {"zip": "strict", "shutdown": "cancel_futures", "field": "kw_only"}
MODULES = ("dataclasses", "functools", "itertools", "math", "os", "socket", "typing")


def below(node, skipped_fields):
    for field, value in ast.iter_fields(node):
        if field not in skipped_fields:
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, ast.AST):
                    yield child
                    yield from below(child, skipped_fields)


def name_of(node):
    return getattr(node, "id", None) or getattr(node, "attr", "")


def too_new(source):
    """Yields the lines that Python 3.8 parses and cannot run."""
    unevaluated = ("annotation", "returns") if "__future__ import annotations" in source else ()
    nodes = list(below(ast.parse(source, feature_version=(3, 8)), unevaluated))
    imported = {
        alias.name: node.module
        for node in nodes
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    }
    plain_classes = {"dict", "frozenset", "list", "set", "tuple", "type"}
    plain_classes |= {name for name in imported if imported[name].startswith("collections")}
    for node in nodes:
        match node:
            case ast.ImportFrom(module=module, names=names) if module in MODULES:
                is_new = any(alias.name in NEWER_NAMES for alias in names)
            case ast.Attribute(value=owner, attr=name):
                is_new = name in NEWER_METHODS or (
                    name_of(owner) in MODULES and name in NEWER_NAMES
                )
            case ast.Subscript(value=ast.Name(id=name)):
                is_new = name in plain_classes
            case (
                ast.BinOp(op=ast.BitOr(), right=right) | ast.AugAssign(op=ast.BitOr(), value=right)
            ):
                is_new = not name_of(right).isupper()  # anything but a flag may be a dict or a type
            case ast.Call(func=function, keywords=keywords):
                name, given = name_of(function), {keyword.arg for keyword in keywords}
                is_new = NEWER_KEYWORDS.get(name, "") in given
                if name == "dataclass" and imported.get(name) == "dataclasses":
                    is_new = bool(given & {"kw_only", "slots"})
            case _:
                is_new = False
        if is_new:
            yield node.lineno


def test_the_client_uses_nothing_newer():
    modules = [path for path in CLIENT.glob("sparsefeed/**/*.py") if path.name != "compat.py"]
    assert len(modules) > 50
    assert [f"{path}:{line}" for path in modules for line in too_new(path.read_text())] == []


@pytest.mark.parametrize(
    "line",
    [
        "merged = first | second",
        "Row = list[int]",
        "self.rows: list[int] = []",
        "from functools import cache",
        "name.removeprefix('-')",
        "zip(a, b, strict=True)",
        "from dataclasses import dataclass; dataclass(kw_only=True)",
    ],
)
def test_the_check_finds_what_is_newer(line):
    assert list(too_new(line)) == [1]


PROGRAM = """
import pickle, sys, sparsefeed as sf
assert sys.version_info[:2] == (3, 8)
source = sf.Source("games-0.binpack", pawn=208)
assert pickle.loads(pickle.dumps(source)) == source
with sf.local(sys.argv[1]) as client:
    options = dict(features="HalfKAv2_hm", filter=sf.Filter(random_fen_skipping=1), batch_size=64)
    stream = client.positions(source, columns={"late": "ply > 40"}, **options)
    assert len(next(stream).columns["late"]) == 64
    batch = next(client.positions(source, features="Full_Threats+HalfKAv2_hm"))
    assert ((batch.stm_indices >= 0) == (batch.values == 1)).all()
    assert len(next(client.positions(source, resume=stream.state_dict(), **options))) == 64
    pieces = sf.Pieces(max_points=3000, margin=0)
    nags = client.tiles("tile-0.h5", pieces=pieces, collate=True, cyclic=False)
    assert sum(nag[0]["counts"].sum() for nag in nags) == 4000
    assert next(client.tiles("tile-0.h5", sampling=sf.Sampling(per="batch", crops=2, radius=1)))
    assert len(client.load_cluster(["tile-0.h5"] * 2, level=1)[0].to_list()) == 2
    assert client.status() and client.datasets() == {}
    assert "memfd:sparsefeed" in open("/proc/self/maps").read()
"""


@pytest.mark.skipif(not PYTHON, reason="PYTHON_3_8 is not set; it needs the client's dependencies")
def test_it_streams_on_a_real_one(tmp_path):
    run("sample", tmp_path, "--games=200", "--files=1", "--tiles=1", "--tile-points=4000")
    env = os.environ | {"PYTHONPATH": str(CLIENT)}
    subprocess.run([PYTHON, "-c", PROGRAM, tmp_path], env=env, check=True)
