"""Assess: who is to blame for how a run ended, and which size later runs should keep because of it.

A run is assessed once, when it is recorded. Only a later run on the request can revise that.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from rightsizer.sizing.control_floor import floor_after_control
from rightsizer.sizing.records import Assessment, Blame, Run
from rightsizer.spark.causes import CAUSES, MEMORY_FAILURES, Cause
from rightsizer.spark.dimensions import DIMENSIONS, MEMORY
from rightsizer.spark.size import within

OVERRUN = 1.25
"""Times the top of the predicted interval. One run in ten lands just outside it."""
GROWTH = 2
"""After a shortage on all of the request. The log doesn't say how much was missing."""
HEAP = DIMENSIONS["heap_mib"].spark_property
GROWTH_FAILED = ("growth_no_room", "growth_failed")
SPOT_FAILED = ("spot_failed", "failed_on_spot")
"""`spot/outcome.py` gives these."""


def assess(run: Run, earlier: Sequence[Run]) -> Assessment:
    blame, reason = _blame(run, earlier)
    floor = _floor(run, reason, earlier) or floor_after_control(run, earlier)
    return Assessment(blame=blame, reason=reason, floor=floor)


def revised_by(later: Run, history: Sequence[Run]) -> list[Run]:
    """The earlier failures on a smaller size that `later` settles, by having run on their request."""
    revised = []
    for run in history if not is_shrunk(later) else ():
        known = run.assessment
        if not (known and known.floor and lowered(run)) or run.outcome == "succeeded":
            continue
        if run.asked != later.asked or run.started_at >= later.started_at:
            continue
        same_code = run.context.traits.get("code") == later.context.traits.get("code")
        # Once the size has been shown to be at fault, a like error in other code is another bug.
        if ends_alike(run, later) and (same_code or known.reason != "passes_on_request"):
            blame: Blame = "unclear" if CAUSES[run.failure or "unknown"].fault == "unclear" else "job"
            blame = "cluster" if known.blame == "cluster" else blame
            settled = Assessment(blame=blame, reason="fails_on_request", settled_by=later.id)
            revised.append(replace(run, assessment=settled, saving=0))
        elif later.outcome == "succeeded" and not known.settled_by:
            # New code may have fixed a bug, so its success does not show that the size was at fault.
            proves = known.blame == "unclear" and run.context.traits == later.context.traits
            settled = replace(known, blame="sizing", reason="passes_on_request") if proves else known
            revised.append(replace(run, assessment=replace(settled, settled_by=later.id)))
    return revised


def shortages(run: Run) -> list[Cause]:
    """What the run lacked. Where nodes were lost, a bare kill counts only if it ended the run."""
    vague = {"sigkill", "gc_stall"} - {run.failure} if _lost_pods(run) and not run.rescued else set()
    causes = [cause for cause in run.trouble if CAUSES[cause].relieved_by and cause not in vague]
    return ["driver_oom"] if run.usage and run.usage.local and MEMORY_FAILURES & set(causes) else causes


def lowered(run: Run) -> list[str]:
    """The fields in which Rightsizer gave the run less than its request."""
    cut = [field for field in DIMENSIONS if getattr(run.size, field) < getattr(run.asked, field)]
    # With more executors, fewer cores on each are a remedy for a lack of memory, and no cut.
    return [field for field in cut if field not in ("cores", "cpu_millicores") or not is_grown(run)]


def is_shrunk(run: Run) -> bool:
    return bool(lowered(run) or run.released_executor_s)


def is_grown(run: Run) -> bool:
    """It asked the cluster for more executors or larger pods than its request does."""
    return any(
        sum(getattr(run.size, field) - getattr(run.asked, field) for field in fields) > 0
        for fields in (("executors",), *MEMORY.values())
    )


def growth_after(run: Run) -> list[str]:
    """The fields in which the run showed that its request is too small."""
    floor = run.assessment.floor if run.assessment else {}
    return [field for field, value in floor.items() if value > getattr(run.asked, field)]


def went_wrong(run: Run) -> bool:
    return bool(run.outcome != "succeeded" or run.rescued or run.late or run.slowed or shortages(run))


def overran(run: Run) -> bool:
    predicted = run.decision and run.decision.prediction
    return bool(predicted and (run.duration_s or 0) > OVERRUN * predicted.high_s)


