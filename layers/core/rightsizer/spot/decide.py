"""The one function that places a run: the share of Spot with the least expected cost that is in time."""

from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import replace

from rightsizer.sizing.assess import SPOT_FAILED, ends_alike
from rightsizer.sizing.constants import FLOOR_KEPT
from rightsizer.sizing.decide import decide
from rightsizer.sizing.evidence.evidence import Evidence, evidence_for
from rightsizer.sizing.models.duration import DurationModel
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.records import Decision, Run, RunContext, SpotAdvice
from rightsizer.spark.properties import UNBOUNDED, count
from rightsizer.spark.size import Request
from rightsizer.spot.conditions import STOPPED_FOR, Conditions, gets_no_pods
from rightsizer.spot.placement import on_spot, placements
from rightsizer.spot.share import Option, options
from rightsizer.spot.wording import advice_in_words, because, with_time_for_spot

WORTH_THE_RISK = 0.05
"""The least share of a run's cost that Spot must be expected to save."""
_TOLERANCE = "spark.executor.maxNumFailures"


def place(
    sized: Decision,
    request: Request,
    history: Sequence[Run],
    policy: Policy,
    context: RunContext,
    conditions: Conditions,
    now: datetime,
) -> Decision:
    """`sized` is sizing's decision. With `spot: off` it stands, and only says what `auto` would do."""
    evidence = evidence_for(request, history, policy, context)
    placed, advice = _advise(evidence, sized, conditions, now)
    if policy.spot == "off" or policy.mode == "off" or context.paused:
        return replace(sized, spot=advice)
    decision = sized if advice.why_not else placed
    words = advice_in_words(advice, switched_on=policy.mode == "apply")
    reasons, codes = [*decision.reasons, words], [*decision.codes, f"spot.{advice.code}"]
    decision = replace(decision, spot=advice, reasons=reasons, codes=codes)
    if advice.why_not:
        return decision
    # Spark's default is twice the count, and every executor on Spot may be lost twice.
    default = max(3, min(UNBOUNDED, 2 * decision.size.executors))
    tolerance = count(request.properties | decision.conf, _TOLERANCE, default, least=0)
    tolerance = min(UNBOUNDED, tolerance + 2 * on_spot(advice.share, decision.size.executors))
    conf = decision.conf | {_TOLERANCE: str(tolerance)}
    return replace(decision, spot_share=advice.share, conf=conf, applied=policy.mode == "apply")


def _advise(
    evidence: Evidence, sized: Decision, conditions: Conditions, now: datetime
) -> tuple[Decision, SpotAdvice]:
    policy, own = evidence.policy, evidence.request.stated.spot_executors
    if ruled_out := _ruled_out(evidence, sized):
        return sized, ruled_out
    if own and not evidence.context.can_restore:
        return sized, because("own_no_net")
    if own:
        return sized, because("control") if sized.control else SpotAdvice(code="way_back", share=1)
    if (until := _stopped_until(evidence)) and now < until:
        return sized, because("no_pods", until=until)
    if len(evidence.reliable) < policy.min_runs:
        return sized, because("min_runs", need=policy.min_runs)
    model = DurationModel(evidence.reliable, evidence.request, evidence.asked)
    baseline = sized.fallback.size if sized.fallback else evidence.asked
    without, *shares = options(evidence, model, sized.size, baseline, conditions)
    candidates = [(sized, each) for each in shares if each.slack >= 0]
    if min(shares, key=_cost).slack < 0:
        # Spot is usually worth more than the last few executors, so sizing is also asked to leave it time.
        roomy = [
            each for each in options(evidence, model, baseline, baseline, conditions)[1:] if each.slack >= 0
        ]
        if roomy:
            tighter = policy.model_copy(
                update={"deadline": None, "max_slowdown": min(roomy, key=_cost).slack}
            )
            faster = decide(evidence.request, evidence.history, tighter, evidence.context, now)
            faster = replace(faster, reasons=with_time_for_spot(faster.reasons, tighter, policy))
            again = options(evidence, model, faster.size, baseline, conditions)[1:]
            candidates += [(faster, each) for each in again if each.slack >= 0 and not faster.control]
    placed, best = min(candidates, key=lambda pair: pair[1].cost, default=(sized, without))
    hours, enough = conditions.hours_between_losses, (1 - WORTH_THE_RISK) * without.cost
    if best.cost >= enough:
        if (cheapest := min(shares, key=_cost)).cost >= enough:
            return sized, because("no_gain", hours=hours)
        best, advice = cheapest, because("deadline" if policy.deadline else "max_slowdown", hours=hours)
    else:
        advice = _held_back(evidence, sized, conditions, now) or SpotAdvice(code="placed")
    return placed, replace(
        advice,
        share=best.share,
        saving=without.cost - best.cost,
        assumes_on_demand=policy.prices == policy.prices.general(),
        chance=round(best.chance, 4),
        worst_delay_s=round(best.worst_delay_s),
    )


def _ruled_out(evidence: Evidence, sized: Decision) -> SpotAdvice | None:
    stated = evidence.request.stated
    obstacles = {
        "fargate": evidence.policy.fargate,
        "gang": stated.gang,
        "claims": stated.claims_cap_count,
        "streaming": "streaming" in sized.codes,
        "local": "local mode" in sized.codes,
    }
    if code := next((code for code, holds in obstacles.items() if holds), None):
        return because(code)
    refusal = placements(stated, evidence.policy).refusal
    return because("own_refused" if stated.spot_executors else "refused", why=refusal) if refusal else None


def _stopped_until(evidence: Evidence) -> datetime | None:
    """For a job that keeps getting no Spot pod. An edit of its selector or affinity is tried at once."""
    placement = evidence.request.stated.executor_placement
    tries = [
        (run.started_at, use)
        for run in reversed(evidence.history)
        if run.placed and run.request.stated.executor_placement == placement
        if (use := run.spot) and (use.seconds or use.no_room)
    ]
    return tries[0][0] + STOPPED_FOR if gets_no_pods([use for _, use in tries]) else None


def _held_back(
    evidence: Evidence, sized: Decision, conditions: Conditions, now: datetime
) -> SpotAdvice | None:
    """What keeps a run off Spot that would gain by it."""
    context, history = evidence.context, evidence.history
    if not context.can_restore:
        return because("no_net")
    if not context.can_rescue:
        return because("no_repeat")
    for index, run in enumerate(history):
        until = run.started_at + FLOOR_KEPT
        cleared = (ends_alike(run, later) and not later.placed for later in history[index + 1 :])
        if run.assessed.reason in SPOT_FAILED and now < until and not any(cleared):
            return because("failed", run=run.id, until=until)
    if context.retry or (history[-1].placed and history[-1].outcome != "succeeded"):
        return because("after_trouble")
    if sized.control:
        return because("control")
    return because("warned", until=conditions.warned_until) if conditions.warned_until else None


def _cost(option: Option) -> float:
    return option.cost
