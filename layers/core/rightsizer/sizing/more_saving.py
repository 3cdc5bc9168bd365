"""The one key of a job's policy that would let it save more, found by deciding again with each changed."""

from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import replace

from rightsizer.sizing.decide import decide
from rightsizer.sizing.evidence.evidence import evidence_for
from rightsizer.sizing.models.duration import DurationModel
from rightsizer.sizing.models.saving import cost_on
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.records import Decision, MoreSaving, Run, RunContext
from rightsizer.spark.size import Request

WORTH_A_MENTION = 0.03
"""Of a run's cost."""
ROOMY_DISK_GIB, LOOSE_SLOWDOWN = 100, 0.25
"""The values that are tried for `disk` and `max_slowdown`."""


def more_saving(
    decision: Decision,
    request: Request,
    history: Sequence[Run],
    policy: Policy,
    context: RunContext,
    now: datetime,
) -> MoreSaving | None:
    evidence = evidence_for(request, history, policy, context)
    if len(evidence.reliable) < policy.min_runs or evidence.similar[-1].cost is None:
        return None
    model, run = DurationModel(evidence.reliable, request, evidence.asked), evidence.similar[-1]
    cost = cost_on(decision.size, run, model, policy)

    def gain(key: str, value: object, shown: str, **net: bool) -> MoreSaving:
        size = decide(
            request, history, policy.model_copy(update={key: value}), replace(context, **net), now
        ).size
        return MoreSaving(key=key, value=shown, per_run=cost - cost_on(size, run, model, policy))

    # In the order of how little each asks of the job's owner.
    found = []
    if not policy.safety_net:
        found.append(gain("safety_net", True, "true", can_restore=True))
    if context.can_restore and not context.can_rescue and policy.repeatable_tasks is None:
        found.append(gain("repeatable_tasks", True, "true", can_rescue=True))
    if "disk.assumed" in decision.codes:
        found.append(gain("disk", ROOMY_DISK_GIB * 1024, f"{ROOMY_DISK_GIB}g"))
    if not policy.rerunnable:
        found.append(gain("rerunnable", True, "true", can_rescue=context.can_restore))
    if all(each.per_run < WORTH_A_MENTION * cost for each in found) and not policy.deadline:
        found.append(gain("max_slowdown", max(LOOSE_SLOWDOWN, policy.max_slowdown), f"{LOOSE_SLOWDOWN:.0%}"))
    enough = max([WORTH_A_MENTION * cost, *(each.per_run / 2 for each in found)])
    return next((each for each in found if each.per_run >= enough > 0), None)
