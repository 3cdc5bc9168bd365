import random
from contextlib import suppress

import pytest

from rightsizer_tools.local.lambdas import Crash, FunctionError
from tests.flow.rig import click_stream, invoke, minutes

RESIZES = {"UpdateShardCount", "UpdateService", "UpdateTable"}
CALLS = RESIZES | {
    "GetItem",
    "PutItem",
    "GetMetricData",
    "DescribeStreamSummary",
    "DescribeServices",
    "DescribeTable",
    "DescribeScalableTargets",
}


class Faults:
    """Each fault strikes before and after each kind of call once, in a seeded order, and then at random."""

    def __init__(self, stack, seed):
        self.stack, self.random, self.nested = stack, random.Random(seed), False
        self.untried = {
            (call, when, fault)
            for call in CALLS
            for when in ("before", "after")
            for fault in ("crash", "overlap")
        }

    def __call__(self, call, proceed):
        self.strike(call, "before")
        reply = proceed()
        self.strike(call, "after")
        return reply

    def strike(self, call, when):
        for fault in ("overlap", "crash") if call.caller == "flow_tick" and not self.nested else ():
            case = (call.operation, when, fault)
            chance = (1 if call.operation in RESIZES else 0.2) if case in self.untried else 0.002
            if self.random.random() < chance:
                self.untried.discard(case)
                if fault == "crash":
                    raise Crash
                self.another_tick()

    def another_tick(self):
        self.nested = True
        with suppress(FunctionError):
            invoke(self.stack, "flow_tick")
        self.nested = False


@pytest.mark.parametrize("seed", [1])
def test_no_crash_repeat_or_overlap_exceeds_a_bound_the_budget_or_a_quota(deploy, seed):
    # So restless a controller wants a resize at every tick.
    restless = {"controller": "adaptive", "gain": 5}
    stack = deploy(stream=restless, table=restless | {"gain": 50})
    levels = random.Random(seed)
    clicks = click_stream(stack, lambda minute: levels.choice([50, 50, 60_000]))
    faults = Faults(stack, seed)
    stack.calls.interceptors.insert(0, faults)
    for _ in range(110):
        minutes(stack, 1)
        if faults.random.random() < 0.1:
            faults.another_tick()

    flow, limits = stack.config.flows["clicks"], stack.capacity.limits
    assert faults.untried == set()
    assert limits.refusals == []
    for name, layer in flow.layers.items():
        changes = [each for each in limits.changes if each.resource == layer.resource]
        assert all(layer.min <= each.after <= flow.ceilings()[name] for each in changes)
        assert len({each.at for each in changes}) == len(changes)
    hourly = [
        sum(units * flow.layers[name].hourly_price for name, units in each.units.items())
        for each in clicks.minutes
    ]
    assert 24 * max(hourly) <= flow.budget.amount
    stream = [each for each in limits.changes if each.service == "kinesis"]
    assert 6 < len(stream) <= 10
    assert all(each.after > each.before for each in stream[6:])
    assert sum(each.service == "dynamodb" and each.after < each.before for each in limits.changes) in (4, 5)
