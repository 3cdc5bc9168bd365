"""The run profile: what one Spark application asked for, and what it did.

Times are seconds since the application's start. None means unknown, never zero.
"""

from bisect import bisect_left
from datetime import datetime
from itertools import accumulate
from typing import Annotated, Literal

from msgspec import Meta, Struct

from rightsizer.spark.causes import Cause
from rightsizer.spark.stated import Stated

FORMAT_VERSION = 1

Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Time = Annotated[float, Meta(ge=0, le=1e13)]
Name = Annotated[str, Meta(max_length=1000)]

Outcome = Literal["succeeded", "failed", "unknown"]
Reported = Literal[
    "ready",
    "off",
    "rescued",
    "restored",
    "released",
    "handed_over",
    "enlarged",
    "cpu",
    "spot",
    "left_spot",
    "left_fallback",
    "gave_up",
]
Hazard = Literal["outside_effects", "local_checkpoint", "barrier_stage", "user_code", "nondeterministic"]


class Executor(Struct, kw_only=True):
    id: Name
    cores: Count
    added_s: Time
    removed_s: Time | None = None
    loss: Cause | None = None
    """Why it was lost. None if it stayed, or was released on purpose."""
    resource_profile: Count = 0
    """Only profile 0 takes its size from the `spark.executor.*` properties."""
    unified_memory_bytes: Count | None = None
    """The part of its memory that execution and the cache share."""
    tasks: Count = 0
    last_task_s: Time | None = None
    """When its last task ended."""
    peak_heap_bytes: Count | None = None
    enlarged: bool = False
    """The plugin gave it its size, in a rescue or a hand-over. It isn't the one that the properties state."""
    retired: bool = False
    """The plugin replaced it with one of another size."""
    spot: bool = False
    """The plugin placed it on a Spot node."""

    def held_until_s(self, end_s: float) -> float:
        return end_s if self.removed_s is None else min(end_s, self.removed_s)


class NetReport(Struct, kw_only=True):
    """What the safety net's plugin said."""

    time_s: Time
    what: Reported
    executors: list[Name] = []
    """Those retired or released."""
    detail: Name = ""
    """Names and numbers, as `key=value`."""

    def fact(self, key: str) -> str | None:
        return dict(word.partition("=")[::2] for word in self.detail.split()).get(key)


class SlowTask(Struct, kw_only=True, gc=False):
    ms: Count
    run_ms: Count | None = None
    """The part of `ms` that it spent running."""
    executor: Name
    read_bytes: Count = 0
    read_rows: Count = 0
    written_bytes: Count = 0
    cold: bool = False
    """It was among its executor's first tasks, which load classes and start Python."""


class Stage(Struct, kw_only=True):
    """One attempt of a stage that was submitted."""

    id: Count
    attempt: Count = 0
    job: Count | None = None
    """The job that ran it."""
    name: Name = ""
    """The call site."""
    parents: list[Count] = []
    """Stages that ran and whose output it reads. A skipped parent is replaced by the stage it reuses."""
    status: Literal["succeeded", "failed", "running"] = "succeeded"
    planned_tasks: Count
    submitted_s: Time
    completed_s: Time | None = None
    tasks: Count = 0
    failed_tasks: Count = 0
    task_ms: list[tuple[Time, Count]] = []
    """(mean time in a slot, number of tasks) groups, longest first. The longest tasks stand alone."""
    run_time_ms: Count | None = None
    cpu_time_ms: Count | None = None
    gc_time_ms: Count | None = None
    input_bytes: Count | None = None
    output_bytes: Count | None = None
    shuffle_read_bytes: Count | None = None
    shuffle_write_bytes: Count | None = None
    disk_spill_bytes: Count | None = None
    peak_task_memory_bytes: Count | None = None
    memory_spill_bytes: Count | None = None
    """What was spilled, at its size in memory."""
    read_rows: Count | None = None
    """From sources and shuffles."""
    wasted_ms: Count | None = None
    """The time for which failed tasks occupied slots."""
    slowest: list[SlowTask] = []
    """Up to eight tasks that took far longer than the rest, longest first."""
    operators: list[Name] = []
    """The SQL operators that it ran, from its source upwards."""
    source: Count | None = None
    """A number shared by the run's stages that read the same files, table or RDD."""
    persisted: list[Count] = []
    """The persisted RDDs that it computes or reads."""
    files_read: Count | None = None
    files_written: Count | None = None

    @property
    def succeeded_tasks(self) -> int:
        return sum(tasks for _, tasks in self.task_ms)

    @property
    def work_ms(self) -> float:
        """The time for which the tasks that succeeded occupied slots."""
        return sum(ms * tasks for ms, tasks in self.task_ms)

    @property
    def median_ms(self) -> float:
        so_far = list(accumulate(tasks for _, tasks in self.task_ms))
        return self.task_ms[bisect_left(so_far, so_far[-1] / 2)][0]


