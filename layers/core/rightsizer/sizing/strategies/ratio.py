"""Halodoc's published rule ("Dynamic Right-Sizing for Apache Spark Jobs", 2025), which only scales down."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from rightsizer.sizing.evidence.evidence import Evidence
from rightsizer.sizing.evidence.input_size import logged_input
from rightsizer.sizing.limits.limit import Limit
from rightsizer.sizing.models.duration import DurationModel
from rightsizer.sizing.models.memory import LADDER, cache_room, holds_cache
from rightsizer.spark.dimensions import Size
from rightsizer.spark.prices import paid_for_mib
from rightsizer.spark.properties import UNBOUNDED
from rightsizer.spark.size import pod_mib

INPUT_WINDOW = timedelta(days=14)


def ratio(
    evidence: Evidence, model: DurationModel, _limits: Sequence[Limit], now: datetime
) -> tuple[Size, list[str]]:
    """The published rule looks at neither time nor cache, so its step is taken only as far as both allow."""
    size, policy, room_mib = evidence.last_good, evidence.policy, cache_room(evidence)
    step, reasons = _step(evidence, now)

    def suits(size: Size) -> bool:
        times = (model.seconds(run, model.sizes(evidence.asked, size)) for run in evidence.planned_for)
        in_time = all(
            then_s <= (policy.deadline or own_s * (1 + policy.max_slowdown)) for own_s, then_s in times
        )
        return in_time and holds_cache(evidence, room_mib, size)

    choices = (
        step,
        replace(step, executors=size.executors),
        size,
        replace(size, executors=evidence.asked.executors),
    )
    choice = next(filter(suits, choices), evidence.asked)
    return choice, reasons + ["Less is predicted to be too slow."] * (choice != step)


def _step(evidence: Evidence, now: datetime) -> tuple[Size, list[str]]:
    settings, size = evidence.policy.ratio, evidence.last_good
    runs = evidence.reliable[-evidence.policy.min_runs :]
    peaks = [run.metrics.peak_heap_mib or 0 for run in runs]
    if not all(peaks):
        return size, [f"The ratio needs the peak heap of each of the last {len(runs)} runs."]
    allocation = max(run.size.heap_mib for run in runs)
    value = max(peaks) / allocation
    reason = f"Heap peaked at {max(peaks):,} of {allocation:,} MiB over the last {len(runs)} runs"
    # The input term is undefined for constant input, and memory then decides alone.
    if (position := _input_position(evidence, now)) is not None:
        value = settings.memory_weight * value + (1 - settings.memory_weight) * position
        reason += f", and the input is at {position:.0%} of its 14-day range"
    reason += f": the ratio is {value:.2f}, against a threshold of {settings.threshold:.2f}."
    if value >= settings.threshold:
        return size, [reason]
    if (gc := max(run.metrics.gc_share for run in runs)) > settings.gc_limit:
        return size, [reason, f"GC took {gc:.0%} of task time, over the limit of {settings.gc_limit:.0%}."]
    executors = runs[-1].metrics.executors if size.executors == UNBOUNDED else size.executors
    heap = max(
        (step for step in LADDER if step <= size.heap_mib * (1 - settings.step)), default=size.heap_mib
    )
    step = replace(size, executors=math.ceil(executors * (1 - settings.step)), heap_mib=heap)
    frees = pod_mib(size, evidence.request, "executor") - paid_for_mib(
        size.cores, evidence.request, evidence.policy
    )
    return replace(step, heap_mib=max(heap, size.heap_mib - max(0, frees))), [reason]


def _input_position(evidence: Evidence, now: datetime) -> float | None:
    recent = (run for run in evidence.reliable if now - run.started_at <= INPUT_WINDOW)
    amounts = [amount for run in recent if (amount := logged_input(run))]
    if not (amounts and evidence.expected_input) or max(amounts) < 1.01 * min(amounts):
        return None
    position = math.log(evidence.expected_input.amount / min(amounts)) / math.log(max(amounts) / min(amounts))
    return min(1, max(0, position))
