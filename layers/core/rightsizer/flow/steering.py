"""One layer's step in a tick: from what was observed to a size, with the reason."""

from dataclasses import dataclass, replace
from typing import Literal

from msgspec import Struct

from rightsizer.flow.control import Control, Reading, Situation, restrict
from rightsizer.flow.dependencies import Dependency
from rightsizer.flow.floors import after_undoing, propose
from rightsizer.flow.forecast import Forecaster
from rightsizer.flow.on_demand import daily_prices
from rightsizer.flow.quotas import Proposal
from rightsizer.flow.resize_log import ResizeLog
from rightsizer.flow.settings import Layer
from rightsizer.flow.state import STEP_S, LayerState, MetricSample, Resource
from rightsizer.flow.upgrade import upgrade

LOOK_BACK_S = 900
"""How much of CloudWatch a tick reads."""
STALE_S = 300
# Without detailed monitoring, EC2 reports every five minutes.
_EC2_STALE_S = 720
_CATCH_UP_S = 600
_LONGEST_CATCH_UP_S = 3600
_TRUSTED_FIT = 0.5


class TickEntry(Struct, frozen=True, kw_only=True):
    """The record of one layer's tick."""

    at: float
    layer: str
    action: Literal["grow", "shrink", "hold", "refused", "failed"]
    reason: str
    before: int | None = None
    after: int | None = None
    shadow: bool = False
    """The sizes are those it would have had."""
    readings: list[Reading] = []
    own: int | None = None
    """The size that it would have if it were left alone."""
    alert: str = ""


@dataclass(frozen=True, kw_only=True)
class LayerObservation:
    now: float
    name: str
    layer: Layer
    ceiling: int
    resource: Resource
    samples: list[MetricSample]
    history: list[MetricSample] | None = None
    """The days before `samples`, for a layer that `needs_history`."""
    blind: bool = False
    """CloudWatch could not be read."""
    shadow: bool = False
    paused: bool = False
    behind_s: float = 0
    """The lag of the flow's slowest consumer, if it is past the limit."""
    catching_up: bool = False
    """That lag is falling."""
    lag_unknown: bool = False
    """It is a stream whose consumers report no lag, or a compute tier that reads one."""
    upstream: tuple[Dependency, Forecaster] | None = None


def needs_history(state: LayerState, now: float) -> bool:
    """It is new, or has missed readings that a tick doesn't look back for."""
    return now - state.watched_until > LOOK_BACK_S


def steer(state: LayerState, seen: LayerObservation) -> TickEntry:
    """Updates `state`. A resize must be asked for only after the state is stored."""
    resource, control = seen.resource, Control.of(seen.layer, seen.ceiling)
    upgrade(state)
    real = state.real = state.real or ResizeLog(resource.units)
    # Mid-update, a stream reports sizes that are neither the old nor the new one.
    if not resource.updating and (
        real.reconcile(resource.units, seen.now, control.quota) or not state.own_units
    ):
        state.take_owners_size(resource.units)
    state.shadow = (state.shadow or ResizeLog(real.units, list(real.resizes))) if seen.shadow else None
    state.ticked_at, state.parked = seen.now, state.parked and seen.paused and not seen.shadow
    own = state.own_units or resource.units
    control = replace(
        control,
        low=max(control.low, resource.low),
        high=min(control.high, resource.high or control.high),
        own=own,
    )
    control = replace(control, safe=control.within_bounds(seen.layer.safe or own))
    if seen.history is not None:
        state.recall(seen.history, _serving(state, resource), control)
    if seen.history is not None or not (seen.blind or needs_history(state, seen.now)):
        state.watched_until = seen.now
    undone = state.throttling.undone
    samples = [each for each in seen.samples if not _restarting(each, real, seen)]
    readings = state.absorb(samples, _serving(state, resource), control, seen.now)

    alert = "" if undone else _throttling_alert(state)
    if _watches_backlog(seen) and state.backlog.observe(
        seen.behind_s, seen.now, real.units, real.resizes, own, control.lag_s
    ):
        alert = (
            f"A consumer is {seen.behind_s:,.0f} s behind and not catching up, after Rightsizer made this "
            f"layer smaller. It goes from {real.units} units back to {state.backlog.floor}, and stays there "
            "for 35 days. If the consumer always needs that many, raise the layer's `min`."
        )

    log = state.shadow or real
    before = log.units
    obstacle = _obstacle(log, control, seen)
    decided = Proposal(before, obstacle) if obstacle else _decide(state, log, control, seen)
    units, reason = decided.units, decided.reason
    if units != before:
        log.enter(units, seen.now, control.quota)
        log.unconfirmed = not seen.shadow
    elif not obstacle and (advice := _on_demand_advice(state, seen)):
        reason = f"{reason} {advice}"
    return TickEntry(
        at=seen.now,
        layer=seen.name,
        action="hold" if units == before else "grow" if units > before else "shrink",
        reason=reason,
        before=before,
        after=units,
        shadow=seen.shadow,
        readings=readings,
        own=own,
        alert="" if seen.shadow or seen.paused else alert,
    )


def _serving(state: LayerState, resource: Resource) -> int:
    if resource.serving is not None:
        return resource.serving
    # While it reshards, a stream counts both the old shards and the new.
    resharding = resource.updating and state.serving
    return min(resource.units, state.serving[-1][1]) if resharding else resource.units


def _watches_backlog(seen: LayerObservation) -> bool:
    """A table that holds a consumer back shows it by throttling."""
    return seen.layer.service != "dynamodb" and not (seen.shadow or seen.paused or seen.resource.untouchable)


