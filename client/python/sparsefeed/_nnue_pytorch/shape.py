"""Refuses a trainer that lacks what the hooks rely on."""

from operator import attrgetter
from typing import Any, NoReturn

from sparsefeed._base.errors import MismatchError


def refuse_trainer(reason: str) -> NoReturn:
    raise MismatchError(
        f"this trainer is not like nnue-pytorch at commit 9f72946: {reason}. Check out that "
        "commit, or see whether the drop-in library fits (sparsefeed nnue-install)"
    )


def require(owner: object, path: str, owner_name: str) -> Any:
    """The attribute at this dotted path."""
    try:
        return attrgetter(path)(owner)
    except AttributeError:
        refuse_trainer(f"it has no {owner_name}.{path}")
