"""Recording a finished run. Recording it again only adds what a late log brings."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from rightsizer import deployment
from rightsizer.emr import runs
from rightsizer.emr.baseline import baseline_of
from rightsizer.errors import BadInput
from rightsizer.eventlog.failures import cause_in_text
from rightsizer.eventlog.profile import Outcome, RunProfile
from rightsizer.s3.code import code_version
from rightsizer.s3.profiles import save_profile
from rightsizer.s3.run_logs import read_run_logs
from rightsizer.sizing.decide import decide
from rightsizer.sizing.model import Decision, Occasion, Run
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.summary import summarise
from rightsizer.store.attempts import Attempt, Plan, attempt_with
from rightsizer.store.controls import controls_for_job
from rightsizer.store.jobs import StoredRun, add_to_history, history_of, run_record, update_summary
from rightsizer.store.probes import release_probe

_LOG_AWAITED = timedelta(hours=1)
_OUTCOMES: dict[str, Outcome] = {"COMPLETED": "succeeded", "FAILED": "failed", "CANCELLED": "unknown"}


class LogPending(Exception):
    """The run is recorded, but its log may still arrive."""


def record_run(cluster: str, run_id: str, now: datetime) -> None:
    run = runs.describe(cluster, run_id)
    attempt = attempt_with(run.get("clientToken", ""))
    job = attempt.job if attempt else runs.job_of(run)
    if not job or run["state"] not in runs.ENDED:
        return
    known = run_record(job, run_id).read()
    may_arrive = not (known and known.log_read) and _record(run, job, attempt, now)
    if attempt and attempt.plan.decision and attempt.plan.decision.probe:
        release_probe(job, attempt.token)
    if may_arrive and run["state"] != "CANCELLED" and now - run.get("finishedAt", now) < _LOG_AWAITED:
        raise LogPending(run_id)


def _record(run: runs.JobRun, job: str, attempt: Attempt | None, now: datetime) -> bool:
    plan = attempt.plan if attempt else Plan(occasion=Occasion(logical_date=run["createdAt"]))
    policy = controls_for_job(job).over(deployment.current().config.policy_for(job, observed=not attempt))
    logs = read_run_logs(run)
    before = [each for each in history_of(job) if each.started_at < run["createdAt"]]
    request = plan.request or baseline_of(run, code_version)
    # What Rightsizer would have done for a run that others started, knowing only the runs before it.
    shadow = policy.model_copy(update={"mode": "shadow"})
    decision = plan.decision if attempt else decide(request, before, shadow, plan.occasion, run["createdAt"])
    failed = run["state"] == "FAILED"
    summary = summarise(
        logs.profile,
        policy,
        before,
        id=run["id"],
        request=request,
        occasion=plan.occasion,
        decision=decision,
        outcome=_OUTCOMES[run["state"]],
        failure=(logs.cause or cause_in_text(run.get("stateDetails", ""))) if failed else None,
        started_at=run["createdAt"],
        elapsed_s=(run.get("finishedAt", now) - run["createdAt"]).total_seconds(),
    )
    stored = StoredRun(job=job, run=summary, notes=[*plan.notes, *filter(None, [logs.note])])
    if attempt:
        stored = replace(stored, trigger=attempt.trigger, attempt=attempt.number)
    store_run(stored, logs.profile, policy, now)
    return logs.may_arrive and not runs.never_started(run)


def store_run(stored: StoredRun, profile: RunProfile | None, policy: Policy, now: datetime) -> None:
    """The run's own record is written last, since it tells a later call that the rest is done."""
    job, run = stored.job, stored.run
    if profile:
        save_profile(job, run.id, profile)
        stored = replace(stored, has_profile=True, log_read=profile.complete)
    history = add_to_history(job, run)
    update_summary(stored, history, _advice(history.runs, policy, now))
    run_record(job, run.id, deployment.current().config.keep_runs_days).revise(lambda _: stored)


def _advice(history: list[Run], policy: Policy, now: datetime) -> Decision | None:
    try:
        switched_on = policy.model_copy(update={"mode": "apply"})
        return decide(history[-1].request, history, switched_on, Occasion(logical_date=now), now)
    except BadInput:
        return None
