"""The target of the state machine's own status events. It cancels a stopped execution's run."""

from rightsizer import clock
from rightsizer.execution.reconcile import execution_ended
from rightsizer_functions.invocation import Event, LambdaContext, logged, logger


@logged
def handler(event: Event, context: LambdaContext) -> None:
    detail = event["detail"]
    logger.info("Execution ended", execution=detail["executionArn"], status=detail["status"])
    execution_ended(detail["executionArn"], clock.now())
