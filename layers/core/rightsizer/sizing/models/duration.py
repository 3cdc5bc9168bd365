"""The duration model: a run that has happened, on another size.

Its stage graph is replayed on the other slots, and its tasks are stretched by what the job's own runs show
of the heap and the count. Predictions, the choice of a size and savings all come from this.
"""

import math
from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from rightsizer.sizing.constants import ALIKE
from rightsizer.sizing.models.slowdown import Floats, TaskSlowdown
from rightsizer.sizing.records import Run
from rightsizer.spark.dimensions import Size
from rightsizer.spark.size import Request, is_dynamic, slots_of, slots_per_executor


class Sizes(NamedTuple):
    """What the model needs of one size, or of many at once."""

    executors: Floats
    slots: Floats
    heap_per_core: Floats


class DurationModel:
    def __init__(self, runs: Sequence[Run], request: Request, asked: Size) -> None:
        """`runs` succeeded and left a whole log, and are oldest first."""
        self.runs, self.request, self.asked = runs, request, asked
        self.asked_slots = slots_of(asked, request)
        self._dynamic = is_dynamic(request)
        self.sizes = cache(self._sizes)

    def seconds(self, run: Run, sizes: Sizes, growth: float = 1) -> Floats:
        """The run's duration on each size, with `growth` times the input."""
        own = self.sizes(run.size)
        seconds = replayed(run, sizes.slots, growth, self.stretch(run, sizes))
        if lost_s := self._lost_s(run):
            # The request would not have lost it, and a size between the two loses its share.
            ends = [min(own.slots[0], self.asked_slots / ALIKE), self.asked_slots]
            return seconds - lost_s * np.interp(sizes.slots, ends, [run.rescued or run.restored, 1])
        return seconds

    def executor_seconds(self, run: Run, sizes: Sizes, seconds: Floats) -> Floats:
        usage, held_s = run.metrics, _held_s(run)
        if not self._dynamic:
            absent_s = (run.duration_s or 0) - held_s / usage.executors
            absent_s = usage.ready_s if run.rescued or run.restored else absent_s
            return sizes.executors * np.maximum(seconds - absent_s, 0.01 * seconds)
        # The allocator holds what the work calls for, and then each executor idles for a while.
        idle_s, peak = _idle_s(run), np.minimum(sizes.executors, self._allocated(run))
        each_s = idle_s / usage.executors
        if (own := self._as_asked(run)) and own.metrics.executors > usage.executors:
            # It can be negative: an extra wave of tasks leaves executors idle too.
            own_idle_s = _idle_s(own) * math.sqrt((usage.work_s or 1) / (own.metrics.work_s or 1))
            each_s = (own_idle_s - idle_s) / (own.metrics.executors - usage.executors)
        work_s = (held_s - idle_s) * self.stretch(run, sizes)
        return np.asarray(
            np.minimum(peak * seconds, work_s + np.maximum(0, idle_s + each_s * (peak - usage.executors)))
        )

    def stretch(self, run: Run, sizes: Sizes) -> Floats:
        """How many times longer the run's tasks would take on each size."""
        own, of = self.sizes(run.size), self._stretch.of
        return of(run, sizes.heap_per_core, sizes.slots) / of(run, own.heap_per_core, own.slots)

    def _sizes(self, *sizes: Size) -> Sizes:
        request = self.request
        rows = [(size.executors, slots_of(size, request), size.heap_mib / size.cores) for size in sizes]
        return Sizes(*np.array(rows, float).T)

    @cached_property
    def _stretch(self) -> TaskSlowdown:
        return TaskSlowdown(self.runs, self.request, self.asked)

    @cached_property
    def _on_full_count(self) -> list[Run]:
        timed = [run for run in reversed(self.runs) if run.metrics.curve]
        return [run for run in timed if run.size.executors >= self.asked.executors]

    def _as_asked(self, run: Run) -> Run | None:
        """Of the runs with the request's count, the one with most nearly this run's work."""
        work_s = run.metrics.work_s or 1
        return min(
            self._on_full_count,
            key=lambda own: abs(math.log((own.metrics.work_s or 1) / work_s)),
            default=None,
        )

    def _lost_s(self, run: Run) -> float:
        """Time in stages that the replay does not explain, beyond what the request lost in that way."""
        own, disturbed = self._as_asked(run), run.waited or "executor_lost" in run.trouble or self._dynamic
        fewer = slots_of(run.size, run.request) < self.asked_slots
        if not own or not (run.rescued or run.restored or (fewer and not disturbed)):
            return 0
        share = run.metrics.unexplained - own.metrics.unexplained * (own.duration_s or 0) / (
            run.duration_s or 1
        )
        return min(max(0, share) * (run.duration_s or 0), run.metrics.fixed_s)

    def _allocated(self, run: Run) -> float:
        """The most executors that dynamic allocation would have asked for, with no maximum."""
        usage, own = run.metrics, self._as_asked(run)
        if usage.executors < run.size.executors:
            return usage.executors
        wanted = usage.width / slots_per_executor(run.size.cores, run.request)
        if own and own.metrics.executors < own.size.executors:
            wanted = own.metrics.executors * usage.width / own.metrics.width
        return max(usage.executors, math.ceil(wanted))


def _held_s(run: Run) -> float:
    return run.metrics.mean_executors * (run.duration_s or 0) + run.released_executor_s


def _idle_s(run: Run) -> float:
    return max(0, _held_s(run) - (run.metrics.work_s or 0) / slots_per_executor(run.size.cores, run.request))


def replayed(run: Run, slots: Floats, growth: float = 1, stretch: Floats | float = 1) -> Floats:
    usage = run.metrics
    held = usage.executors * slots_per_executor(run.size.cores, run.request)
    if not usage.curve:
        # With no stage graph, a fifth of the time is taken to be serial.
        return np.maximum(0.01, (run.duration_s or 0) * (0.2 + 0.8 * growth * stretch * held / slots))
    # More input means more tasks in a scan and longer ones after a shuffle. Half of each is assumed.
    each = math.sqrt(growth)
    # Spark asks for five pods a second, and waits up to 30 s. Fewer may be no sooner, if nodes must start.
    start_up_s = np.clip((slots / held - 1) * min(0.16 * usage.executors, usage.ready_s), 0, 30)
    # Time is close to a straight line in 1 / slots.
    counts, times = np.array(usage.curve[::-1]).T
    in_stages = np.interp(each / slots, 1 / counts, times) * np.maximum(1, each / slots)
    return np.asarray(np.maximum(0.01, usage.fixed_s + start_up_s + stretch * each * in_stages))
