"""EMR on EKS, standing in: its API, quota, events and log delivery, around an engine that does the work."""

import gzip
import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from rightsizer.aws.clients import client
from rightsizer.aws.emr.log_settings import EVENT_LOG_DIR, container_log_dir, event_log_dir, has_persistent_ui
from rightsizer.aws.emr.runs import ENDED, JobRun
from rightsizer.aws.emr.sidecars import SUBMITTER, SWITCHES, submitter_leaves_early
from rightsizer.aws.s3.objects import put_object, split
from rightsizer.config.request_checks import limit_mistakes
from rightsizer.spark.job_request import classification, properties_of
from rightsizer.spark.job_template import filled
from rightsizer_tools.local.calls import refuse
from rightsizer_tools.local.delivery import EventBus
from rightsizer_tools.local.timeline import Timeline

START_BURST, STARTS_PER_SECOND = 25, 1
_PAGE = 50
# EMR doesn't say how long it remembers a client token, so this is on the short side.
_TOKEN_KEPT = timedelta(minutes=15)


@dataclass(frozen=True)
class Result:
    succeeded: bool
    duration_s: float
    logs: dict[str, bytes] = field(default_factory=dict)
    """Event-log files, by their path under the log folder."""
    stderr: bytes = b""
    details: str = ""
    failure_reason: str = "USER_ERROR"
    log_delay_s: float = 0
    stdout: bytes = b""
    submitter: bytes = b""
    """What spark-submit printed, in the pod from which it watches the driver's."""


Engine = Callable[[JobRun], Result]


class Emr:
    def __init__(self, engine: Engine, bus: EventBus, timeline: Timeline) -> None:
        self.engine = engine
        self.runs: dict[str, JobRun] = {}
        self.results: dict[str, Result] = {}
        self.templates: dict[str, dict[str, Any]] = {}
        self._by_token: dict[str, JobRun] = {}
        self._bus, self._timeline = bus, timeline
        self._quota: tuple[float, datetime] = (START_BURST, timeline.now())

    def start_job_run(self, **request: Any) -> dict[str, str]:
        self._spend_quota()
        if mistakes := limit_mistakes(request):
            refuse("ValidationException", mistakes[0], "StartJobRun")
        if template := self.templates.get(request.get("jobTemplateId", "")):
            if request.get("jobTemplateParameters", {}).keys() - template.get("parameterConfiguration", {}):
                refuse("ValidationException", "The template does not declare a parameter", "StartJobRun")
            request = filled(request, template)
        token, now = request["clientToken"], self._timeline.now()
        run = self._by_token.get(token)
        if run is None or now - run["createdAt"] > _TOKEN_KEPT:
            run_id = "0000000" + hashlib.sha256(f"{token}{run and now}".encode()).hexdigest()[:12]
            run = request | {"id": run_id, "state": "PENDING", "createdAt": now}
            self.runs[run_id] = self._by_token[token] = run
            self._timeline.after(0, partial(self._begin, run))
        return {"id": run["id"], "virtualClusterId": request["virtualClusterId"]}

    def describe_job_run(self, virtualClusterId: str, id: str) -> dict[str, JobRun]:
        if self.runs.get(id, {}).get("virtualClusterId") != virtualClusterId:
            refuse("ResourceNotFoundException", f"Job run {id} doesn't exist", "DescribeJobRun")
        return {"jobRun": dict(self.runs[id])}

    def list_job_runs(self, virtualClusterId: str, nextToken: str = "0", **filters: Any) -> dict[str, Any]:
        found = [
            run
            for run in reversed(self.runs.values())
            if run["virtualClusterId"] == virtualClusterId
            and run["state"] in filters.get("states", [run["state"]])
            and run.get("name") == filters.get("name", run.get("name"))
            and run["createdAt"] >= filters.get("createdAfter", run["createdAt"])
        ]
        end = int(nextToken) + _PAGE
        page = {"jobRuns": [dict(run) for run in found[end - _PAGE : end]]}
        return page | ({"nextToken": str(end)} if end < len(found) else {})

    def cancel_job_run(self, virtualClusterId: str, id: str) -> dict[str, str]:
        if self.describe_job_run(virtualClusterId, id)["jobRun"]["state"] in ENDED:
            refuse("ValidationException", f"Job run {id} is not in a cancellable state", "CancelJobRun")
        self.runs[id]["state"] = "CANCEL_PENDING"
        self._timeline.after(5, partial(self._move, self.runs[id], "CANCELLED"))
        return {"id": id, "virtualClusterId": virtualClusterId}

    def create_job_template(self, name: str, jobTemplateData: dict[str, Any], **_: Any) -> dict[str, str]:
        template_id = hashlib.sha256(name.encode()).hexdigest()[:25]
        self.templates[template_id] = jobTemplateData
        return {"id": template_id}

    def describe_job_template(self, id: str) -> dict[str, Any]:
        if id not in self.templates:
            refuse("ResourceNotFoundException", f"Job template {id} doesn't exist", "DescribeJobTemplate")
        return {"jobTemplate": {"id": id, "jobTemplateData": self.templates[id]}}

    def delete_job_template(self, id: str) -> dict[str, str]:
        del self.templates[id]
        return {"id": id}

    def _spend_quota(self) -> None:
        left, since = self._quota
        left = min(START_BURST, left + (self._timeline.now() - since).total_seconds() * STARTS_PER_SECOND)
        if left < 1:
            refuse("ThrottlingException", "Rate exceeded", "StartJobRun")
        self._quota = (left - 1, self._timeline.now())

    def _begin(self, run: JobRun) -> None:
        if run["state"] == "PENDING":
            self._move(run, "RUNNING")
            result = self.results[run["id"]] = self.engine(run)
            self._timeline.after(result.duration_s, partial(self._finish, run, result))

    def _finish(self, run: JobRun, result: Result) -> None:
        if run["state"] != "RUNNING":
            return
        self._timeline.after(result.log_delay_s, partial(deliver_logs, run, result))
        run["stateDetails"] = result.details[:256]
        if not result.succeeded:
            run["failureReason"] = result.failure_reason
        self._move(run, "COMPLETED" if result.succeeded else "FAILED")

    def _move(self, run: JobRun, state: str) -> None:
        if run["state"] in ENDED:
            return
        run["state"] = state
        if state in ENDED:
            run["finishedAt"] = self._timeline.now()
        detail: dict[str, Any] = {
            key: run[key] for key in ("id", "name", "virtualClusterId", "state") if key in run
        }
        self._bus.put("aws.emr-containers", "EMR Job Run State Change", detail)


