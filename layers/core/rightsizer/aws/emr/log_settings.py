"""Making a run write the logs that sizing needs, and knowing where they went."""

from rightsizer.aws.emr.sidecars import CONTAINER_DEFAULTS, SUBMITTER, SWITCHES, ships_container_logs
from rightsizer.spark.job_request import (
    JobRequest,
    classification,
    classify,
    monitoring,
    properties_of,
    with_properties,
)
from rightsizer.spark.parsed import Parsed
from rightsizer.spark.plugin import JAR, JARS

EVENT_LOG_DIR = "spark.eventLog.dir"
LOG_ENABLED = "spark.eventLog.enabled"
_COPY_TO = "logging.eventLog.dir"
_METRICS = {
    "spark.eventLog.logStageExecutorMetrics": "true",
    "spark.executor.processTreeMetrics.enabled": "true",
}
# Without polling, memory is sampled only on the 10-second heartbeat.
_POLLING = {"spark.executor.metrics.pollingInterval": "1s"}
# The sidecar follows one text file. Spark 4 turns both on by default.
_NOT_COPIED = ("spark.eventLog.rolling.enabled", "spark.eventLog.compress")


def log_settings_in(parsed: Parsed) -> set[str]:
    """The keys that say nothing about the job, since `with_logs` may have written them."""
    keys = {key for key in parsed.properties if key.startswith("spark.eventLog.")}
    if (container_log_dir(parsed.request) or "").endswith("/containers"):
        keys.update(SWITCHES.values())
    return keys | {_COPY_TO, *_METRICS, *_POLLING}


def with_logs(
    request: JobRequest, prefix: str, *, same_pods: bool = False, pod_status: bool = False
) -> JobRequest:
    """Sends to `prefix` whichever of the event log and the driver's output has no place of its own.

    `same_pods` goes without the driver's output where that would take a sidecar that the driver lacks.
    `pod_status` adds the submitter's log, which takes a small one, and alone shows a driver killed silently.
    A run with the plugin always gets that log, since nothing else shows a jar that was refused there.
    """
    changed = with_properties(request, _log_properties(request))
    if same_pods and not (has_persistent_ui(request) or ships_container_logs(request)):
        return changed
    watching = changed.setdefault("configurationOverrides", {}).setdefault("monitoringConfiguration", {})
    watching.setdefault("s3MonitoringConfiguration", {"logUri": f"{prefix}/containers"})
    if not ships_container_logs(request):
        # That would give a sidecar to every pod. The persistent UI gives the driver's one anyway.
        for name, switch in SWITCHES.items():
            if same_pods or name != SUBMITTER or not (pod_status or _fetches_plugin(request)):
                classify(changed, name, switch, "DISABLED")
    # spark.eventLog.dir would break the persistent UI, and fail the job if its role can't write there.
    # The sidecar's copy does neither.
    if _sidecar_copies(request) and not event_log_dir(request):
        classify(changed, CONTAINER_DEFAULTS, _COPY_TO, f"{prefix}/events")
    return changed


def _fetches_plugin(request: JobRequest) -> bool:
    return f"/{JAR}" in properties_of(request).get(JARS, "")


def _log_properties(request: JobRequest) -> dict[str, str]:
    own = properties_of(request)
    wanted = _METRICS | {key: value for key, value in _POLLING.items() if own.get(key, "0") == "0"}
    if _sidecar_copies(request):
        default = "true" if request.get("releaseLabel", "").startswith("emr-spark-") else "false"
        wanted |= {key: "false" for key in _NOT_COPIED if own.get(key, default).strip().lower() == "true"}
    elif EVENT_LOG_DIR not in own or own.get(LOG_ENABLED, "").strip().lower() == "false":
        return {}  # Spark refuses to start if it can't write the log, and nothing shows that it can.
    return {key: value for key, value in ({LOG_ENABLED: "true"} | wanted).items() if own.get(key) != value}


def has_persistent_ui(request: JobRequest) -> bool:
    return bool(monitoring(request).get("persistentAppUI") != "DISABLED")


def _sidecar_copies(request: JobRequest) -> bool:
    return has_persistent_ui(request) and EVENT_LOG_DIR not in properties_of(request)


def event_log_dir(request: JobRequest) -> str | None:
    folder = properties_of(request).get(EVENT_LOG_DIR) or classification(request, CONTAINER_DEFAULTS).get(
        _COPY_TO
    )
    return folder.rstrip("/") if folder else None


def container_log_dir(request: JobRequest) -> str | None:
    folder: str = monitoring(request).get("s3MonitoringConfiguration", {}).get("logUri", "")
    return folder.rstrip("/") or None


def missing_log_advice(request: JobRequest) -> str:
    if not has_persistent_ui(request):
        return (
            f"set {EVENT_LOG_DIR} to an S3 prefix under log_prefixes, or run `rightsizer doctor --smoke` "
            "with this job's cluster, role and release, so that the stack may set it"
        )
    return f"set {_COPY_TO} in the {CONTAINER_DEFAULTS} classification to an S3 prefix under log_prefixes"
