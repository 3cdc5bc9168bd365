"""Runs a profile's tasks again on simulated executors, with a controller that sees only the past."""

import heapq
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from rightsizer.eventlog.profile import RunProfile, Stage
from rightsizer.replay.cluster import SimulatedCluster, SimulatedExecutor
from rightsizer.replay.snapshot import MOVE_BYTES_PER_S, LiveStage, ScalingAction, Snapshot, call_site
from rightsizer.replay.width import end_of

Controller = Callable[[Snapshot], ScalingAction | None]
HEARTBEAT_S = 2
"""Shaped runs set this heartbeat interval. It is how late the driver learns what a task has read."""
MOST_TICKS = 20_000
"""A run of more periods than this is sampled less often, so that its replay stays quick."""


class Allocation(Protocol):
    @property
    def executors(self) -> int: ...
    @property
    def slots_per_executor(self) -> int: ...
    @property
    def pod_start_s(self) -> float: ...
    @property
    def period_s(self) -> float:
        """How often the controller is asked."""


@dataclass
class ExecutorTimeline:
    duration_s: float = 0
    steps: list[tuple[float, int, int]] = field(default_factory=list)
    """(from when, executors paid for, running tasks)"""
    orders: list[tuple[float, ScalingAction]] = field(default_factory=list)

    @property
    def executor_seconds(self) -> float:
        ends = [at for at, _, _ in self.steps[1:]] + [self.duration_s]
        return sum(paid * (end - at) for (at, paid, _), end in zip(self.steps, ends, strict=True))


class RunReplay:
    """A profile holds task times but not when each began, so every stage is first fitted to the log.

    What a stage took beyond its tasks' time, to scheduling or a late straggler, is added to its last task.
    """

    def __init__(
        self, profile: RunProfile, allocation: Allocation, read_bytes_per_s: float = MOVE_BYTES_PER_S
    ):
        self._arguments = (profile, allocation, read_bytes_per_s)
        fitting = _Simulation(*self._arguments, padding=None)
        fitting.run(None)
        self._padding = [stage.padding_s for stage in fitting.stages]
        self.unshaped = self.run(None)

    def run(self, controller: Controller | None) -> ExecutorTimeline:
        return _Simulation(*self._arguments, padding=self._padding).run(controller)


class _Stage:
    def __init__(self, logged: Stage, profile: RunProfile, known_s: float) -> None:
        self.logged = logged
        self.logged_end_s = end_of(logged, profile)
        self.known_s = known_s
        """When its job was submitted."""
        self.queued = [[ms / 1000, count] for ms, count in reversed(logged.task_ms) if count] or [[0, 1]]
        self.tasks = self.unfinished = self.unlaunched = int(sum(count for _, count in self.queued))
        self.padding_s = 0.0
        self.start_s: float | None = None
        self.end_s: float | None = None
        self.read_until_s = 0.0
        self.site = call_site(logged.name)

    def next_task_s(self) -> float:
        group = self.queued[-1]
        group[1] -= 1
        if not group[1]:
            self.queued.pop()
        self.unlaunched -= 1
        return group[0]

    def live(self, now_s: float) -> LiveStage:
        logged = self.logged
        fetching = bool(logged.shuffle_read_bytes) and (self.unlaunched > 0 or now_s < self.read_until_s)
        unfinished = min(self.unfinished, logged.planned_tasks)
        return LiveStage(
            *(logged.id, self.site, logged.planned_tasks, unfinished, logged.parents),
            *(self.start_s, self.end_s, logged.attempt > 0, fetching),
        )


