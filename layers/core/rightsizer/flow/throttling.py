"""What throttling has shown about a stream or table.

A hot key or a burst within a minute throttles a layer that its averages show to be half empty, and
no replay can see that. So a higher utilisation is tried in small steps, and a size that throttled
isn't tried again soon.
"""

from msgspec import Struct

from rightsizer.flow.control import Reading
from rightsizer.flow.quotas import DAY

FLOOR_S = 8 * DAY
STRAY = 0.0005
"""The part of a minute's requests that may be throttled without meaning anything."""
_STEP = 4 / 3
_FULL = 0.95
_UNSURE = 2
"""The first readings at a size, which the size before it may have served."""


class Throttling(Struct):
    proven: float = 0
    """The highest utilisation that was served in full."""
    units: int = 0
    readings: int = 0
    """At that size."""
    shrunk_from: int = 0
    """The size before the last resize, if that was a shrink."""
    floor: int = 0
    at: float = 0
    """When the throttling behind the floor was last seen."""
    undone: tuple[int, int] | None = None
    """The size that throttled and the size to go back to, if a shrink led to the floor."""

    def observe(self, reading: Reading, throttled: float, own: int, over_the_limit: bool) -> None:
        if reading.units != self.units:
            self.units, self.shrunk_from = reading.units, self.units if reading.units < self.units else 0
            self.readings = 0
        self.readings += 1
        if self.floor and reading.at > self.at + FLOOR_S:
            self.floor, self.undone = 0, None
        utilisation = reading.demand / max(reading.units, 1)
        if throttled <= STRAY:
            if self.readings > _UNSURE or not self.shrunk_from:
                self.proven = max(self.proven, min(utilisation, 1))
            return
        if utilisation * (1 - throttled) > _FULL:
            self.proven = 1
            # It was simply full, which `max_unserved` allows for up to a point.
            floor = min(self.shrunk_from, own) if reading.units < own and over_the_limit else 0
        else:
            self.proven = min(self.proven, utilisation / _STEP)
            if self.shrunk_from and not self.floor:
                floor = self.shrunk_from
            elif reading.units < self.floor:  # It is still on its way back.
                floor = self.floor
            else:  # One step back wasn't enough, or there is no one step to blame.
                floor = max(own, self.shrunk_from)
        if floor and floor >= self.floor:
            self.floor, self.at = floor, reading.at
            if floor > reading.units:
                self.undone = reading.units, floor

    def floor_at(self, now: float) -> int:
        return self.floor if now <= self.at + FLOOR_S else 0

    def worth_trying(self) -> float:
        """The highest utilisation to aim for next. A small layer may always try one unit fewer."""
        return self.proven * max(_STEP, self.units / max(self.units - 1, 1))
