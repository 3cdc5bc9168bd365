"""How little memory the job's peaks allow."""

import math
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from rightsizer.sizing.constants import CLOSE_MARGIN, ORDINARY_RUNS, WIDE_MARGIN
from rightsizer.sizing.estimate import Needs
from rightsizer.sizing.limits.limit import Limit, Strength, values_of
from rightsizer.sizing.reasons import because
from rightsizer.spark.causes import CAUSES
from rightsizer.spark.dimensions import MEMORY, SMALLEST_HEAP_MIB
from rightsizer.spark.floors import least_heap
from rightsizer.spark.prices import cost_of
from rightsizer.spark.properties import spelled
from rightsizer.spark.size import SMALLEST_OVERHEAD_MIB, extra_mib, heap_managing

HEAPS = (
    *(512, 768, 1024, 1536, 2048, 2560, 3072, 3584, 4096, 5120, 6144, 7168),
    *(2**power * eighths for power in range(10, 18) for eighths in range(8, 16)),
)
"""In MiB. Heaps are rounded up to one of these, so that they don't change with every run."""
KEPT_MARGIN = 0.85
"""The share of its margin that a size needs to stay, so that noise in the peaks doesn't move it."""
DRIVER_MARGIN = 2
"""A driver's memory is sampled only at heartbeats, and only while a stage runs."""
SMALLEST_DRIVER_MIB = 2048
"""Planning a large query or listing many files takes this much, between samples."""
WORTH_A_DRIVER = 0.05
"""The share of a run's cost that a smaller driver must save, since a wrong guess wastes the whole attempt."""
LONG_DRIVER_WORK_S = 60
"""Longer than a driver's start and stop. A driver that works longer outside stages has unlogged peaks."""


def memory_floors(needs: Needs) -> Iterator[Limit]:
    evidence, asked = needs.evidence, needs.evidence.asked
    for role, (field, _) in MEMORY.items():
        mib, setting = max(
            (SMALLEST_HEAP_MIB, "Spark"), least_heap(evidence.request.properties, role) or (0, "")
        )
        reason = because("smallest heap", role=role, heap=spelled(mib), setting=setting)
        yield Limit(reason, {field: min(mib, getattr(asked, field))})
    for cause in dict.fromkeys(
        each for run in evidence.same_request[-ORDINARY_RUNS:] for each in run.trouble
    ):
        if fields := CAUSES[cause].holds:
            yield Limit(because("trouble", cause=cause), values_of(asked, fields))
    yield from _executor(needs)
    yield _driver(needs)


def _executor(needs: Needs) -> Iterator[Limit]:
    evidence, asked, good = needs.evidence, needs.evidence.asked, needs.evidence.last_good
    heap, outside, by_hand = needs.memory("heap"), needs.memory("outside_heap"), evidence.context.for_person
    if not heap or (by_hand and not outside and evidence.request.python):
        yield Limit(because("no metrics"), values_of(asked, MEMORY["executor"]))
        return
    margin = WIDE_MARGIN if by_hand and not evidence.policy.rerunnable else CLOSE_MARGIN
    least, overhead = _rounded(margin * heap.value, _heap_holding, good.heap_mib), asked.overhead_mib
    if outside:
        wanted = max(SMALLEST_OVERHEAD_MIB, margin * outside.value - extra_mib(evidence.request))
        wanted = _rounded(wanted, lambda mib: math.ceil(mib / 128) * 128, good.overhead_mib)
        # What the overhead can't hold has been living in unused heap, so the heap keeps room for it.
        overhead = min(wanted, 2 * asked.overhead_mib)
        floor = {"overhead_mib": overhead} | (
            {"heap_mib": least + wanted - overhead} if wanted > overhead else {}
        )
        yield Limit(
            because("peak heap.outside", mib=outside.value, run=outside.run), floor, {}, Strength.NEED
        )
    else:
        yield Limit(because("no metrics.outside"), {"overhead_mib": overhead})
    reason = because("peak heap", mib=heap.value, run=heap.run, margin=margin)
    yield Limit(reason, {"heap_mib": min(asked.heap_mib, least)}, {}, Strength.NEED)
    # Spark lends tasks only part of the heap, so a hash join can fail while half of it is free.
    smallest = min(run.size.heap_mib for run in evidence.similar)
    lent = max(run.metrics.unified_mib or 0 for run in evidence.similar if run.size.heap_mib == smallest)
    if lent and margin == WIDE_MARGIN:
        growth = evidence.growth_beyond(evidence.similar)
        mib = min(smallest * growth, heap_managing(CLOSE_MARGIN * lent * growth, evidence.request))
        floor = {"heap_mib": min(asked.heap_mib, _heap_holding(mib))}
        yield Limit(because("peak heap.unified", mib=lent), floor, {}, Strength.NEED)


def _driver(needs: Needs) -> Limit:
    evidence, asked = needs.evidence, needs.evidence.asked
    heap, tree, kept = (
        needs.memory("driver_heap"),
        needs.memory("driver_rss"),
        values_of(asked, MEMORY["driver"]),
    )
    alone_s = max(
        run.metrics.fixed_s - run.metrics.ready_s - run.metrics.unexplained * (run.duration_s or 0)
        for run in evidence.similar
    )
    if not (heap and tree) or alone_s > LONG_DRIVER_WORK_S:
        return Limit(because("driver.unmeasured"), kept)
    wanted = max(DRIVER_MARGIN * heap.value, DRIVER_MARGIN * tree.value - asked.driver_overhead_mib)
    least = _rounded(max(wanted, SMALLEST_DRIVER_MIB), _heap_holding, evidence.last_good.driver_heap_mib)
    size, held = evidence.last_good, evidence.similar[-1].metrics.mean_executors or math.inf
    less, more = (
        cost_of(
            replace(size, driver_heap_mib=mib),
            evidence.request,
            evidence.policy,
            1,
            min(size.executors, held),
        )
        for mib in (least, asked.driver_heap_mib)
    )
    if less > (1 - WORTH_A_DRIVER) * more:
        return Limit(because("driver.not_worth_it"), kept)
    return Limit(because("driver", mib=tree.value, run=tree.run), kept | {"driver_heap_mib": least})


def _heap_holding(mib: float) -> int:
    return next((heap for heap in HEAPS if heap >= mib), math.ceil(mib))


def _rounded(mib: float, round_up: Callable[[float], int], proven: int) -> int:
    return proven if KEPT_MARGIN * mib <= proven < round_up(mib) else round_up(mib)
