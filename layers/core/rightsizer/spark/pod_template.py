"""The parts of a pod template that sizing uses. The rest is left behind, since it may be secret."""

import math
import posixpath
from collections.abc import Mapping
from typing import Any, Literal

import msgspec
from msgspec import Struct

from rightsizer.errors import BadInput
from rightsizer.spark.placement import Placement, Requirement, Toleration
from rightsizer.spark.quantities import quantity, quantity_mib

Role = Literal["executor", "driver"]
ROLES: tuple[Role, Role] = ("driver", "executor")
LOCAL_DIR = "spark-local-dir-"
"""Spark keeps shuffle and spill on the volumes whose names begin so."""
_WRITABLE = ("/home/hadoop", "/tmp", "/mnt", "/var/log/spark")
"""EMR mounts the rest of the image read-only."""


class _Part(Struct, frozen=True, rename="camel", omit_defaults=True):
    pass


class _Term(_Part, frozen=True):
    match_expressions: list[Requirement] = []
    match_fields: list[Requirement] = []


class _Terms(_Part, frozen=True):
    node_selector_terms: list[_Term] = []


class _Preference(_Part, frozen=True):
    weight: int
    preference: _Term


class NodeAffinity(_Part, frozen=True):
    required_during_scheduling_ignored_during_execution: _Terms | None = None
    preferred_during_scheduling_ignored_during_execution: list[_Preference] = []


class _PodAffinity(_Part, frozen=True):
    required_during_scheduling_ignored_during_execution: list[_Part] = []


class _Affinity(_Part, frozen=True):
    node_affinity: NodeAffinity = NodeAffinity()
    pod_affinity: _PodAffinity = _PodAffinity()
    pod_anti_affinity: _PodAffinity = _PodAffinity()


class _Resources(_Part, frozen=True):
    requests: dict[str, str] = {}
    limits: dict[str, str] = {}

    def requested(self, resource: str) -> str | None:
        """Kubernetes takes the limit where there is no request."""
        return (self.limits | self.requests).get(resource)


class _Mount(_Part, frozen=True):
    name: str = ""
    mount_path: str = ""
    read_only: str = "false"


class _Variable(_Part, frozen=True):
    name: str = ""


class _Container(_Part, frozen=True):
    name: str = ""
    resources: _Resources = _Resources()
    volume_mounts: list[_Mount] = []
    env: list[_Variable] = []
    working_dir: str = ""
    restart_policy: str = ""


class _EmptyDir(_Part, frozen=True):
    medium: str = ""
    size_limit: str = ""


class _ClaimSpec(_Part, frozen=True):
    resources: _Resources = _Resources()


class _Claim(_Part, frozen=True):
    spec: _ClaimSpec = _ClaimSpec()


class _Ephemeral(_Part, frozen=True):
    volume_claim_template: _Claim = _Claim()


class _Volume(_Part, frozen=True):
    name: str = ""
    empty_dir: _EmptyDir | None = None
    ephemeral: _Ephemeral = _Ephemeral()


class _Spec(_Part, frozen=True):
    containers: list[_Container] = []
    init_containers: list[_Container] = []
    volumes: list[_Volume] = []
    node_selector: dict[str, str] = {}
    tolerations: list[Toleration] = []
    affinity: _Affinity = _Affinity()
    scheduler_name: str = ""
    preemption_policy: str = ""


class _Metadata(_Part, frozen=True):
    annotations: dict[str, str] = {}


class _Pod(_Part, frozen=True):
    kind: Literal["Pod"] = "Pod"
    metadata: _Metadata = _Metadata()
    spec: _Spec = _Spec()


class LocalDir(Struct, frozen=True):
    limit_mib: float = 0
    """0 if none is stated."""
    medium: Literal["node", "memory", "volume"] = "volume"
    """Only `node` counts against the pod's limit on ephemeral storage."""


