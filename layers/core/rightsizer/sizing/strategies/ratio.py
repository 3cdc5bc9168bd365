"""Halodoc's published rule ("Dynamic Right-Sizing for Apache Spark Jobs", 2025), which only scales down."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from rightsizer.sizing.estimate import Needs
from rightsizer.sizing.evidence.input_size import logged_input
from rightsizer.sizing.limits.limit import Limit, fit
from rightsizer.sizing.limits.memory import HEAPS
from rightsizer.sizing.limits.storage import Storage
from rightsizer.sizing.models.duration import DurationModel
from rightsizer.sizing.reasons import Reason, because
from rightsizer.spark.dimensions import Size
from rightsizer.spark.prices import paid_for_mib
from rightsizer.spark.properties import UNBOUNDED
from rightsizer.spark.size import pod_mib

INPUT_WINDOW = timedelta(days=14)


def ratio(
    needs: Needs, model: DurationModel, limits: Sequence[Limit], now: datetime
) -> tuple[Size, list[Reason]]:
    """The published rule looks at neither time nor storage, so its step goes only as far as both allow."""
    asked, size, policy = needs.evidence.asked, needs.evidence.last_good, needs.evidence.policy
    (step, reasons), storage = _step(needs, now), Storage(needs)

    def suits(size: Size) -> bool:
        size = fit(size, limits, needs.evidence)
        times = (model.seconds(run, model.sizes(asked, size)) for run in needs.planned_for)
        in_time = all(its <= (policy.deadline or own * (1 + policy.max_slowdown)) for own, its in times)
        return in_time and storage.holds(size)

    choices = step, replace(step, executors=size.executors), size, replace(size, executors=asked.executors)
    choice = next(filter(suits, choices), asked)
    return choice, reasons if choice == step else [*reasons, because("ratio.held")]


def _step(needs: Needs, now: datetime) -> tuple[Size, list[Reason]]:
    evidence, settings, size = needs.evidence, needs.evidence.policy.ratio, needs.evidence.last_good
    runs = evidence.reliable[-evidence.policy.min_runs :]
    peaks = [run.metrics.peak_heap_mib or 0 for run in runs]
    if not all(peaks):
        return size, [because("ratio.unmeasured", runs=len(runs))]
    allocation = max(run.size.heap_mib for run in runs)
    value, position = max(peaks) / allocation, ""
    # The input term is undefined for constant input, and memory then decides alone.
    if (share := _input_position(needs, now)) is not None:
        value = settings.memory_weight * value + (1 - settings.memory_weight) * share
        position = f", and the input is at {share:.0%} of its 14-day range"
    figures = {"peak": max(peaks), "heap": allocation, "runs": len(runs), "position": position}
    reason = because("ratio", ratio=value, threshold=settings.threshold, **figures)
    if value >= settings.threshold:
        return size, [reason]
    if (gc := max(run.metrics.gc_share for run in runs)) > settings.gc_limit:
        return size, [reason, because("ratio.gc", share=gc, limit=settings.gc_limit)]
    executors = runs[-1].metrics.executors if size.executors == UNBOUNDED else size.executors
    heap = max((each for each in HEAPS if each <= size.heap_mib * (1 - settings.step)), default=size.heap_mib)
    frees = pod_mib(size, evidence.request, "executor") - paid_for_mib(
        size, evidence.request, evidence.policy
    )
    heap = max(heap, size.heap_mib - max(0, frees))
    return replace(size, executors=math.ceil(executors * (1 - settings.step)), heap_mib=heap), [reason]


def _input_position(needs: Needs, now: datetime) -> float | None:
    recent = (run for run in needs.evidence.reliable if now - run.started_at <= INPUT_WINDOW)
    amounts = [amount for run in recent if (amount := logged_input(run))]
    if not (amounts and needs.expected_input) or max(amounts) < 1.01 * min(amounts):
        return None
    position = math.log(needs.expected_input.amount / min(amounts)) / math.log(max(amounts) / min(amounts))
    return min(1, max(0, position))
