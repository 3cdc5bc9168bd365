"""The run profile: what one Spark application asked for, and what it did.

Times are seconds since the application's start. None means unknown, never zero.
"""

from datetime import datetime
from typing import Literal

from msgspec import Struct

Cause = Literal[
    "heap_oom",
    "container_oom",
    "sigkill",
    "gc_stall",
    "driver_oom",
    "disk_full",
    "executor_lost",
    "capacity",
    "application",
    "unknown",
]
Outcome = Literal["succeeded", "failed", "unknown"]


class Executor(Struct, kw_only=True):
    id: str
    cores: int
    added_s: float
    removed_s: float | None = None
    loss: Cause | None = None
    """Why it was lost. None if it stayed, or was released on purpose."""


class Stage(Struct, kw_only=True):
    """One attempt of a stage that was submitted."""

    id: int
    attempt: int = 0
    job: int | None = None
    """The job that ran it."""
    name: str = ""
    """The call site."""
    parents: list[int] = []
    """Stages that ran and whose output it reads. A skipped parent is replaced by the stage it reuses."""
    status: Literal["succeeded", "failed", "running"] = "succeeded"
    planned_tasks: int
    submitted_s: float
    completed_s: float | None = None
    tasks: int = 0
    failed_tasks: int = 0
    task_ms: list[tuple[float, int]] = []
    """(mean time in a slot, number of tasks) groups, longest first. The longest tasks stand alone."""
    run_time_ms: int | None = None
    cpu_time_ms: int | None = None
    gc_time_ms: int | None = None
    input_bytes: int | None = None
    output_bytes: int | None = None
    shuffle_read_bytes: int | None = None
    shuffle_write_bytes: int | None = None
    disk_spill_bytes: int | None = None
    peak_task_memory_bytes: int | None = None


class Job(Struct, kw_only=True):
    id: int
    submitted_s: float
    completed_s: float | None = None
    succeeded: bool | None = None
    sql_execution: int | None = None


class RunProfile(Struct, kw_only=True):
    format_version: int = 1
    app_id: str | None = None
    attempt: str | None = None
    app_name: str | None = None
    spark_version: str | None = None
    started_at: datetime | None = None
    complete: bool
    """The log reaches the application's end."""
    damage: list[str] = []
    """What is missing from the log, such as unreadable lines or compacted history."""
    outcome: Outcome
    failure: Cause | None = None
    trouble: list[Cause] = []
    """Every cause seen, also in a run that recovered."""
    duration_s: float | None = None
    properties: dict[str, str] = {}
    """Only those that sizing uses, as they took effect."""
    settings_digest: str | None = None
    """A digest of the other settings that stay the same from run to run, to notice changes."""
    python: bool = False
    streaming: bool = False
    jdbc: bool = False
    tasks: int = 0
    executors_peak: int = 0
    executor_run_time_ms: int | None = None
    cpu_time_ms: int | None = None
    gc_time_ms: int | None = None
    input_bytes: int | None = None
    input_rows: int | None = None
    shuffle_write_bytes: int | None = None
    disk_spill_bytes: int | None = None
    peak_cached_bytes: int | None = None
    """In memory, across all executors."""
    peak_heap_bytes: int | None = None
    peak_rss_bytes: int | None = None
    """The largest executor's whole process tree."""
    peak_python_rss_bytes: int | None = None
    driver_peak_heap_bytes: int | None = None
    driver_peak_rss_bytes: int | None = None
    executors: list[Executor] = []
    jobs: list[Job] = []
    stages: list[Stage] = []

    @property
    def whole(self) -> bool:
        """Only a whole log is evidence for a shrink."""
        return self.complete and not self.damage
