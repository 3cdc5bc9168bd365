"""The figures that a run's log gives, and what is usual of them for its job."""

from collections.abc import Callable, Sequence
from statistics import median

from rightsizer.sizing.records import Figure, Run, Usage
from rightsizer.spark.size import size_of

FIGURES: dict[Figure, Callable[[Usage], float | None]] = {
    "heap": lambda usage: usage.peak_heap_mib,
    "outside_heap": lambda usage: usage.outside_heap_mib,
    "driver_heap": lambda usage: usage.driver_peak_heap_mib,
    "driver_rss": lambda usage: usage.driver_rss_mib,
    "work": lambda usage: usage.work_s,
    # Less limits no size, and a job that usually has none can still have a peak.
    "disk": lambda usage: max(usage.disk_mib, 1024),
    "cache": lambda usage: max(usage.cached_mib or 0, 256),
}


def figure_of(run: Run, figure: Figure) -> float:
    """0 if it was not measured."""
    return (run.usage and FIGURES[figure](run.usage)) or 0


def heap_given(run: Run, figure: Figure) -> int:
    """The heap that the figure follows, since a JVM collects garbage only as it has to."""
    size = size_of(run.request) if run.rescued else run.size
    if figure == "heap":
        return max(size.heap_mib, run.size.heap_mib)
    return run.size.driver_heap_mib if figure.startswith("driver") else 0


def garbage_share(runs: Sequence[Run], figure: Figure) -> float:
    """How much of a further MiB of heap shows in the figure, from usual runs on the least and the most."""
    usual = [
        (heap_given(run, figure), value)
        for run in runs
        if not (run.peaks or run.uncertainty) and (value := figure_of(run, figure))
    ]
    least, most = min(usual, default=(0, 0))[0], max(usual, default=(0, 0))[0]
    if least == most:
        return 0
    low, high = (median([value for heap, value in usual if heap == end][-3:]) for end in (least, most))
    return min(0.6, max(0, (high - low) / (most - least)))
