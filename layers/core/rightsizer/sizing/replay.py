"""A run's stage graph, replayed on other numbers of slots."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from rightsizer.eventlog.profile import Stage

Seconds = NDArray[np.float64]


def stage_seconds(stages: Sequence[Stage], slots: Sequence[int]) -> Seconds:
    """The time during which some stage is running, for each number of slots."""
    ran = sorted((stage for stage in stages if stage.task_ms), key=lambda stage: stage.submitted_s)
    total = np.zeros(len(slots))
    if not ran:
        return total
    width = np.array(slots, dtype=float)
    work, alone = _each_alone(ran, width)
    for group in _overlapping(ran):
        # Stages that share the slots take at least their work, and at least their longest chain.
        total += np.maximum(work[group].sum() / width, _longest_chain(ran[group], alone[group]))
    return total


def _each_alone(stages: Sequence[Stage], slots: Seconds) -> tuple[Seconds, Seconds]:
    """Each stage's task-seconds, and its length on each number of slots if it has them all."""
    starts = np.cumsum([0] + [len(stage.task_ms) for stage in stages[:-1]])
    milliseconds, counts = np.array([group for stage in stages for group in stage.task_ms], dtype=float).T
    seconds, counts = np.maximum(milliseconds, 1) / 1000, np.maximum(counts, 1)
    work = np.add.reduceat(seconds * counts, starts)[:, None]
    tasks = np.add.reduceat(counts, starts)[:, None]
    longest = np.maximum.reduceat(seconds, starts)[:, None]
    # The length of the task that a slot is busy with at a random moment.
    typical = np.add.reduceat(seconds**2 * counts, starts)[:, None] / work
    mean = work / tasks
    # Tasks of one length run in waves. Uneven ones fill the slots, and end in a ragged tail.
    waves = np.ceil(tasks / slots) * mean
    ragged = work / slots + typical / 2 * (1 - 1 / slots)
    uneven = np.clip(np.sqrt(np.maximum(typical / mean - 1, 0)) / 0.4, 0, 1)
    length = np.maximum((1 - uneven) * waves + uneven * ragged, longest)
    return work[:, 0], np.where(slots >= tasks, longest, length)


def _overlapping(stages: Sequence[Stage]) -> Iterator[slice]:
    first, busy_until = 0, _end(stages[0])
    for index, stage in enumerate(stages[1:], 1):
        if stage.submitted_s >= busy_until:
            yield slice(first, index)
            first = index
        busy_until = max(busy_until, _end(stage))
    yield slice(first, len(stages))


def _longest_chain(stages: Sequence[Stage], lengths: Seconds) -> Seconds:
    """A stage follows its parents, and whichever stage ended just before it was submitted."""
    ends = lengths.copy()
    by_end = sorted(range(len(stages)), key=lambda index: _end(stages[index]))
    end_times = [_end(stages[index]) for index in by_end]
    position: dict[int, int] = {}
    for index, stage in enumerate(stages):
        before = [position[parent] for parent in stage.parents if parent in position]
        if (ended := bisect_right(end_times, stage.submitted_s)) and by_end[ended - 1] < index:
            before.append(by_end[ended - 1])
        if before:
            ends[index] += ends[before].max(axis=0)
        position[stage.id] = index
    longest: Seconds = ends.max(axis=0)
    return longest


def _end(stage: Stage) -> float:
    return stage.completed_s if stage.completed_s is not None else stage.submitted_s
