import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rightsizer.flow.adaptive import Adaptive
from rightsizer.flow.control import Control, Reading, Situation
from rightsizer.flow.simulation import simulate


def control_for(service=None, **changes):
    """Its owner's size is 1, so that what is tested is the controller and not the safeguards."""
    control = replace(Control(lag_s=180, own=1), **changes)
    return control.on(service) if service else control


def test_the_adaptive_law_follows_its_equations():
    # y_ref = 60, l0 = 0.03, γ = 0.0003, u0 = 10. Each row: y, then l += γ(y − 60), then u += l(y − 60).
    worked = [
        (90, 0.039, 11.17),
        (100, 0.051, 13.21),
        (80, 0.057, 14.35),
        (60, 0.057, 14.35),
        (20, 0.045, 12.55),
        (0, 0.027, 10.93),
        (0, 0.010, 10.33),  # 0.009, clamped
        (70, 0.013, 10.46),
    ]
    law, units = Adaptive(), 10
    for percent, gain, exact in worked:
        situation = Situation(0, units, [], Reading(0, units * percent / 100, units))
        units = law.propose(Control(target=0.6), situation).units
        assert (law.gain, law.units, units) == (pytest.approx(gain), pytest.approx(exact), round(exact))


def test_the_adaptive_gain_has_an_upper_limit():
    law = Adaptive()
    for _ in range(10):
        law.propose(Control(target=0.6), Situation(0, 10, [], Reading(0, 10, 10)))
    assert law.gain == pytest.approx(0.09)


@pytest.mark.parametrize("demand", [0, 0.2, 7, 14, 70_000])
def test_steady_demand_settles_at_the_target(demand):
    capacity = simulate([demand] * 200, control_for(), initial=5).capacity
    assert set(capacity[10:]) == {max(math.ceil(round(demand / 0.7, 6)), 1)}


@pytest.mark.parametrize(
    ("service", "minutes"), [(None, 4), ("dynamodb", 4), ("ecs", 16), ("kinesis", 14), ("flink", 100)]
)
def test_a_tenfold_step_is_served_and_given_back(service, minutes):
    replay = simulate([5] * 200 + [50] * 300 + [5] * 2000, control_for(service))
    assert min(replay.capacity[200 + minutes : 500]) >= 50
    assert max(replay.capacity) <= 2 * 50 / 0.7
    assert replay.capacity[-1] <= 13


def test_a_bound_leaves_nothing_to_unwind():
    capacity = simulate([500] * 600 + [7] * 30, control_for(high=40)).capacity
    assert max(capacity) == 40
    assert capacity[-20] <= 11


def test_missing_readings_hold_the_size():
    capacity = simulate([14] * 50 + [math.nan] * 50 + [70] * 50, control_for()).capacity
    assert set(capacity[:104]) == {20}
    assert min(capacity[104:]) >= 100


def test_a_ramp_is_met_ahead_of_the_lag():
    replay = simulate([100 + 2.0 * minute for minute in range(400)], control_for(target=1))
    assert np.abs(replay.capacity - replay.demand)[200:].max() <= 3  # Following it would trail by 8.


def test_an_hourly_spike_is_met_before_it_comes():
    replay = simulate([60 if minute % 60 >= 55 else 10 for minute in range(1200)], control_for(target=0.9))
    assert (replay.capacity >= replay.demand)[600:].all()
    assert np.mean(replay.capacity[600:]) < 30  # A fixed size would be 67.


demands = st.lists(st.floats(0, 3000) | st.just(math.nan), min_size=2, max_size=40)


@settings(max_examples=25)
@given(demands, st.integers(0, 5), st.integers(0, 39), st.sampled_from(["auto", "adaptive"]))
def test_capacity_depends_only_on_the_past(demand, lag, row, controller):
    control = control_for(lag_s=60 * lag, controller=controller)
    other = demand[:row] + [9999.0] * len(demand[row:])
    first, second = (simulate(each, control, initial=3).capacity for each in (demand, other))
    assert first[: row + lag + 1] == second[: row + lag + 1]


@settings(max_examples=15)
@given(demands, st.sampled_from(["kinesis", "dynamodb", "flink"]), st.sampled_from(["auto", "adaptive"]))
def test_no_demand_breaks_a_quota(levels, service, controller):
    control = control_for(service, controller=controller, low=2, high=900, lag_s=600, period_s=600)
    replay = simulate(np.repeat(levels, 12).tolist(), control, step_s=600, initial=50)
    sizes = [50] + [units for _, units, _ in replay.resizes]
    steps = [
        (row * 600, before, after) for (row, after, _), before in zip(replay.resizes, sizes, strict=False)
    ]
    assert 2 <= min(sizes) <= max(sizes) <= 900
    for index, (at, before, after) in enumerate(steps):
        last_day = [step for step in steps[:index] if step[0] > at - 86400]
        fell_today = [when for when, old, new in last_day if new < old and when // 86400 == at // 86400]
        if service == "kinesis":
            assert len(last_day) < (6 if after < before else 10)
            assert before / 2 <= after <= 2 * before
        elif service == "flink":
            assert len(last_day) < 8
            assert not last_day or at - last_day[-1][0] >= 1800
        elif after < before:
            assert len(fell_today) < 4 or at - fell_today[-1] >= 3600


def test_the_default_wastes_less_than_target_tracking_on_the_world_cup(public_data):
    from benchmarks.flow.baselines import TargetTracking

    values = np.loadtxt(public_data / "traces/rate/worldcup98_1min.csv", delimiter=",", skiprows=1, usecols=1)
    demand = (values[:5000] * 20 / values[:5000].mean()).tolist()
    ours = simulate(demand, control_for(target=0.9, own=0))
    theirs = simulate(demand, control_for(target=0.88), controller=TargetTracking())
    assert ours.unserved < theirs.unserved
    assert ours.mean_units < theirs.mean_units
