"""One flow's tick, every minute."""

from aws_lambda_powertools.metrics import MetricUnit, single_metric

from rightsizer import clock
from rightsizer.aws import deployment
from rightsizer.aws.capacity.tick import tick, tick_metric
from rightsizer.errors import WorkFailed
from rightsizer_functions.invocation import Event, LambdaContext, logged, logger


@logged
def handler(event: Event, context: LambdaContext) -> None:
    name, config = event["flow"], deployment.current().config
    entries = tick(name, config.flows[name], clock.now())
    for entry in entries:
        logger.info(entry.reason, flow=name, layer=entry.layer, action=entry.action, units=entry.after)
        demand = entry.readings[-1].demand if entry.readings else None
        for title, value in (("Units", entry.after), ("Demand", demand)):
            if value is not None:
                metric = tick_metric(config.name, name, entry.layer, title)
                with single_metric(title, MetricUnit.Count, value, namespace=metric.namespace) as point:
                    point.add_dimension(*metric.dimensions[0])
    if failed := [entry.layer for entry in entries if entry.action == "failed"]:
        raise WorkFailed(f"The flow {name} could not size {', '.join(failed)}.")
