"""Records what is missing from the grid: `python -m benchmarks.sizing.record`. Needs Java and idle cores."""

import random
from pathlib import Path

import click
import zstandard

from benchmarks.sizing.catalogue import HEAPS_MIB, HELD_OUT_JOBS, SWEEP_EXECUTORS, SWEEP_JOBS, TUNING_JOBS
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


@click.command()
@data_option
@click.option("--scale", default=1.0, help="TPC-H scale factor.")
@click.option("--repeat", default=0, help="Which repeat of the grid.")
def main(data: Path, scale: float, repeat: int) -> None:
    cells = [(job, 1, heap) for job in TUNING_JOBS + HELD_OUT_JOBS for heap in HEAPS_MIB]
    if scale == 1:  # the sweeps read no tables
        cells += [(job, executors, 512) for job in SWEEP_JOBS for executors in SWEEP_EXECUTORS]
    random.Random(repeat).shuffle(cells)  # so that a slow hour is not taken for a slow size
    for job, executors, heap in cells:
        if not any(FOLDER.glob(f"{job}/sf{scale:g}-{executors}x{heap}m-{repeat}-*")):
            conf = {"spark.executor.instances": str(executors), "spark.executor.memory": f"{heap}m"}
            print(record(FOLDER, job, data, scale, conf, repeat).relative_to(FOLDER))


if __name__ == "__main__":
    main()
