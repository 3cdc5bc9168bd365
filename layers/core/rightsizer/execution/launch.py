"""Starting an attempt's run. Safe to repeat at any point."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from rightsizer.emr import runs
from rightsizer.execution.state_machine import wake
from rightsizer.execution.ticket import Ending, Ticket, ending_of
from rightsizer.execution.unsized import fall_back
from rightsizer.s3.requests import thaw
from rightsizer.store.attempts import Attempt, attempt_record
from rightsizer.store.probes import release_probe

# EMR doesn't say how long it remembers a client token. Past this, look for the run before starting one.
_TOKEN_TRUSTED = timedelta(minutes=10)


def launch(ticket: Ticket, task_token: str, now: datetime) -> None:
    record = attempt_record(ticket.token)
    earlier = record.read() or fall_back(ticket, now)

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
