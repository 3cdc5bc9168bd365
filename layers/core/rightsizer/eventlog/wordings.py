"""Why something failed, from the words of Spark, Kubernetes, YARN and EMR."""

import re
from collections.abc import Iterable

from rightsizer.eventlog.profile import Cause

_EXIT = r"exit(?:ed with)?[ _]?(?:code|status)(?: is)?[:= ]{0,3}"
# The first match decides. Kubernetes reports exit 137 for an eviction too, so its stated reasons come first.
_WORDINGS: list[tuple[Cause, str]] = [
    (
        "disk_full",
        r"no space left on device|ephemeral[- ](local )?storage|usage of emptydir volume|diskpressure"
        r"|disk quota exceeded|local-dirs (are bad|usable space)",
    ),
    ("driver_oom", r"not enough memory to build and broadcast"),
    (
        "container_oom",
        r"oomkilled|exceeding (physical |virtual )?memory limits|beyond (the ')?(physical|virtual)'? memory"
        r"|unable to create (new )?native thread|\bmemoryerror\b|arraymemoryerror|cannot allocate memory",
    ),
    # No heap is large enough for these: a GPU's memory, and the JVM's longest array.
    ("application", r"\brmm\b|gpu ?outofmemory|gpu\w*oom|cudaerror|array size exceeds vm limit"),
    (
        "heap_oom",
        rf"outof(direct)?memoryerror|java heap space|gc overhead limit exceeded|{_EXIT}52\b"
        r"|memory to build hash (relation|map)|could not allocate memory to grow",
    ),
    (
        "executor_lost",
        r"\bevicted\b|deleted by a user or the framework|not found in the cluster|\*lost\* node|preempted"
        r"|node ?shutdown|spot (instance )?(interruption|termination|preemption)",
    ),
    ("sigkill", rf"{_EXIT}137\b"),
    ("gc_stall", r"heartbeat timed out"),
    (
        "capacity",
        r"insufficient (\w+ )?(cpu|memory|capacity|resources)|failedscheduling|unschedulable|exceeded quota"
        r"|has not accepted any resources|job-start-timeout|(stuck|timed out) in (the )?submitted"
        r"|(not|n't) have (enough|sufficient) (\w+ )?(resources|capacity)",
    ),
    (
        "executor_lost",
        rf"{_EXIT}143\b|executorlostfailure|fetchfailed|remote rpc client disassociated|(worker|slave) lost"
        r"|max number of executor failures",
    ),
    ("unknown", r"python worker exited unexpectedly"),
]
_PATTERNS = [(cause, re.compile(wording)) for cause, wording in _WORDINGS]
_RELEASED = re.compile(
    rf"decommission|killed by (the )?driver|driver (requested|terminated|commanded)|{_EXIT}0\b"
    r"|during shutdown|executor (is |was )?idle|cluster (downsizing|termination)"
    r"|explicit termination request|dynamic allocation",
    re.IGNORECASE,
)
_SPARKS_OWN = re.compile(r"ExecutorLostFailure|FetchFailed|Max number of executor failures")
_GRAVEST_FIRST: tuple[Cause, ...] = (
    "driver_oom",
    "container_oom",
    "heap_oom",
    "disk_full",
    "gc_stall",
    "sigkill",
    "executor_lost",
    "capacity",
    "application",
    "unknown",
)
_LONGEST_TEXT = 20_000


def by_gravity(causes: Iterable[Cause]) -> list[Cause]:
    """Causes ahead of their consequences: an executor that runs out of memory is then lost."""
    return sorted(set(causes), key=_GRAVEST_FIRST.index)


def cause_in_text(text: str) -> Cause | None:
    """The cause that a message states, if any."""
    if len(text) > 2 * _LONGEST_TEXT:
        text = text[:_LONGEST_TEXT] + text[-_LONGEST_TEXT:]
    # A pod's report covers its sidecars, whose memory is not Spark's.
    summary, *containers = text.lower().split("container name: ")
    spark = [container for container in containers if container.startswith("spark-kubernetes-")]
    text = " ".join([summary, *(spark or containers)])
    return next((cause for cause, pattern in _PATTERNS if pattern.search(text)), None)


def cause_of_loss(reason: str) -> Cause | None:
    """Why an executor went. None if it was released on purpose."""
    cause = cause_in_text(reason)
    if cause in (None, "executor_lost", "sigkill") and _RELEASED.search(reason.split("container name: ")[0]):
        return None
    return cause or "executor_lost"


def cause_of_exception(text: str) -> Cause:
    """A program's own error may speak of evictions or capacity, and mean some other system's."""
    cause = cause_in_text(text)
    if cause in ("executor_lost", "capacity", "sigkill", "gc_stall") and not _SPARKS_OWN.search(text):
        return "application"
    return cause or "application"
