"""Profiles built from two sweeps on real clusters, whose logs (cemsbr/phd_notebook) may not be copied.

Durations, summed task times and the sort's task counts are the logs'. The stages around them are made up:
tasks share their time out about evenly, and the rest of a run is the driver's.
"""

import math

from msgspec.structs import replace

from benchmarks.sizing.loop import properties_of
from benchmarks.sizing.recordings import recorded_size, request_of
from rightsizer.eventlog.profile import Executor, RunProfile, Stage
from rightsizer.spark.properties import MIB
from rightsizer.spark.size import storage_mib

SORT = {16: (49, 602), 12: (51, 564), 8: (63, 482), 4: (87, 386), 2: (135, 309), 1: (244, 288)}
KMEANS = {32: (51, 714), 16: (63, 782), 8: (62, 629), 4: (291, 1193), 2: (871, 2947)}
"""By executors: seconds, and summed task seconds. Both jobs read 3.3 GB."""
HEAP_MIB = 2048


def published_sweeps(cores: int = 2) -> dict[str, list[list[RunProfile]]]:
    # The logs have no block updates. Their estimate of the cache overflows eight executors, wrongly.
    size = recorded_size(HEAP_MIB)
    estimate = int(10 * storage_mib(size, request_of(size)) * MIB)
    unmeasured = {"peak_cached_bytes": None, "estimated_cached_bytes": estimate}
    sort = [_profile(count, cores, *figures, tasks=[25 + count]) for count, figures in SORT.items()]
    kmeans = [_profile(count, cores, *figures, tasks=10 * [64]) for count, figures in KMEANS.items()]
    return {"sort": [sort], "k-means": [[replace(run, **unmeasured) for run in kmeans]]}


def _profile(executors: int, cores: int, seconds: float, task_s: float, tasks: list[int]) -> RunProfile:
    each_s, stages, at = task_s / sum(tasks), [], 5.0
    for number, count in enumerate(tasks):
        end = at + math.ceil(count / (executors * cores)) * each_s
        stages.append(
            Stage(
                id=number,
                planned_tasks=count,
                tasks=count,
                submitted_s=at,
                completed_s=end,
                task_ms=[(1000 * each_s, count)],
            )
        )
        at = end
    return RunProfile(
        complete=True,
        outcome="succeeded",
        duration_s=seconds,
        executors_peak=executors,
        executor_run_time_ms=int(1000 * task_s),
        input_bytes=3_300_000_000,
        peak_cached_bytes=0,
        properties=properties_of(replace(recorded_size(HEAP_MIB, executors), cores=cores)),
        executors=[Executor(id=str(number), cores=cores, added_s=5) for number in range(executors)],
        stages=stages,
    )
