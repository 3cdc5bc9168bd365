"""The fourth step: record a finished run. Recording it again only adds what a late log brings."""

import logging
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from rightsizer.aws import deployment
from rightsizer.aws.emr import runs
from rightsizer.aws.emr.baseline import baseline_of
from rightsizer.aws.emr.parsing import parse
from rightsizer.aws.emr.run_logs import RunLogs, read_run_logs, where_logs_are
from rightsizer.aws.emr.traits import request_digest, with_keyed_digest, with_traits
from rightsizer.aws.s3.code import code_version
from rightsizer.aws.store.attempts import Attempt, Plan, attempt_with
from rightsizer.aws.store.controls import controls_for_job
from rightsizer.aws.store.digest_key import digest_key
from rightsizer.aws.store.jobs import StoredRun, history_of, run_record, save_run
from rightsizer.aws.store.policies import configured_policy
from rightsizer.aws.store.probes import release_probe
from rightsizer.aws.store.profiles import save_profile
from rightsizer.config.teams import tagged_team
from rightsizer.errors import BadInput
from rightsizer.eventlog.profile import Outcome, RunProfile
from rightsizer.execution.findings import findings_in
from rightsizer.execution.net import net_in_hindsight, relying_on
from rightsizer.execution.net_outcome import fault_of, with_net_outcome
from rightsizer.execution.next_run import Coming, advice
from rightsizer.execution.spot import note_conditions
from rightsizer.safety_net.request import carries_plugin
from rightsizer.savings.itemised import itemise
from rightsizer.savings.measurement import comparison_of
from rightsizer.shaping.what_if import hint
from rightsizer.sizing.assess import revised_by
from rightsizer.sizing.conf import requested
from rightsizer.sizing.evidence.history import remembered
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.records import Run, RunContext
from rightsizer.sizing.summary import summarise
from rightsizer.spark.causes import Cause
from rightsizer.spark.diagnosis import cause_in_state_details
from rightsizer.spark.job_request import properties_of
from rightsizer.spark.parsed import Parsed
from rightsizer.spark.partitions import own_partitioning
from rightsizer.spark.shaping import without_agent
from rightsizer.spark.size import Request, size_of
from rightsizer.spark.stated import Stated
from rightsizer.spot.outcome import with_placement
from rightsizer.spot.wording import outcome_in_words

_LOG_AWAITED = timedelta(hours=1)
_OUTCOMES: dict[str, Outcome] = {"COMPLETED": "succeeded", "FAILED": "failed", "CANCELLED": "unknown"}


class Recording(NamedTuple):
    before: StoredRun | None = None
    after: StoredRun | None = None
    """None for a run with no name to keep it under."""
    log_pending: bool = False
    ran_until: datetime | None = None
    """None if it never started."""


def record_run(
    cluster: str, run_id: str, now: datetime, *, read_logs: bool = True, revive: bool = False
) -> Recording:
    """A run that an operator had forgotten comes back only with `revive`."""
    run = _readable(runs.describe(cluster, run_id))
    attempt = attempt_with(run.get("clientToken", ""))
    job = attempt.job if attempt else runs.job_of(run)
    if not job:
        return Recording()
    if run["state"] not in runs.ENDED:  # an earlier reply said that it had, so ask again later
        return Recording(log_pending=True)
    known = run_record(job, run_id).read()
    if known and (known.log_read or (known.forgotten and not revive)):
        recording = Recording(known, known)
    else:
        logs = read_run_logs(run) if read_logs else RunLogs(note="No log: every try at reading it failed.")
        expected = run["state"] != "CANCELLED" and not runs.never_started(run)
        pending = logs.may_arrive and expected and now - run.get("finishedAt", now) < _LOG_AWAITED
        recording = _record(run, job, attempt, logs, now)._replace(log_pending=pending)
    if attempt:  # whatever its plan says: a Plan that took the right may have died before it could say so
        release_probe(job, attempt.token)
    return recording._replace(ran_until=None if runs.never_started(run) else run.get("finishedAt", now))


def _readable(run: runs.JobRun) -> runs.JobRun:
    """EMR starts a run whose parameters make no sense, and it is still one to record."""
    try:
        properties_of(run)
    except BadInput:
        return run | {"jobDriver": {}}
    return run


