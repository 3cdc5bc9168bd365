"""The logging container that EMR puts beside Spark's, in the driver's pod and sometimes in the executors'."""

import math

from rightsizer.spark.job_request import JobRequest, classification, monitoring
from rightsizer.spark.quantities import quantity, quantity_mib
from rightsizer.spark.size import Role, Sidecar

CONTAINER_DEFAULTS = "emr-containers-defaults"
SUBMITTER = "emr-job-submitter"
SWITCHES = {CONTAINER_DEFAULTS: "executor.logging", SUBMITTER: "jobsubmitter.logging"}
"""By classification. `DISABLED` takes the sidecar off those pods, and their logs with it."""

_USUAL_MIB = 512


def ships_container_logs(request: JobRequest) -> bool:
    watching = monitoring(request)
    return (
        "s3MonitoringConfiguration" in watching
        or "cloudWatchMonitoringConfiguration" in watching
        or watching.get("managedLogs", {}).get("allowAWSToRetainLogs") == "ENABLED"
    )


def sidecars_of(request: JobRequest) -> dict[Role, Sidecar]:
    settings = classification(request, CONTAINER_DEFAULTS)
    sidecar = Sidecar(
        mib=math.ceil(quantity_mib(settings.get("logging.request.memory"))) or _USUAL_MIB,
        cores=quantity(settings.get("logging.request.cores")),
    )
    if ships_container_logs(request) and settings.get(SWITCHES[CONTAINER_DEFAULTS]) != "DISABLED":
        return {"driver": sidecar, "executor": sidecar}
    return {"driver": sidecar}
