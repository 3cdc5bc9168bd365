"""Sizing for runs that your own scheduler starts. It needs only boto3."""

import json
import logging
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import ClientError, ParamValidationError

from rightsizer.aws.clients import error_code
from rightsizer.aws.emr.refusals import REFUSALS, error_in_own_words
from rightsizer.aws.emr.runs import JobRun, never_started
from rightsizer.errors import WorkFailed
from rightsizer.spark.job_request import JobRequest

TIMEOUT_S = 15.0
"""Long enough for the function's cold start."""


@dataclass(frozen=True, kw_only=True)
class Advice:
    request: JobRequest = field(repr=False)
    """What to start. Its client token ties the run to the decision."""
    original: JobRequest = field(repr=False)
    """The caller's own request, under the same token."""
    reasons: list[str]
    job: str | None = None
    """None, as are the fields below, if the stack gave no answer."""
    requested_size: str | None = None
    applied_size: str | None = None
    undo: str | None = None

    @property
    def changed(self) -> bool:
        return self.request != self.original


@dataclass(frozen=True)
class Client:
    stack: str = "rightsizer"
    timeout_s: float = TIMEOUT_S
    connect: Callable[..., Any] = boto3.client
    """Makes a boto3 client, as a session's `client` method does."""
    log: logging.Logger = field(default_factory=lambda: logging.getLogger(__name__))

    def start_job_run(self, request: JobRequest, **context: Any) -> dict[str, Any]:
        """EMR's StartJobRun, sized. It takes the keywords of `advise`, and returns EMR's reply."""
        advice = self.advise(request, **context)
        return self.start(advice, self.connect("emr-containers").start_job_run)[0]

    def advise(
        self,
        request: JobRequest,
        *,
        job: str | None = None,
        task: str | None = None,
        logical_date: datetime | str | None = None,
        retry: bool = False,
        backfill: bool | None = None,
        input_bytes: int | str | None = None,
        input_rows: int | str | None = None,
    ) -> Advice:
        """Starts nothing, and never raises: on any error or time-out, the advice is the request itself."""
        original = {"clientToken": str(uuid.uuid4()), **request}
        order = {
            "request": original,
            "job": job,
            "task": task,
            "logical_date": logical_date and str(logical_date),
            "retry": retry,
            "backfill": backfill,
            "input_bytes": input_bytes,
            "input_rows": input_rows,
        }
        try:
            reply = self._ask({key: value for key, value in order.items() if value is not None})
            known = ("request", "reasons", "job", "requested_size", "applied_size", "undo")
            advice = Advice(original=original, **{key: reply[key] for key in known})
        except Exception as error:  # Whatever it is, it must not cost the run.
            reason = f"Rightsizer gave no size, so the request runs as written. {_in_own_words(error)}"
            self.log.warning("%s", reason)
            return Advice(request=original, original=original, reasons=[reason])
        for line in (
            f"Rightsizer job: {advice.job}",
            f"Requested size: {advice.requested_size or 'not known'}",
            f"Applied size: {advice.applied_size or 'as requested'}",
            f"Reason: {' '.join(advice.reasons)}",
            f"To run it as written: {advice.undo}",
        ):
            self.log.info("%s", line)
        return advice

    def start(
        self, advice: Advice, start_job_run: Callable[..., dict[str, Any]]
    ) -> tuple[dict[str, Any], bool]:
        """Gives EMR's reply, and whether what it started differs from the caller's own request."""
        if advice.changed:
            try:
                return start_job_run(**advice.request), True
            except (ClientError, ParamValidationError) as error:
                if isinstance(error, ClientError) and error_code(error) not in REFUSALS:
                    raise
                self.log.warning(
                    "EMR rejected the sized request, so the request runs as written. %s",
                    _in_own_words(error),
                )
        return start_job_run(**advice.original), False

    def should_run_as_written(self, run: JobRun) -> bool:
        """Whether a changed request failed in a way that makes it right to start your own, under a new token.

        `run` is DescribeJobRun's `jobRun`. Never raises: where the stack can't say, the answer is no.
        """
        if never_started(run):
            return True
        if run["state"] != "FAILED":
            return False
        try:
            failed = {key: run[key] for key in ("virtualClusterId", "id")}
            return bool(self._ask({"failed_run": failed})["run_as_written"])
        except Exception as error:
            self.log.warning("Rightsizer could not say why the run failed. %s", _in_own_words(error))
            return False

    def _ask(self, order: dict[str, Any]) -> Any:
        once = Config(
            connect_timeout=min(5, self.timeout_s),
            read_timeout=self.timeout_s,
            retries={"total_max_attempts": 1},
        )
        response = self.connect("lambda", config=once).invoke(
            FunctionName=f"{self.stack}-advise", Payload=json.dumps(order)
        )
        reply = json.load(response["Payload"])
        if "FunctionError" in response:
            kind = reply.get("errorType")
            raise WorkFailed(
                reply["errorMessage"]
                if kind == "BadInput"
                else f"Its function failed with {kind}. See its log."
            )
        return reply


def _in_own_words(error: Exception) -> str:
    """Any error but our own can quote the request, and so its secrets."""
    if isinstance(error, ClientError):
        return error_in_own_words(error)
    return str(error)[:1000] if isinstance(error, WorkFailed) else f"The error was {type(error).__name__}."
