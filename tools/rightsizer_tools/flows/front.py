"""The Pareto front of a budget's shares: enumerated where possible, searched by NSGA-II beyond."""

import numpy as np

from rightsizer.flow.shares import Point, Space

MAX_ENUMERATED = 20_000


def pareto_front(space: Space) -> tuple[list[Point], str]:
    """The points, and the method that found them."""
    if space.candidates() <= MAX_ENUMERATED:
        return space.front(), "exact"
    return sorted({*nsga2_front(space), space.balanced()}), "nsga2"


def nsga2_front(space: Space, population: int = 200, generations: int = 60, seed: int = 1) -> list[Point]:
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.optimize import minimize
    from pymoo.problems.functional import FunctionalProblem

    cheapest = space.cheapest()
    axes = range(len(cheapest))
    extremes = [space.raised(cheapest, axis) for axis in axes]

    def decode(genes: np.ndarray) -> Point:
        wanted = [round(gene) for gene in genes]
        return space.lift(wanted) or tuple(space.high)

    def excess(genes: np.ndarray) -> float:
        point = decode(genes)
        return space.cost(point) - space.budget if space.lift(point) else space.budget + 1

    problem = FunctionalProblem(
        len(cheapest),
        objs=[lambda genes, axis=axis: -decode(genes)[axis] for axis in axes],
        constr_ieq=[excess],
        xl=np.array(cheapest) - 0.49,
        xu=np.max(extremes, axis=0) + 0.49,
    )
    result = minimize(problem, NSGA2(pop_size=population), ("n_gen", generations), seed=seed)
    found = filter(None, (space.affordable(decode(genes)) for genes in result.pop.get("X")))
    # The search ends near the front. Spending what each point leaves over puts it on the front.
    return sorted({space.filled(point) for point in (*found, *extremes)})
