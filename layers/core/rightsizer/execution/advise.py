"""Sizing a run that another scheduler starts and owns."""

import uuid
from datetime import datetime

from msgspec import Struct

from rightsizer.aws import deployment
from rightsizer.aws.emr.runs import JOB_TAG
from rightsizer.aws.store.attempts import TOKEN_PREFIX, Attempt, attempt_record
from rightsizer.config.request_checks import limit_mistakes
from rightsizer.errors import BadInput
from rightsizer.execution.order import Order
from rightsizer.execution.plan import sized_request
from rightsizer.execution.task_job import job_of_task
from rightsizer.spark.job_request import JobRequest
from rightsizer.spark.size import describe, size_of


class AdviceReply(Struct, frozen=True, kw_only=True):
    job: str
    request: JobRequest
    """To be started as it is. Its client token ties the run to this decision."""
    requested_size: str | None
    applied_size: str | None
    reasons: list[str]
    undo: str
    """The command that makes the job run as written."""


def advise(order: Order, now: datetime) -> AdviceReply:
    config = deployment.current().config
    if order.request is None:
        raise BadInput("request: give the StartJobRun request to size")
    job = order.job_in(config)
    if order.task and not (order.job or order.request.get("tags", {}).get(JOB_TAG)):
        job = job_of_task(order.task, job, config)
    request = {"clientToken": str(uuid.uuid4()), **order.request_for(config, now)}
    token = request["clientToken"]
    if token.startswith(TOKEN_PREFIX):
        raise BadInput(f"request.clientToken: tokens that start with {TOKEN_PREFIX} are the stack's own")
    context = order.context(config.job(job).timezone, now)
    submitted, plan = sized_request(job, request, context, token, now, observed=True)
    if mistakes := limit_mistakes(submitted):
        raise BadInput(f"The sized request would pass a limit of EMR's: {mistakes[0]}")
    attempt = Attempt(
        token=token,
        job=job,
        trigger=order.trigger,
        created_at=now,
        cluster=request["virtualClusterId"],
        plan=plan,
        open=False,
    )
    # EMR answers a retry under the same token with the first try's run.
    attempt_record(token).revise(lambda first: first if first and order.retry else attempt)
    asked = describe(size_of(plan.request)) if plan.request else None
    return AdviceReply(
        job=job,
        request=submitted,
        requested_size=asked,
        applied_size=describe(plan.decision.size) if plan.decision and plan.decision.applied else asked,
        reasons=[
            *(plan.decision.reasons if plan.decision else []),
            *plan.notes,
            *filter(None, [plan.net.reason]),
        ],
        undo=deployment.current().command("pause", job),
    )
