"""Adding up a month."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import reduce
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from rightsizer.aws.store.jobs import runs_in
from rightsizer.aws.store.months import JobMonth, Sums, jobs_in, month_of
from rightsizer.config.model import Config
from rightsizer.errors import BadInput
from rightsizer.savings.itemised import Itemised
from rightsizer.savings.measurement import Measured, measure
from rightsizer.spark.prices import Prices
from rightsizer_tools.control.roster import Member, roster
from rightsizer_tools.statement.month import months_later, share_gone
from rightsizer_tools.statement.stack_bill import stack_bill


class Line(Struct, frozen=True):
    team: str | None
    job: str | None
    """None for a whole team, or for all teams."""
    sums: Sums
    itemised: Itemised
    """The part of `sums` whose runs were stored with quantities."""

    @property
    def dollars_only_runs(self) -> int:
        return self.sums.runs - self.sums.unknown_cost_runs - self.itemised.runs

    def figures(self) -> dict[str, float]:
        """Compute and uplift leave out the runs that were stored with only dollars."""
        items = self.itemised
        return asdict(self.sums) | {
            "baseline_cost": self.sums.baseline_cost,
            "compute_cost": items.cost - items.uplift,
            "uplift_cost": items.uplift,
            "baseline_compute_cost": items.baseline_cost - items.baseline_uplift,
            "baseline_uplift_cost": items.baseline_uplift,
            "dollars_only_runs": self.dollars_only_runs,
        }


class Statement(Struct, frozen=True, kw_only=True):
    month: str
    complete: bool
    """The month is over."""
    all: Line
    teams: list[Line]
    """The dearest first, as `jobs` are within each team."""
    jobs: list[Line]
    month_before: Sums
    control_runs: int
    measured: Measured | None
    prices: list[dict[str, Any]]
    """Each `prices` that some run is priced at."""
    repriced: bool = False
    stack_items: dict[str, float] = {}

    @property
    def total(self) -> Sums:
        return self.all.sums

    @property
    def stack_cost(self) -> float:
        return sum(self.stack_items.values())

    def document(self) -> dict[str, Any]:
        before = self.month_before
        return {
            "month": self.month,
            "complete": self.complete,
            **self.all.figures(),
            "control_runs": self.control_runs,
            "measured_saving": self.measured and self.measured.saving,
            "measured_low": self.measured and self.measured.low,
            "measured_high": self.measured and self.measured.high,
            "uncounted_spot_gain": self.all.itemised.uncounted_spot_gain,
            "stack_cost": self.stack_cost,
            "stack_items": self.stack_items,
            "saving_after_stack": self.total.saving - self.stack_cost,
            "month_before": asdict(before) | {"baseline_cost": before.baseline_cost},
            "prices": self.prices,
            "repriced": self.repriced,
            "quantities": {"used": self.all.itemised.used, "at_request": self.all.itemised.at_request},
            "teams": [{"team": line.team, **line.figures()} for line in self.teams],
            "jobs": [{"job": line.job, "team": line.team, **line.figures()} for line in self.jobs],
        }


def statement(config: Config, month: str, now: datetime, *, reprice: bool = False) -> Statement:
    """A run belongs to the month in which it started, and a job to the team that it has now."""
    members = roster(config)
    jobs, before = (_stored(members, each, reprice) for each in (month, months_later(month, -1)))
    found = statement_of(jobs, before, {member.name: member.team for member in members}, month, now)
    # Only a run shows that the stack was there in an earlier month.
    share = share_gone(month, now) if jobs or not found.complete else 0
    return replace(found, stack_items=stack_bill(config, found.total, share), repriced=reprice)


def statement_of(
    jobs: Sequence[JobMonth],
    before: Iterable[JobMonth],
    team_of: dict[str, str | None],
    month: str,
    now: datetime,
) -> Statement:
    """With no stack's bill."""
    by_team: dict[str | None, list[Line]] = defaultdict(list)
    for job in jobs:
        by_team[team := team_of.get(job.job)].append(Line(team, job.job, job.sums, job.itemised))
    if not by_team and month > month_of(now):
        raise BadInput(f"The month {month} has not begun. It is {month_of(now)} now.")
    teams = _dearest_first(_added(team, own) for team, own in by_team.items())
    everything = _added(None, teams)
    prices = {str(each): each for job in jobs for each in job.prices}
    return Statement(
        month=month,
        complete=share_gone(month, now) == 1,
        all=everything,
        teams=teams,
        jobs=[line for team in teams for line in _dearest_first(by_team[team.team])],
        month_before=reduce(Sums.plus, (job.sums for job in before), Sums()),
        control_runs=sum(job.comparison.control_runs for job in jobs),
        measured=measure(everything.sums.saving, (job.comparison for job in jobs)),
        prices=list(prices.values()),
    )


def _stored(members: Sequence[Member], month: str, reprice: bool) -> list[JobMonth]:
    summed = {each.job: each for each in jobs_in(month)}
    found = []
    for member in members:
        job = summed.get(member.name)
        if member.summary and month <= member.summary.last_unsummed_month:
            runs = (each.booked() for each in runs_in(member.name, month))
            job = reduce(JobMonth.plus, runs, JobMonth(member.name))
        if job and job.sums.runs:
            found.append(_repriced(job, member.policy.prices) if reprice else job)
    return found


def _repriced(job: JobMonth, prices: Prices) -> JobMonth:
    old, new = job.itemised, job.itemised.at(prices)
    if not old.runs:
        return job
    # Advice that wasn't applied has no quantities, nor has the comparison, so they move with the rest.
    sums = replace(
        job.sums,
        cost=job.sums.cost + new.cost - old.cost,
        saving=job.sums.saving + (new.baseline_cost - new.cost) - (old.baseline_cost - old.cost),
    )
    sums = replace(sums, shadow_saving=sums.shadow_saving * sums.cost / job.sums.cost)
    was, becomes = (each.baseline_cost + each.uncounted_spot_gain for each in (old, new))
    comparison = job.comparison.scaled(becomes / (was or 1))
    return JobMonth(job.job, sums, new, comparison, [prices.model_dump()])


def _added(team: str | None, lines: Sequence[Line]) -> Line:
    sums = reduce(Sums.plus, (line.sums for line in lines), Sums())
    return Line(team, None, sums, reduce(Itemised.plus, (line.itemised for line in lines), Itemised()))


def _dearest_first(lines: Iterable[Line]) -> list[Line]:
    return sorted(lines, key=lambda line: -line.sums.cost)
