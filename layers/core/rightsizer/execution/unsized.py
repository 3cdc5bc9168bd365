"""An attempt that runs the user's request. It needs nothing from sizing, so it can't fail with it."""

from datetime import datetime

from rightsizer.alerts import alert
from rightsizer.emr.request import JobRequest
from rightsizer.execution.ticket import Ticket
from rightsizer.s3.requests import thaw
from rightsizer.store.attempts import Attempt, Plan, attempt_record
from rightsizer.store.claims import Claim, claim_record


def new_attempt(ticket: Ticket, claim: Claim, request: JobRequest, plan: Plan, now: datetime) -> Attempt:
    return Attempt(
        token=ticket.token,
        job=ticket.job,
        trigger=ticket.trigger,
        number=ticket.attempt,
        execution=claim.execution,
        created_at=now,
        cluster=request["virtualClusterId"],
        request_uri=claim.request_uri,
        plan=plan,
    )


def fall_back(ticket: Ticket, now: datetime) -> Attempt:
    claim = claim_record(ticket.job, ticket.trigger).require()
    why = "EMR would not run the changed request" if ticket.as_written else "planning failed"
    plan = Plan(occasion=claim.occasion, notes=[f"It ran as written, because {why}."])
    attempt = attempt_record(ticket.token).create(
        new_attempt(ticket, claim, thaw(claim.request_uri), plan, now)
    )
    if attempt.plan == plan and not ticket.as_written:
        alert(f"{ticket.job} runs as written", f"Planning failed. The cause is in {claim.execution}.")
    return attempt
