"""Simulated months whose true saving is known, for the statistics of control runs."""

from dataclasses import dataclass

import numpy as np

from rightsizer.savings.measurement import EXPECTED_FROM_RUNS, Comparison, compared, expected_cost
from rightsizer.savings.schedule import is_control_run

DAYS = 30
EARLIER_RUNS = 10


@dataclass(frozen=True)
class Fleet:
    jobs: int = 300
    runs_a_day: int = 1
    error: tuple[float, float] = (0, 0)
    """The range, by job, of the model's error in what the request would cost."""
    largest: float = 0
    """One job's share of the cost."""
    size_spread: float = 0.2
    """The standard deviation of the logarithm of a job's cost."""
    growth: float = 0
    """Of the input, a day."""
    input_known: bool = True
    days: int = DAYS


@dataclass(frozen=True)
class Month:
    comparisons: list[Comparison]
    estimate: float
    true_saving: float
    cost: float


def month_of(fleet: Fleet, seed: int) -> Month:
    """Inputs follow the week and vary by 15%, one night in 30 is 2 to 4 times as heavy, and a run's cost
    varies by a further 2% to 16%, by job, on its request and on its size independently.
    Sizing saves 10% to 60%."""
    random = np.random.default_rng(seed)
    sizes = random.lognormal(0, fleet.size_spread, fleet.jobs)
    if fleet.largest:
        sizes[0] = sizes[1:].sum() * fleet.largest / (1 - fleet.largest)
    runs = EARLIER_RUNS + fleet.days * fleet.runs_a_day
    day = np.arange(runs) // fleet.runs_a_day
    comparisons, estimate, true_saving, paid = [], 0.0, 0.0, 0.0
    for job, size in enumerate(sizes):
        heavy = np.where(random.random(runs) < 1 / 30, random.uniform(2, 4, runs), 1)
        weekend = np.where((day + random.integers(7)) % 7 < 2, random.uniform(0.6, 1), 1)
        inputs = random.lognormal(0, 0.15, runs) * heavy * weekend * (1 + fleet.growth) ** day
        fixed, kept = random.uniform(0.1, 0.6), random.uniform(0.4, 0.9)
        noise = random.uniform(0.02, 0.16)
        usual = size * (fixed + (1 - fixed) * inputs)
        on_request = usual * random.lognormal(0, noise, runs)
        sized = usual * kept * random.lognormal(0, noise, runs)
        modelled = sized / kept * (1 + random.uniform(*fleet.error))
        age, earlier, comparison = int(random.integers(1000)), [], Comparison()
        for run in range(runs):
            control = is_control_run(str(seed).encode(), str(job), age + run)
            amount = float(inputs[run]) if fleet.input_known else None
            if run >= EARLIER_RUNS:
                expected = expected_cost(earlier[-EXPECTED_FROM_RUNS:], amount)
                at_request = on_request[run] if control else modelled[run]
                comparison = comparison.plus(compared(float(at_request), expected, control=control))
                cost = on_request[run] if control else sized[run]
                estimate += at_request - cost
                true_saving += on_request[run] - cost
                paid += cost
            if not control:
                earlier.append((amount, float(modelled[run])))
        comparisons.append(comparison)
    return Month(comparisons, estimate, true_saving, paid)
