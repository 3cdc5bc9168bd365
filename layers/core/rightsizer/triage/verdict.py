"""Was it us? Whether a run's trouble lies with Rightsizer's size, the job or the cluster."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from rightsizer.safety_net.records import Net
from rightsizer.sizing.evidence.setbacks import ON_ANY_SIZE, lowered, shortages
from rightsizer.sizing.records import Run
from rightsizer.spark.causes import CAUSES, Cause
from rightsizer.spark.dimensions import DIMENSIONS
from rightsizer.spark.size import size_of, within

Name = Literal["healthy", "sizing", "job", "cluster", "unclear"]
MEANINGS: dict[Name, str] = {
    "healthy": "nothing went wrong",
    "sizing": "Rightsizer's change is to blame",
    "job": "the job itself, or its own request, is to blame",
    "cluster": "the cluster is to blame",
    "unclear": "the evidence doesn't say what is to blame",
}
_OVERRUN = 1.25
"""One run in ten or so lands just outside its predicted interval."""


class Verdict(NamedTuple):
    name: Name
    reasons: list[str]


def verdict_on(run: Run, history: Sequence[Run], net: Net) -> Verdict:
    """`history` is oldest first. Its later runs count too, so a retry can settle what was unclear."""
    others = [other for other in history if other.id != run.id and _same_request(run, other)]
    name, why = _judged(run, others, net)
    return Verdict(name, [*_what_happened(run), why])


def is_shrunk(run: Run) -> bool:
    return bool(lowered(run) or run.released_executor_s)


def overran(run: Run) -> bool:
    predicted = run.decision and run.decision.prediction
    return bool(predicted and (run.duration_s or 0) > _OVERRUN * predicted.high_s)


def _what_happened(run: Run) -> list[str]:
    if run.outcome == "failed":
        said = [f"It failed: {CAUSES[run.failure or 'unknown'].description}."]
    elif run.outcome == "succeeded" and run.rescued:
        said = ["It ran short of memory, was rescued by the safety net, and succeeded."]
    else:
        said = ["It succeeded." if run.outcome == "succeeded" else "It was cancelled, or its end is unknown."]
    said += [f"On the way, {CAUSES[cause].description}." for cause in run.trouble if cause != run.failure]
    if run.late:
        said.append(f"It ran {run.slowdown:.0%} slower than it would have on its request.")
    if run.waited:
        said.append("Its executors came late, or not at all.")
    return said


def _judged(run: Run, others: list[Run], net: Net) -> tuple[Name, str]:
    if net.fault == "submit":
        return "unclear", "It carried the safety net's plugin, and spark-submit failed before the job began."
    if net.fault:
        return "sizing", "The error names the safety net's plugin, which Rightsizer added."
    if run.outcome == "failed":
        return _of_failure(run, run.failure or "unknown", others, net)
    if lacked := shortages(run):
        return _of_shortage(run, next((cause for cause in lacked if _cut_for(run, cause)), lacked[0]))
    if run.late:
        return "sizing", "That is more than its policy allows, and it had less than its request."
    if run.waited and (overran(run) or run.outcome != "succeeded"):
        return _of_cluster(run, "capacity")
    if run.outcome == "succeeded":
        return "healthy", "It lacked nothing." if run.usage else "It left no log, so no more is known."
    return _by_comparison(run, others)


def _of_failure(run: Run, cause: Cause, others: list[Run], net: Net) -> tuple[Name, str]:
    row = CAUSES[cause]
    if row.fault == "size":
        if _cut_for(run, cause) and (again := _fails_on_request(run, others)):
            return "job", f"Run {again.id} had all of its request, and failed the same way."
        if cause == "gc_stall" or (cause == "sigkill" and _lost_pods(run)):
            return _by_comparison(run, others, "A lost node reads the same as a lack of memory. ")
        if run.rescued and net.state == "ready" and _cut_for(run, cause):
            return (
                "unclear",
                "The net gave its request's memory back, and that may be too little too.",
            )
        return _of_shortage(run, cause)
    if any(_cut_for(run, lacked) for lacked in shortages(run)) and not run.rescued:
        return _by_comparison(run, others, "It had also run short on the smaller size, which may be why. ")
    if cause in ON_ANY_SIZE or (row.fault == "cluster" and not _only_fails_shrunk(run, others)):
        return _of_cluster(run, cause)
    if row.fault == "job" and not _only_fails_shrunk(run, others):
        return "job", "The error is the job's own, and names nothing that Rightsizer sizes."
    return _by_comparison(run, others)


def _of_shortage(run: Run, cause: Cause) -> tuple[Name, str]:
    if _cut_for(run, cause):
        return "sizing", "What it lacked is what Rightsizer had cut below its request."
    if CAUSES[cause].relieved_by and _part_of(cause) == {"executor"} and "executors" in lowered(run):
        return "unclear", "Each executor had its request's memory, but there were fewer to share the data."
    return "job", "Rightsizer had taken away none of what it lacked, so its request is too small."


def _of_cluster(run: Run, cause: Cause) -> tuple[Name, str]:
    if cause == "capacity" and run.sized and not within(run.size, size_of(run.request)):
        return "unclear", "Rightsizer asked for more than the request does, which may be what found no room."
    return "cluster", "The cluster took its pods away or never gave them, as it would have on any size."


def _by_comparison(run: Run, others: list[Run], uncertainty: str = "") -> tuple[Name, str]:
    """Where the error doesn't say, runs of the same request may."""
    if not is_shrunk(run):
        return "unclear", uncertainty + "It had all of its request, so Rightsizer's size is not the cause."
    if _only_fails_shrunk(run, others):
        return (
            "sizing",
            "It has ended so twice on less than its request, and succeeded on the request.",
        )
    if again := _fails_on_request(run, others):
        return (
            "unclear",
            f"Run {again.id} ended the same way on its request, so the size is not the cause.",
        )
    return "unclear", uncertainty + "It had less than its request. A run on the request will tell more."


