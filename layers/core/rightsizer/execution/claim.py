"""The first step: make the trigger this execution's own, and wait for its turn."""

from datetime import datetime, timedelta
from itertools import dropwhile
from typing import Any

from msgspec.structs import replace

from rightsizer.aws import deployment
from rightsizer.aws.step_functions import describe_execution
from rightsizer.aws.store.attempts import open_attempts
from rightsizer.aws.store.claims import Claim, claim_record, line_record
from rightsizer.aws.store.jobs import runs_of
from rightsizer.aws.store.pacing import seconds_until_turn
from rightsizer.aws.store.requests import freeze
from rightsizer.config.model import Config
from rightsizer.execution.order import Order
from rightsizer.execution.ticket import JobFailed, Ticket

MAX_WAITING = 200
_RUNS_SEARCHED = 100
# Longer than DescribeExecution trails a start, and than a Launch outlives a stop.
_SETTLING = timedelta(minutes=3)


def claim(order: Order, execution: str, started: datetime, now: datetime) -> Ticket:
    config = deployment.current().config
    name = order.job_in(config)
    ticket = Ticket(job=name, trigger=order.trigger_or(execution.rpartition(":")[2]))
    if not order.is_due():
        return replace(ticket, next="succeed")
    record = claim_record(ticket.job, ticket.trigger)
    owner = record.read() or record.create(_new_claim(order, name, config, execution, started))
    # The pause grows with the wait, so that no wait fills the execution's history.
    again = replace(ticket, next="claim", wait_s=max(20, int((now - started).total_seconds() / 50)))
    if owner.execution != execution:
        return _follow(owner, again, now)
    if order.scheduled_time and not config.job(name).allow_overlap and not _has_turn(name, execution, now):
        return again
    return replace(ticket, wait_s=seconds_until_turn(now))


def _new_claim(order: Order, name: str, config: Config, execution: str, started: datetime) -> Claim:
    context = order.context(config.job(name).timezone, started)
    request_uri = freeze(order.request_for(config, context.logical_date))
    return Claim(execution=execution, claimed_at=started, request_uri=request_uri, context=context)


def _follow(owner: Claim, again: Ticket, now: datetime) -> Ticket:
    """A duplicate starts nothing, and ends as the execution that it duplicates."""
    status = _described(owner.execution, owner.claimed_at, now)["status"]
    if status in ("RUNNING", "PENDING_REDRIVE"):
        return again
    if status == "SUCCEEDED" or (status == "EXPIRED" and _recorded_as_succeeded(again)):
        return replace(again, next="succeed", wait_s=0, duplicate_of=owner.execution)
    raise JobFailed(f"This trigger already ran, in {owner.execution}, which ended {status}.")


def _recorded_as_succeeded(ticket: Ticket) -> bool:
    runs = runs_of(ticket.job, _RUNS_SEARCHED)
    return any(each.trigger == ticket.trigger and each.run.outcome == "succeeded" for each in runs)


def _has_turn(job: str, execution: str, now: datetime) -> bool:
    def edit(line: dict[str, datetime] | None) -> dict[str, datetime]:
        waiting = dict(
            dropwhile(lambda each: each[0] != execution and _is_over(*each, now), (line or {}).items())
        )
        if execution not in waiting and len(waiting) > MAX_WAITING:
            raise JobFailed(
                f"{MAX_WAITING} scheduled runs of {job} are waiting for {next(iter(waiting))} already."
            )
        waiting.setdefault(execution, now)
        return waiting

    return next(iter(line_record(job).revise(edit))) == execution


def _is_over(execution: str, seen_at: datetime, now: datetime) -> bool:
    found = _described(execution, seen_at, now)
    if found["status"] == "SUCCEEDED" or found.get("error") == JobFailed.__name__:
        return True
    if found["status"] == "RUNNING" or ("stopDate" in found and now - found["stopDate"] < _SETTLING):
        return False
    return not any(open_attempts(execution))  # it was cut short, and its run may go on


def _described(execution: str, seen_at: datetime, now: datetime) -> dict[str, Any]:
    found = describe_execution(execution)
    return {"status": "RUNNING"} if found["status"] == "EXPIRED" and now - seen_at < _SETTLING else found
