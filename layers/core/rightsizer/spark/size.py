"""Spark properties to a size, as Spark on Kubernetes reads them."""

from msgspec import Struct
from msgspec.structs import astuple

from rightsizer.spark.dimensions import CPU_REQUEST, DIMENSIONS, Size
from rightsizer.spark.pod_template import Role as Role
from rightsizer.spark.properties import DYNAMIC, UNBOUNDED, count, is_on, memory, number, refused, spelled
from rightsizer.spark.quantities import quantity
from rightsizer.spark.stated import Stated

SMALLEST_OVERHEAD_MIB = 384
RESERVED_MIB = 300


class Sidecar(Struct, frozen=True):
    """What containers beside Spark's request."""

    mib: int = 0
    cores: float = 0


class Request(Struct, frozen=True, kw_only=True):
    """What the user asked for. It stays the baseline, whatever size runs."""

    properties: dict[str, str]
    """Its sizing properties, after precedence."""
    python: bool = False
    code: str | None = None
    """A keyed digest of the code and every other setting, where known."""
    sidecars: dict[Role, Sidecar] = {}
    """Like `partitioning`, it describes the request, and a difference in it is no edit."""
    partitioning: dict[str, str] = {}
    """The job's own settings of partition counts, from the request or from its code."""
    submitter: Sidecar = Sidecar()
    """The pod that runs spark-submit, where it stays for the whole run."""
    stated: Stated = Stated()


def code_differs(one: Request, other: Request) -> bool:
    """Earlier releases stored shorter digests, with no key. Those can't be compared with today's."""
    return one.code != other.code and len(one.code or "") == len(other.code or "")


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
        cpu_millicores=round(1000 * quantity(properties.get(CPU_REQUEST, 0))),
    )


def keys_of(request: Request) -> dict[str, str]:
    """The property that sets each field of a size."""
    keys = {field: dimension.spark_property for field, dimension in DIMENSIONS.items()}
    return keys | {"executors": DYNAMIC + "maxExecutors"} if is_dynamic(request) else keys


def is_dynamic(request: Request) -> bool:
    return is_on(request.properties, DYNAMIC + "enabled")


def slots_of(size: Size, request: Request) -> int:
    return size.executors * slots_per_executor(size.cores, request)


def slots_per_executor(cores: int, request: Request) -> int:
    if "spark.task.cpus" not in request.properties:
        return cores
    return max(1, cores // count(request.properties, "spark.task.cpus", 1))


def cores_are_free(request: Request) -> bool:
    """No other setting would have to change with the executors' cores."""
    tied = (f"spark.kubernetes.executor.{kind}.cores" in request.properties for kind in ("request", "limit"))
    return not any(tied) and count(request.properties, "spark.task.cpus", 1) == 1


def extra_mib(request: Request) -> int:
    """An executor pod's memory beyond heap and overhead: off-heap and Python."""
    properties = request.properties
    python = memory(properties, "spark.executor.pyspark.memory", 0) if request.python else 0
    if is_on(properties, "spark.memory.offHeap.enabled"):
        return python + memory(properties, "spark.memory.offHeap.size", 0, bare="b")
    return python


def pod_mib(size: Size, request: Request, role: Role) -> int:
    """What the whole pod requests, with its sidecar."""
    memories = [row.field for row in DIMENSIONS.values() if (row.role, row.unit) == (role, "MiB")]
    extra = extra_mib(request) if role == "executor" else 0
    return sum(int(getattr(size, field)) for field in memories) + extra + sidecar_of(request, role).mib


def sidecar_of(request: Request, role: Role) -> Sidecar:
    return request.sidecars.get(role, Sidecar())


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
    executors = DIMENSIONS["executors"].show(size.executors)
    cpu = "" if size.cpu_millicores == 1000 * size.cores else f" ({size.cpu_millicores / 1000:g} CPU)"
    return (
        f"{executors} × {size.cores}c{cpu} {spelled(size.heap_mib)}+{spelled(size.overhead_mib)}, "
        f"driver {spelled(size.driver_heap_mib)}"
    )


def _managed_share(request: Request) -> float:
    return number(request.properties, "spark.memory.fraction", 0.6)


def _overhead(request: Request, role: str, heap: int) -> int:
    properties = request.properties
    if not heap:
        raise refused(properties, f"spark.{role}.memory", "a size with a unit, such as 4g")
    factor = number(properties, "spark.kubernetes.memoryOverheadFactor", 0.4 if request.python else 0.1)
    # The YARN spellings are for logs that come from elsewhere.
    for prefix in (f"spark.yarn.{role}", f"spark.{role}"):
        factor = number(properties, f"{prefix}.memoryOverheadFactor", factor)
    least = memory(properties, f"spark.{role}.minMemoryOverhead", SMALLEST_OVERHEAD_MIB)
    default = memory(properties, f"spark.yarn.{role}.memoryOverhead", max(int(factor * heap), least))
    return memory(properties, f"spark.{role}.memoryOverhead", default)
