"""The Claim state."""

from datetime import datetime
from typing import Any

import msgspec

from rightsizer import clock
from rightsizer.execution.claim import claim
from rightsizer.execution.order import parse_order
from rightsizer_functions.invocation import Event, LambdaContext, logged, logger


@logged
def handler(event: Event, context: LambdaContext) -> Any:
    started = datetime.fromisoformat(event["started"])
    ticket = claim(parse_order(event["order"]), event["execution"], started, clock.now())
    logger.info("Claimed", job=ticket.job, trigger=ticket.trigger, next=ticket.next, wait_s=ticket.wait_s)
    return msgspec.to_builtins(ticket)
