"""Whether jobs can load the safety net's plugin and can't replace it, and whether it rescues a run."""

import json
import uuid
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from rightsizer.agent.delivery import jar_uri
from rightsizer.aws import deployment
from rightsizer.aws.clients import client
from rightsizer.aws.emr import runs
from rightsizer.aws.emr.log_settings import with_logs
from rightsizer.aws.emr.run_logs import read_run_logs
from rightsizer.aws.s3.objects import split
from rightsizer.aws.store.jobs import run_record
from rightsizer.aws.store.nets import all_platforms
from rightsizer.execution.net_outcome import fault_of
from rightsizer.safety_net.faults import may_run_again
from rightsizer.safety_net.wording import why_off
from rightsizer.spark.job_request import JobRequest, with_properties
from rightsizer.spark.plugin import JAR, JARS
from rightsizer_tools.checks.finding import CheckResult, verdict
from rightsizer_tools.checks.tiny_run import RECORD_AWAITED, Wait, run_to_end

_RESCUE = "smoke: rescue"


def role_findings(role: str) -> Iterator[CheckResult]:
    name, (bucket, key) = role.rpartition("/")[2], split(jar_uri())
    statements = json.loads(client("s3").get_bucket_policy(Bucket=bucket)["Policy"])["Statement"]
    if not (
        _names(statements, "Allow", "s3:GetObject", role) and _names(statements, "Deny", "s3:Put*", role)
    ):
        detail = (
            f"The policy of {bucket} doesn't both let {name} read the plugin and keep it from writing there."
        )
        fix = "If the role was made anew, deploy once without it in execution_roles, and once with it."
        yield CheckResult("plugin", "failed", detail, fix)
        return
    jar = f"arn:{role.split(':')[1]}:s3:::{bucket}/{key}"
    (result,) = client("iam").simulate_principal_policy(
        PolicySourceArn=role, ActionNames=["s3:GetObject"], ResourceArns=[jar]
    )["EvaluationResults"]
    # The bucket's policy is grant enough, so only a denial or a limit can stand in the way.
    obstacles = {
        "a service control policy": result.get("OrganizationsDecisionDetail", {}).get(
            "AllowedByOrganizations"
        )
        is False,
        "its permissions boundary": result.get("PermissionsBoundaryDecisionDetail", {}).get(
            "AllowedByPermissionsBoundary"
        )
        is False,
        "a denial in its policies": result["EvalDecision"] == "explicitDeny",
    }
    if obstacle := next((words for words, holds in obstacles.items() if holds), None):
        fix = f"Allow it s3:GetObject and s3:ListBucket on {bucket}, or set safety_net: false for its jobs."
        yield CheckResult(
            "plugin", "failed", f"{name} can't load the safety net's plugin, because of {obstacle}.", fix
        )
    else:
        yield CheckResult("plugin", "ok", f"{name} may read the safety net's plugin, and may not write it.")


def platform_findings(now: datetime) -> Iterator[CheckResult]:
    for platform in all_platforms():
        if platform.is_off(now):
            detail = f"The safety net is switched off until {platform.off_until:%F} on {platform.described}."
            fix = f"See the driver's stderr of run {platform.broke_run}, whose error names the plugin."
            yield CheckResult("plugin", "warning", detail, fix)


def rescue_findings(place: JobRequest, wait: Wait) -> Iterator[CheckResult]:
    run = run_drill(_RESCUE, place, wait, {})
    yield run if isinstance(run, CheckResult) else _rescue_verdict(run)


def run_drill(
    check: str, place: JobRequest, wait: Wait, settings: dict[str, str]
) -> runs.JobRun | CheckResult:
    """Only the stack may publish the jar and the job, so it makes the request."""
    function = f"{deployment.current().config.name}-advise"
    reply = json.load(
        client("lambda").invoke(FunctionName=function, Payload=json.dumps({"drill": place}))["Payload"]
    )
    if reply.get("errorType") == "BadInput":
        return CheckResult(check, "unchecked", f"Jobs here get no safety net: {reply['errorMessage']}.")
    if "errorType" in reply:
        return CheckResult(
            check, "failed", f"{function} fails: {reply['errorType']}.", "See the function's log."
        )
    run = run_to_end(with_properties(reply, settings), wait)
    # Waiting for its record lets the smoke test clear that away too.
    job = runs.job_of(run)
    wait(lambda: (stored := run_record(job, run["id"]).read()) and stored.log_read, RECORD_AWAITED)
    return runs.describe(run["virtualClusterId"], run["id"])


def refused_jar_findings(request: JobRequest, wait: Wait) -> Iterator[CheckResult]:
    """The jar is in the private bucket, which no job may read, and where there is no such file."""
    stack, check = deployment.current(), "smoke: refused jar"
    logs = f"{stack.logs_uri(request['executionRoleArn'])}/{uuid.uuid4().hex}"
    run = run_to_end(with_logs(with_properties(request, {JARS: f"{stack.private_uri}/{JAR}"}), logs), wait)
    job = runs.job_of(run)
    wait(run_record(job, run["id"]).read, RECORD_AWAITED)
    profile = read_run_logs(run).profile
    if run["state"] != "FAILED" or profile:
        yield CheckResult(check, "unchecked", f"Run {run['id']} was not stopped by a jar that doesn't exist.")
        return
    yield verdict(
        check,
        wait(lambda: may_run_again(fault_of(run, None, job), rerunnable=False), RECORD_AWAITED),
        "a run whose jar is refused is known never to have begun, so that it can start again as written.",
        f"A job that can't fetch the plugin would fail once. See run {run['id']}, or set safety_net: false.",
    )


def _rescue_verdict(run: runs.JobRun) -> CheckResult:
    profile, claim = read_run_logs(run).profile, "a run that runs out of heap is rescued on a larger pod."
    fault, off = fault_of(run, profile, runs.job_of(run)), profile and profile.reported("off")
    if fault:
        why = (
            "The plugin could not be loaded"
            if fault == "plugin"
            else "The role could not download from the stack's agent bucket"
        )
    elif not profile:
        return CheckResult(
            _RESCUE, "unchecked", f"Run {run['id']} left no event log, which alone shows a rescue."
        )
    elif off:
        why = f"The plugin switched itself off, because {why_off(off.fact('cause') or '')}"
    else:
        why = "The rescue did not work" if profile.reports else "The plugin never reported"
    rescued = profile and profile.reported("rescued") and any(each.enlarged for each in profile.executors)
    fix = f"{why}. See run {run['id']}, and set safety_net: false until this check passes."
    return verdict(_RESCUE, rescued and run["state"] == "COMPLETED", claim, fix)


def _names(statements: list[dict[str, Any]], effect: str, action: str, role: str) -> bool:
    """S3 gives a list of one as a bare value."""

    def listed(value: Any) -> list[Any]:
        return value if isinstance(value, list) else [value]

    return any(
        each["Effect"] == effect
        and action in listed(each.get("Action"))
        and isinstance(each.get("Principal"), dict)
        and role in listed(each["Principal"].get("AWS"))
        for each in statements
    )