def _cut_for(run: Run, cause: Cause) -> bool:
    """Heap and overhead share a pod, and a pod's tasks share its memory."""
    fields, cut = CAUSES[cause].relieved_by, lowered(run)
    if "executors" in fields:
        return "executors" in cut or bool(run.released_executor_s)
    crowded = run.sized and run.size.cores > size_of(run.request).cores
    roles = {DIMENSIONS[field].role for field in cut if DIMENSIONS[field].unit == "MiB"}
    return bool(_part_of(cause) & (roles | ({"executor"} if crowded else set())))


def _part_of(cause: Cause) -> set[str]:
    """Whose memory was short."""
    return {DIMENSIONS[field].role for field in CAUSES[cause].relieved_by if DIMENSIONS[field].unit == "MiB"}


def _lost_pods(run: Run) -> bool:
    return any(CAUSES[cause].fault == "cluster" for cause in run.trouble)


def _same_request(run: Run, other: Run) -> bool:
    return size_of(other.request) == size_of(run.request)


def _ends_alike(run: Run, other: Run) -> bool:
    return (other.outcome, other.failure) == (run.outcome, run.failure)


def _fails_on_request(run: Run, others: list[Run]) -> Run | None:
    """Only the next run to have its request counts, since later ones meet other data."""
    following = next((o for o in others if o.started_at > run.started_at and not is_shrunk(o)), None)
    return following if following and _ends_alike(run, following) else None


def _only_fails_shrunk(run: Run, others: list[Run]) -> bool:
    """Between two such ends, the job succeeded on its request, and never on so little."""
    alike = [other for other in others if _ends_alike(run, other)]
    if not (is_shrunk(run) and alike and all(map(is_shrunk, alike))):
        return False
    nearest = min(alike, key=lambda other: abs(other.started_at - run.started_at))
    first, last = sorted([run.started_at, nearest.started_at])
    good = [other for other in others if first < other.started_at < last and other.outcome == "succeeded"]
    return any(not is_shrunk(other) for other in good) and not any(
        within(other.size, size) for other in good for size in (run.size, nearest.size)
    )
