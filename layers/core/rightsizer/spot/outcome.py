"""What a finished run met on Spot, and the cost, saving and blame that are its placement's."""

from collections.abc import Sequence

from msgspec.structs import replace

from rightsizer.eventlog.profile import RunProfile
from rightsizer.sizing.assess import SPOT_FAILED, overran
from rightsizer.sizing.evidence.evidence import evidence_for
from rightsizer.sizing.evidence.usage import executor_seconds, executors_of
from rightsizer.sizing.models.duration import DurationModel
from rightsizer.sizing.models.saving import CLEARLY_LATE, cost_on
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.records import Assessment, Run, SpotUse
from rightsizer.spark.causes import CAUSES
from rightsizer.spot.share import price_change


def with_placement(run: Run, profile: RunProfile | None, history: Sequence[Run], policy: Policy) -> Run:
    """`run` is as sizing summarised it, which prices every executor on the request's own nodes."""
    own = run.request.stated.spot_executors
    if not (run.placed or own):
        return run
    use = _use_of(run, profile) if profile else None
    run = replace(run, spot=use)
    if not run.placed:  # It only tells of the cluster.
        return run
    change = placement_cost(run, policy)
    run = replace(run, cost=run.cost and run.cost + change)
    if run.outcome != "succeeded":
        run = run if own else _blamed(run, history)
        charged = run.saving or run.assessed.reason in SPOT_FAILED
        return replace(run, saving=run.cost and -run.cost) if charged else run
    if not use:
        return run
    saving = -change
    if use.disrupted and not own:
        run, saving = _against_clean_runs(run, history, policy)
    # A request that names no capacity type may be on Spot already, so only a loss counts without its price.
    counted = saving < 0 or policy.prices != policy.prices.general()
    total = None if run.saving is None else run.saving + (saving if counted else 0)
    return replace(run, saving=total, spot=replace(use, saving=saving, counted=counted))


def placement_cost(run: Run, policy: Policy) -> float:
    """What its executors cost more, for being on another kind of node than the request's."""
    return price_change(run.size, run.request, policy, run.spot.moved_s) if run.spot else 0


def _use_of(run: Run, profile: RunProfile) -> SpotUse:
    own, left, end = run.request.stated.spot_executors, profile.reported("left_spot"), profile.duration_s or 0
    own_until = (left.time_s if left else end) if own else -1
    on_spot = [each for each in executors_of(profile) if each.spot or each.added_s <= own_until]
    elsewhere = [each for each in executors_of(profile) if not each.spot and each.added_s > own_until]
    spans = [(each.added_s, end if each.removed_s is None else each.removed_s) for each in on_spot]
    lost = [each.removed_s or end for each in on_spot if each.loss == "executor_lost"]
    # Each lost executor counts as its share of those that the run had then, so a whole pool counts once.
    peak = max((sum(start <= at <= stop for start, stop in spans) for at in lost[:1] + lost[-1:]), default=1)
    cause = left and left.fact("cause")
    return SpotUse(
        seconds=max((stop for _, stop in spans), default=0) - min((start for start, _ in spans), default=0),
        moved_s=executor_seconds(replace(profile, executors=elsewhere if own else on_spot)),
        losses=round(len(lost) / max(1, peak), 2),
        no_room=cause == "pending" or (own and run.waited),
        left=left is not None,
    )


def _against_clean_runs(run: Run, history: Sequence[Run], policy: Policy) -> tuple[Run, float]:
    """Its log holds repeated work and waiting, which the request would have been spared.

    So it teaches sizing nothing, and is set beside the job's usual run. Also gives the placement's saving.
    """
    run = replace(run, uncertainty=run.uncertainty or "lost Spot nodes or found none", slowed=False)
    evidence = evidence_for(run.request, history, policy, run.context)
    if not (evidence.similar and run.cost and run.duration_s):
        return replace(run, saving=None), 0
    model = DurationModel(evidence.reliable, run.request, run.asked)
    usual = sorted(evidence.similar, key=lambda each: each.metrics.task_s)[len(evidence.similar) // 2]
    usual_s, asked_s = (
        float(model.seconds(usual, model.sizes(run.asked), growth)[0])
        for growth in (1, evidence.growth(usual))
    )
    on_request, on_size = (
        asked_s / usual_s * cost_on(size, usual, model, policy) for size in (run.asked, run.size)
    )
    allowed_s = asked_s * (1 + CLEARLY_LATE + policy.max_slowdown)
    late = run.duration_s > (policy.deadline - run.startup_s if policy.deadline else allowed_s)
    run = replace(
        run, saving=on_request - on_size, slowdown=round(run.duration_s / asked_s - 1, 3), late=late
    )
    if run.assessed.reason in ("healthy", "late", "cluster"):
        found = Assessment(blame="sizing" if late else "healthy", reason="spot_late" if late else "healthy")
        run = replace(run, assessment=found)
    return run, on_size - (run.cost or 0)


def _blamed(run: Run, history: Sequence[Run]) -> Run:
    """A lost node can fail a job in any words, and so can a node that differs from its usual ones."""
    if run.cost == 0 or (run.spot and not (run.spot.seconds or run.spot.no_room)):
        return run  # It never got as far as Spot.
    disrupted, row = bool(run.spot and run.spot.disrupted), CAUSES[run.failure or "unknown"]
    before = next((each for each in reversed(history) if each.placed), None)
    if run.failure in ("executor_lost", "capacity") or (not run.failure and disrupted and overran(run)):
        return replace(run, assessment=replace(run.assessed, blame="sizing", reason="spot_failed"))
    innocent = not disrupted and (row.fault == "size" or (before and before.outcome == "succeeded"))
    if innocent or not run.failure or run.failure in ("driver_lost", "driver_oom"):
        return run
    return replace(run, assessment=replace(run.assessed, blame="unclear", reason="failed_on_spot"))
