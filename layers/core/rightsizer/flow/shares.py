"""Sharing a budget between layers: the most units for each that the money and the constraints allow.

Every constraint says that one layer needs more when another has more. So above any point there is a
single cheapest point that satisfies them all, and finding it answers every question here exactly.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from rightsizer.errors import BadInput
from rightsizer.flow.constraints import Constraint

Point = tuple[int, ...]


@dataclass(frozen=True)
class Space:
    names: tuple[str, ...]
    low: Point
    high: Point
    costs: tuple[float, ...]
    """Of one unit of each layer, over the budget's window."""
    budget: float
    constraints: tuple[Constraint, ...] = ()

    def cost(self, point: Sequence[int]) -> float:
        return round(sum(units * cost for units, cost in zip(point, self.costs, strict=True)), 9)

    def lift(self, point: Sequence[int]) -> Point | None:
        """The least point at or above this one that meets the constraints, if the bounds hold one."""
        units = dict(zip(self.names, point, strict=True))
        while all(size <= most for size, most in zip(units.values(), self.high, strict=True)):
            before = dict(units)
            for each in self.constraints:
                units[each.layer] = max(units[each.layer], each.least(units[each.driver]))
            if units == before:
                return tuple(units.values())
        return None

    def affordable(self, point: Sequence[int]) -> Point | None:
        lifted = self.lift(point)
        return lifted if lifted and self.cost(lifted) <= self.budget else None

    def cheapest(self) -> Point:
        point = self.lift(self.low)
        if point is None:
            raise BadInput("no sizes within the layers' bounds and shares meet the constraints")
        if self.cost(point) > self.budget:
            sizes = ", ".join(f"{name} {units}" for name, units in zip(self.names, point, strict=True))
            least = math.ceil(round(self.cost(point) * 100, 6)) / 100
            raise BadInput(
                f"a budget of ${self.budget:,.2f} is too small: the least possible is ${least:,.2f} ({sizes})"
            )
        return point

    def raised(self, point: Point, axis: int) -> Point:
        """An affordable point, with one layer as large as it can be while no other falls."""

        def at(units: int) -> Point | None:
            return self.affordable((*point[:axis], units, *point[axis + 1 :]))

        sizes = range(point[axis] + 1, self.high[axis] + 1)
        return at(point[axis] + bisect_left(sizes, True, key=lambda units: at(units) is None)) or point

    def filled(self, point: Point) -> Point:
        """A point of the Pareto front at or above an affordable one."""
        for axis in sorted(range(len(point)), key=lambda axis: (-self.costs[axis], self.names[axis])):
            point = self.raised(point, axis)
        return point

    def balanced(self) -> Point:
        """The default: every layer gets the same fraction of its `max`, and what is left is then spent."""
        cheapest, steps = self.cheapest(), max(self.high)

        def at(step: int) -> Point | None:
            pairs = zip(cheapest, self.high, strict=True)
            return self.affordable([max(least, most * step // steps) for least, most in pairs])

        step = bisect_left(range(1, steps + 1), True, key=lambda step: at(step) is None)
        return self.filled(at(step) or cheapest)

    def is_optimal(self, point: Point) -> bool:
        larger = ((*point[:axis], units + 1, *point[axis + 1 :]) for axis, units in enumerate(point))
        return not any(map(self.affordable, larger))

    def _axes(self) -> tuple[list[range], int]:
        """The sizes to try for each layer. The layer with the most is not tried but solved for."""
        cheapest = self.cheapest()
        axes = [range(least, self.raised(cheapest, axis)[axis] + 1) for axis, least in enumerate(cheapest)]
        widest = max(range(len(axes)), key=lambda axis: len(axes[axis]))
        axes[widest] = axes[widest][:1]
        return axes, widest

    def candidates(self) -> int:
        """How many points `front` tries."""
        return math.prod(map(len, self._axes()[0]))

    def front(self) -> list[Point]:
        """The whole Pareto front, by enumeration."""
        axes, widest = self._axes()
        starts = set(filter(None, map(self.affordable, product(*axes))))
        return sorted(filter(self.is_optimal, {self.raised(start, widest) for start in starts}))
