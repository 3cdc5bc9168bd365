"""Time and memory on a generated 1 GB log and a 10 GB one, each streamed through a fresh process."""

import json
import resource
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from random import Random
from typing import IO, cast

import click

from rightsizer.eventlog.files import File
from rightsizer.eventlog.reader import read_profiles

MEMORY_TARGET_MB = 512
TIME_TARGET = 1.1
"""Times the ratio of the sizes."""
START = 1_800_000_000_000
EXECUTORS = 200


def line(name: str, fields: dict[str, object]) -> bytes:
    return json.dumps({"Event": f"SparkListener{name}", **fields}, separators=(",", ":")).encode() + b"\n"


def task_template() -> bytes:
    """A task's start and end, 4 kB together, with %(name)d for each number that varies."""
    accumulable = {"Name": "internal.metrics.executorRunTime", "Update": 1, "Value": 2, "Internal": True}
    stage = {"Stage ID": "<stage>", "Stage Attempt ID": 0}
    info = {"Task ID": "<task>", "Launch Time": "<launch>", "Executor ID": "@", "Finish Time": "<finish>"}
    end = {
        "Task End Reason": {"Reason": "Success"},
        "Task Info": info | {"Accumulables": [{"ID": n, **accumulable} for n in range(36)]},
        "Task Executor Metrics": {"JVMHeapMemory": "<bytes>", "ProcessTreeJVMRSSMemory": "<bytes>"},
        "Task Metrics": {
            **dict.fromkeys(["Executor Run Time", "Executor CPU Time", "JVM GC Time"], "<ms>"),
            **dict.fromkeys(["Peak Execution Memory", "Disk Bytes Spilled"], "<bytes>"),
            "Shuffle Read Metrics": {"Remote Bytes Read": "<bytes>", "Local Bytes Read": "<bytes>"},
            "Shuffle Write Metrics": {"Shuffle Bytes Written": "<bytes>"},
            "Input Metrics": {"Bytes Read": "<bytes>", "Records Read": "<ms>"},
        },
    }
    text = line("TaskStart", {**stage, "Task Info": info}) + line("TaskEnd", {**stage, **end})
    return text.replace(b'"<', b"%(").replace(b'>"', b")d").replace(b"@", b"%(executor)d")


def events(stages: int, tasks_per_stage: int) -> Iterator[bytes]:
    random, template = Random(0), task_template()
    yield line("ApplicationStart", {"App Name": "generated", "App ID": "app-1", "Timestamp": START})
    for number in range(EXECUTORS):
        added = {"Timestamp": START, "Executor ID": str(number), "Executor Info": {"Total Cores": 4}}
        yield line("ExecutorAdded", added)
    for stage in range(stages):
        now = START + stage * 60_000
        info = {"Stage ID": stage, "Number of Tasks": tasks_per_stage, "Submission Time": now}
        yield line("JobStart", {"Job ID": stage, "Submission Time": now, "Stage IDs": [stage]})
        yield line("StageSubmitted", {"Stage Info": info})
        for task in range(tasks_per_stage):
            ms = int(random.lognormvariate(7, 1))
            numbers = {b"stage": stage, b"task": task, b"executor": task % EXECUTORS, b"ms": ms}
            yield template % (numbers | {b"launch": now, b"finish": now + ms, b"bytes": ms * 4099})
        yield line("StageCompleted", {"Stage Info": info | {"Completion Time": now + 60_000}})
        yield line("JobEnd", {"Job ID": stage, "Job Result": {"Result": "JobSucceeded"}})
    yield line("ApplicationEnd", {"Timestamp": START + stages * 60_000})


class Generated:
    """A stream that makes its log as it is read, and keeps count of the time that takes."""

    def __init__(self, lines: Iterator[bytes]) -> None:
        self._lines, self._ready = lines, b""
        self.size, self.seconds = 0, 0.0

    def read(self, size: int) -> bytes:
        start = time.process_time()
        pieces, length = [self._ready], len(self._ready)
        while length < size and (piece := next(self._lines, b"")):
            pieces.append(piece)
            length += len(piece)
        text = b"".join(pieces)
        data, self._ready = text[:size], text[size:]
        self.size += len(data)
        self.seconds += time.process_time() - start
        return data

    def close(self) -> None:
        pass


def measure(gigabytes: float, tasks_per_stage: int) -> tuple[int, int, float, float]:
    """Bytes, tasks, CPU seconds of reading, and the process's peak MB."""
    tasks = int(gigabytes * 1e9 / len(task_template()))
    stages = max(1, tasks // tasks_per_stage)
    stream = Generated(events(stages, tasks // stages))
    start = time.process_time()
    [profile] = read_profiles([File("generated", int(gigabytes * 1e9), lambda: cast(IO[bytes], stream))])
    seconds = time.process_time() - start - stream.seconds
    if not profile.whole or profile.tasks != tasks // stages * stages:
        raise click.ClickException(f"the log was misread: {profile.tasks} tasks, {profile.damage}")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return stream.size, profile.tasks, seconds, peak / 1e6


@click.command(help=__doc__)
@click.option("--gigabytes", default=10.0, show_default=True, help="The larger log. The other is a tenth.")
@click.option("--tasks-per-stage", default=200, show_default=True)
def main(gigabytes: float, tasks_per_stage: int) -> None:
    # The small log runs before and after the large one, and counts by its mean, in case the machine drifts.
    with ProcessPoolExecutor(1, mp_context=get_context("spawn"), max_tasks_per_child=1) as pool:
        sizes = [gigabytes / 10, gigabytes, gigabytes / 10]
        runs = list(pool.map(measure, sizes, [tasks_per_stage] * 3))
    for size, tasks, seconds, peak_mb in runs:
        print(f"{size / 1e9:5.1f} GB, {tasks:9,} tasks: {seconds:5.2f} s, {peak_mb:.0f} MB of memory")
    before, large, after = runs
    ratio = large[2] / ((before[2] + after[2]) / 2)
    print(f"Ten times the log takes {ratio:.1f} times as long")
    print(f"Targets: {10 * TIME_TARGET:.0f} times, and {MEMORY_TARGET_MB} MB")
    sys.exit(ratio > 10 * TIME_TARGET or large[3] > MEMORY_TARGET_MB)


if __name__ == "__main__":
    main()
