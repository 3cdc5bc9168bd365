"""Starting, finding and cancelling job runs."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from botocore.exceptions import ClientError, ParamValidationError

from rightsizer.aws.clients import client, error_code
from rightsizer.aws.emr.refusals import REFUSALS, error_in_own_words, is_queue_full
from rightsizer.config.request_shape import with_numbers
from rightsizer.eventlog.job_key import job_key
from rightsizer.spark.job_request import JobRequest

JobRun = dict[str, Any]
"""As DescribeJobRun returns it."""

ENDED = ("COMPLETED", "FAILED", "CANCELLED")
ACTIVE = ("PENDING", "SUBMITTED", "RUNNING", "CANCEL_PENDING")
JOB_TAG = "rightsizer:job"
_NO_POD = re.compile(r"timed out before (spark driver|job controller) pod started", re.IGNORECASE)


class Rejected(Exception):
    """EMR started nothing, and would refuse the same request again."""


def start(request: JobRequest, client_token: str) -> str:
    request = with_numbers(request) | {"clientToken": client_token}
    try:
        return str(client("emr-containers").start_job_run(**request)["id"])
    except ParamValidationError:
        raise Rejected("the request does not fit StartJobRun") from None
    except ClientError as error:
        message = error_in_own_words(error)
        if error_code(error) in REFUSALS and not is_queue_full(error):
            raise Rejected(message) from None
        raise ClientError({"Error": {"Code": error_code(error), "Message": message}}, "StartJobRun") from None


def describe(cluster: str, run_id: str) -> JobRun:
    run: JobRun = client("emr-containers").describe_job_run(virtualClusterId=cluster, id=run_id)["jobRun"]
    return run


def listed(cluster: str, **filters: Any) -> Iterator[JobRun]:
    pages = client("emr-containers").get_paginator("list_job_runs")
    for page in pages.paginate(virtualClusterId=cluster, **filters):
        yield from page.get("jobRuns", [])


def find(cluster: str, client_token: str, since: datetime, name: str | None = None) -> JobRun | None:
    """The run of a launch that died before it could note the id. `name` shortens the search."""
    runs = listed(cluster, createdAfter=since - timedelta(minutes=1), **({"name": name} if name else {}))
    try:
        return next((run for run in runs if run.get("clientToken") == client_token), None)
    except ClientError as error:
        if error_code(error) not in ("ValidationException", "ResourceNotFoundException"):
            raise
        return None  # there is no such cluster, or no run can have that name


def cancel(run: JobRun) -> None:
    try:
        client("emr-containers").cancel_job_run(virtualClusterId=run["virtualClusterId"], id=run["id"])
    except ClientError as error:
        if error_code(error) != "ValidationException":  # it has ended meanwhile
            raise


def job_of(request: JobRequest) -> str:
    """The job of a run or request that no configured name claims."""
    return str(request.get("tags", {}).get(JOB_TAG) or job_key(request.get("name", "")))


def ended_at(run: JobRun) -> datetime:
    """The model does not promise `finishedAt`."""
    time: datetime = run.get("finishedAt") or run["createdAt"]
    return time


def never_started(run: JobRun) -> bool:
    """Whether EMR's own words prove that none of the user's code ran."""
    if run["state"] != "FAILED" or run.get("retryPolicyExecution", {}).get("currentAttemptCount", 1) > 1:
        return False
    waited = _NO_POD.search(run.get("stateDetails", ""))
    return run.get("failureReason") == "VALIDATION_ERROR" or waited is not None


def ending_in_own_words(run: JobRun) -> str:
    """`stateDetails` can quote the request and the job's errors, and so their secrets. None of it is kept."""
    if run["state"] == "COMPLETED":
        return ""
    reason = f"EMR gives the reason {run['failureReason']}. " if run.get("failureReason") else ""
    waited = "No pod started in time. " if _NO_POD.search(run.get("stateDetails", "")) else ""
    command = (
        f"aws emr-containers describe-job-run --virtual-cluster-id {run['virtualClusterId']} --id {run['id']}"
    )
    return f"{reason}{waited}For EMR's own words, run `{command}`."
