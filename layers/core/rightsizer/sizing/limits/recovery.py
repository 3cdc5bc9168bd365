"""What follows a setback: the request for the next run, and a floor for later ones."""

import math
from collections.abc import Iterator
from datetime import timedelta
from functools import partial

from msgspec.structs import asdict, replace

from rightsizer.sizing.constants import ALIKE, BLAME, RECENT_RUNS, SUSPECT_RUNS
from rightsizer.sizing.evidence.evidence import Evidence
from rightsizer.sizing.evidence.setbacks import fits, lowered, setback_of, shortage_in
from rightsizer.sizing.limits.limit import Kind, Limit, Strength
from rightsizer.sizing.records import Peak, Run, RunContext
from rightsizer.spark.dimensions import DIMENSIONS, Size
from rightsizer.spark.properties import UNBOUNDED, spelled
from rightsizer.spark.size import describe, size_of

_EXECUTOR_MEMORY = {row.field for row in DIMENSIONS.values() if (row.role, row.unit) == ("executor", "MiB")}
_recovery = partial(Limit, "recovery", strength=Strength.RECOVERY, kind=Kind.REMEDY)


def safe_harbour(evidence: Evidence) -> Iterator[Limit]:
    """Whatever went wrong below the request, the first run to start after it gets the request."""
    for run in evidence.same_request:
        ended = run.started_at + timedelta(seconds=run.duration_s or 0)
        followed = evidence.latest and run is not evidence.latest and evidence.latest.started_at >= ended
        if not (followed or run.context.backfill) and setback_of(run) and lowered(run):
            yield _recovery(f"{_what_happened(run)}, so this one gets its request.", asdict(evidence.asked))
        # Its other dates are likely to go the same way, for as long as the backfill lasts.
        recovering = (setback_of(run) and lowered(run)) or (
            run.decision and run.decision.bound_by == "recovery"
        )
        if evidence.context.backfill and run.context.backfill and recovering:
            reason = "An earlier date of the backfill went wrong on less, so this one gets its request."
            yield _recovery(reason, asdict(evidence.asked))


def floors(evidence: Evidence, most: Size) -> Iterator[Limit]:
    """`most` is the upper bound."""
    # A backfill teaches nothing, except to its own retry.
    tries = [run for run in evidence.same_request if run.context.backfill]
    tries = [run for run in tries if run.context.logical_date == evidence.context.logical_date]
    own = [(run, peak, True) for run in tries if (peak := shortage_in(run, []))]
    for run, peak, covering in [*evidence.peaks, *own]:
        if not peak.enough or not _holds(evidence, run, peak, covering):
            continue
        grows = evidence.is_current(run) and not set(peak.enough) & set(lowered(run))
        if grows and peak.enough.keys() <= _EXECUTOR_MEMORY:
            if _went_with_its_release(evidence, run):
                continue
            grows = covering or not _was_one_bad_night(evidence, run)
        if not grows and len(evidence.reliable) < evidence.policy.min_runs:
            continue  # nothing shrinks yet
        # After an edit, the user has chosen a size. The setback only limits how far that one shrinks.
        ceiling = dict.fromkeys(peak.enough, UNBOUNDED) if grows else asdict(evidence.asked)
        floor = {field: min(value, ceiling[field]) for field, value in peak.enough.items()}
        needs = " and ".join(DIMENSIONS[field].describe(value) for field, value in floor.items())
        so = "so it needs" if peak.of == "shortage" else "and the size may be why, so for now it keeps"
        yield _recovery(f"{_what_happened(run)}, {so} at least {needs}.", _with_overhead(evidence, floor))
        if grows:
            yield from _fewer_tasks(evidence, run, list(floor), most)


def _holds(evidence: Evidence, run: Run, peak: Peak, covering: bool) -> bool:
    if peak.of == "shortage":
        rescuable = peak.enough.keys() <= _EXECUTOR_MEMORY.intersection(lowered(run))
        return covering or evidence.heeds_every_peak or not rescuable
    later = [other for other in evidence.same_request if other.started_at > run.started_at]
    fails_anyway = run.failure and any(
        other.failure == run.failure and not set(peak.enough) & set(lowered(other))
        for other in later[: None if peak.times == 2 else SUSPECT_RUNS]
    )
    if (peak.times == 1 and not peak.heavy) or fails_anyway:
        return covering and len(later) < SUSPECT_RUNS
    return covering and evidence.age(run) < BLAME * (4 if peak.times > 2 else 1)


def _went_with_its_release(evidence: Evidence, short: Run) -> bool:
    """Its code was new, and has been replaced by code that would have fitted."""

    def on_code_of(context: RunContext) -> list[Run]:
        code = context.traits.get("code")
        return [run for run in evidence.reliable if run.context.traits.get("code") == code]

    own, todays = on_code_of(short.context), on_code_of(evidence.context)
    was_new = all(run.started_at > short.started_at for run in own)
    replaced = short.context.traits.get("code") not in (None, evidence.context.traits.get("code"))
    fitting = bool(todays) and all(fits(run, short) for run in todays)
    return was_new and replaced and fitting and "code" not in evidence.ids


def _was_one_bad_night(evidence: Evidence, short: Run) -> bool:
    """Many runs since have needed under half of what it had, and no other has run short."""
    since = [run for run in evidence.reliable if run.started_at > short.started_at]
    half = replace(short, size=replace(short.size, heap_mib=short.size.heap_mib // 2))
    alone = sum(peak.of == "shortage" for _, peak, _ in evidence.peaks) == 1
    return alone and len(since) >= RECENT_RUNS and all(fits(run, half) for run in since)


def _what_happened(run: Run) -> str:
    return f"The run of {run.started_at:%Y-%m-%d %H:%M} on {describe(run.size)} {setback_of(run)}"


def _fewer_tasks(evidence: Evidence, run: Run, fields: list[str], most: Size) -> Iterator[Limit]:
    """Where the pod can't grow, half as many tasks share it."""
    at_bound = all(getattr(run.size, field) * ALIKE > getattr(most, field) for field in fields)
    if set(fields) <= _EXECUTOR_MEMORY and at_bound and run.size.cores > 1 and evidence.cores_are_free:
        cores = run.size.cores // 2
        executors = min(UNBOUNDED, math.ceil(run.size.executors * run.size.cores / cores))
        reason = f"Memory is at its bound, so each executor's cores go from {run.size.cores} to {cores}."
        yield _recovery(reason, {"executors": executors}, {"cores": cores})


def _with_overhead(evidence: Evidence, floor: dict[str, int]) -> dict[str, int]:
    """A heap above the request's brings the overhead that Spark would give it."""
    if (heap := floor.get("heap_mib", 0)) <= evidence.asked.heap_mib:
        return floor
    properties = evidence.request.properties | {"spark.executor.memory": spelled(heap)}
    overhead = size_of(replace(evidence.request, properties=properties)).overhead_mib
    overhead = min(
        overhead, evidence.asked.overhead_mib * heap // evidence.asked.heap_mib
    )  # less its rounding
    return floor | {"overhead_mib": max(floor.get("overhead_mib", 0), overhead)}
