"""What a job's own runs show that a replay can't: warming up, time beside the tasks, and slower tasks."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from statistics import fmean, median

import numpy as np
from numpy.typing import NDArray

from rightsizer.sizing.constants import ALIKE, NOISE, PEER_RUNS, USABLE_STORAGE
from rightsizer.sizing.evidence.input_size import growth_to
from rightsizer.sizing.records import Run
from rightsizer.spark.dimensions import Size
from rightsizer.spark.size import Request, is_dynamic, slots_of, slots_per_executor, storage_mib

Floats = NDArray[np.float64]
BEYOND_NOISE = 3  # standard errors. Several sizes are compared on every run, so two would raise false alarms
CACHE_ESTIMATES = 0.5, 4  # a cache over its estimate, likely and at most. On real clusters estimates ran high
LONGEST_WARM_UP_S = 30  # for one slot. Real clusters show about 10 s, so much more is a change in the job


class Corrections:
    def __init__(self, runs: Sequence[Run], request: Request, asked: Size) -> None:
        inputs = [run.metrics.input for run in runs[-PEER_RUNS:] if run.metrics.input]
        usual = sorted(inputs, key=lambda each: each.amount)[(len(inputs) - 1) // 2] if inputs else None
        self.scale = partial(growth_to, usual)
        # A light run's tasks are mostly overhead, and a run with no stage graph can't be set beside one with.
        staged = any(run.metrics.curve for run in runs)
        runs = [run for run in runs if self.scale(run) < ALIKE**2 and bool(run.metrics.curve) == staged]
        self.cache_mib = self._cache_needs(runs) if runs and staged else (0.0, 0.0)
        # Not all work follows the input, so a heavier run can only show that a size is slow.
        usual_work = median([self._work(run) for run in runs if self.scale(run) > ALIKE**-2] or [-math.inf])
        runs = [run for run in runs if self.scale(run) > ALIKE**-2 or self._work(run) >= usual_work]
        runs, noise = self._of_usual_work(runs, asked)
        usual_gc = median([run.metrics.gc_share for run in runs if run.size == asked] or [0])
        self._most_heap = asked.heap_mib / asked.cores
        room = np.array([self._room(run, run.size.heap_mib / run.size.cores) for run in runs])
        slots = np.minimum([slots_of(run.size, request) for run in runs], slots_of(asked, request))
        rows = np.column_stack(
            [slots, list(map(self._work, runs)), [_in_spill_and_gc(run, usual_gc) for run in runs]]
        )
        # A count is judged by the runs on the heap that has had most counts. Below the request's heap, only a
        # count that has never done well there is to blame. The heap is blamed for what is left.
        heap = max(set(room), key=lambda each: (len(set(slots[room == each])), each), default=0)
        on_heap = sorted(rows[room == heap].tolist(), reverse=True)
        best = on_heap if heap >= self._most_heap else list({row[0]: row for row in on_heap}.values())
        self._by_slots = _steps(np.reshape(best, (-1, 3)), noise)
        rows[:, 0], rows[:, 1] = room, rows[:, 1] - np.interp(slots, *self._by_slots)
        self._by_heap = _steps(rows, noise)
        # An allocator's count follows the load, so its runs say nothing of what a count does.
        alike = [run for run in runs if self.scale(run) > ALIKE**-2 and not is_dynamic(request)]
        self.warm_up_s, self.start_up_s, self.beside_tasks_s = self._overheads(alike)

    def slower(self, run: Run, heap_per_core: Floats, slots: Floats) -> Floats:
        """How many times longer tasks like the run's take than with room to spare."""
        by_heap = np.interp(self._room(run, heap_per_core), *self._by_heap)
        return np.asarray(np.exp(by_heap + np.interp(slots, *self._by_slots)))

    def _room(self, run: Run, heap_per_core: Floats | float) -> Floats:
        """Heap for a task of the usual size. Half of a heavier input is taken to make tasks larger."""
        doublings = max(0, round(-math.log2(self.scale(run))))
        return np.minimum(heap_per_core, self._most_heap) / math.sqrt(2**doublings)

    def _work(self, run: Run) -> float:
        return math.log(run.metrics.work_s * self.scale(run) / cpu_stretch(run)) if run.metrics.work_s else 0

    def _of_usual_work(self, runs: list[Run], asked: Size) -> tuple[list[Run], float]:
        """The runs that can be held against their size, and the noise in the log of their task time."""
        work, heaps = np.array(list(map(self._work, runs))), [run.size.heap_mib for run in runs]
        noise = max(NOISE / 4, median([NOISE, NOISE, *abs(np.diff(work))[np.diff(heaps) == 0]]))
        # Only runs on the request can tell more work from a slow size.
        written = [at for at, run in enumerate(runs) if run.size == asked and self.scale(run) > ALIKE**-1.5]
        clear, seen = BEYOND_NOISE * noise * math.sqrt(2), work[written]
        # A rise there that passed was a heavy night, and so is any single run like it.
        nights = seen[seen > np.quantile(seen, 0.25) + clear] if written else seen
        heavy = (abs(work[:, None] - nights) < clear / 2).any(axis=1)
        heavy &= ~np.append(heavy[1:], False) & ~np.append(False, heavy[:-1])
        heavy[written[-1:]] = False
        # A rise that stays, in tasks or in the driver, is a release: the runs before it no longer count.
        since, written = 0, [at for at in written if not heavy[at]]
        for count, at in enumerate(written[1:], 1):
            before, run = written[:count][-3:], runs[at]
            in_driver_s = _beside_tasks_s(run) - median(_beside_tasks_s(runs[each]) for each in before)
            if work[at] > fmean(work[before]) + clear or in_driver_s > NOISE * (run.duration_s or 0):
                since = at
        return [run for at, run in enumerate(runs) if at >= since and not heavy[at]], noise

    def _cache_needs(self, runs: list[Run]) -> tuple[float, float]:
        """Storage memory at the usual input, likely and at most. The least that has run is known to do."""
        least = min(
            run.metrics.executors * storage_mib(run.size, run.request) * self.scale(run) for run in runs
        )
        usage = runs[-1].metrics
        need = least if usage.evicted else (usage.cached_mib or 0) * self.scale(runs[-1]) / USABLE_STORAGE
        likely, most = CACHE_ESTIMATES if usage.cache_estimated and not usage.evicted else (1, 1)
        return min(least, need * likely), least if usage.cached_mib is None else min(least, need * most)

    def _overheads(self, runs: list[Run]) -> tuple[float, float, float]:
        """Seconds that each slot takes to warm up and to start, and slot-seconds spent beside the tasks."""
        if len(set(slots := np.array(list(map(held_slots, runs))))) < 2:
            return 0, 0, 0
        rows = [(curve_of(run)[0][1] * self.scale(run), fixed_s(run), _beside_tasks_s(run)) for run in runs]
        work, fixed, beside = np.array(rows).T
        # The next step is taken from the fewest slots, so the runs nearest to them count most.
        at, weights = slots.argmin(), (slots.min() / slots) ** 3
        busy = np.minimum(slots, max(run.metrics.width for run in runs))
        warm_up_s = _slope(busy, work, weights, work[at] / slots[at] / 2)
        return (
            min(warm_up_s, LONGEST_WARM_UP_S) if runs[at].metrics.curve else warm_up_s,
            _slope(slots, fixed, weights, fixed[at] / slots[at] / 2),
            _slope(1 / slots, beside, weights, fixed[at] * slots[at] + work[at]),
        )


