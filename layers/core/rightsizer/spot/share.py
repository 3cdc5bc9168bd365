"""What each share of Spot is expected to cost and to delay, by replaying the loss of all its executors."""

import math
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from rightsizer.sizing.evidence.evidence import Evidence
from rightsizer.sizing.models.duration import DurationModel
from rightsizer.sizing.models.saving import cost_on
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.records import Run
from rightsizer.sizing.strategies.auto import DEADLINE_MARGIN
from rightsizer.spark.dimensions import Size
from rightsizer.spark.prices import cost_of
from rightsizer.spark.size import Request, is_dynamic
from rightsizer.spot.conditions import Conditions
from rightsizer.spot.placement import PENDING_S, on_spot

SHARES = [tenths / 10 for tenths in range(1, 11)]
USUAL_POD_START_S, SLOW_POD_START_S = 180, 300
"""For a replacement, which needs a new node and its image."""
OFTEN, UNFORESEEN_GROWTH = 0.05, 2
"""Where more runs than this are hit, a heavy night soon is too. A deadline must hold on twice the input."""
MOMENTS = np.linspace(0, 1, 11)
"""The parts of a run in which a loss is replayed."""


class Option(NamedTuple):
    share: float
    cost: float
    """As expected, with losses and waits."""
    slack: float
    """By what share the run could be slower still. Below 0, the policy doesn't allow this option."""
    chance: float = 0
    """Of a loss or a wait."""
    worst_delay_s: float = 0


def options(
    evidence: Evidence, model: DurationModel, size: Size, baseline: Size, conditions: Conditions
) -> list[Option]:
    """The first has no Spot. Slowdown is counted against `baseline`."""
    policy, request = evidence.policy, evidence.request
    run = sorted(evidence.similar, key=_work)[len(evidence.similar) // 2]
    heaviest = max(evidence.reliable, key=lambda each: _work(each) * max(1, evidence.growth(each)))
    seconds, baseline_s = map(float, model.seconds(run, model.sizes(size, baseline)))
    held_s = float(model.executor_seconds(run, model.sizes(size), np.array([seconds]))[0])
    cost, driver_rate = cost_on(size, run, model, policy), cost_of(size, request, policy, 1, 0)
    executors_cost, gain = (
        cost_of(size, request, policy, 0, held_s),
        -price_change(size, request, policy, held_s),
    )
    executors = min(size.executors, run.metrics.executors) if is_dynamic(request) else size.executors
    # After a loss or a wait the run leaves Spot, so it meets one of them at most.
    waits, done = conditions.chance_of_no_room, (MOMENTS[1:] + MOMENTS[:-1]) / 2
    losses = (1 - waits) * -np.diff(np.exp(-MOMENTS * seconds / 3600 / conditions.hours_between_losses))
    chance = float(waits + losses.sum())
    growth = max(1, evidence.growth(heaviest)) * (UNFORESEEN_GROWTH if chance > OFTEN else 1)
    longest_s = DEADLINE_MARGIN * float(model.slow_seconds(heaviest, model.sizes(size), growth)[0])

    def option(share: float) -> Option:
        part = on_spot(share, executors) / executors
        redo_s = _redo_s(model, run, size, executors, part)
        # The other executors work on while the missing ones are replaced.
        idle_s = part * (losses.sum() * USUAL_POD_START_S + waits * (PENDING_S + USUAL_POD_START_S))
        repeated_s, longest_idle_s = float(losses @ done) * redo_s, part * (PENDING_S + SLOW_POD_START_S)
        time_on_spot = 1 - waits - float(losses @ (1 - done))
        extra = (repeated_s + (1 - part) * idle_s) * executors_cost / seconds + (
            repeated_s + idle_s
        ) * driver_rate
        if policy.deadline:
            worst_s = longest_s + DEADLINE_MARGIN * _redo_s(model, heaviest, size, executors, part, growth)
            slack = (policy.deadline - heaviest.startup_s - longest_idle_s) / worst_s - 1
        else:
            slack = (1 + policy.max_slowdown) * baseline_s / (seconds + repeated_s + idle_s) - 1
        expected = cost - part * gain * time_on_spot + extra
        return Option(share, float(expected), float(slack), chance, longest_idle_s + redo_s)

    shares = {on_spot(share, executors): share for share in reversed(SHARES)}
    return [Option(0, cost, 0), *(option(share) for count, share in shares.items() if count)]


def price_change(size: Size, request: Request, policy: Policy, executor_s: float) -> float:
    """What executors cost more on the other kind of node than on the request's own."""
    moved = replace(request, stated=replace(request.stated, spot_executors=not request.stated.spot_executors))
    general = policy.model_copy(update={"prices": policy.prices.general()})
    return cost_of(size, moved, general, 0, executor_s) - cost_of(size, request, policy, 0, executor_s)


def _redo_s(
    model: DurationModel, run: Run, size: Size, executors: int, part: float, growth: float = 1
) -> float:
    """After a loss at the very end: shuffle files go with their executors, so `part` of every stage repeats.

    That takes as long as all its tasks would on 1 / `part` times the executors.
    """
    sizes = model.sizes(size, replace(size, executors=math.ceil(executors / part)))
    whole_s, wider_s = model.seconds(run, sizes, growth) - (run.metrics.fixed_s if run.metrics.curve else 0)
    return max(0.0, float(min(whole_s, max(wider_s, part * whole_s))))


def _work(run: Run) -> float:
    return run.metrics.work_s or (run.duration_s or 0) * run.metrics.mean_executors * run.size.cores
