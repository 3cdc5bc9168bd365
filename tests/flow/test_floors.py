"""A layer that its owner's size served is served as well under control."""

import gzip
import json
import re
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import pytest

from benchmarks.flow.world import START, batches, daily_cycle, in_bursts, with_hot_key, world
from rightsizer.flow.choice import choose
from rightsizer.flow.control import Control
from rightsizer.flow.history import DemandHistory
from rightsizer.flow.simulation import simulate
from rightsizer.flow.state import LayerState, MetricSample, Resource
from rightsizer.flow.steering import LayerObservation, needs_history, steer

DAY = 1440


def alerts(steered):
    return [entry.alert for entry in steered.entries if entry.alert]


def test_without_history_it_goes_below_its_starting_size_only_after_a_day():
    table = world("dynamodb", 1500).run(np.full(DAY + 60, 100))
    assert set(table.sizes[:DAY]) == {1500}
    assert "Until it has seen a day of weekday traffic" in table.entries[100].reason
    assert table.sizes[-1] < 1000


@pytest.mark.parametrize(("period", "length", "cost"), [(15, 3, 1.01), (60, 10, 0.75)])
def test_a_table_serves_every_regular_batch(period, length, cost):
    demand = 20 + 980 * batches(1.5, period, length, jitter=1)[0]
    table = world("dynamodb", 1500).run(demand[1500:], history=demand[:1500])
    assert sum(table.unserved) == 0
    assert np.mean(table.sizes) <= cost * 1500


@pytest.mark.parametrize("service", ["kinesis", "dynamodb", "ecs", "flink"])
def test_a_weekly_batch_is_served_from_its_second_occurrence(service):
    busy, second = batches(17, period=7 * 144, length=6, jitter=20)  # In rows of ten minutes.
    demand = 4 + 36 * busy[: second + 50]
    replay = simulate(demand.tolist(), Control(lag_s=600, period_s=600).on(service), 600, initial=58)
    assert min(replay.capacity) < 15
    assert (replay.capacity >= demand)[second:].all()


def test_capacity_is_given_back_between_nightly_batches_and_the_reason_names_them():
    demand = 4 + 36 * batches(1, period=144, length=6, jitter=2)[0]
    replay = simulate(demand.tolist(), Control(lag_s=600, period_s=600).on("ecs"), 600, initial=58)
    assert replay.unserved == 0
    assert np.mean(replay.capacity[-288:]) < 0.5 * 58
    assert "come every 24 h" in "".join(reason for *_, reason in replay.resizes)


def test_a_daily_cycle_costs_30_percent_less_than_left_alone():
    demand = 40 * daily_cycle(3, night=0.2)
    stream = world("kinesis", 58).run(demand[: 2 * DAY], history=demand[:-DAY])
    assert sum(stream.unserved) == 0
    assert np.mean(stream.sizes) < 0.7 * 58


@pytest.mark.parametrize(
    ("service", "units", "demand", "serve"),
    [
        ("kinesis", 32, 5, with_hot_key(0.14)),
        ("kinesis", 16, 4, in_bursts(20)),
        ("dynamodb", 1500, 300, in_bursts(20)),
    ],
)
def test_throttling_undoes_a_shrink_sets_a_floor_and_alerts_once(service, units, demand, serve):
    layer = world(service, units, serve).run(np.full(600, demand), history=np.full(1500, demand))
    assert 0 < np.count_nonzero(layer.unserved) <= 10
    assert sum(layer.unserved[300:]) == 0
    (alert,) = alerts(layer)
    assert f"throttled at {min(layer.sizes)} units" in alert
    assert f"back to {layer.sizes[-1]}" in alert
    floor, now = layer.state.throttling.floor_at, layer.entries[-1].at
    assert (floor(now + 7.5 * 86400), floor(now + 8 * 86400)) == (layer.sizes[-1], 0)


