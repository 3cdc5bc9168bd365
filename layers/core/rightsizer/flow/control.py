"""What a controller is given, and the limits that every controller's proposal passes through."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Self

from rightsizer.flow.quotas import DAY, Proposal, Resize, ResizeQuota
from rightsizer.flow.services import SERVICES, ServiceName
from rightsizer.flow.settings import DEFAULT_MAX_UNSERVED, DEFAULT_TARGET, Layer

SATURATED = 0.95
"""The CPU use from which a reading shows only that demand is at least this high."""
HIDDEN_DEMAND = 1.5
"""What a saturated reading is multiplied by."""
_MOST_PATIENCE_S = 1800


def whole(units: float) -> int:
    """Rounds up, but not for a floating-point error."""
    return math.ceil(units * (1 - 1e-9))


class Reading(NamedTuple):
    at: float
    demand: float
    """The units that would be exactly full, throttled requests included."""
    units: int
    """The units in service at the time."""
    saturated: bool = False


@dataclass(frozen=True)
class Control:
    """A controller's settings."""

    controller: Literal["auto", "adaptive"] = "auto"
    target: float | None = None
    max_unserved: float = DEFAULT_MAX_UNSERVED
    gain: float | None = None
    period_s: float = 60
    lag_s: float = 0
    low: int = 1
    high: int = 10**15
    share: int = 10**15
    """The budget lets it grow this far."""
    own: int = 0
    """The size that its owner gave it, and that it would have if it were left alone."""
    safe: int = 1
    quota: ResizeQuota = field(default_factory=ResizeQuota)
    saturates: bool = False
    throttles: bool = False

    def __post_init__(self) -> None:
        if self.controller == "adaptive" and not self.target:
            object.__setattr__(self, "target", DEFAULT_TARGET)

    @property
    def lead_s(self) -> float:
        """From wanting capacity to having it, with a decision missed."""
        return self.lag_s + 2 * self.period_s

    @property
    def patience_s(self) -> float:
        """How long demand may overfill a fixed size before it grows: what `max_unserved` allows a day."""
        return min(self.max_unserved * DAY, _MOST_PATIENCE_S)

    @property
    def most(self) -> int:
        """The largest size that a replay may count on. A share doesn't cut what its owner gave it."""
        return min(max(self.share, self.own), self.high)

    @property
    def choice_settings(self) -> tuple[float, ...]:
        """What the choice of a sizing rule depends on, besides the history."""
        return self.target or 0, self.max_unserved, self.own, self.low, self.most, self.lead_s

    def units_for(self, demand: float) -> int:
        return whole(demand / (self.target or DEFAULT_TARGET))

    def within_bounds(self, units: int) -> int:
        return min(max(units, self.low), self.high, self.share)

    def resting(self, safe: int | None, own: int, units: int) -> int:
        """The size to leave a paused layer at. Its share is no reason to cut it."""
        return self.within_bounds(safe) if safe else max(self.within_bounds(own), min(units, self.high))

    def on(self, name: ServiceName) -> Self:
        """With that service's quota and sensor."""
        service = SERVICES[name]
        return replace(self, quota=service.quota, saturates=service.saturates, throttles=service.throttles)

    @classmethod
    def of(cls, layer: Layer, ceiling: int) -> Self:
        control = cls(
            controller=layer.controller,
            target=layer.target,
            max_unserved=layer.max_unserved,
            gain=layer.gain,
            period_s=layer.period,
            lag_s=layer.lag_s,
            low=layer.min,
            high=layer.max,
            share=ceiling,
            safe=layer.safe or layer.min,
        ).on(layer.service)
        if layer.service != "flink":
            return control
        quota = replace(control.quota, per_day=layer.daily_resizes, min_interval_s=layer.min_interval)
        return replace(control, quota=replace(quota, reserve=min(quota.reserve, layer.daily_resizes - 1)))


class Situation(NamedTuple):
    now: float
    units: int
    """The size last asked for."""
    resizes: Sequence[Resize]
    reading: Reading
    upstream: float | None = None
    """The demand that the upstream layer's readings foretell."""


def restrict(
    proposed: Proposal,
    control: Control,
    units: int,
    resizes: Sequence[Resize],
    now: float,
    no_shrink: str = "",
    paused: bool = False,
    undo_to: int = 0,
) -> Proposal:
    """A proposal within the bounds and the quota. `no_shrink` is a reason not to get smaller now.

    A share stops growth. It cuts nothing, and doesn't keep a shrink from being undone.
    """
    if proposed.units > (most := min(max(control.share, units, undo_to), control.high)):
        over = f"Its share is {control.share}: it can't grow, but isn't cut while it needs more."
        why = over if control.share < most else f"Its bounds and share allow at most {most}."
        proposed = proposed.amended(most, why)
    else:
        proposed = proposed.at_least(control.low, f"Its minimum is {control.low}.")
    if no_shrink and proposed.units < units:
        return proposed.held(units, no_shrink)
    return control.quota.permit(proposed, units, resizes, now, control.safe, paused)
