"""Runs nnue-pytorch's training script in this process, with our streams hooked in."""

from __future__ import annotations

import os
import runpy
import sys
import warnings
from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import Any
from unittest.mock import patch

from sparsefeed._base.errors import DataWarning, Error, InvalidArgumentError, NotFoundError
from sparsefeed._nnue_pytorch import hooks
from sparsefeed._nnue_pytorch.environment import Environment, is_url
from sparsefeed._nnue_pytorch.run import Run, say

_USAGE = """\
usage: sparsefeed-train train.py [ARGUMENT...]
       torchrun ... ddp_launcher.py "$(which sparsefeed-train)" train.py [ARGUMENT...]

Runs an unchanged nnue-pytorch on sparsefeed's streams, with exact resume from its checkpoints.
All arguments are the trainer's. docs/nnue-pytorch.md lists the SPARSEFEED_* variables."""


def main() -> int:
    arguments = sys.argv[1:]
    if arguments in ([], ["-h"], ["--help"]):
        print(_USAGE, file=sys.stdout if arguments else sys.stderr)
        return 0 if arguments else 2
    try:
        script = _take_script(arguments)
        with closing(Run(Environment.read())) as run, _urls_taken_to_exist():
            hooks.install(script.resolve().parent, run)
            _show_data_warnings_as_lines()
            sys.argv = [str(script), *arguments]
            runpy.run_path(str(script), run_name="__main__")
    except Error as error:
        print(f"sparsefeed: error: {error}", file=sys.stderr)
        return 1
    return 0


def _take_script(arguments: list[str]) -> Path:
    """Removes the script from the arguments. ddp_launcher.py puts options in front of it."""
    script = next((argument for argument in arguments if argument.endswith(".py")), None)
    if script is None:
        raise InvalidArgumentError(
            "no argument is a .py file; write sparsefeed-train train.py ARGUMENT..."
        )
    if not Path(script).is_file():
        raise NotFoundError(f"{script}: no such file")
    arguments.remove(script)
    return Path(script)


def _urls_taken_to_exist() -> AbstractContextManager[object]:
    """The script refuses a dataset that is no file here. For a URL, the server has the say."""
    exists = os.path.exists
    return patch(
        "os.path.exists", lambda path: (isinstance(path, str) and is_url(path)) or exists(path)
    )


def _show_data_warnings_as_lines() -> None:
    """Python would add a line of our source to each, which tells the trainer's user nothing."""
    show_others = warnings.showwarning

    def show(message: Warning | str, *details: Any, **more: Any) -> None:
        if isinstance(message, DataWarning):
            say(str(message))
        else:
            show_others(message, *details, **more)

    warnings.showwarning = show
