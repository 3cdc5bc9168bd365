"""The causes of failure. To add one, give `Cause` its name and `CAUSES` a row."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from rightsizer.spark.dimensions import DIMENSIONS

Cause = Literal[
    "heap_oom",
    "container_oom",
    "sigkill",
    "gc_stall",
    "direct_oom",
    "native_oom",
    "offheap_oom",
    "metaspace_oom",
    "python_limit",
    "python_crash",
    "executor_crash",
    "driver_oom",
    "driver_container_oom",
    "disk_full",
    "driver_disk_full",
    "sidecar_oom",
    "executor_lost",
    "driver_lost",
    "capacity",
    "application",
    "unknown",
]
EXIT = r"exit(?:ed with)?[ _]?(?:code|status)(?: is)?[:= ]{0,3}"
ARRAY_LIMIT = (
    r"array size exceeds vm limit|required array (length|size)[^\n]{0,50} too large|\.huge(capacity|length)\("
    r"|length exceeds implementation limit|utf16 string size is|string length out of range"
)
"""No array can pass 2 GiB. Each Java has its words for that, and Java 8 has only a frame of the trace."""
_QUOTED_FROM_ELSEWHERE = (
    # A client that really ran out has the error as its cause.
    r"\A(?![\s\S]*caused by: java\.lang\.outofmemoryerror)[\s\S]*?"
    r"((sql|remote|meta(?!data)|tapplication|http|rest(?=client)|service|server|trino|presto|clickhouse|mongo|redis|jedis"
    r"|elasticsearch|opensearch|eshadoop|operational|database)\w{0,30}(exception|error)\b|psycopg"
    r"|\b(server|service) (error|returned|responded)|\bhttp[ /]5\d\d|status( code)?[ :=]{1,3}5\d\d)"
    r"[^\n]{0,1000}(outofmemory|heap space|gc overhead|(of|allocate) memory|memoryerror|oomkilled"
    r"|no space left)"
)


@dataclass(frozen=True)
class CauseRow:
    description: str
    fault: Literal["size", "job", "cluster", "unclear"]
    wordings: dict[int, str]
    """Patterns over lower-case text, by rank. Of all causes' wordings, the lowest that matches decides.

    The driver plugin uses them too, so they must mean the same in Java.
    """
    relieved_by: tuple[str, ...] = ()
    """The fields of `Size` to raise."""
    symptom: str = ""
    """As in "the run <symptom>"."""
    holds: tuple[str, ...] = ()
    """The fields of `Size` that it is no reason to raise, but that don't shrink while runs show it."""
    in_driver: Cause | None = None
    """What the same words mean when they are said of the driver."""


