"""Demand a few readings ahead, by a regression that is refitted at every reading.

It predicts the change from the latest reading, from how far that reading lies from four running
means and from the same time in earlier hours and yesterday. So it extends a ramp, ignores noise or
expects a spike on the hour, whichever has paid on this layer. It works on square roots, which even
out the noise of counts between quiet and busy times.
"""

import math

import numpy as np
from msgspec import Struct

from rightsizer.flow.quotas import DAY, HOUR

_RATES = (0.5, 0.15, 0.03, 0.003)
_FEATURES = len(_RATES) + 2
_IDENTITY = np.eye(_FEATURES)
_MEMORY = 3000
"""Readings, roughly, that the regression remembers."""
_SHORTFALL_RATE = 0.2
_VARIANCE_RATE = 0.02
_SURPRISE = 3
_DEVIATIONS = 0.5
_MOST_MARGIN = 1.3
_MOST_GROWTH = 1.5


class Forecaster(Struct):
    step_s: float
    ahead: int
    """How many steps after the latest reading the forecast is for."""
    at: float = 0
    roots: list[float] = []
    """The square root of demand at each step of the last day, oldest first."""
    means: list[float] = []
    awaiting: list[list[float]] = []
    """For each forecast not yet due: the reading it started from, its value, and its features."""
    moments: list[list[float]] = []
    """The regression's normal equations, with older readings weighing less."""
    lessons: int = 0
    shortfall: float = 0
    """The running mean square of the amounts by which forecasts were too low."""
    variance: float = 0
    """The running mean square of all errors, over a longer time."""
    surprised: bool = False
    """The latest reading is too far above its forecast to be noise, so is believed at once."""

    def observe(self, at: float, demand: float) -> None:
        steps = round((at - self.at) / self.step_s) if self.roots else 1
        if steps * self.step_s > DAY and steps > 1:
            self.roots, self.means, self.awaiting, steps = [], [], [], 1
        # A gap is bridged with the last reading, to keep the hours aligned, but teaches nothing.
        for _ in range(steps - 1):
            self._advance(self.roots[-1], learn=False)
        self._advance(math.sqrt(demand), learn=True)
        self.at = at

    def expected(self) -> float:
        """The forecast, with a margin for its recent shortfalls, and at least what has persisted."""
        root = self.awaiting[-1][1]
        cautious = min((root + _DEVIATIONS * math.sqrt(self.shortfall)) ** 2, _MOST_MARGIN * root**2)
        persisted = self.roots[-1] if self.surprised else min(self.roots[-max(3, self.ahead) :])
        return max(cautious, persisted**2)

    def earlier(self, steps: int) -> float:
        """The demand some steps before the latest reading, or as far back as is known."""
        return self.roots[max(len(self.roots) - 1 - steps, 0)] ** 2

    def noise(self, demand: float) -> float:
        """The standard deviation of the forecast's errors at that level of demand, in units."""
        return 2 * math.sqrt(demand * self.variance)

    def _advance(self, root: float, learn: bool) -> None:
        moments = np.array(self.moments) if self.moments else np.zeros((_FEATURES, _FEATURES + 1))
        del self.awaiting[: -self.ahead]
        if len(self.awaiting) == self.ahead:
            origin, forecast, *features = self.awaiting.pop(0)
            if learn:
                row = np.array([*features, root - origin])
                moments = moments * (1 - 1 / _MEMORY) + row[:-1, None] * row
                self.moments = moments.tolist()
                self.lessons = min(self.lessons + 1, _MEMORY)
                self.shortfall += _SHORTFALL_RATE * (max(root - forecast, 0) ** 2 - self.shortfall)
                self.surprised = root - forecast > _SURPRISE * math.sqrt(self.variance)
                self.variance += _VARIANCE_RATE * ((root - forecast) ** 2 - self.variance)
        short, long = (HOUR, DAY) if self.step_s < HOUR else (DAY, 7 * DAY)
        self.roots.append(root)
        del self.roots[: -math.ceil(long / self.step_s) - 4]
        means = self.means or [root] * len(_RATES)
        self.means = [mean + rate * (root - mean) for mean, rate in zip(means, _RATES, strict=True)]
        levels = [*self.means, self._in_past_cycles(short, cycles=4), self._in_past_cycles(long, cycles=1)]
        features = [level - root for level in levels]
        # The ridge pulls towards "no change" until there is evidence for anything else.
        spread = moments[:, :-1]
        ridge = spread.trace() / (self.lessons + 1) + 0.01 * self.means[-1] ** 2 + 1e-9
        weights = np.linalg.solve(spread + ridge * _IDENTITY, moments[:, -1])
        highest = max(root, *levels) * math.sqrt(_MOST_GROWTH)
        forecast = min(max(root + float(weights @ features), min(root, *levels) / _MOST_GROWTH), highest)
        self.awaiting.append([root, forecast, *features])

    def _in_past_cycles(self, cycle_s: float, cycles: int) -> float:
        """The mean at the forecast's moment in earlier cycles, or the latest reading without any."""
        cycle = max(round(cycle_s / self.step_s), 1)
        latest = len(self.roots) - 1 - (-self.ahead % cycle)
        values = [self.roots[index] for index in range(latest, -1, -cycle)[:cycles]]
        return sum(values) / len(values) if values else self.roots[-1]
