"""What shaping would have done to a run that has already happened."""

import statistics
from collections.abc import Sequence
from typing import NamedTuple

from rightsizer.eventlog.profile import RunProfile
from rightsizer.shaping.briefing import Briefing
from rightsizer.shaping.history import brief
from rightsizer.shaping.replay import Timeline
from rightsizer.sizing.model import Request
from rightsizer.sizing.size import memory, slots_per_executor


class Result(NamedTuple):
    allocated_executor_seconds: float
    shaped_executor_seconds: float
    slowdown: float

    @property
    def saving(self) -> float:
        allocated = self.allocated_executor_seconds
        return 1 - self.shaped_executor_seconds / allocated if allocated else 0.0


def briefing_for(
    run: RunProfile,
    history: Sequence[RunProfile],
    *,
    pod_start_s: float | None = None,
    estimator: str = "antichain",
) -> Briefing:
    """Takes only the size from `run`, as Plan would have known it."""
    request = Request(properties=run.properties)
    cores = statistics.median_high([executor.cores for executor in run.executors] or [1])
    return brief(
        history,
        executors=max(1, run.executors_peak),
        slots_per_executor=slots_per_executor(cores, request),
        heap_mib=memory(run.properties, "spark.executor.memory", 1024),
        pod_start_s=pod_start_s,
        estimator=estimator,
    )


def compare(run: RunProfile, unshaped: Timeline, shaped: Timeline) -> Result:
    """The log's own executor-seconds, and the same scaled by what shaping changed between two replays."""
    end_s = run.duration_s or 0
    allocated = sum(
        max(0, min(end_s, end_s if executor.removed_s is None else executor.removed_s) - executor.added_s)
        for executor in run.executors
    )
    if not shaped.orders or not unshaped.executor_seconds:
        return Result(allocated, allocated, 0.0)
    share = shaped.executor_seconds / unshaped.executor_seconds
    return Result(allocated, allocated * share, max(0.0, shaped.duration_s / unshaped.duration_s - 1))
