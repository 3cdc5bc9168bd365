"""From the user's request to the one that is submitted."""

from datetime import datetime
from functools import cache
from zoneinfo import ZoneInfo

from botocore.exceptions import ClientError
from msgspec.structs import replace

from rightsizer import deployment
from rightsizer.aws import error_code
from rightsizer.config.logical_date import render
from rightsizer.config.model import Job
from rightsizer.emr.baseline import baseline_of, code_uris
from rightsizer.emr.log_settings import with_logs
from rightsizer.emr.request import JobRequest, hidden_settings, with_properties
from rightsizer.errors import BadInput
from rightsizer.s3.code import code_version
from rightsizer.s3.inputs import input_bytes
from rightsizer.sizing.decide import decide
from rightsizer.sizing.model import Input, Occasion
from rightsizer.store.attempts import Plan
from rightsizer.store.controls import controls_for_job
from rightsizer.store.jobs import history_of
from rightsizer.store.probes import take_probe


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
    notes = []
    if any(version_of(uri) is None for uri in code_uris(request)):
        notes.append("A new release of its code would go unnoticed. Add the code's bucket to code_buckets.")
    occasion = replace(occasion, paused=controls.paused)
    hands_off = controls.paused or policy.mode == "off"
    if occasion.input is None and not hands_off:
        occasion = _with_measured_input(occasion, stack.config.job(job), notes)

    history = history_of(job)
    decision = decide(baseline, history, policy, occasion, now)
    if decision.applied and decision.probe and not take_probe(job, token, now):
        occasion = replace(occasion, probe_in_flight=True)
        decision = decide(baseline, history, policy, occasion, now)

    submitted = request
    if not hands_off:
        submitted = with_properties(request, decision.conf if decision.applied else {})
        submitted = with_logs(submitted, f"{stack.logs_uri(request['executionRoleArn'])}/{token}")
    plan = Plan(
        request=baseline, occasion=occasion, decision=decision, changed=submitted != request, notes=notes
    )
    return submitted, plan


def _with_measured_input(occasion: Occasion, job: Job, notes: list[str]) -> Occasion:
    if not job.inputs:
        return occasion
    try:
        prefixes = render(job.inputs, occasion.logical_date.astimezone(ZoneInfo(job.timezone)))
        return replace(occasion, input=Input(input_bytes(prefixes), "s3"))
    except BadInput as error:
        notes.append(f"The input prefixes give no size: {error}.")
    except ClientError as error:
        notes.append(f"The input prefixes could not be listed: {error_code(error)}.")
    return occasion
