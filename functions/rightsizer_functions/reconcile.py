"""The scheduled sweep behind both kinds of event."""

from aws_lambda_powertools.utilities.typing import LambdaContext

from rightsizer import clock
from rightsizer.execution.reconcile import reconcile
from rightsizer_functions.invocation import Event, logged


@logged
def handler(event: Event, context: LambdaContext) -> None:
    reconcile(clock.now())