# Causes stand ahead of their consequences: an executor that runs out of memory is then lost.
# Kubernetes reports exit 137 for an eviction too, so its stated reasons rank before exit codes.
CAUSES: dict[Cause, CauseRow] = {
    "driver_oom": CauseRow(
        "the driver ran out of memory",
        "size",
        {
            20: r"not enough memory to build and broadcast"
            r"|(getting task result|task serialization failed): java\.lang\.outofmemoryerror"
        },
        ("driver_heap_mib", "driver_overhead_mib"),
        "ran out of driver memory",
    ),
    "driver_container_oom": CauseRow(
        "the driver's pod or its Python process ran out of memory outside the heap",
        "size",
        {},
        ("driver_overhead_mib",),
        "ran out of memory outside the driver's heap",
        holds=("driver_heap_mib",),
    ),
    "container_oom": CauseRow(
        "an executor passed its container's memory limit",
        "size",
        {
            30: r"oomkilled|exceeding (physical |virtual )?memory limits"
            r"|beyond (the ')?(physical|virtual)'? memory|(\b|array|arrow)memoryerror\b"
        },
        ("overhead_mib",),
        "passed its container's memory limit",
        in_driver="driver_container_oom",
    ),
    # The JVM allows direct buffers as much as the heap's size, and the overhead has to hold them.
    "direct_oom": CauseRow(
        "an executor ran out of direct buffer memory, which shuffles and Arrow use outside the heap",
        "size",
        {
            42: r"outofdirectmemory|direct buffer memory|of direct memory|netty oom"
            r"|arrow\.memory\.outofmemory|direct memory should at least be"
        },
        ("heap_mib", "overhead_mib"),
        "ran out of direct buffer memory",
        in_driver="driver_oom",
    ),
    "native_oom": CauseRow(
        "the system refused an executor memory outside its heap",
        "size",
        {
            44: r"cannot allocate memory|\benomem\b|\b(errno|error)[ =]12\b|bad_alloc|\bmap failed"
            r"|(io|socket)exception: (\S+ failed: )?out of memory|fetchfailed[^\n]{0,500}out of memory"
            r"|unable to create (new )?native thread|outofmemoryerror: unable to allocate"
            r"|native memory allocation|insufficient memory for the java runtime"
        },
        ("overhead_mib",),
        "ran out of memory outside the heap",
        in_driver="driver_container_oom",
    ),
    "offheap_oom": CauseRow(
        "an executor ran out of off-heap memory, which only spark.memory.offHeap.size raises",
        "size",
        {
            40: r"(not enough|insufficient|out of|(to|not) (acquire|allocate|reserve)) [^\n]{0,40}off-?heap"
            r"|off-?heap (\w+ ){0,3}(exhausted|exceeded)|oommemorytarget|mem_cap_exceeded"
            r"|exceeded memory pool cap|(gluten|velox|comet|photon)[\w.$]{0,80}outofmemory"
            r"|photon ran out of memory|additional allocation failed|failed to allocate additional"
        },
        symptom="ran out of off-heap memory, which only spark.memory.offHeap.size raises",
        holds=("heap_mib", "overhead_mib"),
    ),
    # Its words are those of `container_oom`. Only the run's settings tell them apart.
    "python_limit": CauseRow(
        "a Python worker reached the limit that spark.executor.pyspark.memory sets",
        "size",
        {},
        symptom="ran out of Python's memory, which only spark.executor.pyspark.memory raises",
        holds=("overhead_mib",),
    ),
    "metaspace_oom": CauseRow(
        "a JVM ran out of Metaspace, which holds classes: raise -XX:MaxMetaspaceSize, or load fewer",
        "job",
        {46: r"outofmemoryerror\W{1,3}(metaspace|compressed class space|permgen)"},
        symptom="ran out of Metaspace, which is no part of the heap",
        holds=("overhead_mib",),
    ),
    "heap_oom": CauseRow(
        "an executor ran out of heap",
        "size",
        {
            50: rf"(?<!on)outofmemoryerror|java heap space|gc overhead limit exceeded|{EXIT}52\b"
            r"|memory to build hash (relation|map)|could not allocate memory to grow"
            r"|unable_to_acquire_memory|unable to acquire \d+ bytes of memory"
            # The JVM or Spark refused to start on so small a heap.
            r"|initial heap size set to a larger|minimum and maximum heap size|memory \d+ must be at least"
        },
        ("heap_mib",),
        "ran out of heap",
        in_driver="driver_oom",
    ),
    "disk_full": CauseRow(
        "a disk filled up",
        "size",
        {
            10: r"no space left on device|ephemeral[- ](local )?storage|usage of emptydir volume|diskpressure"
            r"|disk quota exceeded|local-dirs (are bad|usable space)"
        },
        ("executors",),
        "filled an executor's disk",
        in_driver="driver_disk_full",
    ),
    "driver_disk_full": CauseRow("the driver's disk filled up", "job", {}),
    "gc_stall": CauseRow(
        "an executor stopped answering, as in endless garbage collection",
        "size",
        {80: r"heartbeat timed out|no recent heartbeats|unable to send heartbeats"},
        ("heap_mib",),
        "stalled in garbage collection",
    ),
    "sigkill": CauseRow(
        "a process was killed with exit 137, which is often memory",
        "size",
        {70: rf"{EXIT}137\b"},
        ("heap_mib", "overhead_mib"),
        "had an executor killed, most likely for memory",
        in_driver="driver_oom",
    ),
    "executor_crash": CauseRow(
        "an executor crashed, in native code or of an uncaught error",
        "unclear",
        # Spark's codes for an uncaught error, and the signals ILL, TRAP, ABRT, BUS, FPE and SEGV.
        {95: rf"{EXIT}(5[01]|13[2-69])\b"},
        symptom="lost executors that crashed",
        # Native code aborts when it is refused memory, too.
        holds=("heap_mib", "overhead_mib"),
        in_driver="unknown",
    ),
    "sidecar_oom": CauseRow(
        "a sidecar, such as EMR's logging container, passed its own memory limit", "cluster", {}
    ),
    "driver_lost": CauseRow("the driver's pod was evicted or lost", "cluster", {}),
    "executor_lost": CauseRow(
        "an executor was lost",
        "cluster",
        {
            60: r"\bevicted\b|deleted by a user or the framework|not found in the cluster|\*lost\* node"
            r"|containerstatusunknown"  # a restarted node's, with exit code 137
            r"|preempted|node ?shutdown|spot (instance )?(interruption|termination|preemption)",
            100: rf"{EXIT}143\b|executorlostfailure|fetchfailed|remote rpc client disassociated"
            r"|(worker|slave) lost|max number of executor failures"
            # An executor that is shutting down is still sent tasks, and refuses them.
            r"|executor\$taskrunner@\w+ rejected from",
        },
        in_driver="driver_lost",
    ),
    "capacity": CauseRow(
        "the cluster had no room",
        "cluster",
        {
            # A node that refuses a pod names what it lacks, though the pod never used any of it.
            5: r"node had condition|pod was rejected|node didn't have enough resource|admissionerror"
            r"|reason: outof(cpu|memory|pods|ephemeral)|insufficient ephemeral|nodes are available",
            90: r"insufficient (\w+ )?(cpu|memory|capacity|resources)|failedscheduling|unschedulable"
            r"|exceeded quota|has not accepted any resources|job-start-timeout"
            r"|(stuck|timed out) in (the )?submitted"
            r"|(not|n't) have (enough|sufficient) (\w+ )?(resources|capacity)",
        },
    ),
    "python_crash": CauseRow(
        "a Python worker died without a word, as when it is killed for memory",
        "unclear",
        {110: r"\b(python|r) (worker|daemon|process) (\w+ )?(exited unexpectedly|crashed|killed|died)"},
        symptom="lost Python workers, perhaps for lack of memory",
        holds=("heap_mib", "overhead_mib"),
    ),
    "application": CauseRow(
        "the job's own code failed",
        "job",
        # These speak of memory or disk, but no pod is large enough for them.
        {
            8: _QUOTED_FROM_ELSEWHERE,
            15: ARRAY_LIMIT,
            35: r"\brmm\b|gpu ?outofmemory|gpu\w*oom|cuda ?(error|out of memory)",
            # Spark reports any I/O error in a spill as SparkOutOfMemoryError, a task's being killed included.
            48: r"error while calling spill\(\)",
            105: r"segmentation fault|sigsegv",
        },
    ),
    "unknown": CauseRow("the log doesn't say why", "unclear", {}),
}
MEMORY_FAILURES = frozenset(
    cause
    for cause, row in CAUSES.items()
    if any(DIMENSIONS[field].unit == "MiB" for field in row.relieved_by)
)
WORDINGS = [
    (cause, wording)
    for _, cause, wording in sorted(
        (rank, cause, wording) for cause, row in CAUSES.items() for rank, wording in row.wordings.items()
    )
]
"""In the order in which they are tried."""


def by_gravity(causes: Iterable[Cause]) -> list[Cause]:
    return sorted(set(causes), key=list(CAUSES).index)
