"""The controllers that the default is compared with. All pass through the same bounds and quotas."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from rightsizer.flow.adaptive import Adaptive
from rightsizer.flow.control import Control, Situation
from rightsizer.flow.quotas import Proposal
from rightsizer.flow.settings import DEFAULT_TARGET


@dataclass
class TargetTracking:
    """Sizes to the latest reading after a run of high readings, or a run 10% under the target."""

    up_after: int = 2
    down_after: int = 15
    high: int = 0
    low: int = 0

    def __call__(self, control: Control, situation: Situation) -> Proposal:
        needed = situation.reading.demand / (control.target or DEFAULT_TARGET)
        self.high = self.high + 1 if needed > situation.units else 0
        self.low = self.low + 1 if needed < 0.9 * situation.units else 0
        acts = self.high >= self.up_after or self.low >= self.down_after
        return Proposal(math.ceil(needed) if acts else situation.units, "")


def adaptive_law(gain: float) -> Callable[[Control, Situation], Proposal]:
    """As published, without the floors that a layer puts around it."""
    law = Adaptive()
    return lambda control, situation: law.propose(replace(control, gain=gain), situation)


@dataclass
class FixedGain:
    """u ← u + l·(y − y_ref), with y in percentage points."""

    gain: float
    units: float = 0

    def __call__(self, control: Control, situation: Situation) -> Proposal:
        error = 100 * (
            min(situation.reading.demand / situation.reading.units, 1) - (control.target or DEFAULT_TARGET)
        )
        start = self.units if round(self.units) == situation.units else situation.units
        self.units = start + self.gain * error
        return Proposal(round(self.units), "")
