import msgspec
import pytest

from rightsizer.flow.dependencies import Dependency
from rightsizer.flow.forecast import Forecaster
from rightsizer.flow.settings import Layer
from rightsizer.flow.state import LayerState, MetricSample, Resource
from rightsizer.flow.steering import LayerObservation, steer


class Steered:
    """A resource that takes every resize at once."""

    def __init__(self, service, units, **settings):
        self.layer = Layer(
            **{"service": service, "resource": "it", "min": 1, "max": 120, "target": 0.7} | settings
        )
        self.state, self.units, self.now, self.resizes = LayerState(), units, 1_036_800, []

    def tick(self, load, minutes=1, refuse=False, **seen):
        for _ in range(minutes):
            self.now += 60
            samples = [] if load is None else [MetricSample(self.now - 120, load)]
            known = {"now": self.now, "name": "it", "layer": self.layer, "ceiling": self.layer.max}
            entry = steer(
                self.state,
                LayerObservation(resource=Resource(units=self.units), samples=samples, **known, **seen),
            )
            if entry.action != "hold":
                self.resizes.append(entry)
                self.units = self.units if entry.shadow or refuse else entry.after
        return entry


def quiet_for_a_day(steered):
    """With that history, it may go below its starting size."""
    history = [MetricSample(steered.now - ago, 7) for ago in range(90_000, 600, -600)]
    steered.state.throttling.proven = 1
    steered.tick(None, history=history)
    return steered


def spend_down_to_the_reserve(stream):
    for load in (12, 1, 12, 1, 12, 1, 12, 1):
        stream.tick(load, 100)
        if len(stream.resizes) >= 6:
            break


def test_the_last_four_resizes_are_kept_for_growing():
    stream = Steered("kinesis", 8)
    spend_down_to_the_reserve(stream)
    stream.tick(30, 10)
    grown = stream.units
    assert "kept for growing" in stream.tick(1, 100).reason
    assert stream.units == grown >= 30


@pytest.mark.parametrize("safe", [8, 100])
def test_a_pause_may_spend_the_reserve_to_reach_the_safe_size(safe):
    stream = Steered("kinesis", 8, safe=safe)
    spend_down_to_the_reserve(stream)
    assert 6 <= len(stream.resizes) < 10
    stream.tick(None, 10, paused=True)
    assert stream.units == safe
    assert len(stream.resizes) <= 10


def test_the_safe_size_stays_within_reach_of_the_resizes_left():
    stream = Steered("kinesis", 4, safe=120)
    for load in (1, 3, 1, 3, 1, 3, 4, 6, 9):
        stream.tick(load, 90)
    stream.tick(None, 10, paused=True)
    assert stream.units == 120
    assert len(stream.resizes) <= 10


def test_a_pause_returns_to_the_owners_size_and_then_keeps_its_hands_off():
    table = quiet_for_a_day(Steered("dynamodb", 80))
    table.tick(7, 20)
    assert table.units == 10
    table.tick(7, 3, paused=True)
    assert table.units == 80
    table.units = 5
    assert table.tick(70, 5, paused=True).action == "hold"
    assert table.tick(70).action == "grow"


def test_shadow_mode_spends_only_an_imagined_quota():
    stream = Steered("kinesis", 4)
    stream.tick(20, 30, shadow=True)
    assert [entry.after for entry in stream.resizes] == [8, 16, 31]
    assert stream.state.real.resizes == []
    assert stream.tick(20).before == 4


def test_someone_elses_resizes_count_against_the_quota():
    stream = Steered("kinesis", 4)
    for units in range(5, 16):
        stream.tick(None)
        stream.units = units
    assert "are spent" in stream.tick(50, 3).reason


def test_refusals_back_off_and_cost_no_quota():
    stream = Steered("kinesis", 4)
    stream.tick(7, 120, refuse=True)
    assert 8 <= len(stream.resizes) <= 12
    stream.tick(7, 20)
    assert stream.units >= 10
    assert len(stream.state.real.resizes) == 2


def test_nothing_shrinks_while_a_consumer_lags():
    table = quiet_for_a_day(Steered("dynamodb", 100))
    assert "600 s behind" in table.tick(7, 20, behind_s=600).reason
    assert table.tick(7).action == "shrink"


def test_flink_ignores_its_catch_up_readings():
    application = Steered("flink", 8)
    application.tick(0.9, 2)
    grown = application.units
    assert "catching up" in application.tick(1, 50, behind_s=300, catching_up=True).reason
    assert application.units == grown > 8
    assert application.state.reading.demand < 8


@pytest.mark.parametrize(("found", "units"), [(True, 50), (False, 10)])
def test_feed_forward_grows_a_layer_before_its_own_demand_rises(found, units):
    table, upstream = Steered("dynamodb", 10), Forecaster(60, 1)
    fit = Dependency("it", "stream", found, "", intercept=0, slope=7, lag_s=300, r_squared=0.9)
    for level in [1] * 10 + [5]:
        upstream.observe(table.now - 60, level)
        table.tick(7, upstream=(fit, upstream))
    assert table.units == units


def test_the_period_spaces_decisions():
    table = Steered("dynamodb", 10, period="5m")
    for load in range(10, 100, 6):
        table.tick(load)
    assert [entry.at - table.resizes[0].at for entry in table.resizes] == [0, 300, 600]


def test_a_days_state_is_small_and_survives_storage():
    stream = Steered("kinesis", 4)
    for minute in range(1600):
        stream.tick(2 + minute % 7 / 9)
    stored = msgspec.json.encode(stream.state)
    assert len(stored) < 45_000
    assert msgspec.json.decode(stored, type=LayerState) == stream.state
