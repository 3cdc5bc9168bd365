"""The placements that the plugin adds to a job's own, and the properties that tell it to."""

from base64 import urlsafe_b64encode
from collections.abc import Mapping
from typing import NamedTuple

import msgspec

from rightsizer.sizing.policy import Policy
from rightsizer.spark.nodes import KARPENTER_LABEL, MANAGED_GROUP_LABEL, Nodes
from rightsizer.spark.placement import Requirement, demands_spot, rules_out_spot, terms_of
from rightsizer.spark.plugin import NET
from rightsizer.spark.properties import UNBOUNDED, count
from rightsizer.spark.stated import Stated

PENDING_S = 180
"""How long the plugin waits for a Spot pod to get a node. Most nodes are launched in under two minutes."""
LOSSES_TO_LEAVE = 2
"""Executors lost together. One alone may be a node that was consolidated."""
MORE_ATTEMPTS = 4
"""For two total losses. A pool drains over minutes, so each can take a task's or a stage's retry too."""
_ATTEMPTS = {"spark.task.maxFailures": 4, "spark.stage.maxConsecutiveAttempts": 4}
"""Spark's defaults."""
_MANAGED_GROUP_KEYS = {MANAGED_GROUP_LABEL, "eks.amazonaws.com/nodegroup"}


class Placements(NamedTuple):
    spot: Nodes | None = None
    """None for a job that demands Spot itself."""
    fallback: Nodes | None = None
    """None for the job's own placement."""
    replaces: tuple[str, ...] = ()
    """The job's own capacity labels, which the fallback takes away."""
    refusal: str = ""


def placements(stated: Stated, policy: Policy) -> Placements:
    terms = terms_of(stated.executor_placement)
    if stated.spot_executors:
        own = tuple(sorted({each.key for term in terms for each in term if demands_spot(each)}))
        if not (fallback := on_demand_nodes(policy, own)):
            return Placements(refusal=f"its nodes are labelled with {own[0]}, and on_demand_nodes isn't set")
        rest = [[each for each in term if each.key not in own] for term in terms]
        return Placements(None, fallback, own, _refusal(rest, fallback, "on_demand_nodes"))
    spot = spot_nodes(policy)
    fallback = on_demand_nodes(policy, tuple(spot.selector))
    if fallback and _refusal(terms, fallback, "on_demand_nodes"):
        fallback = None
    return Placements(spot, fallback, (), _refusal(terms, spot, "spot_nodes"))


def spot_nodes(policy: Policy) -> Nodes:
    selector = policy.spot_nodes.selector or {KARPENTER_LABEL: "spot"}
    return policy.spot_nodes.model_copy(update={"selector": selector})


def on_demand_nodes(policy: Policy, spot_labels: tuple[str, ...]) -> Nodes | None:
    """With no selector of its own, it follows the label by which the Spot nodes are known."""
    usual = {KARPENTER_LABEL: "on-demand", MANAGED_GROUP_LABEL: "ON_DEMAND"}
    selector = policy.on_demand_nodes.selector or {key: usual[key] for key in spot_labels if key in usual}
    return policy.on_demand_nodes.model_copy(update={"selector": selector}) if selector else None


def spot_settings(where: Placements, share: float, executors: int) -> dict[str, str]:
    """plugin/README.md is the contract."""
    settings = {
        "spotPercent": str(round(100 * share)),
        "pendingSeconds": str(PENDING_S),
        "spotLosses": str(max(1, min(LOSSES_TO_LEAVE, on_spot(share, executors)))),
        "spotNodes": where.spot and _encoded(where.spot, ()),
        "fallbackNodes": where.fallback and _encoded(where.fallback, where.replaces),
    }
    return {NET + name: value for name, value in settings.items() if value}


def more_attempts(properties: Mapping[str, str]) -> dict[str, str]:
    """A pod that is marked Failed counts against these limits, as if its tasks were at fault."""
    return {
        key: str(min(UNBOUNDED, count(properties, key, default, least=0) + MORE_ATTEMPTS))
        for key, default in _ATTEMPTS.items()
    }


def on_spot(share: float, executors: int) -> int:
    """The plugin rounds down."""
    return round(100 * share) * executors // 100


def _refusal(terms: list[list[Requirement]], nodes: Nodes, name: str) -> str:
    """A pod fits nowhere if each of its affinity's terms has a requirement that the nodes can't meet."""
    unmet = [next((each for each in term if _excludes(each, nodes, name)), None) for term in terms]
    if not all(unmet) or not unmet[0]:
        return ""
    labels = ", ".join(f"{key}={value}" for key, value in nodes.selector.items())
    wanted = f"{unmet[0].key} {unmet[0].operator} {', '.join(unmet[0].values)}".strip()
    return f"its executors require {wanted}, which contradicts {name} ({labels})"


def _excludes(requirement: Requirement, nodes: Nodes, name: str) -> bool:
    key, operator, values = requirement.key, requirement.operator, requirement.values
    if (value := nodes.selector.get(key)) is not None:
        return operator == "DoesNotExist" or operator == ("NotIn" if value in values else "In")
    # Karpenter's labels and those of managed node groups are never on the same node.
    keys = {*nodes.selector, key} if operator in ("In", "Exists") else set()
    mixed = bool(keys & _MANAGED_GROUP_KEYS) and any(each.startswith("karpenter.sh/") for each in keys)
    return mixed or (name == "spot_nodes" and rules_out_spot(requirement))


def _encoded(nodes: Nodes, replaces: tuple[str, ...]) -> str:
    document = {key: value for key, value in nodes.model_dump(exclude_none=True).items() if value}
    document |= {"replaces": replaces} if replaces else {}
    return urlsafe_b64encode(msgspec.json.encode(document)).decode().rstrip("=")
