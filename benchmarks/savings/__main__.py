"""How often the statement's interval holds a simulated fleet's true saving: python -m benchmarks.savings

Beside it are the model's estimate alone, and a bootstrap of the same control runs by job.
"""

import argparse

import numpy as np

from benchmarks.savings.fleets import Fleet, Month, month_of
from rightsizer.savings.measurement import CONFIDENCE, measure

EITHER_WAY = (-0.3, 0.3)
FLEETS = {
    "300 daily jobs, model right": Fleet(),
    "300, error up to 30% either way": Fleet(error=EITHER_WAY),
    "300, one job 30% of the cost": Fleet(largest=0.3),
    "300, one job 30%, error either way": Fleet(largest=0.3, error=EITHER_WAY),
    "300, model 10% to 30% too high": Fleet(error=(0.1, 0.3)),
    "300, input unknown, growing 1% a day": Fleet(error=EITHER_WAY, input_known=False, growth=0.01),
    "300 of very unlike size, first week": Fleet(error=EITHER_WAY, size_spread=1.5, days=7),
    "10 daily jobs": Fleet(jobs=10, error=EITHER_WAY),
    "1 hourly job": Fleet(jobs=1, runs_a_day=24, error=EITHER_WAY),
}


def bootstrap_holds(month: Month, seed: int) -> bool:
    tested = [job for job in month.comparisons if job.control_runs and job.sized_runs]
    weights, errors = np.array([(job.sized_estimate, job.error) for job in tested]).T
    picks = np.random.default_rng(seed).integers(len(tested), size=(1000, len(tested)))
    means = (weights * errors)[picks].sum(axis=1) / weights[picks].sum(axis=1)
    savings = month.estimate + means * sum(job.sized_estimate for job in month.comparisons)
    low, high = np.quantile(savings, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return low <= month.true_saving <= high


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--months", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=1000)
    given = parser.parse_args()
    print("Margins and errors are in points of the cost paid. Errors are root mean squares.")
    print(f"{'Fleet':40}Holds  Margin, mean and widest  Error  Estimate's error  Bootstrap holds")
    for name, fleet in FLEETS.items():
        rows = []
        for seed in range(given.first_seed, given.first_seed + given.months):
            month = month_of(fleet, seed)
            found, truth = measure(month.estimate, month.comparisons), month.true_saving
            points = np.array([found.high - found.saving, found.saving - truth, month.estimate - truth])
            rows.append(
                [found.low <= truth <= found.high, bootstrap_holds(month, seed), *points / month.cost]
            )
        holds, resampled, margin, *errors = np.array(rows).T
        error, estimates = (100 * np.sqrt(np.mean(each**2)) for each in errors)
        margins = f"±{100 * margin.mean():.1f}, ±{100 * margin.max():.1f}"
        print(
            f"{name:40}{holds.mean():<7.1%}{margins:25}{error:<7.1f}{estimates:<18.1f}{resampled.mean():.1%}"
        )


if __name__ == "__main__":
    main()
