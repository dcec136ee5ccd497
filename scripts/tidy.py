"""Runs clang-tidy on a built tree, skipping files that have passed with the very same inputs.

A full run takes many minutes. Passes are remembered in the user's cache folder, by a hash of the
tool, its settings, the compile command and every file that the compiler read.
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

TIDY = [
    "clang-tidy-22",  # the first in Debian that skips system headers, which were most of the time
    "--quiet",
    "--extra-arg=-Wno-unknown-warning-option",
    "--extra-arg=-Wno-error",
]
GCC_ONLY = ("-fsched", "-mmemset-strategy=", "-mtune-ctrl=")
ROOT = Path(__file__).resolve().parents[1]
PASSES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "sparsefeed", "tidy")


@cache
def digest_of(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def inputs_by_source(build: Path) -> dict[Path, list[Path]]:
    """From ninja's record of each compile, in which the source comes first."""
    record = subprocess.check_output(["ninja", "-C", build, "-t", "deps"], text=True)
    lists = (
        [build / line.strip() for line in block.splitlines()[1:]] for block in record.split("\n\n")
    )
    return {paths[0].resolve(): paths for paths in lists if paths}


def main(build: Path) -> int:
    version = subprocess.check_output([TIDY[0], "--version"], text=True).splitlines()[0]
    inputs = inputs_by_source(build)
    PASSES.mkdir(parents=True, exist_ok=True)

    def passes(compile_command: dict[str, str]) -> bool:
        source = Path(compile_command["file"]).resolve()
        command = compile_command["command"].replace(str(ROOT), "")
        key = hashlib.sha256(repr((version, TIDY, command)).encode())
        for path in [ROOT / ".clang-tidy", *inputs[source]]:
            key.update(digest_of(path))
        stamp = PASSES / key.hexdigest()
        if not stamp.exists():
            words = shlex.split(compile_command["command"])
            flags = [word for word in words[1 : words.index("-o")] if not word.startswith(GCC_ONLY)]
            result = subprocess.run(
                [*TIDY, source, "--", *flags],
                cwd=build,
                capture_output=True,
                text=True,
                check=False,
            )
            if result.returncode != 0:
                print(result.stdout or result.stderr, flush=True)
                return False
            stamp.touch()
        return True

    commands = json.loads((build / "compile_commands.json").read_text())
    written = [
        command for command in commands if build not in Path(command["file"]).resolve().parents
    ]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = list(pool.map(passes, written)).count(False)
    print(f"clang-tidy: {len(written)} files, {failures} with findings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()))
