"""Advice for a person to paste, as `recommend` and the pages give it."""

from collections.abc import Sequence

from msgspec.structs import replace

from rightsizer.sizing.decide import decide
from rightsizer.sizing.from_logs import may_be_unrelated, next_context, no_advice
from rightsizer.sizing.models.saving import against_request
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.records import Decision, Run, RunContext
from rightsizer.spot.conditions import Conditions
from rightsizer.spot.decide import place

METRICS = {
    "spark.eventLog.logStageExecutorMetrics": "true",
    "spark.executor.metrics.pollingInterval": "1s",
    "spark.executor.processTreeMetrics.enabled": "true",
}


def advice_from_logs(
    job: str, runs: Sequence[Run], policy: Policy, input_bytes: int | None = None
) -> Decision:
    if may_be_unrelated(job, runs):
        return no_advice(job, runs[-1])
    context = next_context(runs, input_bytes)
    decision = decide(runs[-1].request, runs, policy, context, context.logical_date)
    return with_cautions(_with_spot(decision, runs, policy, context), runs)


def _with_spot(decision: Decision, runs: Sequence[Run], policy: Policy, context: RunContext) -> Decision:
    """What the stack would gain on Spot. None of it is in the settings, which have no way back."""
    shown = all(run.metrics.repeatable for run in runs if not run.uncertainty)
    repeats = (policy.rerunnable or shown) if policy.repeatable_tasks is None else policy.repeatable_tasks
    context = replace(context, can_restore=True, can_rescue=repeats)
    off = policy.model_copy(update={"spot": "off"})
    return place(decision, runs[-1].request, runs, off, context, Conditions(), context.logical_date)


def awaits_runs(advice: Decision) -> bool:
    return advice.bound_by in ("min_runs", "edited request")


def lacks_memory_peaks(run: Run) -> bool:
    return bool(run.usage and run.usage.curve and not run.usage.peak_heap_mib and not run.usage.local)


def with_cautions(decision: Decision, runs: Sequence[Run]) -> Decision:
    """What a person must see to, where the stack doesn't start the job."""
    last = runs[-1]
    conf, reasons = decision.conf, decision.reasons
    if lacks_memory_peaks(last):
        conf = METRICS | conf
        reasons = [*reasons, "The last log has no memory peaks, so the settings switch executor metrics on."]
    if (
        decision.size.heap_mib < last.size.heap_mib
        and (days := (last.started_at - runs[0].started_at).days + 1) < 35
    ):
        span = f"{days} day{'s' * (days != 1)}"
        reasons = [*reasons, f"The logs cover {span}, so check that no heavier run comes at another time."]
    return replace(decision, conf=conf, reasons=reasons)


def saving_on(run: Run, advice: Decision, policy: Policy) -> float:
    """What the next size would have saved on a run that was not given it."""
    advised = replace(run, decision=replace(advice, applied=False), sized=False, shadow_saving=None)
    return against_request(advised, [], policy).shadow_saving or 0
