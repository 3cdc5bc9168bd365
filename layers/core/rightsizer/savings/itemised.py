"""The quantities behind a cost and a saving, for one run or added up over many."""

import math
from collections.abc import Callable

from msgspec import Struct

from rightsizer.eventlog.profile import RunProfile
from rightsizer.savings.quantities import NodeKind, Quantities, added, dollars_for, quantities_behind
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.records import Run, SpotUse
from rightsizer.sizing.summary import run_cost
from rightsizer.spark.prices import Prices, cost_of
from rightsizer.spot.outcome import placement_cost


class Itemised(Struct, frozen=True, omit_defaults=True):
    runs: int = 0
    cost: float = 0
    baseline_cost: float = 0
    """What the runs would have cost on their requests, less `uncounted_spot_gain`."""
    uplift: float = 0
    """EMR's part of `cost`. The rest is compute."""
    baseline_uplift: float = 0
    used: Quantities = {}
    at_request: Quantities = {}
    spot_gain: Quantities = {}
    """What runs that were placed on Spot would have used on their requests' nodes, less what they used."""
    uncounted_spot_gain: float = 0
    """A request may be on Spot already, so the gain is no saving until `prices.executor` is set."""

    def plus(self, other: "Itemised", times: int = 1) -> "Itemised":
        return Itemised(
            self.runs + times * other.runs,
            self.cost + times * other.cost,
            self.baseline_cost + times * other.baseline_cost,
            self.uplift + times * other.uplift,
            self.baseline_uplift + times * other.baseline_uplift,
            added(self.used, other.used, times),
            added(self.at_request, other.at_request, times),
            added(self.spot_gain, other.spot_gain, times),
            self.uncounted_spot_gain + times * other.uncounted_spot_gain,
        )

    def at(self, prices: Prices) -> "Itemised":
        compute, uplift = dollars_for(self.used, prices)
        uncounted = self.spot_gain if prices == prices.general() else {}
        if (gain := sum(dollars_for(uncounted, prices))) <= 0:  # A loss always counts.
            uncounted, gain = {}, 0
        asked_compute, asked_uplift = dollars_for(added(self.at_request, uncounted, -1), prices)
        return Itemised(
            self.runs,
            compute + uplift,
            asked_compute + asked_uplift,
            uplift,
            asked_uplift,
            self.used,
            self.at_request,
            self.spot_gain,
            gain,
        )

    def without_saving(self) -> "Itemised":
        if math.isclose(self.cost, self.baseline_cost):  # It may hold a gain on Spot that other prices count.
            return self
        return Itemised(self.runs, self.cost, self.cost, self.uplift, self.uplift, self.used, self.used)


def itemise(run: Run, profile: RunProfile | None, policy: Policy) -> Itemised:
    if not run.cost:
        return Itemised()

    def behind(cost: Callable[[Policy], float | None]) -> Quantities:
        return quantities_behind(lambda prices: cost(policy.model_copy(update={"prices": prices})) or 0)

    def on_request(billing: Policy, duration_s: float, executor_s: float) -> float:
        return cost_of(run.asked, run.request, billing, duration_s, executor_s)

    used = at_request = unmoved = behind(lambda billing: run_cost(run, profile, billing))
    spot_gain: Quantities = {}
    if run.placed:
        # The change takes seconds from the request's kind of node, and gives them to the other.
        names: dict[NodeKind, NodeKind] = (
            {"executor": "placed_on_demand"}
            if run.request.stated.spot_executors
            else {"spot": "placed_on_spot"}
        )
        moved = behind(lambda billing: placement_cost(run, billing))
        used = at_request = added(used, {names.get(kind, kind): each for kind, each in moved.items()})
    spot = run.spot or SpotUse()
    saving = 0 if run.saving is None else run.saving + spot.uncounted
    could_gain = not run.request.stated.spot_executors and ((spot.saving or 0) > 0 or not spot.disrupted)
    if run.saving is not None and spot.saving is not None and could_gain:
        # A run that lost Spot nodes would have held its executors for less time on the request's.
        share = (run.cost + spot.saving) / (sum(dollars_for(unmoved, policy.prices)) or 1)
        at_request = added({}, unmoved, share)
        spot_gain = added(at_request, used, -1)
    if saving:
        # The slowdown says how long the request's driver would have run. Its executors cost the rest.
        baseline = run.cost + saving
        duration_s = (run.duration_s or 0) / (1 + (run.slowdown or 0)) + run.startup_s
        driver, executor_rate = on_request(policy, duration_s, 0), on_request(policy, 0, 1)
        executor_s = max(0, baseline - driver) / executor_rate if executor_rate else 0
        # A failed attempt has no counterpart on the request, and so is scaled to nothing.
        scale = baseline / (driver + executor_rate * executor_s or 1)
        at_request = added({}, behind(lambda billing: on_request(billing, duration_s, executor_s)), scale)
    return Itemised(runs=1, used=used, at_request=at_request, spot_gain=spot_gain).at(policy.prices)
