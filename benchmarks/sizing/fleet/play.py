"""A job's nights in closed loop with a strategy, and the fleet's score."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from benchmarks.sizing.fleet.jobs import Job, Night
from benchmarks.sizing.fleet.spark import Attempt, Outcome, cheapest, needed_mib
from benchmarks.sizing.loop import MAX_SLOWDOWN, Strategy
from rightsizer.spark.causes import MEMORY_FAILURES

RESCUES_THAT_WORK = 1.0
"""As measured on real Spark by `python -m benchmarks.net`."""


@dataclass
class Truth:
    """What a job's request does each night, and the least that the night could have cost."""

    job: Job

    @cached_property
    def requested(self) -> list[Outcome]:
        return [Attempt(self.job, night, self.job.asked).outcome for night in self.job.nights]

    @cached_property
    def least(self) -> list[float]:
        return [
            own.cost
            if own.failure
            else min(own.cost, cheapest(self.job, night, own.duration_s * (1 + MAX_SLOWDOWN)))
            for night, own in zip(self.job.nights, self.requested, strict=True)
        ]


class Row(NamedTuple):
    day: int
    requested_cost: float
    saving: float
    """Net of failed attempts and their reruns. In shadow mode, what the advice would have saved."""
    attainable: float
    claimed: float
    failed: bool
    """Where the request would have succeeded."""
    failed_again: bool
    """For no more than an earlier failure's need, or than it had shown at that time of the week or month."""
    rescued: bool
    slowdown: float


def play(truth: Truth, strategy: Strategy, net: bool, shadow: bool = False) -> list[Row]:
    job, rows, chance = truth.job, [], random.Random(truth.job.name)
    unrecorded, failed_needs = [], []
    for number, (night, own) in enumerate(zip(job.nights, truth.requested, strict=True)):
        carried = net and job.has_net
        ready = carried and number > 0
        context = replace(night.context, can_rescue=ready and job.may_repeat, can_restore=ready)
        request, cost, claimed, first = job.request(night), 0.0, 0.0, None
        for retry in range(3):
            choice = strategy.choose(request, replace(context, retry=retry > 0))
            fallback = choice.fallback if ready and chance.random() < RESCUES_THAT_WORK else None
            if fallback and not job.may_repeat:
                memory = {"heap_mib": choice.size.heap_mib, "overhead_mib": choice.size.overhead_mib}
                fallback = replace(fallback, size=replace(fallback.size, **memory))
            attempt = Attempt(job, night, choice.size, fallback, metered=carried)
            first, cost = first or attempt.outcome, cost + attempt.outcome.cost
            ran = Attempt(job, night, job.asked) if shadow else attempt
            profile = ran.profile(request.properties | choice.conf)
            started_at = night.context.logical_date + timedelta(minutes=10 * retry)
            unrecorded.append((choice, replace(profile, app_id=f"{number}-{retry}", started_at=started_at)))
            # An overlapping job's next run is planned before this one has ended.
            while len(unrecorded) > (job.schedule == "overlapping" and not attempt.outcome.failure):
                claimed += strategy.learn(*unrecorded.pop(0))
            if not attempt.outcome.failure or own.failure:
                break
            if shadow:
                cost += own.cost
                break
        failed = bool(first.failure in MEMORY_FAILURES and not own.failure)
        rows.append(
            Row(
                day=(night.context.logical_date - job.nights[0].context.logical_date).days,
                requested_cost=own.cost,
                saving=own.cost - cost,
                attainable=own.cost - truth.least[number],
                claimed=claimed,
                failed=failed,
                failed_again=failed and _foreseeable(job, number, failed_needs),
                rescued=bool(first.rescued),
                slowdown=0 if first.failure else first.duration_s / own.duration_s - 1,
            )
        )
        failed_needs += [_need(job, night)] * failed
    return rows


def _need(job: Job, night: Night) -> float:
    return sum(needed_mib(job, night, job.asked.cores))


def _foreseeable(job: Job, number: int, failed_needs: list[float]) -> bool:
    need, then = _need(job, job.nights[number]), job.nights[number].context.logical_date
    times = [night.context.logical_date for night in job.nights[:number] if _need(job, night) >= need]
    shown = any(
        time.hour == then.hour and (time.weekday() == then.weekday() or time.day == then.day)
        for time in times
    )
    return shown or any(earlier >= need for earlier in failed_needs)


@dataclass
class Score:
    jobs: Sequence[Sequence[Row]]

    @cached_property
    def rows(self) -> list[Row]:
        return [row for rows in self.jobs for row in rows]

    @property
    def saved(self) -> float:
        """As a share of the requests' cost."""
        return sum(row.saving for row in self.rows) / sum(row.requested_cost for row in self.rows)

    @property
    def failures(self) -> int:
        return sum(row.failed for row in self.rows)

    def line(self, name: str) -> str:
        rows = self.rows
        troubled = sum(row.rescued or row.slowdown > 0.2 for row in rows) / len(rows)
        in_budget = sum(row.slowdown <= MAX_SLOWDOWN and not row.failed for row in rows) / len(rows)
        return (
            f"{name:44}{self.saved:8.1%}{attained(rows):12.1%}"
            f"{attained([row for row in rows if row.day < 63]):9.1%}"
            f"{min(map(attained, self.jobs)):8.0%}{sum(attained(each) < 0.4 for each in self.jobs):7}"
            f"{self.failures:8}{sum(row.failed_again for row in rows):7}"
            f"{troubled:10.2%}{in_budget:11.1%}{max(map(claim_error, self.jobs), key=abs):+8.1%}"
        )


HEADER = f"{'':44} of cost  attainable  9 weeks   least  <40%  failed  again  troubled  in budget   claim"


def attained(rows: Sequence[Row]) -> float:
    """The share of the attainable saving."""
    return sum(row.saving for row in rows) / (sum(row.attainable for row in rows) or 1)


def claim_error(rows: Sequence[Row]) -> float:
    """The claimed saving less the true one, as a share of the request's cost."""
    return sum(row.claimed - row.saving for row in rows) / sum(row.requested_cost for row in rows)
