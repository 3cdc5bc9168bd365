"""One run's verdict with its evidence, and what its job gets next."""

from datetime import datetime

from msgspec import Struct

from rightsizer.aws import deployment
from rightsizer.aws.store.jobs import StoredRun, history_of
from rightsizer.execution.next_run import NextRun, next_run
from rightsizer.sizing.records import Blame
from rightsizer.spark.dimensions import Size
from rightsizer.spark.size import describe
from rightsizer.triage import differences
from rightsizer.triage.verdict import MEANINGS, verdict_on


class Explanation(Struct, frozen=True, kw_only=True):
    job: str
    run: str
    started_at: datetime
    verdict: Blame
    reasons: list[str]
    next_step: str
    logs: str | None
    size: Size
    sized_because: list[str]
    differs_from_request: list[str]
    last_good_run: str | None
    differs_from_last_good_run: list[str]
    next_run: NextRun
    undo: str

    @property
    def may_need_undoing(self) -> bool:
        return self.next_run.sizing_is_on and self.verdict in ("sizing", "unclear")

    def as_text(self) -> str:
        unlike = {
            "Unlike its request": self.differs_from_request,
            f"Unlike the last good run, {self.last_good_run}": self.differs_from_last_good_run,
        }
        lines = [
            f"{self.job}, run {self.run} of {self.started_at:%F %R %Z}\n",
            f"Verdict: {self.verdict}, so {MEANINGS[self.verdict]}.",
            *(f"- {reason}" for reason in self.reasons),
            f"\nWhat to do: {self.next_step}",
            self.logs and f"Its logs: {self.logs}",
            f"\nSize: {describe(self.size)}",
            *(f"Decided before the run: {reason}" for reason in self.sized_because[:1]),
            *(f"{heading}: {'; '.join(found)}." for heading, found in unlike.items() if found),
            f"\nNext run: {describe(self.next_run.size)}",
            *(f"- {reason}" for reason in self.next_run.reasons),
            self.next_run.to_save_more,
            self.next_run.on_spot,
            f"\nTo undo its sizing: {self.undo}" if self.may_need_undoing else None,
        ]
        return "\n".join(filter(None, lines))


def explain(stored: StoredRun, now: datetime) -> Explanation:
    job, run = stored.job, stored.run
    history = history_of(job)
    verdict, good = verdict_on(run, history, stored.net), differences.last_good_before(run, history)
    return Explanation(
        job=job,
        run=run.id,
        started_at=run.started_at,
        verdict=verdict.name,
        reasons=[*verdict.reasons, *stored.notes, *filter(None, [stored.net.reason])],
        next_step=verdict.next_step,
        logs=stored.logs,
        size=run.size,
        sized_because=run.decision.reasons if run.decision and (run.sized or run.control) else [],
        differs_from_request=differences.from_request(run),
        last_good_run=good.id if good else None,
        differs_from_last_good_run=differences.from_run(run, good) if good else [],
        next_run=next_run(job, run, now),
        undo=deployment.current().command("pause", job),
    )
