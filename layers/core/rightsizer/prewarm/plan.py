"""Which jobs get placeholders: those that gain most for their cost, until the budget is spent."""

import math
from collections.abc import Iterable, Sequence
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from rightsizer.prewarm.placement import NodeSelection
from rightsizer.prewarm.starts import WEEK_MIN, Starts, regular_starts
from rightsizer.prewarm.waits import Wait, first_executors
from rightsizer.spark.dimensions import Size
from rightsizer.spark.prices import Billing, room_hourly, vcpus_of
from rightsizer.spark.size import Request, Role, pod_mib

_WEEKS_A_MONTH = 31 / 7
"""The longest month, so that the budget holds in each."""
_LEAST_SAVING_S = 15
_LONGEST_WAIT_S = 600
_LINGER_S = 60
"""Placeholders stay this long after the usual start, because EMR's start time varies."""
_MERGING_MAY_COST = 1.25


class Shape(Struct, frozen=True):
    cores: float
    mib: int


class Candidate(Struct, frozen=True, kw_only=True):
    job: str
    timezone: str
    started: list[datetime]
    startup_s: float
    """Its usual time outside the Spark application, most of it before."""
    wait: Wait | None
    request: Request
    size: Size
    """The next run's."""
    billing: Billing
    placement: NodeSelection | str
    """Where its executors may run, or why that is unknown."""
    shares_nodes: bool = True
    """Its driver may land on those nodes too, and would take an executor's place."""
    image: str | None = None


class Placeholders(Struct, frozen=True, kw_only=True):
    waits: dict[str, Wait]
    """By the jobs that they serve."""
    timezone: str
    begins: frozenset[int]
    """Minutes of the local week."""
    lifetime_s: int
    pods: int
    shape: Shape
    placement: NodeSelection
    image: str | None
    hourly: float
    """Dollars for one pod's share of a node."""

    @property
    def monthly(self) -> float:
        """At most, since most are pre-empted before their time is up."""
        return self.pods * self.hourly * self.lifetime_s / 3600 * len(self.begins) * _WEEKS_A_MONTH


class Gain(Struct, frozen=True, kw_only=True):
    job: str
    pods: int
    sooner_s: float
    monthly_minutes: float
    monthly_cost: float
    """What it adds to the plan."""


class WarmingPlan(Struct, frozen=True):
    placeholders: list[Placeholders]
    gains: list[Gain]
    skipped: dict[str, str]
    """Why, by job."""


def plan_warming(
    candidates: Iterable[Candidate], budget: float, pod_start_s: float, now: datetime
) -> WarmingPlan:
    """`budget` is dollars a month. `pod_start_s` is what an executor takes on a node that is there."""
    plan, wanted = WarmingPlan([], [], {}), []
    for candidate in candidates:
        found = _wanted(candidate, pod_start_s, now)
        if isinstance(found, str):
            plan.skipped[candidate.job] = found
        else:
            wanted.append(found)
    for gain, own in sorted(wanted, key=lambda each: each[0].monthly_cost / each[0].monthly_minutes):
        at, joined, cost = _joined(own, plan.placeholders)
        if cost > budget:
            plan.skipped[gain.job] = f"Its placeholders would cost ${cost:,.2f} a month, past the budget."
        else:
            budget -= cost
            plan.placeholders[at : at + 1] = [joined]
            plan.gains.append(replace(gain, monthly_cost=cost))
    return plan


def _wanted(job: Candidate, pod_start_s: float, now: datetime) -> tuple[Gain, Placeholders] | str:
    if job.billing.fargate:
        return "On Fargate each pod gets a new node."
    if not (starts := regular_starts(job.started, job.timezone, now)):
        return "Its recent starts keep to no daily or weekly times."
    if not job.wait:
        return "Too few of its recent runs left a log that shows their wait."
    if (sooner_s := job.wait.lost_s - pod_start_s) < _LEAST_SAVING_S:
        return f"Its runs lose only {max(0, job.wait.lost_s):.0f} s waiting for executors."
    if job.wait.ready_s > _LONGEST_WAIT_S:
        return (
            f"Its executors take {job.wait.ready_s / 60:.0f} minutes, which suggests a full cluster or quota."
        )
    if isinstance(job.placement, str):
        return f"Its node selection is unknown, or can't be followed: {job.placement}."
    own = _placeholders(job, starts, job.wait, job.placement)
    minutes = sooner_s / 60 * len(own.begins) * _WEEKS_A_MONTH
    gain = Gain(
        job=job.job, pods=own.pods, sooner_s=sooner_s, monthly_minutes=minutes, monthly_cost=own.monthly
    )
    return gain, own


def _placeholders(job: Candidate, starts: Starts, wait: Wait, placement: NodeSelection) -> Placeholders:
    """Their nodes are up when the run is submitted, and held until it has asked for its executors."""
    shape, driver = _shape(job, "executor"), _shape(job, "driver")
    for_driver = math.ceil(max(driver.cores / shape.cores, driver.mib / shape.mib)) if job.shares_nodes else 0
    lead_min = math.ceil(wait.ready_s / 60)
    return Placeholders(
        waits={job.job: wait},
        timezone=job.timezone,
        begins=_shifted(starts.minutes, -lead_min),
        lifetime_s=60 * (lead_min + starts.spread_min) + round(job.startup_s + wait.asked_s) + _LINGER_S,
        pods=max(1, first_executors(job.request, job.size.executors)) + for_driver,
        shape=shape,
        placement=placement,
        image=job.image,
        hourly=room_hourly(job.size, job.request, job.billing),
    )


def _shape(job: Candidate, role: Role) -> Shape:
    return Shape(max(0.001, vcpus_of(job.size, job.request, role)), pod_mib(job.size, job.request, role))


def _joined(own: Placeholders, others: Sequence[Placeholders]) -> tuple[int, Placeholders, float]:
    """Merges placeholders where that is cheap. Gives the index in `others`, the result and the added cost."""
    for at, other in enumerate(others):
        both = _merged(other, own)
        if both and both.monthly - other.monthly <= _MERGING_MAY_COST * own.monthly:
            return at, both, both.monthly - other.monthly
    return len(others), own, own.monthly


def _merged(one: Placeholders, other: Placeholders) -> Placeholders | None:
    """In the larger pod's shape, each of which holds a whole number of the smaller pods."""
    if (one.timezone, one.placement, one.image) != (other.timezone, other.placement, other.image):
        return None
    early, late = sorted((one, other), key=lambda each: min(each.begins))
    apart_min = min(late.begins) - min(early.begins)
    small, large = sorted((one, other), key=lambda each: (each.shape.cores, each.shape.mib))
    each_holds = int(min(large.shape.cores / small.shape.cores, large.shape.mib / small.shape.mib))
    if not each_holds or _shifted(early.begins, apart_min) != late.begins:
        return None
    return replace(
        large,
        waits=one.waits | other.waits,
        begins=early.begins,
        lifetime_s=max(early.lifetime_s, late.lifetime_s + 60 * apart_min),
        pods=large.pods + math.ceil(small.pods / each_holds),
    )


def _shifted(minutes: frozenset[int], by: int) -> frozenset[int]:
    return frozenset((minute + by) % WEEK_MIN for minute in minutes)
