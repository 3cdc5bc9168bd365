"""Choosing a layer's sizing rule, by replaying each candidate over the layer's own history.

The history is treated as a loop, which is the same as replaying it twice and scoring the second
pass. So a peak that was seen once counts as one that will return.
"""

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Iterator
from functools import reduce

import numpy as np
from msgspec import Struct

from rightsizer.flow.candidates import PEAK_MARGIN, PeakMemory, SizingRule, memories, room_for_peak
from rightsizer.flow.control import Control
from rightsizer.flow.history import DemandHistory
from rightsizer.flow.quotas import DAY, HOUR

_MARGINS = (1.02, 1.05, 1.08, 1.12, 1.16, 1.2, 1.25, 1.33, 1.43, 1.6, 1.8, 2, 2.5, 3, 4, 6, 8, 12, 16)
_STRICT = 0.0005
"""A `max_unserved` below this leaves no room for luck, or for a peak a little above the last."""
_STRICT_MARGINS = (1.2, 1.25, 1.33, 1.43, 1.6, 1.8, 2)
"""A minute's average hides busier seconds, so none is thinner. A wider one would meet a batch by chance."""
_LEAST_CPU_MARGIN = 1.12
"""With less, noise fills the CPU. The tier then grows by half and shrinks back, which no replay shows."""
_OF_THE_LIMIT = 0.7
"""The best of many rules does better on the history than it will tomorrow, so a replay may use only this."""
_CLEARLY_CHEAPER = 0.98
_BASE_QUANTILES = (0.9, 0.8, 0.65)
"""With few resizes a day, it can pay to rest at a size that serves most of the time."""
_JUMP = 1.3
"""Demand this many times its forecast is a jump, and not noise."""
_MANY_PEAKS, _ALIKE = 8, 0.8
"""After this many peaks of at least this part of the highest, the next is unlikely to be much higher."""
_NEAR_THE_PEAK = 0.9
_QUOTA_STEP_S = 300
"""A daily quota is replayed in steps of this length, which is about the time that one resize takes."""


class RuleChoice(Struct, frozen=True, kw_only=True):
    rule: SizingRule
    at: float
    settings: tuple[float, ...]
    """Those that it was chosen under."""
    days: float
    mean_demand: float
    mean_units: float
    unserved: float
    ample: int
    """The most units that a peak gets in case the next is higher."""
    recurring: float
    """The highest demand that has come on two occasions."""

    def explain(self, control: Control) -> str:
        limit = f"{100 * control.max_unserved:.3g}%"
        why = (
            f"the cheapest rule to leave at most {limit} unserved"
            if self.unserved <= control.max_unserved
            else f"no rule kept to {limit} unserved, and this left about the least, {self.unserved:.2%},"
        )
        span = "a day" if self.days < 1.5 else f"{self.days:.0f} days"
        return f"It follows {self.rule.describe(control.own)}: {why} in a replay of {span}."


def choose(history: DemandHistory, control: Control, ahead: int, now: float) -> RuleChoice:
    """The cheapest rule that kept to `max_unserved`. A decision takes effect `ahead` rows later."""
    trial = _Trial(history, control, ahead)
    scores: list[tuple[SizingRule, float, float]] = []
    to_beat = math.inf
    for family in trial.families():
        for rule in family:
            cost, unserved = trial.score(rule, to_beat)
            scores.append((rule, cost, unserved))
            if unserved <= trial.limit:
                to_beat = min(to_beat, cost)
            if cost >= to_beat:  # The rest of the family only have more margin.
                break
    least = min(unserved for *_, unserved in scores)
    limit = trial.limit + (least if least > trial.limit else 0)
    best, *others = (each for each in scores if each[2] <= limit)
    for each in others:
        best = each if each[1] < best[1] * _CLEARLY_CHEAPER else best
    return RuleChoice(
        rule=best[0],
        at=now,
        settings=control.choice_settings,
        days=history.rows * history.step_s / DAY,
        mean_demand=trial.volume / len(trial.demand),
        mean_units=best[1],
        unserved=best[2],
        ample=trial.ample,
        recurring=trial.recurring,
    )


