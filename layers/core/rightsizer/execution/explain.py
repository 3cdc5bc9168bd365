"""One run's verdict with its evidence, and what its job gets next."""

from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from rightsizer.aws import deployment
from rightsizer.aws.store.controls import controls_for_job
from rightsizer.aws.store.jobs import StoredRun, history_of, summary_record
from rightsizer.aws.store.policies import policy_given
from rightsizer.execution.net import next_net
from rightsizer.execution.record import advice, coming_context
from rightsizer.sizing.records import Run
from rightsizer.spark.dimensions import Size
from rightsizer.spark.size import describe, size_of
from rightsizer.triage import differences
from rightsizer.triage.verdict import MEANINGS, Name, verdict_on


class NextRun(Struct, frozen=True):
    size: Size
    reasons: list[str]
    sizing_is_on: bool


class Explanation(Struct, frozen=True, kw_only=True):
    job: str
    run: str
    started_at: datetime
    verdict: Name
    reasons: list[str]
    size: Size
    sized_because: list[str]
    differs_from_request: list[str]
    last_good_run: str | None
    differs_from_last_good_run: list[str]
    next_run: NextRun
    undo: str

    def as_text(self) -> str:
        def listed(found: list[str]) -> str:
            return "; ".join(found) or "nothing of note"

        since = f"Unlike the last good run, {self.last_good_run}: {listed(self.differs_from_last_good_run)}."
        lines = [
            f"{self.job}, run {self.run} of {self.started_at:%F %R %Z}\n",
            f"Verdict: {self.verdict}, so {MEANINGS[self.verdict]}.",
            *(f"- {reason}" for reason in self.reasons),
            f"\nSize: {describe(self.size)}",
            *(f"Decided before the run: {reason}" for reason in self.sized_because[:1]),
            f"Unlike its request: {listed(self.differs_from_request)}.",
            since if self.last_good_run else "No earlier run went well.",
            f"\nNext run: {describe(self.next_run.size)}",
            *(f"Why: {reason}" for reason in self.next_run.reasons[:1]),
            *[f"\nTo undo its sizing: {self.undo}"] * self.next_run.sizing_is_on,
        ]
        return "\n".join(lines)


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
        size=run.size,
        sized_because=run.decision.reasons if run.decision and run.sized else [],
        differs_from_request=differences.from_request(run),
        last_good_run=good.id if good else None,
        differs_from_last_good_run=differences.from_run(run, good) if good else [],
        next_run=next_run(job, history or [run], now),
        undo=deployment.current().command("pause", job),
    )


def next_run(job: str, history: list[Run], now: datetime) -> NextRun:
    """After any override, if its request is like the last."""
    summary, controls = summary_record(job).read(), controls_for_job(job)
    observed = summary is None or summary.latest.observed
    policy = controls.over(policy_given(job, deployment.current().config, summary, observed=observed))
    net, request = next_net(job, policy, now, paused=controls.paused), history[-1].request
    context = replace(coming_context(history, net, now), paused=controls.paused)
    decision = advice(request, history, policy, context, now)
    asked, on = size_of(request), policy.mode == "apply" and not controls.paused
    if decision is None:
        return NextRun(asked, ["Sizing fails for this job, so the request runs as written."], on)
    if policy.mode == "shadow" and not controls.paused:
        return NextRun(asked, ["It is in shadow mode, so the request runs as written."], on)
    return NextRun(decision.size if decision.applied else asked, decision.reasons, on)
