"""The Pareto front of a budget's shares: enumerated where possible, searched by NSGA-II beyond."""

from functools import cache

import numpy as np

from rightsizer.flow.shares import Point, Space

MAX_ENUMERATED = 20_000


def pareto_front(space: Space) -> tuple[list[Point], str]:
    """The points, and the method that found them."""
    if space.candidates() <= MAX_ENUMERATED:
        return space.front(), "exact"
    return sorted({*nsga2_front(space), space.balanced()}), "nsga2"


def nsga2_front(space: Space, population: int = 200, generations: int = 30, seed: int = 1) -> list[Point]:
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.operators.crossover.sbx import SBX
    from pymoo.operators.mutation.pm import PM
    from pymoo.operators.repair.rounding import RoundingRepair
    from pymoo.optimize import minimize
    from pymoo.problems.functional import FunctionalProblem

    cheapest, lift = space.cheapest(), cache(space.lift)
    axes = range(len(cheapest))
    extremes = [space.raised(cheapest, axis) for axis in axes]

    def decode(genes: np.ndarray) -> Point:
        """Lifting meets the constraints, so only the budget is left to the search."""
        return lift(tuple(genes.astype(int).tolist())) or cheapest

    problem = FunctionalProblem(
        len(cheapest),
        objs=[lambda genes, axis=axis: -decode(genes)[axis] for axis in axes],
        constr_ieq=[lambda genes: space.cost(decode(genes)) - space.budget],
        xl=np.array(cheapest) - 0.49,
        xu=np.max(extremes, axis=0) + 0.49,
    )
    # Wide steps, since rounding undoes small ones.
    search = NSGA2(
        population,
        crossover=SBX(eta=3, vtype=float),
        mutation=PM(eta=3, vtype=float),
        repair=RoundingRepair(),
    )
    result = minimize(problem, search, ("n_gen", generations), seed=seed)
    found = filter(None, (space.affordable(decode(genes)) for genes in result.pop.get("X")))
    # The search ends near the front. Spending what each point leaves over puts it on the front.
    return sorted({space.filled(point) for point in (*found, *extremes)})
