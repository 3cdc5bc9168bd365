"""Runs on a schedule, to catch up on EMR and Step Functions events that were lost."""

from rightsizer import clock
from rightsizer.execution.reconcile import reconcile
from rightsizer_functions.invocation import Event, LambdaContext, logged


@logged
def handler(event: Event, context: LambdaContext) -> None:
    reconcile(clock.now())
