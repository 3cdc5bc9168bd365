"""A run's stage graph, replayed on other numbers of slots."""

import math
from bisect import bisect_right, insort
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from rightsizer.eventlog.profile import Stage

Seconds = NDArray[np.float64]
LONGEST_WARM_UP_MS = 15_000
MOST_AHEAD = 64
"""Earlier stages that a stage can queue behind. It keeps the replay linear in the number of stages."""
CURVE_ERROR, MOST_POINTS = 0.005, 64
"""A stored curve gets points until it is this near the replay, or takes about 800 bytes."""


def stage_curve(stages: Sequence[Stage], own: int, most: int) -> dict[int, float]:
    """`stage_seconds` on 1 to `most` slots, as few points with straight lines in 1 / slots between them.

    It is exact on `own` slots, and keeps both sides of every step from one number of waves to the next.
    """
    counts = {own, most, *range(1, 129), *(round(128 * 1.03**step) for step in range(220))}
    for stage in sorted(stages, key=lambda stage: -stage.work_ms)[:8]:
        counts |= {
            math.ceil(stage.succeeded_tasks / waves) - fewer for waves in range(1, 25) for fewer in (0, 1)
        }
    slots = sorted(count for count in counts if 1 <= count <= most)
    x, seconds = -1 / np.array(slots), stage_seconds(stages, slots)
    # A count that would take many times as long as the run did is never chosen, so it may be rougher.
    scale = np.maximum(seconds, 1e-3) * np.maximum(1, seconds / max(seconds[slots.index(own)], 1e-3) / 2)
    kept = sorted({0, slots.index(own), len(slots) - 1})
    while len(kept) < MOST_POINTS:
        errors = abs(np.interp(x, x[kept], seconds[kept]) - seconds) / scale
        if errors.max() <= CURVE_ERROR:
            break
        insort(kept, int(errors.argmax()))
    return {slots[index]: float(seconds[index]) for index in kept}


def stage_seconds(stages: Sequence[Stage], slots: Sequence[int]) -> Seconds:
    """The time during which some stage is running, for each number of slots."""
    ran = sorted((stage for stage in stages if stage.task_ms), key=lambda stage: stage.submitted_s)
    total = np.zeros(len(slots))
    if not ran:
        return total
    width = np.array(slots, dtype=float)
    # A few stages at a time, since each has an array of its task groups by the numbers of slots.
    parts = [_each_alone(ran[first : first + 32], width) for first in range(0, len(ran), 32)]
    work, alone = (np.concatenate(each) for each in zip(*parts, strict=True))
    for group in _overlapping(ran):
        if group.stop - group.start == 1:
            total += alone[group.start]
        else:
            together = _together(ran[group], work[group], alone[group], width)
            total += np.maximum(together, work[group].sum() / width)
    return total


def busy_seconds(stages: Sequence[Stage]) -> float:
    """The time during which some stage really was running."""
    ran = sorted((stage for stage in stages if stage.task_ms), key=lambda stage: stage.submitted_s)
    groups = (ran[group] for group in _overlapping(ran)) if ran else ()
    return sum(max(map(_end, group)) - group[0].submitted_s for group in groups)


def less_warm_up(stages: Sequence[Stage], slots: int) -> list[Stage]:
    """Takes out what each slot's first task spent on a cold JVM: that is paid once a slot, not shared out.

    It shows in the first wide stage, as exactly `slots` tasks that are far longer than the others.
    """
    first = next((stage for stage in stages if stage.tasks >= slots), None)
    if first is None or first.tasks < 2 * slots:
        return list(stages)
    seen = 0
    for index, ((cold_ms, count), (warm_ms, _)) in enumerate(pairwise(first.task_ms), 1):
        seen += count
        if seen == slots and cold_ms > 1.5 * warm_ms and cold_ms - warm_ms < LONGEST_WARM_UP_MS:
            warm = replace(first, task_ms=[(warm_ms, slots), *first.task_ms[index:]])
            return [warm if stage is first else stage for stage in stages]
    return list(stages)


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
    # Tasks of one length run in waves.
    waves = np.ceil(tasks / slots) * mean
    # Uneven ones fill the slots and end in a ragged tail, or with a long task that started late: of
    # the n longest, the last starts about n / (n + 1) of the way through the queue.
    stage = np.repeat(np.arange(len(stages)), np.diff(starts, append=len(counts)))
    rank = (np.cumsum(counts) - (np.cumsum(counts) - counts)[starts][stage])[:, None]
    queued = np.maximum(0, 1 - slots / tasks)[stage]
    queue_s = np.maximum(work / slots - typical / 2, (1 - slots / tasks) * work / slots)
    started = queued * rank / (queued * (rank - 1) + 2) * queue_s[stage]
    straggling = np.maximum.reduceat(seconds[:, None] + started, starts)
    ragged = np.maximum(straggling, work / slots + typical / 2 * (1 - 1 / slots))
    uneven = np.clip(np.sqrt(np.maximum(typical / mean - 1, 0)) / 0.2, 0, 1)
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


def _together(stages: Sequence[Stage], work: Seconds, alone: Seconds, slots: Seconds) -> Seconds:
    """Stages that overlapped. Each follows its parents and whichever stage ended just before it was
    submitted, and its tasks queue behind those of earlier stages that are still running.
    """
    tasks = np.array([stage.succeeded_tasks for stage in stages], dtype=float)
    ends = np.zeros_like(alone)
    by_end = sorted(range(len(stages)), key=lambda index: _end(stages[index]))
    end_times = [_end(stages[index]) for index in by_end]
    position: dict[int, int] = {}
    for index, stage in enumerate(stages):
        before = [position[parent] for parent in stage.parents if parent in position]
        if (ended := bisect_right(end_times, stage.submitted_s)) and by_end[ended - 1] < index:
            before.append(by_end[ended - 1])
        ready = ends[before].max(axis=0, initial=0)
        ahead = slice(max(0, index - MOST_AHEAD), index)
        left = np.clip((ends[ahead] - ready) / alone[ahead], 0, 1)
        held = np.minimum(tasks[ahead, None], slots) * (left > 0)
        # A stage waits in full once a quarter of its tasks find no free slot.
        crowded = np.clip((held.sum(axis=0) + tasks[index] - slots) / (tasks[index] / 4), 0, 1)
        ends[index] = ready + crowded * (work[ahead] @ left) / slots + alone[index]
        position[stage.id] = index
    last: Seconds = ends.max(axis=0)
    return last


def _end(stage: Stage) -> float:
    return stage.completed_s if stage.completed_s is not None else stage.submitted_s
