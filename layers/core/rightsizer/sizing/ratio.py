"""Halodoc's published rule ("Dynamic Right-Sizing for Apache Spark Jobs", 2025), which only scales down."""

import math
from datetime import datetime, timedelta

from msgspec.structs import replace

from rightsizer.sizing.case import Case, used
from rightsizer.sizing.memory import LADDER
from rightsizer.sizing.model import Size
from rightsizer.sizing.size import UNBOUNDED

INPUT_WINDOW = timedelta(days=14)


def ratio(case: Case, now: datetime) -> tuple[Size, list[str]]:
    settings, size = case.policy.ratio, case.last_good
    runs = case.evidence[-case.policy.min_runs :]
    peaks = [used(run).peak_heap_mib or 0 for run in runs]
    if not all(peaks):
        return size, [f"The ratio needs the peak heap of each of the last {len(runs)} runs."]
    allocation = max(run.size.heap_mib for run in runs)
    value = max(peaks) / allocation
    reason = f"Heap peaked at {max(peaks):,} of {allocation:,} MiB over the last {len(runs)} runs"
    # The input term is undefined for constant input, and memory then decides alone.
    if (position := _input_position(case, now)) is not None:
        value = settings.memory_weight * value + (1 - settings.memory_weight) * position
        reason += f", and the input is at {position:.0%} of its 14-day range"
    reason += f": the ratio is {value:.2f}, against a threshold of {settings.threshold:.2f}."
    if value >= settings.threshold:
        return size, [reason]
    if (gc := max(used(run).gc_share for run in runs)) > settings.gc_limit:
        return size, [reason, f"GC took {gc:.0%} of task time, over the limit of {settings.gc_limit:.0%}."]
    executors = used(runs[-1]).executors if size.executors == UNBOUNDED else size.executors
    heap = max(
        (step for step in LADDER if step <= size.heap_mib * (1 - settings.step)), default=size.heap_mib
    )
    return replace(size, executors=math.ceil(executors * (1 - settings.step)), heap_mib=heap), [reason]


def _input_position(case: Case, now: datetime) -> float | None:
    recent = (run for run in case.evidence if now - run.started_at <= INPUT_WINDOW)
    amounts = [amount for run in recent if (amount := case.workload.amount(run))]
    if not amounts or max(amounts) < 1.01 * min(amounts):
        return None
    position = math.log(case.workload.expected / min(amounts)) / math.log(max(amounts) / min(amounts))
    return min(1, max(0, position))
