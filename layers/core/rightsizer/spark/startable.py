"""Sizes that Spark or Kubernetes would refuse, and keys that only look as if they set one."""

import re
from collections.abc import Iterator, Mapping

from rightsizer.errors import BadInput
from rightsizer.spark.dimensions import DIMENSIONS
from rightsizer.spark.pod_template import ROLES
from rightsizer.spark.properties import (
    DYNAMIC,
    count,
    initial_heap_mib,
    is_on,
    memory,
    number,
    sizing_properties,
)
from rightsizer.spark.quantities import quantity
from rightsizer.spark.size import Request, is_dynamic, size_of

_LEAST_HEAP_MIB = 450
_SIZING_KEYS = [
    *(row.spark_property for row in DIMENSIONS.values()),
    *(DYNAMIC + name for name in ("enabled", "minExecutors", "maxExecutors", "initialExecutors")),
    *(f"spark.{role}.memoryOverheadFactor" for role in (*ROLES, "kubernetes")),
    *(f"spark.kubernetes.{role}.{kind}.cores" for role in ROLES for kind in ("request", "limit")),
    *("spark.driver.cores", "spark.task.cpus", "spark.executor.pyspark.memory"),
    *("spark.memory.fraction", "spark.memory.offHeap.enabled", "spark.memory.offHeap.size"),
]


def check_startable(properties: Mapping[str, str], *, python: bool) -> None:
    request = Request(properties=sizing_properties(properties), python=python)
    if mistake := next(_mistakes(request, properties), None):
        raise BadInput(mistake)


def _mistakes(request: Request, properties: Mapping[str, str]) -> Iterator[str]:
    size = size_of(request)
    pods = {
        "executor": (size.heap_mib, size.cores),
        "driver": (size.driver_heap_mib, count(properties, "spark.driver.cores", 1)),
    }
    for role, (heap, cores) in pods.items():
        if heap < _LEAST_HEAP_MIB:
            yield (
                f"Spark won't start on {role} memory under {_LEAST_HEAP_MIB}m; "
                "write a larger size with its unit, such as 4g"
            )
        if re.search(r"(^|\s)-Xmx", properties.get(f"spark.{role}.extraJavaOptions", "")):
            yield f"Spark refuses -Xmx in spark.{role}.extraJavaOptions; set spark.{role}.memory instead"
        if initial_heap_mib(properties, role) > heap:
            yield f"the {role}'s JVM won't start with -Xms above spark.{role}.memory; lower it"
        asked, limit = (f"spark.kubernetes.{role}.{kind}.cores" for kind in ("request", "limit"))
        if limit in properties and quantity(properties[limit]) < quantity(properties.get(asked, cores)):
            yield f"Kubernetes refuses a pod that requests more cores than {limit}; raise that"
    if size.cores < count(properties, "spark.task.cpus", 1):
        yield "Spark refuses spark.task.cpus above spark.executor.cores; raise the cores"
    if is_on(properties, "spark.memory.offHeap.enabled") and not memory(
        properties, "spark.memory.offHeap.size", 0, bare="b"
    ):
        yield "Spark refuses off-heap memory without spark.memory.offHeap.size; add one such as 2g"
    if number(properties, "spark.memory.storageFraction", 0.5) >= 1:
        yield "Spark refuses a spark.memory.storageFraction of 1 or more; write one such as 0.5"
    if is_dynamic(request) and count(properties, DYNAMIC + "minExecutors", 0, least=0) > size.executors:
        yield f"Spark refuses {DYNAMIC}minExecutors above maxExecutors; lower it"


def misspelt_keys(properties: Mapping[str, str]) -> dict[str, str]:
    """Each `spark.` key that is one slip from a sizing key, with that key. Spark ignores it in silence."""
    others = (key for key in properties if key.startswith("spark.") and key not in _SIZING_KEYS)
    return {
        key: meant for key in others for meant in _SIZING_KEYS if _one_slip_apart(key.lower(), meant.lower())
    }


def _one_slip_apart(one: str, other: str) -> bool:
    """A letter that is added, left out, changed, or swapped with its neighbour."""
    same = next(
        (n for n, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1]),
        min(len(one), len(other)),
    )
    one, other = one[same:], other[same:]
    swapped = one[:2] == other[1::-1] and one[2:] == other[2:]
    return one[1:] in (other, other[1:]) or one == other[1:] or swapped
