"""What each job's runs came to in each month, so that a statement reads one record a job."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from rightsizer.aws.store.table import Record, listed
from rightsizer.savings.itemised import Itemised
from rightsizer.savings.measurement import Comparison
from rightsizer.sizing.records import Run


class Sums(Struct, frozen=True):
    runs: int = 0
    failures: int = 0
    started_by_stack: int = 0
    cost: float = 0
    saving: float = 0
    shadow_saving: float = 0
    unknown_cost_runs: int = 0
    """Counted in `runs`, and not in `cost`."""
    unknown_saving_runs: int = 0

    @property
    def baseline_cost(self) -> float:
        """What the runs would have cost on their requests."""
        return self.cost + self.saving

    def plus(self, other: "Sums", times: int = 1) -> "Sums":
        return Sums(*(own + times * its for own, its in zip(astuple(self), astuple(other), strict=True)))


class JobMonth(Struct, frozen=True):
    job: str
    sums: Sums = Sums()
    itemised: Itemised = Itemised()
    """Of the runs that were stored with quantities."""
    comparison: Comparison = Comparison()
    prices: list[dict[str, Any]] = []
    """Each `prices` that was in force for one of those runs."""

    def plus(self, other: "JobMonth", times: int = 1) -> "JobMonth":
        return JobMonth(
            self.job,
            self.sums.plus(other.sums, times),
            self.itemised.plus(other.itemised, times),
            self.comparison.plus(other.comparison, times),
            self.prices + [each for each in other.prices if each not in self.prices],
        )


def sums_of(run: Run, observed: bool) -> Sums:
    return Sums(
        runs=1,
        failures=int(run.outcome == "failed"),
        started_by_stack=int(not observed),
        cost=run.cost or 0,
        saving=run.saving or 0,
        shadow_saving=run.shadow_saving or 0,
        unknown_cost_runs=int(run.cost is None),
        unknown_saving_runs=int(run.saving is None),
    )


def month_of(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m}"


def month_record(job: str, month: str) -> Record[JobMonth]:
    return Record(JobMonth, f"job#{job}", f"month#{month}", listed_as=lambda _: (f"month#{month}", job))


def jobs_in(month: str) -> Iterator[JobMonth]:
    return listed(JobMonth, f"month#{month}")
