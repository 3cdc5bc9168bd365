"""A flow's readings, across its services."""

from collections import ChainMap
from datetime import datetime, timedelta

import numpy as np

from rightsizer.aws.capacity import autoscaling, dynamodb, ecs, flink, kinesis
from rightsizer.aws.capacity.actuator import Actuator, Metrics
from rightsizer.aws.capacity.cloudwatch import MINUTES_KEPT_S, OLDER_PERIOD_S, PERIOD_S, read_metrics
from rightsizer.flow.settings import Flow, Layer
from rightsizer.flow.state import MetricSample

ACTUATORS: dict[str, Actuator] = {
    "kinesis": kinesis,
    "autoscaling": autoscaling,
    "ecs": ecs,
    "flink": flink,
    "dynamodb": dynamodb,
}


def resizable(flow: Flow) -> dict[str, Layer]:
    """The layers that a tick sizes, upstream ones first. A Spark job is sized when a run is planned."""
    return {
        name: flow.layers[name] for name in flow.upstream_first() if flow.layers[name].service in ACTUATORS
    }


def read_layers(
    layers: dict[str, Layer], now: datetime, seconds: float, totals: bool = False
) -> dict[str, Metrics]:
    """In one batch. If any of a layer's metrics fails, all are empty, since a part would mislead.

    With `totals`, CPU use is summed over the tier instead of averaged.
    """
    wanted = {name: ACTUATORS[layer.service].metrics(layer) for name, layer in layers.items()}
    for metrics in wanted.values():
        if totals and "cpu" in metrics:
            metrics["cpu"] = metrics["cpu"]._replace(statistic="Sum")
    found = read_metrics((each for metrics in wanted.values() for each in metrics.values()), now, seconds)
    return {
        name: {
            key: found[each] if found.keys() >= set(metrics.values()) else {} for key, each in metrics.items()
        }
        for name, metrics in wanted.items()
    }


def read_history(layer: Layer, until: datetime, seconds: float) -> list[MetricSample] | None:
    """By the minute where CloudWatch still has that. None if any of the layer's metrics fails."""
    wanted, recent_s = ACTUATORS[layer.service].metrics(layer), min(seconds, MINUTES_KEPT_S)
    parts = [read_metrics(wanted.values(), until, recent_s)]
    if seconds > recent_s:
        older = until - timedelta(seconds=recent_s)
        parts.append(read_metrics(wanted.values(), older, seconds - recent_s, OLDER_PERIOD_S))
    if any(len(found) < len(wanted) for found in parts):
        return None
    metrics = {key: dict(ChainMap(*(found[each] for found in parts))) for key, each in wanted.items()}
    return ACTUATORS[layer.service].samples(metrics)


def demand_history(flow: Flow, now: datetime, seconds: float) -> dict[str, np.ndarray]:
    """Each layer's demand in units, by the minute, with NaN for a gap. It needs no deployed stack."""
    layers = resizable(flow)
    history = {name: np.full(int(seconds // PERIOD_S) + 3, np.nan) for name in layers}
    for name, metrics in read_layers(layers, now, seconds, totals=True).items():
        for sample in ACTUATORS[layers[name].service].samples(metrics):
            history[name][-1 - int((now.timestamp() - sample.at) // PERIOD_S)] = sample.load
    return history