class PodTemplate(Struct, frozen=True, kw_only=True):
    placement: Placement = Placement()
    node_affinity: NodeAffinity = NodeAffinity()
    follows_other_pods: bool = False
    scheduler: str = ""
    never_preempts: bool = False
    gang_annotations: dict[str, str] = {}
    local_dirs: dict[str, LocalDir] = {}
    ephemeral_limit_mib: float = 0
    sidecar_mib: int = 0
    sidecar_cores: float = 0
    variables: list[str] = []
    """The names of those in the environment of Spark's container."""
    read_only_working_dir: bool = False


def template_uris(properties: Mapping[str, str]) -> dict[Role, str]:
    uris = {role: properties.get(f"spark.kubernetes.{role}.podTemplateFile", "").strip() for role in ROLES}
    return {role: uri for role, uri in uris.items() if uri}


def pod_template(document: Any, role: Role, properties: Mapping[str, str]) -> PodTemplate:
    """`document` is as `parse_yaml` gives it, with every scalar as text."""
    try:
        pod = msgspec.convert(_without_blanks(document), _Pod, strict=False)
    except msgspec.ValidationError:  # its message can quote a value
        raise BadInput("it does not describe a pod") from None
    spec, affinity = pod.spec, pod.spec.affinity
    name = properties.get(f"spark.kubernetes.{role}.podTemplateContainerName", f"spark-kubernetes-{role}")
    # Spark takes the first container for its own if none has that name.
    spark = next((each for each in spec.containers if each.name == name), [*spec.containers, _Container()][0])
    sidecars = [each for each in spec.containers if each is not spark]
    sidecars += [each for each in spec.init_containers if each.restart_policy == "Always"]
    required = affinity.node_affinity.required_during_scheduling_ignored_during_execution or _Terms()
    return PodTemplate(
        placement=Placement(
            selector=spec.node_selector,
            affinity=[term.match_expressions for term in required.node_selector_terms],
            tolerations=spec.tolerations,
        ),
        node_affinity=affinity.node_affinity,
        follows_other_pods=any(
            rule.required_during_scheduling_ignored_during_execution
            for rule in (affinity.pod_affinity, affinity.pod_anti_affinity)
        ),
        scheduler=spec.scheduler_name,
        never_preempts=spec.preemption_policy == "Never",
        gang_annotations={
            key: value for key, value in pod.metadata.annotations.items() if key.startswith("yunikorn.")
        },
        local_dirs={each.name: _local_dir(each) for each in spec.volumes if each.name.startswith(LOCAL_DIR)},
        ephemeral_limit_mib=quantity_mib(spark.resources.limits.get("ephemeral-storage")),
        sidecar_mib=math.ceil(sum(quantity_mib(each.resources.requested("memory")) for each in sidecars)),
        sidecar_cores=sum(quantity(each.resources.requested("cpu")) for each in sidecars),
        variables=[each.name for each in spark.env],
        read_only_working_dir=_is_read_only(spark),
    )


def _local_dir(volume: _Volume) -> LocalDir:
    if empty := volume.empty_dir:
        return LocalDir(quantity_mib(empty.size_limit), "memory" if empty.medium == "Memory" else "node")
    return LocalDir(quantity_mib(volume.ephemeral.volume_claim_template.spec.resources.requested("storage")))


def _is_read_only(container: _Container) -> bool:
    mounts = dict.fromkeys(_WRITABLE, False)
    mounts |= {
        each.mount_path.rstrip("/"): each.read_only.lower() == "true" for each in container.volume_mounts
    }
    folder = posixpath.normpath(container.working_dir or _WRITABLE[0]) + "/"
    innermost = max((path for path in mounts if folder.startswith(f"{path}/")), key=len, default=None)
    return innermost is None or mounts[innermost]


def _without_blanks(value: Any) -> Any:
    """Kubernetes takes a key with no value for one that is left out."""
    if isinstance(value, dict):
        return {key: _without_blanks(item) for key, item in value.items() if item is not None}
    return [_without_blanks(item) for item in value if item is not None] if isinstance(value, list) else value