class _Trial:
    """The history as arrays, with what every candidate's replay shares."""

    def __init__(self, history: DemandHistory, control: Control, ahead: int) -> None:
        self.control, self.step_s, self.ahead = control, history.step_s, ahead
        if control.quota.exclusive:  # On a ramp, each resize has to wait for the one before.
            self.ahead += int(control.lag_s / self.step_s / 2)
        self.limit = _OF_THE_LIMIT * control.max_unserved
        self._rows = history.rows_in
        demand, forecast = history.series()
        read = ~np.isnan(demand)
        latest = np.maximum.accumulate(np.where(read, np.arange(len(read)), read.argmax()))
        self.demand = demand[latest]
        forecast = np.where(np.isnan(forecast), demand, forecast)[latest]
        self.forecast = _running_max(forecast, self._rows(control.quota.hold_s))
        sustained = np.minimum(-_running_max(-self.demand, self._rows(control.patience_s)), forecast)
        self.sustained = _running_max(sustained, self._rows(control.quota.hold_s))
        self.volume = float(self.demand.sum())
        top, apart = int(self.demand.argmax()), self._rows(DAY / 2)
        self.recurring = float(np.delete(self.demand, slice(max(top - apart, 0), top + apart)).max(initial=0))
        self.to_serve = np.minimum(self.demand, max(control.own, self.recurring)) * read
        self.ample, highest = control.own, float(self.demand.max())
        if len(self._rises_past(_ALIKE * highest)) >= _MANY_PEAKS:
            self.ample = min(control.own, math.ceil(highest * PEAK_MARGIN))
        self.strict = control.max_unserved < _STRICT
        jumps = self.demand > np.roll(forecast, ahead) * _JUMP
        if control.target:
            # Its owner has chosen what noise to bear, so only a jump that the owner's size serves counts.
            self.recurring = 0
            self.to_serve = np.minimum(self.to_serve, control.own) * jumps
        elif self.strict:
            self.to_serve = np.where(jumps, self._higher(self.to_serve), self.to_serve)
        # Where the loop joins two times of day, demand may jump as it never did.
        if not self.strict or (len(read) + self._rows(HOUR)) % self._rows(DAY) > 2 * self._rows(HOUR):
            self.to_serve[: 2 * ahead] = 0
        self._peaks = np.zeros(1)  # The units for the remembered peaks of the family being tried.

    def families(self) -> Iterator[list[SizingRule]]:
        """Each is in the order of rising cost."""
        control = self.control
        usable = [each for each in _MARGINS if each >= _LEAST_CPU_MARGIN or not control.saturates]
        margins = [1 / control.target] if control.target else _STRICT_MARGINS if self.strict else usable
        if not control.target:
            yield [SizingRule(fixed=control.own)]
            yield [SizingRule(fixed=self._best_fixed_size())]
            for usual in np.quantile(self.demand, _BASE_QUANTILES) if control.quota.per_day else ():
                yield [SizingRule(margin, fixed=math.ceil(usual * PEAK_MARGIN)) for margin in margins[::2]]
        for memory in memories(self._batch_cycle_s()):
            if not memory.cycle_s or memory.windows(control, self.step_s, len(self.demand)):
                self._peaks = self._higher(self._remembered(memory))
                yield [SizingRule(margin, memory) for margin in margins]

    def score(self, rule: SizingRule, to_beat: float) -> tuple[float, float]:
        """The mean size, and the part of demand that went unserved."""
        control = self.control
        wanted = np.maximum(
            rule.fixed or self._peaks, rule.for_demand(self.forecast, self.sustained, control)
        )
        sizes = wanted = np.ceil(wanted).clip(control.low, control.most)
        if wanted.mean() > to_beat:  # A quota only makes it dearer.
            return float(wanted.mean()), math.inf
        if control.quota.per_day:
            sizes = self._under_daily_quota(wanted, rule.enough(control.own, self.recurring))
        elif control.quota.free_decreases:
            sizes = self._with_hourly_decreases(wanted)
        # Units that a quota kept it from giving back serve a peak only by luck.
        relied_on = np.minimum(sizes, wanted) if self.strict else sizes
        short = np.maximum(self.to_serve - np.roll(relied_on, self.ahead), 0)
        return float(sizes.mean()), float(short.sum()) / (self.volume or 1)

    def _higher(self, peaks: np.ndarray | float) -> np.ndarray:
        return np.asarray(room_for_peak(peaks, self.ample, self.recurring))

    def _best_fixed_size(self) -> int:
        seen = np.minimum(self.to_serve, self.demand)
        demand = np.where(seen >= _NEAR_THE_PEAK * seen.max(), self._higher(seen), self.to_serve)
        allowed = self.limit * self.volume
        sizes = range(1, math.ceil(demand.max()) + 1)
        return 1 + bisect_left(sizes, True, key=lambda size: np.maximum(demand - size, 0).sum() <= allowed)

    def _rises_past(self, level: float) -> np.ndarray:
        high = _running_max(self.demand > level, 2 * self.ahead)
        return np.flatnonzero(np.diff(high.astype(int)) > 0)

    def _batch_cycle_s(self) -> float:
        """The usual time from the start of one high period to the next, or 0 with fewer than three."""
        starts = self._rises_past(float(np.quantile(self.demand, 0.25) + self.demand.max()) / 2)
        if len(starts) < 3:
            return 0
        span = starts[-1] - starts[0]
        return float(round(span / round(span / np.median(np.diff(starts)))) * self.step_s)

    def _remembered(self, memory: PeakMemory) -> np.ndarray | float:
        """At each row, the highest demand that the memory holds."""
        rows = len(self.demand)
        if not (windows := memory.windows(self.control, self.step_s, rows, replay=True)):
            return 0
        # The loop is padded to whole cycles, to keep the times of day aligned.
        demand = np.pad(self.demand, (0, -rows % self._rows(memory.cycle_s)))
        peaks = _running_max(demand, windows[0][0] - windows[0][1] + 1)
        return np.asarray(reduce(np.maximum, (np.roll(peaks, newest) for _, newest in windows))[:rows])

    def _with_hourly_decreases(self, wanted: np.ndarray) -> np.ndarray:
        hours = np.pad(wanted, (0, -len(wanted) % self._rows(HOUR))).reshape(-1, self._rows(HOUR))
        return np.maximum.accumulate(hours, axis=1).ravel()[: len(wanted)]

    def _under_daily_quota(self, wanted: np.ndarray, enough: tuple[int, ...]) -> np.ndarray:
        quota, every = self.control.quota, self._rows(_QUOTA_STEP_S)
        step_s, units = every * self.step_s, int(wanted[-1])
        spent: deque[float] = deque()
        sizes: list[int] = []
        for size in wanted[::every].tolist():
            now = len(sizes) * step_s
            if size != units:
                while spent and spent[0] <= now - DAY:
                    spent.popleft()
                since_s = now - spent[-1] if spent else math.inf
                if len(spent) < (quota.per_day or 0) and since_s >= quota.min_interval_s:
                    size = quota.worthwhile(int(size), units, enough, len(spent), since_s)
                    size = min(quota.one_step(size, units), self.control.most)
                    if size != units:
                        units = size
                        spent.append(now)
            sizes.append(units)
        return np.repeat(sizes, every)[: len(wanted)]


def _running_max(values: np.ndarray, rows: int) -> np.ndarray:
    """The highest of each value and the `rows - 1` before it, round the loop."""
    covered, rows = 1, min(rows, len(values))
    while covered < rows:
        shift = min(covered, rows - covered)
        values, covered = np.maximum(values, np.roll(values, shift)), covered + shift
    return values
