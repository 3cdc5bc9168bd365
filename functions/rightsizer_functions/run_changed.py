"""The target of EMR's state-change events."""

from rightsizer.execution.run_events import run_changed
from rightsizer_functions.invocation import Event, LambdaContext, logged, logger


@logged
def handler(event: Event, context: LambdaContext) -> None:
    detail = event["detail"]
    logger.info("Run changed", run_id=detail["id"], state=detail["state"])
    run_changed(detail["virtualClusterId"], detail["id"])
