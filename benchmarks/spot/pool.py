"""A Spot pool that comes and goes, and what it does to a run. None of the product's model is used here."""

import math
import random
from bisect import bisect_right
from dataclasses import dataclass, field
from itertools import accumulate

from msgspec.structs import replace

from benchmarks.sizing.fleet.jobs import Stage
from benchmarks.sizing.fleet.spark import FIRST_PODS_S, Attempt, bill, stage_s
from rightsizer.eventlog import profile as log
from rightsizer.sizing.policy import Policy
from rightsizer.spark.prices import cost_of
from rightsizer.spot.share import price_change

RATES = {"calm": (24, 0.985), "5.3 h": (5.3, 0.94), "2 h": (2, 0.85), "0.8 h": (0.8, 0.64)}
"""Mean hours between losses, and the share of time with room. The last three are of one r5.16xlarge in each
of three zones, in the traces of "Can't Be Late" (NSDI 2024). The calm pool stays away as long."""


class Pool:
    def __init__(self, rate: str, seed: int, days: int) -> None:
        (hours, up), chance = RATES[rate], random.Random(f"{rate} {seed}")
        means = (hours * 3600, hours * 3600 * (1 - up) / up)
        # The pool is lost at the even places, and returns at the odd ones.
        spans = (chance.expovariate(1 / means[n % 2]) for n in range(int(4 * 24 * (days + 30) / hours)))
        self._changes = list(accumulate(spans))

    def room_from(self, at: float) -> float:
        place = bisect_right(self._changes, at)
        return self._changes[place] if place % 2 else at

    def lost_after(self, at: float) -> float:
        place = bisect_right(self._changes, at)
        return self._changes[place + place % 2]


@dataclass
class OnSpot:
    """An attempt with some of its executors on Spot. Every lost pod counts as failed, as on a node that
    goes undrained, and takes its shuffle files with it."""

    attempt: Attempt
    share: float
    pool: Pool
    start: float
    patience_s: float = math.inf
    """How long pods wait for Spot before they go On-Demand."""
    leaves_after_loss: bool = False
    tolerated: int | None = None
    """Lost executors, where it isn't Spark's default."""
    spans: list[tuple[float, float, bool, bool]] = field(default_factory=list)
    """For the executors of the share: from, to, on Spot, and lost."""
    left: tuple[float, str] | None = None
    failed: bool = False

    def __post_init__(self) -> None:
        attempt, job, size = self.attempt, self.attempt.job, self.attempt.size
        self.executors = max(1, round(float(max(attempt.held))))
        self.count = int(round(100 * self.share) * self.executors // 100)
        self.duration_s, self.cost = float(attempt.outcome.duration_s), float(attempt.outcome.cost)
        if not self.count:
            return
        clean_s, end = self.duration_s, self._play()
        # Executors are paid for at the rate of the run without Spot, which holds any idle time and rescue.
        driver_rate = float(bill(size, 1, 0))
        rate = (self.cost - driver_rate * clean_s) / (clean_s - FIRST_PODS_S) / self.executors
        request, policy = job.request(attempt.night), Policy()
        discount = -price_change(size, request, policy, 1) / cost_of(size, request, policy, 0, 1)
        held_s = (self.executors - self.count) * (end - FIRST_PODS_S)
        held_s += self.count * sum((to - since) * (1 - discount * spot) for since, to, spot, _ in self.spans)
        self.duration_s, self.cost = end, driver_rate * end + rate * held_s

    def _play(self) -> float:
        """Work is counted in seconds at full strength. Gives the run's end."""
        attempt, pod_start_s = self.attempt, self.attempt.night.pod_start_s
        total = self.duration_s - FIRST_PODS_S
        slots, others = (n * attempt.size.cores for n in (self.executors, self.executors - self.count))
        at, to_do, done, lost, asked_at = float(FIRST_PODS_S), total, 0.0, 0, 0.0
        speed = self._stages_s(slots) / self._stages_s(others) if others else 0
        while True:
            wait_s = 0 if self.left else self.pool.room_from(self.start + asked_at) - self.start - asked_at
            if wait_s > self.patience_s:
                wait_s, self.left = self.patience_s, (asked_at + self.patience_s, "pending")
            # The first pods start in the usual time, unless they had to wait.
            arrival = asked_at + wait_s + pod_start_s if lost or wait_s else at
            if speed * (arrival - at) >= to_do:
                return at + to_do / speed
            at, to_do = arrival, to_do - speed * (arrival - at)
            loss = math.inf if self.left else self.pool.lost_after(self.start + at) - self.start
            # A loss during the driver's own last work costs nothing.
            if loss >= at + to_do - attempt.job.driver_s:
                self.spans.append((at, at + to_do, not self.left, False))
                return at + to_do
            self.spans.append((at, loss, True, True))
            at, to_do, asked_at, lost = loss, to_do - (loss - at), loss, lost + self.count
            done = max(done, total - to_do)
            to_do = max(to_do, total - done + self._redo_s(done, slots))
            if lost > (self.tolerated or max(3, 2 * attempt.size.executors)):
                self.failed = True
                return at
            if self.leaves_after_loss:
                self.left = (at, "losses")

    def _stages_s(self, slots: int) -> float:
        return sum(float(stage_s(stage, slots)) for stage in self.attempt.night.stages)

    def _redo_s(self, done_s: float, slots: int) -> float:
        """The lost executors' tasks run again: those running, and all whose shuffle files they held."""
        redo_s, part, stages = 0.0, self.count / self.executors, self.attempt.night.stages
        for stage, length in zip(stages, self.attempt.lengths, strict=True):
            if done_s <= 0:
                break
            finished = 0 if stage is stages[-1] else min(1, done_s / length)
            if tasks := math.ceil(stage.tasks * part * finished):
                again = Stage(tasks, stage.mean_s, stage.spread)
                redo_s += min(done_s, length * float(stage_s(again, slots) / stage_s(stage, slots)))
            if done_s < length:
                redo_s += min(done_s, stage.mean_s) / 2
            done_s -= length
        return redo_s

    def profile(self, properties: dict[str, str]) -> log.RunProfile:
        clean = self.attempt.profile(properties)
        if not self.count:
            return clean
        if len(self.spans) == 1 and self.spans[0][0] == FIRST_PODS_S and not self.left:
            marked = [
                replace(each, spot=n % self.executors < self.count) for n, each in enumerate(clean.executors)
            ]
            return replace(clean, executors=marked)
        busy = self.attempt.held_s / self.executors / (self.attempt.outcome.duration_s - FIRST_PODS_S)
        groups = [(self.executors - self.count, (FIRST_PODS_S, self.duration_s, False, False))]
        executors = [
            log.Executor(
                id=f"{group}-{number}",
                cores=self.attempt.size.cores,
                added_s=since,
                removed_s=since + min(1, busy) * (to - since),
                spot=spot,
                loss="executor_lost" if lost else None,
            )
            for group, (count, (since, to, spot, lost)) in enumerate(
                groups + [(self.count, s) for s in self.spans]
            )
            for number in range(count)
        ]
        left = (
            [log.NetReport(time_s=self.left[0], what="left_spot", detail=f"cause={self.left[1]}")]
            if self.left
            else []
        )
        failure = {"outcome": "failed", "failure": "executor_lost"} if self.failed else {}
        return replace(
            clean, duration_s=self.duration_s, executors=executors, reports=clean.reports + left, **failure
        )
