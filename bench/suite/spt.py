"""From file to the model's input for S3DIS: Superpoint Transformer's own path, and ours."""

from contextlib import closing
from pathlib import Path

from suite.context import Context
from suite.processes import REPOSITORY, Process, serve, wait_for_rest
from suite.results import Figure, Result, ratios

SIDES = {"1M": 5, "6M": 12}  # in rooms of 41,568 points
# Samples vary in size. That decides our cost, and hardly that of its own path.
OWN_STEPS, SERVED_STEPS = 2, 16


def compare(context: Context, size: str) -> Result:
    folder = context.scratch / f"spt-{size}"
    _write_areas(context, folder / "s3dis", SIDES[size])
    overrides = (
        *("experiment=semantic/s3dis", f"paths.data_dir={folder}", "+datamodule.custom_hash=h"),
        *("datamodule.in_memory=False", "datamodule.dataloader.num_workers=0"),
        *(
            "datamodule.dataloader.persistent_workers=False",
            "datamodule.dataloader.pin_memory=False",
        ),
    )
    target = "datamodule._target_=sparsefeed.spt.S3DISDataModule"
    with (
        serve(folder, tcp=False) as server,
        closing(_driver(context, "feed", *overrides)) as own,
        closing(_driver(context, "feed", *overrides, target, address=server.address)) as served,
    ):
        # The two take turns, so that a slow spell of the machine hits both.
        rounds = [
            (*_cost(OWN_STEPS, own), *_cost(SERVED_STEPS, served, server))
            for _ in range(context.settings.rounds + 1)
        ]
        own_points, theirs, points, trainer, serving = map(list, zip(*rounds[1:], strict=True))
        ours = [a + b for a, b in zip(trainer, serving, strict=True)]
        return Result(
            [
                Figure("its own path", "CPU ms", theirs),
                Figure("trainer", "CPU ms", trainer),
                Figure("server", "CPU ms", serving),
                Figure("gain", "times", ratios(theirs, ours)),
                Figure("its own peak", "MiB", [own.peak_mib()]),
                Figure("trainer's peak", "MiB", [served.peak_mib()]),
                Figure("its own sample", "points", own_points),
                Figure("sample", "points", points),
            ]
        )


def _cost(steps: int, driver: Process, *helpers: Process) -> list[float]:
    """A step's points, and its CPU milliseconds in each process."""
    processes = [driver, *helpers]
    before = [process.cpu_seconds() for process in processes]
    points = float(driver.ask(str(steps)))
    wait_for_rest(processes)
    spent = (each.cpu_seconds() - start for each, start in zip(processes, before, strict=True))
    return [points, *(1000 * seconds / steps for seconds in spent)]


def _driver(context: Context, job: str, *arguments: str, address: str = "") -> Process:
    settings = context.settings
    command = [settings.spt_python, "-m", "suite.spt_driver", job, str(settings.spt), *arguments]
    paths = f"{REPOSITORY}/bench:{REPOSITORY}/client/python"
    return Process(
        command, {"PYTHONPATH": paths, "OMP_NUM_THREADS": "1", "SPARSEFEED_ADDRESS": address}
    )


def _write_areas(context: Context, dataset: Path, side: int) -> None:
    """One scene under each area's name, and the raw files that its own dataset looks for."""
    scene = dataset / "scene.h5"
    with closing(_driver(context, "write", str(scene), str(side))) as writer:
        writer.read_line()
    for number in range(1, 7):
        area = f"Area_{number}"
        tiles = dataset / "processed" / ("test" if number == 5 else "train") / "h"
        raw = dataset / "raw" / area
        for folder in (tiles, raw):
            folder.mkdir(parents=True, exist_ok=True)
        (tiles / f"{area}.h5").hardlink_to(scene)
        (raw / f"{area}_alignmentAngle.txt").touch()