def _throttling_alert(state: LayerState) -> str:
    if not (undone := state.throttling.undone):
        return ""
    return (
        f"It was throttled at {undone[0]} units, after Rightsizer had made it smaller. It goes back to "
        f"{undone[1]} or more, and stays there for eight days. If its traffic has hot keys or short "
        "bursts, raise its `min` or lower its `target`."
    )


def _on_demand_advice(state: LayerState, seen: LayerObservation) -> str:
    if not (choice := state.auto.choice):
        return ""
    layer, units = seen.layer, max(choice.mean_units, state.floor_at(seen.now))
    reads = layer.capacity == "read"
    prices = daily_prices(layer.service, units, choice.mean_demand, layer.hourly_price or 0, reads)
    return prices.advice if prices else ""


def _restarting(sample: MetricSample, log: ResizeLog, seen: LayerObservation) -> bool:
    """After a resize, Flink works flat out through its backlog, which says nothing about demand."""
    if seen.layer.service != "flink" or not log.resizes:
        return False
    since = sample.at - log.resizes[-1].at
    return 0 <= since < seen.layer.lag_s + (_LONGEST_CATCH_UP_S if seen.catching_up else _CATCH_UP_S)


def _obstacle(log: ResizeLog, control: Control, seen: LayerObservation) -> str:
    if seen.resource.untouchable:
        return f"Left alone: {seen.resource.untouchable}."
    if seen.resource.updating:
        return "Left alone: it is being updated."
    if control.low > control.high:
        return "Left alone: the resource's own limits lie outside the layer's bounds."
    if log.unconfirmed:
        return f"The resize to {log.units} hasn't shown. Next try in {log.retry_at() - seen.now:.0f} s."
    under_way = log.resizes and seen.now < log.resizes[-1].at + control.lag_s
    if seen.shadow and control.quota.exclusive and under_way:
        return "The last resize would still be under way."
    return ""


def _decide(state: LayerState, log: ResizeLog, control: Control, seen: LayerObservation) -> Proposal:
    resource, units = seen.resource, log.units
    # A table's read and write capacity, and its owner, all draw on one count of decreases.
    resizes = resource.decreases if resource.decreases and not seen.shadow else []
    if control.quota.decreases_left(resizes, seen.now) != 0:
        resizes = log.resizes
    no_shrink = ""
    if seen.behind_s:
        no_shrink = f"a consumer is {seen.behind_s:,.0f} s behind"
    elif resource.serving is not None and resource.serving < resource.units:
        no_shrink = f"only {resource.serving} of {resource.units} are up"

    if state.parked:
        return Proposal(units, "Paused. Its size is now its owner's to change.")
    if seen.paused:
        safe = control.resting(seen.layer.safe, control.own, units)
        state.parked = units == safe and not seen.shadow
        proposed = Proposal(safe, f"Paused: its safe size is {safe}.")
        return restrict(proposed, control, units, resizes, seen.now, no_shrink, paused=True)
    proposal = _propose(state, log, control, seen)
    proposed = Proposal(units, "", cause=proposal) if isinstance(proposal, str) else proposal
    proposed = after_undoing(proposed, state, seen.now)
    undo_to = state.floor_at(seen.now)
    if seen.lag_unknown:
        why = f"No consumer reports its lag, so it keeps its owner's size, {control.own}."
        proposed, undo_to = proposed.at_least(control.own, why), max(undo_to, control.own)
    proposed = proposed.at_least(state.reserved(seen.now), "A Spark run needs more.")
    if isinstance(proposal, str) and proposed.units == units:
        return proposed
    return restrict(proposed, control, units, resizes, seen.now, no_shrink, undo_to=undo_to)


def _propose(state: LayerState, log: ResizeLog, control: Control, seen: LayerObservation) -> Proposal | str:
    """The controller's proposal, or the reason that it isn't asked."""
    reading = state.reading
    if seen.samples and _restarting(seen.samples[-1], state.real or log, seen):
        return "Held: it is catching up after a restart."
    if reading is None:
        return "Held: CloudWatch has no readings."
    age = seen.now - reading.at - STEP_S
    if age > (_EC2_STALE_S if seen.layer.service == "autoscaling" else STALE_S):
        return f"Held: the latest reading is {age / 60:.0f} min old."
    if reading.at <= state.decided_on:
        return "Held: there is no new reading."
    if seen.now - state.decided_at < control.period_s - STEP_S / 2:
        return f"Held: it decides every {control.period_s / 60:g} min."
    state.decided_at, state.decided_on = seen.now, reading.at
    if seen.shadow:
        reading = reading._replace(
            units=log.units, saturated=reading.saturated and log.units <= reading.units
        )
    upstream = _foretold(reading, *seen.upstream) if seen.upstream else None
    situation = Situation(seen.now, log.units, log.resizes, reading, upstream)
    # A shadow size is never put to the test, so it could never be proven step by step.
    return propose(state, control, situation, in_steps=not seen.shadow)


def _foretold(reading: Reading, fit: Dependency, upstream: Forecaster) -> float | None:
    """The demand once what the upstream layer has already taken in arrives, if that is more."""
    if not (fit.found and fit.slope > 0 and fit.r_squared >= _TRUSTED_FIT) or upstream.at < reading.at:
        return None
    if reading.saturated:
        return fit.intercept + fit.slope * upstream.earlier(0)
    # Only the change is taken from the fit, so that an error in its level can't hold the layer high.
    lead = round((upstream.at - reading.at + fit.lag_s) / STEP_S)
    rise = fit.slope * (upstream.earlier(0) - upstream.earlier(lead))
    return reading.demand + rise if rise > 0 else None
