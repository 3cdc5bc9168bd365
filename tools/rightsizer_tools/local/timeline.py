"""Simulated time: things happen in order, and waiting costs nothing."""

import heapq
import itertools
from collections.abc import Callable
from datetime import datetime, timedelta


class Timeline:
    def __init__(self, start: datetime) -> None:
        self._now = start
        self._due: list[tuple[datetime, int, Callable[[], object]]] = []
        self._order = itertools.count()

    def now(self) -> datetime:
        return self._now

    def after(self, seconds: float, action: Callable[[], object]) -> None:
        heapq.heappush(self._due, (self._now + timedelta(seconds=seconds), next(self._order), action))

    def every(self, seconds: float, action: Callable[[], object]) -> None:
        def repeat() -> None:
            self.after(seconds, repeat)
            action()

        self.after(seconds, repeat)

    def skip(self, seconds: float) -> None:
        """Moves the clock on while nothing happens. Every pending action is postponed by the same time."""
        gap = timedelta(seconds=seconds)
        self._now, self._due = self._now + gap, [(at + gap, order, action) for at, order, action in self._due]

    def advance(self, seconds: float, until: Callable[[], bool] = lambda: False) -> None:
        """Lets that much time pass, or less if `until` comes true first."""
        end = self._now + timedelta(seconds=seconds)
        while not until():
            if not self._due or self._due[0][0] > end:
                self._now = max(self._now, end)
                return
            at, _, action = heapq.heappop(self._due)
            self._now = max(self._now, at)
            action()