def test_when_one_step_back_is_not_enough_it_returns_to_its_owners_size():
    table = world("dynamodb", 1500).run(np.full(200, 100), history=np.full(1500, 100))
    assert table.units < 400
    table.serve = in_bursts(5)
    table.run(np.full(30, 100))
    assert (table.units, table.unserved[-1], len(alerts(table))) == (1500, 0, 1)


def test_a_quiet_table_that_fills_up_grows_to_its_target_and_no_further():
    table = world("dynamodb", 100).run([5] * 30 + [150] * 30)
    assert 150 / 0.7 <= table.units <= max(table.sizes) < 2 * 150 / 0.7
    assert alerts(table) == []


@pytest.mark.parametrize(("demand", "units"), [(1000, 1500), (1400, 1500), (700, 1000)])
def test_a_share_stops_growth_but_cuts_no_busy_table(demand, units):
    table = world("dynamodb", 1500, share=640).run(np.full(120, demand), history=np.full(1500, demand))
    assert sum(table.unserved) == 0
    assert table.units == pytest.approx(units, rel=0.1)
    assert max(table.sizes) == 1500


def test_a_table_above_its_share_keeps_what_it_could_not_have_back():
    demand = 100 + 900 * daily_cycle(2.6, night=0)
    table = world("dynamodb", 1500, share=640).run(demand[2 * DAY :], history=demand[: 2 * DAY])
    assert sum(table.unserved) == 0


def test_a_pause_cuts_no_table_to_its_share():
    assert set(world("dynamodb", 1500, share=640).run(np.full(10, 1000), paused=True).sizes) == {1500}


@pytest.mark.parametrize(
    ("length", "advice"),
    [(1, (3.6, 18.72)), (12, None)],
)
def test_a_pattern_that_is_cheaper_on_demand_is_told_with_both_prices(length, advice):
    demand = np.tile([0] * (15 - length) + [1000] * length, 100)
    reason = world("dynamodb", 1200).run(demand[:3], history=demand).entries[0].reason
    prices = re.search(r"On-demand .* \$([\d.]+) a day, against \$([\d.]+) provisioned", reason)
    assert (prices and tuple(map(float, prices.groups()))) == (advice and pytest.approx(advice, rel=0.01))


def test_an_outage_adds_to_the_history_and_does_not_replace_it():
    tier = world("ecs", 20).run(np.full(60, 3.5), history=np.full(1500, 3.5))
    now = tier.entries[-1].at + 7200
    assert tier.units == 5
    assert needs_history(tier.state, now)
    history = [MetricSample(at, 0.7) for at in range(now - 2 * 86400, now - 900, 60)]
    seen = {"now": now, "name": "it", "layer": tier.layer, "ceiling": 99, "samples": [], "history": history}
    steer(tier.state, LayerObservation(resource=Resource(units=5), **seen))
    assert tier.state.history.series()[0] == pytest.approx(np.full(1500 + 164, 3.5), rel=0.01)
    assert not needs_history(tier.state, now + 60)


def test_state_of_format_1_goes_on_with_its_quota_and_its_owners_size():
    lines = (Path(__file__).parents[1] / "data/stored/v1/table.jsonl").read_text().splitlines()
    (item,) = [each for each in map(json.loads, lines) if each["pk"] == "resource#dynamodb/counts//write"]
    state, table = msgspec.convert(item["body"], LayerState), world("dynamodb", 627)
    now, spent = int(state.ticked_at) + 60, [each for each in state.real.resizes if each.after < each.before]
    assert needs_history(state, now)
    history = [MetricSample(at, 70) for at in range(now - 4 * 86400, now - 900, 60)]
    samples = [MetricSample(at, 70) for at in range(now - 900, now - 60, 60)]
    seen = {"now": now, "name": "it", "layer": table.layer, "ceiling": 999, "samples": samples}
    entry = steer(state, LayerObservation(resource=Resource(units=627), history=history, **seen))
    assert (entry.action, entry.own, state.real.resizes[:-1]) == ("shrink", 200, spent)
    assert state.history.rows > DAY


