"""Spark properties to a size, as Spark on Kubernetes reads them."""

import math
import re
from collections.abc import Mapping

from msgspec.structs import astuple

from rightsizer.errors import BadInput
from rightsizer.sizing.model import Request, Size

MIB = 2**20
UNBOUNDED = 2**31 - 1
"""Spark's default for `maxExecutors`."""
SMALLEST_OVERHEAD_MIB = 384
RESERVED_MIB = 300

DYNAMIC = "spark.dynamicAllocation."
INSTANCES = "spark.executor.instances"
_KEYS = {
    "cores": "spark.executor.cores",
    "heap_mib": "spark.executor.memory",
    "overhead_mib": "spark.executor.memoryOverhead",
    "driver_heap_mib": "spark.driver.memory",
    "driver_overhead_mib": "spark.driver.memoryOverhead",
}


def size_of(request: Request) -> Size:
    properties = request.properties
    heap = memory(properties, "spark.executor.memory", 1024)
    driver_heap = memory(properties, "spark.driver.memory", 1024)
    return Size(
        executors=count(properties, keys_of(request)["executors"], UNBOUNDED if is_dynamic(request) else 2),
        cores=count(properties, "spark.executor.cores", 1),
        heap_mib=heap,
        overhead_mib=_overhead(request, "executor", heap),
        driver_heap_mib=driver_heap,
        driver_overhead_mib=_overhead(request, "driver", driver_heap),
    )


def keys_of(request: Request) -> dict[str, str]:
    """The property that sets each field of a size."""
    return {"executors": DYNAMIC + "maxExecutors" if is_dynamic(request) else INSTANCES} | _KEYS


def is_dynamic(request: Request) -> bool:
    return _is_on(request.properties, DYNAMIC + "enabled")


def slots_of(size: Size, request: Request) -> int:
    return size.executors * slots_per_executor(size.cores, request)


def slots_per_executor(cores: int, request: Request) -> int:
    if "spark.task.cpus" not in request.properties:
        return cores
    return max(1, cores // count(request.properties, "spark.task.cpus", 1))


def extra_mib(request: Request) -> int:
    """An executor pod's memory beyond heap and overhead: off-heap and Python."""
    properties = request.properties
    python = memory(properties, "spark.executor.pyspark.memory", 0) if request.python else 0
    if _is_on(properties, "spark.memory.offHeap.enabled"):
        return python + memory(properties, "spark.memory.offHeap.size", 0, bare="b")
    return python


def storage_mib(size: Size, request: Request) -> float:
    """The part of one executor's heap that Spark manages, which cached data and running tasks share."""
    return max(1, size.heap_mib - RESERVED_MIB) * _managed_share(request)


def heap_managing(mib: float, request: Request) -> float:
    """The heap of which Spark manages `mib`."""
    return RESERVED_MIB + mib / max(0.01, _managed_share(request))


def within(size: Size, other: Size) -> bool:
    """No resource of `size` is larger than `other`'s."""
    return all(mine <= theirs for mine, theirs in zip(astuple(size), astuple(other), strict=True))


def describe(size: Size) -> str:
    executors = "any" if size.executors == UNBOUNDED else size.executors
    return (
        f"{executors} × {size.cores}c {spelled(size.heap_mib)}+{spelled(size.overhead_mib)}, "
        f"driver {spelled(size.driver_heap_mib)}"
    )


def describe_field(field: str, value: int) -> str:
    if field.endswith("_mib"):
        return f"{spelled(value)} of {field.removesuffix('_mib').replace('_', ' ')}"
    return f"{value} {field}"


def spelled(mib: float) -> str:
    """As Spark takes it: a whole number with a suffix."""
    whole = round(mib)
    return f"{whole // 1024}g" if whole and whole % 1024 == 0 else f"{whole}m"


def memory(properties: Mapping[str, str], key: str, default: int, bare: str = "m") -> int:
    if key not in properties:
        return default
    match = re.fullmatch(r"([0-9]{1,18})(b|[kmgtp]b?)?", properties[key].strip().lower())
    if not match:
        raise _refused(properties, key, "a whole number with a unit, such as 1536m or 4g")
    return (int(match[1]) << 10 * "bkmgtp".index((match[2] or bare)[0])) // MIB


def count(properties: Mapping[str, str], key: str, default: int, least: int = 1) -> int:
    text = properties.get(key, str(default)).strip()
    if not re.fullmatch(r"\+?[0-9]{1,10}", text) or not least <= int(text) <= UNBOUNDED:
        raise _refused(properties, key, f"a whole number of at least {least}")
    return int(text)


def number(properties: Mapping[str, str], key: str, default: float) -> float:
    try:
        value = float(properties.get(key, default))
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise _refused(properties, key, "a number, such as 0.2")
    return value


def _managed_share(request: Request) -> float:
    return number(request.properties, "spark.memory.fraction", 0.6)


def _overhead(request: Request, role: str, heap: int) -> int:
    properties = request.properties
    if not heap:
        raise _refused(properties, f"spark.{role}.memory", "a size with a unit, such as 4g")
    factor = number(properties, "spark.kubernetes.memoryOverheadFactor", 0.4 if request.python else 0.1)
    # The YARN spellings are for logs that come from elsewhere.
    for prefix in (f"spark.yarn.{role}", f"spark.{role}"):
        factor = number(properties, f"{prefix}.memoryOverheadFactor", factor)
    least = memory(properties, f"spark.{role}.minMemoryOverhead", SMALLEST_OVERHEAD_MIB)
    default = memory(properties, f"spark.yarn.{role}.memoryOverhead", max(int(factor * heap), least))
    return memory(properties, f"spark.{role}.memoryOverhead", default)


def _is_on(properties: Mapping[str, str], key: str) -> bool:
    return properties.get(key, "").strip().lower() == "true"


def _refused(properties: Mapping[str, str], key: str, expected: str) -> BadInput:
    return BadInput(f"Spark refuses {key}={properties[key][:40]!r}: write {expected}.")
