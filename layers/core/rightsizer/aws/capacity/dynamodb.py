"""The read or write capacity of a DynamoDB table, or of one of its global secondary indexes."""

from rightsizer.aws.capacity.actuator import MOST_THROTTLED, SEE_AUTOSCALERS, Grant, Metrics, other_autoscaler
from rightsizer.aws.capacity.cloudwatch import PERIOD_S, Metric
from rightsizer.aws.clients import client
from rightsizer.errors import WorkFailed
from rightsizer.flow.quotas import Resize
from rightsizer.flow.settings import Layer
from rightsizer.flow.state import MetricSample, Resource

_KEYS = {"read": "ReadCapacityUnits", "write": "WriteCapacityUnits"}


def metrics(layer: Layer) -> dict[str, Metric]:
    index = (("GlobalSecondaryIndexName", layer.index),) if layer.index else ()
    dimensions = (("TableName", layer.resource), *index)
    return {
        "consumed": Metric("AWS/DynamoDB", dimensions, f"Consumed{_KEYS[layer.capacity]}", "Sum"),
        "throttled": Metric("AWS/DynamoDB", dimensions, f"{layer.capacity.title()}ThrottleEvents", "Sum"),
    }


def samples(metrics: Metrics) -> list[MetricSample]:
    found = []
    for at, used in sorted(metrics["consumed"].items()):
        rejected = metrics["throttled"].get(at, 0)
        offered = (used + min(rejected, MOST_THROTTLED * used)) / PERIOD_S
        found.append(MetricSample(at, offered, throttled=rejected / max(used + rejected, 1)))
    return found


def describe(layer: Layer, metrics: Metrics) -> Resource:
    table = client("dynamodb").describe_table(TableName=layer.resource)["Table"]
    if table.get("BillingModeSummary", {}).get("BillingMode") == "PAY_PER_REQUEST":
        return Resource(units=0, untouchable="the table is on demand")
    indexes = {index["IndexName"]: index for index in table.get("GlobalSecondaryIndexes", [])}
    if layer.index and layer.index not in indexes:
        raise WorkFailed(f"The table {layer.resource} has no global secondary index {layer.index}.")
    target = indexes[layer.index] if layer.index else table
    throughput, key = target["ProvisionedThroughput"], _KEYS[layer.capacity]
    scope = "index" if layer.index else "table"
    path = f"table/{layer.resource}" + (f"/index/{layer.index}" if layer.index else "")
    last = throughput.get("LastDecreaseDateTime")
    return Resource(
        units=throughput[key],
        untouchable=other_autoscaler(path, f"dynamodb:{scope}:{key}"),
        updating=table["TableStatus"] != "ACTIVE" or target.get("IndexStatus", "ACTIVE") != "ACTIVE",
        # The service gives only their number and the time of the last, which is all the quota needs.
        decreases=[Resize(last.timestamp(), 1, 0)] * throughput["NumberOfDecreasesToday"] if last else [],
        context={name: throughput[name] for name in _KEYS.values()},
    )


def resize(layer: Layer, resource: Resource, units: int) -> None:
    change: dict[str, object] = {"ProvisionedThroughput": resource.context | {_KEYS[layer.capacity]: units}}
    if layer.index:
        change = {"GlobalSecondaryIndexUpdates": [{"Update": {"IndexName": layer.index, **change}}]}
    client("dynamodb").update_table(TableName=layer.resource, **change)


def grants(layer: Layer) -> list[Grant]:
    table = f"dynamodb:{{region}}:{{account}}:table/{layer.resource}"
    return [Grant(["dynamodb:DescribeTable", "dynamodb:UpdateTable"], table), SEE_AUTOSCALERS]
