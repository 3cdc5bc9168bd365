"""The default controller: size for the forecast demand, and make each rationed resize count.

It works out a size from demand rather than adding up errors. So its steps are in proportion to the
layer, and time spent at a bound leaves nothing to unwind.
"""

import math

from msgspec import Struct

from rightsizer.flow.control import Control, Reading, Situation
from rightsizer.flow.forecast import Forecaster
from rightsizer.flow.rations import Decision

_HIDDEN_DEMAND = 1.5
"""What a saturated reading is multiplied by."""
_BUSY = 0.9
"""The quantile of a stretch of demand that a lasting size is chosen for."""


class Auto(Struct):
    forecaster: Forecaster

    def observe(self, reading: Reading) -> None:
        self.forecaster.observe(reading.at, reading.demand)

    def propose(self, control: Control, situation: Situation) -> Decision:
        reading = situation.reading
        demand, source = self.forecaster.expected(), "is forecast at"
        if reading.saturated and reading.demand * _HIDDEN_DEMAND > demand:
            demand, source = reading.demand * _HIDDEN_DEMAND, "fills every unit, so is taken as"
        if situation.upstream is not None and situation.upstream > demand:
            demand, source = situation.upstream, "will follow the upstream layer to"
        needed = _units(demand, control)
        outlook = f"Demand of {reading.demand:,.1f} units {source} {demand:,.1f}"
        wish = Decision(needed, f"{outlook}, which needs {needed} at a target of {control.target:.0%}.")
        if needed > situation.units:
            return self._grow(wish, control, situation)
        return self._shrink(wish, control, situation) if needed < situation.units else wish

    def _grow(self, wish: Decision, control: Control, situation: Situation) -> Decision:
        ration, units = control.ration, situation.units
        if ration.limited and not situation.reading.saturated:
            # A rationed resize is hard to take back, so a forecast or a single spike isn't enough.
            seen = self.forecaster.earlier(1) if ration.per_day else situation.reading.demand
            if _units(max(seen, situation.upstream or 0), control) <= units:
                return wish.amended(units, "Held until another reading confirms it.")
        left = ration.left(situation.resizes, situation.now)
        if left is None or left <= 0:
            return wish
        # The fewer resizes remain, the longer each has to last.
        coming = _units(self.forecaster.yesterday(ration.commitment_s, _BUSY), control)
        roomy = max(wish.units, coming, math.ceil(units * (1 + 3 / (left + 1))))
        return wish.amended(roomy, f"With {left} resizes left, it leaves room to grow.")

    def _shrink(self, wish: Decision, control: Control, situation: Situation) -> Decision:
        units, ration = situation.units, control.ration
        in_use = min(math.ceil(situation.reading.demand), units)
        wish = wish.amended(max(wish.units, in_use), f"{in_use} are in use now.")
        if ration.commitment_s:
            span = f"{ration.commitment_s / 60:g} min"
            recent = self.forecaster.recent(ration.commitment_s, _BUSY)
            if recent is None:
                return wish.amended(units, f"Held until there are {span} of readings.")
            coming = self.forecaster.yesterday(ration.commitment_s, _BUSY) if ration.per_day else 0
            lasting = min(_units(max(recent, coming), control), units)
            when = f"the last {span}" if recent >= coming else f"the next {span}, yesterday,"
            wish = wish.amended(max(wish.units, lasting), f"Demand in {when} needed {lasting} or more.")
        if wish.units > units * (1 - ration.least_saving):
            return wish.amended(units, "Held: the saving isn't worth a rationed resize.")
        step = math.ceil((units - wish.units) * min(control.gain or 1, 1))
        return wish.amended(units - step, "The gain gives back part of the surplus.")


def _units(demand: float, control: Control) -> int:
    return math.ceil(demand / control.target * (1 - 1e-9))
