"""The one function that sizes a run: a strategy's choice, within every limit."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from msgspec.structs import replace

from rightsizer.sizing.conf import conf_for
from rightsizer.sizing.constants import MORE_WORK, RECENT_RUNS
from rightsizer.sizing.evidence.evidence import Evidence, evidence_for, reliable_runs
from rightsizer.sizing.evidence.setbacks import shortages
from rightsizer.sizing.limits import bounds, guards, memory, recovery
from rightsizer.sizing.limits.limit import Kind, Limit, binding, largest, resolve, span
from rightsizer.sizing.models.duration import DurationModel
from rightsizer.sizing.models.prediction import predict
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.reasons import explain
from rightsizer.sizing.records import Decision, Fallback, Run, RunContext
from rightsizer.sizing.strategies.strategy import STRATEGIES
from rightsizer.spark.dimensions import Size
from rightsizer.spark.prices import cost_of
from rightsizer.spark.size import Request, slots_of, within


def decide(
    request: Request, history: Sequence[Run], policy: Policy, context: RunContext, now: datetime
) -> Decision:
    """`history` is oldest first."""
    evidence = evidence_for(request, history, policy, context)
    model = DurationModel(evidence.reliable, evidence.request, evidence.asked)
    if context.paused or policy.mode == "off":
        state = "paused" if context.paused else "off"
        return _decision(
            evidence, model, evidence.asked, [f"Sizing is {state}, so the request runs as written."], state
        )

    outer = [*guards.left_alone(evidence), *bounds.bounds(evidence), *bounds.pins(evidence)]
    most = span(outer)[1]
    most = resolve(most, list(bounds.largest_pod(evidence, replace(evidence.asked, heap_mib=most.heap_mib))))
    limits = [
        *guards.context(evidence),
        *recovery.floors(evidence, most),
        *recovery.safe_harbour(evidence),
        *outer,
    ]
    if cold := guards.cold_start(evidence):
        wish, reasons = evidence.asked, [cold.reason]
    else:
        limits[:0] = [
            *memory.fixed_floors(evidence),
            *memory.driver_memory(evidence, now),
            *memory.executor_memory(evidence, span(limits)[0], now),
            *guards.executor_count(evidence),
        ]
        wish, reasons = STRATEGIES[policy.strategy](evidence, model, limits, now)
        if _trades_for_nothing(resolve(wish, limits), evidence.asked, limits):
            limits = [limit for limit in limits if limit.kind != Kind.TRADE]
            wish = replace(wish, heap_mib=evidence.asked.heap_mib, overhead_mib=evidence.asked.overhead_mib)
    # The largest pod depends on the whole size, so it is added once there is one.
    limits += bounds.largest_pod(evidence, resolve(wish, limits))
    size = resolve(wish, limits)

    bound = binding(size, wish if cold else None, limits)
    bound_by = bound[0].name if bound else cold.name if cold else policy.strategy
    advice_only = guards.advice_only(evidence, size)
    decision = _decision(
        evidence,
        model,
        size,
        explain(evidence, size, reasons, limits, bound, advice_only),
        bound_by,
        size != evidence.asked and not advice_only,
    )
    return replace(decision, fallback=_fallback(evidence, size, outer))


def _trades_for_nothing(size: Size, asked: Size, limits: list[Limit]) -> bool:
    shrinks = size.heap_mib + size.overhead_mib < asked.heap_mib + asked.overhead_mib
    return not shrinks and any(limit.kind == Kind.TRADE for limit in limits)


def _decision(
    evidence: Evidence,
    model: DurationModel,
    size: Size,
    reasons: list[str],
    bound_by: str,
    applied: bool = False,
) -> Decision:
    proven = [
        evidence.asked,
        *(run.size for run in evidence.same_request if run.outcome == "succeeded" and not run.rescued),
    ]
    runs = (evidence.reliable or reliable_runs(evidence.history))[-RECENT_RUNS // 2 :]
    return Decision(
        action=_action(evidence, size),
        size=size,
        conf=conf_for(size, evidence.request, evidence.asked),
        applied=applied,
        probe=not any(within(other, size) for other in dict.fromkeys(proven)),
        reasons=reasons,
        bound_by=bound_by,
        # Of the size that will run, so that it can be set beside what then happens.
        prediction=predict(model, runs, size if applied else evidence.asked, evidence.expected_input)
        if runs
        else None,
    )


def _action(evidence: Evidence, size: Size) -> Literal["shrink", "grow", "keep"]:
    before = evidence.history[-1].size if evidence.history else evidence.asked
    if size == before:
        return "keep"
    more_heap = size.heap_mib > before.heap_mib and size.executors >= before.executors
    relieved = evidence.history and shortages(evidence.history[-1]) and size.cores < before.cores
    if within(before, size) or more_heap or relieved:
        return "grow"
    rate, old_rate = (cost_of(one, evidence.request, Policy(), 1, one.executors) for one in (size, before))
    return "grow" if rate > old_rate else "shrink"


def _fallback(evidence: Evidence, size: Size, outer: list[Limit]) -> Fallback:
    most = resolve(largest([size, evidence.asked]), outer)
    most = largest([size, resolve(most, list(bounds.largest_pod(evidence, most)))])
    runs = [run for run in evidence.planned_for if run.metrics.curve]
    if not runs:
        return Fallback(size=most)
    allowance = MORE_WORK * evidence.growth_beyond(runs)
    width, slots = max(run.metrics.width for run in runs), slots_of(size, evidence.request)
    wider = round(allowance * width) + 1
    return Fallback(
        size=most,
        # Where every stage has run in one wave, a single task more can double its time.
        above_tasks=min(wider, slots) if width <= slots else wider,
        above_task_s=round(allowance * max(run.metrics.work_s or 0 for run in runs)) + 10 * size.cores,
    )
