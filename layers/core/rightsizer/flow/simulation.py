"""Replaying demand through a controller, with a service's lag and quota."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rightsizer.flow.auto import Auto
from rightsizer.flow.control import SATURATED, Control, Reading, Situation, restrict
from rightsizer.flow.floors import after_undoing, propose
from rightsizer.flow.forecast import Forecaster
from rightsizer.flow.history import DemandHistory
from rightsizer.flow.quotas import Proposal
from rightsizer.flow.resize_log import ResizeLog
from rightsizer.flow.state import LayerState


@dataclass(frozen=True)
class Simulation:
    demand: np.ndarray
    """In units, with NaN where a reading is missing."""
    capacity: list[int]
    resizes: list[tuple[int, int, str]]
    """The row at which each was asked for, the new size, and the reason."""

    @property
    def mean_units(self) -> float:
        return float(np.mean(self.capacity))

    @property
    def ideal_units(self) -> float:
        """The mean size with perfect foresight and no lag."""
        return float(np.nanmean(np.maximum(np.ceil(self.demand), 1)))

    @property
    def unserved(self) -> float:
        """The part of all demand that found no capacity."""
        return float(np.nansum(np.maximum(self.demand - self.capacity, 0)) / (np.nansum(self.demand) or 1))


def simulate(
    demand: Sequence[float],
    control: Control,
    step_s: float = 60,
    start: float = 0,
    initial: int | None = None,
    controller: Callable[[Control, Situation], Proposal] | None = None,
    times: Sequence[float] | None = None,
    most_unserved: float = math.inf,
) -> Simulation:
    """A decision made at one row knows the rows before it, and is in service `control.lag_s` later.

    `times` are the rows' own, where they may not be evenly spaced. A `controller` from outside
    takes the place of the layer's own and of its floors. The replay ends early once more than
    `most_unserved` of all demand has found no capacity.
    """
    lag, period = round(control.lag_s / step_s), max(round(control.period_s / step_s), 1)
    first = next((value for value in demand if not math.isnan(value)), 0)
    serving = initial or control.within_bounds(control.units_for(first))
    control = replace(control, own=control.own or serving)
    control = replace(control, safe=max(control.safe, control.within_bounds(control.own)))
    log = ResizeLog(serving)
    state = LayerState(auto=Auto(Forecaster(step_s, lag + period)), history=DemandHistory(step_s))
    under_way: deque[tuple[int, int]] = deque()
    capacity, resizes, reading = [], [], None
    bearable = most_unserved * (float(np.nansum(demand)) or 1)
    for row, value in enumerate(demand):
        now = times[row] if times else start + row * step_s
        if under_way and under_way[0][0] <= row:
            serving = under_way.popleft()[1]
        if reading and row % period == 0 and not (control.quota.exclusive and under_way):
            situation = Situation(now, log.units, log.resizes, reading)
            if controller:
                proposed = controller(control, situation)
            else:
                proposed = after_undoing(propose(state, control, situation), state, now)
            allowed = restrict(proposed, control, log.units, log.resizes, now)
            if (units := allowed.units) != log.units:
                log.enter(units, now, control.quota)
                resizes.append((row, units, allowed.reason))
                if lag:
                    under_way.append((row + lag, units))
                else:
                    serving = units
        capacity.append(serving)
        rejected = value - serving if value > serving else 0
        if (bearable := bearable - rejected) < 0:
            break
        reading = None if math.isnan(value) else _reading(now, value, serving, control)
        if reading and not controller:
            state.observe(reading, rejected / value if control.throttles and rejected else 0, control)
    return Simulation(np.array(demand[: len(capacity)], dtype=float), capacity, resizes)


def _reading(at: float, demand: float, units: int, control: Control) -> Reading:
    if control.saturates and demand >= SATURATED * units:
        return Reading(at, min(demand, units), units, saturated=True)
    return Reading(at, demand, units)
