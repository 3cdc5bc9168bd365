"""The third step: start an attempt's run. Safe to repeat at any point."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from rightsizer.aws.emr import runs
from rightsizer.aws.step_functions import wake
from rightsizer.aws.store.attempts import Attempt, Plan, attempt_record
from rightsizer.aws.store.claims import claim_record
from rightsizer.aws.store.probes import release_probe
from rightsizer.aws.store.requests import thaw
from rightsizer.execution.pager import alert_as_written
from rightsizer.execution.ticket import Ending, Ticket, ending_of

# EMR doesn't say how long it remembers a client token. Past this, look for the run before starting one.
_TOKEN_TRUSTED = timedelta(minutes=10)


def launch(ticket: Ticket, task_token: str, now: datetime) -> None:
    record = attempt_record(ticket.token)
    earlier = record.read() or _attempt_as_written(ticket, now)

    def note_launch(known: Attempt | None) -> Attempt:
        known = known or earlier
        if known.launched_at and known.launched_at > now:  # a redrive's Launch has overtaken this one
            return known
        return replace(known, task_token=task_token, launched_at=now, open=True)

    # The token is stored before the run starts and the run is checked after, so no ending slips between.
    attempt = record.revise(note_launch)
    if not attempt.run_id and not attempt.rejection:
        try:
            attempt = record.change(run_id=_run_of(earlier, now))
        except runs.Rejected as rejection:
            attempt = record.change(rejection=str(rejection))
    if attempt.run_id:
        run = runs.describe(attempt.cluster, attempt.run_id)
        if run["state"] in runs.ENDED:
            wake(task_token, ending_of(run))
    else:
        release_probe(attempt.job, attempt.token)
        wake(
            task_token, Ending(state="REJECTED", at=now, details=attempt.rejection or "", never_started=True)
        )
        record.change(open=False)


def _attempt_as_written(ticket: Ticket, now: datetime) -> Attempt:
    """It needs nothing from sizing, so it can't fail with it."""
    claim = claim_record(ticket.job, ticket.trigger).require()
    why = "the changed request would not start" if ticket.as_written else "planning failed"
    plan = Plan(context=claim.context, notes=[f"It ran as written, because {why}."])
    attempt = attempt_record(ticket.token).create(
        ticket.new_attempt(claim, thaw(claim.request_uri), plan, now)
    )
    if attempt.plan == plan and not ticket.as_written:
        alert_as_written(ticket.job, "Planning failed", f"The cause is in {claim.execution}.", now)
    return attempt


def _run_of(attempt: Attempt, now: datetime) -> str:
    request = thaw(attempt.request_uri)

    def started_before() -> str | None:
        run = runs.find(attempt.cluster, attempt.token, attempt.created_at, request.get("name"))
        return run["id"] if run else None

    maybe_forgotten = attempt.launched_at and now - attempt.created_at > _TOKEN_TRUSTED
    try:
        return (maybe_forgotten and started_before()) or runs.start(request, attempt.token)
    except runs.Rejected:
        # An earlier call may have started the run and lost its reply. A refusal now says nothing of that.
        if run_id := started_before():
            return run_id
        raise
