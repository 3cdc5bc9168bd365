"""What pods cost: requested cores and memory, at the policy's prices."""

import math

from rightsizer.sizing.model import Request, Size
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.size import count, extra_mib, number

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


def cost_of(size: Size, request: Request, policy: Policy, duration_s: float, executor_s: float) -> float:
    """Dollars for the driver over `duration_s`, and for `executor_s` seconds of executors."""
    driver_cores = count(request.properties, "spark.driver.cores", 1, least=0)
    driver = _hourly(
        _vcpus(request, "driver", driver_cores), size.driver_heap_mib + size.driver_overhead_mib, policy
    )
    executor = _hourly(
        _vcpus(request, "executor", size.cores),
        size.heap_mib + size.overhead_mib + extra_mib(request),
        policy,
    )
    return (driver * duration_s + executor * executor_s) / 3600


def _vcpus(request: Request, role: str, cores: int) -> float:
    key = f"spark.kubernetes.{role}.request.cores"
    if not (text := request.properties.get(key, "").strip()):
        return cores
    return number({key: text.removesuffix("m")}, key, cores) / (1000 if text.endswith("m") else 1)


def _hourly(vcpus: float, mib: int, policy: Policy) -> float:
    gib = mib / 1024
    if policy.fargate:
        gib += FARGATE_OWN_MIB / 1024
        for shape_vcpus, least, most, step in _FARGATE_SHAPES:
            if vcpus <= shape_vcpus and gib <= most:
                vcpus, gib = shape_vcpus, max(least, math.ceil(gib / step) * step)
                break
    return vcpus * policy.prices.vcpu_hour + gib * policy.prices.gib_hour
