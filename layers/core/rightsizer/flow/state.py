"""What a tick learns about a layer, and what is kept of it until the next."""

import math
from bisect import bisect_left, bisect_right
from typing import Any, NamedTuple

from msgspec import Struct, field

from rightsizer.flow.adaptive import Adaptive
from rightsizer.flow.auto import Auto
from rightsizer.flow.backlog import Backlog
from rightsizer.flow.candidates import PEAK_MARGIN
from rightsizer.flow.control import SATURATED, Control, Reading
from rightsizer.flow.forecast import Forecaster
from rightsizer.flow.history import DemandHistory
from rightsizer.flow.quotas import DAY, HOUR, Resize
from rightsizer.flow.resize_log import ResizeLog
from rightsizer.flow.throttling import Throttling

STEP_S = 60
"""CloudWatch's period."""
_RUNS_REMEMBERED = 5
_FORECAST_FROM_S = 8 * DAY
"""Older readings from CloudWatch go into the history without a forecast, which would take too long."""
_UNMEASURED = 0.7
"""With this part of requests throttled, the sensors no longer show how high demand is."""
_MEAN_EXCESS = 0.75
"""How far noise goes, on average, past a size that it has filled. In standard deviations."""
_BEYOND_NOISE = 5
"""In standard deviations."""


class MetricSample(NamedTuple):
    at: float
    load: float
    """Demand in units or, on a compute tier, the part of its CPU in use."""
    behind_s: float | None = None
    """How far the stream's slowest consumer lags, if any reports that."""
    throttled: float = 0
    """The part of the requests that was rejected."""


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
    real: ResizeLog | None = None
    shadow: ResizeLog | None = None
    """What the size and quota would be, had shadow decisions been carried out."""
    parked: bool = False
    """Paused, and the safe size was reached."""
    serving: list[tuple[float, int]] = []
    reading: Reading | None = None
    auto: Auto = field(default_factory=lambda: Auto(Forecaster(STEP_S, 1)))
    adaptive: Adaptive = field(default_factory=Adaptive)
    reservations: list[Reservation] = []
    history: DemandHistory = field(default_factory=DemandHistory)
    archived_until: int = 0
    """Rows of the history before this one are stored in a record of their own."""
    throttling: Throttling = field(default_factory=Throttling)
    backlog: Backlog = field(default_factory=Backlog)
    full: tuple[float, float, float] | None = None
    """While demand is too high to measure: since when, the latest reading, and the noise before it."""
    watched_until: float = 0
    """The history has missed no reading before this."""
    safeguards: dict[str, Any] | None = None
    """What release 0.1.0 remembered, until the next tick converts it."""

    def observe(self, reading: Reading, throttled: float, control: Control) -> None:
        auto, history, demand = self.auto, self.history, reading.demand
        self.reading = reading
        full, unmeasured = self.full, reading.saturated or throttled >= _UNMEASURED
        self.full = None
        if unmeasured:
            since, _, noise = full or (reading.at, 0, auto.forecaster.noise(demand))
            self.full, demand = (since, demand, noise), demand + _MEAN_EXCESS * noise
        auto.unserved += max(demand - reading.units, 0)
        auto.forecaster.observe(reading.at, reading.demand)
        auto.forecasts = [*auto.forecasts[-history.rows_in(HOUR) :], auto.forecaster.expected()]
        history.record(reading.at, demand, auto.forecasts[-1])
        if full and not unmeasured and abs(demand - full[1]) > _BEYOND_NOISE * full[2]:
            # The jump's height shows now. If it is over already, it may have needed the owner's size.
            height = demand if demand > full[1] else control.own / PEAK_MARGIN
            history.raise_since(full[0], height)
            auto.unserved += max(height - full[1], 0)
        self.throttling.observe(reading, throttled, control.own, auto.over_the_limit(control))

    def recall(self, samples: list[MetricSample], units: int, control: Control) -> None:
        """Learns what it missed from CloudWatch, which has no sizes: that is taken as served by `units`."""
        if not self.watched_until:
            if control.saturates and self.real and self.real.resizes:
                return  # CPU use at unknown sizes says nothing of demand.
            self.auto, self.history = Auto(Forecaster(STEP_S, _ahead(control))), DemandHistory()
            self.reading, self.archived_until, units = None, 0, max(units, control.own)
        for sample in samples:
            if not self.reading or sample.at > self.reading.at:
                reading = _reading(sample, units, control)
                if sample.at < samples[-1].at - _FORECAST_FROM_S:
                    self.history.record(reading.at, reading.demand)
                else:
                    self.observe(reading, sample.throttled, control)
        self.auto.waits_until = 0
        self.throttling.units = 0  # The next size is no shrink from one that was assumed.

    def take_owners_size(self, units: int) -> None:
        """What its owner does is no shrink to undo, and lifts any floor."""
        self.own_units, self.serving = units, []
        self.throttling, self.backlog = Throttling(self.throttling.proven), Backlog()

    def floor_at(self, now: float) -> int:
        return max(self.throttling.floor_at(now), self.backlog.floor_at(now))

    def absorb(
        self, samples: list[MetricSample], serving: int, control: Control, now: float
    ) -> list[Reading]:
        """Returns the readings that are new."""
        self.auto.forecaster.ahead = _ahead(control)
        self.serving = [*self.serving[-30:], (now, serving)]
        readings = []
        for sample in samples:
            if self.reading and sample.at <= self.reading.at:
                continue
            sizes = self._sizes_during(sample.at)
            reading = _reading(sample, min(sizes), control)
            # CPU use is multiplied by the size it was measured at, which a minute of change doesn't have.
            if control.saturates and len(sizes) > 1 and not reading.saturated:
                continue
            self.observe(reading, sample.throttled, control)
            readings.append(reading)
            for each in self.reservations:
                if each.at <= sample.at < each.until:
                    each.peak = max(each.peak, reading.demand)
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
        units = control.within_bounds(control.units_for(max(peaks)) if peaks else control.high)
        held = [each for each in self.reservations if each.until > now]
        self.reservations = [*runs, *held[-100:], Reservation(now, now + seconds, units, input_bytes)]
        self.ticked_at = 0
        return units

    def reserved(self, now: float) -> int:
        return max((each.units for each in self.reservations if each.until > now), default=0)


def _ahead(control: Control) -> int:
    # The newest minute is discarded as incomplete, so a reading is a step older than in a replay.
    return round((control.lag_s + control.period_s) / STEP_S) + 1


def _reading(sample: MetricSample, units: int, control: Control) -> Reading:
    if control.saturates:
        return Reading(sample.at, sample.load * units, units, sample.load >= SATURATED)
    return Reading(sample.at, sample.load, units)
