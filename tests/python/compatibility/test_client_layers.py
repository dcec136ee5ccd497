"""The client's packages depend on each other in one direction only."""

import re

import pytest

from support.daemon import REPOSITORY

USES = {
    "_base": set(),
    "_connection": {"_base"},
    "_streams": {"_base", "_connection"},
    "_positions": {"_base", "_connection", "_streams"},
    "_clusters": {"_base", "_connection", "_streams"},
    "_trainers": {"_base", "_connection", "_streams"},
    "_spt": {"_base", "_streams", "_clusters", "_client", "_local", "torch"},
    "_nnue_pytorch": {"_base", "_streams", "_positions", "_client", "_local"},
}


@pytest.mark.parametrize("package", USES)
def test_a_package_imports_only_those_below_it(package):
    modules = list((REPOSITORY / "client/python/sparsefeed" / package).glob("*.py"))
    assert modules
    source = "".join(module.read_text() for module in modules)
    imported = set(re.findall(r"(?:from|import) sparsefeed\.?(\w*)", source))
    assert imported <= USES[package] | {package, "v1"}
