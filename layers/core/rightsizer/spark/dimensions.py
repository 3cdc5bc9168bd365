"""The dimensions of a size. To add one, give `Size` a field and `DIMENSIONS` a row."""

from dataclasses import dataclass
from typing import Literal

from msgspec import Struct
from msgspec.structs import force_setattr

from rightsizer.spark.properties import INSTANCES, UNBOUNDED, spelled

CPU_REQUEST = "spark.kubernetes.executor.request.cores"
SMALLEST_HEAP_MIB = 512
"""Spark refuses to start on less than 450 MiB, and the JVM keeps part of the heap from it."""


class Size(Struct, frozen=True, kw_only=True):
    executors: int
    """The count, or the upper bound under dynamic allocation."""
    cores: int
    heap_mib: int
    overhead_mib: int
    driver_heap_mib: int
    driver_overhead_mib: int
    cpu_millicores: int = 0
    """What each executor's pod requests. Left out, it is the executor's cores."""

    def __post_init__(self) -> None:
        if not self.cpu_millicores:
            force_setattr(self, "cpu_millicores", 1000 * self.cores)


@dataclass(frozen=True)
class Dimension:
    field: str
    """Of `Size`."""
    spark_property: str
    unit: Literal["count", "MiB", "millicores"]
    shortage_costs: Literal["time", "the run"]
    role: Literal["executor", "driver"] = "executor"
    share_of: str | None = None
    """The field that Spark scales it with, where the request leaves it unsaid."""

    @property
    def name(self) -> str:
        """Its key under `pins` and `bounds`."""
        return self.field.removesuffix("_mib").removesuffix("_millicores")

    @property
    def words(self) -> str:
        return self.name.replace("_", " ").replace("cpu", "CPU")

    def spell(self, value: int) -> str:
        """As Spark takes it."""
        if self.unit == "millicores":
            return f"{value}m" if value % 1000 else str(value // 1000)
        return spelled(value) if self.unit == "MiB" else str(value)

    def show(self, value: int) -> str:
        return "any" if value == UNBOUNDED else self.spell(value)

    def describe(self, value: int) -> str:
        return f"{self.spell(value)} {'' if self.unit == 'count' else 'of '}{self.words}"


DIMENSIONS = {
    row.field: row
    for row in (
        Dimension("executors", INSTANCES, "count", "time"),
        Dimension("cores", "spark.executor.cores", "count", "time"),
        Dimension("heap_mib", "spark.executor.memory", "MiB", "the run"),
        Dimension("overhead_mib", "spark.executor.memoryOverhead", "MiB", "the run", share_of="heap_mib"),
        Dimension("driver_heap_mib", "spark.driver.memory", "MiB", "the run", "driver"),
        Dimension(
            "driver_overhead_mib",
            "spark.driver.memoryOverhead",
            "MiB",
            "the run",
            "driver",
            "driver_heap_mib",
        ),
        Dimension("cpu_millicores", CPU_REQUEST, "millicores", "time"),
    )
}
MEMORY = {
    role: tuple(row.field for row in DIMENSIONS.values() if (row.role, row.unit) == (role, "MiB"))
    for role in ("executor", "driver")
}
"""By role, the fields that share a pod's memory, with the heap first."""
