"""What a controller is given, and the limits that every controller's wish passes through."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Protocol, Self

from rightsizer.flow.rations import Decision, Ration, Resize
from rightsizer.flow.services import SERVICES
from rightsizer.flow.settings import Layer

SATURATED = 0.95
"""The CPU use from which a reading shows only that demand is at least this high."""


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
    target: float = 0.7
    gain: float | None = None
    period_s: float = 60
    lag_s: float = 0
    low: int = 1
    high: int = 10**15
    safe: int = 1
    ration: Ration = field(default_factory=Ration)
    saturates: bool = False

    def within_bounds(self, units: int) -> int:
        return min(max(units, self.low), self.high)

    @classmethod
    def of(cls, layer: Layer, ceiling: int) -> Self:
        service = SERVICES[layer.service]
        ration = service.ration
        if layer.service == "flink":
            reserve = min(ration.reserve, layer.daily_resizes - 1)
            ration = replace(
                ration, per_day=layer.daily_resizes, reserve=reserve, min_interval_s=layer.min_interval
            )
        return cls(
            controller=layer.controller,
            target=layer.target,
            gain=layer.gain,
            period_s=layer.period,
            lag_s=layer.lag_s,
            low=layer.min,
            high=ceiling,
            safe=layer.safe or layer.min,
            ration=ration,
            saturates=service.saturates,
        )


class Situation(NamedTuple):
    now: float
    units: int
    """The size last asked for."""
    resizes: Sequence[Resize]
    reading: Reading
    upstream: float | None = None
    """The demand that the upstream layer's readings foretell."""


class Controller(Protocol):
    def observe(self, reading: Reading) -> None: ...

    def propose(self, control: Control, situation: Situation) -> Decision: ...


def restrict(
    wish: Decision,
    control: Control,
    units: int,
    resizes: Sequence[Resize],
    now: float,
    no_shrink: str = "",
    paused: bool = False,
) -> Decision:
    """A wish within the bounds and the ration. `no_shrink` is a reason not to get smaller now."""
    if wish.units > control.high:
        wish = wish.amended(control.high, f"Its bounds and share allow at most {control.high}.")
    elif wish.units < control.low:
        wish = wish.amended(control.low, f"Its minimum is {control.low}.")
    if no_shrink and wish.units < units:
        return wish.amended(units, f"Held: {no_shrink}.")
    return control.ration.permit(wish, units, resizes, now, control.safe, paused)