def _blame(run: Run, earlier: Sequence[Run]) -> tuple[Blame, str]:
    ended_well, lacked = run.outcome == "succeeded", shortages(run)
    no_room = run.failure == "capacity" or (run.waited and not lacked and (overran(run) or not ended_well))
    if is_grown(run) and (no_room or run.growth_refused):
        return "sizing", "growth_no_room"
    if run.failure == "capacity" or (no_room and not run.failure):
        return "cluster", "cluster"
    if not ended_well and not (run.failure and CAUSES[run.failure].fault == "size"):
        return _without_named_shortage(run, earlier)
    if run.failure == "gc_stall" or (run.failure == "sigkill" and _lost_pods(run)):
        return "unclear", "node_or_memory"
    if any(_cut_for(run, cause) for cause in lacked):
        if _held_below_request(run):
            return "sizing", "held_by_limit"
        after_rescue = run.rescued and not ended_well and run.larger_pods_came
        return ("unclear", "failed_after_rescue") if after_rescue else ("sizing", "lacked_what_was_cut")
    if lacked or not ended_well:
        crowded = "executors" in lowered(run) and any(
            _pod_of(cause) == MEMORY["executor"] for cause in lacked
        )
        return ("unclear", "fewer_shared_the_data") if crowded else ("job", "request_too_small")
    return ("sizing", "late") if run.late else ("healthy", "healthy" if run.usage else "no_log")


def _without_named_shortage(run: Run, earlier: Sequence[Run]) -> tuple[Blame, str]:
    """A size that is too small can fail in any words, so the words decide only for a size that has worked."""
    fault = CAUSES[run.failure or "unknown"].fault
    good = {other.size for other in earlier if other.succeeded_unaided}
    proven = any(within(size, run.size) for size in good)
    if fault == "cluster" and run.failure != "executor_lost":
        return "cluster", "cluster"
    if run.failure and is_grown(run) and run.size not in good:
        return "unclear", "growth_failed"
    blamed = (other for other in earlier if other.assessment and other.assessment.blame == "sizing")
    if is_shrunk(run) and any(ends_alike(run, other) for other in blamed):
        return "sizing", "fails_only_on_less"
    if fault == "cluster":
        # A pod that is too small can be evicted or drop its connections, which reads as a lost executor.
        again = any(ends_alike(run, other) and is_shrunk(other) for other in earlier)
        return "cluster", "lost_or_too_small" if is_shrunk(run) and (again or not proven) else "cluster"
    if fault == "job" and (not is_shrunk(run) or (proven and not shortages(run))):
        return "job", "own_error"
    return "unclear", "on_less" if is_shrunk(run) else "on_request"


def _floor(run: Run, reason: str, earlier: Sequence[Run]) -> dict[str, int]:
    """The request where less went wrong, and twice the size where all of the request was too little."""
    cut, lacked = lowered(run), shortages(run)
    if reason in GROWTH_FAILED or reason == "cluster":
        return {}
    if to_blame := [field for field in cut if any(field in _pod_of(cause) for cause in lacked)]:
        # A rescued run's peaks usually show how much it needed, which is better than a guess.
        measured = run.rescued and run.outcome == "succeeded" and _peaks_explain(run)
        return {} if measured else {field: getattr(run.asked, field) for field in to_blame}
    # Until a log has shown it, a size that the request leaves unsaid may be any default of the cluster's.
    known = any(each.usage for each in (run, *earlier)) or HEAP in run.request.properties
    if lacked and known:
        fields = sorted({field for cause in lacked for field in CAUSES[cause].relieved_by})
        return {field: GROWTH * getattr(run.size, field) for field in fields}
    predicted = run.decision and run.decision.prediction
    stopped_early = predicted and not run.failure and (run.duration_s or 0) < predicted.low_s
    suspect = (run.outcome != "succeeded" and not stopped_early) or (run.slowed and not run.usage)
    return {field: getattr(run.asked, field) for field in cut if suspect}


def _held_below_request(run: Run) -> bool:
    """Not even the net could give it the request's heap."""
    most = run.decision.fallback.size if run.decision and run.decision.fallback else run.asked
    return any(getattr(most, heap) < getattr(run.asked, heap) for heap, _ in MEMORY.values())


def _peaks_explain(run: Run) -> bool:
    heap, outside = (run.usage.peak_heap_mib or 0, run.usage.outside_heap_mib or 0) if run.usage else (0, 0)
    return heap > run.size.heap_mib or heap + outside > run.size.heap_mib + run.size.overhead_mib


def _pod_of(cause: Cause) -> tuple[str, ...]:
    """Heap and overhead share a pod, so a cut in either can show as a lack of the other."""
    fields = CAUSES[cause].relieved_by
    return next((pod for pod in MEMORY.values() if set(pod) & set(fields)), fields)


def _cut_for(run: Run, cause: Cause) -> bool:
    handed_back = ["executors"] if run.released_executor_s else []
    return bool(set(_pod_of(cause)) & {*lowered(run), *handed_back})


def _lost_pods(run: Run) -> bool:
    return any(CAUSES[cause].fault == "cluster" for cause in run.trouble)


def ends_alike(run: Run, other: Run) -> bool:
    return (other.outcome, other.failure, other.error_class) == (run.outcome, run.failure, run.error_class)