def stored_by_0_1_0(resource):
    lines = gzip.decompress((Path(__file__).parent / "state_255ba4e.jsonl.gz").read_bytes()).splitlines()
    (body,) = [item["body"] for item in map(json.loads, lines) if resource in item["pk"]]
    return body, msgspec.json.decode(json.dumps(body), type=LayerState)


def next_tick(state, service, load):
    now = int(state.ticked_at) + 60
    seen = {"now": now, "name": "it", "layer": world(service, 1).layer, "ceiling": 9999}
    samples = [MetricSample(now - 120, load)]
    return steer(state, LayerObservation(resource=Resource(units=state.real.units), samples=samples, **seen))


def test_a_floor_that_release_0_1_0_set_still_holds():
    body, state = stored_by_0_1_0("dynamodb")
    assert msgspec.to_builtins(state)["safeguards"] == body["safeguards"]
    entry = next_tick(state, "dynamodb", 300)
    assert (entry.after, entry.own, entry.alert) == (body["safeguards"]["throttling"]["floor"], 1500, "")
    assert state.floor_at(entry.at + 7 * 86400) == entry.after
    assert state.history.rows > DAY and state.safeguards is None


def test_a_batch_that_release_0_1_0_could_not_measure_keeps_the_owners_size():
    _, state = stored_by_0_1_0("ecs")
    assert next_tick(state, "ecs", 4 / 58).after == 58
    assert state.auto.choice.days > 1.6


def consume(layer, minutes, load, keeps_up_with):
    """Returns the consumer's lag at each minute. Its speed is in proportion to the layer's size."""
    lags = [0]
    for _ in range(minutes):
        layer.run([load], behind_s=lags[-1] * (lags[-1] > 60))
        lags.append(max(0, lags[-1] + 60 * (1 - layer.units / keeps_up_with)))
    return lags


@pytest.mark.parametrize(
    ("service", "own", "needed", "back_to"),
    [("kinesis", 20, 17.2, 20), ("kinesis", 40, 17.2, 18), ("ecs", 20, 17.2, 20)],
)
def test_a_backlog_that_grows_undoes_a_shrink_and_alerts_once(service, own, needed, back_to):
    load = 6 if service == "kinesis" else 2
    layer = world(service, own).run([load], history=np.full(1500, load))
    lags = consume(layer, 2 * DAY, load, needed)
    assert 60 < max(lags) < 600 and max(lags[DAY:]) == 0
    assert set(layer.sizes[DAY:]) == {back_to}
    (alert,) = alerts(layer)
    assert f"from {min(layer.sizes)} units back to {back_to}" in alert


def test_a_backlog_that_outlasts_one_step_back_returns_it_to_its_owners_size():
    stream = world("kinesis", 40).run(np.full(600, 6), history=np.full(1500, 6))
    assert stream.units < 15
    assert consume(stream, 400, 6, keeps_up_with=30)[-1] == 0
    assert stream.units == 40


def test_a_backlog_that_falls_from_the_start_undoes_nothing():
    tier = world("ecs", 20).run(np.full(30, 2), history=np.full(1500, 2))
    for behind_s in range(900, 60, -30):
        tier.run([2], behind_s=behind_s)
    assert (tier.units, alerts(tier)) == (3, [])


def test_a_fall_that_was_never_seen_is_followed_only_after_a_day():
    table = world("dynamodb", 1000).run(np.full(60, 600), history=np.full(1500, 600))
    usual = table.units
    table.run([10] * 180 + [600] * 200)
    assert (sum(table.unserved), min(table.sizes)) == (0, usual)
    assert "may be an outage" not in table.entries[-1].reason


def test_an_outage_at_noon_is_one_even_if_nights_are_as_quiet():
    demand = 40 * daily_cycle(3, night=0.1)
    demand[2 * DAY + 400 : 2 * DAY + 720] = 4
    tier = world("ecs", 58).run(demand[2 * DAY : 2 * DAY + 800], history=demand[: 2 * DAY])
    assert sum(tier.unserved) == 0
    assert "may be an outage" in "".join(entry.reason for entry in tier.entries[600:610])


