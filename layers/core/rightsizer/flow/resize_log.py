"""The log of a resource's resizes, which its quota is counted from."""

from msgspec import Struct

from rightsizer.flow.quotas import DAY, Resize, ResizeQuota

SETTLING_S = 120
"""Longer than a tick can live. A resize that doesn't show by then was refused or never sent."""
_MOST_WAIT_S = 900


class ResizeLog(Struct):
    """A resize is entered before it is asked for, so no crash can lose one."""

    units: int
    resizes: list[Resize] = []
    unconfirmed: bool = False
    failures: int = 0
    """Resizes in a row that didn't happen."""

    def enter(self, units: int, now: float, quota: ResizeQuota) -> None:
        kept = [each for each in self.resizes if each.at > now - 1.1 * DAY and quota.counts(each)]
        self.resizes, self.units = [*kept, Resize(now, self.units, units)], units

    def retry_at(self) -> float:
        return self.resizes[-1].at + min(SETTLING_S * 2 ** min(self.failures, 10), _MOST_WAIT_S)

    def reconcile(self, actual: int, now: float, quota: ResizeQuota) -> bool:
        """Takes in the resource's real size, and returns whether someone else changed it."""
        if self.unconfirmed and actual == self.resizes[-1].before:
            if now >= self.retry_at():
                self.resizes.pop()
                self.units, self.unconfirmed, self.failures = actual, False, self.failures + 1
            return False
        if self.unconfirmed:
            self.unconfirmed, self.failures = False, 0
        if actual == self.units:
            return False
        self.enter(actual, now, quota)
        return True
