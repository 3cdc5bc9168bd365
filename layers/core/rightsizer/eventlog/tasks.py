"""A stage's tasks, folded as they come into sums and a bounded distribution of times."""

from bisect import bisect_right
from dataclasses import dataclass, field
from heapq import heappush, heapreplace

from rightsizer.eventlog.events import InputMetrics, OutputMetrics, ShuffleRead, ShuffleWrite, TaskMetrics
from rightsizer.eventlog.profile import SlowTask

_BATCH = 2048
_LONGEST_ALONE = 8
_SLOW_MS, _SLOW_RATIO = 250, 1.3
_STANDS_OUT = 1.8
"""Slow tasks are kept only if the longest took this many times the mean of the others."""
_GROUP_RATIO = 1.2
"""Tasks within 20% of each other share a group, so the groups from 1 ms to a day number under 100."""
_GROUP_ENDS = sorted({int(_GROUP_RATIO**power) for power in range(170)})


@dataclass(slots=True)
class Tasks:
    """A total is None until a task reports it."""

    succeeded: int = 0
    failed: int = 0
    killed: int = 0
    run_time_ms: int | None = None
    cpu_time_ns: int | None = None
    gc_time_ms: int | None = None
    disk_spill_bytes: int | None = None
    peak_memory_bytes: int | None = None
    input_bytes: int | None = None
    input_rows: int | None = None
    output_bytes: int | None = None
    shuffle_read_bytes: int | None = None
    shuffle_write_bytes: int | None = None
    shuffle_read_rows: int = 0
    memory_spill_bytes: int = 0
    wasted_ms: int = 0
    slow_ms: int = _SLOW_MS
    """A task that takes longer is one of the slowest so far."""
    slowest: list[SlowTask] = field(default_factory=list)
    _slowest: list[tuple[int, int, str, bool, TaskMetrics]] = field(default_factory=list)
    _times: list[int] = field(default_factory=list)
    _groups: dict[int, tuple[int, int]] = field(default_factory=dict)

    @property
    def count(self) -> int:
        return self.succeeded + self.failed + self.killed

    def succeed(self, slot_ms: int) -> None:
        self.succeeded += 1
        self._times.append(slot_ms if slot_ms > 0 else 0)
        if not self.succeeded % _BATCH:
            self.fold_times()

    def note_slow(self, slot_ms: int, executor: str, cold: bool, task: TaskMetrics) -> None:
        entry = slot_ms, self.succeeded, executor, cold, task
        if len(self._slowest) < _LONGEST_ALONE:
            heappush(self._slowest, entry)
        else:
            heapreplace(self._slowest, entry)
            self.slow_ms = self._slowest[0][0]

    def select_slowest(self) -> None:
        """Keeps only those that stand out, without their events, so that most stages keep nothing."""
        if not self._slowest:
            return
        total = sum(self._times) + sum([total for total, _ in self._groups.values()])
        slow = [entry for entry in self._slowest if entry[0] > _SLOW_RATIO * total / self.succeeded]
        self._slowest = []
        others_ms = (total - sum([entry[0] for entry in slow])) / max(1, self.succeeded - len(slow))
        if slow and max(slow)[0] >= _STANDS_OUT * others_ms and not self.slowest:
            self.slowest = [
                _slow_task(ms, name, cold, task) for ms, _, name, cold, task in sorted(slow)[::-1]
            ]

    def measure(self, task: TaskMetrics) -> None:
        # This is written out, because it runs once per task and a loop over names takes four times as long.
        if task.executor_run_time is not None:
            self.run_time_ms = (self.run_time_ms or 0) + task.executor_run_time
        if task.executor_cpu_time is not None:
            self.cpu_time_ns = (self.cpu_time_ns or 0) + task.executor_cpu_time
        if task.jvm_gc_time is not None:
            self.gc_time_ms = (self.gc_time_ms or 0) + task.jvm_gc_time
        if task.disk_bytes_spilled is not None:
            self.disk_spill_bytes = (self.disk_spill_bytes or 0) + task.disk_bytes_spilled
            if task.memory_bytes_spilled:
                self.memory_spill_bytes += task.memory_bytes_spilled
        if (peak := task.peak_execution_memory) is not None and peak >= (self.peak_memory_bytes or 0):
            self.peak_memory_bytes = peak
        if (read := task.input_metrics) is not None:
            self.input_bytes = (self.input_bytes or 0) + read.bytes_read
            if read.records_read is not None:
                self.input_rows = (self.input_rows or 0) + read.records_read
        if (written := task.output_metrics) is not None:
            self.output_bytes = (self.output_bytes or 0) + written.bytes_written
        if (fetched := task.shuffle_read_metrics) is not None:
            self.shuffle_read_bytes = (
                (self.shuffle_read_bytes or 0) + fetched.remote_bytes_read + fetched.local_bytes_read
            )
            self.shuffle_read_rows += fetched.total_records_read
        if (shuffled := task.shuffle_write_metrics) is not None:
            self.shuffle_write_bytes = (self.shuffle_write_bytes or 0) + shuffled.shuffle_bytes_written

    def fold_times(self) -> None:
        """Moves all but the longest times into their groups."""
        if len(self._times) <= _LONGEST_ALONE:
            return
        self._times.sort()
        rest, self._times = self._times[:-_LONGEST_ALONE], self._times[-_LONGEST_ALONE:]
        start = 0
        while start < len(rest):
            group = bisect_right(_GROUP_ENDS, rest[start])
            end = bisect_right(rest, _GROUP_ENDS[group] - 1)
            total, count = self._groups.get(group, (0, 0))
            self._groups[group] = total + sum(rest[start:end]), count + end - start
            start = end

    def times(self) -> list[tuple[float, int]]:
        """(mean milliseconds in a slot, tasks) of those that succeeded, longest first."""
        self.fold_times()
        times = [(float(time), 1) for time in self._times]
        if self._groups:
            times += [(round(total / count, 2), count) for total, count in self._groups.values()]
        times.sort(reverse=True)
        return times


def _slow_task(ms: int, executor: str, cold: bool, task: TaskMetrics) -> SlowTask:
    read, fetched = task.input_metrics or InputMetrics(), task.shuffle_read_metrics or ShuffleRead()
    output, shuffled = task.output_metrics or OutputMetrics(), task.shuffle_write_metrics or ShuffleWrite()
    return SlowTask(
        ms=ms,
        run_ms=task.executor_run_time and max(0, task.executor_run_time),
        executor=executor[:100],
        read_bytes=max(0, read.bytes_read + fetched.remote_bytes_read + fetched.local_bytes_read),
        read_rows=max(0, (read.records_read or 0) + fetched.total_records_read),
        written_bytes=max(0, output.bytes_written + shuffled.shuffle_bytes_written),
        cold=cold,
    )
