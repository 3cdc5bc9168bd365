"""The controllers that the default is measured against."""

import math
from collections.abc import Sequence
from typing import cast

from rightsizer.eventlog.profile import RunProfile
from rightsizer.replay.cluster import SimulatedExecutor
from rightsizer.replay.snapshot import ScalingAction, Snapshot
from rightsizer.shaping.briefing import Limits
from rightsizer.shaping.estimators import tree


class LiveTree:
    """The published method with no history: the tree of the jobs submitted so far, and never ask again."""

    def __init__(self, limits: Limits) -> None:
        self._slots = limits.slots_per_executor

    def __call__(self, snapshot: Snapshot) -> ScalingAction | None:
        stages = [*snapshot.running, *snapshot.pending]
        parents = {stage.id: stage.parents for stage in snapshot.pending}
        keep = math.ceil(tree({stage.id: stage.unfinished for stage in stages}, parents) / self._slots)
        surplus = max(0, len(snapshot.executors) - keep)
        drain = [executor.id for executor in snapshot.executors if not executor.running][:surplus]
        left = len(snapshot.executors) - len(drain)
        return ScalingAction(left, drain, "", final=left == 1) if keep and drain else None


class DynamicAllocation:
    """Spark's, with shuffle tracking, starting from the logged count and capped at it.

    It is given its best case: it asks for all it needs at once instead of doubling, cached blocks pin
    nothing, and with `prompt_cleaning` a shuffle is freed the moment its last reader ends. Spark itself
    frees one only when the driver's garbage collector finds it, which it forces every 30 minutes.
    """

    def __init__(self, run: RunProfile, limits: Limits, idle_timeout_s: float, prompt_cleaning: bool) -> None:
        self._limits = limits
        self._idle_timeout_s = idle_timeout_s
        self._prompt_cleaning = prompt_cleaning
        self._unread = {stage.id: stage.parents for stage in run.stages}
        self._needed: set[int] = {parent for stage in run.stages for parent in stage.parents}
        self._cleaned_s = 0.0
        self._busy_s: dict[str, tuple[float, int]] = {}
        self._target = limits.executors

    def __call__(self, snapshot: Snapshot) -> ScalingAction | None:
        now_s, pods = snapshot.now_s, cast(Sequence[SimulatedExecutor], snapshot.executors)
        for stage in snapshot.finished:
            self._unread.pop(stage.id, None)
        if self._prompt_cleaning or now_s - self._cleaned_s >= 1800:
            self._cleaned_s = now_s
            self._needed = {parent for parents in self._unread.values() for parent in parents}
        tasks = sum(stage.unfinished for stage in snapshot.running)
        wanted = min(self._limits.executors, max(1, math.ceil(tasks / self._limits.slots_per_executor)))
        drain = [pod for pod in pods if self._timed_out(pod, now_s)][: max(0, len(pods) - wanted)]
        for pod in drain:
            pod.shuffle_bytes = 0
        if not drain and wanted <= self._target:
            return None
        self._target = max(wanted, len(pods) - len(drain))
        return ScalingAction(self._target, [pod.id for pod in drain], "")

    def _timed_out(self, pod: SimulatedExecutor, now_s: float) -> bool:
        since_s, tasks = self._busy_s.get(pod.id, (now_s, -1))
        if pod.running or pod.tasks != tasks:
            self._busy_s[pod.id] = (now_s, pod.tasks)
            return False
        return now_s - since_s >= self._idle_timeout_s and not pod.wrote & self._needed
