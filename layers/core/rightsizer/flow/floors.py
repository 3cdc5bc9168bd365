"""The sizes that no controller may go below, so that a layer does no worse than if it were left alone."""

from datetime import UTC, datetime

from rightsizer.flow.control import Control, Situation, whole
from rightsizer.flow.history import REMEMBERED_S
from rightsizer.flow.quotas import Proposal
from rightsizer.flow.state import LayerState
from rightsizer.flow.throttling import FLOOR_S


def propose(state: LayerState, control: Control, situation: Situation, in_steps: bool = True) -> Proposal:
    """The controller's size, raised to the floors that rest on the latest reading."""
    auto, history, units, now = state.auto, state.history, situation.units, situation.now
    auto.review(history, control, now)
    if control.controller == "adaptive":
        proposed = auto.with_peaks(state.adaptive.propose(control, situation), history, control)
    else:
        proposed = auto.propose(history, control, situation)
    controllers = proposed.units
    if not auto.choice:
        why = f"It goes below its starting size, {control.own}, only after a day of weekday traffic."
        proposed = proposed.at_least(min(units, control.own), why)
    if in_steps and control.throttles and not state.throttling.floor_at(now):
        proposed = _in_steps(proposed, state, control, units)
    if state.full and situation.reading.at - state.full[0] >= control.lead_s:
        proposed = proposed.at_least(control.own, "It is still full, so it returns to its owner's size.")
    if units > control.share and (peak := control.units_for(history.peak(history.rows, 0))) > control.share:
        proposed = proposed.at_least(min(peak, units), "Its share wouldn't let it grow back for its peaks.")
    proposed = auto.through_outage(proposed, history, control, situation)
    if control.quota.per_day and proposed.units > max(controllers, units):
        proposed = proposed.at_least(min(2 * units, control.own), "Resizes are few, so it leaves room.")
    return proposed


def _in_steps(proposed: Proposal, state: LayerState, control: Control, units: int) -> Proposal:
    """Below its owner's size, utilisation stays within a step of what has been served in full."""
    if not (utilisation := state.throttling.worth_trying()):
        return proposed
    peak = state.history.peak(state.history.rows_in(control.quota.hold_s) - 1, 0)
    step = whole(max(peak, state.auto.forecaster.expected()) / utilisation)
    if units * (1 - control.quota.least_saving) < step < units:
        step = units
    why = f"It tries no more than {utilisation:.0%} utilisation yet, in case of hot keys or bursts."
    return proposed.at_least(min(step, control.own), why)


def after_undoing(proposed: Proposal, state: LayerState, now: float) -> Proposal:
    """Raised to the floors that throttling or a backlog has set. They hold without readings too."""
    for what, floor, until in (
        ("It was throttled", state.throttling.floor_at(now), state.throttling.at + FLOOR_S),
        ("A consumer fell behind", state.backlog.floor_at(now), state.backlog.at + REMEMBERED_S),
    ):
        if proposed.units < floor:
            moment = f"{datetime.fromtimestamp(until, UTC):%F %R} UTC"
            proposed = proposed.at_least(floor, f"{what}, so it keeps {floor} until {moment}.")
    return proposed
