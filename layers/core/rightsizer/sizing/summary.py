"""A finished run to the record that sizing keeps of it."""

from collections.abc import Sequence
from datetime import UTC, datetime

from msgspec.structs import replace

from rightsizer.eventlog.profile import Outcome, RunProfile
from rightsizer.eventlog.released import released_executor_seconds
from rightsizer.sizing.assess import shortages
from rightsizer.sizing.conf import is_sized, requested
from rightsizer.sizing.evidence.history import requested_size
from rightsizer.sizing.evidence.usage import executor_seconds, executors_of, ready_after, usage_of
from rightsizer.sizing.limits.limit import largest
from rightsizer.sizing.models.saving import against_request
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.records import Decision, Run, RunContext
from rightsizer.spark.causes import Cause
from rightsizer.spark.dimensions import Size
from rightsizer.spark.prices import cost_of
from rightsizer.spark.properties import CARRIED, INSTANCES, spelled
from rightsizer.spark.size import Request, is_dynamic, keys_of, size_of

UNDATED = datetime(1970, 1, 1, tzinfo=UTC)
LONG_WAIT_S = 120
"""Longer than a node takes to start."""
_REPORTED_SIZE = {"heap_mib": "heapMiB", "overhead_mib": "overheadMiB", "cpu_millicores": "cpuMillicores"}


def summarise(
    profile: RunProfile | None,
    policy: Policy,
    history: Sequence[Run],
    *,
    id: str | None = None,
    request: Request | None = None,
    context: RunContext | None = None,
    decision: Decision | None = None,
    outcome: Outcome | None = None,
    failure: Cause | None = None,
    started_at: datetime | None = None,
    elapsed_s: float | None = None,
    spark_started: bool = True,
) -> Run:
    """`outcome` beats the log's. `failure` is the cause where the log names none."""
    log = profile or RunProfile(complete=False, outcome="unknown")
    started_at = started_at or log.started_at or UNDATED
    outcome = outcome or log.outcome
    applied = decision if decision and decision.applied else None
    sized = applied is not None if decision else is_sized(log.properties)
    # Advice that was pasted into a request changes its size, and the job's code had no part in that.
    pasted = CARRIED in log.properties
    request = request or _stated(log, requested(log.properties))
    if request.stated.size_hidden and log.properties:
        request = replace(request, properties=_stated(log, requested(log.properties)).properties)
    submitted = replace(request, properties=request.properties | (applied.conf if applied else {}))
    if log.properties:
        size = size_of(replace(_stated(log, log.properties), python=request.python))
    else:
        size = applied.size if applied else size_of(request)
    failure = _cause(log.failure, failure) if outcome == "failed" else None
    duration_s = log.duration_s if log.complete else elapsed_s or log.duration_s
    reports = {(str(report.what), report.fact("cause")) for report in log.reports}
    run = Run(
        id=id or "_".join(filter(None, (log.app_id, log.attempt))) or started_at.isoformat(),
        started_at=started_at,
        request=request,
        context=context or RunContext(logical_date=started_at),
        decision=decision,
        size=size,
        outcome=outcome,
        failure=failure,
        duration_s=duration_s,
        startup_s=max(0, round(elapsed_s - duration_s, 1)) if elapsed_s and duration_s else 0,
        released_executor_s=released_executor_seconds(log),
        sized=sized,
        overridden=_overridden(size, submitted) if applied or not (sized or pasted) else [],
        trouble=list(dict.fromkeys([*log.trouble, *([failure] if failure else [])])),
        uncertainty=_uncertainty(profile, outcome),
        waited=bool(log.stages) and _waited(log, 1 if is_dynamic(request) else size.executors),
        error_class=log.error_class if failure else None,
        requested=requested_size(request, history) if sized else None,
        rescued=any(what in ("rescued", "enlarged") for what, _ in reports),
        restored=any(what == "restored" for what, _ in reports),
        handed_over=any(what == "handed_over" and cause != "no_room" for what, cause in reports),
        rescue_given_up=bool(reports & {("off", "no_room"), ("gave_up", "no_room")}),
        growth_refused=("handed_over", "no_room") in reports,
        usage=usage_of(profile, size, request) if profile else None,
    )
    if not run.uncertainty and (lacked := shortages(run)):
        run = replace(run, uncertainty=f"met trouble ({', '.join(lacked)})")
    return against_request(
        replace(run, cost=run_cost(run, profile, policy) if spark_started else 0), history, policy
    )


