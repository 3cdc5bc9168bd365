"""What Spot would save and risk, why a job stays where it is, and what a run's placement came to."""

from typing import Any

from rightsizer.money import dollars
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.records import Run, SpotAdvice

_STAYS, _NO_WAY_BACK = "It stays off Spot, since", "It asks for Spot itself, and has no way back, since"
_RATE = "at one loss of all Spot executors in {hours:.2g} hours"
_WHY_NOT = {
    "fargate": f"{_STAYS} Fargate has none.",
    "gang": "Its pods are not moved, since its gang reserves room where its request says.",
    "claims": "Its pods are not moved, since it waits to reuse its volume claims.",
    "streaming": "Its pods are not moved, since it is a streaming job.",
    "local": f"{_STAYS} it runs in local mode.",
    "refused": f"{_STAYS} {{why}}.",
    "own_refused": f"{_NO_WAY_BACK} {{why}}.",
    "own_no_net": f"{_NO_WAY_BACK} it has no safety net to rely on.",
    "min_runs": f"{_STAYS} it has fewer than {{need}} successful runs to judge by.",
    "no_gain": f"{_STAYS} that would save too little at its prices, and {_RATE}.",
    "deadline": f"{_STAYS} losing its Spot executors late in a heavy run would break its deadline.",
    "max_slowdown": f"{_STAYS} it would be slower than max_slowdown allows, {_RATE}.",
    "no_net": f"{_STAYS} the way back needs the safety net, and it has none to rely on.",
    "no_repeat": f"{_STAYS} a lost node runs tasks twice. If that does no harm, set repeatable_tasks: true.",
    "failed": "It stays off Spot until {until:%F}, since run {run} failed there.",
    "no_pods": "It stays off Spot until {until:%F}, since its last two runs there got no Spot pod. "
    "Check that its own node selector, affinity and tolerations allow a Spot node.",
    "control": "A control run keeps its request's nodes too.",
    "after_trouble": "This run stays off Spot, since the one before it did not succeed.",
    "warned": "It stays off Spot until {until:%F %R %Z}, since runs on its cluster "
    "lost Spot nodes or found none.",
}
_IF_ON_DEMAND = " if it runs On-Demand today"


def because(code: str, **values: Any) -> SpotAdvice:
    return SpotAdvice(code=code, why_not=_WHY_NOT[code].format_map(values))


def with_time_for_spot(reasons: list[str], tighter: Policy, own: Policy) -> list[str]:
    """Sizing gave `reasons` under a limit that nobody set. They should name the user's own."""
    given, allowed = (f"the {each.max_slowdown:.0%} slowdown allowed" for each in (tighter, own))
    allowed = f"the deadline of {own.deadline:,.0f} s" if own.deadline else allowed
    return [each.replace(given, f"{allowed}, with time to spare for trouble on Spot") for each in reasons]


def advice_in_words(
    advice: SpotAdvice, *, switched_on: bool = True, monthly_runs: float | None = None
) -> str:
    if advice.code == "way_back":
        verb = "New executors go" if switched_on else "With spot: auto, new executors would go"
        return f"It asks for Spot itself. {verb} On-Demand when Spot has no room or is lost."
    if not advice.saving:
        return advice.why_not
    amount = f"{dollars(advice.saving * (monthly_runs or 1))} a {'month' if monthly_runs else 'run'}"
    worth = amount + (_IF_ON_DEMAND if advice.assumes_on_demand else "")
    if advice.why_not:
        return f"{advice.why_not} Spot would save about {worth}."
    share = f"{advice.share:.0%} of its executors"
    start = f"Spot takes {share}, to" if switched_on else f"With spot: auto, Spot would take {share}, and"
    return (
        f"{start} save about {worth}. A run has a {advice.chance:.1%} chance of losing them or finding no "
        f"room, and then takes up to {advice.worst_delay_s / 60:,.0f} minutes longer."
    )


def outcome_in_words(run: Run) -> list[str]:
    if not (run.spot and (saving := run.spot.saving)):
        return []
    if saving < 0:
        return [f"Rightsizer's placement cost about {dollars(-saving)} more than the request's would have."]
    if run.spot.counted:
        return [f"Spot saved about {dollars(saving)}."]
    return [
        f"Spot saved about {dollars(saving)} if its request runs On-Demand. That counts as saved once "
        "prices.executor says what the request's nodes cost."
    ]
