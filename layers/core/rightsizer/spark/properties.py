"""The Spark properties that sizing uses, and their values as Spark reads them."""

import math
import re
from collections.abc import Mapping

from rightsizer.errors import BadInput

MIB = 2**20
UNBOUNDED = 2**31 - 1
"""Spark's default for `maxExecutors`."""
DYNAMIC = "spark.dynamicAllocation."
INSTANCES = "spark.executor.instances"
CARRIED = "spark.rightsizer.request"
"""Holds the request's own values of the properties that sizing writes."""

_SIZING = re.compile(
    r"""spark\.(
        (executor|driver)\.(memory|cores|memoryOverhead|memoryOverheadFactor|minMemoryOverhead)
      | executor\.(instances|maxNumFailures|pyspark\.memory)
      | (kubernetes|yarn)\.memoryOverheadFactor
      | yarn\.(executor|driver)\.memoryOverhead(Factor)?
      | kubernetes\.(executor|driver)\.(request|limit)\.cores
      | kubernetes\.driver\.(annotation|label)\.emr-containers\.amazonaws\.com/dynamic\.sizing(\.mode)?
      | kubernetes\.local\.dirs\.tmpfs
      | kubernetes\.executor\.volumes\.emptyDir\.spark-local-dir-[\w-]*\.options\.(medium|sizeLimit)
      | memory\.(fraction|storageFraction|offHeap\.enabled|offHeap\.size)
      | dynamicAllocation\.(enabled|(min|max|initial)Executors|\w+IdleTimeout|shuffleTracking\.\w+)
      | task\.cpus
      | (network\.)?maxRemoteBlockSizeFetchToMem
      | default\.parallelism
      | rightsizer\.(?!net\.)[\w.]+
      | sql\.(leafNodeDefaultParallelism|adaptive\.coalescePartitions\.(minPartitionNum|parallelismFirst))
    )""",
    re.VERBOSE,
)
_JAVA_OPTIONS = [
    f"spark.{role}.{kind}JavaOptions" for role in ("driver", "executor") for kind in ("default", "extra")
]
_HEAP_OPTIONS = {
    option: re.compile(rf"(?:{spellings})([0-9]{{1,15}}[kmgtKMGT]?)\b")
    for option, spellings in {
        "-Xms": "-Xms|-XX:(?:Initial|Min)HeapSize=",
        "-Xmn": "-Xmn|-XX:(?:Max)?NewSize=",
        "-XX:SoftMaxHeapSize=": "-XX:SoftMaxHeapSize=",
    }.items()
}


def sizing_properties(properties: Mapping[str, str]) -> dict[str, str]:
    """No other is ever stored, since any other may hold a secret."""
    kept = {key: value for key, value in properties.items() if _SIZING.fullmatch(key)}
    options = ((key, heap_options(properties.get(key, ""))) for key in _JAVA_OPTIONS)
    return kept | {key: " ".join(map("".join, found.items())) for key, found in options if found}


def heap_options(java_options: str) -> dict[str, str]:
    """The sizes that the heap has to hold, by option. As in the JVM, the last of each counts."""
    found = ((option, pattern.findall(java_options)) for option, pattern in _HEAP_OPTIONS.items())
    return {option: sizes[-1] for option, sizes in found if sizes}


def initial_heap_mib(properties: Mapping[str, str], role: str) -> int:
    """The JVM's -Xms, or 0."""
    given = (properties.get(f"spark.{role}.{kind}JavaOptions", "") for kind in ("default", "extra"))
    return memory(heap_options(" ".join(given)), "-Xms", 0, bare="b")


def carried(properties: Mapping[str, str]) -> dict[str, str]:
    """What a sized run says of its request. An empty value stands for a property that was not set."""
    pairs = (pair.partition("=") for pair in properties.get(CARRIED, "").split(","))
    return {f"spark.{key}": value for key, equals, value in pairs if equals}


def spelled(mib: float) -> str:
    """As Spark takes it: a whole number with a suffix."""
    whole = round(mib)
    return f"{whole // 1024}g" if whole and whole % 1024 == 0 else f"{whole}m"


def memory(properties: Mapping[str, str], key: str, default: int, bare: str = "m") -> int:
    if key not in properties:
        return default
    match = re.fullmatch(r"([0-9]{1,18})(b|[kmgtp]b?)?", properties[key].strip().lower())
    if not match:
        raise refused(properties, key, "a whole number with a unit, such as 1536m or 4g")
    return (int(match[1]) << 10 * "bkmgtp".index((match[2] or bare)[0])) // MIB


def count(properties: Mapping[str, str], key: str, default: int, least: int = 1) -> int:
    text = properties.get(key, str(default)).strip()
    if not re.fullmatch(r"\+?[0-9]{1,10}", text) or not least <= int(text) <= UNBOUNDED:
        raise refused(properties, key, f"a whole number of at least {least}")
    return int(text)


def number(properties: Mapping[str, str], key: str, default: float) -> float:
    try:
        value = float(properties.get(key, default))
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise refused(properties, key, "a number, such as 0.2")
    return value


def is_on(properties: Mapping[str, str], key: str) -> bool:
    return properties.get(key, "").strip().lower() == "true"


def local_dirs_in_memory(properties: Mapping[str, str]) -> bool:
    """Whether executors keep shuffle files and spill in a tmpfs, which counts against their pods' memory."""
    return is_on(properties, "spark.kubernetes.local.dirs.tmpfs") or any(
        key.endswith(".options.medium") and value.strip().lower() == "memory"
        for key, value in sizing_properties(properties).items()
    )


def refused(properties: Mapping[str, str], key: str, expected: str) -> BadInput:
    return BadInput(f"Spark refuses {key}={properties[key][:40]!r}: write {expected}.")
