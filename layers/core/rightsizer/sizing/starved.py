"""A job that succeeds on its request, but slowly for lack of heap."""

import math
from collections.abc import Iterator
from statistics import fmean

from rightsizer.sizing.case import Case, used
from rightsizer.sizing.cost import cost_of
from rightsizer.sizing.limits import Limit
from rightsizer.sizing.model import Run, Size
from rightsizer.sizing.pace import Pace
from rightsizer.sizing.size import spelled

TRIAL_RUNS = 2
FULL_HEAP = 0.75
BUSY_GC = 0.2
"""Of task time."""


def more_heap(case: Case, pace: Pace) -> Iterator[Limit]:
    """Tries twice the heap, and keeps it if runs then cost less. A log can't tell what recomputing cost."""
    asked = case.asked
    own = [
        run
        for run in case.evidence
        if run.size.heap_mib == asked.heap_mib and run.size.executors >= asked.executors
    ]
    symptoms = [symptom for run in own[-10:] if (symptom := _symptom(run))]
    if len(symptoms) <= len(own[-10:]) / 2:
        return
    heap = 2 * asked.heap_mib
    tried = [run for run in case.evidence if run.size.heap_mib > asked.heap_mib]
    if len(tried) < TRIAL_RUNS:
        yield Limit(
            "starved",
            f"On the request's heap {symptoms[-1]}, so {spelled(heap)} is tried.",
            {"heap_mib": heap},
        )
        return
    faster, _ = pace.compare(tried, own, friction=True)
    dearer = fmean(math.log(_rate(case, run.size) / _rate(case, asked)) for run in tried[-10:])
    if (saved := -math.expm1(faster + dearer)) > 0:
        reason = f"On the request's heap {symptoms[-1]}. More heap has cut the cost by {saved:.0%}."
        yield Limit("starved", reason, {"heap_mib": tried[-1].size.heap_mib})


def _symptom(run: Run) -> str | None:
    usage = used(run)
    if usage.evicted:
        return "cached data did not fit"
    if usage.gc_share > BUSY_GC and (usage.peak_heap_mib or 0) > FULL_HEAP * run.size.heap_mib:
        return f"GC took {usage.gc_share:.0%} of task time"
    return None


def _rate(case: Case, size: Size) -> float:
    """The price of a second on the request's slots, in pods of `size`."""
    return (
        cost_of(size, case.request, case.policy, 1, case.asked.executors * case.asked.cores / size.cores) or 1
    )
