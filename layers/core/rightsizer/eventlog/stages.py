"""The graph of the stages that ran."""

import re
from collections import Counter
from functools import lru_cache
from itertools import chain
from operator import attrgetter

from msgspec import Struct, field

from rightsizer.eventlog import events
from rightsizer.eventlog.profile import Stage
from rightsizer.eventlog.tasks import Tasks
from rightsizer.eventlog.timeline import EventTimes

# Users can set a stage's name to anything, a query included. Only Spark's own form is kept, less its folder.
_CALL_SITE = re.compile(r"([\w$<>]{1,100} at )(?:\S{0,500}/)??([\w.$<>-]{1,100}:\d{1,9})")
_OPERATORS = {"CoalescedRDD": "Coalesce", "JDBCRDD": "Scan JDBCRelation"}
_MOST_PERSISTED = 200
_ROWS_THAT_IDENTIFY_A_SOURCE = 100_000
_id, _parent_ids = attrgetter("rdd_id"), attrgetter("parent_ids")


class StageAttempt(Struct, gc=False):
    job: int | None
    name: str = ""
    parents: list[int] = []
    planned_tasks: int | None = None
    """None if the log lacks the stage's submission."""
    submitted: int = 0
    completed: int | None = None
    failed: bool = False
    tasks: Tasks = field(default_factory=Tasks)
    operators: tuple[str, ...] = ()
    scans: tuple[int, ...] = ()
    """Hashes of the sources that its SQL plan reads."""
    root: int | None = None
    """A hash of the RDDs that it starts from, if it computes anything from them."""
    scans_files: bool = False
    persisted: tuple[int, ...] = ()
    files_read: int | None = None
    files_written: int | None = None


class Stages:
    def __init__(self) -> None:
        self.attempts: dict[tuple[int, int], StageAttempt] = {}
        self._jobs: dict[int, int] = {}
        self._computed_by: dict[int, int] = {}
        """The stage that last ended in each RDD."""
        self._ran: set[int] = set()

    def list_job(self, job: events.JobStart, running_jobs: set[int]) -> None:
        for stage_id in job.stage_ids:
            if self._jobs.get(stage_id) not in running_jobs:
                self._jobs[stage_id] = job.job_id

    def attempt(self, stage_id: int, attempt_id: int) -> StageAttempt:
        key = stage_id, attempt_id if attempt_id > 0 else 0
        if (attempt := self.attempts.get(key)) is None:
            attempt = self.attempts[key] = StageAttempt(self._jobs.get(stage_id))
        return attempt

    def submit(self, info: events.StageInfo, names: set[str], persisted: list[events.Rdd], now: int) -> None:
        """`names` are those of its RDDs."""
        attempt = self.attempt(info.stage_id, info.stage_attempt_id)
        attempt.name = call_site(info.stage_name)
        attempt.parents = self._producers(info)
        attempt.planned_tasks = info.number_of_tasks
        attempt.submitted = now
        # An RDD that reads files is named after their path.
        roots = [rdd.name if "/" in rdd.name else rdd.rdd_id for rdd in info.rdd_info if not rdd.parent_ids]
        attempt.root = hash(frozenset(roots)) if 0 < len(roots) < len(info.rdd_info) else None
        attempt.scans_files = "FileScanRDD" in names
        attempt.persisted = tuple([rdd.rdd_id for rdd in persisted[:_MOST_PERSISTED] if rdd.rdd_id >= 0])
        if not names.isdisjoint(_OPERATORS):
            attempt.operators = tuple(operator for name, operator in _OPERATORS.items() if name in names)
        self._ran.add(info.stage_id)
        if info.rdd_info:
            self._computed_by[info.rdd_info[0].rdd_id] = info.stage_id

    def complete(self, info: events.StageInfo, now: int) -> None:
        attempt = self.attempt(info.stage_id, info.stage_attempt_id)
        attempt.submitted = info.submission_time or attempt.submitted or now
        attempt.completed = info.completion_time or now
        attempt.failed = info.failure_reason is not None
        attempt.tasks.fold_times()
        attempt.tasks.select_slowest()

    def _producers(self, info: events.StageInfo) -> list[int]:
        producers = self._ran.intersection(info.parent_ids)
        if len(producers) < len(info.parent_ids):
            # A skipped parent has a new id, but the RDD that it would compute leads to the stage that did.
            read = set(chain.from_iterable(map(_parent_ids, info.rdd_info))).difference(
                map(_id, info.rdd_info)
            )
            producers.update([self._computed_by[rdd] for rdd in read if rdd in self._computed_by])
        return sorted([stage for stage in producers if stage < info.stage_id])

    def lack_events(self) -> bool:
        """Spark drops events when its listener queue is full, and doesn't say so in the log."""
        short = {
            stage_id: attempt.planned_tasks
            for (stage_id, _), attempt in self.attempts.items()
            if attempt.planned_tasks is None
            or (attempt.tasks.succeeded < attempt.planned_tasks and attempt.completed and not attempt.failed)
        }
        # A late task of an earlier attempt can finish a partition for a later one.
        done: Counter[int] = Counter()
        for (stage_id, _), attempt in self.attempts.items() if short else ():
            done[stage_id] += attempt.tasks.succeeded
        return any(planned is None or done[stage_id] < planned for stage_id, planned in short.items())

    def profile(self, timeline: EventTimes) -> list[Stage]:
        sources: dict[object, int] = {}
        stages = []
        for key, attempt in sorted(self.attempts.items()):
            read = _source_read(attempt)
            source = None if read is None else sources.setdefault(read, len(sources))
            stages.append(_stage(key, attempt, timeline, source))
        return stages


