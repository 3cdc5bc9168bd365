"""What the safety net's plugin reported, and what that means for a run's executors."""

import re
from collections.abc import Mapping
from typing import get_args

from rightsizer.eventlog import events
from rightsizer.eventlog.executors import DRIVER, Process, most_at_once
from rightsizer.eventlog.profile import Executor, Hazard, NetReport, Reported
from rightsizer.eventlog.timeline import EventTimes
from rightsizer.spark.causes import CAUSES, Cause
from rightsizer.spark.plugin import NET, RESCUABLE

_MOST_REPORTS = 10_000
_MOST_NEW_SIZES = 20
"""The plugin changes the size at most five times, and each change costs a pass over the executors."""
_FACT = re.compile(
    r"(cause|at|type|heapMiB|overheadMiB|cpuMillicores|executors|cpuSeconds|waitSeconds)=[\w.$]{1,100}",
    re.ASCII,
)
_MOST_CPU_REPORTS = 128
_SAME_HEAP = 1.02
"""JVMs with one heap setting can report slightly different maximums."""
_RESCUES = ("rescued", "enlarged")
_NEW_SIZES = (*_RESCUES, "handed_over")
_REMOVALS = ("released", "gave_up", "left_spot", "left_fallback")
"""The executors that these name were released, or withdrawn just as they started."""


class Reports:
    def __init__(self) -> None:
        self._events: list[events.PluginReport] = []
        self._cpu: list[events.PluginReport] = []

    def add(self, event: events.PluginReport, now: int) -> None:
        event.time, event.detail = now, plain_detail(event.detail or "")
        if event.what == "cpu":
            # Each holds the totals so far, so dropping every other one only makes the series coarser.
            self._cpu = [*(self._cpu[1::2] if len(self._cpu) >= _MOST_CPU_REPORTS else self._cpu), event]
        elif event.what in get_args(Reported) and len(self._events) < _MOST_REPORTS:
            self._events.append(event)

    def hazards(self) -> set[Hazard]:
        """The hazards that made the plugin hand over to the request's pods. They would do so in every run."""
        details = [(event.detail or "").split() for event in self._events if event.what == "handed_over"]
        return {each for each in get_args(Hazard) if any(f"cause={each}" in words for words in details)}

    def pod_cpu(self, timeline: EventTimes) -> list[tuple[float, float, float]]:
        series = []
        for event in self._cpu:
            cpu, wait = (
                re.search(rf"\b{name}=(\d{{1,12}}(\.\d+)?)(?!\S)", event.detail or "")
                for name in ("cpuSeconds", "waitSeconds")
            )
            if cpu and wait:
                series.append((timeline.seconds(event.time or 0), float(cpu[1]), float(wait[1])))
        return series

    def resolve(
        self, processes: Mapping[str, Process], properties: Mapping[str, str], heap_mib: int | None
    ) -> None:
        """Marks the executors that the plugin retired, released, enlarged or placed on Spot."""
        for event in self._events:
            for process in (processes[name] for name in _named(event) if name in processes):
                process.spot |= event.what == "spot"
                process.dismissed |= event.what in _REMOVALS and not _left_before(process, event.time)
        for change, given_up in self._new_sizes():
            # Grown executors that did find room stay, beside new ones of the request's size.
            if not _lacks_room(change):
                _mark_retired(processes, change, given_up)
            _mark_enlarged(processes, change, given_up, _keeps_heap(change, properties, heap_mib))

    def _new_sizes(self) -> list[tuple[events.PluginReport, int | None]]:
        """Each change of the pods' size, with the time at which the plugin abandoned it, if it did."""
        changes: list[tuple[events.PluginReport, int | None]] = []
        for event in self._events:
            if event.what in _NEW_SIZES:
                changes.append((event, None))
            elif changes and (event.what == "gave_up" or (event.what == "off" and _lacks_room(event))):
                changes[-1] = changes[-1][0], event.time
        return changes[:_MOST_NEW_SIZES]

    def shortages(
        self, trouble: set[Cause], properties: Mapping[str, str], heap_mib: int | None
    ) -> set[Cause]:
        """Which memory a rescued run was short of. Without a stated cause, what the rescue raised tells."""
        lacks: set[Cause] = set()
        for rescue in filter(None, map(self._first, _RESCUES)):
            words = re.split(r"[ =]", (rescue.detail or "").replace("gc_thrash", "gc_stall"))
            stated = {cause for cause in RESCUABLE if cause in words} or trouble.intersection(RESCUABLE)
            lacks |= stated or {"container_oom" if _keeps_heap(rescue, properties, heap_mib) else "heap_oom"}
        return lacks

    def profile(self, timeline: EventTimes) -> list[NetReport]:
        return [
            NetReport(
                time_s=timeline.seconds(event.time),
                what=what,
                executors=[name[:100] for name in _named(event)],
                detail=event.detail or "",
            )
            for event in [*self._events, *self._cpu[-1:]]
            for what in get_args(Reported)
            if what == event.what
        ]

    def _first(self, what: str) -> events.PluginReport | None:
        return next((event for event in self._events if event.what == what), None)


def plain_detail(detail: str) -> str:
    """Only names and numbers are kept, since any other text may be an error's, and hold a secret."""
    words = re.split(r"[\s,;:()]+", detail[:2000])
    return " ".join([word for word in words if word in CAUSES or _FACT.fullmatch(word)][:8])


def peak_outside_hand_over(executors: list[Executor]) -> int:
    """The most executors at once, where a large one and the small one that it replaces count as one."""
    return max(
        most_at_once([(each.added_s, each.removed_s, 1) for each in executors if not each.enlarged]),
        most_at_once([(each.added_s, each.removed_s, 1) for each in executors if not each.retired]),
    )


def _named(event: events.PluginReport) -> list[str]:
    return [str(name) for name in event.executors or []]


def _keeps_heap(rescue: events.PluginReport, properties: Mapping[str, str], heap_mib: int | None) -> bool:
    """Whether the rescue is known to have raised only the overhead."""
    stated = re.search(r"heapMiB=(\d+)", rescue.detail or "")
    large = stated[1] if stated else properties.get(NET + "heapMiB", "")
    return bool(heap_mib and large.isdecimal() and len(large) < 12 and int(large) <= heap_mib)


def _lacks_room(event: events.PluginReport) -> bool:
    return "cause=no_room" in (event.detail or "")


def _left_before(process: Process, time: int) -> bool:
    return process.removed is not None and process.removed < time


def _mark_retired(
    processes: Mapping[str, Process], change: events.PluginReport, given_up: int | None
) -> None:
    for process in (processes[name] for name in _named(change) if name in processes):
        # Once a change is given up, the executors that are still there are the job's own again.
        if not _left_before(process, change.time) and (
            given_up is None or _left_before(process, given_up + 1)
        ):
            process.retired = process.dismissed = True


def _mark_enlarged(
    processes: Mapping[str, Process], rescue: events.PluginReport, given_up: int | None, same_heap: bool
) -> None:
    replaced = set(_named(rescue))
    workers = {name: each for name, each in processes.items() if name != DRIVER and not each.resource_profile}
    before = [each for name, each in workers.items() if name in replaced or each.added < rescue.time]
    small = min(filter(None, (each.unified_memory for each in before)), default=None)
    for name, process in workers.items():
        if small and process.unified_memory and not same_heap:
            process.enlarged |= process.unified_memory > small * _SAME_HEAP
        elif name not in replaced:
            process.enlarged |= process.added >= rescue.time and (
                given_up is None or process.added < given_up
            )
