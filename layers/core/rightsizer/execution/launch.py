"""Starting an attempt's run. Safe to repeat at any point."""

from datetime import datetime

from rightsizer.emr import runs
from rightsizer.execution.state_machine import wake
from rightsizer.execution.ticket import Ending, Ticket, ending_of
from rightsizer.execution.unsized import fall_back
from rightsizer.s3.requests import thaw
from rightsizer.store.attempts import Attempt, attempt_record
from rightsizer.store.probes import release_probe

# EMR doesn't say how long it remembers a client token. Past this, look for the run before starting one.
_TOKEN_TRUSTED_S = 600


def launch(ticket: Ticket, task_token: str, now: datetime) -> None:
    record = attempt_record(ticket.token)
    earlier = record.read() or fall_back(ticket, now)
    # The token is stored before the run starts and the run is checked after, so no ending slips between.
    attempt = record.change(task_token=task_token, launched_at=now, open=True)
    if not attempt.run_id and not attempt.rejection:
        try:
            attempt = record.change(
                run_id=_forgotten_run(earlier, now) or runs.start(thaw(attempt.request_uri), attempt.token)
            )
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


def _forgotten_run(attempt: Attempt, now: datetime) -> str | None:
    if not attempt.launched_at or (now - attempt.created_at).total_seconds() < _TOKEN_TRUSTED_S:
        return None
    run = runs.find(attempt.cluster, attempt.token, attempt.created_at)
    return run["id"] if run else None
