"""A control run that is clearly faster than the model says shows that the job was cut too far."""

import math
from collections.abc import Sequence

from rightsizer.sizing.records import Run
from rightsizer.spark.dimensions import DIMENSIONS

COMPARED_RUNS, LEAST_COMPARED_RUNS = 7, 3
"""A week of a daily job, so that a light weekday is among them."""
CLEARLY_FASTER = 1.1
"""Than the fastest of those would have been on the request. Noise alone seldom gives that."""


def floor_after_control(run: Run, earlier: Sequence[Run]) -> dict[str, int]:
    """Half of what was cut from the executors, and at most twice the size. Later control runs test that."""
    if not (run.control and run.duration_s) or run.uncertainty:
        return {}
    sized = [each for each in earlier if each.slowdown is not None and each.asked == run.size]
    sized = [each for each in sized if not each.context.backfill][-COMPARED_RUNS:]
    if len(sized) < LEAST_COMPARED_RUNS:
        return {}
    if CLEARLY_FASTER * run.duration_s >= min(_on_request_s(each, run) for each in sized):
        return {}
    floor = {}
    for field, dimension in DIMENSIONS.items():
        had, asked = getattr(sized[-1].size, field), getattr(run.size, field)
        if had < asked and dimension.role == "executor":
            floor[field] = min(math.ceil((had + asked) / 2), 2 * had)
    return floor


def _on_request_s(sized: Run, control: Run) -> float:
    """By the model. Where the control run read less, all of the time is taken to fall with the input."""
    then, now = (
        each.usage.input.amount if each.usage and each.usage.input else 0 for each in (sized, control)
    )
    return (sized.duration_s or 0) / (1 + (sized.slowdown or 0)) * (min(1, now / then) if then else 1)
