"""A Managed Flink application's parallelism. Every change of it restarts the application."""

from typing import Any

from rightsizer.aws.capacity.actuator import Grant, Metrics, cpu_samples
from rightsizer.aws.capacity.cloudwatch import Metric
from rightsizer.aws.clients import client
from rightsizer.flow.settings import Layer
from rightsizer.flow.state import Resource

samples = cpu_samples
_METRICS = {
    # The busiest task manager, as Managed Flink's own autoscaler reads it. An average would hide skew.
    "cpu": ("containerCPUUtilization", "Maximum"),
    "checkpoint_ms": ("lastCheckpointDuration", "Maximum"),
    "checkpoint_bytes": ("lastCheckpointSize", "Maximum"),
    "checkpoints_failed": ("numberOfFailedCheckpoints", "Maximum"),
}


def metrics(layer: Layer) -> dict[str, Metric]:
    dimensions = (("Application", layer.resource),)
    return {key: Metric("AWS/KinesisAnalytics", dimensions, *what) for key, what in _METRICS.items()}


def describe(layer: Layer, metrics: Metrics) -> Resource:
    detail = client("kinesisanalyticsv2").describe_application(ApplicationName=layer.resource)[
        "ApplicationDetail"
    ]
    settings = detail["ApplicationConfigurationDescription"]
    parallelism = settings["FlinkApplicationConfigurationDescription"]["ParallelismConfigurationDescription"]
    status = detail["ApplicationStatus"]
    running = settings.get("RunConfigurationDescription", {}).get("FlinkRunConfigurationDescription", {})
    return Resource(
        units=parallelism.get("CurrentParallelism") or parallelism["Parallelism"],
        untouchable="it isn't running" if status == "READY" else _untouchable(settings, parallelism, metrics),
        updating=status not in ("RUNNING", "READY"),
        context={
            "version": detail["ApplicationVersionId"],
            "per_kpu": parallelism.get("ParallelismPerKPU", 1),
            "allow_non_restored": running.get("AllowNonRestoredState", False),
        },
    )


def _untouchable(settings: dict[str, Any], parallelism: dict[str, Any], metrics: Metrics) -> str:
    if parallelism.get("AutoScalingEnabled"):
        return "its own autoscaling is on"
    if not settings.get("ApplicationSnapshotConfigurationDescription", {}).get("SnapshotsEnabled"):
        return "snapshots are off, so a restart would lose its state"
    # No metric gives a checkpoint's time, but the last one's duration or size changes when one completes.
    values = {key: set(series.values()) for key, series in metrics.items()}
    if len(values.get("checkpoint_ms", ())) < 2 and len(values.get("checkpoint_bytes", ())) < 2:
        return "no checkpoint was seen to complete lately"
    failed = [count for _, count in sorted(metrics["checkpoints_failed"].items())]
    return "a checkpoint failed lately" if failed and failed[-1] > min(failed) else ""


def resize(layer: Layer, resource: Resource, units: int) -> None:
    parallelism = {
        "ConfigurationTypeUpdate": "CUSTOM",
        "ParallelismUpdate": units,
        "ParallelismPerKPUUpdate": resource.context["per_kpu"],
        "AutoScalingEnabledUpdate": False,
    }
    client("kinesisanalyticsv2").update_application(
        ApplicationName=layer.resource,
        CurrentApplicationVersionId=resource.context["version"],
        ApplicationConfigurationUpdate={
            "FlinkApplicationConfigurationUpdate": {"ParallelismConfigurationUpdate": parallelism}
        },
        RunConfigurationUpdate={
            # The application may have been started from an old snapshot, or from none.
            "ApplicationRestoreConfiguration": {"ApplicationRestoreType": "RESTORE_FROM_LATEST_SNAPSHOT"},
            # An update that leaves this out turns it off.
            "FlinkRunConfiguration": {"AllowNonRestoredState": bool(resource.context["allow_non_restored"])},
        },
    )


def grants(layer: Layer) -> list[Grant]:
    actions = ["kinesisanalytics:DescribeApplication", "kinesisanalytics:UpdateApplication"]
    return [Grant(actions, f"kinesisanalytics:{{region}}:{{account}}:application/{layer.resource}")]
