"""What a request says besides its size: of placement, disk, gang scheduling and repeated tasks."""

import re
from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from rightsizer.spark.placement import Placement, selector_in, selects_spot
from rightsizer.spark.properties import is_on
from rightsizer.spark.quantities import quantity_mib

TASK_GROUPS = "spark.kubernetes.driver.annotation.yunikorn.apache.org/task-groups"

_VOLUME = re.compile(r"spark\.kubernetes\.executor\.volumes\.\w+\.([^.]+)\.(.+)")
_LOCAL_DIR = "spark-local-dir-"
# Other shuffle managers, such as those of RAPIDS, Gluten and Comet, still write to local disks.
_REMOTE_SHUFFLE = re.compile(
    r"celeborn|uniffle|\.Rss\w*ShuffleManager|S3Shuffle|ChopperPlugin", re.IGNORECASE
)
_SHUFFLE_CLASSES = ("spark.shuffle.manager", "spark.shuffle.sort.io.plugin.class")


class Stated(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """It describes the request, so a difference in it is no edit. It holds no secret."""

    speculation: bool = False
    spot_executors: bool = False
    """The executors' selector or required affinity rules out On-Demand nodes."""
    executor_placement: Placement = Placement()
    disk_limit_mib: int | None = None
    """What one executor may write of shuffle and spill."""
    remote_shuffle: bool = False
    """Shuffle data goes to a service or to S3. Spill still goes to local disk."""
    claims_cap_count: bool = False
    """The driver makes no more volume claims than its first count of executors, so it can't add any."""
    gang: Literal["yunikorn", "volcano"] | None = None
    gang_pod_mib: int | None = None
    """The memory that the gang reserves for each executor's whole pod, where that is known."""
    unread_templates: list[str] = []
    """Pod templates that could not be read. They may state any of the above."""


def stated_in(properties: Mapping[str, str]) -> Stated:
    """`properties` are all of a request's or a run's, not only those of its size."""
    placement = Placement(selector=selector_in(properties, "executor"))
    volumes = _volumes(properties)
    return Stated(
        speculation=is_on(properties, "spark.speculation"),
        spot_executors=selects_spot(placement),
        executor_placement=placement,
        disk_limit_mib=_disk_limit_mib(volumes),
        remote_shuffle=any(_REMOTE_SHUFFLE.search(properties.get(key, "")) for key in _SHUFFLE_CLASSES),
        claims_cap_count=_claims_cap_count(properties, volumes),
        gang=_gang(properties),
    )


def _volumes(properties: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """The executors' volumes by name, each with its settings."""
    volumes: dict[str, dict[str, str]] = {}
    for key, value in properties.items():
        if found := _VOLUME.fullmatch(key):
            volumes.setdefault(found[1], {})[found[2]] = value.strip()
    return volumes


def _disk_limit_mib(volumes: Mapping[str, Mapping[str, str]]) -> int | None:
    """Spark spreads its files evenly over its local directories, so the smallest one fills first."""
    local = [settings for name, settings in volumes.items() if name.startswith(_LOCAL_DIR)]
    limits = [mib for settings in local if (mib := quantity_mib(settings.get("options.sizeLimit")))]
    return int(min(limits) * len(local)) if limits else None


def _claims_cap_count(properties: Mapping[str, str], volumes: Mapping[str, Mapping[str, str]]) -> bool:
    driver = "spark.kubernetes.driver."
    defaults = {f"{driver}{verb}PersistentVolumeClaim": "true" for verb in ("own", "reuse")}
    switches = [*defaults, f"{driver}waitToReusePersistentVolumeClaim"]
    on_demand = any(settings.get("options.claimName") == "OnDemand" for settings in volumes.values())
    return on_demand and all(is_on(defaults | dict(properties), key) for key in switches)


def _gang(properties: Mapping[str, str]) -> Literal["yunikorn", "volcano"] | None:
    if TASK_GROUPS in properties:
        return "yunikorn"
    steps = properties.get("spark.kubernetes.driver.pod.featureSteps", "")
    return "volcano" if "VolcanoFeatureStep" in steps else None
