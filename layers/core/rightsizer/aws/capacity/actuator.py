"""What each service's module provides, and the parts that they share."""

from typing import NamedTuple, Protocol

from rightsizer.aws.capacity.cloudwatch import Metric, Series
from rightsizer.aws.clients import client
from rightsizer.flow.settings import Layer
from rightsizer.flow.state import MetricSample, Resource

Metrics = dict[str, Series]
"""By the short names that a service's `metrics` gives them."""

MOST_THROTTLED = 3
"""Clients retry, so rejections overstate demand. They count for at most this many times what got in."""


class Grant(NamedTuple):
    actions: list[str]
    resource: str
    """An ARN from its service on, with {region} and {account}; or *, where IAM takes nothing else."""


class Actuator(Protocol):
    def metrics(self, layer: Layer) -> dict[str, Metric]: ...

    def samples(self, metrics: Metrics) -> list[MetricSample]: ...

    def describe(self, layer: Layer, metrics: Metrics) -> Resource: ...

    def resize(self, layer: Layer, resource: Resource, units: int) -> None: ...

    def grants(self, layer: Layer) -> list[Grant]: ...


SEE_AUTOSCALERS = Grant(["application-autoscaling:DescribeScalableTargets"], "*")


def cpu_samples(metrics: Metrics) -> list[MetricSample]:
    return [MetricSample(at, percent / 100) for at, percent in sorted(metrics["cpu"].items())]


def other_autoscaler(resource_id: str, dimension: str) -> str:
    targets = client("application-autoscaling").describe_scalable_targets(
        ServiceNamespace=dimension.partition(":")[0], ResourceIds=[resource_id], ScalableDimension=dimension
    )
    return "Application Auto Scaling manages it" if targets["ScalableTargets"] else ""
