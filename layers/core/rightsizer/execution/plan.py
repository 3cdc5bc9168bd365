"""The second step: turn the user's request into the one to submit, and fix it once for each attempt."""

import hashlib
from datetime import datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo

from botocore.exceptions import ClientError
from msgspec.structs import replace

from rightsizer.agent.attach import with_agent
from rightsizer.aws import deployment
from rightsizer.aws.capacity.spark import reserve_flow_capacity
from rightsizer.aws.clients import error_code
from rightsizer.aws.emr.baseline import baseline_of
from rightsizer.aws.emr.direct_logs import with_direct_log_if_proven
from rightsizer.aws.emr.log_settings import with_logs
from rightsizer.aws.emr.parsing import parse
from rightsizer.aws.emr.traits import code_uris, request_digest, with_traits
from rightsizer.aws.s3.code import code_version
from rightsizer.aws.s3.inputs import input_bytes
from rightsizer.aws.store.attempts import Plan, attempt_record
from rightsizer.aws.store.claims import claim_record
from rightsizer.aws.store.controls import controls_for_job
from rightsizer.aws.store.digest_key import digest_key
from rightsizer.aws.store.jobs import history_of, runs_of
from rightsizer.aws.store.policies import configured_policy
from rightsizer.aws.store.probes import release_probe, take_probe
from rightsizer.aws.store.requests import freeze, thaw
from rightsizer.config.logical_date import render
from rightsizer.config.model import JobSettings
from rightsizer.errors import BadInput
from rightsizer.execution.net import net_for, relying_on, with_net
from rightsizer.execution.next_run import in_turn
from rightsizer.execution.spot import size_and_place, with_spot
from rightsizer.execution.template_run import through_template
from rightsizer.execution.ticket import Ticket
from rightsizer.sizing.decide import decide
from rightsizer.sizing.records import Input, Run, RunContext
from rightsizer.spark.job_request import JobRequest, with_properties
from rightsizer.spark.yunikorn import gang_in, with_gang_for

_RECENT = 100


def plan(ticket: Ticket, now: datetime) -> None:
    record = attempt_record(ticket.token)
    if ticket.as_written or record.read():
        return
    claim = claim_record(ticket.job, ticket.trigger).require()
    context = replace(claim.context, retry=claim.context.retry or ticket.attempt > 1)
    request, planned = sized_request(ticket.job, thaw(claim.request_uri), context, ticket.token, now)
    attempt = ticket.new_attempt(claim, request, planned, now)
    # If this step timed out, Launch has fixed the user's request already, and this one is dropped.
    first = record.create(replace(attempt, request_uri=freeze(request)))
    if first.plan.decision is None:
        release_probe(ticket.job, ticket.token)


def sized_request(
    job: str, request: JobRequest, context: RunContext, token: str, now: datetime, *, observed: bool = False
) -> tuple[JobRequest, Plan]:
    stack, parsed = deployment.current(), parse(request)
    if hidden := parsed.hidden_by:
        return request, Plan(context=context, notes=[f"It runs as written, because {hidden} hides its size."])
    controls = controls_for_job(job)
    policy = controls.over(configured_policy(job, stack.config, observed=observed))
    version_of = cache(code_version)
    history = history_of(job)
    baseline = replace(baseline_of(parsed, history), code=request_digest(parsed, version_of, digest_key()))
    context = with_traits(replace(context, paused=controls.paused), parsed, version_of, digest_key())
    if controls.paused or policy.mode == "off":
        decision = decide(baseline, history, policy, context, now)
        net = net_for(job, parsed, baseline.stated, history, policy, context, token, now)
        return request, Plan(request=baseline, context=context, decision=decision, net=net)

    if failed := _failed_with_no_log(job, history, now):
        note = f"It runs as written for a week: run {failed}, which had Rightsizer's logging settings, "
        note += "failed and left no log. Check that its role may write logs, with `rightsizer doctor`."
        return request, Plan(request=baseline, context=context, notes=[note])

    flow = reserve_flow_capacity(stack.config, job, now)
    measured, unmeasured = _input_of(stack.config.job(job), context, flow.input_bytes)
    context = replace(context, input=measured, executor_budget=flow.executor_budget)
    notes = [*flow.notes, *filter(None, [unmeasured])]
    notes += [
        f"The pod template {uri} is unread, since {why}." for uri, why in parsed.unread_templates.items()
    ]
    if any(version_of(uri) is None for uri in code_uris(parsed.request)):
        notes.append("A new release of its code would go unnoticed. Add the code's bucket to code_buckets.")
    net = net_for(job, parsed, baseline.stated, history, policy, context, token, now)
    context = in_turn(relying_on(net, context), job, history)
    cluster = request["virtualClusterId"]
    decision = size_and_place(baseline, history, policy, context, cluster, now)
    if decision.applied and decision.probe and not take_probe(job, token, now):
        context = replace(context, probe_in_flight=True)
        decision = size_and_place(baseline, history, policy, context, cluster, now)

    planned = Plan(request=baseline, context=context, decision=decision, net=net, notes=notes)
    if parsed.job_template:
        return through_template(parsed, planned, history)
    submitted = request
    if decision.applied:
        gang = gang_in(parsed.properties, parsed.pod_templates)
        submitted = with_gang_for(with_properties(request, decision.conf), gang, decision.size.executors)
    submitted = with_spot(with_net(submitted, net, decision), baseline.stated, policy, net, decision)
    folder = hashlib.sha256(token.encode()).hexdigest()[:24]
    logs = f"{stack.logs_uri(request['executionRoleArn'])}/{folder}"
    submitted = with_direct_log_if_proven(submitted, logs)
    # Only the submitter's log shows that a driver's pod was killed.
    unexplained = any(run.failure in ("unknown", "driver_container_oom") for run in history)
    submitted = with_logs(submitted, logs, same_pods=policy.mode != "apply", pod_status=unexplained)
    shaped = False
    if policy.shaping and policy.mode == "apply" and context.regular and not decision.control:
        submitted, shaped, reason = with_agent(job, submitted, policy)
        notes.append(reason)
    return submitted, replace(planned, changed=submitted != request, shaped=shaped, notes=notes)


def _failed_with_no_log(job: str, history: list[Run], now: datetime) -> str | None:
    """The logging settings may be what fails a job, and then no log will ever say so.

    They are suspect after a first failure, or after two in a row where they have worked before.
    """
    if not any(run.failure == "unknown" and not run.usage for run in history[-_RECENT:]):
        return None
    changed = [stored for stored in runs_of(job, _RECENT) if stored.changed and not stored.net.fault][-2:]
    if not changed or any(stored.has_profile or stored.run.failure != "unknown" for stored in changed):
        return None
    return changed[-1].run.id if now - changed[-1].run.started_at < timedelta(days=7) else None


def _input_of(job: JobSettings, context: RunContext, stream_bytes: int | None) -> tuple[Input | None, str]:
    """The caller's figure comes first, then the job's prefixes, then its stream. Or why there is none."""
    if context.input:
        return context.input, ""
    if not job.inputs:
        return None if stream_bytes is None or context.backfill else Input(stream_bytes, "stream"), ""
    try:
        prefixes = render(job.inputs, context.logical_date.astimezone(ZoneInfo(job.timezone)))
        return Input(input_bytes(prefixes), "s3"), ""
    except BadInput as error:
        return None, f"The input prefixes give no size: {error}."
    except ClientError as error:
        return None, f"The input prefixes could not be listed: {error_code(error)}."
