"""How often, and how far, a service lets a resource be resized."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

HOUR, DAY = 3600, 86400
# A resize is logged just before the call, and the service counts it from a little later.
_SLACK_S = 120
_ROOM_PER_RESIZE = 0.3
"""The more of a daily quota is spent, the longer a size has to last, and the larger each step is."""


class Resize(NamedTuple):
    at: float
    before: int
    after: int


class Proposal(NamedTuple):
    units: int
    basis: str
    """What the controller wanted, and why."""
    cause: str = ""
    """What made the size differ from that. A floor or hold that is overruled is no part of it."""

    @property
    def reason(self) -> str:
        return f"{self.basis} {self.cause}".strip()

    def amended(self, units: int, why: str) -> "Proposal":
        cause = f"{self.cause.partition('Held: ')[0].strip()} {why}".strip()
        return self if units == self.units else Proposal(units, self.basis, cause)

    def held(self, units: int, why: str) -> "Proposal":
        return self.amended(units, f"Held: {why}.")

    def at_least(self, units: int, why: str) -> "Proposal":
        return Proposal(units, self.basis, why) if units > self.units else self


@dataclass(frozen=True)
class ResizeQuota:
    per_day: int | None = None
    """Resizes in any 24 hours."""
    reserve: int = 0
    """How many of those are kept for growing."""
    halves_or_doubles: bool = False
    min_interval_s: float = 0
    free_decreases: int | None = None
    """Decreases per UTC day, after which each must come an hour after the last."""
    exclusive: bool = False
    """The service takes no resize while one is under way."""
    hold_s: float = 0
    """How long a smaller size has to be right for it to be worth a resize."""
    least_saving: float = 0
    """The part of the layer that a decrease has to save for it to be worth a resize."""

    def counts(self, resize: Resize) -> bool:
        return bool(self.per_day or (self.free_decreases and resize.after < resize.before))

    def spent(self, resizes: Sequence[Resize], now: float) -> int:
        return sum(each.at > now - DAY - _SLACK_S for each in resizes) if self.per_day else 0

    def worthwhile(self, wanted: int, units: int, enough: Sequence[int], spent: int, since_s: float) -> int:
        """The size to ask for, so that a scarce resize counts.

        `enough` are sizes that served earlier peaks, so a step stops there. `since_s` is since the last.
        """
        if units * (1 - self.least_saving) < wanted <= units:
            return units
        if not self.per_day:
            return wanted
        step = min(1 + _ROOM_PER_RESIZE * (1 + spent), 2)
        if wanted > units:
            # A resize from the reserve may be the last for hours, so it isn't cut short.
            spare = self.per_day - spent > self.reserve
            stops = [each for each in enough if each == wanted or (spare and each > wanted)]
            return max(wanted, min([math.ceil(units * step), *stops]))
        may_shrink = self.per_day - spent > self.reserve and since_s >= self.hold_s
        return wanted if may_shrink and (wanted * step <= units or not spent) else units

    def one_step(self, wanted: int, units: int) -> int:
        return min(max(wanted, math.ceil(units / 2)), 2 * units) if self.halves_or_doubles else wanted

    def decreases_left(self, resizes: Sequence[Resize], now: float) -> int | None:
        if self.free_decreases is None:
            return None
        midnight = now - now % DAY - _SLACK_S
        today = [each.at for each in resizes if each.after < each.before and each.at >= midnight]
        return max(self.free_decreases - len(today), now - max(today, default=0) >= HOUR + _SLACK_S)

    def permit(
        self,
        proposed: Proposal,
        units: int,
        resizes: Sequence[Resize],
        now: float,
        safe: int,
        paused: bool = False,
    ) -> Proposal:
        """As much of a proposal as the quota allows, while leaving the resizes needed to reach `safe`."""
        if proposed.units == units:
            return proposed
        shrinks = proposed.units < units
        if self.min_interval_s and resizes and now - resizes[-1].at < self.min_interval_s:
            return proposed.held(units, f"resizes are at least {self.min_interval_s / 60:g} min apart")
        if shrinks and self.decreases_left(resizes, now) == 0:
            return proposed.held(units, "the next decrease comes an hour after the last")
        if self.per_day:
            left = self.per_day - self.spent(resizes, now)
            if left <= 0:
                return proposed.held(units, f"all {self.per_day} resizes of the last 24 hours are spent")
            if shrinks and left <= self.reserve and not paused:
                return proposed.held(units, f"the last {left} resizes are kept for growing")
            if self.halves_or_doubles or left == 1:
                within_reach = math.ceil(safe / 2 ** (left - 1))
                least = min(within_reach, units) if shrinks else within_reach
                proposed = proposed.at_least(least, f"The safe size, {safe}, has to stay within reach.")
        step = self.one_step(proposed.units, units)
        return proposed.amended(step, "One resize can at most halve or double it.")
