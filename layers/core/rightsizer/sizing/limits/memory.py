"""How little memory the evidence allows. It depends on what would catch a run that needs more."""

import math
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial

from msgspec.structs import replace

from rightsizer.sizing.constants import (
    CLOSE_MARGIN,
    DRIVER_MARGIN,
    FIRST_WEEK,
    KEPT_MARGIN,
    LONG_DRIVER_WORK_S,
    SMALLEST_DRIVER_MIB,
    WIDE_MARGIN,
    WORTH_A_DRIVER,
)
from rightsizer.sizing.evidence.evidence import Evidence
from rightsizer.sizing.limits.limit import Kind, Limit
from rightsizer.sizing.models.memory import Need, need, rung
from rightsizer.spark.causes import CAUSES
from rightsizer.spark.dimensions import DIMENSIONS, SMALLEST_HEAP_MIB, Size
from rightsizer.spark.prices import cost_of, paid_for_mib
from rightsizer.spark.properties import initial_heap_mib, spelled
from rightsizer.spark.size import SMALLEST_OVERHEAD_MIB, extra_mib, heap_managing

_peak = partial(Limit, "peak heap", kind=Kind.MEASURED_NEED)


def executor_memory(evidence: Evidence, floor: Size, now: datetime) -> Iterator[Limit]:
    """`floor` is what stronger limits demand anyway."""
    asked, context = evidence.asked, evidence.context
    caught = context.can_rescue or evidence.policy.rerunnable
    heap, outside = need(evidence, "heap"), need(evidence, "outside_heap")
    if not heap or (not outside and evidence.request.python and not caught):
        reason = (
            "No run shows its peak memory, so memory does not shrink. Switch Spark's executor metrics on."
        )
        yield _as_asked(evidence, "executor", "no metrics", reason)
        return
    if wait := not context.can_rescue and _wait(evidence, "executor", now, week=not caught):
        yield wait
        return
    margin = CLOSE_MARGIN if caught else WIDE_MARGIN
    least = _holding(heap.mib * margin, rung, evidence.last_good.heap_mib)
    gets = f"and it gets at least {margin}× that" if least <= asked.heap_mib else "which leaves none to spare"
    yield _peak(f"{_seen('Heap', heap)}, {gets}.", {"heap_mib": min(asked.heap_mib, least)})
    if outside:
        yield _overhead(evidence, outside, margin, max(least, floor.heap_mib))
    else:
        yield Limit("no metrics", "", {"overhead_mib": asked.overhead_mib})
    # Spark lends tasks only part of the heap, so a hash join can fail while half of it is free.
    smallest = min(run.size.heap_mib for run in evidence.similar)
    lent = max(run.metrics.unified_mib or 0 for run in evidence.similar if run.size.heap_mib == smallest)
    if lent and not caught:
        grown = lent * evidence.growth_beyond(evidence.similar)
        holding = rung(min(smallest * grown / lent, heap_managing(CLOSE_MARGIN * grown, evidence.request)))
        reason = f"Joins, sorts and stored data took {lent:,} MiB, and can use only part of the heap."
        if holding > least:
            yield _peak(reason, {"heap_mib": min(asked.heap_mib, holding)})


def _overhead(evidence: Evidence, outside: Need, margin: float, least_heap: int) -> Limit:
    asked, reason = evidence.asked, f"{_seen('Memory beside the heap', outside)}."
    wanted = max(SMALLEST_OVERHEAD_MIB, margin * outside.mib - extra_mib(evidence.request))
    wanted = _holding(wanted, lambda mib: math.ceil(mib / 128) * 128, evidence.last_good.overhead_mib)
    if wanted <= asked.overhead_mib:
        return _peak(reason, {"overhead_mib": wanted})
    # It has had the unused heap to live in. Overhead takes that over, if the pod can then shrink.
    pod, free = (
        asked.heap_mib + asked.overhead_mib,
        paid_for_mib(asked.cores, evidence.request, evidence.policy),
    )
    if pod <= max(least_heap + wanted, free):
        reason = f"{reason[:-1]}. Overhead alone is too tight for that, so the pod keeps its unused heap."
        return _as_asked(evidence, "executor", "peak heap", reason)
    overhead = min(wanted, 2 * asked.overhead_mib)
    least = {"overhead_mib": overhead, "heap_mib": least_heap + wanted - overhead}
    return Limit("peak heap", reason, least, {"heap_mib": pod - overhead}, kind=Kind.TRADE)