def run_cost(run: Run, log: RunProfile | None, policy: Policy) -> float | None:
    """With no log, a fixed count was there throughout. A hidden size, or a dynamic count, is unknown."""
    if run.duration_s is None or not (run.size_known and (log or not is_dynamic(run.request))):
        return None
    if not log:
        return cost_of(run.size, run.request, policy, run.duration_s, run.duration_s * run.size.executors)
    held_s = executor_seconds(log)
    large_s = executor_seconds(replace(log, executors=[each for each in log.executors if each.enlarged]))
    given = run.decision and run.decision.fallback
    large = given.size if given else largest([run.size, run.asked])
    for report in log.reports if large_s else ():  # each says what new pods got
        facts = {field: report.fact(name) or "" for field, name in _REPORTED_SIZE.items()}
        if report.what != "gave_up":
            large = replace(large, **{field: int(text) for field, text in facts.items() if text.isdecimal()})
    own = cost_of(run.size, run.request, policy, run.duration_s + run.startup_s, held_s - large_s)
    return own + cost_of(replace(large, cores=run.size.cores), run.request, policy, 0, large_s)


def _stated(profile: RunProfile, properties: dict[str, str]) -> Request:
    """The properties, with what they left to the cluster's defaults filled in from the log."""
    # Spark gives Python its larger overhead on Kubernetes only.
    request = Request(
        properties=properties,
        python=profile.python and (profile.app_id or "").startswith("spark-"),
        stated=profile.stated,
    )
    if not is_dynamic(request) and properties.get(INSTANCES, "").strip() == "0":
        request = replace(request, properties={k: v for k, v in properties.items() if k != INSTANCES})
    keys, size = keys_of(request), size_of(request)
    defaults = {
        keys["executors"]: str(size.executors if is_dynamic(request) else max(1, profile.executors_peak)),
        keys["cores"]: str(max([1, *(executor.cores for executor in executors_of(profile))])),
        keys["heap_mib"]: spelled(size.heap_mib),
    }
    return replace(request, properties=defaults | request.properties)


def _cause(logged: Cause | None, reported: Cause | None) -> Cause:
    """The more telling of the two."""
    causes = [cause for cause in (logged, reported) if cause]
    return min(causes, key=lambda cause: (cause == "unknown", cause == "application"), default="unknown")


def _overridden(size: Size, submitted: Request) -> list[str]:
    expected = size_of(submitted)
    return [
        field
        for field, key in keys_of(submitted).items()
        if key in submitted.properties and getattr(size, field) != getattr(expected, field)
    ]


def _uncertainty(profile: RunProfile | None, outcome: Outcome) -> str | None:
    if outcome == "failed":
        return "failed"
    if profile is None:
        return "left no event log"
    if not profile.whole:
        return "has a cut or damaged log"
    if outcome != "succeeded":
        return "has no known outcome"
    if any(executor.resource_profile for executor in profile.executors):
        return "sized some executors in its own code"
    if not profile.duration_s or not (
        profile.peak_heap_bytes or any(stage.task_ms for stage in profile.stages)
    ):
        return "ran no tasks"
    return None


def _waited(profile: RunProfile, executors: int) -> bool:
    """Over a fifth of the executors never came, or came long after there was work for them."""
    ready_s = ready_after(profile, executors)
    if ready_s is None:
        return bool(executors_of(profile))
    wait_s = ready_s - min(stage.submitted_s for stage in profile.stages)
    return wait_s > max(LONG_WAIT_S, (profile.duration_s or 0) / 4)
