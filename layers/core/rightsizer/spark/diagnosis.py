"""Why something failed, from the words of Spark, Kubernetes, YARN and EMR."""

import re

from rightsizer.spark.causes import ARRAY_LIMIT, CAUSES, EXIT, WORDINGS, Cause

_EXIT_CODE = re.compile(rf"{EXIT}\d+")
_SIDECAR = re.compile(r"fluent|sidecar|istio|envoy|linkerd")
_SPARKS_OWN = re.compile(
    r"ExecutorLostFailure|FetchFailed|Max number of executor failures|Executor\$TaskRunner@\w+ rejected from"
)
_FROM_EXECUTOR = re.compile(
    rf"{_SPARKS_OWN.pattern}|Lost (task|executor)|stage failure|\) failed in |Executor\$TaskRunner"
    r"|Python ?(worker|Exception)|pyspark/worker\.py|SparkOutOfMemoryError|UNABLE_TO_ACQUIRE_MEMORY"
    r"|\b[Ee]xecutors? (\d|with id|with ID|pod|container)|spark-kubernetes-executor|-exec-\d"
)
_MANAGED_MEMORY = re.compile(r"[Uu]nable.to.acquire|UNABLE_TO_ACQUIRE|memory to build hash|memory to grow")
_ARRAY_LIMIT = re.compile(ARRAY_LIMIT, re.IGNORECASE)
_INTERRUPTED = re.compile(
    r"calling spill\(\) on \S+ : (null|.{0,100}[Ii]nterrupt)|ClosedByInterruptException|TaskKilledException"
)
_OF_PROCESSES = ("executor_lost", "executor_crash", "capacity", "sigkill", "gc_stall")
_LONGEST_TEXT = 20_000


def cause_in_text(text: str) -> Cause | None:
    """The cause that a message states, if any."""
    if len(text) > 2 * _LONGEST_TEXT:
        text = text[:_LONGEST_TEXT] + text[-_LONGEST_TEXT:]
    # A pod's report covers its sidecars, whose memory is not Spark's.
    summary, *containers = text.lower().split("container name: ")
    own = [each for each in containers if each.startswith("spark-kubernetes-")] or [
        each for each in containers if not _SIDECAR.search(each.partition("\n")[0])
    ]
    ended_sidecars = [each for each in containers if each not in own and _EXIT_CODE.search(each)]
    if any("oomkilled" in each for each in ended_sidecars) and not any(map(_EXIT_CODE.search, own)):
        return "sidecar_oom"
    text = " ".join([_EXIT_CODE.sub("", summary) if ended_sidecars else summary, *own])
    return next((cause for cause, wording in WORDINGS if re.search(wording, text)), None)


def cause_of_exception(text: str) -> Cause:
    """A program's own error may speak of evictions or capacity, and mean some other system's."""
    cause = cause_in_text(text)
    if cause in _OF_PROCESSES and not _SPARKS_OWN.search(text):
        return "application"
    return cause or "application"


def lacks_managed_memory(text: str) -> bool:
    """Spark refused a task memory from its own pool, which lies off the heap if off-heap memory is on."""
    return bool(_MANAGED_MEMORY.search(text))


def passes_array_limit(text: str) -> bool:
    """It is an OutOfMemoryError, so the JVM then exits just as it does for want of heap."""
    return bool(_ARRAY_LIMIT.search(text[:_LONGEST_TEXT] + text[_LONGEST_TEXT:][-_LONGEST_TEXT:]))


def comes_of_a_kill(text: str) -> bool:
    """Spark interrupts a task that it no longer needs, such as the slower of two speculative copies."""
    return bool(_INTERRUPTED.search(text[:_LONGEST_TEXT]))


def quotes_executor(text: str) -> bool:
    return bool(_FROM_EXECUTOR.search(text))


def cause_of_driver_exception(text: str) -> Cause:
    """An error that the driver threw is about the driver, unless it passes on an executor's."""
    cause = cause_of_exception(text)
    return cause if quotes_executor(text) else CAUSES[cause].in_driver or cause


def cause_in_state_details(details: str) -> Cause | None:
    """EMR watches only the driver's pod, so that is the one it speaks of."""
    cause = cause_in_text(details)
    if cause is None or quotes_executor(details):
        return cause
    if cause == "container_oom" and _SIDECAR.search(details) and "spark-kubernetes-" not in details:
        return "sidecar_oom"
    cause = CAUSES[cause].in_driver or cause
    return None if cause == "unknown" else cause
