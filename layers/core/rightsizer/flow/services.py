"""What differs between the services that a layer can run on."""

from dataclasses import dataclass
from typing import Literal

ServiceName = Literal["kinesis", "autoscaling", "ecs", "flink", "dynamodb", "spark"]


@dataclass(frozen=True)
class Service:
    unit: str
    lag_s: float
    """From asking for capacity to having it."""
    price: float | None = None
    """Dollars per unit-hour in us-east-1, where it doesn't depend on a machine's size."""
    saturates: bool = False
    """Measured by CPU, which says nothing of the demand beyond 100%."""
    most: int = 1_000_000


SERVICES: dict[ServiceName, Service] = {
    "kinesis": Service("shards", 300, 0.015, most=10_000),
    "autoscaling": Service("instances", 180, saturates=True),
    "ecs": Service("tasks", 120, saturates=True),
    "flink": Service("parallel tasks", 300, 0.11, saturates=True),
    "dynamodb": Service("capacity units", 120, 0.00065),
    "spark": Service("executors", 120),
}
READ_UNIT_PRICE = 0.00013