def _source_read(attempt: StageAttempt) -> object:
    if attempt.scans:
        return frozenset(attempt.scans)
    # Each `df.rdd`, as in MLlib, scans again with no plan or path. Only its row count identifies it.
    rows = attempt.tasks.input_rows or 0
    return ("rows", rows) if attempt.scans_files and rows >= _ROWS_THAT_IDENTIFY_A_SOURCE else attempt.root


def _stage(key: tuple[int, int], attempt: StageAttempt, timeline: EventTimes, source: int | None) -> Stage:
    tasks = attempt.tasks
    return Stage(
        id=key[0],
        attempt=key[1],
        job=attempt.job,
        name=attempt.name,
        parents=attempt.parents,
        status="running" if attempt.completed is None else "failed" if attempt.failed else "succeeded",
        planned_tasks=tasks.count if attempt.planned_tasks is None else attempt.planned_tasks,
        submitted_s=timeline.seconds(attempt.submitted),
        completed_s=timeline.seconds_or_none(attempt.completed),
        tasks=tasks.count,
        failed_tasks=tasks.failed,
        task_ms=tasks.times(),
        run_time_ms=non_negative(tasks.run_time_ms),
        cpu_time_ms=tasks.cpu_time_ns and non_negative(tasks.cpu_time_ns // 1_000_000),
        gc_time_ms=non_negative(tasks.gc_time_ms),
        input_bytes=non_negative(tasks.input_bytes),
        output_bytes=non_negative(tasks.output_bytes),
        shuffle_read_bytes=non_negative(tasks.shuffle_read_bytes),
        shuffle_write_bytes=non_negative(tasks.shuffle_write_bytes),
        disk_spill_bytes=non_negative(tasks.disk_spill_bytes),
        peak_task_memory_bytes=tasks.peak_memory_bytes,
        memory_spill_bytes=None if tasks.disk_spill_bytes is None else non_negative(tasks.memory_spill_bytes),
        read_rows=None
        if tasks.run_time_ms is None
        else non_negative((tasks.input_rows or 0) + tasks.shuffle_read_rows),
        wasted_ms=non_negative(tasks.wasted_ms),
        slowest=tasks.slowest,
        operators=list(attempt.operators),
        source=source,
        persisted=list(attempt.persisted),
        files_read=non_negative(attempt.files_read),
        files_written=non_negative(attempt.files_written),
    )


@lru_cache(1024)
def call_site(name: str) -> str:
    site = _CALL_SITE.fullmatch(name)
    return site[1] + site[2] if site else ""


def non_negative(total: int | None) -> int | None:
    """A clock that was set back, or a faulty data source, can report less than nothing."""
    return total if total is None or 0 <= total < 2**63 else None
