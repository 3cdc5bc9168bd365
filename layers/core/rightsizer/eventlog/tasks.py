"""A stage's tasks, folded as they come into sums and a bounded distribution of times."""

from math import log

from rightsizer.eventlog.events import TaskEnd

_LONGEST_ALONE = 8
_GROUP_WIDTH = log(1.2)
"""Tasks within 20% of each other share a group, so the groups from 1 ms to a day number 100."""


class Tasks:
    """A total is None until a task reports it."""

    __slots__ = ("_groups", "_longest", "count", "failed", "succeeded", "totals")

    def __init__(self) -> None:
        self.count = self.failed = self.succeeded = 0
        self.totals: dict[str, int] = {}
        self._longest: list[int] = []
        self._groups: dict[int, tuple[int, int]] = {}

    def fold(self, tasks: list[TaskEnd]) -> None:
        """Sums run several times faster over a batch than task by task."""
        done = [task.task_info for task in tasks if task.task_end_reason.reason == "Success"]
        self.count += len(tasks)
        self.succeeded += len(done)
        if len(done) < len(tasks):
            harmless = ("Success", "TaskKilled", "TaskCommitDenied")
            self.failed += sum(task.task_end_reason.reason not in harmless for task in tasks)
        self._fold_times([info.finish_time - info.launch_time for info in done])
        self._fold_metrics(tasks)

    def _fold_times(self, times: list[int]) -> None:
        times += self._longest
        times.sort(reverse=True)
        self._longest = times[:_LONGEST_ALONE]
        for time in times[_LONGEST_ALONE:]:
            group = int(log(time) / _GROUP_WIDTH) if time > 0 else -1
            total, count = self._groups.get(group, (0, 0))
            self._groups[group] = total + time, count + 1

    def _fold_metrics(self, tasks: list[TaskEnd]) -> None:
        metrics = [task.task_metrics for task in tasks if task.task_metrics is not None]
        inputs = [m.input_metrics for m in metrics if m.input_metrics is not None]
        reads = [m.shuffle_read_metrics for m in metrics if m.shuffle_read_metrics is not None]
        writes = [m.shuffle_write_metrics for m in metrics if m.shuffle_write_metrics is not None]
        reported: dict[str, list[int | None]] = {
            "run_time_ms": [m.executor_run_time for m in metrics],
            "cpu_time_ns": [m.executor_cpu_time for m in metrics],
            "gc_time_ms": [m.jvm_gc_time for m in metrics],
            "disk_spill_bytes": [m.disk_bytes_spilled for m in metrics],
            "input_bytes": [read.bytes_read for read in inputs],
            "input_rows": [read.records_read for read in inputs],
            "output_bytes": [m.output_metrics.bytes_written for m in metrics if m.output_metrics is not None],
            "shuffle_read_bytes": [read.remote_bytes_read + read.local_bytes_read for read in reads],
            "shuffle_write_bytes": [write.shuffle_bytes_written for write in writes],
        }
        totals = self.totals
        for name, values in reported.items():
            if values.count(None) < len(values):
                totals[name] = max(0, totals.get(name, 0) + sum(filter(None, values)))
        peaks = [m.peak_execution_memory for m in metrics if m.peak_execution_memory is not None]
        if peaks:
            totals["peak_task_memory_bytes"] = max(totals.get("peak_task_memory_bytes", 0), *peaks)

    def times(self) -> list[tuple[float, int]]:
        """(mean milliseconds in a slot, tasks) of those that succeeded, longest first."""
        groups = sorted(self._groups.items(), reverse=True)
        alone = [(float(max(0, time)), 1) for time in self._longest]
        return alone + [(round(max(0, total) / count, 2), count) for _, (total, count) in groups]
