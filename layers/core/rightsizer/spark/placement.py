"""Which nodes a pod may run on."""

import re
from collections.abc import Mapping

from msgspec import Struct

# Karpenter and managed node groups label the capacity type. Self-managed groups usually label a lifecycle.
_CAPACITY_LABEL = re.compile(r"(capacity[-_]?type|lifecycle)$", re.IGNORECASE)
_SPOT, _ON_DEMAND = ("spot", "ec2spot"), ("on-demand", "on_demand", "ondemand")


class Requirement(Struct, frozen=True, omit_defaults=True):
    """One of a node selector term's `matchExpressions`."""

    key: str
    operator: str
    values: list[str] = []


class Toleration(Struct, frozen=True, omit_defaults=True):
    key: str | None = None
    operator: str | None = None
    value: str | None = None
    effect: str | None = None


class Placement(Struct, frozen=True, omit_defaults=True, kw_only=True):
    selector: dict[str, str] = {}
    affinity: list[list[Requirement]] = []
    """The required node affinity. A node must meet every requirement of any one term."""
    tolerations: list[Toleration] = []


def selector_in(properties: Mapping[str, str], role: str) -> dict[str, str]:
    """A role's own selector beats the one for all pods."""
    prefixes = ("spark.kubernetes.node.selector.", f"spark.kubernetes.{role}.node.selector.")
    return {
        key.removeprefix(prefix): value
        for prefix in prefixes
        for key, value in properties.items()
        if key.startswith(prefix)
    }


def selects_spot(placement: Placement) -> bool:
    """Whether it rules out On-Demand nodes. A preference, or a toleration of a Spot taint, doesn't."""
    return all(any(map(demands_spot, term)) for term in terms_of(placement))


def terms_of(placement: Placement) -> list[list[Requirement]]:
    """The affinity's terms, each with the selector's requirements too."""
    selected = [Requirement(key, "In", [value]) for key, value in placement.selector.items()]
    return [selected + term for term in placement.affinity or [[]]]


def rules_out_spot(requirement: Requirement) -> bool:
    names_spot = any(value.lower() in _SPOT for value in requirement.values)
    excludes = requirement.operator == ("NotIn" if names_spot else "In")
    return excludes and bool(_CAPACITY_LABEL.search(requirement.key))


def demands_spot(requirement: Requirement) -> bool:
    values = [value.lower() for value in requirement.values]
    if not values or not _CAPACITY_LABEL.search(requirement.key):
        return False
    if requirement.operator == "NotIn":
        return any(value in _ON_DEMAND for value in values) and not any(value in _SPOT for value in values)
    return requirement.operator == "In" and all(value in _SPOT for value in values)
