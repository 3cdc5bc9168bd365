"""A finished run against the request's own size. Always an estimate, since that size did not run."""

from collections.abc import Sequence

from msgspec.structs import replace

from rightsizer.sizing.constants import CLEARLY_LATE, MORE_WORK, PEER_RUNS
from rightsizer.sizing.evidence.evidence import Evidence, evidence_for
from rightsizer.sizing.evidence.figures import figure_of
from rightsizer.sizing.evidence.history import remembered
from rightsizer.sizing.evidence.input_size import growth_to
from rightsizer.sizing.evidence.setbacks import ON_ANY_SIZE, lowered, shortages
from rightsizer.sizing.models.duration import DurationModel
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.records import Run
from rightsizer.spark.causes import CAUSES
from rightsizer.spark.dimensions import Size
from rightsizer.spark.prices import cost_of


def against_request(run: Run, history: Sequence[Run], policy: Policy) -> Run:
    """The run with its slowdown and its saving. What its log can't show stays unknown."""
    earlier = [
        other for other in remembered(history) if other.id != run.id and other.started_at <= run.started_at
    ]
    if run.cost is None or run.outcome != "succeeded":
        return replace(run, saving=_saving_of_failure(run, earlier))
    evidence = evidence_for(run.request, [*earlier, replace(run, peaks=[])], policy, run.context)
    asked = evidence.asked if run.sized else run.size
    if not (run.usage and run.usage.curve and run.duration_s):
        predicted = run.decision and run.decision.prediction
        waits_s = max((other.startup_s for other in earlier), default=0)
        slowed = predicted and lowered(run) and (run.duration_s or 0) > MORE_WORK * predicted.high_s + waits_s
        return replace(run, saving=0 if run.size == asked else None, slowed=bool(slowed))
    model = DurationModel(evidence.reliable, evidence.request, evidence.asked)

    def cost_on(size: Size) -> float:
        seconds = model.seconds(run, model.sizes(size))
        held_s = float(model.executor_seconds(run, model.sizes(size), seconds)[0])
        return cost_of(size, run.request, policy, float(seconds[0]) + run.startup_s, held_s)

    released = cost_of(run.size, run.request, policy, 0, run.released_executor_s)
    if run.size != asked:
        own_s = float(model.seconds(run, model.sizes(asked))[0])
        # Time that the user's own pins and bounds cost is no setback.
        most = run.decision.fallback.size if run.decision and run.decision.fallback else asked
        least_s = max(own_s, float(model.seconds(run, model.sizes(most))[0]))
        allowed_s = least_s * (1 + CLEARLY_LATE + (0 if policy.deadline else policy.max_slowdown))
        late = bool(lowered(run)) and run.duration_s > max(allowed_s, (policy.deadline or 0) - run.startup_s)
        # One log can't tell a slow size from a slow night, so no saving is claimed on the extra time.
        excess = _unexplained_work(run, evidence) if lowered(run) else 1
        slowed = excess > 1 + policy.max_slowdown + CLEARLY_LATE
        saving = cost_on(asked) - run.cost
        return replace(
            run,
            saving=min(saving, saving / excess) if slowed else saving,
            slowdown=round(run.duration_s / own_s - 1, 3),
            late=late,
            slowed=slowed,
        )
    advice = run.decision.size if run.decision and not run.decision.applied else asked
    if advice == asked:
        return replace(run, saving=released)
    if not would_run_short(run, advice):
        return replace(run, saving=released, shadow_saving=run.cost + released - cost_on(advice))
    # A rescue ends on the request's pods, after a pod's start on both sizes. A failure wastes the attempt.
    rescued = run.context.can_rescue and advice.driver_heap_mib >= asked.driver_heap_mib
    wasted = cost_on(advice) * (min(1, 2 * run.usage.ready_s / run.duration_s + 0.1) if rescued else 1)
    return replace(run, saving=released, shadow_saving=-wasted)


def _unexplained_work(run: Run, evidence: Evidence) -> float:
    """Its tasks' time over the most that an earlier run would take on its input."""
    recurring = [other for other, peak, _ in evidence.peaks if peak.of == "work" and peak.times > 1]
    known = [other for other in evidence.reliable if other.id != run.id and not other.slowed] + recurring
    most = max(
        (figure_of(other, "work") * max(1, growth_to(run.metrics.input, other)) for other in known),
        default=0,
    )
    return figure_of(run, "work") / most if most else 1


def would_run_short(run: Run, size: Size) -> bool:
    """The run's peaks would not have fitted a size that is smaller than its own."""
    heap, own = figure_of(run, "heap"), run.size
    parts = (
        (heap, size.heap_mib, own.heap_mib),
        (
            heap + figure_of(run, "outside_heap"),
            size.heap_mib + size.overhead_mib,
            own.heap_mib + own.overhead_mib,
        ),
        (figure_of(run, "driver_heap"), size.driver_heap_mib, own.driver_heap_mib),
        (figure_of(run, "driver_rss") - own.driver_overhead_mib, size.driver_heap_mib, own.driver_heap_mib),
    )
    return any(given < min(peak, had) for peak, given, had in parts)


def _saving_of_failure(run: Run, earlier: Sequence[Run]) -> float | None:
    """A failure below the request is charged in full, unless it is plainly another's doing."""
    if not lowered(run):
        return 0
    fault = "size" if shortages(run) else CAUSES[run.failure or "unknown"].fault
    fails_anyway = any(
        other.failure == run.failure and not lowered(other) for other in earlier if other.failure
    )
    if run.cost is None or run.outcome == "succeeded":
        return None
    again = any(other.failure == run.failure for other in earlier[-PEER_RUNS:])
    clusters = fault == "cluster" and (run.failure in ON_ANY_SIZE or not again)
    return 0 if clusters or (fault != "size" and fails_anyway) else -run.cost