class _Simulation:
    """A stage starts as long after the stages before it as it did in the log, so every delay carries on."""

    def __init__(
        self,
        profile: RunProfile,
        allocation: Allocation,
        read_bytes_per_s: float,
        padding: list[float] | None,
    ) -> None:
        submitted = {job.id: job.submitted_s for job in profile.jobs}
        self.stages = [
            _Stage(stage, profile, submitted.get(-1 if stage.job is None else stage.job, stage.submitted_s))
            for stage in sorted(profile.stages, key=lambda stage: (stage.submitted_s, stage.id))
        ]
        self._fitting = padding is None
        for stage, seconds in zip(self.stages, padding or (), strict=False):
            stage.padding_s = seconds
        self._logged_duration_s = max([profile.duration_s or 0, *(each.logged_end_s for each in self.stages)])
        self._allocation = allocation
        self._read_bytes_per_s = read_bytes_per_s
        self._cluster = SimulatedCluster(
            allocation.executors, allocation.slots_per_executor, allocation.pod_start_s
        )
        supply = [(each.added_s, 1) for each in profile.executors]
        supply += [(each.removed_s, -1) for each in profile.executors if each.removed_s is not None]
        self._supply = sorted(supply, reverse=True)
        self._waiting = self.stages[::-1]
        self._unseen = sorted(self.stages, key=lambda stage: -stage.known_s)
        self._pending: list[_Stage] = []
        self._running: list[_Stage] = []
        self._finished: list[_Stage] = []
        self._tasks: list[tuple[float, int, _Stage, SimulatedExecutor]] = []
        self._launched = 0
        self._now_s = self._delay_s = 0.0

    def run(self, controller: Controller | None) -> ExecutorTimeline:
        timeline = ExecutorTimeline()
        period_s = max(self._allocation.period_s, self._logged_duration_s / MOST_TICKS)
        tick_s = period_s if controller else math.inf
        while self._waiting or self._running or self._now_s < self._end_s:
            self._advance()
            if controller and self._now_s >= tick_s:
                tick_s += period_s
                if order := controller(self._snapshot()):
                    timeline.orders.append((self._now_s, order))
                    self._cluster.apply(order, self._now_s)
                    tick_s = math.inf if order.final else tick_s
            state = (self._cluster.paid_for, len(self._tasks))
            if not timeline.steps or timeline.steps[-1][1:] != state:
                timeline.steps.append((self._now_s, *state))
            self._now_s = max(self._now_s, min(tick_s, self._next_event_s()))
        timeline.duration_s = self._now_s
        timeline.steps = timeline.steps or [(0, 0, 0)]
        return timeline

    @property
    def _end_s(self) -> float:
        return self._logged_duration_s + self._delay_s

    def _next_event_s(self) -> float:
        return min(
            self._tasks[0][0] if self._tasks else math.inf,
            self._next_supply_s(),
            self._next_start_s(),
            self._cluster.next_change_s,
            math.inf if self._waiting or self._running else self._end_s,
        )

    def _next_supply_s(self) -> float:
        return self._supply[-1][0] + self._delay_s if self._supply else math.inf

    def _next_start_s(self) -> float:
        if not self._waiting:
            return math.inf
        submitted_s = self._waiting[-1].logged.submitted_s
        if any(stage.logged_end_s <= submitted_s for stage in self._running):
            return math.inf
        return submitted_s + self._delay_s

    def _advance(self) -> None:
        while self._tasks and self._tasks[0][0] <= self._now_s:
            self._finish_task(*heapq.heappop(self._tasks)[2:])
        while self._next_supply_s() <= self._now_s:
            self._cluster.supply += self._supply.pop()[1]
        while self._next_start_s() <= self._now_s:
            self._running.append(self._waiting.pop())
            self._running[-1].start_s = self._now_s
        unlaunched = sum(stage.unlaunched for stage in self._running)
        # Where the log has no executor left to come, one must be missing from it.
        self._cluster.advance_to(self._now_s, work_waits=unlaunched > 0 and not self._supply)
        queue = (stage for stage in self._running for _ in range(stage.unlaunched))
        for pod, stage in zip(self._cluster.free_slots(unlaunched), queue, strict=False):
            seconds = stage.next_task_s()
            read_s = (stage.logged.shuffle_read_bytes or 0) / stage.tasks / self._read_bytes_per_s
            stage.read_until_s = max(stage.read_until_s, self._now_s + min(seconds, read_s + HEARTBEAT_S))
            self._occupy(pod, stage, seconds)

    def _occupy(self, pod: SimulatedExecutor, stage: _Stage, seconds: float) -> None:
        pod.running += 1
        pod.tasks += 1
        self._launched += 1
        heapq.heappush(self._tasks, (self._now_s + seconds, self._launched, stage, pod))

    def _finish_task(self, stage: _Stage, pod: SimulatedExecutor) -> None:
        pod.running -= 1
        if stage.unfinished == 1 and stage.end_s is None:
            if self._fitting:
                started_late_s = (stage.start_s or 0) - stage.logged.submitted_s
                stage.padding_s = max(0, stage.logged_end_s + started_late_s - self._now_s)
            stage.end_s = self._now_s + stage.padding_s
            self._occupy(pod, stage, stage.padding_s)
            return
        stage.unfinished -= 1
        if stage.logged.shuffle_write_bytes:
            pod.shuffle_bytes += math.ceil(stage.logged.shuffle_write_bytes / stage.tasks)
            pod.wrote.add(stage.logged.id)
        if not stage.unfinished:
            self._running.remove(stage)
            self._finished.append(stage)
            self._delay_s = max(self._delay_s, self._now_s - stage.logged_end_s)

    def _snapshot(self) -> Snapshot:
        now_s = self._now_s
        finished, self._finished = self._finished, []
        while self._unseen and self._unseen[-1].known_s + self._delay_s <= now_s:
            self._pending.append(self._unseen.pop())
        self._pending = [stage for stage in self._pending if stage.start_s is None]
        return Snapshot(
            now_s,
            self._cluster.pods,
            running=[stage.live(now_s)._replace(end_s=None) for stage in self._running],
            pending=[stage.live(now_s) for stage in self._pending],
            finished=[stage.live(now_s) for stage in finished],
        )
