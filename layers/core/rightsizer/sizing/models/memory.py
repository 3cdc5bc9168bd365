"""How much memory the run that is being sized will need."""

import math
from typing import NamedTuple

from rightsizer.sizing.constants import USABLE_STORAGE
from rightsizer.sizing.evidence.evidence import Evidence
from rightsizer.sizing.evidence.figures import figure_of, garbage_share, heap_given
from rightsizer.sizing.records import Figure, Run
from rightsizer.spark.dimensions import Size
from rightsizer.spark.size import is_dynamic, storage_mib

LADDER = (
    *(512, 768, 1024, 1536, 2048, 2560, 3072, 3584, 4096, 5120, 6144, 7168),
    *(2**power * eighths for power in range(10, 18) for eighths in range(8, 16)),
)
"""Heaps in MiB. Sizes move along it so that they don't jitter."""


class Need(NamedTuple):
    mib: float
    run: Run
    """The one that shows it."""


def rung(mib: float) -> int:
    """The smallest rung that holds `mib`."""
    return next((step for step in LADDER if step >= mib), math.ceil(mib))


def need(evidence: Evidence, figure: Figure) -> Need | None:
    """The highest of the peaks that cover the run and of the ordinary ones. None if it was never measured."""
    runs = [run for run in evidence.ordinary(figure) if figure_of(run, figure)]
    if not runs:
        return None
    # An ordinary peak is only an upper bound, so a run on a smaller heap replaces those before it.
    heaps = [heap_given(run, figure) for run in runs]
    least = min(heaps)
    share = garbage_share(evidence.reliable, figure) if max(heaps) > least else 0
    needs = [
        Need(figure_of(run, figure) - share * (heap - least), run)
        for run, heap in list(zip(runs, heaps, strict=True))[heaps.index(least) :]
    ]
    of_driver = figure.startswith("driver")
    peaks = evidence.standing_out(figure, every=of_driver or evidence.heeds_every_peak)
    needs += [Need(figure_of(run, figure), run) for run in peaks]
    if not of_driver:  # more tasks at once need more
        needs = [Need(mib * max(1, evidence.last_good.cores / run.size.cores), run) for mib, run in needs]
    mib, run = max(needs, key=lambda each: each.mib)
    return Need(mib * evidence.growth_beyond([run for _, run in needs]), run)


def cache_room(evidence: Evidence) -> float:
    """The storage memory, across all executors, that keeps the cached data in memory."""

    def wanted(run: Run) -> float:
        usage = run.metrics
        had = usage.executors * storage_mib(run.size, evidence.request)
        if usage.evicted:
            return 2 * had
        return had if usage.cached_mib is None else min(had, usage.cached_mib / USABLE_STORAGE)

    runs = [*evidence.ordinary("cache"), *evidence.standing_out("cache")]
    runs += [run for run in evidence.reliable if run.metrics.evicted]
    asked = evidence.asked.executors * storage_mib(evidence.asked, evidence.request)
    return min(asked, max(map(wanted, runs)) * evidence.growth_beyond(runs))


def holds_cache(evidence: Evidence, room_mib: float, size: Size) -> bool:
    executors = size.executors
    if room_mib and is_dynamic(evidence.request) and size.heap_mib < evidence.asked.heap_mib:
        executors = min(executors, max(run.metrics.executors for run in evidence.planned_for))
    return executors * storage_mib(size, evidence.request) >= room_mib
