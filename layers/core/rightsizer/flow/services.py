"""What differs between the services that a layer can run on."""

from dataclasses import dataclass, field
from typing import Literal

from rightsizer.flow.quotas import HOUR, ResizeQuota

ServiceName = Literal["kinesis", "autoscaling", "ecs", "flink", "dynamodb", "spark"]


@dataclass(frozen=True)
class Service:
    unit: str
    lag_s: float
    """From asking for capacity to having it."""
    quota: ResizeQuota = field(default_factory=ResizeQuota)
    price: float | None = None
    """Dollars per unit-hour in us-east-1, where it doesn't depend on a machine's size."""
    saturates: bool = False
    """Measured by CPU, which says nothing of the demand beyond 100%."""
    throttles: bool = False
    """It rejects what it has no room for, and reports that."""
    most: int = 1_000_000


SERVICES: dict[ServiceName, Service] = {
    "kinesis": Service(
        "shards",
        300,
        ResizeQuota(
            per_day=10, reserve=4, halves_or_doubles=True, exclusive=True, hold_s=HOUR, least_saving=0.1
        ),
        price=0.015,
        throttles=True,
        most=10_000,
    ),
    "autoscaling": Service("instances", 180, ResizeQuota(hold_s=600), saturates=True),
    "ecs": Service("tasks", 120, ResizeQuota(hold_s=300), saturates=True),
    "flink": Service(
        "parallel tasks",
        300,
        ResizeQuota(per_day=8, reserve=2, min_interval_s=1800, exclusive=True, hold_s=HOUR, least_saving=0.1),
        price=0.11,
        saturates=True,
        most=128,  # Flink's default maxParallelism, past which the application can't restore its state.
    ),
    "dynamodb": Service(
        "capacity units",
        120,
        ResizeQuota(free_decreases=4, exclusive=True, hold_s=300, least_saving=0.1),
        price=0.00065,
        throttles=True,
    ),
    "spark": Service("executors", 120),
}
READ_UNIT_PRICE = 0.00013
