"""The target of the state machine's own status events. It cancels a stopped execution's run."""

from aws_lambda_powertools.utilities.typing import LambdaContext

from rightsizer import clock
from rightsizer.execution.reconcile import execution_ended
from rightsizer_functions.invocation import Event, logged, logger


@logged
def handler(event: Event, context: LambdaContext) -> None:
    detail = event["detail"]
    logger.info("Execution ended", execution=detail["executionArn"], status=detail["status"])
    execution_ended(detail["executionArn"], clock.now())
