"""A run's duration before it has happened, with an interval."""

import math
from collections.abc import Sequence

import numpy as np

from rightsizer.sizing.constants import DOUBT_PER_DOUBLING, NOISE, RECOMPUTING, USABLE_STORAGE
from rightsizer.sizing.evidence.input_size import growth_to
from rightsizer.sizing.models.duration import DurationModel
from rightsizer.sizing.records import Input, Prediction, Run
from rightsizer.spark.dimensions import Size
from rightsizer.spark.size import slots_of, slots_per_executor, storage_mib


def predict(model: DurationModel, runs: Sequence[Run], size: Size, expected: Input | None) -> Prediction:
    """Each run gives an estimate. Near ones count most, and their drift with slots and input is followed.

    That drift is what the replay misses, such as tasks that get faster with fewer executors to contend with.
    """
    slots, estimates, away, cliffs = slots_of(size, runs[-1].request), [], [], []
    most_cached = max((run.metrics.cached_mib or 0) * growth_to(expected, run) for run in runs)
    for run in runs:
        usage, growth = run.metrics, growth_to(expected, run)
        # A run whose cache overflowed shows only the part that fitted.
        cached = most_cached / growth if usage.evicted else usage.cached_mib or 0
        cliffs.append(
            math.log(_recomputing(run, size, cached * growth) / _recomputing(run, run.size, cached))
        )
        estimates.append(math.log(model.seconds(run, model.sizes(size), growth)[0]) + cliffs[-1])
        # Slots beyond a curve's end change nothing, so they are no distance either.
        reach = usage.curve[-1][0] * max(1, growth) if usage.curve else math.inf
        held = usage.executors * slots_per_executor(run.size.cores, run.request)
        away.append((min(held, reach) / min(slots, reach), growth, run.size.heap_mib / size.heap_mib))
    doublings = np.log2(away).clip(-4, 4)
    distance = np.sqrt(doublings**2 @ (1, 1, 0.1))
    same_plan = np.array([run.metrics.shape == runs[-1].metrics.shape for run in runs])
    weights = np.exp(-1.5 * distance) * 0.97 ** np.arange(len(runs))[::-1] * np.where(same_plan, 1, 0.2)
    weights /= weights.max()
    # Weighted ridge regression: the intercept is the estimate at no distance.
    design = np.column_stack([np.ones(len(runs)), doublings[:, :2]])
    influence = np.linalg.solve(design.T * weights @ design + np.diag([0, 0.1, 0.3]), design.T * weights)
    fit = influence @ estimates
    freedom = max(0, weights.sum() - weights @ np.diag(design @ influence))
    variance = (weights @ (estimates - design @ fit) ** 2 + 3 * NOISE**2) / (freedom + 3)
    # Without a stage graph, nothing warns of a narrow stage or of a cache about to overflow.
    uncertainty = DOUBT_PER_DOUBLING * distance.min() * (1 if runs[-1].metrics.curve else 3)
    nearest = int(weights.argmax())
    spread = math.exp(1.9 * math.sqrt(1.2 * variance + uncertainty**2 + (cliffs[nearest] / 2) ** 2))
    seconds, blind = math.exp(fit[0]), _may_evict(runs[nearest], size)
    high = seconds * max(spread, (1 + RECOMPUTING) * blind)
    return Prediction(round(seconds, 2), round(seconds / spread, 2), round(high, 2))


def _recomputing(run: Run, size: Size, cached: float) -> float:
    """How many times longer the run takes for the cached data that does not fit on `size`."""
    usage = run.metrics
    room = (usage.executors if size == run.size else size.executors) * storage_mib(size, run.request)
    in_stages = 1 - usage.fixed_s / (run.duration_s or math.inf)
    return 1 + RECOMPUTING * in_stages * max(0, 1 - USABLE_STORAGE * room / cached) if cached else 1


def _may_evict(run: Run, size: Size) -> bool:
    """It caches an amount that its log gives no hint of, and `size` has less room."""
    had = run.metrics.executors * storage_mib(run.size, run.request)
    less = size.executors * storage_mib(size, run.request) < 0.9 * had
    return less and run.metrics.cached_mib is None and bool(run.metrics.curve)
