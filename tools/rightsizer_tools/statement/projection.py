"""A month's cost and saving, projected from event logs alone, and how far the logs bear it out."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from itertools import pairwise
from statistics import fmean

from rightsizer.sizing.from_logs import may_be_unrelated
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.records import Decision, Run
from rightsizer.sizing.summary import UNDATED
from rightsizer_tools.advice import awaits_runs, lacks_memory_peaks
from rightsizer_tools.statement.levers import LEVERS, SPOT, saving_by_lever
from rightsizer_tools.wording import count, dollars, percent

MONTH = timedelta(days=30)
ENOUGH_LOGS = timedelta(days=35)
"""Five weeks hold every weekday five times, and a month's end."""
_SHORTEST_SPAN = timedelta(hours=20)
"""Runs within less than about a day may be retries or experiments, and show no schedule."""
_BETWEEN_BATCHES = timedelta(hours=6)
"""A longer pause ends a day's batch of runs."""
_REPLAYED_RUNS = 6
"""The advice is replayed on this many of a job's runs, which keeps hundreds of jobs to seconds."""


@dataclass(frozen=True, kw_only=True)
class JobProjection:
    job: str
    runs: Sequence[Run]
    advice: Decision
    monthly_runs: float | None = None
    monthly_cost: float | None = None
    monthly_saving_by_lever: dict[str, float] | None = None

    @property
    def monthly_saving(self) -> float | None:
        return None if self.monthly_saving_by_lever is None else sum(self.monthly_saving_by_lever.values())

    @property
    def monthly_spot_saving(self) -> float | None:
        if not ((spot := self.advice.spot) and self.monthly_runs):
            return None
        return 0 if spot.why_not else spot.saving * self.monthly_runs

    @property
    def logged_cost(self) -> float:
        return sum(run.cost or 0 for run in self.runs)


@dataclass(frozen=True)
class Projection:
    jobs: list[JobProjection]
    """The largest saving first, then the largest cost."""
    policy: Policy

    @cached_property
    def counted(self) -> list[JobProjection]:
        return [job for job in self.jobs if job.monthly_cost is not None]

    @property
    def monthly_cost(self) -> float:
        return sum(job.monthly_cost or 0 for job in self.counted)

    @property
    def monthly_saving(self) -> float:
        return sum(job.monthly_saving or 0 for job in self.counted)

    @property
    def stack_cost(self) -> float:
        # These bring in boto3, which would double the time that `recommend` takes on one job's logs.
        from rightsizer.aws.store.months import Sums
        from rightsizer.config.model import Config
        from rightsizer_tools.statement.stack_bill import stack_bill

        runs = round(sum(job.monthly_runs or 0 for job in self.counted))
        return sum(stack_bill(Config(), Sums(runs=runs, started_by_stack=runs), 1).values())

    def levers(self) -> Iterator[tuple[str, float | None]]:
        """Each with its monthly saving, or None if only a deployment can measure it."""
        parts = [job.monthly_saving_by_lever or {} for job in self.counted]
        for lever in LEVERS:
            if lever is SPOT:
                yield lever.title, sum(job.monthly_spot_saving or 0 for job in self.counted)
            else:
                yield lever.title, sum(part.get(lever.key, 0) for part in parts) if lever.fields else None

    def share(self, amount: float | None) -> float | None:
        return None if amount is None or not self.monthly_cost else amount / self.monthly_cost

    def conclusion(self) -> list[str]:
        if not self.counted:
            return ["There is no monthly figure, since the logs don't show how often any job runs."]
        saving, logged = self.monthly_saving, sum(job.logged_cost for job in self.jobs)
        advised = [job for job in self.counted if not awaits_runs(job.advice)]
        # Rounded down, so that 100% means all.
        covered = math.floor(100 * (sum(job.logged_cost for job in advised) / logged)) / 100
        effect = "save" if saving >= 0 else "add"
        return [
            f"At the rate of runs in the logs, the cost of {count(len(self.counted), 'job')} is about "
            f"{dollars(self.monthly_cost)} a month, at list prices for EMR on EKS.",
            f"The advice would {effect} about {dollars(abs(saving))} a month "
            f"({percent(self.share(abs(saving)))}). That is a model's estimate, not a measurement.",
            f"Pasting the advice needs no deployment. The stack, which applies it on every run, would cost "
            f"about {dollars(self.stack_cost)} a month.",
            f"The logs are enough to judge {len(advised):,} of {count(len(self.jobs), 'job')}, with "
            f"{percent(covered)} of the cost in "
            "these logs. Jobs whose logs you didn't bring are not counted.",
        ]

    def what_to_bring(self) -> list[str]:
        """Where the sample is too thin."""
        named = [job for job in self.jobs if not may_be_unrelated(job.job, job.runs)]
        newest = max(job.runs[-1].started_at for job in self.jobs)
        needed = count(self.policy.min_runs, "successful run")
        or_fewer = ", or add --min-runs 1" if self.policy.min_runs > 1 else ""
        gaps = {
            "No monthly figure for {}, seen once or within one day. Bring runs from two days or more.": [
                job for job in named if job.monthly_runs is None
            ],
            "No monthly figure for {}, whose logs show no cost. Bring logs of finished runs.": [
                job for job in named if job.monthly_runs and job.monthly_cost is None
            ],
            f"Too few runs to shrink {{}}. Bring {needed} of the same request{or_fewer}.": [
                job for job in named if awaits_runs(job.advice)
            ],
            "No memory peaks for {}, so memory stays. Add the advised settings, and bring new logs.": [
                job for job in named if lacks_memory_peaks(job.runs[-1])
            ],
            "No advice for {}: runs with a default name may be unrelated. Set spark.app.name.": [
                job for job in self.jobs if may_be_unrelated(job.job, job.runs)
            ],
            "Under five weeks of logs for {}. Bring five, since a month's end may be heavier.": [
                job for job in self.counted if _span(job.runs) + _usual_gap(job) < ENOUGH_LOGS
            ],
            "The figures count {} as still running, though the logs have no recent run. Bring the newest.": [
                job
                for job in self.counted
                if newest - job.runs[-1].started_at > max(3 * _usual_gap(job), timedelta(days=7))
            ],
        }
        return [sentence.format(_some_of(jobs)) for sentence, jobs in gaps.items() if jobs]