def _record(run: runs.JobRun, job: str, attempt: Attempt | None, logs: RunLogs, now: datetime) -> Recording:
    observed = not (attempt and attempt.execution)
    config = deployment.current().config
    policy = controls_for_job(job).over(configured_policy(job, config, observed=observed))
    before = [each for each in history_of(job) if each.started_at < run["createdAt"]]
    plan = (
        attempt.plan if attempt and _followed(attempt.plan, run) else _in_hindsight(job, run, before, policy)
    )
    request, profile = plan.request or _request_of(parse(run)), logs.profile
    if profile:
        profile = with_keyed_digest(profile, digest_key())
        request = replace(request, partitioning=own_partitioning(profile.properties))
    net = replace(plan.net, fault=fault_of(run, profile, job)) if plan.net.carried else plan.net
    summary = summarise(
        profile,
        policy,
        before,
        id=run["id"],
        request=request,
        context=plan.context,
        decision=plan.decision,
        outcome=_OUTCOMES[run["state"]],
        failure=_failure(run, logs) if run["state"] == "FAILED" else None,
        started_at=run["createdAt"],
        elapsed_s=(run.get("finishedAt", now) - run["createdAt"]).total_seconds(),
        spark_started=not (runs.never_started(run) or net.fault in ("download", "submit")),
    )
    summary = with_placement(summary, profile, before, policy)
    note_conditions(job, summary, run["virtualClusterId"], run.get("finishedAt", now))
    shaping = _shaping_hint(profile) if profile and policy.mode == "shadow" else None
    stored = StoredRun(
        job=job,
        run=summary,
        observed=observed,
        unasked=attempt is None,
        changed=plan.changed,
        shaped=plan.shaped,
        emr_attempts=run.get("retryPolicyExecution", {}).get("currentAttemptCount", 1),
        notes=[*plan.notes, *filter(None, [logs.note, shaping]), *outcome_in_words(summary)],
        team=tagged_team(run, config),
        logs=where_logs_are(run),
    )
    if attempt:
        stored = replace(stored, trigger=attempt.trigger, attempt=attempt.number)
    return store_run(with_net_outcome(stored, net, profile, run), profile, policy, now)


def _failure(run: runs.JobRun, logs: RunLogs) -> Cause | None:
    """What the driver printed beats EMR's summary, unless a killed driver could have printed it too."""
    if not logs.passed_array_limit and logs.cause in (
        None,
        "application",
        "capacity",
        "executor_lost",
        "python_crash",
    ):
        return cause_in_state_details(run.get("stateDetails", "")) or logs.cause
    return logs.cause


def _shaping_hint(profile: RunProfile) -> str | None:
    try:
        return hint(profile)
    except Exception:  # it must not cost a run its record
        logging.getLogger(__name__).exception("Could not replay the run with shaping")
        return None


def _followed(plan: Plan, run: runs.JobRun) -> bool:
    """A scheduler that gave up waiting for its advice starts its own request under the same token."""
    if plan.net.carried and not carries_plugin(run):
        return False
    return (
        not (plan.decision and plan.decision.applied)
        or plan.decision.conf.items() <= without_agent(properties_of(run)).items()
    )


def _in_hindsight(job: str, run: runs.JobRun, before: list[Run], policy: Policy) -> Plan:
    """What Rightsizer would have advised for a run that others started, knowing only the earlier runs."""
    shadow = policy.model_copy(update={"mode": "shadow"})
    parsed = parse(run)
    context = with_traits(RunContext(logical_date=run["createdAt"]), parsed, _version_of, digest_key())
    request = _request_of(parsed)
    net = net_in_hindsight(job, parsed, request.stated, before, shadow, context)
    context = relying_on(net, context)
    return Plan(
        request=request,
        context=context,
        decision=advice(request, before, shadow, context, run["createdAt"]),
        net=net,
    )


def _version_of(uri: str) -> str | None:
    """What the stack publishes, such as the smoke test's job, is named by its content."""
    return uri if uri.startswith(f"{deployment.current().agent_uri}/") else code_version(uri)


def _request_of(parsed: Parsed) -> Request:
    try:
        request = baseline_of(parsed)
        size_of(request)
    except BadInput:  # Spark would not take it either. The run is still one to record.
        return Request(properties={}, stated=Stated(size_hidden=True))
    return replace(
        request,
        properties=requested(request.properties),  # advice may have been pasted in
        code=request_digest(parsed, _version_of, digest_key()),
    )


def store_run(stored: StoredRun, profile: RunProfile | None, policy: Policy, now: datetime) -> Recording:
    if profile:
        save_profile(stored.job, stored.run.id, profile)
        stored = replace(
            stored, has_profile=True, log_read=profile.complete, findings=findings_in(profile, policy)
        )
    job, config = stored.job, deployment.current().config
    coming = Coming.read(job, config, policy, now)

    def save(stored: StoredRun) -> Recording:
        outlook = partial(coming.outlook, now=now)
        return Recording(
            *save_run(stored, config.keep_runs_days, outlook, mode_open=config.leaves_mode_open(job))
        )

    history = remembered(history_of(job))
    stored = replace(
        stored,
        itemised=itemise(stored.run, profile, policy),
        comparison=comparison_of(stored.run, history),
        prices=policy.prices.model_dump(),
    )
    # First, so that a crash in between leaves this run to be recorded again.
    for revised in revised_by(stored.run, history):
        if known := run_record(job, revised.id).read():
            save(replace(known, run=revised))
    return save(stored)
