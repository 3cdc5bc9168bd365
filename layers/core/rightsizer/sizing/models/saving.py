"""A finished run against the request's own size. Always an estimate, since that size did not run."""

from collections.abc import Sequence

from msgspec.structs import replace

from rightsizer.sizing.assess import GROWTH_FAILED, assess, lowered
from rightsizer.sizing.constants import MORE_WORK
from rightsizer.sizing.evidence.evidence import evidence_for
from rightsizer.sizing.evidence.history import remembered
from rightsizer.sizing.evidence.input_size import growth_to
from rightsizer.sizing.evidence.observations import figure_of
from rightsizer.sizing.models.corrections import cpu_stretch
from rightsizer.sizing.models.duration import DurationModel
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.records import Run
from rightsizer.spark.dimensions import Size
from rightsizer.spark.prices import cost_of

CLEARLY_LATE = 0.1
"""Beyond the slowdown allowed. Less than this is within an ordinary run's noise."""


def against_request(run: Run, history: Sequence[Run], policy: Policy) -> Run:
    """The run with its slowdown, its saving and its assessment. What its log can't show stays unknown."""
    earlier = [
        each for each in remembered(history) if each.id != run.id and each.started_at <= run.started_at
    ]
    run = replace(run, assessment=assess(run, earlier))
    if run.outcome != "succeeded":
        # A failure on another size than the request's is charged in full, until the request fails too.
        ours = (lowered(run) and run.assessed.blame != "cluster") or run.assessed.reason in GROWTH_FAILED
        return replace(run, saving=(run.cost and -run.cost) if ours else 0)
    if run.cost is not None and run.usage and run.usage.curve and run.duration_s:
        run = _replayed(run, run.cost, run.duration_s, earlier, policy)
    else:
        predicted = run.decision and run.decision.prediction
        waits_s = max((other.startup_s for other in earlier), default=0)
        slowed = predicted and lowered(run) and (run.duration_s or 0) > MORE_WORK * predicted.high_s + waits_s
        run = replace(run, saving=0 if run.size == run.asked else None, slowed=bool(slowed))
    return replace(run, assessment=assess(run, earlier))


def cost_on(size: Size, run: Run, model: DurationModel, policy: Policy) -> float:
    seconds = model.seconds(run, model.sizes(size))
    held_s = float(model.executor_seconds(run, model.sizes(size), seconds)[0])
    return cost_of(size, run.request, policy, float(seconds[0]) + run.startup_s, held_s)


def _replayed(run: Run, cost: float, duration_s: float, earlier: list[Run], policy: Policy) -> Run:
    asked, reliable = run.asked, evidence_for(run.request, [*earlier, run], policy, run.context).reliable
    model = DurationModel(reliable, run.request, asked)
    if run.size != asked:
        # Time that the user's own pins and bounds cost is no setback.
        most = run.decision.fallback.size if run.decision and run.decision.fallback else asked
        own_s, least_s = (float(model.seconds(run, model.sizes(size))[0]) for size in (asked, most))
        allowed_s = max(own_s, least_s) * (1 + CLEARLY_LATE + (0 if policy.deadline else policy.max_slowdown))
        late = bool(lowered(run)) and duration_s > max(allowed_s, (policy.deadline or 0) - run.startup_s)
        # One log can't tell a slow size from a slow night, so no saving is claimed on the extra time.
        excess = _unexplained_work(run, reliable) if lowered(run) else 1
        slowed, saving = (
            excess > 1 + policy.max_slowdown + CLEARLY_LATE,
            cost_on(asked, run, model, policy) - cost,
        )
        saving = min(saving, saving / excess) if slowed else saving
        return replace(
            run, saving=saving, slowdown=round(duration_s / own_s - 1, 3), late=late, slowed=slowed
        )
    run = replace(
        run, saving=(released := cost_of(run.size, run.request, policy, 0, run.released_executor_s))
    )
    if not run.decision or run.decision.applied or (advice := run.decision.size) == asked:
        return run
    if not would_run_short(run, advice):
        return replace(run, shadow_saving=cost + released - cost_on(advice, run, model, policy))
    # A rescue ends on the request's pods, after a pod's start on both sizes. A failure wastes the attempt.
    rescued = run.context.can_rescue and advice.driver_heap_mib >= asked.driver_heap_mib
    wasted = min(1, 2 * run.metrics.ready_s / duration_s + 0.1) if rescued else 1
    return replace(run, shadow_saving=-wasted * cost_on(advice, run, model, policy))


def _unexplained_work(run: Run, reliable: Sequence[Run]) -> float:
    """Its tasks' time over the most that an earlier run would take on its input."""
    known = [other for other in reliable if other.id != run.id and not other.slowed]
    works = [figure_of(other, "work") * max(1, growth_to(run.metrics.input, other)) for other in known]
    return figure_of(run, "work") / cpu_stretch(run) / max(works) if any(works) else 1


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
