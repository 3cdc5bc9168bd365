"""Fixing an attempt's exact request, once."""

from datetime import datetime

from msgspec.structs import replace

from rightsizer.execution.sized_request import sized_request
from rightsizer.execution.ticket import Ticket
from rightsizer.execution.unsized import new_attempt
from rightsizer.s3.requests import freeze, thaw
from rightsizer.store.attempts import attempt_record
from rightsizer.store.claims import claim_record
from rightsizer.store.probes import release_probe


def plan(ticket: Ticket, now: datetime) -> None:
    record = attempt_record(ticket.token)
    if ticket.as_written or record.read():
        return
    claim = claim_record(ticket.job, ticket.trigger).require()
    occasion = replace(claim.occasion, retry=claim.occasion.retry or ticket.attempt > 1)
    request, planned = sized_request(ticket.job, thaw(claim.request_uri), occasion, ticket.token, now)
    attempt = new_attempt(ticket, claim, request, planned, now)
    # If this step timed out, Launch has fixed the user's request already, and this one is dropped.
    first = record.create(replace(attempt, request_uri=freeze(request, ticket.token)))
    if first.plan.decision is None:
        release_probe(ticket.job, ticket.token)