def driver_pod_name(run: JobRun) -> str:
    """Under a retry policy, each attempt's driver gets a random suffix. There is only one attempt here."""
    retried = run.get("retryPolicyConfiguration", {}).get("maxAttempts", 1) > 1
    return f"spark-{run['id']}-driver" + (f"-{run['id'][-5:]}" if retried else "")


def _log_is_delivered(run: JobRun) -> bool:
    """Unless Spark writes it to S3 itself, the persistent UI's sidecar does, which follows one text file."""
    own, default = properties_of(run), str(run.get("releaseLabel", "").startswith("emr-spark-"))
    formats = {own.get(f"spark.eventLog.{key}", default).lower() for key in ("compress", "rolling.enabled")}
    return EVENT_LOG_DIR in own or (has_persistent_ui(run) and "true" not in formats)


def deliver_logs(run: JobRun, result: Result) -> None:
    files: dict[str, bytes] = {}
    if (folder := event_log_dir(run)) and _log_is_delivered(run):
        files |= {f"{folder}/{name}": body for name, body in result.logs.items()}
    if folder := container_log_dir(run):
        folder += f"/{run['virtualClusterId']}/jobs/{run['id']}"
        pod = f"containers/spark-{run['id']}/{driver_pod_name(run)}"
        streams = {f"{pod}/stdout": result.stdout, f"{pod}/stderr": result.stderr}
        # A submitter that leaves early is taken to keep its log only if it never got as far as a driver.
        left = submitter_leaves_early(run) and (result.logs or result.stderr or result.stdout)
        if not left and classification(run, SUBMITTER).get(SWITCHES[SUBMITTER]) != "DISABLED":
            streams[f"control-logs/{run['id']}-{run['id'][-5:]}/stderr"] = result.submitter
        files |= {f"{folder}/{name}.gz": gzip.compress(text) for name, text in streams.items() if text}
    for uri, body in files.items():
        if uri.startswith(("s3://", "s3a://")):
            upload(uri, body)


def upload(uri: str, body: bytes) -> None:
    """Makes the bucket too, which in the user's account exists already."""
    client("s3").create_bucket(Bucket=split(uri)[0])
    put_object(uri, body)