def projection(
    jobs: Mapping[str, Sequence[Run]], advice: Mapping[str, Decision], policy: Policy
) -> Projection:
    each = [_projected(job, runs, advice[job], policy) for job, runs in sorted(jobs.items())]
    each.sort(key=lambda job: (-(job.monthly_saving or 0), -(job.monthly_cost or 0), -job.logged_cost))
    return Projection(each, policy)


def _projected(job: str, runs: Sequence[Run], advice: Decision, policy: Policy) -> JobProjection:
    dated = [run for run in runs if run.started_at != UNDATED]
    recent = [run for run in dated if dated[-1].started_at - run.started_at <= ENOUGH_LOGS]
    rate = monthly_runs([run.started_at for run in recent]) or monthly_runs([run.started_at for run in dated])
    if rate is None or may_be_unrelated(job, runs):
        return JobProjection(job=job, runs=runs, advice=advice)
    # Runs on an earlier size say what the job used to cost.
    priced = [run for run in recent if run.cost and run.size == runs[-1].size]
    if not priced:
        return JobProjection(job=job, runs=runs, advice=advice, monthly_runs=rate)
    cost = rate * fmean(run.cost or 0 for run in priced)
    # Spread from the cheapest run to the dearest, so that no weekday stands for the whole week.
    by_cost = sorted(priced, key=lambda run: run.cost or 0)
    step = max(1, len(by_cost) / _REPLAYED_RUNS)
    sample = [by_cost[math.floor((n + 0.5) * step)] for n in range(min(len(by_cost), _REPLAYED_RUNS))]
    scale = cost / sum(run.cost or 0 for run in sample)
    return JobProjection(
        job=job,
        runs=runs,
        advice=advice,
        monthly_runs=rate,
        monthly_cost=cost,
        monthly_saving_by_lever={
            lever: saved * scale for lever, saved in saving_by_lever(sample, advice, policy).items()
        },
    )


def monthly_runs(starts: Sequence[datetime]) -> float | None:
    """The runs before the last batch, over the time until that batch began."""
    batches = [
        later
        for earlier, later in pairwise(starts)
        if later - earlier > _BETWEEN_BATCHES and starts[-1] - later < _SHORTEST_SPAN
    ]
    for end in (*batches[-1:], *starts[-1:]):
        if end - starts[0] >= _SHORTEST_SPAN:
            return sum(start < end for start in starts) * (MONTH / (end - starts[0]))
    return None


def _span(runs: Sequence[Run]) -> timedelta:
    return runs[-1].started_at - min(run.started_at for run in runs if run.started_at != UNDATED)


def _usual_gap(job: JobProjection) -> timedelta:
    return MONTH / (job.monthly_runs or 1)


def _some_of(jobs: Sequence[JobProjection]) -> str:
    dearest = max(jobs, key=lambda job: job.logged_cost).job
    return dearest if len(jobs) == 1 else f"{dearest} and {count(len(jobs) - 1, 'other job')}"
