"""What runs beside Spark's containers: EMR's logging sidecar, a template's own, and the submitter's pod."""

import math

from rightsizer.spark.job_request import JobRequest, classification, monitoring, release_of
from rightsizer.spark.parsed import Parsed
from rightsizer.spark.quantities import quantity, quantity_mib
from rightsizer.spark.size import Role, Sidecar

CONTAINER_DEFAULTS = "emr-containers-defaults"
SUBMITTER = "emr-job-submitter"
SWITCHES = {CONTAINER_DEFAULTS: "executor.logging", SUBMITTER: "jobsubmitter.logging"}
"""By classification. `DISABLED` takes the sidecar off those pods, and their logs with it."""

_USUAL_MIB = 512
_SUBMITTER_POD, _SUBMITTER_WITH_LOG = Sidecar(mib=512, cores=0.8), Sidecar(mib=712, cores=0.9)


def ships_container_logs(request: JobRequest) -> bool:
    watching = monitoring(request)
    return (
        "s3MonitoringConfiguration" in watching
        or "cloudWatchMonitoringConfiguration" in watching
        or watching.get("managedLogs", {}).get("allowAWSToRetainLogs") == "ENABLED"
    )


def sidecars_of(parsed: Parsed) -> dict[Role, Sidecar]:
    """The logging container, and any in the pod's template."""
    settings = classification(parsed.request, CONTAINER_DEFAULTS)
    logging = Sidecar(
        mib=math.ceil(quantity_mib(settings.get("logging.request.memory"))) or _USUAL_MIB,
        cores=quantity(settings.get("logging.request.cores")),
    )
    sidecars: dict[Role, Sidecar] = {"driver": logging}
    if ships_container_logs(parsed.request) and settings.get(SWITCHES[CONTAINER_DEFAULTS]) != "DISABLED":
        sidecars["executor"] = logging
    for role, template in parsed.pod_templates.items():
        emrs = sidecars.get(role, Sidecar())
        sidecars[role] = Sidecar(emrs.mib + template.sidecar_mib, emrs.cores + template.sidecar_cores)
    return sidecars


def submitter_of(request: JobRequest) -> Sidecar:
    """What the pod that runs spark-submit requests for the length of the run."""
    if submitter_leaves_early(request):
        return Sidecar()
    logged = classification(request, SUBMITTER).get(SWITCHES[SUBMITTER]) != "DISABLED"
    return _SUBMITTER_WITH_LOG if logged and ships_container_logs(request) else _SUBMITTER_POD


def submitter_leaves_early(request: JobRequest) -> bool:
    """It ends once it has started the driver's pod. That is the default from emr-7.14 and emr-spark-8.1."""
    release = release_of(request) or (0, 0)
    default = release >= (7, 14) and release != (8, 0)
    setting = classification(request, SUBMITTER).get("jobsubmitter.gracefulTermination", str(default))
    return setting.strip().lower() == "true"
