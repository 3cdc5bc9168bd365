"""Refits one flow's dependencies, on a schedule."""

from rightsizer import clock
from rightsizer.aws import deployment
from rightsizer.aws.capacity.refit import refit
from rightsizer_functions.invocation import Event, LambdaContext, logged, logger


@logged
def handler(event: Event, context: LambdaContext) -> None:
    name = event["flow"]
    for fit in refit(name, deployment.current().config.flows[name], clock.now()):
        logger.info(fit.reason, flow=name, layer=fit.layer, found=fit.found)