def cpu_stretch(run: Run) -> float:
    """How many times longer its tasks took for having less CPU than the request. On a quiet node, 1."""
    cut = run.size.cpu_millicores / run.size.cores < run.asked.cpu_millicores / run.asked.cores
    return 1 / (1 - min(0.5, run.metrics.cpu_wait_share)) if cut else 1


def held_slots(run: Run) -> int:
    return run.metrics.executors * slots_per_executor(run.size.cores, run.request)


def fixed_s(run: Run) -> float:
    return run.metrics.fixed_s if run.metrics.curve else 0.2 * (run.duration_s or 0)


def curve_of(run: Run) -> list[tuple[int, float]]:
    """With no stage graph, four fifths of the time are taken to be shared out evenly."""
    return run.metrics.curve or [(n, 4 * fixed_s(run) * held_slots(run) / n) for n in (1, 2**20)]


def _beside_tasks_s(run: Run) -> float:
    return fixed_s(run) - run.metrics.ready_s


def _slope(x: Floats, y: Floats, weights: Floats, plausible: float) -> float:
    """The rise of `y` with `x`, drawn towards none as far as the points are few, close or scattered."""
    steady = (NOISE / 2 * (weights @ y) / weights.sum()) ** 2 + 1e-6
    x, y = (each - weights @ each / weights.sum() for each in (x, y))
    spread, rise = weights @ x**2, weights @ (x * y)
    scatter = (steady + weights @ (y - x * rise / (spread or 1)) ** 2) / max(1, weights.sum() - 1)
    return max(0, float(rise / (spread + scatter / max(plausible, 1e-6) ** 2)))


def _in_spill_and_gc(run: Run, usual_gc: float) -> float:
    """As the log of a stretch. Time in GC varies twofold on a heap with room to spare."""
    crowded = (run.metrics.peak_heap_mib or math.inf) > 0.7 * run.size.heap_mib
    gc_share = max(0, run.metrics.gc_share - usual_gc * (1 if crowded else 2))
    return -math.log(1 - min(0.9, gc_share + run.metrics.spill_share))


def _steps(rows: Floats, noise: float) -> tuple[Floats, Floats]:
    """Amounts and the log stretch at each, from rows of an amount and two measures of slowness."""
    groups, edges, levels = _groups(rows, noise), [rows[:, 0].max(initial=0)], [0.0]
    for more, less in pairwise(groups):
        # A step ends a little above the most that was slow, or at the least that was not.
        edges += [min(less[:, 0].max() * ALIKE, more[:, 0].min()), less[:, 0].max()]
        levels += [levels[-1], max(levels[-1], *(less.mean(axis=0) - groups[0].mean(axis=0))[1:])]
    return np.array(edges[::-1]), np.array(levels[::-1])


def _groups(rows: Floats, noise: float) -> list[Floats]:
    """The rows, most first, split wherever those with less are slower than noise explains."""
    slow = rows[:, 0] <= np.unique(rows[:, 0])[:-1, None]
    contrast = slow / slow.sum(1, keepdims=True) - ~slow / (~slow).sum(1, keepdims=True)
    rises = (contrast @ rows[:, 1:] / (noise, NOISE / 4)).max(axis=1) / np.linalg.norm(contrast, axis=1)
    if rises.max(initial=0) <= BEYOND_NOISE:
        return [rows]
    return _groups(rows[~slow[rises.argmax()]], noise) + _groups(rows[slow[rises.argmax()]], noise)
