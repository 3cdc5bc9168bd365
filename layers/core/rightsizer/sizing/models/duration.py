"""The duration model: a run's stages replayed on another size, and corrected by the job's other runs.

Predictions, the choice of a size and savings all come from this.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from rightsizer.sizing.models.corrections import (
    Corrections,
    Floats,
    cpu_stretch,
    curve_of,
    fixed_s,
    held_slots,
)
from rightsizer.sizing.records import Run
from rightsizer.spark.dimensions import Size
from rightsizer.spark.size import RESERVED_MIB, Request, is_dynamic, slots_of, slots_per_executor, storage_mib

REPLAY_ERROR = 0.2  # the share by which a replayed change of time may be too small
LONGEST_START_UP_S = 30  # Spark waits no longer than this for its executors
RECOMPUTING = 2, 8  # task time added with no cache left, likely and at worst. Measured cliffs are 1.5× to 5×
CPU_BURSTS = 1.1  # at the slow end: tasks that use the CPU in bursts sometimes all want it at once


class Sizes(NamedTuple):
    """What the model needs of one size, or of many at once."""

    executors: Floats
    slots: Floats
    heap_per_core: Floats
    storage_mib: Floats
    cpu_per_slot: Floats


class DurationModel:
    def __init__(self, runs: Sequence[Run], request: Request, asked: Size) -> None:
        """`runs` succeeded and left a whole log, and are oldest first."""
        self.runs, self.request, self.asked = runs, request, asked
        self.asked_slots = slots_of(asked, request)
        self._learnt, self._one = Corrections(runs, request, asked), cache(self.sizes)
        self._latest_demand = next(filter(None, (run.metrics.cpu_demand for run in reversed(runs))), [])
        self._tried = np.array([*{self.asked_slots, *(slots_of(run.size, request) for run in runs)}], float)

    def sizes(self, *sizes: Size) -> Sizes:
        executors, cores, heap = np.array([(s.executors, s.cores, s.heap_mib) for s in sizes], float).T
        each = {count: slots_per_executor(count, self.request) for count in {size.cores for size in sizes}}
        managed = storage_mib(self.asked, self.request) / max(1, self.asked.heap_mib - RESERVED_MIB)
        storage = executors * np.maximum(1, heap - RESERVED_MIB) * managed
        slots, cpu = np.array([(each[size.cores], size.cpu_millicores / 1000) for size in sizes]).T
        return Sizes(executors, executors * slots, heap / cores, storage, cpu / slots)

    def seconds(self, run: Run, sizes: Sizes, growth: float = 1) -> Floats:
        """The run's duration on each size, with `growth` times the input."""
        return self._seconds(run, sizes.slots, growth, self.stretch(run, sizes, growth))

    def slow_seconds(self, run: Run, sizes: Sizes, growth: float = 1) -> Floats:
        """The slow end of `seconds`, for the change from the sizes that have run. It holds no noise."""
        replayed, tried = _replay(run, sizes.slots, growth), _replay(run, self._tried, growth)
        untried_s = abs(replayed - tried[:, None]).min(axis=0)
        # The gain from fewer executors to start and warm up runs out, so none counts beyond what was seen.
        warming_s = self._warming(run, growth) * np.maximum(0, replayed - tried.max())
        starting_s = self._learnt.start_up_s * np.maximum(0, self._tried.min() - sizes.slots)
        stretch = self.stretch(run, sizes, growth, slow=True)
        error_s = stretch * (REPLAY_ERROR * untried_s + warming_s) + starting_s
        return np.asarray(self._seconds(run, sizes.slots, growth, stretch) + error_s)

    def stretch(self, run: Run, sizes: Sizes, growth: float = 1, *, slow: bool = False) -> Floats:
        """How many times longer the run's tasks would take on each size. Each cause is a factor here."""
        learnt, own = self._learnt, self._one(run.size)
        slower = learnt.slower(run, sizes.heap_per_core, sizes.slots)
        if need_mib := learnt.cache_mib[slow] * growth / learnt.scale(run):
            slower *= 1 + RECOMPUTING[slow] * np.maximum(0, 1 - sizes.storage_mib / need_mib)
        # Where the run itself waited more for CPU than its demand explains, so would a run on no more.
        waited = np.where(sizes.cpu_per_slot <= own.cpu_per_slot, cpu_stretch(run), 1)
        slower = (
            slower * np.maximum(waited, self._short_of_cpu(run, sizes.cpu_per_slot, slow)) / cpu_stretch(run)
        )
        return slower / learnt.slower(run, own.heap_per_core, own.slots)

    def cpu_lost(self, runs: Sequence[Run], size: Size, *, slow: bool = False) -> float:
        """The share of its speed that the busiest stage of these runs would lose on a full node."""
        most = max((demand for run in runs for demand, _ in self._cpu_demand(run, slow)), default=0)
        return max(0.0, 1 - float(self._one(size).cpu_per_slot[0]) / most) if most else 0

    def _short_of_cpu(self, run: Run, cpu_per_slot: Floats, slow: bool) -> Floats | float:
        """On a full node a pod gets only the CPU that it requests. Each stage slows by what it lacks."""
        return 1 + sum(
            share * np.maximum(0, demand / cpu_per_slot - 1) for demand, share in self._cpu_demand(run, slow)
        )

    def _cpu_demand(self, run: Run, slow: bool) -> list[tuple[float, float]]:
        """A run that wasn't measured is taken to be like the latest that was, or else to use all its CPU."""
        asked = float(self._one(self.asked).cpu_per_slot[0])
        parts = run.metrics.cpu_demand or self._latest_demand or [(asked, 1)]
        return [(min(asked, demand * (CPU_BURSTS if slow else 1)), share) for demand, share in parts]

    def executor_seconds(self, run: Run, sizes: Sizes, seconds: Floats) -> Floats:
        usage, held_s = run.metrics, _held_s(run)
        if not is_dynamic(self.request):
            absent_s = (run.duration_s or 0) - held_s / usage.executors
            absent_s = usage.ready_s if run.rescued or run.restored else absent_s
            return sizes.executors * np.maximum(seconds - absent_s, 0.01 * seconds)
        # The allocator holds what the work calls for, and then each executor idles for a while.
        idle_s, work_s = _idle_s(run), usage.work_s or 1
        each_s, wanted = idle_s / usage.executors, usage.width * usage.executors / held_slots(run)
        full = [other for other in self.runs[::-1] if other.size.executors >= self.asked.executors]
        if like := min(full, key=lambda it: abs(math.log((it.metrics.work_s or 1) / work_s)), default=None):
            if like.size.cores == run.size.cores and (more := like.metrics.executors - usage.executors) > 0:
                each_s = (_idle_s(like) * math.sqrt(work_s / (like.metrics.work_s or 1)) - idle_s) / more
            if like.size.cores == run.size.cores and like.metrics.executors < like.size.executors:
                wanted = like.metrics.executors * usage.width / like.metrics.width
        capped = usage.executors >= run.size.executors
        # All this counts the run's own executors. Of narrower ones the allocator would hold more.
        each = sizes.slots / sizes.executors / (held_slots(run) / usage.executors)
        peak = np.minimum(sizes.executors * each, max(usage.executors, math.ceil(wanted) if capped else 0))
        idle = np.maximum(0, idle_s + each_s * (peak - usage.executors))
        held = np.minimum(peak * seconds, (held_s - idle_s) * self.stretch(run, sizes) + idle)
        return np.asarray(held / each)

    def _seconds(self, run: Run, slots: Floats, growth: float, stretch: Floats) -> Floats:
        learnt, usage, held, warming = self._learnt, run.metrics, held_slots(run), self._warming(run, growth)
        # Each slot warms up for itself, so that part of the time is the same on any count.
        in_stages = (1 - warming) * _replay(run, slots, growth)
        in_stages += warming * _replay(run, np.array([held]), growth) if warming else 0
        start_up_s = np.clip(learnt.start_up_s * (slots - held), None, LONGEST_START_UP_S)
        outside_s = fixed_s(run) + start_up_s + learnt.beside_tasks_s * (1 / slots - 1 / held)
        if run.rescued or run.restored:
            # No size that it had from the start would have waited for the net's pods.
            outside_s -= min(max(0, usage.unexplained) * (run.duration_s or 0), usage.fixed_s)
        return np.asarray(np.maximum(0.01, np.maximum(0, outside_s) + stretch * in_stages))

    def _warming(self, run: Run, growth: float) -> float:
        """The share of the run's task time that went on warming up."""
        busy = min(held_slots(run), run.metrics.width)
        return min(0.8, self._learnt.warm_up_s * busy / (growth * curve_of(run)[0][1] or 1))


def _replay(run: Run, slots: Floats, growth: float) -> Floats:
    """Seconds in stages. Between the stored points they are a straight line in 1 / slots."""
    # More input means more tasks in a scan and longer ones after a shuffle. Half of each is assumed.
    each, (counts, times) = math.sqrt(growth), zip(*curve_of(run)[::-1], strict=True)
    share = each / slots
    return np.asarray(each * np.interp(share, 1 / np.array(counts), times) * np.maximum(1, share))


def _held_s(run: Run) -> float:
    return run.metrics.mean_executors * (run.duration_s or 0) + run.released_executor_s


def _idle_s(run: Run) -> float:
    return max(0, _held_s(run) - (run.metrics.work_s or 0) * run.metrics.executors / held_slots(run))
