"""The Record state."""

import msgspec

from rightsizer import clock
from rightsizer.aws.store.attempts import attempt_record
from rightsizer.execution.notify import notify
from rightsizer.execution.record import record_run
from rightsizer.execution.ticket import Ticket
from rightsizer_functions.invocation import Event, LambdaContext, logged, logger
from rightsizer_functions.run_metrics import emit


class LogPending(Exception):
    """The run is recorded, but its log may still arrive. The state machine tries again by this name."""


@logged
def handler(event: Event, context: LambdaContext) -> None:
    ticket = msgspec.convert(event, Ticket)
    logger.info("Recording", job=ticket.job, trigger=ticket.trigger, attempt=ticket.attempt)
    if run_id := event["ending"]["run_id"]:
        attempt = attempt_record(ticket.token)
        cluster = attempt.require().cluster
        recording = record_run(cluster, run_id, clock.now())
        emit(recording)
        notify(recording, cluster, clock.now())
        if recording.log_pending:
            raise LogPending(run_id)
        attempt.change(open=False, run_id=run_id)
