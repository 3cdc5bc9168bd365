"""How two runs differ: in the calendar, in their input, and in their code, arguments and settings."""

from calendar import monthrange
from collections.abc import Sequence
from datetime import date
from functools import lru_cache
from itertools import groupby

from rightsizer.sizing.constants import ALIKE, ORDINARY_RUNS, RECENT_RUNS
from rightsizer.sizing.records import Peak, Run, RunContext

_CALENDAR = ("weekday", "day", "day from end", "month of quarter", "month")


def differences(earlier: RunContext, later: RunContext) -> frozenset[str]:
    then, now = earlier.logical_date, later.logical_date
    found = {
        name for name, a, b in zip(_CALENDAR, _day(then.date()), _day(now.date()), strict=True) if a != b
    }
    if {"day", "day from end"} <= found:
        found |= {"month of quarter", "month"}  # only the same day of a month can be a quarter or a year on
    if then.hour != now.hour:
        found.add("hour")
    if (growth := stated_growth(earlier, later)) and growth < 1 / ALIKE:
        found.add("input")
    return frozenset(found | {key for key, _ in earlier.traits.items() ^ later.traits.items()})


def covers(peak: Peak, differing: frozenset[str]) -> bool:
    """Whether a run that differs so from the peak's own may show it again."""
    return peak.times > 0 and not any(map((differing | peak.irrelevant).issuperset, peak.ruled_out))


def stated_growth(earlier: RunContext, later: RunContext) -> float | None:
    """The later input over the earlier, as far as is known before a run. An empty measure says nothing."""
    then, now = earlier.input, later.input
    if then and now and then.source == now.source and then.amount and now.amount:
        return now.amount / then.amount
    if earlier.date_range_days and later.date_range_days:
        return later.date_range_days / earlier.date_range_days
    return None


def ids_in(runs: Sequence[Run]) -> set[str]:
    """The traits that are new in most runs, such as a batch number or a daily jar."""
    recent = [run.context.traits for run in runs[-RECENT_RUNS:]]
    keys = {key for key, _ in set().union(*(traits.items() ^ recent[-1].items() for traits in recent))}
    return {key for key in keys if _is_id([traits[key] for traits in recent if key in traits])}


def _is_id(values: list[str]) -> bool:
    """Many tenants in rotation are new in most of a fortnight's runs too, but they come back."""
    lately, spells = values[-ORDINARY_RUNS:], [value for value, _ in groupby(values)]
    comes_back = len(spells) - len(set(spells)) >= max(2, len(values) / 5)
    return len(set(lately)) - 1 > max(1, (len(lately) - 1) / 2) and not comes_back


@lru_cache(1024)
def _day(day: date) -> tuple[int, ...]:
    return day.weekday(), day.day, monthrange(day.year, day.month)[1] - day.day, day.month % 3, day.month
