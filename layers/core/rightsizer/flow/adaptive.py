"""The adaptive-gain controller of Khoshkbarforoushha et al., "Flower", VLDB 2017."""

from msgspec import Struct

from rightsizer.flow.control import Control, Situation
from rightsizer.flow.quotas import Proposal
from rightsizer.flow.settings import DEFAULT_TARGET

# The authors' values, with utilisation in percentage points. They publish no limits for the gain.
FIRST_GAIN = 0.03
GAMMA = 0.0003
GAIN_RANGE = 3


class Adaptive(Struct):
    """l ← clamp(l + γ·(y − y_ref), l₀ ÷ 3, 3·l₀), then u ← u + l·(y − y_ref)."""

    gain: float | None = None
    units: float = 0
    """u, before rounding, so that small errors add up."""

    def propose(self, control: Control, situation: Situation) -> Proposal:
        target = control.target or DEFAULT_TARGET
        first, reading = control.gain or FIRST_GAIN, situation.reading
        utilisation = 100 * min(reading.demand / max(reading.units, 1), 1)
        error = utilisation - 100 * target
        gain = (self.gain or first) + GAMMA * first / FIRST_GAIN * error
        self.gain = min(max(gain, first / GAIN_RANGE), first * GAIN_RANGE)
        # Where the last proposal wasn't granted, go on from the real size.
        start = self.units if round(self.units) == situation.units else situation.units
        self.units = start + self.gain * error
        reason = f"Utilisation is {utilisation:.0f}% against {target:.0%}, at a gain of {self.gain:.3g}."
        return Proposal(round(self.units), reason)