def driver_memory(evidence: Evidence, now: datetime) -> Iterator[Limit]:
    """Nothing can rescue a driver, so it shrinks only where that is both safe and worth it."""
    asked, request = evidence.asked, evidence.request
    yield Limit("driver", "", {"driver_overhead_mib": asked.driver_overhead_mib})
    heap, tree = need(evidence, "driver_heap"), need(evidence, "driver_rss")
    least = asked.driver_heap_mib
    if heap and tree:
        wanted = max(DRIVER_MARGIN * heap.mib, DRIVER_MARGIN * tree.mib - asked.driver_overhead_mib)
        least = min(
            least, _holding(max(wanted, SMALLEST_DRIVER_MIB), rung, evidence.last_good.driver_heap_mib)
        )
    size = replace(evidence.last_good, driver_heap_mib=asked.driver_heap_mib)
    held = min(size.executors, evidence.similar[-1].metrics.mean_executors or size.executors)
    costs = [
        cost_of(replace(size, driver_heap_mib=mib), request, evidence.policy, 1, held)
        for mib in (least, asked.driver_heap_mib)
    ]
    alone_s = max(
        run.metrics.fixed_s - run.metrics.ready_s - run.metrics.unexplained * (run.duration_s or 0)
        for run in evidence.similar
    )
    if not (heap and tree) or costs[0] > (1 - WORTH_A_DRIVER) * costs[1]:
        yield _as_asked(evidence, "driver", "driver", "")
    elif alone_s > LONG_DRIVER_WORK_S:
        reason = f"The driver keeps its memory: for {alone_s:,.0f} s outside stages, no peak is logged."
        yield _as_asked(evidence, "driver", "driver", reason)
    else:
        reason = f"{_seen('The driver', tree)}, so its heap gets {spelled(least)}."
        yield _wait(evidence, "driver", now, week=True) or Limit("driver", reason, {"driver_heap_mib": least})


def fixed_floors(evidence: Evidence) -> Iterator[Limit]:
    yield Limit("smallest heap", "", {"heap_mib": min(SMALLEST_HEAP_MIB, evidence.asked.heap_mib)})
    for role, field in (("executor", "heap_mib"), ("driver", "driver_heap_mib")):
        if mib := min(initial_heap_mib(evidence.request.properties, role), getattr(evidence.asked, field)):
            yield Limit(
                "-Xms", f"The {role}'s JVM won't start below its -Xms of {spelled(mib)}.", {field: mib}
            )
    for cause in dict.fromkeys(
        cause for run in evidence.same_request[-len(evidence.similar) - 1 :] for cause in run.trouble
    ):
        if fields := CAUSES[cause].holds:
            reason = f"In a recent run {CAUSES[cause].description} ({cause}), so that memory does not shrink."
            yield Limit("trouble", reason, {field: getattr(evidence.asked, field) for field in fields})


def _wait(evidence: Evidence, role: str, now: datetime, *, week: bool) -> Limit | None:
    """With no net, memory waits until the job's peaks have had their chance to show."""
    if evidence.changed:
        reason = (
            f"The code, an argument or a setting is new, so the {role} gets its requested memory for one run."
        )
        return _as_asked(evidence, role, "changed code", reason)
    first = evidence.history[0]
    if (
        week
        and not evidence.context.for_person
        and min(now - first.started_at, 2 * evidence.age(first)) < FIRST_WEEK
    ):
        sooner = ", or once a safety net is ready to catch it" * (role == "executor")
        reason = f"The {role}'s memory shrinks only after a week of runs{sooner}."
        return _as_asked(evidence, role, "first week", reason)
    return None


def _as_asked(evidence: Evidence, role: str, name: str, reason: str) -> Limit:
    fields = [row.field for row in DIMENSIONS.values() if (row.role, row.unit) == (role, "MiB")]
    return Limit(name, reason, {field: getattr(evidence.asked, field) for field in fields})


def _holding(mib: float, rounded: Callable[[float], int], proven: int) -> int:
    return proven if KEPT_MARGIN * mib <= proven < rounded(mib) else rounded(mib)


def _seen(what: str, peak: Need) -> str:
    return f"{what} may peak at {peak.mib:,.0f} MiB, going by the run of {peak.run.started_at:%Y-%m-%d}"
