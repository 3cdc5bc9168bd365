"""The Launch state, which then waits for its task token."""

import msgspec

from rightsizer import clock
from rightsizer.execution.launch import launch
from rightsizer.execution.ticket import Ticket
from rightsizer_functions.invocation import Event, LambdaContext, logged, logger


@logged
def handler(event: Event, context: LambdaContext) -> None:
    ticket = msgspec.convert(event["ticket"], Ticket)
    logger.info("Launching", job=ticket.job, trigger=ticket.trigger, attempt=ticket.attempt)
    launch(ticket, event["task_token"], clock.now())
