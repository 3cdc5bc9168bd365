"""A job's runs, the bounded history that sizing reads, and the job's line in the fleet."""

from collections.abc import Iterator
from datetime import UTC, timedelta

from msgspec import Struct

from rightsizer.sizing.history import remember
from rightsizer.sizing.model import Decision, Run
from rightsizer.store.table import Record, listed

_FLEET = "jobs"


class StoredRun(Struct, frozen=True, kw_only=True):
    job: str
    run: Run
    trigger: str | None = None
    attempt: int = 1
    log_read: bool = False
    """A log that reaches the application's end was read, so there is nothing more to learn."""
    observed: bool = True
    """Others started it."""
    changed: bool = False
    """What was submitted differs from the user's request, if only in its logging."""
    shaped: bool = False
    has_profile: bool = False
    notes: list[str] = []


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
    changes: int = 0


class JobSummary(Struct, frozen=True, kw_only=True):
    job: str
    totals: Totals
    latest: StoredRun
    advice: Decision | None
    """What the next run would get, with sizing switched on."""
    changes: int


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


def add_to_history(job: str, run: Run) -> History:
    """Adding a run again replaces it, in the totals too."""

    def edit(history: History | None) -> History:
        history = history or History()
        earlier = next((each for each in history.runs if each.id == run.id), None)
        if earlier == run:
            return history
        totals = history.totals.plus(earlier, -1) if earlier else history.totals
        return History(remember(history.runs, run), totals.plus(run), history.changes + 1)

    return history_record(job).revise(edit)


def summary_record(job: str) -> Record[JobSummary]:
    return Record(JobSummary, f"job#{job}", "summary", listed_as=lambda _: (_FLEET, job))


def update_summary(stored: StoredRun, history: History, advice: Decision | None) -> None:
    def edit(known: JobSummary | None) -> JobSummary:
        is_latest = not known or known.latest.run.started_at <= stored.run.started_at
        latest = stored if is_latest or not known else known.latest
        if known and known.changes > history.changes:  # a later history got here first
            return JobSummary(
                job=known.job, totals=known.totals, latest=latest, advice=known.advice, changes=known.changes
            )
        return JobSummary(
            job=stored.job, totals=history.totals, latest=latest, advice=advice, changes=history.changes
        )

    summary_record(stored.job).revise(edit)


def runs_of(job: str, limit: int) -> list[StoredRun]:
    """The newest runs, oldest first."""
    return list(listed(StoredRun, f"runs#{job}", newest_first=True, limit=limit))[::-1]


def fleet() -> Iterator[JobSummary]:
    return listed(JobSummary, _FLEET)
