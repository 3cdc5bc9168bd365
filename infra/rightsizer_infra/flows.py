"""Flow control's functions, schedules and dashboards. A deployment without flows has none of them."""

from collections import defaultdict
from collections.abc import Iterable

import aws_cdk as cdk
from aws_cdk import aws_events as events
from aws_cdk import aws_events_targets as targets
from constructs import Construct

from rightsizer.aws.capacity.sensors import ACTUATORS, resizable
from rightsizer.aws.capacity.spark import tables_written
from rightsizer.config.model import Config
from rightsizer.flow.settings import Layer
from rightsizer_infra.alarms import Alarms
from rightsizer_infra.flow_dashboard import add_dashboard
from rightsizer_infra.functions import Functions
from rightsizer_infra.grants import Grant, Grants, allow


class Flows(Construct):
    def __init__(
        self, scope: Construct, config: Config, functions: Functions, may: Grants, alarms: Alarms
    ) -> None:
        super().__init__(scope, "Flows")
        layers = [layer for flow in config.flows.values() for layer in resizable(flow).values()]
        base = may.read_config + may.write_table
        # A tick must be over well before the resize log gives up on its resize.
        tick = functions.add("flow_tick", base + may.alert + _resizing(self, layers), timeout_s=50)
        tick.configure_async_invoke(retry_attempts=0, max_event_age=cdk.Duration.minutes(1))
        refit = functions.add("flow_refit", base, timeout_s=300)
        for name, flow in config.flows.items():
            own = Construct(self, name)
            for title, function, minutes in (("Tick", tick, 1), ("Refit", refit, 180)):
                target = targets.LambdaFunction(
                    function, event=events.RuleTargetInput.from_object({"flow": name})
                )
                events.Rule(
                    own, title, schedule=events.Schedule.rate(cdk.Duration.minutes(minutes)), targets=[target]
                )
            add_dashboard(own, config.name, name, flow)
        alarms.add("CannotTick", tick.metric_errors(), "A flow's layer is not being sized.", periods=3)


def spark_grant(scope: Construct, config: Config, may: Grants) -> Grant:
    """What planning a run needs, where a flow has a Spark job as a layer."""
    flows = [
        flow
        for flow in config.flows.values()
        if any(each.service == "spark" for each in flow.layers.values())
    ]
    tables = [layer for flow in flows for layer in tables_written(flow).values()]
    return may.alert + _resizing(scope, tables) if flows else []


def _resizing(scope: Construct, layers: Iterable[Layer]) -> Grant:
    """Granted in shadow mode too, since an operator can switch to `apply` without a deployment."""
    stack = cdk.Stack.of(scope)
    resources = defaultdict(set, {"cloudwatch:GetMetricData": {"*"}})
    for layer in layers:
        for actions, resource in ACTUATORS[layer.service].grants(layer):
            resources[" ".join(actions)].add(resource)

    def arn(resource: str) -> str:
        place = resource.format(region=stack.region, account=stack.account)
        return "*" if resource == "*" else f"arn:{stack.partition}:{place}"

    return [each for actions, names in resources.items() for each in allow(actions, map(arn, sorted(names)))]
