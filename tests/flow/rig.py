"""One template for every test: the demo's flow with a Spark job in it, and a flow of the other services."""

import json
from functools import cache
from pathlib import Path

from rightsizer.aws.capacity.records import recent_entries
from rightsizer.aws.store.controls import Controls, controls_record
from rightsizer.config.loading import parse_config
from rightsizer_tools.demo.clickstream import FLOW, ClickStream
from rightsizer_tools.local.cloudformation import synthesise
from tests.stack.rig import CLUSTER, ROLE, TEMPLATES, request

SPARK = {
    "service": "spark",
    "resource": "orders",
    "min": 1,
    "max": 3,
    "price": 0.2,
    "duty": "10%",
    "window": "10m",
}
FLOWS = {
    "clicks": FLOW | {"layers": FLOW["layers"] | {"job": SPARK}},
    "others": {
        "layers": {
            "group": {"service": "autoscaling", "resource": "storm", "min": 1, "max": 9},
            "flink": {"service": "flink", "resource": "sessions", "min": 1, "max": 32},
            "index": {
                "service": "dynamodb",
                "resource": "users",
                "index": "by-mail",
                "capacity": "read",
                "min": 1,
                "max": 500,
            },
        }
    },
}


def config(active="clicks", mode="apply", **changes):
    flows = {
        name: flow
        | {"mode": mode if name == active else "off"}
        | {"layers": {key: layer | changes.get(key, {}) for key, layer in flow["layers"].items()}}
        for name, flow in FLOWS.items()
    }
    jobs = {"orders": {"request": request()}}
    return parse_config(
        {"virtual_clusters": [CLUSTER], "execution_roles": [ROLE], "jobs": jobs, "flows": flows}
    )


@cache
def assembly():
    return synthesise(config(), TEMPLATES)


def click_stream(stack, traffic):
    return ClickStream(stack.capacity.cloudwatch, stack.timeline, traffic)


def publish_writes(stack, days, per_second):
    """By the minute, up to now. The stack starts on a Monday, so the history always reaches Friday."""
    now = int(stack.timeline.now().timestamp())
    for minute, at in enumerate(range(now - max(days, 3) * 86400, now, 60)):
        table = (at, "AWS/DynamoDB", {"TableName": "counts"})
        stack.capacity.cloudwatch.publish(*table, "ConsumedWriteCapacityUnits", Sum=60 * per_second(minute))


def minutes(stack, count):
    stack.timeline.advance(60 * count)


def invoke(stack, module):
    event = json.loads((Path(__file__).parents[2] / f"events/{module}.json").read_text())
    return stack.lambdas.call(stack.lambdas.name_of(module), event)


def control(flow="clicks", **fields):
    controls_record("flow", flow).revise(lambda _: Controls(scope="flow", name=flow, **fields))


def latest(layer, flow="clicks"):
    return recent_entries(flow, layer, 1)[0]
