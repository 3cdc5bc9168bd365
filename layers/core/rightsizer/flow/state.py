"""What a tick learns about a layer, and what is kept of it until the next."""

import math
from bisect import bisect_left, bisect_right
from typing import NamedTuple

from msgspec import Struct, field

from rightsizer.flow.adaptive import Adaptive
from rightsizer.flow.auto import Auto
from rightsizer.flow.control import SATURATED, Control, Reading
from rightsizer.flow.forecast import Forecaster
from rightsizer.flow.ledger import Ledger
from rightsizer.flow.rations import Resize

STEP_S = 60
"""CloudWatch's period."""
_RUNS_REMEMBERED = 5


class Sample(NamedTuple):
    at: float
    load: float
    """Demand in units or, on a compute tier, the part of its CPU in use."""
    behind_s: float = 0
    """How far the stream's slowest consumer lags."""


class Resource(Struct, frozen=True, kw_only=True):
    """A resource as its service describes it."""

    units: int
    serving: int | None = None
    """Where this can trail `units`: how many are up."""
    untouchable: str = ""
    """Why it has to be left alone."""
    updating: bool = False
    low: int = 0
    high: int | None = None
    decreases: list[Resize] = []
    """Today's, where the service counts them."""
    context: dict[str, int] = {}
    """What the service wants sent back with a resize."""


class Reservation(Struct):
    """Table capacity held for a Spark run."""

    at: float
    until: float
    units: int
    input_bytes: int | None
    peak: float = 0


class LayerState(Struct):
    ticked_at: float = 0
    decided_at: float = 0
    decided_on: float = 0
    """The time of the reading behind the last decision."""
    own_units: int = 0
    """The size that its owner last gave it."""
    real: Ledger | None = None
    shadow: Ledger | None = None
    """What the size and ration would be, had shadow decisions been carried out."""
    parked: bool = False
    """Paused, and the safe size was reached."""
    serving: list[tuple[float, int]] = []
    reading: Reading | None = None
    auto: Auto = field(default_factory=lambda: Auto(Forecaster(STEP_S, 1)))
    adaptive: Adaptive = field(default_factory=Adaptive)
    reservations: list[Reservation] = []

    def absorb(self, samples: list[Sample], serving: int, control: Control, now: float) -> list[Reading]:
        """Returns the readings that are new."""
        # The newest minute is discarded as incomplete, so a reading is a step older than in a replay.
        self.auto.forecaster.ahead = round((control.lag_s + control.period_s) / STEP_S) + 1
        self.serving = [*self.serving[-30:], (now, serving)]
        readings = []
        for sample in samples:
            if self.reading and sample.at <= self.reading.at:
                continue
            sizes = self._sizes_during(sample.at)
            units, saturated = min(sizes), control.saturates and sample.load >= SATURATED
            # CPU use is multiplied by the size it was measured at, which a minute of change doesn't have.
            if control.saturates and len(sizes) > 1 and not saturated:
                continue
            demand = sample.load * units if control.saturates else sample.load
            self.reading = Reading(sample.at, demand, units, saturated)
            self.auto.observe(self.reading)
            readings.append(self.reading)
            for each in self.reservations:
                if each.at <= sample.at < each.until:
                    each.peak = max(each.peak, demand)
        return readings

    def _sizes_during(self, at: float) -> set[int]:
        """What the ticks on either side of a minute found in service."""
        times = [time for time, _ in self.serving]
        first, last = max(bisect_right(times, at) - 1, 0), bisect_left(times, at + STEP_S)
        return {units for _, units in self.serving[first : last + 1]}

    def reserve(self, control: Control, now: float, seconds: float, input_bytes: int | None) -> int:
        """Holds what recent runs needed, scaled up for a larger input, or the whole share at first."""
        runs = [each for each in self.reservations if each.until <= now and each.peak][-_RUNS_REMEMBERED:]
        peaks = [run.peak * max((input_bytes or 0) / (run.input_bytes or math.inf), 1) for run in runs]
        units = control.within_bounds(math.ceil(max(peaks) / control.target)) if peaks else control.high
        held = [each for each in self.reservations if each.until > now]
        self.reservations = [*runs, *held[-100:], Reservation(now, now + seconds, units, input_bytes)]
        self.ticked_at = 0
        return units

    def reserved(self, now: float) -> int:
        return max((each.units for each in self.reservations if each.until > now), default=0)
