"""What flow control needs of the local stack: service limits, readings, Managed Flink and IAM names."""

import copy
from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, datetime
from statistics import fmean
from typing import Any

from rightsizer_tools.local.calls import Calls, refuse
from rightsizer_tools.local.capacity_limits import CapacityLimits, Params
from rightsizer_tools.local.iam import RESOURCES, arn
from rightsizer_tools.local.timeline import Timeline

RESOURCES.update(
    kinesis=lambda p: arn("kinesis", f"stream/{p['StreamName']}"),
    kinesisanalyticsv2=lambda p: arn("kinesisanalytics", f"application/{p['ApplicationName']}"),
    ecs=lambda p: arn("ecs", f"service/{p['cluster']}/{p.get('service') or p['services'][0]}"),
    autoscaling=lambda p: (
        arn("autoscaling", f"autoScalingGroup:id:autoScalingGroupName/{p['AutoScalingGroupName']}")
        if "DesiredCapacity" in p
        else "*"
    ),
)
_COMBINED: dict[str, Callable[[list[float]], float]] = {"Sum": sum, "Average": fmean, "Maximum": max}


class Capacity:
    def __init__(self, calls: Calls, timeline: Timeline) -> None:
        self.limits = CapacityLimits(timeline)
        self.cloudwatch, self.flink, self.autoscaling = CloudWatch(), Flink(self.limits), InstanceRefreshes()
        calls.interceptors.append(self.limits)
        calls.stand_ins |= {
            "cloudwatch": self.cloudwatch,
            "kinesisanalyticsv2": self.flink,
            "autoscaling": self.autoscaling,
        }


class CloudWatch:
    """One value a minute for each statistic, newest first and in pages. moto's has no pages."""

    def __init__(self) -> None:
        self._points: dict[tuple[object, ...], dict[int, float]] = defaultdict(dict)
        self.page_size = 100_800

    def publish(
        self, at: float, namespace: str, dimensions: dict[str, str], name: str, **statistics: float
    ) -> None:
        for statistic, value in statistics.items():
            self._points[namespace, frozenset(dimensions.items()), name, statistic][int(at // 60 * 60)] = (
                value
            )

    def get_metric_data(
        self, MetricDataQueries: list[Params], StartTime: float, EndTime: float, NextToken: str = "0"
    ) -> Params:
        if len(MetricDataQueries) > 500:
            refuse("ValidationError", "At most 500 queries")
        period = MetricDataQueries[0]["MetricStat"]["Period"]
        newest_first = range(
            int(EndTime - 1) // period * period, int(StartTime) // period * period - 1, -period
        )
        end = int(NextToken) + max(self.page_size // len(MetricDataQueries), 1)
        more = end < len(newest_first)
        results = []
        for query in MetricDataQueries:
            metric, statistic = query["MetricStat"]["Metric"], query["MetricStat"]["Stat"]
            dimensions = frozenset((each["Name"], each["Value"]) for each in metric["Dimensions"])
            points = self._points[metric["Namespace"], dimensions, metric["MetricName"], statistic]
            combine = _COMBINED[statistic]
            values = {
                at: combine(found)
                for at in (newest_first[int(NextToken) : end] if points else ())
                if (found := [points[minute] for minute in range(at, at + period, 60) if minute in points])
            }
            results.append(
                {
                    "Id": query["Id"],
                    "Timestamps": [datetime.fromtimestamp(at, UTC) for at in values],
                    "Values": list(values.values()),
                    "StatusCode": "PartialData" if more else "Complete",
                }
            )
        return {"MetricDataResults": results} | ({"NextToken": str(end)} if more else {})


class InstanceRefreshes:
    def __init__(self) -> None:
        self.status: dict[str, str] = {}

    def describe_instance_refreshes(self, AutoScalingGroupName: str, **_: Any) -> Params:
        status = self.status.get(AutoScalingGroupName)
        return {"InstanceRefreshes": [{"Status": status}] if status else []}


class Flink:
    """moto can't run or update an application."""

    def __init__(self, limits: CapacityLimits) -> None:
        self._limits = limits
        self._applications: dict[str, Params] = {}

    def run(
        self,
        name: str,
        parallelism: int,
        snapshots: bool = True,
        autoscaling: bool = False,
        allow_non_restored: bool = False,
    ) -> None:
        sizes = {"Parallelism": parallelism, "ParallelismPerKPU": 1, "AutoScalingEnabled": autoscaling}
        self._applications[name] = {
            "ApplicationStatus": "RUNNING",
            "ApplicationVersionId": 1,
            "ApplicationConfigurationDescription": {
                "ApplicationSnapshotConfigurationDescription": {"SnapshotsEnabled": snapshots},
                "FlinkApplicationConfigurationDescription": {"ParallelismConfigurationDescription": sizes},
                "RunConfigurationDescription": {
                    "FlinkRunConfigurationDescription": {"AllowNonRestoredState": allow_non_restored}
                },
            },
        }

    def describe_application(self, ApplicationName: str) -> Params:
        if ApplicationName not in self._applications:
            refuse("ResourceNotFoundException", f"Application {ApplicationName} not found")
        return {"ApplicationDetail": copy.deepcopy(self._applications[ApplicationName])}

    def update_application(
        self, ApplicationName: str, ApplicationConfigurationUpdate: Params, **rest: Any
    ) -> Params:
        application = self._applications[ApplicationName]
        update = ApplicationConfigurationUpdate["FlinkApplicationConfigurationUpdate"][
            "ParallelismConfigurationUpdate"
        ]
        if application["ApplicationStatus"] != "RUNNING":
            self._limits.refuse("ResourceInUseException", f"Application {ApplicationName} is being updated")
        if rest.get("CurrentApplicationVersionId") != application["ApplicationVersionId"]:
            self._limits.refuse("ConcurrentModificationException", "The version is not the current one")
        if update.get("ConfigurationTypeUpdate") != "CUSTOM" or update["ParallelismUpdate"] > 128:
            self._limits.refuse("InvalidArgumentException", "Parallelism must be CUSTOM, and at most 128")
        flink = application["ApplicationConfigurationDescription"]["FlinkApplicationConfigurationDescription"]
        sizes = flink["ParallelismConfigurationDescription"]
        running = rest.get("RunConfigurationUpdate", {}).get("FlinkRunConfiguration", {})
        application["ApplicationConfigurationDescription"]["RunConfigurationDescription"] = {
            "FlinkRunConfigurationDescription": {"AllowNonRestoredState": False} | running
        }
        application.update(
            ApplicationStatus="UPDATING", ApplicationVersionId=application["ApplicationVersionId"] + 1
        )

        def finish() -> None:
            application["ApplicationStatus"], sizes["Parallelism"] = "RUNNING", update["ParallelismUpdate"]

        return self._limits.begin(
            "flink", ApplicationName, sizes["Parallelism"], update["ParallelismUpdate"], finish
        )
