"""What a consumer's backlog has shown about a stream or a compute tier.

A consumer with one worker a shard, or one that waits on I/O, needs units that no utilisation shows.
The only sign is a backlog that grows once they are gone.
"""

from collections.abc import Sequence

from msgspec import Struct

from rightsizer.flow.history import REMEMBERED_S
from rightsizer.flow.quotas import DAY, Resize

_GROWING_S = 180
"""A restart or a reshard leaves a backlog too, but that one falls from the start."""
_TO_RECOVER_S = 600
"""After a resize is in service, the time that consumers get to rebalance and start to catch up."""


class Backlog(Struct):
    lowest: tuple[float, float] | None = None
    """While a consumer is behind: since when its lag hasn't fallen, and the lag then."""
    floor: int = 0
    at: float = 0
    """When the floor was set."""

    def observe(
        self, behind_s: float, now: float, units: int, resizes: Sequence[Resize], own: int, lag_s: float
    ) -> bool:
        """Returns whether the floor rose: to the size before the last shrink, and if that fails, to `own`."""
        if not behind_s or not self.lowest or behind_s < self.lowest[1]:
            self.lowest = (now, behind_s) if behind_s else None
            return False
        if now - self.lowest[0] < _GROWING_S:
            return False
        self.lowest = now, behind_s
        floor = self.floor_at(now)
        if floor and now - self.at < lag_s + _TO_RECOVER_S:
            return False
        before = resizes[-1].before if resizes and now - resizes[-1].at < DAY else 0
        wanted = before if before > units and not floor else max(own, before)
        if wanted <= max(units, floor):
            return False
        self.floor, self.at = wanted, now
        return True

    def floor_at(self, now: float) -> int:
        return self.floor if now <= self.at + REMEMBERED_S else 0
