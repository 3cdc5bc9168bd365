"""Runs the sizes that the replay ends on, on real Spark: `python -m benchmarks.sizing.live`."""

import tempfile
from pathlib import Path

import click

from benchmarks.sizing.catalogue import CORES, HELD_OUT_JOBS, TUNING_JOBS
from benchmarks.sizing.descent import START, descend
from benchmarks.sizing.loop import pod_price
from benchmarks.sizing.record import data_option, record
from benchmarks.sizing.recordings import ReplayedJob, profile_of, request_of
from benchmarks.sizing.simulator import MIB
from rightsizer.sizing.model import Size


def confirm(job: str, size: Size, conf: dict[str, str], data: Path) -> str:
    with tempfile.TemporaryDirectory() as folder:
        path = record(Path(folder), job, data, 1, conf, 0)
        profile = profile_of(path, path.stem.rpartition("-")[2])
    pod_mib = size.heap_mib + size.overhead_mib
    cost = pod_price(CORES, pod_mib) * (profile.duration_s or 0)
    return (
        f"{profile.failure or profile.outcome} in {profile.duration_s:.1f} s, {cost * 100:.4f} cents, "
        f"RSS {(profile.peak_rss_bytes or 0) // MIB} of {pod_mib} MiB"
    )


@click.command()
@data_option
@click.argument("jobs", nargs=-1, type=click.Choice(TUNING_JOBS + HELD_OUT_JOBS))
def main(data: Path, jobs: tuple[str, ...]) -> None:
    for name in jobs or TUNING_JOBS + HELD_OUT_JOBS:
        job = ReplayedJob(name, level=True)
        descents = {
            "default": descend(job, False),
            "rerunnable": descend(job, True),
        }
        confs = {descent.final: request_of(START).properties | descent.conf for descent in descents.values()}
        for size, conf in confs.items():
            policies = " and ".join(policy for policy, descent in descents.items() if descent.final == size)
            print(
                f"{name:13}{size.heap_mib:5} MiB, {policies}: {confirm(name, size, conf, data)}", flush=True
            )


if __name__ == "__main__":
    main()
