"""A run's vCPU-seconds and GiB-seconds, stored beside its dollars so that it can be priced again."""

from collections.abc import Callable
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import astuple

from rightsizer.spark.prices import UPLIFT_GIB_HOUR, UPLIFT_VCPU_HOUR, Prices
from rightsizer.spark.size import Role

OwnKind = Literal["driver", "executor", "spot"]
"""Each has its own prices. The submitter's pod counts with the driver's, and `spot` is executors on Spot."""
NodeKind = Literal[OwnKind, "placed_on_spot", "placed_on_demand"]
"""Executors that Rightsizer moved. `prices.executor` is for the request's nodes, and so not for these."""


class Quantity(Struct, frozen=True):
    vcpu_s: float = 0
    """Of nodes, with what pods strand there."""
    gib_s: float = 0
    uplift_vcpu_s: float = 0
    """What EMR charges for, which is only what pods request."""
    uplift_gib_s: float = 0


Quantities = dict[NodeKind, Quantity]


def is_spot(kind: NodeKind) -> bool:
    return kind in ("spot", "placed_on_spot")


def added(first: Quantities, second: Quantities, times: float = 1) -> Quantities:
    def of(kind: NodeKind) -> Quantity:
        pairs = zip(astuple(first.get(kind, Quantity())), astuple(second.get(kind, Quantity())), strict=True)
        return Quantity(*(own + times * its for own, its in pairs))

    return {kind: of(kind) for kind in first | second}


def dollars_for(quantities: Quantities, prices: Prices) -> tuple[float, float]:
    """Compute, and EMR's uplift. A configured price includes the uplift."""
    compute = uplift = 0.0
    for kind, held in quantities.items():
        listed = prices.general() if kind.startswith("placed") else prices
        vcpu_hour, gib_hour = listed.of("driver" if kind == "driver" else "executor", spot=is_spot(kind))
        emr_vcpu, emr_gib = min(vcpu_hour, UPLIFT_VCPU_HOUR), min(gib_hour, UPLIFT_GIB_HOUR)
        compute += held.vcpu_s * (vcpu_hour - emr_vcpu) + held.gib_s * (gib_hour - emr_gib)
        uplift += held.uplift_vcpu_s * emr_vcpu + held.uplift_gib_s * emr_gib
    return compute / 3600, uplift / 3600


def quantities_behind(cost_at: Callable[[Prices], float]) -> Quantities:
    """A cost is linear in each price, so charging for one thing at a time shows how much there is of it.

    That way the rules for sidecars, Fargate, gangs and stranded room stay in one place, `spark/prices.py`.
    """

    def of(kind: NodeKind) -> Quantity:
        def seconds(vcpu_hour: float, gib_hour: float) -> float:
            return 3600 * cost_at(_OneKind(kind=kind, vcpu_hour=vcpu_hour, gib_hour=gib_hour))

        emr_vcpu, emr_gib = seconds(UPLIFT_VCPU_HOUR, 0), seconds(0, UPLIFT_GIB_HOUR)
        return Quantity(
            vcpu_s=seconds(UPLIFT_VCPU_HOUR + 1, 0) - emr_vcpu,
            gib_s=seconds(0, UPLIFT_GIB_HOUR + 1) - emr_gib,
            uplift_vcpu_s=emr_vcpu / UPLIFT_VCPU_HOUR,
            uplift_gib_s=emr_gib / UPLIFT_GIB_HOUR,
        )

    return {kind: held for kind in get_args(OwnKind) if (held := of(kind)) != Quantity()}


class _OneKind(Prices):
    """Every other kind of node is free."""

    kind: NodeKind

    def of(self, role: Role, *, spot: bool = False) -> tuple[float, float]:
        return (self.vcpu_hour, self.gib_hour) if self.kind == ("spot" if spot else role) else (0, 0)
