"""Scores of closed loops, and the choice of each baseline's best settings."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mean, median

from benchmarks.sizing.loop import Day

NEAR_LIMIT = 1.15
SETTLED_RUNS = 5
BUDGET_KEPT = 0.95


@dataclass(frozen=True)
class Score:
    excess: float
    """Cost above the hindsight limit, failed attempts included. Every job and start weighs the same."""
    runs: int
    failures: int
    shrink_failures: int
    in_budget: float
    converged: float
    runs_to_converge: float | None
    """The median over the loops that converged."""


def score(loops: Sequence[Sequence[Day]]) -> Score:
    days = [day for loop in loops for day in loop]
    converged = [runs for loop in loops if (runs := runs_to_converge(loop)) is not None]
    return Score(
        excess=mean(sum(day.cost for day in loop) / sum(day.limit for day in loop) - 1 for loop in loops),
        runs=len(days),
        failures=sum(day.failures for day in days),
        shrink_failures=sum(day.shrink_failed for day in days),
        in_budget=mean(not day.slow for day in days),
        converged=len(converged) / len(loops),
        runs_to_converge=median(converged) if converged else None,
    )


def runs_to_converge(days: Sequence[Day]) -> int | None:
    """Runs before the first five in a row that succeed, in budget and within 15% of the limit."""
    good = [not (day.failures or day.slow) and day.cost <= NEAR_LIMIT * day.limit for day in days]
    firsts = range(len(days) - SETTLED_RUNS + 1)
    return next((first for first in firsts if all(good[first : first + SETTLED_RUNS])), None)


def best_settings(scores: dict[str, Score], most_failures: int) -> str:
    """The cheapest that fails no more often; failing that, the one that fails least."""
    return min(scores, key=lambda name: (max(scores[name].failures, most_failures), scores[name].excess))
