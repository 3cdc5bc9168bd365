"""A job's runs, the bounded history that sizing reads, and the job's summary for fleet views."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from rightsizer.aws.store.months import JobMonth, month_of, month_record, sums_of
from rightsizer.aws.store.table import Record, listed, revise_together
from rightsizer.findings.ledger import Ledger, with_run
from rightsizer.findings.records import Findings
from rightsizer.safety_net.records import Net
from rightsizer.savings.itemised import Itemised
from rightsizer.savings.measurement import Comparison
from rightsizer.sizing.evidence.history import remember
from rightsizer.sizing.records import Decision, MoreSaving, Run

_FLEET = "jobs"
_RUNS_FOR_RATE = 25


class StoredRun(Struct, frozen=True, kw_only=True):
    job: str
    run: Run
    trigger: str | None = None
    attempt: int = 1
    emr_attempts: int = 1
    """How many drivers EMR started for it, under the request's retry policy."""
    log_read: bool = False
    """A log that reaches the application's end was read, so there is nothing more to learn."""
    observed: bool = True
    """Another scheduler started it."""
    unasked: bool = False
    """That scheduler didn't ask Rightsizer for a size."""
    changed: bool = False
    """What was submitted differs from the user's request, if only in its logging."""
    shaped: bool = False
    net: Net = Net()
    has_profile: bool = False
    forgotten: bool = False
    """An operator took it out of the history and the totals."""
    logs: str | None = None
    """Where a person finds its logs."""
    notes: list[str] = []
    team: str | None = None
    """As its tags name it."""
    findings: Findings | None = None
    """None if no log was checked for waste."""
    itemised: Itemised = Itemised()
    """Empty where only dollars were stored."""
    comparison: Comparison = Comparison()
    prices: dict[str, Any] | None = None

    def booked(self) -> JobMonth:
        """What it adds to its month. A later run may have cleared it of a failure's cost."""
        itemised = self.itemised if self.run.saving else self.itemised.without_saving()
        sums = sums_of(self.run, self.observed)
        return JobMonth(self.job, sums, itemised, self.comparison, [self.prices] if self.prices else [])

    def knows_more_than(self, other: "StoredRun") -> bool:
        return (self.log_read, self.has_profile) > (other.log_read, other.has_profile)


class Totals(Struct, frozen=True):
    runs: int = 0
    failures: int = 0
    cost: float = 0
    saving: float = 0
    shadow_saving: float = 0

    def plus(self, run: Run, times: int = 1) -> "Totals":
        return Totals(
            self.runs + times,
            self.failures + times * (run.outcome == "failed"),
            self.cost + times * (run.cost or 0),
            self.saving + times * (run.saving or 0),
            self.shadow_saving + times * (run.shadow_saving or 0),
        )


class History(Struct, frozen=True):
    runs: list[Run] = []
    totals: Totals = Totals()
    """Over every run ever recorded, where `runs` is bounded."""


class Outlook(NamedTuple):
    """The fields of a job's summary that are about its next run."""

    advice: Decision | None = None
    advice_without_net: Decision | None = None
    more_saving: MoreSaving | None = None
    advised_under: str = ""
    advised_until: datetime | None = None


class JobSummary(Struct, frozen=True, kw_only=True):
    job: str
    totals: Totals
    latest: StoredRun
    advice: Decision | None
    """What the next run would get, with sizing switched on."""
    advice_without_net: Decision | None = None
    """The size to paste into a request, where `advice` relies on the safety net."""
    more_saving: MoreSaving | None = None
    advised_under: str = ""
    """A digest of the policy, the net and the configured request that the advice was worked out for."""
    advised_until: datetime | None = None
    """After this the run that it is for was skipped, and the next may be on a heavier day."""
    team: str | None = None
    """From the tags of the newest run that names a team."""
    runs_a_day: float = 1
    # Release 0.1.0 wrote neither of these.
    summed_after: str | None = None
    """Months after this one have all their runs in their records."""
    keeps_apply: bool | None = None

    @property
    def last_unsummed_month(self) -> str:
        return month_of(self.latest.run.started_at) if self.summed_after is None else self.summed_after

    @property
    def sized_before_upgrade(self) -> bool:
        """Release 0.1.0 sized a job for being listed. Such a job goes on until something gives its mode."""
        if self.keeps_apply is None:
            return self.latest.run.sized or self.totals.saving != 0
        return self.keeps_apply

    ledger: Ledger = Ledger()
    """The findings of its recent runs."""


