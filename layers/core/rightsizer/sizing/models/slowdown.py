"""How much longer a job's tasks take on less heap or fewer slots, as far as its own runs show."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import chain, pairwise
from statistics import fmean, median

import numpy as np
from numpy.typing import NDArray

from rightsizer.sizing.constants import ALIKE, BEYOND_NOISE, NOISE, PEER_RUNS
from rightsizer.sizing.evidence.input_size import growth_to
from rightsizer.sizing.records import Run
from rightsizer.spark.dimensions import Size
from rightsizer.spark.size import Request, slots_of

Floats = NDArray[np.float64]


class TaskSlowdown:
    def __init__(self, reliable: Sequence[Run], request: Request, asked: Size) -> None:
        timed = [run for run in reliable if run.metrics.curve]
        recent = [run.metrics.input for run in timed[-PEER_RUNS:] if run.metrics.input]
        self._usual = sorted(recent, key=lambda each: each.amount)[(len(recent) - 1) // 2] if recent else None
        self._most_heap = asked.heap_mib / asked.cores
        # A light run's tasks are mostly overhead.
        runs = [run for run in timed if growth_to(self._usual, run) < ALIKE**2]
        steps = [
            abs(self._work(later) - self._work(earlier))
            for earlier, later in pairwise(runs)
            if earlier.size.heap_mib == later.size.heap_mib
        ]
        self._noise = max(NOISE / 4, median([NOISE, NOISE, *steps]))
        # A release can add work. Only a run on the request can tell that from a slow size.
        written = [run for run in runs if run.size == asked and self._weight(run) == 1]
        works = list(map(self._work, written))
        for count, run in enumerate(written[1:], 1):
            if _surprise(works[max(0, count - 3) : count], [works[count]], self._noise) > BEYOND_NOISE:
                runs = [other for other in runs if other.started_at >= run.started_at]
        self._usual_gc = median([run.metrics.gc_share for run in written] or [0])
        slots = slots_of(asked, request)
        roomy = [run for run in runs if self._room(run) >= self._most_heap]
        self._by_heap = self._levels(runs, self._room)
        self._by_slots = self._levels(roomy, lambda run: min(slots, slots_of(run.size, run.request)))

    def of(self, run: Run, heap_per_core: Floats, slots: Floats) -> Floats:
        """How many times longer tasks like the run's take than with room to spare."""
        room = np.minimum(heap_per_core, self._most_heap) / self._weight(run)
        return np.exp(np.maximum(np.interp(room, *self._by_heap), np.interp(slots, *self._by_slots)))

    def _levels(self, runs: Sequence[Run], amount: Callable[[Run], float]) -> tuple[Floats, Floats]:
        """Amounts, least first, and the log stretch at each. It ends just above the most that was slow."""
        groups = defaultdict(list)
        for run in runs:
            groups[amount(run)].append(run)
        order = sorted(groups, reverse=True)
        amounts, levels = [*order, 1][:1], [0.0]
        times, frictions = (
            _steps([list(map(figure, groups[value])) for value in order], noise)
            for figure, noise in ((self._work, self._noise), (self._friction, NOISE / 4))
        )
        for value, time, friction in zip(order[1:], times[1:], frictions[1:], strict=True):
            amounts += [min(amounts[-1], value * ALIKE), value]
            levels += [levels[-1], max(levels[-1], time - times[0], friction - frictions[0])]
        return np.array(amounts[::-1]), np.array(levels[::-1])

    def _weight(self, run: Run) -> float:
        """The data in one task over the usual, in steps. Half of a heavier input makes tasks larger."""
        return math.sqrt(2 ** max(0, round(-math.log2(growth_to(self._usual, run)))))

    def _room(self, run: Run) -> float:
        return min(run.size.heap_mib / run.size.cores, self._most_heap) / self._weight(run)

    def _work(self, run: Run) -> float:
        return math.log((run.metrics.work_s or 1) * growth_to(self._usual, run))

    def _friction(self, run: Run) -> float:
        """Time in spill and GC, which varies twofold on a heap with room to spare."""
        usage = run.metrics
        crowded = (usage.peak_heap_mib or math.inf) > 0.7 * run.size.heap_mib
        gc_share = max(0, usage.gc_share - self._usual_gc * (1 if crowded else 2))
        return -math.log(1 - min(0.9, gc_share + usage.spill_share))


def _steps(groups: list[list[float]], noise: float) -> list[float]:
    """Each group's mean. Neighbours are pooled, unless noise can't explain the rise between them."""
    cuts = [
        (_surprise([*chain(*groups[:cut])], [*chain(*groups[cut:])], noise), cut)
        for cut in range(1, len(groups))
    ]
    surprise, cut = max(cuts, default=(0, 0))
    if surprise > BEYOND_NOISE:
        return _steps(groups[:cut], noise) + _steps(groups[cut:], noise)
    return [fmean([*chain(*groups)])] * len(groups) if groups else []


def _surprise(before: list[float], after: list[float], noise: float) -> float:
    """The rise in the mean, in standard errors."""
    return (fmean(after) - fmean(before)) / (noise * math.sqrt(1 / len(before) + 1 / len(after)))
