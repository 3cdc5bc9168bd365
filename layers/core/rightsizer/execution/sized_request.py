"""From the user's request to the one that is submitted."""

import hashlib
from datetime import datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo

from botocore.exceptions import ClientError
from msgspec.structs import replace

from rightsizer import deployment
from rightsizer.alerts import alert
from rightsizer.aws import error_code
from rightsizer.capacity.spark import prepare_spark_run
from rightsizer.config.logical_date import render
from rightsizer.emr.baseline import baseline_of, code_uris
from rightsizer.emr.log_settings import with_logs
from rightsizer.emr.request import JobRequest, hidden_settings, with_properties
from rightsizer.errors import BadInput
from rightsizer.execution.shaping import with_agent
from rightsizer.s3.code import code_version
from rightsizer.s3.inputs import input_bytes
from rightsizer.sizing.decide import decide
from rightsizer.sizing.model import Decision, Input, Occasion, Run
from rightsizer.sizing.size import describe, size_of, within
from rightsizer.store.attempts import Plan
from rightsizer.store.controls import controls_for_job
from rightsizer.store.jobs import history_of, runs_of
from rightsizer.store.probes import take_probe

_RECENT = 100


def sized_request(
    job: str, request: JobRequest, occasion: Occasion, token: str, now: datetime, *, observed: bool = False
) -> tuple[JobRequest, Plan]:
    stack = deployment.current()
    if hidden := hidden_settings(request):
        return request, Plan(
            occasion=occasion, notes=[f"It runs as written, because {hidden} hides its size."]
        )
    controls = controls_for_job(job)
    policy = controls.over(stack.config.policy_for(job, observed=observed))
    version_of = cache(code_version)
    baseline = baseline_of(request, version_of)
    history = history_of(job)
    occasion = replace(occasion, paused=controls.paused)
    if controls.paused or policy.mode == "off":
        decision = decide(baseline, history, policy, occasion, now)
        return request, Plan(request=baseline, occasion=occasion, decision=decision)

    if failed := _failed_on_first_contact(job, history, now):
        note = f"It runs as written for a week: run {failed}, the first with Rightsizer's logging settings, "
        note += "failed and left no log. Check that its role may write logs, with `rightsizer doctor`."
        return request, Plan(request=baseline, occasion=occasion, notes=[note])

    occasion, notes = _with_input(job, occasion, now)
    if any(version_of(uri) is None for uri in code_uris(request)):
        notes.append("A new release of its code would go unnoticed. Add the code's bucket to code_buckets.")
    decision = decide(baseline, history, policy, occasion, now)
    if decision.applied and decision.probe and not take_probe(job, token, now):
        occasion = replace(occasion, probe_in_flight=True)
        decision = decide(baseline, history, policy, occasion, now)

    if _backs_out(decision, history):
        alert(
            f"{job} goes back to a larger size", " ".join([f"{describe(decision.size)}.", *decision.reasons])
        )

    submitted = with_properties(request, decision.conf if decision.applied else {})
    folder = hashlib.sha256(token.encode()).hexdigest()[:24]
    submitted = with_logs(submitted, f"{stack.logs_uri(request['executionRoleArn'])}/{folder}")
    shaped = False
    if policy.shaping and policy.mode == "apply" and not (occasion.retry or occasion.backfill):
        size = decision.size if decision.applied else size_of(baseline)
        submitted, shaped, reason = with_agent(job, submitted, baseline, size, policy)
        notes.append(reason)
    return submitted, Plan(
        request=baseline,
        occasion=occasion,
        decision=decision,
        changed=submitted != request,
        shaped=shaped,
        notes=notes,
    )


def _failed_on_first_contact(job: str, history: list[Run], now: datetime) -> str | None:
    """The logging settings may be what fails a job, and then no log will ever say so."""
    if not any(run.failure == "unknown" and not run.usage for run in history[-_RECENT:]):
        return None
    changed = [stored for stored in runs_of(job, _RECENT) if stored.changed]
    if not changed or any(stored.has_profile or stored.run.failure != "unknown" for stored in changed):
        return None
    return changed[-1].run.id if now - changed[-1].run.started_at < timedelta(days=7) else None


def _backs_out(decision: Decision, history: list[Run]) -> bool:
    if not history or not history[-1].sized or decision.action != "grow":
        return False
    was_shrunk = not within(size_of(history[-1].request), history[-1].size)
    return was_shrunk and (bool(history[-1].trouble) or decision.bound_by == "slow size")


def _with_input(name: str, occasion: Occasion, now: datetime) -> tuple[Occasion, list[str]]:
    """The caller's figure comes first, then the job's prefixes, then its flow's stream."""
    config = deployment.current().config
    job, flow = config.job(name), prepare_spark_run(config, name, now)
    measured, notes = occasion.input, list(flow.notes)
    if measured is None and job.inputs:
        try:
            prefixes = render(job.inputs, occasion.logical_date.astimezone(ZoneInfo(job.timezone)))
            measured = Input(input_bytes(prefixes), "s3")
        except BadInput as error:
            notes.append(f"The input prefixes give no size: {error}.")
        except ClientError as error:
            notes.append(f"The input prefixes could not be listed: {error_code(error)}.")
    elif measured is None and flow.input_bytes is not None and not occasion.backfill:
        measured = Input(flow.input_bytes, "stream")
    return replace(occasion, input=measured, executor_budget=flow.executor_budget), notes