def history_record(job: str) -> Record[History]:
    return Record(History, f"job#{job}", "history")


def history_of(job: str) -> list[Run]:
    return (history_record(job).read() or History()).runs


def run_record(job: str, run_id: str, kept_days: int = 0) -> Record[StoredRun]:
    return Record(
        StoredRun,
        f"job#{job}",
        f"run#{run_id}",
        listed_as=lambda stored: (f"runs#{job}", f"{stored.run.started_at.astimezone(UTC):%FT%T.%f}"),
        expires=lambda stored: stored.run.started_at + timedelta(days=kept_days),
    )


def summary_record(job: str) -> Record[JobSummary]:
    return Record(JobSummary, f"job#{job}", "summary", listed_as=lambda _: (_FLEET, job))


def save_run(
    stored: StoredRun,
    kept_days: int,
    outlook: Callable[[list[Run]], Outlook] = lambda _: Outlook(),
    *,
    mode_open: bool = False,
) -> tuple[StoredRun | None, StoredRun]:
    """Writes the run, its month, the history and the summary in one transaction, so that it counts once.

    Saving a run again replaces it, unless less is known now. Returns its record before and after.
    """
    job, run = stored.job, stored.run
    record = run_record(job, run.id, kept_days)
    # EMR and the log date a run differently, so its earlier record can lie in another month.
    earlier_record = record.read()
    months = sorted({month_of(each.run.started_at) for each in (stored, earlier_record) if each})

    def needs_no_update(known: StoredRun) -> bool:
        return known == stored or (known.knows_more_than(stored) and not known.forgotten)

    def edit(
        known: StoredRun | None, history: History | None, summary: JobSummary | None, *sums: JobMonth | None
    ) -> list[object]:
        if known and needs_no_update(known):
            return [known, history, summary, *sums]
        history = history or History()
        # The history can outlive the run's own record.
        remembered = next((each for each in history.runs if each.id == run.id), None)
        earlier = known.run if known and not known.forgotten else remembered
        totals = (history.totals.plus(earlier, -1) if earlier else history.totals).plus(run)
        runs = remember(history.runs, run)
        latest = summary.latest if summary and summary.latest.run.started_at > run.started_at else stored
        ledger = summary.ledger if summary else Ledger()
        summary = JobSummary(
            job=job,
            totals=totals,
            latest=latest,
            **outlook(runs)._asdict(),
            team=latest.team or (summary.team if summary else None) or stored.team,
            runs_a_day=runs_a_day(runs),
            summed_after=summary.last_unsummed_month if summary else "",
            keeps_apply=mode_open and summary is not None and summary.sized_before_upgrade,
            ledger=with_run(ledger, stored.findings, run.id, run.started_at, run.release, run.cost),
        )
        # A forgotten run was still paid for, so it never left its month.
        replaced = known or (replace(stored, run=remembered) if remembered else None)
        booked = [
            _booked(month, own or JobMonth(job), replaced, stored)
            for month, own in zip(months, sums, strict=True)
        ]
        return [stored, History(runs, totals), summary, *booked]

    records: list[Record[Any]] = [record, history_record(job), summary_record(job)]
    records += [month_record(job, month) for month in months]
    before = revise_together(records, edit)[0]
    return before, before if before and needs_no_update(before) else stored


def _booked(month: str, record: JobMonth, before: StoredRun | None, after: StoredRun) -> JobMonth:
    for stored, times in ((before, -1), (after, 1)):
        if stored and month_of(stored.run.started_at) == month:
            record = record.plus(stored.booked(), times)
    return record


def runs_a_day(runs: list[Run]) -> float:
    """Over at least a day, so that a burst of retries is not taken for a schedule."""
    first, *later = runs[-_RUNS_FOR_RATE:]
    return max(1, len(later)) / max(1, (runs[-1].started_at - first.started_at) / timedelta(days=1))


def runs_in(job: str, month: str) -> Iterator[StoredRun]:
    return listed(StoredRun, f"runs#{job}", prefix=month)


def runs_of(job: str, limit: int | None) -> list[StoredRun]:
    """The newest runs, oldest first."""
    return list(listed(StoredRun, f"runs#{job}", newest_first=True, limit=limit))[::-1]


def fleet() -> Iterator[JobSummary]:
    return listed(JobSummary, _FLEET)
