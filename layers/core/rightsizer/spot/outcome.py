"""What a finished run met on Spot, and the cost, saving and blame that are its placement's."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from rightsizer.eventlog.profile import RunProfile, Stage
from rightsizer.sizing.assess import SPOT_FAILED, lowered, overran
from rightsizer.sizing.evidence.evidence import evidence_for
from rightsizer.sizing.evidence.usage import executor_seconds, executors_of
from rightsizer.sizing.models.duration import DurationModel
from rightsizer.sizing.models.saving import CLEARLY_LATE
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.records import Assessment, Run, SpotUse
from rightsizer.spark.causes import CAUSES
from rightsizer.spark.dimensions import Size
from rightsizer.spark.prices import cost_of
from rightsizer.spark.size import is_dynamic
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
    if not (use and profile):
        return run
    saving = -change
    if use.disrupted and not own:
        run, saving = _against_clean_runs(run, profile, history, policy)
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


def _against_clean_runs(
    run: Run, profile: RunProfile, history: Sequence[Run], policy: Policy
) -> tuple[Run, float]:
    """Its log holds repeated work and waiting, which the request would have been spared.

    So it teaches sizing nothing. Its stages, less what they repeated, are replayed in the place of those of
    the job's usual run. Also gives the placement's saving.
    """
    run = replace(run, uncertainty=run.uncertainty or "lost Spot nodes or found none", slowed=False)
    evidence = evidence_for(run.request, history, policy, run.context)
    if not (evidence.similar and run.cost and run.duration_s):
        return replace(run, saving=None), 0
    model = DurationModel(evidence.reliable, run.request, run.asked)
    usual = sorted(evidence.similar, key=lambda each: each.metrics.task_s)[len(evidence.similar) // 2]
    calm, growth = usual, evidence.growth(usual)
    if run.metrics.curve and usual.metrics.curve and profile.whole:
        once = 1 - _repeated_share(profile.stages)
        curve = [(slots, once * seconds) for slots, seconds in run.metrics.curve]
        usage = replace(usual.metrics, curve=curve, task_s=once * run.metrics.task_s)
        calm, growth = replace(usual, usage=usage), 1

    def undisturbed(size: Size) -> tuple[float, float]:
        """Its seconds and its cost."""
        sizes = model.sizes(size)
        seconds = model.seconds(calm, sizes, growth)
        if is_dynamic(run.request):  # The allocator holds executors in proportion to the work.
            work = growth * (calm.metrics.work_s or 1) / (usual.metrics.work_s or 1)
            held_s = work * model.executor_seconds(usual, sizes, model.seconds(usual, sizes))
        else:
            held_s = model.executor_seconds(usual, sizes, seconds)
        duration_s = float(seconds[0])
        return duration_s, cost_of(size, run.request, policy, duration_s + usual.startup_s, float(held_s[0]))

    (asked_s, on_request), (size_s, on_size) = undisturbed(run.asked), undisturbed(run.size)
    # Spot can't have saved more than its discount on the pods that it got, whatever the model's error.
    on_size = min(on_size, run.cost - placement_cost(run, policy))
    on_request = on_size if run.size == run.asked else on_request
    allowed_s = asked_s * (1 + CLEARLY_LATE + policy.max_slowdown)
    allowed_s = policy.deadline - run.startup_s if policy.deadline else allowed_s
    late, cost = run.duration_s > allowed_s, run.cost
    run = replace(
        run, saving=on_request - on_size, slowdown=round(run.duration_s / asked_s - 1, 3), late=late
    )
    if run.assessed.reason in ("healthy", "late", "cluster"):
        too_small = (
            lowered(run) and not run.restored and size_s > max(allowed_s, asked_s * (1 + CLEARLY_LATE))
        )
        reason = "healthy" if not late else "late" if too_small else "spot_late"
        run = replace(run, assessment=Assessment(blame="sizing" if late else "healthy", reason=reason))
    return run, on_size - cost


def _repeated_share(stages: Sequence[Stage]) -> float:
    """Of the tasks' time: a stage's tasks beyond its plan, and stages that ran only to remake lost output."""
    attempts = defaultdict(list)
    for stage in sorted(stages, key=lambda each: each.submitted_s):
        attempts[stage.id].append(stage)
    # Under adaptive execution a lost parent comes back with a new id, between two attempts of its child.
    retries = [(first, own[-1]) for first, *own in attempts.values() if own and first.status == "failed"]
    all_ms = once_ms = 0.0
    for first, *later in attempts.values():
        groups = [group for stage in (first, *later) for group in stage.task_ms]
        task_ms, tasks = sum(ms * count for ms, count in groups), sum(count for _, count in groups)
        remade = any(
            first.job == failed.job and (failed.completed_s or 0) <= first.submitted_s < retry.submitted_s
            for failed, retry in retries
            if failed is not first
        )
        all_ms += task_ms
        once_ms += 0 if remade else task_ms * min(1, first.planned_tasks / max(1, tasks))
    return 1 - once_ms / all_ms if once_ms else 0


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