def test_a_first_quiet_weekend_does_not_cost_the_monday_after_it():
    week = [36] * 5 * 144 + [4] * 2 * 144 + [36] * 6  # In rows of ten minutes.
    control = Control(lag_s=600, period_s=600).on("dynamodb")
    assert simulate(week, control, 600, start=START + 4 * 86400, initial=100).unserved == 0


def test_a_flow_that_starts_on_a_saturday_serves_monday():
    week = [4] * 288 + ([4] * 54 + [36] * 54 + [4] * 36) * 2 + [4] * 6  # In rows of ten minutes.
    control = Control(lag_s=600, period_s=600).on("dynamodb")
    replay = simulate(week, control, 600, start=START + 2 * 86400, initial=100)
    assert replay.unserved == 0
    assert replay.capacity[431] == 100 > replay.capacity[-1]


@pytest.mark.parametrize("service", ["kinesis", "dynamodb", "ecs", "flink"])
def test_a_layer_that_is_steady_at_85_percent_is_not_grown(service):
    demand = 85 * np.random.default_rng(1).lognormal(0, 0.02, DAY + 200)
    assert set(world(service, 100).run(demand).sizes) == {100}


def test_one_backfill_above_the_owners_size_is_not_paid_for_afterwards():
    demand = np.full(5 * 144, 10.0)
    demand[300:310] = 500
    replay = simulate(demand.tolist(), Control(lag_s=600, period_s=600).on("ecs"), 600, initial=20)
    assert max(replay.capacity[330:]) <= 20


def test_a_looser_limit_buys_a_smaller_size_and_the_choice_says_why():
    history, control = DemandHistory(), Control(lag_s=180, own=100)
    for minute, demand in enumerate(np.random.default_rng(1).gamma(4, 5, 3 * DAY)):
        history.record(60 * minute, demand, 20)
    strict, loose = (choose(history, replace(control, max_unserved=each), 4, 0) for each in (0.0001, 0.05))
    assert strict.unserved <= 0.0001 < loose.unserved <= 0.05
    assert loose.mean_units < 35 < 60 < strict.mean_units
    assert f"a fixed size of {loose.rule.fixed}: the cheapest rule" in loose.explain(
        replace(control, max_unserved=0.05)
    )


@pytest.mark.parametrize(("service", "units"), [("kinesis", 20), ("dynamodb", 1000)])
def test_a_layer_that_is_nearly_full_but_never_throttled_keeps_its_owners_size(service, units):
    demand = units * np.random.default_rng(0).uniform(0.94, 0.97, DAY + 60)
    assert set(world(service, units).run(demand).sizes) == {units}


def test_a_table_that_is_deployed_before_its_traffic_waits_for_it():
    table = world("dynamodb", 1000).run(np.r_[np.zeros(30), np.full(30, 600)], history=np.zeros(2 * DAY))
    assert set(table.sizes) == {1000}


def test_an_outage_is_not_followed_in_the_last_hour_of_its_first_day():
    demand = np.r_[np.full(10, 600), np.full(DAY - 30, 5), np.full(20, 600)]
    assert sum(world("dynamodb", 1000).run(demand, history=np.full(DAY + 60, 600)).unserved) == 0


def test_a_loose_limit_does_not_make_a_compute_tier_swing_between_full_and_half_as_large_again():
    tier = world("ecs", 200, max_unserved="1%").run(np.full(60, 100), history=np.full(DAY + 60, 100))
    assert 100 < min(tier.sizes[10:]) <= max(tier.sizes[10:]) < 115


def test_a_reason_leaves_out_a_floor_that_a_higher_one_overruled():
    stream = world("kinesis", 20).run(np.full(3, 4), history=np.full(DAY + 60, 4), lag_unknown=True)
    assert stream.entries[0].reason.count("fits. No consumer reports its lag") == 1
