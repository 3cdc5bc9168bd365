"""The saving as control runs measure it, with an interval.

A sized run's saving rests on a model of what its request would have cost. A control run is a run of the same
job, picked at random, that got its request. So control runs show how far off the model is.
"""

import math
from collections.abc import Iterable, Sequence
from statistics import NormalDist, fmean, linear_regression

from msgspec import Struct
from msgspec.structs import astuple

from rightsizer.sizing.evidence.input_size import logged_input
from rightsizer.sizing.records import Run

LEAST_CONTROL_RUNS = 5
"""Fewer say too little of their own spread to give an interval."""
EXPECTED_FROM_RUNS = 14
"""Two weeks of a daily job: enough to fit a line, and recent enough to follow a change."""
CONFIDENCE = 0.95
"""For errors that are normal. Heavy nights skew them, and the interval is to hold nine times in ten."""
_LEAST_NOISE = 0.02
"""Of a run's cost. A few control runs that happen to agree don't show that every night is the same."""
_ENOUGH_REPEATS = 20
"""With this many second control runs of a job, night-to-night noise can be told from the model's error."""
_ERROR_BETWEEN_JOBS = 0.2
"""The least standard deviation that is assumed for the model's error on a job with no control run."""


class Comparison(Struct, frozen=True, omit_defaults=True):
    """Sums over a job's successful runs. Each run's `expected` cost is from `expected_cost`."""

    sized_runs: int = 0
    sized_estimate: float = 0
    """What the model says that they would have cost on the request."""
    sized_expected: float = 0
    control_runs: int = 0
    control_excess: float = 0
    """What they cost beyond what was expected."""
    control_excess_squared: float = 0

    def plus(self, other: "Comparison", times: int = 1) -> "Comparison":
        pairs = zip(astuple(self), astuple(other), strict=True)
        return Comparison(*(own + times * its for own, its in pairs))

    def scaled(self, factor: float) -> "Comparison":
        """At prices that are `factor` times as high."""
        return Comparison(
            self.sized_runs,
            self.sized_estimate * factor,
            self.sized_expected * factor,
            self.control_runs,
            self.control_excess * factor,
            self.control_excess_squared * factor**2,
        )

    @property
    def error(self) -> float:
        """By what share the request costs more than the model says.

        The expected cost enters for both kinds of run, so a bias in it cancels, as when a job grows daily.
        """
        measured = self.sized_expected + self.sized_runs * self.control_excess / self.control_runs
        return measured / self.sized_estimate - 1

    @property
    def squares(self) -> float:
        """The sum of its control runs' squared distances from their mean, as shares of a run's cost."""
        dollars = max(0, self.control_excess_squared - self.control_excess**2 / self.control_runs)
        return dollars / (self.sized_estimate / self.sized_runs) ** 2


class Measured(Struct, frozen=True):
    saving: float
    low: float
    high: float
    control_runs: int


def comparison_of(run: Run, history: Sequence[Run]) -> Comparison:
    """What a finished run adds. Failures are left out, since what they cost is known and not modelled."""

    def at_request(each: Run) -> float:
        known = each.outcome == "succeeded" and each.context.regular and each.saving is not None
        # Control runs are priced on the request's nodes, so Spot's gain belongs here, counted or not.
        on_spot = each.spot.uncounted if each.spot else 0
        return (each.cost or 0) + (each.saving or 0) + on_spot if known else 0

    earlier = [
        (logged_input(each), at_request(each))
        for each in history
        if each.sized and at_request(each) and each.started_at < run.started_at and each.asked == run.asked
    ][-EXPECTED_FROM_RUNS:]
    if not at_request(run) or not (run.sized or (run.control and earlier)):
        return Comparison()
    expected = expected_cost(earlier, logged_input(run)) if earlier else at_request(run)
    return compared(at_request(run), expected, control=run.control)


def compared(at_request: float, expected: float, *, control: bool) -> Comparison:
    """One run. `at_request` is a control run's cost, or the model's estimate for a sized run."""
    if control:
        excess = at_request - expected
        return Comparison(control_runs=1, control_excess=excess, control_excess_squared=excess**2)
    return Comparison(sized_runs=1, sized_estimate=at_request, sized_expected=expected)


def expected_cost(earlier: Sequence[tuple[float | None, float]], input_amount: float | None) -> float:
    """What the next run should cost on its request, from earlier sized runs' inputs and estimated costs.

    It takes out of the comparison what a larger or smaller input explains.
    """
    known = [(amount, cost) for amount, cost in earlier if amount]
    if not (known and input_amount):
        return fmean(cost for _, cost in earlier)
    amounts, costs = zip(*known, strict=True)
    slope = proportional = fmean(costs) / fmean(amounts)
    if max(amounts) > 1.01 * min(amounts):
        slope = min(max(0, linear_regression(amounts, costs).slope), proportional)
    return float(fmean(costs) + slope * (input_amount - fmean(amounts)))


def measure(estimate: float, comparisons: Iterable[Comparison]) -> Measured | None:
    """`estimate` is the month's estimated saving, and there is one comparison for each job.

    A job's error is weighted by its cost. One with no control run gets the others' mean error.
    """
    jobs = [job for job in comparisons if job.sized_runs and job.sized_estimate > 0]
    tested = [job for job in jobs if job.control_runs]
    if (runs := sum(job.control_runs for job in tested)) < LEAST_CONTROL_RUNS:
        return None
    untested = [job.sized_estimate for job in jobs if not job.control_runs]
    borrowed = sum(untested) / sum(job.sized_estimate for job in tested)
    saving = estimate + (1 + borrowed) * sum(job.sized_estimate * job.error for job in tested)

    # A daily job has one or two control runs a month, so its spread is taken from the fleet's.
    # Resampling the jobs would take a large job's single error for its spread, and be too sure.
    mean = sum(job.control_runs * job.error for job in tested) / runs
    within = sum(job.squares for job in tested)
    overall = (within + sum(job.control_runs * (job.error - mean) ** 2 for job in tested)) / (runs - 1)
    repeats = runs - len(tested)
    fleet = (within / repeats, repeats) if repeats >= _ENOUGH_REPEATS else (overall, runs - 1)
    squared_margin = 0.0
    for job in tested:
        variance, degrees = fleet
        if job.control_runs >= LEAST_CONTROL_RUNS:
            variance, degrees = job.squares / (job.control_runs - 1), job.control_runs - 1
        weight = (1 + borrowed) * job.sized_estimate
        squared_margin += (
            (_student_t(degrees) * weight) ** 2 * max(variance, _LEAST_NOISE**2) / job.control_runs
        )
    # An untested job's error may differ from the tested jobs', and so may theirs from the fleet's.
    weights = [*untested, *(borrowed * job.sized_estimate for job in tested)]
    between = max(overall, _ERROR_BETWEEN_JOBS**2)
    squared_margin += _student_t(runs - 1) ** 2 * between * sum(weight**2 for weight in weights)
    margin = math.sqrt(squared_margin)
    return Measured(saving, saving - margin, saving + margin, runs)


def _student_t(degrees: int) -> float:
    """The quantile for `CONFIDENCE`, by the Cornish-Fisher expansion: within 1% from four degrees up."""
    z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
    )
    return float(sum(term / degrees**power for power, term in enumerate(terms)))
