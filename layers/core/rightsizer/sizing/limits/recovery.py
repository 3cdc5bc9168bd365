"""What follows a run that went wrong: the request, a floor for later runs, growth, and growth taken back."""

import math
from collections.abc import Iterator
from datetime import datetime, timedelta

from msgspec.structs import asdict, replace

from rightsizer.sizing.assess import GROWTH_FAILED, lowered, went_wrong
from rightsizer.sizing.constants import ALIKE, FLOOR_KEPT, RECENT_RUNS
from rightsizer.sizing.evidence.evidence import Evidence
from rightsizer.sizing.evidence.observations import Figure, observations
from rightsizer.sizing.limits.limit import Limit, Strength
from rightsizer.sizing.reasons import because
from rightsizer.sizing.records import Run
from rightsizer.spark.dimensions import MEMORY, Size
from rightsizer.spark.properties import UNBOUNDED, spelled
from rightsizer.spark.size import cores_are_free, size_of

_SHOWN_BY: dict[str, Figure] = {
    "heap_mib": "heap",
    "overhead_mib": "outside_heap",
    "driver_heap_mib": "driver_heap",
}


def back_to_request(evidence: Evidence) -> Iterator[Limit]:
    """Whatever went wrong below the request, the first run to start after it gets the request."""
    latest, asked = evidence.latest, asdict(evidence.asked)
    for run in evidence.same_request:
        # Time that was lost to Spot says nothing against the size.
        bad = lowered(run) and went_wrong(
            replace(run, late=False) if run.assessed.reason == "spot_late" else run
        )
        if run.context.backfill:  # its other dates are likely to go the same way
            if evidence.context.backfill and (bad or (run.decision and run.decision.bound_by == "recovery")):
                yield Limit(because("recovery.backfill"), asked, {}, Strength.RECOVERY)
        elif bad and latest and (run is latest or latest.started_at < _end_of(run)):
            yield Limit(because("recovery.request", run=run), asked, {}, Strength.RECOVERY)


def floors(evidence: Evidence, most: Size) -> Iterator[Limit]:
    """`most` is the upper bound."""
    own, asked, context = {run.id for run in evidence.same_request}, asdict(evidence.asked), evidence.context
    refused = growth_refusal(evidence)
    for run in evidence.history:
        # A backfill teaches nothing, except to its own retry.
        if not run.assessed.floor or (
            run.context.backfill and run.context.logical_date != context.logical_date
        ):
            continue
        floor = run.assessed.floor
        if run.id in own and any(value > asked[field] for field, value in floor.items()):
            if not (refused and run.started_at <= refused.started_at) and _still_needed(evidence, run):
                reason = because("recovery.growth", run=run, amounts=floor)
                yield Limit(reason, _with_overhead(evidence, floor), {}, Strength.RECOVERY)
                if not any(growth_taken_back(evidence)):  # there would be no room for more executors
                    yield from _fewer_tasks(evidence, run, most)
        elif evidence.age(run) < FLOOR_KEPT and len(evidence.reliable) >= evidence.policy.min_runs:
            # After an edit the user has chosen a size, and the floor only limits how far that one shrinks.
            floor = {field: min(value, asked[field]) for field, value in floor.items()}
            reason = because("recovery.floor", run=run, amounts=floor, until=run.started_at + FLOOR_KEPT)
            yield Limit(reason, floor, {}, Strength.RECOVERY)


def growth_taken_back(evidence: Evidence) -> Iterator[Limit]:
    """It ends early if the job runs short again, unless the larger size may never have found room."""
    if (run := growth_refusal(evidence)) and evidence.age(run) < FLOOR_KEPT:
        has_worked = any(other.size == run.size for other in evidence.reliable if not other.growth_refused)
        later = (other for other in evidence.same_request if other.started_at > run.started_at)
        may_fit = has_worked or run.failure == "application"
        if not (may_fit and any(other.assessed.floor for other in later)):
            yield Limit(
                because(f"recovery.{run.assessed.reason}", run=run),
                {},
                asdict(evidence.asked),
                Strength.RECOVERY,
            )


def growth_refusal(evidence: Evidence) -> Run | None:
    return next(
        (run for run in reversed(evidence.same_request) if run.assessed.reason in GROWTH_FAILED), None
    )


def _still_needed(evidence: Evidence, short: Run) -> bool:
    """Growth ends after 30 runs that need under half the request, except on days like the heavy ones."""
    heavy, shown = [short], {run.id for run in evidence.reliable}
    for field in short.assessed.floor.keys() & _SHOWN_BY.keys():
        seen = observations(evidence.telling, _SHOWN_BY[field])
        heavy += [run for mib, run, _ in seen if 2 * mib >= getattr(evidence.asked, field)]
        shown &= {each.run.id for each in seen} or (set() if field != "overhead_mib" else shown)
    heavy = [run for run in heavy if run.started_at >= short.started_at]
    since = max(run.started_at for run in heavy)
    quiet = sum(run.id in shown and run.started_at > since for run in evidence.reliable)
    return quiet < RECENT_RUNS or "executors" in short.assessed.floor or any(map(evidence.echoes, heavy))


def _fewer_tasks(evidence: Evidence, run: Run, most: Size) -> Iterator[Limit]:
    """Where the pod can't grow, half as many tasks share it."""
    fields, size = run.assessed.floor.keys(), run.size
    at_bound = all(getattr(size, field) * ALIKE > getattr(most, field) for field in fields)
    if fields <= set(MEMORY["executor"]) and at_bound and size.cores > 1 and cores_are_free(evidence.request):
        cores = size.cores // 2
        executors = min(UNBOUNDED, math.ceil(size.executors * size.cores / cores))
        reason = because("recovery.fewer_tasks", before=size.cores, cores=cores)
        yield Limit(reason, {"executors": executors}, {"cores": cores}, Strength.RECOVERY)


def _with_overhead(evidence: Evidence, floor: dict[str, int]) -> dict[str, int]:
    """A heap above the request's brings the overhead that Spark would give it."""
    asked = evidence.asked
    if (heap := floor.get("heap_mib", 0)) <= asked.heap_mib:
        return floor
    properties = evidence.request.properties | {"spark.executor.memory": spelled(heap)}
    overhead = size_of(replace(evidence.request, properties=properties)).overhead_mib
    overhead = min(overhead, asked.overhead_mib * heap // asked.heap_mib)  # less its rounding
    return floor | {"overhead_mib": max(floor.get("overhead_mib", 0), overhead)}


def _end_of(run: Run) -> datetime:
    return run.started_at + timedelta(seconds=run.duration_s or 0)
