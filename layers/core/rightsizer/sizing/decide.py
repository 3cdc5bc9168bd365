"""The one function that sizes a run. Sizing has four steps, and this is the last:

1. Parse (`aws/emr/parsing.py`, `baseline.py`): the request and its templates become a `Request`.
2. Assess (`assess.py`): each finished run is told who was to blame, and which size later runs should keep.
3. Estimate (`estimate.py`): what the remembered runs showed becomes what today's run needs.
4. Choose: the rules in `limits/` each set a least or a most for some of the size. A strategy picks the best
   size within them. Where two limits conflict, the stronger wins (`limits/limit.py`).

What the safety net can do for the run comes in as `can_restore` and `can_rescue`. `safety_net/readiness.py`
works those out, and `safety_net/repeatable.py` whether the job's tasks may run twice.

Every limit carries a reason. A decision lists the codes of those that its size rests on, and `reasons.py`
has each code's sentence. To find out why a run got its size, search for its codes.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from msgspec.structs import replace

from rightsizer.sizing.assess import shortages
from rightsizer.sizing.conf import conf_for
from rightsizer.sizing.constants import RECENT_RUNS
from rightsizer.sizing.estimate import Needs
from rightsizer.sizing.evidence.evidence import Evidence, evidence_for, reliable_runs
from rightsizer.sizing.fallback import fallback_for
from rightsizer.sizing.limits import permissions, recovery
from rightsizer.sizing.limits.bounds import largest_pod, users_limits
from rightsizer.sizing.limits.control_run import control_run
from rightsizer.sizing.limits.cpu import cpu_floor
from rightsizer.sizing.limits.limit import Limit, Strength, binding, fit, resolve, span
from rightsizer.sizing.limits.memory import memory_floors
from rightsizer.sizing.limits.request import cannot_be_changed, left_alone
from rightsizer.sizing.models.duration import DurationModel
from rightsizer.sizing.models.prediction import predict
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.reasons import Reason, because
from rightsizer.sizing.records import Decision, Run, RunContext
from rightsizer.sizing.strategies.auto import auto
from rightsizer.sizing.strategies.ratio import ratio
from rightsizer.spark.dimensions import DIMENSIONS, Size
from rightsizer.spark.prices import cost_of
from rightsizer.spark.size import Request, within

STRATEGIES = {"auto": auto, "ratio": ratio}


def decide(
    request: Request, history: Sequence[Run], policy: Policy, context: RunContext, now: datetime
) -> Decision:
    """`history` is oldest first."""
    evidence = evidence_for(request, history, policy, context)
    asked, needs = evidence.asked, Needs(evidence)
    model = DurationModel(evidence.reliable, request, asked)
    if context.paused or policy.mode == "off":
        state = because("paused" if context.paused else "off")
        return _decision(needs, model, asked, [state], state, applied=False)

    # The ceilings bind the safety net too. The other limits come before them, and so lose any tie.
    ceilings = [*recovery.growth_taken_back(evidence), *left_alone(evidence), *users_limits(evidence)]
    most = span(ceilings)[1]
    most = resolve(most, list(largest_pod(evidence, replace(asked, heap_mib=most.heap_mib))))
    after_trouble = [*recovery.floors(evidence, most), *recovery.back_to_request(evidence)]
    limits = [*permissions.no_experiment(evidence), *after_trouble, *ceilings]
    if too_soon := permissions.too_soon(evidence):
        proposed, reasons = asked, [too_soon]
    else:
        limits = [*memory_floors(needs), cpu_floor(needs), *permissions.ways_back(evidence), *limits]
        proposed, reasons = STRATEGIES[policy.strategy](needs, model, limits, now)
    # The largest pod depends on the whole size, so it is added once there is one.
    limits += largest_pod(evidence, fit(proposed, limits, evidence))
    size = fit(proposed, limits, evidence)

    rests_on = [limit.reason for limit in binding(size, limits) if str(limit.reason)]
    advice_only = _advice_only(evidence, size)
    if not advice_only and (control := control_run(evidence, size, limits)):
        decision = _decision(needs, model, asked, [control.reason], control.reason, applied=False)
        return replace(
            decision, control=True, fallback=fallback_for(needs, model, asked, ceilings, learnt=True)
        )
    explained = [
        *_remedies(size, limits),
        *reasons,
        *rests_on,
        *_warnings(evidence, size, limits),
        *advice_only,
    ]
    last_word = reasons[0] if not rests_on or (too_soon and size == asked) else rests_on[0]
    decision = _decision(needs, model, size, explained, last_word, applied=size != asked and not advice_only)
    return replace(decision, fallback=fallback_for(needs, model, size, ceilings, learnt=not too_soon))


def _remedies(size: Size, limits: Sequence[Limit]) -> list[Reason]:
    """The latest answers to trouble. They come first, even where a stronger limit has cut them short."""
    remedies = [limit for limit in limits if limit.strength == Strength.RECOVERY]
    pressing = [each for each in remedies if any(getattr(size, key) <= n for key, n in each.at_least.items())]
    return [limit.reason for limit in (*pressing, *(each for each in remedies if not each.at_least))][:-3:-1]


def _warnings(evidence: Evidence, size: Size, limits: Sequence[Limit]) -> list[Reason]:
    denied = [
        limit.reason
        for limit in limits
        for field, least in limit.at_least.items()
        if limit.strength in (Strength.NEED, Strength.RECOVERY) and DIMENSIONS[field].unit == "MiB"
        if getattr(size, field)
        < (least if limit.strength > Strength.NEED else min(least, getattr(evidence.asked, field)))
    ]
    last = evidence.latest
    unanswered = (
        [because("last failure", cause=last.failure)]
        if last and last.failure and not last.assessed.floor
        else []
    )
    return [*unanswered, *([denied[-1], because("may fail")] if denied else [])]


def _advice_only(evidence: Evidence, size: Size) -> list[Reason]:
    if any(run.usage and run.usage.streaming for run in evidence.history[-3:]):
        return [because("streaming")]
    if reason := cannot_be_changed(evidence.request):
        return [reason]
    return [because("shadow")] if evidence.policy.mode == "shadow" and size != evidence.asked else []


def _decision(
    needs: Needs, model: DurationModel, size: Size, reasons: list[Reason], last_word: Reason, *, applied: bool
) -> Decision:
    evidence, sentences = needs.evidence, {str(reason): reason.code for reason in reasons}
    proven = {evidence.asked, *(run.size for run in evidence.same_request if run.succeeded_unaided)}
    runs = (evidence.reliable or reliable_runs(evidence.history))[-RECENT_RUNS // 2 :]
    # The prediction is of the size that will run, so that it can be set beside what then happens.
    will_run = size if applied else evidence.asked
    return Decision(
        action=_action(evidence, size),
        size=size,
        conf=conf_for(size, evidence.request, evidence.asked),
        applied=applied,
        probe=not any(within(other, size) for other in proven),
        reasons=list(sentences),
        codes=list(sentences.values()),
        bound_by=last_word.name,
        prediction=predict(model, runs, will_run, needs.expected_input) if runs else None,
    )


def _action(evidence: Evidence, size: Size) -> Literal["shrink", "grow", "keep"]:
    last = evidence.history[-1] if evidence.history else None
    before = last.size if last else evidence.asked
    if size == before:
        return "keep"
    more_heap = size.heap_mib > before.heap_mib and size.executors >= before.executors
    if within(before, size) or more_heap or (last and shortages(last) and size.cores < before.cores):
        return "grow"
    rate, old_rate = (cost_of(one, evidence.request, Policy(), 1, one.executors) for one in (size, before))
    return "grow" if rate > old_rate else "shrink"
