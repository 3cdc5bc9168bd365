"""All jobs' runs on one cluster, in the order of the clock, under one way of placing them."""

import heapq
import math
import random
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from statistics import median

from msgspec.structs import replace

from benchmarks.sizing.fleet.jobs import Job
from benchmarks.sizing.fleet.spark import Attempt
from benchmarks.spot.pool import OnSpot, Pool
from rightsizer.savings.schedule import with_control_turn
from rightsizer.sizing.decide import decide
from rightsizer.sizing.evidence.history import remember
from rightsizer.sizing.policy import Policy, Resources
from rightsizer.sizing.summary import summarise
from rightsizer.spark.dimensions import DIMENSIONS
from rightsizer.spot.conditions import SAMPLES, Sample, conditions_from
from rightsizer.spot.decide import place
from rightsizer.spot.outcome import with_placement
from rightsizer.spot.placement import PENDING_S

EPOCH = datetime(2027, 1, 1, tzinfo=UTC)
WITH_DEADLINE, DEADLINES = 0.25, (2, 6)
"""The share of jobs that has one, and its range, in times the job's usual duration."""
FIXED = {
    "all Spot": (1, math.inf),
    "half Spot": (0.5, math.inf),
    # As Karpenter does for a pod that allows both kinds of node.
    "Spot if there is room": (1, 0),
}
"""The share, and how long its pods wait for room."""


@dataclass
class Score:
    on_demand_cost: float = 0
    cost: float = 0
    free_on_demand_cost: float = 0
    """Of the jobs free to move: they can carry the plugin, may repeat tasks, and have no deadline."""
    free_cost: float = 0
    claimed: float = 0
    failed: int = 0
    """Where the request succeeds."""
    missed: int = 0
    """Deadlines that the request meets."""
    delays: list[float] = field(default_factory=list)
    """Of the free jobs' runs, as shares of the request's time."""
    why: Counter[str] = field(default_factory=Counter)
    """The requests' cost, by what was decided of Spot."""

    @property
    def saving(self) -> float:
        return 1 - self.cost / self.on_demand_cost

    @property
    def free_saving(self) -> float:
        return 1 - self.free_cost / self.free_on_demand_cost


class Fleet:
    def __init__(self, jobs: Sequence[Job]) -> None:
        self.runs, self.deadlines = [], {}
        for job in jobs:
            chance, first = random.Random(f"spot {job.name}"), job.nights[0].context.logical_date
            owns = [Attempt(job, night, job.asked) for night in job.nights]
            deadline = chance.uniform(*DEADLINES) * median(own.outcome.duration_s for own in owns)
            self.deadlines[job.name] = float(deadline) if chance.random() < WITH_DEADLINE else None
            # The jobs' calendars begin on different days. Here they share their nights.
            offset = timedelta(hours=first.hour, minutes=chance.randrange(60))
            self.runs += [
                ((own.night.context.logical_date - first + offset).total_seconds(), own) for own in owns
            ]
        self.runs.sort(key=lambda pair: pair[0])

    def fixed(self, name: str, pool: Pool) -> Score:
        """Jobs whose tasks have outside effects stay On-Demand here too."""
        score, (share, patience_s) = Score(), FIXED[name]
        for start, own in self.runs:
            self._count(score, own, OnSpot(own, share if own.job.may_repeat else 0, pool, start, patience_s))
        return score

    def product(self, pool: Pool, *, sizing: bool, spot: bool) -> Score:
        """As Plan and Record call it. A run is known to others only once it has ended."""
        score, histories, running, samples = Score(), {}, [], deque(maxlen=SAMPLES)
        for number, (start, own) in enumerate(self.runs):
            while running and running[0][0] <= start:
                end, _, name, run = heapq.heappop(running)
                histories[name] = remember(histories.get(name, []), run)
                if run.spot:
                    samples.appendleft(Sample(EPOCH + timedelta(seconds=end), run.spot, name))
            job, night, now = own.job, own.night, EPOCH + timedelta(seconds=start)
            history, request = histories.get(job.name, []), job.request(night)
            policy = self._policy(job, sizing=sizing, spot=spot)
            ready = job.has_net and bool(history)
            context = replace(night.context, can_restore=ready, can_rescue=ready and job.may_repeat)
            context = with_control_turn(context, "fleet", job.name, history)
            decision = decide(request, history, policy, context, now)
            if spot:
                decision = place(
                    decision, request, history, policy, context, conditions_from([*samples], now), now
                )
            conf, size = decision.conf if decision.applied else {}, decision.size
            fallback = decision.fallback if ready else None
            if fallback and not job.may_repeat:
                memory = {"heap_mib": size.heap_mib, "overhead_mib": size.overhead_mib}
                fallback = replace(fallback, size=replace(fallback.size, **memory))
            attempt = Attempt(job, night, size, fallback, metered=job.has_net)
            tolerated = int(conf.get("spark.executor.maxNumFailures", 0))
            ran = OnSpot(attempt, decision.spot_share, pool, start, PENDING_S, True, tolerated)
            profile = replace(ran.profile(request.properties | conf), app_id=str(number), started_at=now)
            run = summarise(profile, policy, history, request=request, context=context, decision=decision)
            run = with_placement(run, profile, history, policy)
            heapq.heappush(running, (start + ran.duration_s, number, job.name, run))
            score.claimed += (run.saving or 0) + (run.spot.uncounted if run.spot else 0)
            self._count(score, own, ran)
            if advice := decision.spot:
                score.why["partly placed" if 0 < decision.spot_share < 1 else advice.code] += own.outcome.cost
        return score

    def _policy(self, job: Job, *, sizing: bool, spot: bool) -> Policy:
        """Spot alone is a job whose whole size is pinned."""
        pins = {each.name: getattr(job.asked, key) for key, each in DIMENSIONS.items()} | {
            "cpu": job.asked.cores
        }
        return Policy(
            spot="auto" if spot else "off",
            strategy="auto" if sizing else "ratio",  # With every value pinned, the quicker one will do.
            deadline=self.deadlines[job.name],
            pins=Resources() if sizing else Resources(**pins),
        )

    def _count(self, score: Score, own: Attempt, ran: OnSpot) -> None:
        """A run that fails is run again on its request."""
        failed = (ran.failed or bool(ran.attempt.outcome.failure)) and not own.outcome.failure
        seconds = ran.duration_s + (own.outcome.duration_s if failed else 0)
        score.on_demand_cost += own.outcome.cost
        score.cost += (cost := ran.cost + (own.outcome.cost if failed else 0))
        if own.job.has_net and own.job.may_repeat and not self.deadlines[own.job.name]:
            score.free_on_demand_cost += own.outcome.cost
            score.free_cost += cost
        score.failed += failed
        if own.outcome.failure:
            return
        if deadline := self.deadlines[own.job.name]:
            score.missed += own.outcome.duration_s <= deadline < seconds
        elif own.job.has_net and own.job.may_repeat:
            score.delays.append(seconds / own.outcome.duration_s - 1)
