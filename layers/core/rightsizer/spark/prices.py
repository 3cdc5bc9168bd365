"""What pods cost: the cores and memory that they request, and what they strand on their nodes."""

import math
from typing import Protocol, Self

from pydantic import Field

from rightsizer.settings import Settings, Share
from rightsizer.spark.dimensions import Size
from rightsizer.spark.properties import count
from rightsizer.spark.quantities import quantity
from rightsizer.spark.size import Request, Role, is_dynamic, pod_mib, sidecar_of, size_of

UPLIFT_VCPU_HOUR, UPLIFT_GIB_HOUR = 0.007084, 0.000777875
"""EMR's own charge, which is on what a pod requests. AWS cut it by 30% in October 2026."""
FARGATE_OWN_MIB = 256
_FARGATE_SHAPES = (
    # vCPUs, least GiB, most GiB, step
    (0.25, 0.5, 2, 0.5),
    (0.5, 1, 4, 1),
    (1, 2, 8, 1),
    (2, 4, 16, 1),
    (4, 8, 30, 1),
    (8, 16, 60, 4),
    (16, 32, 120, 8),
)
FARGATE_CORES, FARGATE_MIB = 16, 120 * 1024 - FARGATE_OWN_MIB


class RolePrices(Settings):
    vcpu_hour: float | None = Field(None, ge=0)
    """In place of `prices.vcpu_hour`. It too includes EMR's uplift, which Spot does not lower."""
    gib_hour: float | None = Field(None, ge=0)
    """In place of `prices.gib_hour`."""


class Prices(Settings):
    vcpu_hour: float = Field(0.033 + UPLIFT_VCPU_HOUR, ge=0)
    """Dollars per requested vCPU-hour: compute plus EMR's uplift."""
    gib_hour: float = Field(0.00375 + UPLIFT_GIB_HOUR, ge=0)
    """Dollars per requested GiB-hour."""
    executor: RolePrices = RolePrices()
    """Where executors cost something else. A lower price is never discounted again for Spot."""
    driver: RolePrices = RolePrices()
    """Likewise for the driver."""

    spot_discount: Share = Field(0.55, le=1)
    """The share off compute, not off the uplift, for executors on Spot."""

    def general(self) -> Self:
        """For executors on another kind of node than their request's, which `executor` is the price of.

        Dearer nodes are dearer on Spot too. A lower price may be Spot's already, and stays out of this.
        """
        dearer = {name: max(getattr(self, name), own or 0) for name, own in self.executor}
        return self.model_copy(update={"executor": RolePrices(), **dearer})

    def of(self, role: Role, *, spot: bool = False) -> tuple[float, float]:
        """Per vCPU-hour and per GiB-hour."""
        own, discount = self.driver if role == "driver" else self.executor, self.spot_discount if spot else 0
        vcpu_hour = self.vcpu_hour - discount * max(0, self.vcpu_hour - UPLIFT_VCPU_HOUR)
        gib_hour = self.gib_hour - discount * max(0, self.gib_hour - UPLIFT_GIB_HOUR)
        return (
            vcpu_hour if own.vcpu_hour is None else own.vcpu_hour,
            gib_hour if own.gib_hour is None else own.gib_hour,
        )


class Billing(Protocol):
    @property
    def prices(self) -> Prices: ...
    @property
    def fargate(self) -> bool: ...
    @property
    def gib_per_vcpu(self) -> tuple[float, float]:
        """The least and the most that nodes offer."""


def cost_of(size: Size, request: Request, billing: Billing, duration_s: float, executor_s: float) -> float:
    """Dollars for `duration_s` of the driver and the submitter, and `executor_s` seconds of executors."""
    throughout = _hourly("driver", size, request, billing) + _submitter_hourly(request, billing)
    executor = _hourly("executor", size, request, billing)
    if request.stated.gang == "volcano" and not is_dynamic(request):
        # The PodGroup reserves room for the request's executors, however few come. Only the uplift is saved.
        room = room_hourly(size, request, billing)
        throughout += room * max(size.executors, size_of(request).executors)
        executor -= room
    return (throughout * duration_s + executor * executor_s) / 3600


def paid_for_mib(size: Size, request: Request, billing: Billing) -> int:
    """The memory that comes with an executor's CPU. A smaller pod frees nothing."""
    vcpus = vcpus_of(size, request, "executor")
    return round(
        2048 * vcpus - FARGATE_OWN_MIB if billing.fargate else 1024 * billing.gib_per_vcpu[0] * vcpus
    )


def room_hourly(size: Size, request: Request, billing: Billing) -> float:
    """For an executor's room on a node. A pod that is not EMR's pays no uplift."""
    vcpus, gib = vcpus_of(size, request, "executor"), pod_mib(size, request, "executor") / 1024
    uplift = (vcpus + -size.cpu_millicores % 1000 / 1000) * UPLIFT_VCPU_HOUR + gib * UPLIFT_GIB_HOUR
    return max(0, _hourly("executor", size, request, billing) - uplift)


def vcpus_of(size: Size, request: Request, role: Role) -> float:
    """What the whole pod requests, with its sidecar."""
    if role == "executor":
        return size.cpu_millicores / 1000 + sidecar_of(request, role).cores
    stated = quantity(request.properties.get("spark.kubernetes.driver.request.cores", 0))
    return (stated or count(request.properties, "spark.driver.cores", 1, least=0)) + sidecar_of(
        request, role
    ).cores


def _hourly(role: Role, size: Size, request: Request, billing: Billing) -> float:
    spot = role == "executor" and request.stated.spot_executors and not billing.fargate
    vcpus, gib = vcpus_of(size, request, role), pod_mib(size, request, role) / 1024
    # AWS doesn't say whether the uplift counts parts of a core, so no saving is claimed on them.
    rest = -size.cpu_millicores % 1000 / 1000 if role == "executor" and not billing.fargate else 0
    prices = billing.prices.of(role, spot=spot)
    return _pod_hourly(vcpus, gib, prices, billing) + rest * min(UPLIFT_VCPU_HOUR, prices[0])


def _submitter_hourly(request: Request, billing: Billing) -> float:
    pod = request.submitter
    return _pod_hourly(pod.cores, pod.mib / 1024, billing.prices.of("driver"), billing) if pod.cores else 0


def _pod_hourly(vcpus: float, gib: float, prices: tuple[float, float], billing: Billing) -> float:
    (vcpu_hour, gib_hour), (lean, rich) = prices, billing.gib_per_vcpu
    if not billing.fargate:
        stranded = max(0, gib / rich - vcpus) * max(0, vcpu_hour - UPLIFT_VCPU_HOUR)
        stranded += max(0, lean * vcpus - gib) * max(0, gib_hour - UPLIFT_GIB_HOUR)
        return vcpus * vcpu_hour + gib * gib_hour + stranded
    gib += FARGATE_OWN_MIB / 1024
    for shape_vcpus, least, most, step in _FARGATE_SHAPES:
        if vcpus <= shape_vcpus and gib <= most:
            vcpus, gib = shape_vcpus, max(least, math.ceil(gib / step) * step)
            break
    return vcpus * vcpu_hour + gib * gib_hour
