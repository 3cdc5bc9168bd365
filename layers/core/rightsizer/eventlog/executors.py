"""When executors came and went, and the memory that they and the driver used."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from rightsizer.eventlog import events
from rightsizer.eventlog.profile import Executor
from rightsizer.eventlog.timeline import EventTimes
from rightsizer.spark.causes import Cause
from rightsizer.spark.departures import Departure, departure_in

DRIVER = "driver"


@dataclass(slots=True)
class Process:
    cores: int | None = None
    """None for the driver, unless it runs tasks itself."""
    resource_profile: int = 0
    added: int = 0
    removed: int | None = None
    block_manager_removed: int | None = None
    """When Spark removed its block manager. If its pod vanished, `removed` can come a minute later."""
    departures: tuple[Departure, ...] = ()
    dismissed: bool = False
    """The plugin reported that it removed this executor, whatever reason Spark gives."""
    lost_tasks: bool = False
    errors: frozenset[Cause] = frozenset()
    """Why its tasks failed."""
    passed_array_limit: bool = False
    loss: Cause | None = None
    enlarged: bool = False
    retired: bool = False
    spot: bool = False
    unified_memory: int | None = None
    tasks: int = 0
    last_task: int | None = None
    peak: events.Memory = field(default_factory=events.Memory)

    def sample(self, now: events.Memory) -> None:
        # This is written out field by field, because it runs once per task and a loop would be slower.
        peak = self.peak
        if now.heap > peak.heap:
            peak.heap = now.heap
        if now.non_heap > peak.non_heap:
            peak.non_heap = now.non_heap
        if now.storage > peak.storage:
            peak.storage = now.storage
        if now.off_heap_storage > peak.off_heap_storage:
            peak.off_heap_storage = now.off_heap_storage
        if now.unified > peak.unified:
            peak.unified = now.unified
        if now.direct > peak.direct:
            peak.direct = now.direct
        if now.jvm_rss > peak.jvm_rss:
            peak.jvm_rss = now.jvm_rss
        if now.python_rss > peak.python_rss:
            peak.python_rss = now.python_rss
        if now.other_rss > peak.other_rss:
            peak.other_rss = now.other_rss

    def depart(self, reason: str) -> None:
        if (departure := departure_in(reason)) not in self.departures:
            self.departures += (departure,)

    @property
    def gone(self) -> int | None:
        return self.removed and max(self.added, min(self.removed, self.block_manager_removed or self.removed))

    @property
    def rss(self) -> int:
        return self.peak.jvm_rss + self.peak.python_rss + self.peak.other_rss

    @property
    def non_heap_rss(self) -> int:
        """At least the peak heap was resident, so the rest of the JVM's RSS bounds what lies outside it."""
        peak = self.peak
        jvm = max(peak.jvm_rss - peak.heap, peak.non_heap + peak.direct)
        return jvm + peak.python_rss + peak.other_rss if peak.jvm_rss else 0


class Executors:
    def __init__(self) -> None:
        self.processes: defaultdict[str, Process] = defaultdict(Process)

    def add(self, event: events.ExecutorAdded) -> None:
        process = self.processes[event.executor_id]
        if process.cores is None:
            process.added = event.timestamp
        process.cores = event.executor_info.total_cores
        process.resource_profile = event.executor_info.resource_profile

    def remove(self, event: events.ExecutorRemoved) -> None:
        process = self.processes[event.executor_id]
        process.removed = process.removed or event.timestamp
        process.depart(event.removed_reason or "")

    @property
    def workers(self) -> list[Process]:
        return [process for name, process in self.processes.items() if name != DRIVER]

    @property
    def driver(self) -> Process:
        return self.processes.get(DRIVER, Process())

    def usual_cores(self) -> int | None:
        cores = Counter(
            worker.cores for worker in self.workers if worker.cores and not worker.resource_profile
        )
        return cores.most_common(1)[0][0] if cores else None

    def profile(self, timeline: EventTimes) -> list[Executor]:
        return [
            Executor(
                id=name[:100],
                cores=process.cores,
                added_s=timeline.seconds(process.added),
                removed_s=timeline.seconds_or_none(process.gone),
                loss=process.loss,
                resource_profile=process.resource_profile,
                unified_memory_bytes=process.unified_memory,
                tasks=process.tasks,
                last_task_s=timeline.seconds_or_none(process.last_task),
                peak_heap_bytes=process.peak.heap or None,
                enlarged=process.enlarged,
                retired=process.retired,
                spot=process.spot,
            )
            for name, process in self.processes.items()
            if process.cores is not None
        ]


def most_at_once(spans: Sequence[tuple[float, float | None, int]]) -> int:
    """The highest sum of the weights of (start, end, weight) spans."""
    changes = [(start, weight) for start, _, weight in spans]
    changes += [(end, -weight) for _, end, weight in spans if end is not None]
    most = level = 0
    for _, change in sorted(changes):
        level += change
        most = max(most, level)
    return most
