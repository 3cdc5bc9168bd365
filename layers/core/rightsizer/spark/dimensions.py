"""The dimensions of a size. To add one, give `Size` a field and `DIMENSIONS` a row."""

from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

from rightsizer.spark.properties import INSTANCES, UNBOUNDED, spelled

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


@dataclass(frozen=True)
class Dimension:
    field: str
    """Of `Size`."""
    spark_property: str
    unit: Literal["count", "MiB"]
    shortage_costs: Literal["time", "the run"]
    role: Literal["executor", "driver"] = "executor"
    share_of: str | None = None
    """The field that Spark scales it with, where the request leaves it unsaid."""

    @property
    def name(self) -> str:
        """Its key under `pins` and `bounds`."""
        return self.field.removesuffix("_mib")

    @property
    def words(self) -> str:
        return self.name.replace("_", " ")

    def spell(self, value: int) -> str:
        """As Spark takes it."""
        return spelled(value) if self.unit == "MiB" else str(value)

    def show(self, value: int) -> str:
        return "any" if value == UNBOUNDED else self.spell(value)

    def describe(self, value: int) -> str:
        return f"{self.spell(value)} {'of ' * (self.unit == 'MiB')}{self.words}"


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
    )
}
MEMORY = {
    role: tuple(row.field for row in DIMENSIONS.values() if (row.role, row.unit) == (role, "MiB"))
    for role in ("executor", "driver")
}
"""By role, the fields that share a pod's memory, with the heap first."""
