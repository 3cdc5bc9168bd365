"""Records what is missing from the grid: `python -m benchmarks.sizing.record`. Needs Java and idle cores."""

import random
from pathlib import Path

import click
import zstandard

from benchmarks.sizing.catalogue import HEAPS_MIB, HELD_OUT_JOBS, SWEEP_JOBS, TUNING_JOBS
from benchmarks.sizing.recordings import FOLDER
from benchmarks.sizing.spark import run_spark, tpch

data_option = click.option(
    "--data", type=click.Path(path_type=Path), required=True, help="A folder to generate TPC-H tables in."
)


def record(folder: Path, job: str, data: Path, scale: float, conf: dict[str, str], repeat: int) -> Path:
    run = run_spark(job, tpch(data.resolve(), scale), conf)
    size = f"{conf['spark.executor.instances']}x{conf['spark.executor.memory']}"
    path = folder / job / f"sf{scale:g}-{size}-{repeat}-{run.ending}.zstd"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(zstandard.compress(run.log, 12))
    return path


def _larger_failed(job: str, scale: float, heap: int) -> bool:
    """Failures are slow to record, and only the largest heap that fails is worth repeating."""
    failed = (
        FOLDER.glob(f"{job}/sf{scale:g}-1x{larger}m-*-failed.zstd") for larger in HEAPS_MIB if larger > heap
    )
    return any(map(any, failed))


@click.command()
@data_option
@click.option("--scale", default=1.0, help="TPC-H scale factor.")
@click.option("--repeat", default=0, help="Which repeat of the grid.")
@click.option("--sweeps", is_flag=True, help="Record the executor sweeps instead of the heaps.")
def main(data: Path, scale: float, repeat: int, sweeps: bool) -> None:
    cells = [(job, 1, heap) for job in TUNING_JOBS + HELD_OUT_JOBS for heap in HEAPS_MIB]
    if sweeps:
        cells = [(job, executors, 512) for job, counts in SWEEP_JOBS.items() for executors in counts]
    random.Random(repeat).shuffle(cells)  # so that a slow hour is not taken for a slow size
    for job, executors, heap in cells:
        done = any(FOLDER.glob(f"{job}/sf{scale:g}-{executors}x{heap}m-{repeat}-*"))
        if not done and not (repeat and _larger_failed(job, scale, heap)):
            conf = {"spark.executor.instances": str(executors), "spark.executor.memory": f"{heap}m"}
            print(record(FOLDER, job, data, scale, conf, repeat).relative_to(FOLDER), flush=True)


if __name__ == "__main__":
    main()
