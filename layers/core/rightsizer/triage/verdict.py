"""A run's assessment in words: what happened, whose fault it was, and the one next step."""

from collections.abc import Sequence
from typing import NamedTuple

from rightsizer.money import dollars
from rightsizer.safety_net.records import Net
from rightsizer.sizing.assess import SPOT_FAILED, growth_after
from rightsizer.sizing.evidence.history import assessed
from rightsizer.sizing.records import Blame, Run
from rightsizer.spark.causes import CAUSES
from rightsizer.spark.dimensions import DIMENSIONS

MEANINGS: dict[Blame, str] = {
    "healthy": "nothing went wrong",
    "sizing": "Rightsizer's change is to blame",
    "job": "the job itself, or its own request, is to blame",
    "cluster": "the cluster is to blame",
    "unclear": "the evidence doesn't say what is to blame",
}
_WHY = {
    "healthy": "It lacked nothing.",
    "no_log": "It left no log, so no more is known.",
    "late": "That is more than its policy allows, and it had less than its request.",
    "lacked_what_was_cut": "What it lacked is what Rightsizer had cut below its request.",
    "request_too_small": "Rightsizer had not cut what it lacked, so its request is too small.",
    "fewer_shared_the_data": "Each executor had its request's memory, but fewer of them shared the data.",
    "failed_after_rescue": "The net gave its request's memory back, and that may be too little too.",
    "node_or_memory": "A lost node reads the same as a lack of memory.",
    "cluster": "The cluster took its pods away or never gave them, as it would have on any size.",
    "lost_or_too_small": "Its executors were lost. That is mostly the nodes' doing, but a size that is too "
    "small can look the same, so this one is avoided for now.",
    "held_by_limit": "A pin, a bound or largest_pod holds it below the memory that it asks for.",
    "own_error": "The error is the job's own, and names nothing that Rightsizer sizes.",
    "on_request": "It had all of its request, so Rightsizer's size is not the cause.",
    "on_less": "It had less than its request. A run on the request will tell more.",
    "fails_on_request": "Run {later} ended the same way on the request, so the size is not the cause.",
    "passes_on_request": "It had less than its request, and run {later} then succeeded on the request.",
    "fails_only_on_less": "It has ended so before on less than its request, and never since on the request.",
    "growth_no_room": "Rightsizer asked for more than the request, and the cluster had no room for that.",
    "growth_failed": "Rightsizer asked for more than the request, and that size has never succeeded.",
    "spot_late": "Rightsizer had put its executors on Spot, which was taken away or had no room.",
    "spot_failed": "Rightsizer had put its executors on Spot, which was taken away or had no room.",
    "failed_on_spot": "Rightsizer had put its executors on Spot, which may be the cause.",
    "submit": "It carried the safety net's plugin, and spark-submit failed before the job began.",
    "plugin": "The error names the safety net's plugin, which Rightsizer added.",
}
_AFTER_FAILURE: dict[Blame, str] = {
    "sizing": "Retry it. A retry gets at least its request.",
    "unclear": "Retry it. A retry gets at least its request, so it also shows whether the size was to blame.",
    "job": "Find the error in the driver's log, and fix the job or its input.",
    "cluster": "Check that the cluster has healthy nodes with room, then retry it.",
}


class Verdict(NamedTuple):
    name: Blame
    reasons: list[str]
    next_step: str


def verdict_on(run: Run, history: Sequence[Run], net: Net) -> Verdict:
    """The history's copy of the run is the one that later runs have revised."""
    run = assessed(next((other for other in history if other.id == run.id), run), history)
    name, reason = run.assessed.blame, run.assessed.reason
    if net.fault:
        name, reason = ("unclear", "submit") if net.fault == "submit" else ("sizing", "plugin")
    why = _WHY[reason].format(later=run.assessed.settled_by)
    return Verdict(name, [*_what_happened(run), why], _next_step(run, name))


def _what_happened(run: Run) -> list[str]:
    if run.outcome == "failed":
        said = [f"It failed: {CAUSES[run.failure or 'unknown'].description}."]
    elif run.outcome == "succeeded" and run.rescued and run.larger_pods_came:
        said = ["It ran short of memory, was rescued by the safety net, and succeeded."]
    else:
        said = ["It succeeded." if run.outcome == "succeeded" else "It was cancelled, or its end is unknown."]
    said += [f"On the way, {CAUSES[cause].description}." for cause in run.trouble if cause != run.failure]
    if run.rescued and not run.larger_pods_came:
        said.append("The safety net asked for larger pods, and none came.")
    if run.late:
        said.append(f"It ran {run.slowdown:.0%} slower than it would have on its request.")
    if run.waited:
        said.append("Its executors came late, or not at all.")
    if (run.rescued or run.restored) and run.outcome == "succeeded" and run.saving:
        against = f"{dollars(abs(run.saving))} {'less' if run.saving > 0 else 'more'}"
        said.append(f"In all, the run cost {dollars(run.cost)}, an estimated {against} than its request.")
    return said


def _next_step(run: Run, name: Blame) -> str:
    if run.assessed.reason == "spot_late":
        return "Nothing. Runs on its cluster avoid Spot for a while. To keep a time, set its deadline."
    if run.assessed.reason in SPOT_FAILED:
        return "Retry it. A retry runs on its request's nodes, and the job stays off Spot."
    if run.assessed.reason == "held_by_limit":
        return "Raise or clear that limit. A retry would get no more memory."
    if keys := [DIMENSIONS[field].spark_property for field in growth_after(run)]:
        advice = f"Raise {' and '.join(keys)} in its request. Until then, Rightsizer may give it more."
        return advice if run.outcome == "succeeded" else f"Retry it. {advice}"
    if run.outcome == "succeeded":
        return "Nothing." if name in ("healthy", "cluster") else "Nothing. Its next size allows for this."
    return _AFTER_FAILURE[name]
