"""Recorded runs of real Spark, and a job that replays them."""

import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from statistics import median

from msgspec.structs import replace

from benchmarks.sizing.catalogue import CORES, HEAPS_MIB
from benchmarks.sizing.loop import default_overhead, pod_price, properties_of, rung_above
from benchmarks.sizing.timing import fitted_seconds
from rightsizer.eventlog.profile import RunProfile
from rightsizer.sizing.records import Input, RunContext
from rightsizer.spark.dimensions import Size
from rightsizer.spark.size import Request
from rightsizer_tools.logs import load_profiles

FOLDER = Path(__file__).with_name("recordings")
NAME = re.compile(r"sf(?P<scale>[\d.]+)-(?P<executors>\d+)x(?P<heap>\d+)m-\d+-(?P<ending>\w+)\.zstd")
FIRST_DAY = datetime(2026, 3, 2, tzinfo=UTC)
DRIVER_MIB = 3072


@dataclass(frozen=True)
class Recording:
    scale: float
    executors: int
    heap_mib: int
    profile: RunProfile


def profile_of(path: Path, ending: str) -> RunProfile:
    (profile,) = load_profiles([str(path)])
    if ending == "timed_out":  # left alone, the stall would end in a heartbeat time-out
        return replace(profile, outcome="failed", failure="gc_stall", trouble=[*profile.trouble, "gc_stall"])
    return profile


@cache
def recordings(job: str) -> list[Recording]:
    found = [(path, NAME.fullmatch(path.name)) for path in sorted((FOLDER / job).iterdir())]
    return [
        Recording(
            float(name["scale"]), int(name["executors"]), int(name["heap"]), profile_of(path, name["ending"])
        )
        for path, name in found
        if name
    ]


def recorded_size(heap_mib: int, executors: int = 1) -> Size:
    return Size(
        executors=executors,
        cores=CORES,
        heap_mib=heap_mib,
        overhead_mib=default_overhead(heap_mib),
        driver_heap_mib=DRIVER_MIB,
        driver_overhead_mib=default_overhead(DRIVER_MIB),
    )


def request_of(size: Size) -> Request:
    # Stated, since Kubernetes would give these PySpark jobs 40% and most of them run no Python worker.
    return Request(
        properties=properties_of(size) | {"spark.executor.memoryOverheadFactor": "0.1"}, code="same"
    )


class ReplayedJob:
    """A heap between two recorded ones runs as, and is billed as, the larger.

    A strategy sees the logs as they were recorded, one repeat after another. It is judged by fitted times,
    or by measured ones. With `told`, the caller states the input's size.
    """

    def __init__(
        self, name: str, *, fitted: bool = True, scale: float = 1, days: int = 20, told: bool = False
    ) -> None:
        self.name, self.days = name, days
        self.input = Input(scale * 2**30, "bytes") if told else None
        heaps, runs = zip(
            *((run.heap_mib, run.profile) for run in recordings(name) if run.scale == scale), strict=True
        )
        times = fitted_seconds(heaps, runs) if fitted else [run.duration_s for run in runs]
        self.cells: dict[int, list[RunProfile]] = defaultdict(list)
        self._seconds: dict[tuple[int, str], list[float]] = defaultdict(list)
        for heap_mib, run, seconds in zip(heaps, runs, times, strict=True):
            self.cells[heap_mib].append(run)
            self._seconds[heap_mib, run.outcome].append(seconds)
        failed = [
            heap for heap, runs in self.cells.items() if any(run.outcome != "succeeded" for run in runs)
        ]
        self.safe_heaps = sorted(heap for heap in self.cells if heap > max(failed, default=0))
        self.needed = recorded_size(self.safe_heaps[0])

    def start(self, factor: float) -> Size:
        return recorded_size(rung_above(HEAPS_MIB, self.needed.heap_mib * factor))

    def request(self, day: int, size: Size) -> Request:
        return request_of(size)

    def context(self, day: int) -> RunContext:
        return RunContext(logical_date=FIRST_DAY + timedelta(days=day), input=self.input, for_person=True)

    def run(self, day: int, size: Size, properties: dict[str, str]) -> RunProfile:
        assert (size.executors, size.cores) == (1, CORES), "only the heap was recorded"
        return replace(self._recorded(day, size), properties=properties, asked=None, settings_digest="same")

    def cost(self, day: int, size: Size) -> float:
        """Of the executor alone, over the median of the repeats that ended the same way."""
        heap_mib = max(size.heap_mib, self._recorded_heap(size))
        return pod_price(CORES, heap_mib + size.overhead_mib) * self._typical_s(day, size)

    def duration_s(self, day: int, size: Size) -> float | None:
        return self._typical_s(day, size) if self._recorded(day, size).outcome == "succeeded" else None

    def best(self, longest_s: float = float("inf")) -> Size:
        sizes = [recorded_size(heap) for heap in self.safe_heaps]
        timely = [size for size in sizes if self._typical_s(0, size) <= longest_s]
        return min(timely or sizes, key=lambda size: self.cost(0, size))

    def limit(self, day: int, longest_s: float) -> float:
        return self.cost(day, self.best(longest_s))

    def _recorded_heap(self, size: Size) -> int:
        return rung_above(self.cells, size.heap_mib)

    def _recorded(self, day: int, size: Size) -> RunProfile:
        repeats = self.cells[self._recorded_heap(size)]
        return repeats[day % len(repeats)]

    def _typical_s(self, day: int, size: Size) -> float:
        return median(self._seconds[self._recorded_heap(size), self._recorded(day, size).outcome])
