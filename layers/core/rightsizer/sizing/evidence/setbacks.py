"""What went wrong in a run, and how far its size is to blame."""

from collections.abc import Sequence
from statistics import median

from msgspec.structs import replace

from rightsizer.sizing.constants import CLOSE_MARGIN, MORE_WORK, PEER_RUNS
from rightsizer.sizing.evidence.figures import figure_of
from rightsizer.sizing.evidence.input_size import logged_input
from rightsizer.sizing.records import Peak, Run
from rightsizer.spark.causes import CAUSES, MEMORY_FAILURES, Cause
from rightsizer.spark.dimensions import DIMENSIONS
from rightsizer.spark.size import size_of

ON_ANY_SIZE = {cause for cause, row in CAUSES.items() if row.fault == "cluster"} - {"executor_lost"}
"""A pod that is too small can be evicted or drop its connections, which reads as a lost executor."""


def shortages(run: Run) -> list[Cause]:
    """What the run lacked. Where nodes were lost, a bare kill counts only if it ended the run."""
    disturbed = any(CAUSES[cause].fault == "cluster" for cause in run.trouble) and not run.rescued
    vague = {"sigkill", "gc_stall"} - {run.failure} if disturbed else set()
    causes = [cause for cause in run.trouble if CAUSES[cause].relieved_by and cause not in vague]
    return ["driver_oom"] if run.usage and run.usage.local and MEMORY_FAILURES & set(causes) else causes


def lowered(run: Run) -> list[str]:
    """The fields in which Rightsizer gave the run less than its request."""
    asked = size_of(run.request) if run.sized else run.size
    # Fewer cores on a pod that has grown are a remedy, and no cut.
    if run.size.heap_mib + run.size.overhead_mib > asked.heap_mib + asked.overhead_mib:
        asked = replace(asked, cores=1)
    return [field for field in DIMENSIONS if getattr(run.size, field) < getattr(asked, field)]


def setback_of(run: Run) -> str | None:
    """As in "the run <setback>"."""
    lacked = [f"{CAUSES[cause].symptom} ({cause})" for cause in shortages(run)]
    if run.rescued:
        return " and ".join([*lacked[:1], "was rescued"])
    if lacked:
        return lacked[0]
    if run.outcome != "succeeded":
        return f"failed ({run.failure})" if run.failure else "was cancelled or timed out"
    if run.late:
        return f"ran {run.slowdown:.0%} slower than the request"
    return "took far longer than its input explains" if run.slowed else None


def shortage_in(run: Run, earlier: Sequence[Run]) -> Peak | None:
    """Only a shortage on all of the request grows a job past it."""
    fields = {field for cause in shortages(run) for field in CAUSES[cause].relieved_by}
    if not fields:
        return None
    # Heap and overhead share a pod, so a cut in either can show as a lack of the other.
    pods = {_part(field) for field in fields}
    cut = [field for field in lowered(run) if _part(field) in pods]
    if not cut:
        return Peak(of="shortage", enough={field: 2 * getattr(run.size, field) for field in sorted(fields)})
    return explained(Peak(of="shortage", enough=_last_good(run, cut, earlier)), run, run)


def suspicion_of(run: Run, earlier: Sequence[Run]) -> Peak | None:
    """Memory is the likelier culprit, and the next runs test the count. A heavy night has no such test."""
    unexplained = run.outcome != "succeeded" or (run.slowed and not run.usage)
    cut = lowered(run) if unexplained and not shortages(run) else []
    if not cut or run.failure in ON_ANY_SIZE:
        return None
    peers = [other for other in earlier if not other.uncertainty][-PEER_RUNS:]
    heavy = median([weight_over(run, other) for other in peers] or [1]) > MORE_WORK
    if not heavy:
        cut = [field for field in cut if DIMENSIONS[field].shortage_costs == "the run"] or cut
    return Peak(of="suspect", enough=_last_good(run, cut, earlier), heavy=heavy)


def weight_over(run: Run, other: Run) -> float:
    """How many times more it read, worked or lasted. That shows even if it was stopped, or left no log."""
    amounts = (
        (logged_input(each), figure_of(each, "work"), (each.duration_s or 0) + each.startup_s)
        for each in (run, other)
    )
    return max((own / theirs for own, theirs in zip(*amounts, strict=True) if theirs), default=1)


def fits(run: Run, small: Run) -> bool | None:
    """Whether the run's peaks would have fitted the executors of `small`. None if they weren't measured."""
    heap, outside = figure_of(run, "heap"), figure_of(run, "outside_heap")
    pod = small.size.heap_mib + small.size.overhead_mib
    return heap <= small.size.heap_mib and heap + outside <= pod if heap else None


def explained(shortage: Peak, short: Run, witness: Run) -> Peak:
    """Once a run has shown the need that `short` could not hold, that measure replaces the guess."""
    if witness.outcome != "succeeded" or fits(witness, short) is not False or not lowered(short):
        return shortage
    enough = {
        field: min(value, round(CLOSE_MARGIN * getattr(short.size, field)))
        if _part(field) == _part("heap_mib")
        else value
        for field, value in shortage.enough.items()
    }
    return replace(shortage, enough=enough)


def _part(field: str) -> tuple[str, str]:
    return DIMENSIONS[field].role, DIMENSIONS[field].unit


def _last_good(run: Run, fields: list[str], earlier: Sequence[Run]) -> dict[str, int]:
    """An untried step goes back one step. Where a proven size fails, the need may be anything."""
    clean = [other.size for other in earlier if not other.uncertainty and not other.late]
    asked = size_of(run.request)
    proven = any(all(getattr(size, field) <= getattr(run.size, field) for field in fields) for size in clean)
    back = clean[-1] if clean and not proven else asked
    return {
        field: max(getattr(run.size, field), min(getattr(back, field), getattr(asked, field)))
        for field in fields
    }
