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

ERROR_PER_DOUBLING = 0.12
"""Of the log duration, for each doubling or halving of slots or input away from what has run."""
DEVIATIONS = 1.9
"""On each side. With tails a little longer than a normal distribution's, this holds nine runs in ten."""


def predict(model: DurationModel, runs: Sequence[Run], size: Size, expected: Input | None) -> Prediction:
    """Each run gives an estimate. Those from near and recent runs of today's plan count most."""
    sizes, rows = model.sizes(size), []
    for age, run in enumerate(reversed(runs)):
        growth = growth_to(expected, run)
        # Slots beyond a curve's end change nothing, so they are no distance either.
        reach = curve_of(run)[-1][0] * max(1, growth)
        slots = min(held_slots(run), reach) / min(sizes.slots[0], reach)
        away = math.hypot(
            math.log2(slots), math.log2(growth), math.log2(run.size.heap_mib / size.heap_mib) / 3
        )
        trust = 0.97**age * (1 if run.metrics.shape == runs[-1].metrics.shape else 0.2)
        rows.append((math.log(model.seconds(run, sizes, growth)[0]), min(away, 4), trust))
    estimates, distance, weights = np.array(rows).T
    weights *= np.exp(-3 * distance)
    nearest, weights = runs[-1 - int(weights.argmax())], weights / weights.max()
    centre = weights @ estimates / weights.sum()
    variance = (weights @ (estimates - centre) ** 2 + 3 * NOISE**2) / (weights.sum() + 2)
    spread = math.exp(DEVIATIONS * math.sqrt(variance + (ERROR_PER_DOUBLING * distance.min()) ** 2))
    # Where a cache may stop fitting, the interval runs from no cliff at all to the model's slow end.
    growth, seconds = growth_to(expected, nearest), math.exp(centre)
    likely_s, slow_s = (each(nearest, sizes, growth)[0] for each in (model.seconds, model.slow_seconds))
    low, high = model.seconds(nearest, sizes._replace(storage_mib=np.full(1, np.inf)), growth)[0], slow_s
    low, high = float(low / likely_s), float(high / likely_s) * (1 + NOISE)
    return Prediction(
        round(seconds, 2), round(seconds * low / spread, 2), round(seconds * max(high, spread), 2)
    )
