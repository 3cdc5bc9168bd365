"""The guards that hold for every strategy. Each gives the limits it sets, if any."""

import math
from collections.abc import Iterator
from statistics import fmean

from msgspec.structs import asdict

from rightsizer.sizing.case import Case, used
from rightsizer.sizing.limits import Limit, exactly, largest, no_less_than
from rightsizer.sizing.model import Run, Size
from rightsizer.sizing.pace import SIGNIFICANT, Measured, Pace
from rightsizer.sizing.size import describe, keys_of, spelled

FAR = 2
"""Input this many times the most that was seen is outside the evidence."""
SPARE_DISK_MIB = 5 * 1024
"""What any node is taken to have free for an executor."""


def cold_start(case: Case) -> Limit | None:
    """Why the request is to run as written, if it is."""
    have, need = len(case.evidence), case.policy.min_runs
    newest = case.history[-1].usage if case.history else None
    if newest and newest.local:
        return Limit("local mode", "The job ran in local mode, where there are no executors to size.")
    if have >= need:
        return None
    progress = f"{have} of the {need} successful runs needed before any shrink"
    if case.latest and case.latest.doubt:
        progress += f"; the last run {case.latest.doubt}, and does not count"
    if any(not case.is_current(run) and not run.occasion.backfill for run in case.history):
        return Limit("edited request", f"The request was edited, so its size has {progress}.")
    if len(case.same_job) < len(case.same_request):
        return Limit("changed code", f"The code or its settings changed, so the job has {progress}.")
    return Limit("min_runs", f"The job has {progress}.")


def occasion(case: Case) -> Iterator[Limit]:
    good = case.last_good
    if case.occasion.retry:
        reason = "A retry gets at least the request and the last size that succeeded."
        yield no_less_than(largest([good, case.asked]), "retry", reason)
    elif case.occasion.backfill:
        yield no_less_than(
            good, "backfill", f"A backfill tries no size below {describe(good)}, which succeeded."
        )
    elif case.occasion.probe_in_flight:
        reason = (
            f"Another run is trying a new size, so this one gets at least {describe(good)}, which succeeded."
        )
        yield no_less_than(good, "probe in flight", reason)


def fresh_evidence(case: Case) -> Iterator[Limit]:
    """No step follows a run that says nothing, or the first run of a new plan."""
    latest, evidence = case.latest, case.evidence
    if latest and latest is not evidence[-1]:
        size = latest.size if latest.failure in (None, "executor_lost", "capacity") else case.last_good
        reason = f"The last run {latest.doubt or 'had almost no input'}, so it justifies no shrink."
        yield no_less_than(largest([size, latest.size]), "no evidence", reason)
        return
    *earlier, shape = [used(run).shape for run in evidence]
    if shape not in earlier and len(earlier) >= 2 and earlier[-1] == earlier[-2]:
        reason = (
            "The last run had a new plan or new settings, so the next one must confirm it before a shrink."
        )
        yield no_less_than(evidence[-1].size, "new plan", reason)


def familiar_input(case: Case) -> Iterator[Limit]:
    growth = min(case.workload.growth(run) for run in case.evidence)
    if growth > FAR:
        reason = f"The input is {growth:.1f}× the most that has run, so the job gets at least its request."
        yield no_less_than(case.asked, "unseen input", reason)


def slow_sizes(case: Case, pace: Pace) -> Iterator[Limit]:
    """A size that proved too slow is a floor. One that may be is run again before the next step."""
    measured = pace.measured()
    excess = {size: _excess(case, result) for size, result in measured.items()}
    slow = {
        size
        for size, result in measured.items()
        if excess[size] > (SIGNIFICANT + 1 / len(result.runs)) * result.error
        and (len(result.runs) > 1 or _explained(case, pace, size))
    }
    for size, result in measured.items():
        found = f"{describe(size)} ran {math.expm1(result.slowdown):.0%} slower than the request"
        if size in slow:
            good = [other for other in measured if other not in slow] + [case.asked]
            yield Limit(
                "slow size", f"{found}, more than the policy allows.", _step_back(case, pace, size, good)
            )
        elif excess[size] > result.error and len(result.runs) < 3 and result.runs[-1] is case.latest:
            yield no_less_than(size, "slow size", f"{found}. That may be noise, so no step is taken yet.")


def disk(case: Case) -> Iterator[Limit]:
    total = max(used(run).disk_mib * case.workload.growth(run) for run in case.similar[-8:])
    proven = max(used(run).disk_mib / used(run).executors for run in case.evidence)
    room = 0.9 * case.policy.disk if case.policy.disk else max(1.25 * proven, SPARE_DISK_MIB)
    executors = math.ceil(total / room)
    if executors > 1:
        reason = f"Shuffle and spill take {total / 1024:,.1f} GiB of disk, and an executor may hold "
        reason += f"{room / 1024:,.1f} GiB."
        yield Limit(
            "disk",
            reason,
            {"executors": executors if case.policy.disk else min(executors, case.asked.executors)},
        )


def left_alone(case: Case) -> Iterator[Limit]:
    """What something else decides."""
    asked = asdict(case.asked)
    if any(run.usage and run.usage.jdbc for run in case.history[-10:]):
        reason = "The job uses JDBC, so it gets no more tasks at once than it asked for."
        yield Limit("jdbc", reason, at_most={key: asked[key] for key in ("executors", "cores")})
    scaling = {
        key.rpartition("/")[2]: value.lower() for key, value in case.request.properties.items() if "/" in key
    }
    if scaling.get("dynamic.sizing") == "true" and scaling.get("dynamic.sizing.mode") != "off":
        reason = "EMR's vertical autoscaling is on, so executor pods are left to it unless its mode is Off."
        yield exactly(
            {key: asked[key] for key in ("cores", "heap_mib", "overhead_mib")}, "vertical autoscaling", reason
        )
    overridden = {field: getattr(run.size, field) for run in case.same_job for field in run.overridden}
    for field, value in overridden.items():
        shown = spelled(value) if field.endswith("_mib") else value
        reason = f"The job sets {keys_of(case.request)[field]} to {shown} itself, so it is left alone."
        yield exactly({field: value}, "set in code", reason)


def _excess(case: Case, result: Measured) -> float:
    """How far the runs passed what the policy allows, in log duration."""
    if deadline := case.policy.deadline:
        return fmean(math.log(_elapsed(run) / deadline) for run in result.runs[-10:])
    return result.slowdown - math.log1p(case.policy.max_slowdown)


def _elapsed(run: Run) -> float:
    return (run.duration_s or 0) + run.startup_s


def _explained(case: Case, pace: Pace, size: Size) -> bool:
    """Something other than the clock says that the size is slower."""
    return _short_of_heap(pace, size) or size.executors * size.cores < case.asked.executors * case.asked.cores


def _short_of_heap(pace: Pace, size: Size) -> bool:
    return pace.drag(size) > 1.05


def _step_back(case: Case, pace: Pace, size: Size, good: list[Size]) -> dict[str, int]:
    """The slow size, with the likeliest culprit back at the next value that was fast enough."""
    floor = {
        field: min(getattr(size, field), getattr(case.asked, field))
        for field in ("executors", "cores", "heap_mib")
    }
    suspects = (
        ["heap_mib", "cores", "executors"]
        if _short_of_heap(pace, size)
        else ["cores", "executors", "heap_mib"]
    )
    for field in suspects:
        if floor[field] < getattr(case.asked, field):
            return floor | {
                field: min(value for other in good if (value := getattr(other, field)) > floor[field])
            }
    return floor
