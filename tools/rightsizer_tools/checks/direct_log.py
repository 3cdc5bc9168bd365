"""The smoke test's run with the persistent UI off. What it shows decides how such jobs get their logs."""

import uuid
from collections.abc import Iterator

from rightsizer.aws import deployment
from rightsizer.aws.emr import runs
from rightsizer.aws.emr.direct_logs import proof_record, with_direct_log
from rightsizer.aws.emr.log_settings import with_logs
from rightsizer.aws.emr.run_logs import read_run_logs
from rightsizer.aws.store.jobs import run_record
from rightsizer.spark.job_request import JobRequest
from rightsizer_tools.checks.finding import CheckResult
from rightsizer_tools.checks.tiny_run import RECORD_AWAITED, Wait, run_to_end

CHECK = "smoke: direct log"


def direct_log_findings(request: JobRequest, wait: Wait) -> Iterator[CheckResult]:
    prefix = f"{deployment.current().logs_uri(request['executionRoleArn'])}/{uuid.uuid4().hex}"
    request = with_logs(with_direct_log(request, prefix), prefix)
    request["configurationOverrides"]["monitoringConfiguration"]["persistentAppUI"] = "DISABLED"
    run = run_to_end(request, wait)
    wait(run_record(runs.job_of(run), run["id"]).read, RECORD_AWAITED)  # so that it can be cleared away
    profile = read_run_logs(run).profile
    proven = bool(run["state"] == "COMPLETED" and profile and profile.whole)
    proof_record(request).revise(lambda _: proven)
    claim = "with persistentAppUI: DISABLED, the driver writes its event log to the stack's bucket."
    if proven:
        yield CheckResult(CHECK, "ok", claim)
    else:  # No job is harmed, and most have the persistent UI.
        fix = f"Such jobs are not sized. See run {run['id']}, or set spark.eventLog.dir in them yourself."
        yield CheckResult(CHECK, "warning", f"Not so: {claim}", fix)
