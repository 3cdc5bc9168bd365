"""What a request says besides its size: of placement, disk, gang scheduling and repeated tasks."""

import re
from collections.abc import Mapping
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from rightsizer.spark.placement import Placement, selector_in, selects_spot
from rightsizer.spark.pod_template import LOCAL_DIR, LocalDir, PodTemplate, Role
from rightsizer.spark.properties import is_on, local_dirs_in_memory
from rightsizer.spark.quantities import quantity_mib
from rightsizer.spark.yunikorn import gang_in

_VOLUME = re.compile(r"spark\.kubernetes\.executor\.volumes\.(\w+)\.([^.]+)\.(.+)")
# Other shuffle managers, such as those of RAPIDS, Gluten and Comet, still write to local disks.
_REMOTE_SHUFFLE = re.compile(
    r"celeborn|uniffle|\.Rss\w*ShuffleManager|S3Shuffle|ChopperPlugin", re.IGNORECASE
)
_JAVA_8 = re.compile(r"1\.8|(java|jdk|jre|corretto)-?8")
_SHUFFLE_CLASSES = ("spark.shuffle.manager", "spark.shuffle.sort.io.plugin.class")


class Stated(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """It describes the request, so a difference in it is no edit. It holds no secret."""

    speculation: bool = False
    spot_executors: bool = False
    """The executors' selector or required affinity rules out On-Demand nodes."""
    executor_placement: Placement = Placement()
    disk_limit_mib: int | None = None
    """What one executor may write of shuffle and spill."""
    disk_in_memory: bool = False
    """Shuffle and spill go to a tmpfs, which counts against the pod's memory."""
    remote_shuffle: bool = False
    """Shuffle data goes to a service or to S3. Spill still goes to local disk."""
    cpu_must_stay: bool = False
    """Blocks can't move under its shuffle manager, or its Java 8 sizes thread pools by the request."""
    claims_cap_count: bool = False
    """The driver makes no more volume claims than its first count of executors, so it can't add any."""
    gang: Literal["yunikorn", "volcano"] | None = None
    fewest_executors: int = 0
    """Those that a gang or a job template holds room for, where that can't be lowered with the count."""
    unread_templates: list[str] = []
    """Pod templates that could not be read. They may state any of the above."""
    fixed_by_job_template: list[str] | None = None
    """The fields of `Size` for which the request's job template has no parameter. None without a template."""
    size_hidden: bool = False
    """The size is in a file or template that can't be read, so only a run's log shows it."""


def stated_in(properties: Mapping[str, str], templates: Mapping[Role, PodTemplate] | None = None) -> Stated:
    """`properties` are all of a request's or a run's, not only those of its size."""
    templates = templates or {}
    executor, gang = templates.get("executor", PodTemplate()), gang_in(properties, templates)
    selector = executor.placement.selector | selector_in(properties, "executor")
    placement, volumes = replace(executor.placement, selector=selector), _volumes(properties)
    local_dirs = list((executor.local_dirs | _local_dirs(volumes)).values())
    volcano = "VolcanoFeatureStep" in properties.get("spark.kubernetes.driver.pod.featureSteps", "")
    return Stated(
        speculation=is_on(properties, "spark.speculation"),
        spot_executors=selects_spot(placement),
        executor_placement=placement,
        disk_limit_mib=_disk_limit_mib(local_dirs, executor.ephemeral_limit_mib),
        disk_in_memory=local_dirs_in_memory(properties)
        or any(each.medium == "memory" for each in local_dirs),
        remote_shuffle=any(_REMOTE_SHUFFLE.search(properties.get(key, "")) for key in _SHUFFLE_CLASSES),
        cpu_must_stay=properties.get("spark.shuffle.manager", "sort").strip().lower() != "sort"
        or bool(_JAVA_8.search(properties.get("spark.executorEnv.JAVA_HOME", ""))),
        claims_cap_count=waits_for_claims(properties)
        and any(settings.get("options.claimName") == "OnDemand" for settings in volumes.values()),
        gang="yunikorn" if gang else "volcano" if volcano else None,
        fewest_executors=gang.members if gang and not gang.can_shrink else 0,
    )


def without_text(stated: Stated) -> Stated:
    """For a profile, which is printed and passed around, and so holds no labels or addresses."""
    return replace(stated, executor_placement=Placement(), unread_templates=[], fixed_by_job_template=None)


def waits_for_claims(properties: Mapping[str, str]) -> bool:
    driver = "spark.kubernetes.driver."
    defaults = {f"{driver}{verb}PersistentVolumeClaim": "true" for verb in ("own", "reuse")}
    switches = [*defaults, f"{driver}waitToReusePersistentVolumeClaim"]
    return all(is_on(defaults | dict(properties), key) for key in switches)


def _volumes(properties: Mapping[str, str]) -> dict[tuple[str, str], dict[str, str]]:
    """The executors' volumes by kind and name, each with its settings."""
    volumes: dict[tuple[str, str], dict[str, str]] = {}
    for key, value in properties.items():
        if found := _VOLUME.fullmatch(key):
            volumes.setdefault((found[1], found[2]), {})[found[3]] = value.strip()
    return volumes


def _local_dirs(volumes: Mapping[tuple[str, str], Mapping[str, str]]) -> dict[str, LocalDir]:
    return {
        name: LocalDir(
            quantity_mib(settings.get("options.sizeLimit")), "node" if kind == "emptyDir" else "volume"
        )
        for (kind, name), settings in volumes.items()
        if name.startswith(LOCAL_DIR)
    }


def _disk_limit_mib(local_dirs: list[LocalDir], ephemeral_limit_mib: float) -> int | None:
    """Spark spreads its files evenly over its local directories, so the smallest one fills first."""
    local_dirs = local_dirs or [LocalDir(medium="node")]
    on_node = sum(each.medium == "node" for each in local_dirs)
    shares = [each.limit_mib for each in local_dirs] + ([ephemeral_limit_mib / on_node] if on_node else [])
    smallest = min(filter(None, shares), default=None)
    return None if smallest is None else max(1, int(smallest * len(local_dirs)))
