"""What runs can have in common: an argument or setting, the hour, the weekday, or the day of the month."""

from calendar import monthrange
from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from itertools import groupby

from rightsizer.sizing.constants import NEEDS_KEPT, ORDINARY_RUNS, RECENT_RUNS
from rightsizer.sizing.records import Run, RunContext

Circumstance = tuple[str, str | int]
"""Its kind and its value, such as ("weekday", 6)."""
COMES_AGAIN_WITHIN = {
    "value": NEEDS_KEPT,
    "hour": timedelta(days=2, hours=12),
    "weekday": timedelta(days=15),
    "day": timedelta(days=100),
    "date": NEEDS_KEPT,
}
"""By kind, with the likeliest explanation first. Each allows for one holiday, and `day` for a quarter."""
MOST_RUNS = 0.7
"""What this share of the runs has in common, such as a nightly job's hour, explains nothing."""


class Circumstances:
    def __init__(self, runs: Sequence[Run]) -> None:
        recent = [run.context for run in runs[-RECENT_RUNS:]]
        changing = {key for each in recent for key, _ in each.traits.items() ^ recent[-1].traits.items()}
        self.ids = {key for key in changing if _is_id([each.traits.get(key) for each in recent])}
        """The arguments and settings that are new in most runs, such as a batch number or a daily jar."""
        counts = Counter(each for context in recent for each in self._all_of(context))
        self._common = {each for each, count in counts.items() if count > max(1, MOST_RUNS * len(recent))}
        self.of_run = {run.id: self.of(run.context) for run in runs}

    def of(self, context: RunContext) -> set[Circumstance]:
        return self._all_of(context) - self._common

    def shared(self, run: Run, other: RunContext, its: set[Circumstance]) -> set[Circumstance]:
        """Those of `its` that the run had too, lately enough for that to be more than chance."""
        apart = abs(other.logical_date - run.context.logical_date)
        same_day = other.logical_date.date() == run.context.logical_date.date()
        return {
            (kind, value)
            for kind, value in self.of_run[run.id] & its
            if apart <= COMES_AGAIN_WITHIN[kind] and (kind == "value" or not same_day)
        }

    def pattern(self, run: Run, peers: Sequence[Run]) -> set[Circumstance]:
        """What best explains a heavy run, given the others that were as heavy. Empty if nothing does."""
        shared = set().union(*(self.shared(run, peer.context, self.of_run[peer.id]) for peer in peers))
        best = next((kind for kind in COMES_AGAIN_WITHIN if any(kind == each[0] for each in shared)), None)
        return {each for each in shared if each[0] == best}

    def _all_of(self, context: RunContext) -> set[Circumstance]:
        time = context.logical_date
        from_end = time.day - monthrange(time.year, time.month)[1] - 1
        values = [f"{key}={value}" for key, value in context.traits.items() if key not in {"code", *self.ids}]
        return {
            *(("value", value) for value in values),
            *(("hour", time.hour), ("weekday", time.weekday()), ("day", time.day), ("day", from_end)),
            ("date", 100 * time.month + time.day),
        }


def _is_id(values: list[str | None]) -> bool:
    """Many tenants in rotation are new in most of a fortnight's runs too, but they come back."""
    values = [value for value in values if value]
    lately, spells = values[-ORDINARY_RUNS:], [value for value, _ in groupby(values)]
    comes_back = len(spells) - len(set(spells)) >= max(2, len(values) / 5)
    return len(set(lately)) - 1 > max(1, (len(lately) - 1) / 2) and not comes_back
