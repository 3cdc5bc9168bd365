"""Recording a finished run. Recording it again only adds what a late log brings."""

from datetime import datetime, timedelta
from typing import NamedTuple

from msgspec.structs import replace

from rightsizer import deployment
from rightsizer.emr import runs
from rightsizer.emr.baseline import baseline_of
from rightsizer.emr.request import properties_of
from rightsizer.errors import BadInput
from rightsizer.eventlog.failures import cause_in_text
from rightsizer.eventlog.profile import Outcome, RunProfile
from rightsizer.s3.code import code_version
from rightsizer.s3.profiles import save_profile
from rightsizer.s3.run_logs import read_run_logs
from rightsizer.sizing.conf import requested
from rightsizer.sizing.decide import decide
from rightsizer.sizing.model import Occasion, Request, Run
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.size import size_of
from rightsizer.sizing.summary import summarise
from rightsizer.store.attempts import Attempt, Plan, attempt_with
from rightsizer.store.controls import controls_for_job
from rightsizer.store.jobs import StoredRun, add_to_history, history_of, run_record, update_summary
from rightsizer.store.probes import release_probe

_LOG_AWAITED = timedelta(hours=1)
_OUTCOMES: dict[str, Outcome] = {"COMPLETED": "succeeded", "FAILED": "failed", "CANCELLED": "unknown"}


class Recording(NamedTuple):
    before: StoredRun | None = None
    after: StoredRun | None = None
    """None for a run with no name to keep it under."""
    log_pending: bool = False


def record_run(cluster: str, run_id: str, now: datetime) -> Recording:
    run = runs.describe(cluster, run_id)
    attempt = attempt_with(run.get("clientToken", ""))
    job = attempt.job if attempt else runs.job_of(run)
    if not job or run["state"] not in runs.ENDED:
        return Recording()
    known = run_record(job, run_id).read()
    stored, may_arrive = (known, False) if known and known.log_read else _record(run, job, attempt, now)
    if attempt and attempt.plan.decision and attempt.plan.decision.probe:
        release_probe(job, attempt.token)
    expected = run["state"] != "CANCELLED" and not runs.never_started(run)
    return Recording(
        known, stored, may_arrive and expected and now - run.get("finishedAt", now) < _LOG_AWAITED
    )


def _record(run: runs.JobRun, job: str, attempt: Attempt | None, now: datetime) -> tuple[StoredRun, bool]:
    observed = not (attempt and attempt.execution)
    policy = controls_for_job(job).over(deployment.current().config.policy_for(job, observed=observed))
    logs = read_run_logs(run)
    before = [each for each in history_of(job) if each.started_at < run["createdAt"]]
    plan = attempt.plan if attempt and _followed(attempt.plan, run) else _in_hindsight(run, before, policy)
    summary = summarise(
        logs.profile,
        policy,
        before,
        id=run["id"],
        request=plan.request or _request_of(run),
        occasion=plan.occasion,
        decision=plan.decision,
        outcome=_OUTCOMES[run["state"]],
        failure=(logs.cause or cause_in_text(run.get("stateDetails", "")))
        if run["state"] == "FAILED"
        else None,
        started_at=run["createdAt"],
        elapsed_s=(run.get("finishedAt", now) - run["createdAt"]).total_seconds(),
    )
    stored = StoredRun(
        job=job,
        run=summary,
        observed=observed,
        changed=plan.changed,
        shaped=plan.shaped,
        notes=[*plan.notes, *filter(None, [logs.note])],
    )
    if attempt:
        stored = replace(stored, trigger=attempt.trigger, attempt=attempt.number)
    return store_run(stored, logs.profile, policy, now), logs.may_arrive


def _followed(plan: Plan, run: runs.JobRun) -> bool:
    """A scheduler that gave up waiting for its advice starts its own request under the same token."""
    return (
        not (plan.decision and plan.decision.applied)
        or plan.decision.conf.items() <= properties_of(run).items()
    )


def _in_hindsight(run: runs.JobRun, before: list[Run], policy: Policy) -> Plan:
    """What Rightsizer would have advised for a run that others started, knowing only the earlier runs."""
    request, occasion = _request_of(run), Occasion(logical_date=run["createdAt"])
    decision = decide(
        request, before, policy.model_copy(update={"mode": "shadow"}), occasion, run["createdAt"]
    )
    return Plan(request=request, occasion=occasion, decision=decision)


def _request_of(run: runs.JobRun) -> Request:
    try:
        request = baseline_of(run, code_version)
        size_of(request)
    except BadInput:  # Spark would not take it either. The run is still one to record.
        return Request(properties={})
    return replace(request, properties=requested(request.properties))  # advice may have been pasted in


def store_run(stored: StoredRun, profile: RunProfile | None, policy: Policy, now: datetime) -> StoredRun:
    """The run's own record is written last, since it tells a later call that the rest is done."""
    job, run = stored.job, stored.run
    if profile:
        save_profile(job, run.id, profile)
        stored = replace(stored, has_profile=True, log_read=profile.complete)
    history = add_to_history(job, run)
    switched_on = policy.model_copy(update={"mode": "apply"})
    advice = decide(history.runs[-1].request, history.runs, switched_on, Occasion(logical_date=now), now)
    update_summary(stored, history, advice)
    return run_record(job, run.id, deployment.current().config.keep_runs_days).revise(lambda _: stored)
