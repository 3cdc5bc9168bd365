"""When a job will start, from when it has started, whoever schedules it."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from msgspec import Struct

LOOK_BACK = timedelta(days=28)
LEAST_RUNS = 3
DAY_MIN = 24 * 60
WEEK_MIN = 7 * DAY_MIN
_WEEKEND = {6, 0}
_WINDOW_MIN = 5
"""Starts this close in time of day count as one scheduled time."""


class Starts(Struct, frozen=True):
    minutes: frozenset[int]
    """Minutes of the local week, from Sunday 00:00, as cron counts."""
    spread_min: int
    """A run starts within this long after one of them."""


def regular_starts(times: Sequence[datetime], zone: str, now: datetime) -> Starts | None:
    """The job's schedule. None unless most of its runs start at times of day at which it still runs."""
    started = [_minute(time, zone) for time in times if now - LOOK_BACK <= time <= now]
    minutes: set[int] = set()
    kept: list[int] = []
    spread_min = 0
    for due in _scheduled_times(started):
        if weekdays := _weekdays(due, _minute(now, zone)):
            minutes |= {weekday * DAY_MIN + min(due) % DAY_MIN for weekday in weekdays}
            kept += [each for group in due.values() for each in group]
            spread_min = max(spread_min, *(max(group) - time + 1 for time, group in due.items()))
    since = min(kept, default=0)
    if not kept or 2 * len(kept) <= sum(each >= since for each in started):
        return None
    return Starts(frozenset(minutes), spread_min)


def cron_expressions(minutes: Iterable[int]) -> list[str]:
    """The fewest cron expressions that match exactly those minutes of the week."""
    days: dict[tuple[int, int], set[int]] = defaultdict(set)
    for each in minutes:
        days[divmod(each % DAY_MIN, 60)].add(each // DAY_MIN % 7)
    hours: dict[tuple[int, str], set[int]] = defaultdict(set)
    for (hour, minute), weekdays in sorted(days.items()):
        hours[minute, _field(weekdays, 7)].add(hour)
    rows: dict[tuple[str, str], set[int]] = defaultdict(set)
    for (minute, on_days), at_hours in hours.items():
        rows[_field(at_hours, 24), on_days].add(minute)
    return [f"{_field(each, 60)} {hour} * * {day}" for (hour, day), each in rows.items()]


def _field(values: set[int], possible: int) -> str:
    return "*" if len(values) == possible else ",".join(map(str, sorted(values)))


def _minute(time: datetime, zone: str) -> int:
    """By the local clock. Day 0 was a Sunday."""
    local = time.astimezone(ZoneInfo(zone))
    return local.toordinal() * DAY_MIN + local.hour * 60 + local.minute


def _scheduled_times(started: list[int]) -> Iterator[dict[int, list[int]]]:
    """For each time of day, busiest first: when it was due on each day that had a run, and those runs."""
    while started:
        of_day = sorted(each % DAY_MIN for each in started)
        twice = of_day + [each + DAY_MIN for each in of_day]  # a window may span midnight
        first = max(of_day, key=lambda at: bisect_left(twice, at + _WINDOW_MIN) - bisect_left(twice, at))
        due: dict[int, list[int]] = defaultdict(list)
        others: list[int] = []
        for each in started:
            late = (each - first) % DAY_MIN
            (due[each - late] if late < _WINDOW_MIN else others).append(each)
        if sum(map(len, due.values())) < LEAST_RUNS:
            return
        yield due
        started = others


def _weekdays(due: dict[int, list[int]], now: int) -> set[int]:
    """The weekdays on which the job runs at this time. A weekday that has occurred only once is included."""
    chances = range(min(due), max(max(due) + 1, now - _WINDOW_MIN), DAY_MIN)
    seen, met = (Counter(time // DAY_MIN % 7 for time in times) for times in (chances, due))
    weekdays = {day for day in range(7) if seen[day] < 2 or 2 * met[day] >= seen[day]}
    if all(seen[day] and not met[day] for day in _WEEKEND):
        weekdays -= _WEEKEND
    kept = [time in due for time in chances if time // DAY_MIN % 7 in weekdays]
    is_regular = sum(kept) >= max(LEAST_RUNS, 0.7 * len(kept)) and any(kept[-2:])
    return weekdays if is_regular else set()
