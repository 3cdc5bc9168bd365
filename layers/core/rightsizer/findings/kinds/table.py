"""The kinds of waste. To add one, write its file and give it a row."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from rightsizer.findings.kinds import (
    driver_time,
    few_tasks,
    pinned_executors,
    pod_wait,
    repeated_scan,
    retries,
    skew,
    small_files,
    spill,
    stragglers,
    unused_cache,
)
from rightsizer.findings.run import PricedRun
from rightsizer.findings.waste import Waste


class WasteKind(NamedTuple):
    title: str
    find: Callable[[PricedRun], Iterable[Waste]]
    missing_data: Callable[[PricedRun], str | None] = lambda _: None
    """Names the data that this check needs and the log lacks, if any."""


# Idle time goes to the first kind that explains it.
KINDS = {
    "pod_wait": WasteKind("Waiting for pods", pod_wait.find),
    "retries": WasteKind("Work done twice", retries.find),
    "repeated_scan": WasteKind("Repeated scan", repeated_scan.find, repeated_scan.missing_data),
    "small_files": WasteKind("Small files or tasks", small_files.find, small_files.missing_data),
    "skew": WasteKind("Skew", skew.find, skew.missing_data),
    "stragglers": WasteKind("Stragglers", stragglers.find, skew.missing_data),
    "few_tasks": WasteKind("Too few tasks", few_tasks.find),
    "spill": WasteKind("Spill", spill.find, spill.missing_data),
    "unused_cache": WasteKind("Unused cache", unused_cache.find, unused_cache.missing_data),
    "driver_time": WasteKind("Driver time", driver_time.find, driver_time.missing_data),
    "pinned_executors": WasteKind(
        "Idle executors held", pinned_executors.find, pinned_executors.missing_data
    ),
}
