"""The Conclude state."""

from typing import Any

import msgspec

from rightsizer import clock
from rightsizer.execution.conclude import conclude
from rightsizer.execution.ticket import Ending, Ticket
from rightsizer_functions.invocation import Event, LambdaContext, logged, logger


@logged
def handler(event: Event, context: LambdaContext) -> Any:
    ticket = conclude(msgspec.convert(event, Ticket), msgspec.convert(event["ending"], Ending), clock.now())
    logger.info("Trying again", job=ticket.job, trigger=ticket.trigger, attempt=ticket.attempt)
    return msgspec.to_builtins(ticket)
