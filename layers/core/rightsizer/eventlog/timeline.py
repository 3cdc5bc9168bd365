"""An application's start and end, as far as its events' timestamps show them."""


class EventTimes:
    """In epoch milliseconds."""

    def __init__(self) -> None:
        self.start: int | None = None
        self.end: int | None = None
        self.first = self.latest = 0

    def at(self, moment: int | None) -> int:
        """Notes an event's time. An event without one happened at the latest time seen."""
        if not moment or moment < 0:
            return self.latest
        if moment > self.latest:
            self.latest = moment
        if not self.first or moment < self.first:
            self.first = moment
        return moment

    @property
    def origin(self) -> int:
        return self.start or self.first

    @property
    def ends_before_start(self) -> bool:
        return self.end is not None and self.end < self.origin

    @property
    def duration_s(self) -> float | None:
        return self.seconds(self.end or self.latest) if self.origin and not self.ends_before_start else None

    def seconds(self, moment: int) -> float:
        elapsed = moment - (self.start or self.first)
        return elapsed / 1000 if elapsed > 0 else 0.0

    def seconds_or_none(self, moment: int | None) -> float | None:
        return None if moment is None else self.seconds(moment)
