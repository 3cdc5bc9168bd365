"""Whether the stack answers, sees its jobs' runs and logs, and has the sizing to itself."""

import json
import shlex
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial

from rightsizer.aws.capacity.sensors import ACTUATORS, read_layers, resizable
from rightsizer.aws.clients import client
from rightsizer.aws.emr import runs
from rightsizer.aws.store.attempts import attempt_with
from rightsizer.aws.store.controls import all_controls
from rightsizer.aws.store.jobs import JobSummary, fleet, run_record
from rightsizer.config.model import Config
from rightsizer.errors import WorkFailed
from rightsizer.flow.settings import Layer
from rightsizer.sizing.evidence.evidence import evidence_for
from rightsizer.sizing.limits.request import left_alone
from rightsizer_tools.checks.finding import CheckResult, attempted, some
from rightsizer_tools.checks.safety_net import platform_findings
from rightsizer_tools.checks.templates import template_findings

# Longer than the sweep for lost events takes.
_RECORDED_WITHIN = timedelta(minutes=30)
_SAMPLE = 20
_RIVALS = {
    "vertical autoscaling": (
        "EMR's vertical autoscaling sizes the executor pods of",
        "Set its mode to Off in these requests, or leave the pods to it.",
    ),
    "set in code": (
        "The job's own code sets part of the size of",
        "Move those settings from the code to the request. `rightsizer history JOB` names them.",
    ),
}


def stack_findings(config: Config, now: datetime) -> Iterator[CheckResult]:
    summaries = list(fleet())
    yield from attempted("advice", partial(_advice, config))
    yield from attempted("runs", partial(_runs, config, now))
    yield from _logs(summaries)
    yield from template_findings(summaries)
    yield from platform_findings(now)
    yield from _rivals(summaries, config)
    for name, flow in config.flows.items():
        for key, layer in resizable(flow).items():
            yield from attempted(f"flow {name}", partial(_layer, f"flow {name}", key, layer, now))
    if paused := [each.name for each in all_controls() if each.paused]:
        names = some([name or "everything" for name in paused])
        resume = f"rightsizer resume {shlex.quote(paused[0] or '--all')}"
        yield CheckResult("overrides", "warning", f"Paused: {names}.", f"End a pause as in `{resume}`.")


def _advice(config: Config) -> Iterator[CheckResult]:
    """A healthy function refuses an empty order, and stores nothing."""
    name = f"{config.name}-advise"
    reply = json.load(client("lambda").invoke(FunctionName=name, Payload="{}")["Payload"])
    if reply.get("errorType") == "BadInput":
        yield CheckResult("advice", "ok", f"{name} answers.")
    else:
        detail = f"{name} fails: {reply.get('errorType')}: {reply.get('errorMessage')}"
        yield CheckResult("advice", "failed", detail, "See the function's log, and deploy again.")


def _runs(config: Config, now: datetime) -> Iterator[CheckResult]:
    recent = [
        run
        for cluster in config.virtual_clusters
        for run in runs.listed(cluster, createdAfter=now - timedelta(days=1), states=runs.ENDED)
    ]
    if roles := {run.get("executionRoleArn") for run in recent} - {None, *config.execution_roles}:
        detail = f"Runs with these roles can't be sized: {some(map(str, roles))}."
        yield CheckResult("role", "warning", detail, "Add them to execution_roles, and deploy.")
    due = [run for run in recent if run.get("name") and now - run.get("finishedAt", now) > _RECORDED_WITHIN]
    sample = sorted(due, key=lambda run: run["finishedAt"])[-_SAMPLE:]
    missed = [run["name"] for run in sample if not _is_recorded(run)]
    if missed:
        fix = "`rightsizer backfill` loads them. If they ended after the deployment, see the stack's alarms."
        yield CheckResult("runs", "warning", f"Runs are not recorded: {some(missed)}.", fix)
    elif sample:
        yield CheckResult("runs", "ok", f"The newest runs are recorded: {len(sample)} checked.")
    else:
        yield CheckResult("runs", "unchecked", "No run of the last day ended over 30 minutes ago.")


def _is_recorded(listed: runs.JobRun) -> bool:
    run = runs.describe(listed["virtualClusterId"], listed["id"])
    attempt = attempt_with(run.get("clientToken", ""))
    return run_record(attempt.job if attempt else runs.job_of(run), run["id"]).read() is not None


def _logs(summaries: list[JobSummary]) -> Iterator[CheckResult]:
    ran = [summary for summary in summaries if summary.latest.run.outcome != "unknown"]
    missing = defaultdict(list)
    for summary in ran:
        if not summary.latest.has_profile:
            notes = [note for note in summary.latest.notes if note.startswith("No log: ")]
            missing["".join(notes).removeprefix("No log: ")].append(summary.job)
    for advice, jobs in missing.items():
        detail = f"The latest run left no log, so nothing was learnt, of {some(jobs)}."
        yield CheckResult("logs", "failed", detail, advice[:1].upper() + advice[1:])
    if arrived := sum(summary.latest.has_profile for summary in ran):
        yield CheckResult("logs", "ok", f"The latest run's log arrived for {arrived} of {len(ran)} jobs.")
    elif not ran:
        yield CheckResult("logs", "unchecked", "No run is recorded yet.", "Run `rightsizer doctor --smoke`.")
    if blind := [each.job for each in ran if any("code_buckets" in note for note in each.latest.notes)]:
        detail = f"A new release would go unnoticed for {some(blind)}."
        yield CheckResult("code", "warning", detail, "Add their code's buckets to code_buckets, and deploy.")


def _rivals(summaries: list[JobSummary], config: Config) -> Iterator[CheckResult]:
    jobs = defaultdict(list)
    for summary in summaries:
        run = summary.latest.run
        for limit in left_alone(
            evidence_for(run.request, [run], config.policy_for(summary.job), run.context)
        ):
            jobs[limit.reason.name].append(summary.job)
    found = [
        CheckResult("autoscalers", "warning", f"{detail} {some(jobs[name])}.", fix)
        for name, (detail, fix) in _RIVALS.items()
        if name in jobs
    ]
    if summaries:
        yield from found or [CheckResult("autoscalers", "ok", "Nothing else sizes the jobs' latest runs.")]


def _layer(check: str, key: str, layer: Layer, now: datetime) -> Iterator[CheckResult]:
    actuator, metrics = ACTUATORS[layer.service], read_layers({key: layer}, now, 900)[key]
    try:
        rival = actuator.describe(layer, metrics).untouchable
    except WorkFailed as error:
        yield CheckResult(check, "failed", str(error), f"Correct the resource of {key}, and deploy.")
        return
    if rival:
        fix = "Change that, or take the layer out of the flow."
        yield CheckResult(check, "warning", f"{key} is left alone: {rival}.", fix)
    elif not actuator.samples(metrics):
        fix = "It keeps its size until it has traffic."
        yield CheckResult(check, "warning", f"CloudWatch has no readings of {key} for 15 minutes.", fix)
    else:
        yield CheckResult(check, "ok", f"{key} has readings, and no other autoscaler.")
