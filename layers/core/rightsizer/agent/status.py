"""Turns what the plugin sees of the driver into a snapshot. ShapingView.java writes these rows.

The agent imports this: standard library only, Python 3.7.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from rightsizer.replay.snapshot import LiveExecutor, LiveStage, Snapshot, call_site


class _Node(NamedTuple):
    stage: LiveStage
    shuffle: int | None
    """The one that it writes. A later job knows the same shuffle by a new stage id."""
    inputs: list[int]
    indeterminate: bool
    """Its input can't be made again in the same order, so a failed fetch could end the job."""


class Status:
    def __init__(self) -> None:
        self._jobs: dict[int, dict[int, _Node]] = {}
        self._started: set[int] = set()
        self._ended: set[tuple[int, int]] = set()
        self._written: dict[int | None, int] = {}
        """Bytes, by shuffle."""

    def snapshot(self, state: Mapping[str, Any], leaving: Collection[str]) -> Snapshot:
        finished = []
        for kind, *row in state["events"]:
            if kind == "job_started":
                self._jobs[row[0]] = _graph(row[1])
            elif kind == "job_ended":
                self._jobs.pop(row[0], None)
            else:
                finished.append(self._end(*row))
        running = [self._running(*row) for row in state["running"] if tuple(row[:2]) not in self._ended]
        self._started.update(stage.id for stage in [*running, *finished])
        return Snapshot(
            now_s=state["now_s"],
            executors=[_executor(*row) for row in state["executors"] if row[0] not in ("driver", *leaving)],
            running=running,
            pending=self._pending(),
            finished=[stage for stage in finished if stage.start_s is not None],
        )

    def _end(self, *row: Any) -> LiveStage:
        stage, attempt, name, tasks, start_s, end_s, shuffle, written = row
        self._ended.add((stage, attempt))
        if shuffle is not None:
            self._written[shuffle] = self._written.get(shuffle, 0) + written
        return LiveStage(stage, call_site(name), tasks, 0, (), start_s, end_s, retried=attempt > 0)

    def _running(self, *row: Any) -> LiveStage:
        stage, attempt, name, tasks, start_s, done, active, read = row
        node = next((graph[stage] for graph in self._jobs.values() if stage in graph), None)
        fetching = node is None or bool(node.inputs)
        if node and node.inputs and not node.indeterminate and done + active >= tasks:
            # One that has read more than was written reads some of it twice, and may not have finished.
            fetching = read != sum(self._written.get(shuffle, -1) for shuffle in node.inputs)
        # Speculative copies run beside the tasks that they copy.
        unfinished = max(tasks - done, active)
        return LiveStage(stage, call_site(name), tasks, unfinished, (), start_s, None, attempt > 0, fetching)

    def _pending(self) -> list[LiveStage]:
        """Stages yet to start. The ancestors of one that has started, or whose shuffle exists, won't run."""
        pending: dict[int, LiveStage] = {}
        for graph in self._jobs.values():
            queue = [max(graph, default=-1)]
            for stage in queue:
                node = graph.get(stage)
                if node and not (stage in self._started or stage in pending or node.shuffle in self._written):
                    pending[stage] = node.stage
                    queue += node.stage.parents
        return list(pending.values())


def _graph(rows: list[Any]) -> dict[int, _Node]:
    shuffles = {row[0]: row[4] for row in rows}
    return {
        stage: _Node(
            LiveStage(stage, call_site(name), tasks, tasks, parents),
            shuffle,
            [shuffles.get(parent, -1) for parent in parents],
            indeterminate,
        )
        for stage, name, tasks, parents, shuffle, indeterminate in rows
    }


def _executor(*row: Any) -> LiveExecutor:
    name, running, shuffle_bytes, cached_blocks, in_memory, on_disk = row
    # Without RDD blocks, what it stores is copies of broadcasts, which need no moving.
    cached = (in_memory, on_disk) if cached_blocks > 0 else (0, 0)
    return LiveExecutor(name, running, shuffle_bytes, *cached)
