"""The Record state."""

import msgspec
from aws_lambda_powertools.utilities.typing import LambdaContext

from rightsizer import clock
from rightsizer.execution.record import record_run
from rightsizer.execution.ticket import Ticket
from rightsizer.store.attempts import attempt_record
from rightsizer_functions.invocation import Event, logged, logger


@logged
def handler(event: Event, context: LambdaContext) -> None:
    ticket = msgspec.convert(event, Ticket)
    logger.info("Recording", job=ticket.job, trigger=ticket.trigger, attempt=ticket.attempt)
    record = attempt_record(ticket.token)
    if run_id := event["ending"]["run_id"]:
        record_run(record.require().cluster, run_id, clock.now())
        record.change(open=False, run_id=run_id)
