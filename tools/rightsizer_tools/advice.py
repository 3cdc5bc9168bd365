"""Advice for a person to paste, as `recommend` and the pages give it."""

from collections.abc import Sequence

from msgspec.structs import replace

from rightsizer.eventlog.job_key import DEFAULT_NAMES
from rightsizer.sizing.decide import decide
from rightsizer.sizing.from_logs import next_context
from rightsizer.sizing.models.saving import against_request
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.records import Decision, Run

METRICS = {
    "spark.eventLog.logStageExecutorMetrics": "true",
    "spark.executor.metrics.pollingInterval": "1s",
    "spark.executor.processTreeMetrics.enabled": "true",
}


def advice_from_logs(
    job: str, runs: Sequence[Run], policy: Policy, input_bytes: int | None = None
) -> Decision:
    context = next_context(runs, input_bytes)
    return with_cautions(decide(runs[-1].request, runs, policy, context, context.logical_date), job, runs)


def with_cautions(decision: Decision, job: str, runs: Sequence[Run]) -> Decision:
    """What a person must see to, where the stack doesn't start the job."""
    last = runs[-1]
    conf, reasons = decision.conf, decision.reasons
    if last.usage and last.usage.curve and not last.usage.peak_heap_mib and not last.usage.local:
        conf = METRICS | conf
        reasons = [*reasons, "The last log has no memory peaks, so the settings switch executor metrics on."]
    if (
        decision.size.heap_mib < last.size.heap_mib
        and (days := (last.started_at - runs[0].started_at).days + 1) < 35
    ):
        span = f"{days} day{'s' * (days != 1)}"
        reasons = [*reasons, f"The logs cover {span}, so check that no heavier run comes at another time."]
    if job.lower() in DEFAULT_NAMES and len(runs) > 1:
        reasons = [
            f"{job} is a default name, so these runs may be unrelated. Pass only one job's logs.",
            *reasons,
        ]
    return replace(decision, conf=conf, reasons=reasons)


def saving_on(run: Run, advice: Decision, policy: Policy) -> float:
    """What the next size would have saved on a run that was not given it."""
    advised = replace(run, decision=replace(advice, applied=False), sized=False, shadow_saving=None)
    return against_request(advised, [], policy).shadow_saving or 0
