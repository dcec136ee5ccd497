"""Where a run's results go. run_folder.cc does the writing, with the code that `export` uses."""

import json
import platform
import re
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from suite.context import Settings
from suite.processes import BIN, Process
from suite.results import BenchError, Results, from_json, to_json

VERSION = 1


class RunFolder:
    def __init__(
        self,
        path: Path,
        settings: Settings,
        prefixes: Sequence[str],
        labels: Sequence[str],
        *,
        force: bool,
        resume: bool,
    ) -> None:
        values = {
            name: json.dumps(value, default=str, ensure_ascii=False)
            for name, value in asdict(settings).items()
            if value is not None
        }
        config = "".join(f"{name} = {value}\n" for name, value in values.items())
        run = {
            "path": str(path),
            "force": force,
            "continue": resume,
            "config": f"{config}prefixes = {json.dumps(prefixes)}\n",
            "resolved_config": f"{config}labels = {json.dumps(labels, indent=2)}\n",
            "settings": values,
            "processor": _processor(),
        }
        path.parent.mkdir(parents=True, exist_ok=True)
        self._keeper = Process([BIN / "bench_run_folder"])
        status = json.loads(self._keeper.ask(json.dumps(run)))
        self.done: bool = status["done"]
        self.cpu_level: str = status["cpu_level"]
        self.results = read_results(path) if self.done else from_json(status["results"] or [])

    def save(self, *, done: bool = False) -> None:
        self._keeper.ask(json.dumps({"results": to_json(self.results), "done": done}))

    def close(self) -> None:
        self._keeper.close()


def read_results(folder: Path) -> Results:
    path = folder / "report.json"
    try:
        report: dict[str, Any] = json.loads(path.read_text())
        if (report["kind"], report["version"]) == ("bench", VERSION):
            return from_json(report["results"])
    except FileNotFoundError:
        raise BenchError(f"{folder}: no finished run is there") from None
    except (KeyError, TypeError, ValueError):
        pass
    raise BenchError(f"{path}: it is not a benchmark report of version {VERSION}")


def _processor() -> str:
    names = re.findall(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return str(names[0]) if names else platform.machine()
