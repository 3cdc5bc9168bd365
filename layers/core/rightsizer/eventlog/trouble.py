"""Why tasks and executors failed. An error that only follows from another is given that one's cause."""

from collections.abc import Mapping
from functools import lru_cache

from rightsizer.eventlog import events
from rightsizer.eventlog.executors import Executors, Process
from rightsizer.eventlog.pod_memory import PodMemory
from rightsizer.spark.causes import CAUSES, Cause, by_gravity
from rightsizer.spark.departures import cause_of_loss
from rightsizer.spark.diagnosis import (
    cause_in_text,
    cause_of_exception,
    comes_of_a_kill,
    lacks_managed_memory,
    passes_array_limit,
)
from rightsizer.spark.properties import is_on

_OUTSIDE_HEAP: set[Cause] = {"direct_oom", "native_oom", "metaspace_oom"}


class Trouble:
    def __init__(self) -> None:
        self.causes: set[Cause] = set()
        """Complete once `resolve` has been called."""
        self._explained: dict[Cause, Cause] = {}
        self._cause_of = lru_cache(16)(_cause_of_task_error)
        """Thousands of tasks can fail with one error."""

    def task_failed(self, end: events.TaskEndReason, process: Process, properties: Mapping[str, str]) -> None:
        if end.reason == "ExecutorLostFailure":
            process.lost_tasks = True
            process.depart(end.loss_reason or "")
        elif end.reason == "ExceptionFailure":
            # The trace has the whole chain of causes. A writer, for one, wraps every error in its own.
            text = f"{end.class_name}: {end.description}\n{end.full_stack_trace or ''}"
            cause, past_limit = self._cause_of(text)
            process.passed_array_limit |= past_limit
            if cause:
                process.errors |= {self._under_settings(cause, text, properties)}
        elif end.reason == "FetchFailed":
            # Most fetches fail because an executor has gone, and its removal says why.
            stated = cause_in_text(f"{end.reason}: {end.message}")
            if stated and CAUSES[stated].fault == "size":
                process.errors |= {stated}

    def _under_settings(self, cause: Cause, text: str, properties: Mapping[str, str]) -> Cause:
        """Two settings each add a limit, whose errors read like those of the heap or the pod."""
        if cause == "heap_oom" and is_on(properties, "spark.memory.offHeap.enabled"):
            return self._read_as(cause, "offheap_oom") if lacks_managed_memory(text) else cause
        # A pod's limit kills Python silently, so a MemoryError must come from Python's own limit.
        refused = cause in ("container_oom", "native_oom") and "Traceback (most recent call last)" in text
        if refused and properties.get("spark.executor.pyspark.memory", "").strip("0 kmgbKMGB"):
            return self._read_as(cause, "python_limit")
        return cause

    def resolve(self, executors: Executors, work_ended: int | None, pods: PodMemory) -> None:
        """Sets why each executor was lost. `work_ended` is when a finished application's last job ended."""
        last_added = max((worker.added for worker in executors.workers), default=0)
        for process in executors.processes.values():
            last_seen = process.block_manager_removed
            if last_seen and not process.removed and last_seen < last_added:
                # It was replaced, and the log ends before Spark notices that its pod has vanished.
                process.removed = last_seen
                process.departures += ("executor_lost",)
            process.loss = self._loss(process, work_ended)
            errors = process.errors | ({process.loss} if process.loss else set())
            if "python_crash" in errors and pods.python_filled(process):
                # With cgroup v1 the kernel kills only the pod's largest process, and nothing reports it.
                errors = errors - {"python_crash"} | {self._read_as("python_crash", "container_oom")}
            self.causes |= errors

    def explain(self, cause: Cause) -> Cause:
        """A job's or the driver's error quotes a task's, without what else is known of that task."""
        return cause if cause in self.causes else self._explained.get(cause, cause)

    def _loss(self, process: Process, work_ended: int | None) -> Cause | None:
        loss = cause_of_loss(process.departures, busy=process.lost_tasks, dismissed=process.dismissed)
        at_shutdown = work_ended is not None and (process.removed or 0) >= work_ended
        if at_shutdown and not process.lost_tasks and loss in ("executor_lost", "sigkill", "executor_crash"):
            return None
        if loss == "disk_full" and process.cores is None and not process.tasks:
            # It never started, so the disk was full already.
            return "capacity"
        if loss in ("heap_oom", "sigkill", "executor_crash") and (thrown := _fatal_error(process)):
            # Any OutOfMemoryError ends an executor: exit code 52, 50 if wrapped, or 137 under EMR's hook.
            hides_heap = loss == "executor_crash" or thrown != "heap_oom"
            return self._read_as(loss, thrown) if hides_heap else loss
        return loss

    def _read_as(self, worded: Cause, meant: Cause) -> Cause:
        self._explained[worded] = meant
        return meant


def _cause_of_task_error(text: str) -> tuple[Cause | None, bool]:
    """None if it only follows from the task's being killed. Also whether an array was too long."""
    cause = cause_of_exception(text)
    if cause != "application":
        return cause, False
    return None if comes_of_a_kill(text) else cause, passes_array_limit(text)


def _fatal_error(process: Process) -> Cause | None:
    """The OutOfMemoryError that one of its tasks threw."""
    if "heap_oom" in process.errors:
        return "heap_oom"
    outside_heap = by_gravity(process.errors & _OUTSIDE_HEAP)
    return outside_heap[0] if outside_heap else "application" if process.passed_array_limit else None
