"""Reading many CloudWatch metrics in few calls."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from rightsizer.aws.clients import client

PERIOD_S = 60
MINUTES_KEPT_S = 15 * 86400 - 3600
"""CloudWatch keeps one-minute points for 15 days, and five-minute points for 63."""
OLDER_PERIOD_S = 300
_QUERIES_PER_CALL = 500

Series = dict[float, float]
"""Values by the start of their period, in epoch seconds. A missing period is absent, not zero."""


class Metric(NamedTuple):
    namespace: str
    dimensions: tuple[tuple[str, str], ...]
    name: str
    statistic: str


def read_metrics(
    metrics: Iterable[Metric], now: datetime, seconds: float, period_s: int = PERIOD_S
) -> dict[Metric, Series]:
    """Whole periods, less the newest, which may still be filling. A metric that fails is left out.

    A sum is always by the minute, whatever the period.
    """
    wanted = list(dict.fromkeys(metrics))
    end = now.timestamp() // period_s * period_s - period_s
    found: dict[Metric, Series] = {metric: {} for metric in wanted}
    statuses = {}
    for first in range(0, len(wanted), _QUERIES_PER_CALL):
        batch = range(first, min(first + _QUERIES_PER_CALL, len(wanted)))
        pages = client("cloudwatch").get_paginator("get_metric_data")
        queries = [_query(index, wanted[index], period_s) for index in batch]
        for page in pages.paginate(MetricDataQueries=queries, StartTime=end - seconds, EndTime=end):
            for result in page["MetricDataResults"]:
                metric = wanted[int(result["Id"][1:])]
                times = (time.timestamp() for time in result["Timestamps"])
                minutes = period_s / PERIOD_S if metric.statistic == "Sum" else 1
                found[metric].update(zip(times, (each / minutes for each in result["Values"]), strict=True))
                statuses[metric] = result.get("StatusCode", "Complete")
    return {metric: series for metric, series in found.items() if statuses.get(metric) == "Complete"}


def _query(index: int, metric: Metric, period_s: int) -> dict[str, object]:
    # No Unit: a wrong one returns nothing.
    dimensions = [{"Name": name, "Value": value} for name, value in metric.dimensions]
    named = {"Namespace": metric.namespace, "MetricName": metric.name, "Dimensions": dimensions}
    return {"Id": f"m{index}", "MetricStat": {"Metric": named, "Period": period_s, "Stat": metric.statistic}}
