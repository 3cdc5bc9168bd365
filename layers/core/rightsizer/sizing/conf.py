"""A size to the Spark properties that give it, and the request back from a sized run's properties."""

from collections.abc import Mapping

from rightsizer.spark.dimensions import CPU_REQUEST, DIMENSIONS, Size
from rightsizer.spark.partitions import DEFAULT_PARALLELISM, held, holding
from rightsizer.spark.properties import CARRIED, DYNAMIC, INSTANCES, UNBOUNDED, carried, count
from rightsizer.spark.size import Request, is_dynamic, keys_of

_MINIMUM, _INITIAL = DYNAMIC + "minExecutors", DYNAMIC + "initialExecutors"
_TOLERANCE = "spark.executor.maxNumFailures"
_WRITTEN = (
    *(key for key in keys_of(Request(properties={})).values() if key != CPU_REQUEST),
    *(DYNAMIC + "maxExecutors", _MINIMUM, _INITIAL, _TOLERANCE),
    # Release 0.1.0 wrote these too, so its runs and pasted advice have them.
    *(DEFAULT_PARALLELISM, DYNAMIC + "executorIdleTimeout", DYNAMIC + "shuffleTracking.timeout"),
)


def conf_for(size: Size, request: Request, asked: Size) -> dict[str, str]:
    """What to lay over the request. A value left to the cluster is written only to change it."""
    # No bound is Spark's default, and reads as a mistake when it is spelled out.
    stated = {key: value for key, value in request.properties.items() if value != str(UNBOUNDED)}
    conf = {}
    for field, key in keys_of(request).items():
        if key == CPU_REQUEST:
            continue
        value = getattr(size, field)
        # Left unsaid, overhead is a share of the heap, and would move with it.
        heap = DIMENSIONS[field].share_of or field
        if key in stated or value != getattr(asked, field) or getattr(size, heap) != getattr(asked, heap):
            conf[key] = DIMENSIONS[field].spell(value)
    if is_dynamic(request):
        conf |= _allocation(size, request)
    if size.executors < asked.executors and _TOLERANCE not in request.properties:
        # Spark's default follows the count, and a smaller run must bear as many lost nodes.
        conf[_TOLERANCE] = str(min(UNBOUNDED, max(3, 2 * asked.executors)))
    partitions = _partitions(size, request, asked)
    own = {key: stated[key] for key in _WRITTEN if key in stated}
    own |= dict.fromkeys(partitions, "")
    # Left unsaid, the CPU request is the executor's cores.
    if size.cpu_millicores != (asked.cpu_millicores if CPU_REQUEST in stated else 1000 * size.cores):
        conf[CPU_REQUEST] = DIMENSIONS["cpu_millicores"].spell(size.cpu_millicores)
        own[CPU_REQUEST] = stated.get(CPU_REQUEST, "")
    pairs = (f"{key.removeprefix('spark.')}={value}" for key, value in own.items())
    return conf | partitions | {CARRIED: ",".join(pairs) or "defaults"}


def is_sized(properties: Mapping[str, str]) -> bool:
    """Shaping alone leaves a run's size as it was written."""
    return any(key.startswith("spark.rightsizer.") and "shaping" not in key for key in properties)


def requested(properties: Mapping[str, str]) -> dict[str, str]:
    """A run's properties as the user wrote them."""
    own = {key: value for key, value in properties.items() if not key.startswith("spark.rightsizer.")}
    if CARRIED not in properties:
        return own
    written = {*_WRITTEN, *held(properties), *carried(properties).keys() & {CPU_REQUEST}}
    return {key: value for key, value in own.items() if key not in written} | {
        key: value for key, value in carried(properties).items() if key in written and value
    }


def _partitions(size: Size, request: Request, asked: Size) -> dict[str, str]:
    """Under dynamic allocation the counts follow the executors of the moment, so there is none to hold."""
    cores = asked.executors * asked.cores
    if is_dynamic(request) or size.executors * size.cores == cores:
        return {}
    return holding(cores, request.partitioning | request.properties)


def _allocation(size: Size, request: Request) -> dict[str, str]:
    """Spark starts the largest of minimum, initial and instances, even above the maximum."""
    keys = (_MINIMUM, _INITIAL, INSTANCES)
    return {
        key: str(size.executors)
        for key in keys
        if count(request.properties, key, 0, least=0) > size.executors
    }
