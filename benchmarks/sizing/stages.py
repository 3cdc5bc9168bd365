"""A stage graph from a real log, and a fluid first-in-first-out schedule of it.

Stages queue for the cluster as a whole, with no task placed on a slot. That shares nothing with
the strategy's duration model, and it schedules many variants of a run (columns) at once.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rightsizer.eventlog.profile import RunProfile, Stage

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Graph:
    """Arrays have one row per stage, in order of submission."""

    stages: list[Stage]
    newly_finished: list[list[int]]
    """The rows that ended between the previous row's submission and this one's."""
    pause_s: Floats
    """Driver time before the stage."""
    tasks: Floats
    mean_s: Floats
    longest_s: Floats
    shortest_s: Floats
    """The lowest quartile."""


def graph_of(profile: RunProfile, longest_pause_s: float = np.inf) -> Graph:
    ended = [stage for stage in profile.stages if stage.task_ms and stage.completed_s is not None]
    stages = sorted(ended, key=lambda stage: stage.submitted_s)
    running: dict[int, float] = {}
    newly_finished, rows, last_end_s = [], [], stages[0].submitted_s
    for row, stage in enumerate(stages):
        finished = [other for other, end_s in running.items() if end_s <= stage.submitted_s]
        last_end_s = max([last_end_s, *(running.pop(other) for other in finished)])
        newly_finished.append(finished)
        running[row] = stage.completed_s or 0.0
        tasks = sum(count for _, count in stage.task_ms)
        mean_ms = sum(ms * count for ms, count in stage.task_ms) / tasks
        pause_s = min(stage.submitted_s - last_end_s, longest_pause_s)
        rows.append((pause_s, tasks, mean_ms / 1e3, stage.task_ms[0][0] / 1e3, _quartile_ms(stage) / 1e3))
    return Graph(stages, newly_finished, *np.array(rows, dtype=float).T[:, :, None])


def _quartile_ms(stage: Stage) -> float:
    left = sum(count for _, count in stage.task_ms) * 0.75
    for ms, count in stage.task_ms:
        left -= count
        if left <= 0:
            return ms
    return 0.0


def schedule(
    graph: Graph, slots: Floats | int, tasks: Floats, stretch: Floats | float
) -> tuple[Floats, Floats]:
    """When each stage is submitted and ends, with `tasks` tasks that take `stretch` times as long."""
    task_s = graph.mean_s * stretch
    busy = tasks * task_s / slots
    longest = graph.longest_s * stretch
    # The last wave leaves slots idle for about half a task, and a straggler starts at any time.
    tail = (graph.mean_s * 0.25 + graph.longest_s * 0.25) * stretch * (1 - 1 / slots)
    whole_waves = np.ceil(tasks / slots) * np.minimum(graph.shortest_s, graph.mean_s) * stretch
    span = np.maximum(np.maximum(longest, whole_waves), busy + tail * (tasks > slots))
    queued = busy * np.maximum(0, 1 - slots / tasks)

    submitted, ended = np.empty_like(span), np.empty_like(span)
    barrier = launched = drained = np.zeros(span.shape[1])
    for row, finished in enumerate(graph.newly_finished):
        for other in finished:
            barrier = np.maximum(barrier, ended[other])
        submitted[row] = barrier + graph.pause_s[row]
        # A stage begins once earlier ones have launched their tasks, and shares the slots with those.
        begun = np.maximum(submitted[row], launched)
        launched = begun + queued[row]
        drained = np.maximum(submitted[row], drained) + busy[row]
        crowded = drained - begun > task_s[row] * 1.001
        ended[row] = np.maximum(begun + span[row], drained + tail[row] * crowded)
    return submitted, ended


def durations_on(profile: RunProfile, slots: Floats) -> Floats:
    """The logged run on other numbers of slots, with its time before and after the stages."""
    graph = graph_of(profile)
    last_end_s = max(stage.completed_s or 0.0 for stage in graph.stages)
    outside_s = (profile.duration_s or last_end_s) - (last_end_s - graph.stages[0].submitted_s)
    durations: Floats = outside_s + schedule(graph, slots, graph.tasks, 1.0)[1].max(axis=0)
    return durations
