"""The one function that sizes a run: a strategy's choice, within every limit."""

import math
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Literal

from msgspec.structs import replace

from rightsizer.shaping.allocation import DynamicSettings
from rightsizer.sizing import bounds, guards, memory, recovery, starved
from rightsizer.sizing.auto import Auto
from rightsizer.sizing.case import Case, case_of, evidence_in, used
from rightsizer.sizing.conf import conf_for
from rightsizer.sizing.cost import cost_of
from rightsizer.sizing.duration import predict
from rightsizer.sizing.limits import Limit, binding, resolve, span
from rightsizer.sizing.model import Decision, Occasion, Request, Run, Size
from rightsizer.sizing.pace import Pace
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.ratio import ratio
from rightsizer.sizing.size import within

FLOORS = ("recovery", "starved", "slow size")


def decide(
    request: Request, history: Sequence[Run], policy: Policy, occasion: Occasion, now: datetime
) -> Decision:
    """`history` is oldest first."""
    case = case_of(request, history, policy, occasion)
    if occasion.paused or policy.mode == "off":
        state = "paused" if occasion.paused else "off"
        return _decision(
            case, case.asked, [f"Sizing is {state}, so the request runs as written."], state, False
        )

    cold = guards.cold_start(case)
    pace = Pace(case)
    # Weakest first. The largest pod depends on the whole size, so it is added once there is one.
    outer = [*guards.left_alone(case), *bounds.bounds(case), *bounds.pins(case)]
    limits = [
        *guards.occasion(case),
        *([] if cold else _from_evidence(case, pace)),
        *_floors(case, outer, cold is not None),
        *outer,
    ]
    if cold:
        wish, reasons = case.asked, [cold.reason]
    elif policy.strategy == "ratio":
        wish, reasons = ratio(case, now)
    else:
        wish, reasons = Auto(case, pace, limits).choose()
        reasons.append(case.workload.reason)
    limits += [*bounds.largest_pod(case, resolve(wish, limits)), *bounds.pins(case)]
    size = resolve(wish, limits)

    # A bound that was reached, but cut nothing off, explains nothing.
    unbounded = [limit for limit in limits if limit.name != "bounds"]
    bound = binding(size, unbounded if cold and size == resolve(wish, unbounded) else limits)
    # A floor that a stronger limit cut short is still the reason for growing, so it comes first.
    floors = [limit for limit in limits if limit.name in FLOORS and limit.presses_on(size)]
    short = [limit for limit in limits if limit.name == "peak heap" and _denied(limit, size)]
    if floors and cold and cold.name == "min_runs":
        reasons = []
    reasons = [*(limit.reason for limit in floors[-2:] + short), *reasons, *(limit.reason for limit in bound)]
    if short or any(limit.name == "recovery" and _denied(limit, size) for limit in limits):
        reasons.append(
            "That is less memory than its runs show to be safe, so the run may fail. Raise the request, or "
            "the limit that holds it back."
        )
    advice_only = _advice_only(case, size)
    bound_by = bound[0].name if bound else cold.name if cold else policy.strategy
    return _decision(case, size, [*reasons, advice_only], bound_by, size != case.asked and not advice_only)


def _denied(limit: Limit, size: Size) -> bool:
    return any(getattr(size, key) < value for key, value in limit.at_least.items() if key.endswith("_mib"))


def _advice_only(case: Case, size: Size) -> str:
    """Why `size` will not be applied, or nothing."""
    if any(run.usage and run.usage.streaming for run in case.history[-3:]):
        return "This is a streaming job, which gets advice only."
    if case.policy.mode == "shadow" and size != case.asked:
        return "In shadow mode the request runs as written."
    return ""


def _from_evidence(case: Case, pace: Pace) -> Iterator[Limit]:
    heap = memory.heap_floor(case)
    if case.policy.strategy == "auto":
        yield from (memory.driver_floor(case), *starved.more_memory(case, pace), heap)
    elif heap.at_least["heap_mib"] <= case.last_good.heap_mib:
        yield heap
    else:
        # The published rule never scales up.
        yield Limit(heap.name, "The heap is too full to shrink.", {"heap_mib": case.last_good.heap_mib})
    yield from guards.disk(case)
    yield from guards.slow_sizes(case, pace)
    yield from guards.fresh_evidence(case)
    yield from guards.familiar_input(case)


def _floors(case: Case, outer: list[Limit], cold: bool) -> list[Limit]:
    """With no evidence to go by, even an old failure, or one of other code, still counts."""
    most = span(outer)[1]
    pod = list(bounds.largest_pod(case, replace(case.asked, heap_mib=most.heap_mib)))
    same_code = [
        run
        for run in case.recent(case.history)
        if run.request.code in (None, case.request.code) or not case.request.code
    ]
    return [
        *recovery.reverts(case),
        *recovery.floors(case, case.same_request if cold else same_code, resolve(most, pod)),
    ]


def _decision(case: Case, size: Size, reasons: list[str], bound_by: str, applied: bool) -> Decision:
    proven = [case.asked, *(run.size for run in case.same_request if run.outcome == "succeeded")]
    runs = case.evidence or evidence_in(case.history)
    return Decision(
        action=_action(case, size),
        size=size,
        conf=conf_for(size, case.request, case.asked, _dynamic(case)),
        applied=applied,
        probe=not any(within(other, size) for other in proven),
        reasons=list(dict.fromkeys(filter(None, reasons))),
        bound_by=bound_by,
        # Of the size that will run, so that it can be set beside what then happens.
        prediction=predict(runs, size if applied else case.asked, case.workload) if runs else None,
    )


def _action(case: Case, size: Size) -> Literal["shrink", "grow", "keep"]:
    before = case.history[-1].size if case.history else case.asked
    if size == before:
        return "keep"
    more_heap = size.heap_mib > before.heap_mib and size.executors >= before.executors
    relieved = case.history and recovery.shortages(case.history[-1]) and size.cores < before.cores
    if within(before, size) or more_heap or relieved:
        return "grow"
    rate, old_rate = (cost_of(one, case.request, Policy(), 1, one.executors) for one in (size, before))
    return "grow" if rate > old_rate else "shrink"


def _dynamic(case: Case) -> DynamicSettings | None:
    """The most cautious of what recent runs say of dynamic allocation."""
    said = [settings for run in case.similar[-8:] if (settings := used(run).dynamic)]
    if not said or case.policy.strategy != "auto":
        return None
    growth = max(1, *(case.workload.growth(run, case.workload.heaviest) for run in case.similar[-8:]))
    return DynamicSettings(
        initial=max(each.initial for each in said),
        maximum=max(each.maximum for each in said),
        idle_timeout_s=max(each.idle_timeout_s for each in said),
        shuffle_timeout_s=math.ceil(growth * max(each.shuffle_timeout_s or 0 for each in said)) or None,
    )
