"""What each run showed of the job's needs: its peaks of memory, its work, shuffle, cache and CPU."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import combinations
from statistics import fmean, median_low
from typing import Literal, NamedTuple

from rightsizer.sizing.assess import shortages
from rightsizer.sizing.constants import ALIKE, CLOSE_MARGIN, ORDINARY_RUNS
from rightsizer.sizing.records import Run, Usage
from rightsizer.spark.causes import CAUSES

Figure = Literal["heap", "outside_heap", "driver_heap", "driver_rss", "work", "disk", "cache", "cpu"]
FIGURES: dict[Figure, Callable[[Usage], float | None]] = {
    "heap": lambda usage: usage.peak_heap_mib,
    "outside_heap": lambda usage: usage.outside_heap_mib,
    "driver_heap": lambda usage: usage.driver_peak_heap_mib,
    "driver_rss": lambda usage: usage.driver_rss_mib,
    "work": lambda usage: usage.work_s,
    # Smaller amounts limit no size. These minimums let a job that usually has none show a heavy run.
    "disk": lambda usage: max(usage.disk_mib, 64),
    "cache": lambda usage: max(usage.cached_mib or 0, 256),
    "cpu": lambda usage: max(fmean(*zip(*usage.cpu_demand, strict=True)), 0.3) if usage.cpu_demand else None,
}
_GIVEN = {"heap": "heap_mib", "outside_heap": "overhead_mib"}
MOST_GARBAGE = 0.6
"""Of each further MiB of heap. Real jobs show 0.1 to 0.5, so a steeper rise is a change in the job."""


class Observation(NamedTuple):
    value: float
    run: Run
    ran_short: bool
    """The run lacked it, so `value` is a lower bound. Otherwise it is exact, or for a heap an upper bound."""


def figure_of(run: Run, figure: Figure) -> float:
    """0 if it was not measured."""
    return (run.usage and FIGURES[figure](run.usage)) or 0


def observations(runs: Sequence[Run], figure: Figure) -> list[Observation]:
    """A JVM collects garbage only as it has to, so each peak of heap is taken less the garbage in it."""
    measured = [(run, value, _heap(run, figure)) for run in runs if (value := figure_of(run, figure))]
    reliable = [(heap, value) for run, value, heap in measured if not run.uncertainty]
    least, share = min(reliable[-ORDINARY_RUNS:], default=(0, 0))[0], _garbage_share(reliable)
    found = []
    for run, value, heap in measured:
        # What it would show on the least heap that has run lately, or else on the least that holds it.
        on_least = value - share * max(0, heap - least)
        value = max(on_least, min(value, (value - share * heap) / (1 - CLOSE_MARGIN * share)))
        field = _GIVEN.get(figure)
        if field and run.uncertainty and any(field in CAUSES[cause].relieved_by for cause in shortages(run)):
            found.append(Observation(max(value, getattr(run.size, field)), run, True))
        else:
            found.append(Observation(value, run, False))
    return found


def _heap(run: Run, figure: Figure) -> int:
    if figure == "heap":
        return max(run.size.heap_mib, run.asked.heap_mib if run.larger_pods_came else 0)
    return run.size.driver_heap_mib if figure.startswith("driver") else 0


def _garbage_share(peaks: Sequence[tuple[int, float]]) -> float:
    """How much of a further MiB of heap shows in the peak: the median slope between heaps that have run."""
    by_heap = defaultdict(list)
    for heap, value in peaks:
        by_heap[heap].append(value)
    usual = sorted((heap, median_low(values)) for heap, values in by_heap.items())
    slopes = [
        (b - a) / (more - less) for (less, a), (more, b) in combinations(usual, 2) if more > ALIKE * less
    ]
    return max(0, median_low([slope for slope in slopes if -0.05 < slope <= MOST_GARBAGE] or [0]))