class Job(Struct, kw_only=True):
    id: Count
    submitted_s: Time
    completed_s: Time | None = None
    succeeded: bool | None = None
    sql_execution: Count | None = None
    listing: bool = False
    """Spark started it to list a source's files."""


class RunProfile(Struct, kw_only=True):
    format_version: int = FORMAT_VERSION
    app_id: Name | None = None
    attempt: Name | None = None
    app_name: Name | None = None
    spark_version: Name | None = None
    started_at: Annotated[datetime, Meta(tz=True)] | None = None
    complete: bool
    """The log reaches the application's end."""
    damage: list[str] = []
    """What is missing from the log, such as unreadable lines or compacted history."""
    outcome: Outcome
    failure: Cause | None = None
    error_class: Name | None = None
    """The innermost class of the exception that failed it. Its message is never kept."""
    trouble: list[Cause] = []
    """Every cause seen, also in a run that recovered."""
    duration_s: Time | None = None
    properties: dict[str, str] = {}
    """Only those that sizing uses, as they took effect: with the executors' real cores, heap and count."""
    asked: dict[str, str] | None = None
    """The same properties as they were submitted. None if they are the same as `properties`."""
    settings_digest: Name | None = None
    """A digest of the other settings that stay the same from run to run, to notice changes."""
    stated: Stated = Stated()
    """What its properties say of disk, Spot, gangs and speculation. A log shows nothing of pod templates."""
    tuning: dict[str, str] | None = None
    """The few switches that decide which fix suits a job, where they were set."""
    python: bool = False
    streaming: bool = False
    jdbc: bool = False
    hazards: list[Hazard] = []
    """Why not to replace executors or repeat tasks. `nondeterministic` means before a shuffle."""
    tasks_checked: bool = False
    """Every stage and its query's plan was examined, so a hazard that isn't listed was not there."""
    reports: list[NetReport] = []
    """Of the `cpu` reports, only the last."""
    pod_cpu: list[tuple[Time, Time, Time]] = []
    """(time, CPU seconds, seconds spent waiting for a CPU): totals so far over the executors' whole pods."""
    tasks: Count = 0
    executors_peak: Count = 0
    """The most at once. In a rescue, an executor and its replacement count as one."""
    executor_run_time_ms: Count | None = None
    cpu_time_ms: Count | None = None
    gc_time_ms: Count | None = None
    input_bytes: Count | None = None
    input_rows: Count | None = None
    shuffle_write_bytes: Count | None = None
    disk_spill_bytes: Count | None = None
    peak_cached_bytes: Count | None = None
    """In memory, across all executors. 0 if nothing was persisted."""
    estimated_cached_bytes: Count | None = None
    """The persisted data that was wanted at once, from what stages read of it. None if none read any."""
    cache_evicted: bool | None = None
    """Persisted data did not fit in memory, so it went to disk or was computed again."""
    peak_heap_bytes: Count | None = None
    peak_unified_bytes: Count | None = None
    """The part of an executor's heap that Spark lent to joins, sorts, broadcasts and cached data."""
    peak_rss_bytes: Count | None = None
    """The largest executor's whole process tree."""
    peak_non_heap_rss_bytes: Count | None = None
    """What an executor held beside its heap, Python included. It errs on the high side."""
    peak_python_rss_bytes: Count | None = None
    driver_peak_heap_bytes: Count | None = None
    driver_peak_rss_bytes: Count | None = None
    executors: list[Executor] = []
    jobs: list[Job] = []
    stages: list[Stage] = []

    def reported(self, what: Reported) -> NetReport | None:
        """The first such report."""
        return next((report for report in self.reports if report.what == what), None)

    @property
    def whole(self) -> bool:
        """Only a whole log is evidence for a shrink."""
        return self.complete and not self.damage
