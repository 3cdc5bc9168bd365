"""What can be told of a job's next run before it is asked for."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from statistics import median_low

from rightsizer.sizing.constants import RECENT_RUNS
from rightsizer.sizing.records import Run, RunContext

FORTNIGHT = timedelta(days=14)
"""A weekday on which a job has not run in this long is one that it skips."""


def regular_runs(history: Sequence[Run]) -> list[Run]:
    """Less backfills and retries, which say nothing of what comes next, unless there are no others."""
    return [run for run in history if run.context.regular] or list(history)


def coming_context(history: Sequence[Run], now: datetime) -> RunContext:
    """The run that is due next at the job's usual interval. Its logical date trails the clock as ever."""
    runs = regular_runs(history)[-RECENT_RUNS:]
    if not runs:
        return RunContext(logical_date=now)
    return RunContext(
        logical_date=runs[-1].context.logical_date + _ahead(runs, now)[0], traits=runs[-1].context.traits
    )


def missed_after(history: Sequence[Run], now: datetime) -> datetime | None:
    """When that run will be taken to have been skipped, so that another is next."""
    runs = regular_runs(history)[-RECENT_RUNS:]
    return runs[-1].started_at + sum(_ahead(runs, now), timedelta()) if runs else None


def _ahead(runs: Sequence[Run], now: datetime) -> tuple[timedelta, timedelta]:
    """How long after the last run the next is due, and for how long it may be overdue."""
    dates = sorted({run.context.logical_date for run in runs})
    gap = median_low([later - earlier for earlier, later in pairwise(dates)] or [timedelta(days=1)])
    ahead = gap * max(1, math.ceil((now - runs[-1].started_at) / gap - 0.5))
    if gap <= timedelta(days=1) and dates[-1] - dates[0] >= FORTNIGHT:
        while (runs[-1].context.logical_date + ahead).weekday() not in {each.weekday() for each in dates}:
            ahead += timedelta(days=1)
    return ahead, gap / 2
