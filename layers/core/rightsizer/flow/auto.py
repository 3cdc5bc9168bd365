"""The default controller: follow the sizing rule that did best on the layer's own history."""

import math

from msgspec import Struct

from rightsizer.flow.candidates import SizingRule, room_for_peak
from rightsizer.flow.choice import RuleChoice, choose
from rightsizer.flow.control import HIDDEN_DEMAND, Control, Situation, whole
from rightsizer.flow.forecast import Forecaster
from rightsizer.flow.history import DemandHistory
from rightsizer.flow.quotas import DAY, HOUR, Proposal

_OUTAGE = 0.75
"""Demand under this part of the least ever seen at its time of day may be an outage."""
_SAME_TIME_S = HOUR


class Auto(Struct):
    forecaster: Forecaster
    choice: RuleChoice | None = None
    """None until the history holds a day's worth of weekdays."""
    waits_until: float = 0
    unserved: float = 0
    """Since the choice, in units times rows."""
    forecasts: list[float] = []
    """The latest, one a reading."""

    def review(self, history: DemandHistory, control: Control, now: float) -> None:
        """Chooses once a day, and sooner when the settings change or the rule has let demand go short."""
        if last := self.choice:
            due = now - last.at >= (HOUR if self.over_the_limit(control) else DAY)
            if not due and last.settings == control.choice_settings:
                return
        elif now < self.waits_until:
            return
        elif (missing_s := DAY - history.weekday_seconds()) > 0:
            self.waits_until = now + missing_s  # A weekend may be far quieter than the Monday after it.
            return
        self.choice, self.unserved = choose(history, control, self.forecaster.ahead, now), 0

    def over_the_limit(self, control: Control) -> bool:
        """More has gone unserved since the choice than `max_unserved` allows in a day."""
        rows = DAY / self.forecaster.step_s
        return bool(self.choice and self.unserved > control.max_unserved * self.choice.mean_demand * rows)

    def propose(self, history: DemandHistory, control: Control, situation: Situation) -> Proposal:
        reading, units, quota = situation.reading, situation.units, control.quota
        forecast, source = self.forecaster.expected(), "is forecast at"
        if situation.upstream is not None and situation.upstream > forecast:
            forecast, source = situation.upstream, "will follow the upstream layer to"
        rule = self._rule(control)
        sustained = min(history.trough(history.rows_in(control.patience_s) - 1, 0), forecast)
        sustained = max(sustained, situation.upstream or 0)
        needed = whole(max(rule.for_demand(forecast, sustained, control), rule.fixed))
        why = (
            self.choice.explain(control)
            if self.choice
            else f"Until it has seen a day of weekday traffic, it follows {rule.describe(control.own)}."
        )
        outlook = f"Demand of {reading.demand:,.1f} units {source} {forecast:,.1f}"
        outgrown = f"outgrows that, and at {1 / rule.margin:.0%} utilisation " if rule.fixed else ""
        result = "fits" if needed == rule.fixed else f"{outgrown}needs {needed}"
        proposed = Proposal(needed, f"{why} {outlook}, which {result}.")
        if needed < units:
            rows = history.rows_in(quota.hold_s)
            lately = max(self.forecasts[-rows:], default=0)
            lasting = rule.for_demand(lately, min(history.peak(rows - 1, 0), lately), control)
            lasting = whole(max(lasting, reading.demand))
            if quota.free_decreases and needed < min(lasting, units) * (1 - quota.least_saving):
                proposed = proposed.at_least(units, "Held: demand is still falling, and decreases are few.")
            why = f"Demand in the last {max(quota.hold_s, history.step_s) / 60:g} min needed {lasting}."
            proposed = proposed.at_least(min(lasting, units), why)
        if reading.saturated and rule.gives_way(sustained):
            hidden = whole(reading.demand * max(HIDDEN_DEMAND, rule.margin))
            proposed = proposed.at_least(hidden, "Every unit is busy, so demand may be higher.")
        enough = rule.enough(control.own, self.choice.recurring if self.choice else 0)
        return _worth_a_resize(self.with_peaks(proposed, history, control), enough, control, situation)

    def with_peaks(self, proposed: Proposal, history: DemandHistory, control: Control) -> Proposal:
        if not self.choice:
            return proposed
        windows = self.choice.rule.memory.windows(control, history.step_s, history.rows)
        peak = max((history.peak(*each) for each in windows), default=0)
        least = whole(room_for_peak(peak, self.choice.ample, self.choice.recurring))
        return proposed.at_least(least, f"A past peak of {peak:,.1f} needs {least}.")

    def through_outage(
        self, proposed: Proposal, history: DemandHistory, control: Control, situation: Situation
    ) -> Proposal:
        """A fall that earlier days never showed isn't followed. After a day, they have shown it."""
        day, near = history.rows_in(DAY), history.rows_in(_SAME_TIME_S)
        if not self.choice or day <= near:
            return proposed
        # No reading of the last 24 hours counts, or an outage would vouch for itself in its last hour.
        ages = range(day, history.rows + near, day)
        lows = [history.trough(age + near, max(age - near, day)) for age in ages]
        if not lows or situation.reading.demand >= _OUTAGE * min(lows):
            return proposed
        yesterday = history.peak(day, day - history.rows_in(control.lead_s))
        least = max(situation.units, min(whole(yesterday * self.choice.rule.margin), control.own))
        why = f"Demand was never this low at this time of day, which may be an outage, so it keeps {least}."
        return proposed.at_least(least, why)

    def _rule(self, control: Control) -> SizingRule:
        if self.choice:
            return self.choice.rule
        return SizingRule(1 / control.target) if control.target else SizingRule(fixed=control.own)


def _worth_a_resize(
    proposed: Proposal, enough: tuple[int, ...], control: Control, situation: Situation
) -> Proposal:
    quota, units, resizes = control.quota, situation.units, situation.resizes
    spent = quota.spent(resizes, situation.now)
    since_s = situation.now - resizes[-1].at if resizes else math.inf
    size = quota.worthwhile(proposed.units, units, enough, spent, since_s)
    left = (quota.per_day or 0) - spent
    if size > units:
        return proposed.amended(size, f"With {left} resizes left, it leaves room to grow.")
    if size == units and quota.per_day and left <= quota.reserve:
        return proposed.held(units, f"the last {left} resizes are kept for growing")
    if size == units:
        return proposed.held(units, "the saving isn't worth one of its few resizes yet")
    step = math.ceil((units - size) * min(control.gain or 1, 1))
    return proposed.amended(units - step, "The gain gives back part of the surplus.")
