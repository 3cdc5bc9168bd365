"""The simple sizing rules that a layer chooses between. The replay and the tick use the same arithmetic."""

import math
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from rightsizer.flow.control import Control
from rightsizer.flow.history import REMEMBERED_S
from rightsizer.flow.quotas import DAY, HOUR
from rightsizer.flow.settings import DEFAULT_TARGET

PEAK_MARGIN = 1.2
"""The least room above a remembered peak."""
_NEARLY_FULL = 0.95
"""The utilisation from which a fixed size gives way to the forecast."""
_SLACK_IN_REPLAY, _SLACK, _SLACK_FOR_FEW = 0.07, 0.1, 0.5
"""How early or late a timetabled peak may come, as a part of its cycle. The replay is the stricter, and
the last is divided by the cycles seen, since a few peaks may have been on time by chance."""
_LEAST_CYCLES = 3


class PeakMemory(NamedTuple):
    """Which past peaks a rule keeps room for: all within a span, or those at this point of a cycle."""

    span_s: float = 0
    cycle_s: float = 0

    def windows(
        self, control: Control, step_s: float, rows: int, replay: bool = False
    ) -> list[tuple[int, int]]:
        """The oldest and newest age, in rows, of each period to look back at. Empty if it can't be used."""
        if not self.cycle_s:
            return [(round(self.span_s / step_s), 0)] if self.span_s else []
        cycle = round(self.cycle_s / step_s)
        if rows < _LEAST_CYCLES * cycle:
            return []
        slack, lead = cycle * (_SLACK + _SLACK_FOR_FEW * cycle / rows), math.ceil(control.lead_s / step_s)
        if 2 * (math.ceil(slack) + lead) >= cycle:
            return []
        slack = math.ceil(cycle * _SLACK_IN_REPLAY if replay else slack)
        # One cycle fewer than the history holds, so that in a replay no peak foretells itself.
        cycles = min(round(self.span_s / self.cycle_s), math.ceil(rows / cycle) - 1)
        return [(each * cycle + slack, each * cycle - slack - lead) for each in range(1, cycles + 1)]

    def describe(self) -> str:
        if self.cycle_s:
            return f"peaks that come every {_spelled(self.cycle_s)}"
        return f"the peaks of the last {_spelled(self.span_s)}"


def memories(batch_cycle_s: float) -> list[PeakMemory]:
    """The most cautious come first, since a later one has to be clearly cheaper to be chosen."""
    spans = [PeakMemory(span_s) for span_s in (REMEMBERED_S, 2 * DAY, 4 * HOUR, HOUR)]
    # A daily timetable looks back a whole week, to bridge weekends, and an hourly one a whole day.
    cycles = [PeakMemory(28 * DAY, 7 * DAY), PeakMemory(7 * DAY, DAY), PeakMemory(DAY, HOUR)]
    return [*spans, *cycles, PeakMemory(8 * batch_cycle_s, batch_cycle_s), PeakMemory()]


def room_for_peak(peak: Any, ample: int, recurring: float) -> Any:
    """The next peak may be higher than the few seen, so it gets wide room, up to `ample` units.

    That is at most the owner's size. Past it, only a height that has come twice gets room, so that
    one backfill doesn't cost a month.
    """
    return np.minimum(peak / DEFAULT_TARGET, np.maximum(np.minimum(peak, recurring) * PEAK_MARGIN, ample))


class SizingRule(Struct, frozen=True):
    margin: float = 1 / DEFAULT_TARGET
    """What the forecast is multiplied by."""
    memory: PeakMemory = PeakMemory()
    fixed: int = 0
    """A size to stay at for as long as demand fits in it."""

    def gives_way(self, sustained: Any) -> Any:
        return sustained >= self.fixed * _NEARLY_FULL

    def for_demand(self, forecast: Any, sustained: Any, control: Control) -> Any:
        """Units, for numbers or arrays. `sustained` is a level that demand has kept to lately."""
        # A full CPU hides demand. Elsewhere, growing an owner's size that demand fits in only adds cost.
        room = self.fixed if self.fixed == control.own and not control.saturates else 0
        return forecast * self.margin * self.gives_way(sustained) * (forecast > room)

    def enough(self, own: int, recurring: float) -> tuple[int, ...]:
        """Sizes that have served the layer's peaks."""
        return own, self.fixed, math.ceil(recurring * max(self.margin, PEAK_MARGIN))

    def describe(self, own: int) -> str:
        if self.fixed:
            return f"its owner's size of {own}" if self.fixed == own else f"a fixed size of {self.fixed}"
        forecast = f"the forecast at {1 / self.margin:.0%} utilisation"
        return f"{forecast}, with room for {self.memory.describe()}" if self.memory.span_s else forecast


def _spelled(seconds: float) -> str:
    if seconds >= 2 * DAY:
        return f"{seconds / DAY:.3g} days"
    return f"{seconds / HOUR:.3g} h" if seconds >= 2 * HOUR else f"{seconds / 60:.0f} min"
