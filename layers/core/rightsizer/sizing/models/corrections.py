"""What a job's own runs show that a replay can't: warming up, time beside the tasks, and slower tasks."""

import math
from collections.abc import Sequence
from statistics import median

import numpy as np
from numpy.typing import NDArray

from rightsizer.sizing.constants import ALIKE, NOISE, PEER_RUNS, USABLE_STORAGE
from rightsizer.sizing.evidence.input_size import growth_to
from rightsizer.sizing.records import Run
from rightsizer.spark.dimensions import Size
from rightsizer.spark.size import Request, is_dynamic, slots_of, slots_per_executor, storage_mib

Floats = NDArray[np.float64]
BEYOND_NOISE = 3  # standard errors. Several sizes are compared on every run, so two would raise false alarms
CACHE_ESTIMATE_ERROR = 3  # how many times larger a cache can be than the bytes that were read from it
LONGEST_WARM_UP_S = 30  # for one slot. Real clusters show about 10 s, so much more is a change in the job


class Corrections:
    def __init__(self, runs: Sequence[Run], request: Request, asked: Size) -> None:
        inputs = [run.metrics.input for run in runs[-PEER_RUNS:] if run.metrics.input]
        self._usual = sorted(inputs, key=lambda each: each.amount)[(len(inputs) - 1) // 2] if inputs else None
        self._most_heap = asked.heap_mib / asked.cores
        # A light run's tasks are mostly overhead, and a run with no stage graph can't be set beside one with.
        staged = any(run.metrics.curve for run in runs)
        runs = [run for run in runs if self.scale(run) < ALIKE**2 and bool(run.metrics.curve) == staged]
        self.cache_mib = self._cache_needs([run for run in runs if staged and run.metrics.cached_mib != 0])
        runs, noise = self._of_usual_work(runs, asked)
        usual_gc = median([run.metrics.gc_share for run in runs if run.size == asked] or [0])
        rows = [
            (self._room(run), slots_of(run.size, request), self._work(run), _in_spill_and_gc(run, usual_gc))
            for run in runs
            if staged
        ]
        table = np.array(rows).reshape(-1, 4)
        # Heap takes the blame first: a count is judged only by runs that had the request's.
        roomy = table[table[:, 0] >= self._most_heap]
        self._by_heap = _steps(table[:, 0], table[:, 2:], noise)
        self._by_slots = _steps(np.minimum(roomy[:, 1], slots_of(asked, request)), roomy[:, 2:], noise)
        # An allocator's count follows the load, so its runs say nothing of what a count does.
        alike = [run for run in runs if self.scale(run) > ALIKE**-2 and not is_dynamic(request)]
        self.warm_up_s, self.start_up_s, self.beside_tasks_s = self._overheads(alike)

    def scale(self, run: Run) -> float:
        """The job's usual input over the run's."""
        return growth_to(self._usual, run)

    def slower(self, run: Run, heap_per_core: Floats, slots: Floats) -> Floats:
        """How many times longer tasks like the run's take than with room to spare."""
        by_heap = np.interp(self._room(run, heap_per_core), *self._by_heap)
        return np.asarray(np.exp(np.maximum(by_heap, np.interp(slots, *self._by_slots))))

    def _room(self, run: Run, heap_per_core: Floats | None = None) -> Floats:
        """Heap for a task of the usual size. Half of a heavier input is taken to make tasks larger."""
        heap = run.size.heap_mib / run.size.cores if heap_per_core is None else heap_per_core
        return np.minimum(heap, self._most_heap) / 2 ** (max(0, round(-math.log2(self.scale(run)))) / 2)

    def _work(self, run: Run) -> float:
        return math.log((run.metrics.work_s or 1) * self.scale(run))

    def _of_usual_work(self, runs: list[Run], asked: Size) -> tuple[list[Run], float]:
        """The runs that can be held against their size, and the noise in the log of their task time.

        Only the request can tell more work from a slow size. A rise there that passes was a heavy night, and
        so is any single run like it. A rise that stays is a release, and the runs before it no longer count.
        """
        work, heaps = np.array(list(map(self._work, runs))), [run.size.heap_mib for run in runs]
        noise = max(NOISE / 4, median([NOISE, NOISE, *abs(np.diff(work))[np.diff(heaps) == 0]]))
        written = [at for at, run in enumerate(runs) if run.size == asked and self.scale(run) > 0.7]
        clear, seen = BEYOND_NOISE * noise * math.sqrt(2), work[written]
        nights = seen[seen > np.quantile(seen, 0.25) + clear] if written else seen
        heavy = (abs(work[:, None] - nights) < clear / 2).any(axis=1)
        heavy &= ~np.append(heavy[1:], False) & ~np.append(False, heavy[:-1])
        heavy[written[-1:]] = False  # it is too soon to tell whether that one will pass
        written = [at for at in written if not heavy[at]]
        rises = [at for n, at in enumerate(written) if n and work[at] > work[written[:n][-3:]].mean() + clear]
        return [run for at, run in enumerate(runs) if at >= max(rises, default=0) and not heavy[at]], noise

    def _cache_needs(self, runs: list[Run]) -> tuple[float, float]:
        """Storage memory at the usual input, likely and at most. No more than any run has had."""
        had = (run.metrics.executors * storage_mib(run.size, run.request) * self.scale(run) for run in runs)
        least, likely, most = min(had, default=0), 0.0, 0.0
        for run in runs[-PEER_RUNS:]:
            usage = run.metrics
            need = least if usage.evicted else (usage.cached_mib or 0) * self.scale(run) / USABLE_STORAGE
            error = CACHE_ESTIMATE_ERROR if usage.cache_estimated else 1
            likely, most = max(likely, need), max(most, least if usage.cached_mib is None else need * error)
        return min(likely, least), min(most, least)

    def _overheads(self, runs: list[Run]) -> tuple[float, float, float]:
        """Seconds that each slot takes to warm up and to start, and slot-seconds spent beside the tasks."""
        if len(set(map(held_slots, runs))) < 2:
            return 0, 0, 0
        rows = [
            (held_slots(r), curve_of(r)[0][1] * self.scale(r), r.metrics.ready_s, fixed_s(r)) for r in runs
        ]
        slots, work, ready, fixed = np.array(rows).T
        # The next step is taken from the fewest slots, so the runs nearest to them count most.
        weights, work_s = (slots.min() / slots) ** 2, work[slots.argmin()]
        busy = np.minimum(slots, max(run.metrics.width for run in runs) if runs[0].metrics.curve else slots)
        warm_up_s = _slope(busy, work, weights, 0.3 * work_s / slots.min())
        return (
            min(warm_up_s, LONGEST_WARM_UP_S) if runs[0].metrics.curve else warm_up_s,
            _slope(slots, ready, weights, 0.5),
            _slope(1 / slots, fixed - ready, weights, 0.3 * work_s),
        )


def held_slots(run: Run) -> int:
    return run.metrics.executors * slots_per_executor(run.size.cores, run.request)


def fixed_s(run: Run) -> float:
    return run.metrics.fixed_s if run.metrics.curve else 0.2 * (run.duration_s or 0)


def curve_of(run: Run) -> list[tuple[int, float]]:
    """With no stage graph, four fifths of the time are taken to be shared out evenly."""
    return run.metrics.curve or [(n, 4 * fixed_s(run) * held_slots(run) / n) for n in (1, 2**20)]


def _slope(x: Floats, y: Floats, weights: Floats, plausible: float) -> float:
    """The rise of `y` with `x`, drawn towards none as far as the points are few, close or scattered."""
    steady = (NOISE / 2 * (weights @ y) / weights.sum()) ** 2 + 1e-6
    x, y = (each - weights @ each / weights.sum() for each in (x, y))
    spread, rise = weights @ x**2, weights @ (x * y)
    scatter = (steady + weights @ (y - x * rise / (spread or 1)) ** 2) / max(1, weights.sum() - 1)
    return max(0.0, float(rise / (spread + scatter / max(plausible, 1e-6) ** 2)))


def _in_spill_and_gc(run: Run, usual_gc: float) -> float:
    """As the log of a stretch. Time in GC varies twofold on a heap with room to spare."""
    crowded = (run.metrics.peak_heap_mib or math.inf) > 0.7 * run.size.heap_mib
    gc_share = max(0, run.metrics.gc_share - usual_gc * (1 if crowded else 2))
    return -math.log(1 - min(0.9, gc_share + run.metrics.spill_share))


def _steps(amounts: Floats, figures: Floats, noise: float) -> tuple[Floats, Floats]:
    """Amounts and the log stretch at each: by how much its runs are clearly slower than those with more."""
    tried = np.unique(amounts)[:, None]
    at, above = (each / each.sum(1, keepdims=True) for each in (amounts == tried[:-1], amounts > tried[:-1]))
    rises, errors = (at - above) @ figures, np.linalg.norm(at - above, axis=1)[:, None] * (noise, NOISE / 4)
    levels = np.maximum.accumulate((rises * (rises > BEYOND_NOISE * errors)).max(axis=1)[::-1])[::-1]
    # A step ends a little above the most that was slow, or at the least that was not.
    edges = np.column_stack([tried[:-1], np.minimum(tried[:-1] * ALIKE, tried[1:])])
    return np.append(0, edges), np.repeat(np.append(levels, 0), 2)[:-1]
