"""A job that succeeds on its request, but slowly for lack of memory.

A log can't tell what recomputing a cache or collecting garbage cost, so more memory is tried, and kept if
runs then cost less.
"""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean

from rightsizer.sizing.case import Case, used
from rightsizer.sizing.cost import cost_of
from rightsizer.sizing.duration import replayed, slots_held
from rightsizer.sizing.limits import Limit
from rightsizer.sizing.model import Run
from rightsizer.sizing.pace import Pace
from rightsizer.sizing.size import is_dynamic, spelled

TRIAL_RUNS = 2
FULL_HEAP = 0.75
BUSY_GC = 0.2
"""Of task time."""
EVICTED = "cached data did not fit"


def more_memory(case: Case, pace: Pace) -> Iterator[Limit]:
    """First twice the heap. If that pays and cached data still does not fit, twice the executors too."""
    asked = case.asked
    own = [
        run
        for run in case.evidence
        if run.size.heap_mib == asked.heap_mib and run.size.executors >= asked.executors
    ]
    if not (symptom := _usual_symptom(own)):
        return
    found = f"On the request's heap {symptom}"
    roomier = [run for run in case.evidence if run.size.heap_mib > asked.heap_mib]
    if len(roomier) < TRIAL_RUNS:
        heap = 2 * asked.heap_mib
        yield Limit("starved", f"{found}, so {spelled(heap)} is tried.", {"heap_mib": heap})
        return
    as_many = [run for run in roomier if run.size.executors == asked.executors]
    if (saved := _saved(case, pace, as_many or roomier, own)) <= 0:
        return
    heap = roomier[-1].size.heap_mib
    yield Limit("starved", f"{found}. More heap has cut the cost by {saved:.0%}.", {"heap_mib": heap})

    if _usual_symptom(as_many) != EVICTED or is_dynamic(case.request):
        return
    found = f"Even on {spelled(heap)} {EVICTED}"
    wider = [run for run in roomier if run.size.executors > asked.executors]
    if len(wider) < TRIAL_RUNS:
        executors = 2 * asked.executors
        yield Limit("starved", f"{found}, so {executors} executors are tried.", {"executors": executors})
    elif (saved := _saved(case, pace, wider, as_many)) > 0:
        reason = f"{found}. More executors have cut the cost by {saved:.0%}."
        yield Limit("starved", reason, {"executors": wider[-1].size.executors})


def _usual_symptom(runs: Sequence[Run]) -> str | None:
    symptoms = [symptom for run in runs[-10:] if (symptom := _symptom(run))]
    return symptoms[-1] if len(symptoms) > len(runs[-10:]) / 2 else None


def _symptom(run: Run) -> str | None:
    usage = used(run)
    if usage.evicted:
        return EVICTED
    if usage.gc_share > BUSY_GC and (usage.peak_heap_mib or 0) > FULL_HEAP * run.size.heap_mib:
        return f"GC took {usage.gc_share:.0%} of task time"
    return None


def _saved(case: Case, pace: Pace, runs: Sequence[Run], before: Sequence[Run]) -> float:
    """The share of the cost, at the same input."""

    def rate(run: Run) -> float:
        """The log price of what takes a second on the request's slots."""
        seconds = replayed(run, slots_held(run)) / replayed(run, pace.own_slots)
        executor_s = used(run).executors * seconds
        return math.log(cost_of(run.size, case.request, case.policy, seconds, executor_s) or 1)

    slower, _ = pace.compare(runs, before, friction=True)
    return -math.expm1(slower + fmean(map(rate, runs[-10:])) - fmean(map(rate, before[-10:])))
