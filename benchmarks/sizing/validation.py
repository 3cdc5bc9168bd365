"""The simulator's error against real runs."""

from collections.abc import Iterator
from itertools import permutations
from pathlib import Path

import numpy as np

from benchmarks.sizing.catalogue import HELD_OUT_JOBS, TUNING_JOBS
from benchmarks.sizing.fleet import HELD_OUT_LOGS, TUNING_LOGS
from benchmarks.sizing.memory import gc_share_at, peak_of
from benchmarks.sizing.prediction import recorded_sweeps
from benchmarks.sizing.recordings import ReplayedJob
from benchmarks.sizing.simulator import MIB
from benchmarks.sizing.stages import durations_on
from rightsizer.eventlog.profile import RunProfile
from rightsizer_tools.logs import load_profiles


def duration_error(source: RunProfile, target: RunProfile) -> float:
    slots = target.executors_peak * target.executors[0].cores or target.executors[0].cores
    return float(durations_on(source, np.array([slots]))[0] / (target.duration_s or np.nan) - 1)


def own_size_errors(public: Path) -> Iterator[float]:
    for log in TUNING_LOGS + HELD_OUT_LOGS:
        profile = load_profiles([str(public / "eventlogs" / log)])[0]
        yield duration_error(profile, profile)


def other_count_errors() -> Iterator[float]:
    """The schedule alone: the cache is left out, so its sweep is too."""
    for name, sweeps in recorded_sweeps().items():
        if name != "tight_cache":
            yield from (duration_error(*pair) for sweep in sweeps for pair in permutations(sweep, 2))


def heap_errors(job: ReplayedJob) -> tuple[list[float], list[float]]:
    """Of peak heap and of task time, with the job's own constants fitted to its recordings."""
    runs = [(heap, run) for heap in job.safe_heaps for run in job.cells[heap] if run.peak_heap_bytes]
    heaps = np.array([heap for heap, _ in runs], dtype=float)
    peaks = np.array([(run.peak_heap_bytes or 0) / MIB for _, run in runs])
    task_ms = np.array([run.executor_run_time_ms or 0 for _, run in runs])

    garbage, held = np.polyfit(heaps, peaks, 1, w=1 / peaks)
    stretch = 1 / (1 - gc_share_at(0.85 * job.needed.heap_mib / heaps))
    print(f"  {job.name:13} needs {job.needed.heap_mib:5} MiB, peak = {held:4.0f} MiB + {garbage:.2f} × heap")
    simulated_ms = stretch * np.median(task_ms / stretch)
    return list(peak_of(held, garbage, heaps) / peaks - 1), list(simulated_ms / task_ms - 1)


def print_errors(public: Path) -> None:
    print("\n== The simulator against real runs")
    heaps = [heap_errors(ReplayedJob(name)) for name in TUNING_JOBS + HELD_OUT_JOBS]
    errors = {
        "duration, public logs on their own size": list(own_size_errors(public)),
        "duration, recorded sweeps on another count": list(other_count_errors()),
        "peak heap, recorded grid": [error for peaks, _ in heaps for error in peaks],
        "task time, recorded grid": [error for _, times in heaps for error in times],
    }
    print(f"{'':44} cases  median error  90th percentile")
    for name, values in errors.items():
        middle, high = np.percentile(np.abs(values), [50, 90])
        print(f"{name:44} {len(values):5} {middle:13.1%} {high:16.1%}")
