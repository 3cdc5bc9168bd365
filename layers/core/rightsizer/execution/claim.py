"""The first step: make the trigger this execution's own, and wait for its turn."""

from datetime import datetime

from msgspec.structs import replace

from rightsizer import deployment
from rightsizer.config.model import Config
from rightsizer.execution.order import Order
from rightsizer.execution.state_machine import describe_execution
from rightsizer.execution.ticket import JobFailed, Ticket
from rightsizer.s3.requests import freeze
from rightsizer.store.claims import Claim, claim_record, line_record
from rightsizer.store.pacing import seconds_until_turn

MAX_WAITING = 200


def claim(order: Order, execution: str, started: datetime, now: datetime) -> Ticket:
    config = deployment.current().config
    name = order.job_in(config)
    ticket = Ticket(job=name, trigger=order.trigger_or(execution.rpartition(":")[2]))
    record = claim_record(ticket.job, ticket.trigger)
    owner = record.read() or record.create(_new_claim(order, name, config, execution, started))
    # The pause grows with the wait, so that no wait fills the execution's history.
    again = replace(ticket, next="claim", wait_s=max(20, int((now - started).total_seconds() / 50)))
    if owner.execution != execution:
        return _follow(owner.execution, again)
    if order.scheduled_time and not config.job(name).allow_overlap and not _has_turn(name, execution):
        return again
    return replace(ticket, wait_s=seconds_until_turn(now))


def _new_claim(order: Order, name: str, config: Config, execution: str, started: datetime) -> Claim:
    occasion = order.occasion(config.job(name).timezone, started)
    request_uri = freeze(order.request_for(config, occasion.logical_date), execution)
    return Claim(execution=execution, claimed_at=started, request_uri=request_uri, occasion=occasion)


def _follow(owner: str, again: Ticket) -> Ticket:
    """A duplicate starts nothing, and ends as the execution that it duplicates."""
    status = describe_execution(owner)["status"]
    if status in ("RUNNING", "PENDING_REDRIVE"):
        return again
    if status == "SUCCEEDED":
        return replace(again, next="succeed", wait_s=0, duplicate_of=owner)
    raise JobFailed(f"This trigger already ran, in {owner}, which ended {status}.")


def _has_turn(job: str, execution: str) -> bool:
    def edit(line: list[str] | None) -> list[str]:
        line = list(line or [])
        while line and line[0] != execution and describe_execution(line[0])["status"] != "RUNNING":
            del line[0]
        if execution in line:
            return line
        if len(line) > MAX_WAITING:
            raise JobFailed(f"{MAX_WAITING} scheduled runs of {job} are waiting for {line[0]} already.")
        return [*line, execution]

    return line_record(job).revise(edit)[0] == execution
