"""A run's duration before it has happened, with an interval."""

import math
from collections.abc import Sequence

import numpy as np

from rightsizer.sizing.constants import NOISE
from rightsizer.sizing.evidence.input_size import growth_to
from rightsizer.sizing.models.corrections import curve_of, held_slots
from rightsizer.sizing.models.duration import DurationModel
from rightsizer.sizing.records import Input, Prediction, Run
from rightsizer.spark.dimensions import Size

ERROR_PER_DOUBLING = 0.15  # of the log duration, one doubling or halving away from what has run
DEVIATIONS = 1.9  # on each side. With tails a little longer than normal, this holds nine runs in ten


def predict(model: DurationModel, runs: Sequence[Run], size: Size, expected: Input | None) -> Prediction:
    """Each run gives an estimate. Those from near and recent runs of today's plan count most."""
    sizes, rows = model.sizes(size), []
    for age, run in enumerate(reversed(runs)):
        growth, held = growth_to(expected, run), held_slots(run)
        # Slots beyond a curve's end change nothing, so they are no distance either.
        reach = curve_of(run)[-1][0] * max(1, growth)
        slots, heap = min(held, reach) / min(sizes.slots[0], reach), run.size.heap_mib / size.heap_mib
        away = min(4, math.hypot(math.log2(slots), math.log2(growth), math.log2(heap) / 3))
        weight = math.exp(-3 * away) * 0.97**age * (1 if run.metrics.shape == runs[-1].metrics.shape else 0.2)
        rows.append((math.log(model.seconds(run, sizes, growth)[0]), away, held, weight))
    estimates, distance, counts, weights = np.array(rows).T
    best, centre = int(weights.argmax()), np.average(estimates, weights=weights)
    # Noise shows among the runs of one count.
    repeats = weights / weights[best] * (counts == counts[best])
    scatter = repeats @ (estimates - np.average(estimates, weights=repeats)) ** 2
    # With no stage graph, nothing warns of a narrow stage, so any new count is as doubtful as a halving.
    away = max(distance.min(), not runs[-1].metrics.curve and sizes.slots[0] not in counts)
    variance = (scatter + 3 * NOISE**2) / (repeats.sum() + 2) + ERROR_PER_DOUBLING**2 * away
    seconds, spread = math.exp(centre), math.exp(DEVIATIONS * math.sqrt(variance))
    # Where a cache may stop fitting, the interval runs from no cliff at all to the worst one.
    run, both = runs[-1 - best], model.sizes(size, size)
    both.storage_mib[1] = math.inf
    likely, worst = (
        np.divide(*end(run, both, growth_to(expected, run))) for end in (model.seconds, model.slow_seconds)
    )
    low, high = seconds / likely / spread, seconds * max(1, worst / likely) * spread
    return Prediction(round(seconds, 2), round(float(low), 2), round(float(high), 2))
