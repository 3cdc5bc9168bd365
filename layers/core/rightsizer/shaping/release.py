"""Decides, snapshot by snapshot, which executors to hand back and when to ask for them again.

The agent and the replay both run this: standard library only, Python 3.7.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import median

from rightsizer.replay.snapshot import EXIT_S, LiveExecutor, ScalingAction, Snapshot, move_s
from rightsizer.shaping.briefing import Briefing
from rightsizer.shaping.estimators import ESTIMATORS
from rightsizer.shaping.progress import Progress

ASK_AHEAD, SHORTEST_LULL = 1.25, 3
"""In multiples of a pod's start time: how early to ask for executors, and the shortest lull to release in."""
RISK_SHARE = 0.25
"""The expected cost of losing an executor may be at most this share of what a release saves."""


class Shaper:
    def __init__(self, briefing: Briefing) -> None:
        self._limits = limits = briefing.limits
        self._runs = [Progress(run, ESTIMATORS[limits.estimator]) for run in briefing.history]
        self._target = limits.executors
        self._first_executor_s = math.inf
        self._released = False
        self._moved_bytes = 0
        """Shuffle blocks that drained executors left with the others. Spark does not say with which."""
        self._work_s = self._seen_s = 0.0
        """The executor-seconds that tasks have used, up to the last snapshot."""
        self._most_held = 0
        self.stop_reason: str | None = None

    def decide(self, snapshot: Snapshot) -> ScalingAction | None:
        self._runs = [run for run in self._runs if run.follow(snapshot)]
        if not self._runs:
            return self.stop("the run matches no earlier one")
        if self._released and any(stage.retried for stage in [*snapshot.running, *snapshot.finished]):
            return self.stop("a stage had to be run again")
        held, dynamic = len(snapshot.executors), self._limits.dynamic
        busy = sum(each.running for each in snapshot.executors) / self._limits.slots_per_executor
        self._work_s += busy * (snapshot.now_s - self._seen_s)
        self._seen_s, self._most_held = snapshot.now_s, max(self._most_held, held)
        if held and not dynamic:
            self._first_executor_s = min(self._first_executor_s, snapshot.now_s)
        if not all(run.is_recognised(self._first_executor_s) for run in self._runs):
            return None
        keep = self._needed(snapshot, SHORTEST_LULL)
        if keep > self._target and self._needed(snapshot, ASK_AHEAD) > self._target:
            self._target = keep
            asked = "Left dynamic allocation to ask" if dynamic else "Asked"
            return ScalingAction(keep, [], f"{asked} for {keep} executors, which the coming stages can use.")
        drain = self._worth_draining(snapshot, keep) if held > keep else []
        target = min(self._target, max(keep, held - len(drain)))
        if not drain and (dynamic or target == self._target):
            return None
        self._target = target
        self._released |= bool(drain)
        self._moved_bytes += sum(executor.shuffle_bytes for executor in drain)
        action = f"Handed back {len(drain)} of {held} executors" if drain else "Stopped waiting for executors"
        return ScalingAction(
            target, [executor.id for executor in drain], f"{action}: the coming stages need {keep}."
        )

    def stop(self, why: str) -> ScalingAction:
        self.stop_reason, planned = why, self._limits.executors
        return ScalingAction(
            planned, [], f"Stopped shaping at the planned {planned} executors: {why}.", final=True
        )

    def _needed(self, snapshot: Snapshot, pod_starts: float) -> int:
        limits = self._limits
        release_in_lulls = limits.release_in_lulls and not any(
            each.cached_bytes for each in snapshot.executors
        )
        within_s = pod_starts * limits.pod_start_s + limits.period_s if release_in_lulls else math.inf
        needed = max(limits.min_executors, self._to_hold_blocks(snapshot.executors))
        if limits.dynamic:  # it would ask for these again at once, however brief the tasks
            tasks = sum(stage.unfinished for stage in snapshot.running)
            needed = max(needed, math.ceil(tasks / limits.slots_per_executor))
        for run in self._runs:
            if needed < limits.executors:
                slots = run.width(within_s, enough=limits.executors * limits.slots_per_executor)
                needed = max(needed, math.ceil(slots / limits.slots_per_executor))
        return min(needed, limits.executors)

    def _to_hold_blocks(self, executors: Sequence[LiveExecutor]) -> int:
        on_disk = self._moved_bytes + sum(each.shuffle_bytes + each.cached_disk_bytes for each in executors)
        cached = sum(each.cached_bytes for each in executors)
        return math.ceil(max(on_disk / self._limits.disk_bytes, cached / self._limits.cache_bytes))

    def _worth_draining(self, snapshot: Snapshot, keep: int) -> list[LiveExecutor]:
        """Idle executors that can go safely and stay away longer than their move takes, cheapest first."""
        away_s = median(run.until_wider_s(keep * self._limits.slots_per_executor) for run in self._runs)
        # A stage looks up its shuffle blocks once, so an executor whose blocks move after that has to stay.
        quiet_s = min(run.until_shuffle_read_s() for run in self._runs)
        if any(stage.fetching for stage in snapshot.running):
            quiet_s = 0
        chosen = [
            executor
            for executor in snapshot.executors
            if not executor.running
            # Dynamic allocation lets an executor go by itself, unless it holds blocks.
            and (executor.stored_bytes or not self._limits.dynamic)
            and away_s > EXIT_S + 2 * move_s(executor)
            and (quiet_s > EXIT_S + move_s(executor) or not (executor.shuffle_bytes or self._moved_bytes))
        ]
        spare = len(snapshot.executors) - max(keep, self._to_survive_a_loss(snapshot, away_s))
        return sorted(chosen, key=move_s)[: max(0, spare)]

    def _to_survive_a_loss(self, snapshot: Snapshot, away_s: float) -> int:
        """The fewer executors hold all the blocks, the more work one of them takes with it."""
        full, limits = self._most_held, self._limits
        chance = 1 - math.exp(-limits.losses_per_s * full * away_s)
        at_stake_s = self._work_s if any(each.stored_bytes for each in snapshot.executors) else 0
        for count in range(1, full):
            # After a loss shaping stops, and released executors are paid for while they start again.
            loss_s = at_stake_s / count + (full - count) * limits.pod_start_s
            if chance * loss_s <= RISK_SHARE * (full - count) * away_s:
                return count
        return full
