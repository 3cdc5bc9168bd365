"""Sizes that failed, and the floors they leave."""

import math
from collections.abc import Iterator, Sequence

from msgspec.structs import asdict, replace

from rightsizer.eventlog.profile import Cause
from rightsizer.sizing.case import Case
from rightsizer.sizing.limits import Limit, no_less_than
from rightsizer.sizing.model import Run, Size
from rightsizer.sizing.size import UNBOUNDED, describe, describe_field, size_of, spelled, within
from rightsizer.sizing.workload import ALIKE

_GROWS: dict[Cause, tuple[str, tuple[str, ...]]] = {
    "heap_oom": ("ran out of heap", ("heap_mib",)),
    "gc_stall": ("stalled in garbage collection", ("heap_mib",)),
    "container_oom": ("passed its container's memory limit", ("overhead_mib",)),
    "sigkill": ("had an executor killed, most likely for memory", ("heap_mib", "overhead_mib")),
    "driver_oom": ("ran out of driver memory", ("driver_heap_mib", "driver_overhead_mib")),
    "disk_full": ("filled an executor's disk", ("executors",)),
}
MEMORY_FAILURES: frozenset[Cause] = frozenset(_GROWS) - {"disk_full"}
FORGIVEN_AFTER = 3
"""Clean runs on no more than the size that failed."""


def shortages(run: Run) -> list[Cause]:
    """What the run lacked. Where nodes were lost, only the cause of a failure counts."""
    disturbed = {"executor_lost", "capacity"} & set(run.trouble)
    causes = [cause for cause in run.trouble if cause in _GROWS and (not disturbed or cause == run.failure)]
    return ["driver_oom"] if run.usage and run.usage.local and MEMORY_FAILURES & set(causes) else causes


def blames_size(run: Run) -> bool:
    return bool(shortages(run)) or (
        run.failure in ("application", "unknown") and bool(run.decision and run.decision.probe)
    )


def floors(case: Case, runs: Sequence[Run], most: Size) -> Iterator[Limit]:
    """A floor for each run that lacked something on today's input or less. `most` is the upper bound."""
    for run in filter(lambda run: _bears_on_today(case, run), runs):
        for cause in shortages(run):
            text, fields = _GROWS[cause]
            at_least = {field: value for field in fields if (value := _floor(case, run, field))}
            if not at_least:
                continue
            needs = " and ".join(describe_field(field, value) for field, value in at_least.items())
            reason = f"The run of {run.started_at:%Y-%m-%d %H:%M} on {describe(run.size)} {text} ({cause})"
            yield Limit(
                "recovery",
                f"{reason}, so it needs at least {needs}.",
                _with_overhead(case, at_least),
            )
            if cause != "driver_oom" and case.is_current(run):
                yield from _fewer_tasks(case, run, fields, most)


def reverts(case: Case) -> Iterator[Limit]:
    """A new size that failed for no stated lack is given up, unless the old one then failed too."""
    runs = [run for run in case.recent(case.same_job) if not run.occasion.backfill]
    for index, run in enumerate(runs):
        good = [earlier.size for earlier in runs[:index] if earlier.outcome == "succeeded"]
        if run.failure not in ("application", "unknown") or not good or within(case.asked, run.size):
            continue
        after = runs[index + 1 : index + 2]
        if any(within(size, run.size) for size in good) or (after and after[0].failure == run.failure):
            continue
        lowered = {key: value for key, value in asdict(good[-1]).items() if value > getattr(run.size, key)}
        reason = (
            f"The first run on {describe(run.size)} failed ({run.failure}), "
            f"so it goes back to {describe(good[-1])}, which succeeded."
        )
        yield Limit("recovery", reason, lowered) if after else no_less_than(good[-1], "recovery", reason)


def was_step(case: Case, run: Run, field: str) -> bool:
    """The run had less than the request, and so little was still unproven.

    A size on the edge fails only now and then, so where the run recovered, one success was no proof.
    """
    earlier = [other for other in case.same_request if other.started_at < run.started_at and not other.doubt]
    value = getattr(run.size, field)
    successes = sum(getattr(other.size, field) <= value for other in earlier)
    proof = FORGIVEN_AFTER if run.outcome == "succeeded" else 1
    return bool(earlier) and value < getattr(case.asked, field) and successes < proof


def _bears_on_today(case: Case, run: Run) -> bool:
    if run.occasion.logical_date == case.occasion.logical_date:
        return True
    if run.occasion.backfill:
        return False
    if not case.workload.measured or case.workload.growth(run) >= 1 / ALIKE:
        return True
    # Less input is no proof that the size will do, until a run on no more than that size has succeeded.
    return not any(within(other.size, run.size) for other in case.history if not other.doubt)


def _floor(case: Case, run: Run, field: str) -> int | None:
    failed, asked = int(getattr(run.size, field)), int(getattr(case.asked, field))
    if failed == UNBOUNDED:
        return None
    amount = case.workload.amount(run) or 0
    clean = [
        other
        for other in case.history
        if not other.doubt and (case.workload.amount(other) or math.inf) * ALIKE >= amount
    ]
    later = [getattr(other.size, field) for other in clean if other.started_at > run.started_at]
    relieved = any(other.size.cores < run.size.cores for other in clean[-FORGIVEN_AFTER:])
    if sum(value <= failed for value in later) >= FORGIVEN_AFTER and not relieved:
        return None
    if not case.is_current(run):
        # The user has chosen a size since. The failure only limits how far that one shrinks.
        return min(2 * failed, asked)
    if was_step(case, run, field):
        # The step went too far, and the size before it is still good.
        earlier = [getattr(other.size, field) for other in clean if case.is_current(other)]
        if larger := [value for value in earlier if value > failed]:
            return int(min(larger))
    if run.outcome == "succeeded" or any(value > failed for value in later):
        return 2 * failed
    # The job's needs have changed by an unknown amount, so the next run gets plenty.
    return max(2 * failed, asked)


def _fewer_tasks(case: Case, run: Run, fields: Sequence[str], most: Size) -> Iterator[Limit]:
    """Where the pod can't grow, half as many tasks share it."""
    if "executors" in fields or run.size.cores < 2 or not case.cores_are_free:
        return
    if all(getattr(run.size, field) * ALIKE > getattr(most, field) for field in fields):
        cores = run.size.cores // 2
        executors = min(UNBOUNDED, math.ceil(run.size.executors * run.size.cores / cores))
        reason = f"Memory is at its bound, so each executor's cores go from {run.size.cores} to {cores}."
        yield Limit("recovery", reason, {"executors": executors}, {"cores": cores})


def _with_overhead(case: Case, at_least: dict[str, int]) -> dict[str, int]:
    """A heap above the request's brings the overhead that Spark would give it."""
    heap = at_least.get("heap_mib", 0)
    if heap <= case.asked.heap_mib:
        return at_least
    grown = replace(
        case.request, properties=case.request.properties | {"spark.executor.memory": spelled(heap)}
    )
    return at_least | {"overhead_mib": max(at_least.get("overhead_mib", 0), size_of(grown).overhead_mib)}
