"""Which nodes a job's pods may run on. A placeholder on any other node would be money for nothing."""

from msgspec import Struct

from rightsizer.errors import BadInput
from rightsizer.spark.parsed import Parsed
from rightsizer.spark.placement import Toleration, selector_in
from rightsizer.spark.pod_template import NodeAffinity, PodTemplate, Role, template_uris
from rightsizer.spark.yunikorn import gang_in


class NodeSelection(Struct, frozen=True, rename="camel", omit_defaults=True):
    """As a pod's spec has it."""

    node_selector: dict[str, str] = {}
    tolerations: list[Toleration] = []
    affinity: dict[str, NodeAffinity] = {}


def placement_of(parsed: Parsed, role: Role) -> NodeSelection:
    """Raises BadInput, with the reason, where that is unknown or a placeholder can't follow it."""
    properties, template = parsed.properties, parsed.pod_templates.get(role, PodTemplate())
    if parsed.hidden_by:
        raise BadInput(f"{parsed.hidden_by} hides it")
    if role in template_uris(properties) and role not in parsed.pod_templates:
        uri, why = [*parsed.unread_templates.items()][0 if role == "driver" else -1]
        raise BadInput(f"its pod template {uri} is unread, because {why}")
    schedulers = (properties.get(f"spark.kubernetes.{each}scheduler.name") for each in (f"{role}.", ""))
    scheduler = next(filter(None, [*schedulers, template.scheduler]), "default-scheduler")
    if scheduler != "default-scheduler" or gang_in(properties, parsed.pod_templates):
        raise BadInput("another scheduler places its pods")
    if template.never_preempts:
        raise BadInput("its pods have preemptionPolicy: Never, so they would not take a placeholder's place")
    if template.follows_other_pods:
        raise BadInput("it depends on where other pods run")
    if any(key.startswith(f"spark.{role}.resource.") for key in properties):
        raise BadInput("it depends on devices such as GPUs")
    return NodeSelection(
        node_selector=template.placement.selector | selector_in(properties, role),
        tolerations=template.placement.tolerations,
        affinity={} if template.node_affinity == NodeAffinity() else {"nodeAffinity": template.node_affinity},
    )


def executor_image(parsed: Parsed) -> str | None:
    """None where EMR chooses it."""
    keys = ("spark.kubernetes.executor.container.image", "spark.kubernetes.container.image")
    return next(filter(None, map(parsed.properties.get, keys)), None)
