"""The Plan state."""

import msgspec

from rightsizer import clock
from rightsizer.execution.plan import plan
from rightsizer.execution.ticket import Ticket
from rightsizer_functions.invocation import Event, LambdaContext, logged, logger


@logged
def handler(event: Event, context: LambdaContext) -> None:
    ticket = msgspec.convert(event, Ticket)
    logger.info("Planning", job=ticket.job, trigger=ticket.trigger, attempt=ticket.attempt)
    plan(ticket, clock.now())
