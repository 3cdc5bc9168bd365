"""Turns earlier runs' profiles into the agent's briefing."""

import math
import statistics
from collections.abc import Sequence

from rightsizer.eventlog.profile import RunProfile, Stage
from rightsizer.replay.snapshot import call_site
from rightsizer.replay.width import end_of, phases
from rightsizer.shaping.briefing import Briefing, Limits, PastRun, PastStage
from rightsizer.spark.dimensions import Size
from rightsizer.spark.properties import DYNAMIC, MIB, number
from rightsizer.spark.size import Request, is_dynamic, slots_per_executor, storage_mib

RUNS = 3
"""How many of the newest runs the agent follows. It keeps what the most demanding of them needs."""
DELAY_SHARE = 0.02
"""Running short stages on fewer slots may lengthen a run by at most this share."""


def usable(profiles: Sequence[RunProfile]) -> list[RunProfile]:
    """The newest successful runs with whole logs, oldest first. Any other may lack its last stages."""
    return [run for run in profiles if run.whole and run.outcome == "succeeded" and run.stages][-RUNS:]


def obstacle_in(run: RunProfile) -> str | None:
    """Why the job that made this run can't be shaped."""
    if run.streaming:
        return "a streaming job's plan has no end"
    if "local_checkpoint" in run.hazards:
        return "it uses localCheckpoint, whose data dies with its executor"
    if "barrier_stage" in run.hazards:
        return "it has barrier stages, which need all their slots at once"
    if any(executor.resource_profile for executor in run.executors):
        return "its code sizes some of its executors"
    return None


def brief(
    profiles: Sequence[RunProfile],
    request: Request,
    size: Size,
    *,
    losses_per_s: float = 0,
    disk_bytes: int | None = None,
    pod_start_s: float | None = None,
    estimator: str = "antichain",
) -> Briefing:
    """The briefing for a run of this size, from the profiles given."""
    slots, dynamic = slots_per_executor(size.cores, request), is_dynamic(request)
    limits = Limits(size.executors, slots, estimator=estimator, dynamic=dynamic, losses_per_s=losses_per_s)
    executors, least = size.executors, 1
    if dynamic:
        executors = max(1, min(executors, max((run.executors_peak for run in profiles), default=1)))
        least = max(1, int(number(request.properties, DYNAMIC + "minExecutors", 0)))
    written = max((_written_bytes(run) for run in profiles), default=0)
    cached = max((run.peak_cached_bytes or 0 for run in profiles), default=0)
    # With no disk size given, stay near what each executor would have held anyway.
    disk_bytes = disk_bytes or max(limits.disk_bytes, math.ceil(1.25 * written / executors))
    # The part of the heap from which running tasks can't evict blocks, at Spark's default fraction.
    cache_bytes = max(1, int(storage_mib(size, request) / 2)) * MIB
    limits = limits._replace(
        min_executors=max(least, math.ceil(written / disk_bytes), math.ceil(cached / cache_bytes)),
        disk_bytes=disk_bytes,
        cache_bytes=cache_bytes,
        pod_start_s=pod_start_s or max([limits.pod_start_s, *map(_pod_start_s, profiles)]),
        # Cached blocks stay where they were moved, so executors that came back would find none.
        # Dynamic allocation asks for executors only once tasks wait, which is too late.
        release_in_lulls=not dynamic and all(run.peak_cached_bytes == 0 for run in profiles),
    )
    counts = [{(call_site(stage.name), stage.planned_tasks) for stage in run.stages} for run in profiles]
    fixed = set.intersection(*counts) if counts else set()
    return Briefing(limits, [_past_run(run, executors * slots, fixed) for run in profiles])


def _written_bytes(run: RunProfile) -> int:
    """Shuffle files stay to the end. Spill goes with its task, so only the largest stage's counts."""
    spill = max((stage.disk_spill_bytes or 0 for stage in run.stages), default=0)
    return (run.shuffle_write_bytes or 0) + spill


def _pod_start_s(run: RunProfile) -> float:
    first = sorted(executor.added_s for executor in run.executors)[: run.executors_peak]
    return statistics.median(first) if first else 0


def _past_run(run: RunProfile, planned_slots: int, fixed: set[tuple[int, int]]) -> PastRun:
    firsts: dict[int, tuple[int, Stage]] = {}
    ends = {stage.id: end_of(stage, run) for stage in sorted(run.stages, key=lambda stage: stage.attempt)}
    for order, phase in enumerate(phases(run)):
        for stage in phase:
            firsts.setdefault(stage.id, (order, stage))
    place = {stage_id: index for index, stage_id in enumerate(firsts)}
    duration_s = max([run.duration_s or 0, *ends.values()])
    slots = _enough_slots([stage for _, stage in firsts.values()], planned_slots, DELAY_SHARE * duration_s)
    stages = [
        PastStage(
            site=call_site(stage.name),
            phase=order,
            parents=[place[parent] for parent in stage.parents if parent in place],
            tasks=max(1, stage.planned_tasks),
            slots=enough,
            start_s=round(stage.submitted_s, 1),
            end_s=round(ends[stage.id], 1),
            reads_shuffle=bool(stage.shuffle_read_bytes),
            varies=(call_site(stage.name), stage.planned_tasks) not in fixed,
        )
        for (order, stage), enough in zip(firsts.values(), slots, strict=True)
    ]
    return PastRun(round(duration_s, 1), stages)


def _enough_slots(stages: Sequence[Stage], planned_slots: int, budget_s: float) -> list[int]:
    """Slots for each stage, such that a last stage of 200 tiny tasks does not hold 200 slots all run long.

    On `s` slots a stage takes about its work ÷ `s`. Every stage gets the same allowance for that, which
    is lowered until the extra waves of tasks, over all stages, fit the budget.
    """
    tasks = [max(1, stage.planned_tasks) for stage in stages]
    work_s = [stage.work_ms / 1000 for stage in stages]
    allowance_s = 2 * budget_s
    while allowance_s > 0.001:
        slots = [
            min(count, math.ceil(work / allowance_s)) if work else count
            for count, work in zip(tasks, work_s, strict=True)
        ]
        delay_s = sum(
            max(0, math.ceil(count / given) - math.ceil(count / planned_slots)) * work / count
            for count, work, given in zip(tasks, work_s, slots, strict=True)
        )
        if delay_s <= budget_s:
            return slots
        allowance_s *= 0.75
    return tasks
