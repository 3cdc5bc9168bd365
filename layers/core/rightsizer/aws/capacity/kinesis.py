"""A Kinesis stream's shards."""

from rightsizer.aws.capacity.actuator import MOST_THROTTLED, Grant, Metrics
from rightsizer.aws.capacity.cloudwatch import PERIOD_S, Metric
from rightsizer.aws.clients import client
from rightsizer.flow.settings import Layer
from rightsizer.flow.state import MetricSample, Resource

# What a shard takes and gives in one period.
_RECORDS_IN, _BYTES_IN, _BYTES_OUT = 1000 * PERIOD_S, 10**6 * PERIOD_S, 2 * 10**6 * PERIOD_S
_METRICS = {
    "bytes": ("IncomingBytes", "Sum"),
    "records": ("IncomingRecords", "Sum"),
    "read": ("GetRecords.Bytes", "Sum"),
    "throttled": ("WriteProvisionedThroughputExceeded", "Sum"),
    "behind": ("GetRecords.IteratorAgeMilliseconds", "Maximum"),
}


def metrics(layer: Layer) -> dict[str, Metric]:
    return {
        key: Metric("AWS/Kinesis", (("StreamName", layer.resource),), *what) for key, what in _METRICS.items()
    }


def samples(metrics: Metrics) -> list[MetricSample]:
    found = []
    for at in sorted(metrics["bytes"].keys() & metrics["records"].keys()):
        value = {key: series.get(at, 0) for key, series in metrics.items()}
        accepted = max(value["bytes"] / _BYTES_IN, value["records"] / _RECORDS_IN)
        offered = accepted * (1 + min(value["throttled"] / max(value["records"], 1), MOST_THROTTLED))
        throttled = value["throttled"] / max(value["throttled"] + value["records"], 1)
        behind_s = value["behind"] / 1000 if at in metrics["behind"] else None
        found.append(MetricSample(at, max(offered, value["read"] / _BYTES_OUT), behind_s, throttled))
    return found


def describe(layer: Layer, metrics: Metrics) -> Resource:
    stream = client("kinesis").describe_stream_summary(StreamName=layer.resource)["StreamDescriptionSummary"]
    on_demand = stream.get("StreamModeDetails", {}).get("StreamMode") == "ON_DEMAND"
    return Resource(
        units=stream["OpenShardCount"],
        untouchable="the stream is on demand" if on_demand else "",
        updating=stream["StreamStatus"] != "ACTIVE",
    )


def resize(layer: Layer, resource: Resource, units: int) -> None:
    client("kinesis").update_shard_count(
        StreamName=layer.resource, TargetShardCount=units, ScalingType="UNIFORM_SCALING"
    )


def grants(layer: Layer) -> list[Grant]:
    actions = ["kinesis:DescribeStreamSummary", "kinesis:UpdateShardCount"]
    return [Grant(actions, f"kinesis:{{region}}:{{account}}:stream/{layer.resource}")]
