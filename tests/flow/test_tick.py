import json

import msgspec
import pytest
import yaml

from rightsizer.aws.capacity.records import dependencies_record, history_record, recent_entries, state_record
from rightsizer.aws.capacity.spark import reserve_flow_capacity
from rightsizer.aws.clients import client
from rightsizer.spark.job_request import properties_of
from rightsizer_tools.demo import flow as demo
from rightsizer_tools.demo.clickstream import FLOW
from rightsizer_tools.local.calls import refuse
from rightsizer_tools.local.cloudformation import write_privately
from rightsizer_tools.local.saved import Saved
from rightsizer_tools.target import DEMO_DATA
from tests.flow.rig import assembly, click_stream, config, control, invoke, latest, minutes, publish_writes
from tests.stack.rig import MIDNIGHT, fail_calls, request

START = {"stream": 4, "workers": 3, "table": 200}


def test_a_tenfold_step_is_recovered_from(deploy):
    stack = deploy()
    clicks = click_stream(stack, lambda minute: 1200 if minute < 3 else 12_000)
    minutes(stack, 26)
    assert max(each.rejected for each in clicks.minutes) > 5000
    assert all(each.rejected == each.behind_s == 0 for each in clicks.minutes[-3:])
    assert stack.capacity.limits.refusals == stack.lambdas.errors == []


@pytest.mark.parametrize("outage", ["no data", "errors"])
def test_a_metrics_outage_holds_the_sizes_until_it_ends(deploy, outage):
    stack = deploy()
    clicks = click_stream(stack, lambda minute: 2700 if minute < 3 else 5000)
    minutes(stack, 3)
    clicks.publishing = outage == "errors"
    if outage == "errors":
        fail_calls(stack, "InternalServiceFault", times=8, service="cloudwatch")
    minutes(stack, 8)
    assert clicks.sizes() == START
    assert "min old" in latest("stream").reason
    clicks.publishing = True
    minutes(stack, 13)
    assert clicks.minutes[-1].rejected == 0


def test_a_refused_resize_is_reported_once_and_tried_again(deploy):
    stack = deploy()
    clicks = click_stream(stack, lambda _: 5000)
    fail_calls(stack, "LimitExceededException", times=2, operation="UpdateShardCount")
    stack.calls.interceptors.reverse()  # The refusal has to come before the service accepts the call.
    minutes(stack, 6)
    assert clicks.sizes()["stream"] == 4
    assert "grow" in [entry.action for entry in recent_entries("clicks", "table", 9)]
    minutes(stack, 13)
    actions = [entry.action for entry in recent_entries("clicks", "stream", 99) if entry.action != "hold"]
    assert actions == ["grow", "refused", "grow", "refused", "grow"]
    assert clicks.sizes()["stream"] == 8
    assert len(stack.topic.alerts) == 1


def test_a_new_flow_reads_last_weeks_batch_from_cloudwatch_and_keeps_room_for_it(deploy):
    stack = deploy()
    stack.capacity.cloudwatch.page_size = 10_000
    publish_writes(stack, 8, lambda minute: 119 if 60 < minute < 90 else 20)
    click_stream(stack, lambda _: 400)
    minutes(stack, 4)
    assert latest("table").after == 170
    assert "a fixed size of 170" in latest("table").reason
    assert latest("stream").after == START["stream"]


def test_a_shrink_that_throttles_is_undone_with_one_alert(deploy):
    stack = deploy()
    publish_writes(stack, 4, lambda _: 20)
    clicks = click_stream(stack, lambda _: 400)
    sizes = []
    for _ in range(12):
        minutes(stack, 1)
        sizes.append(clicks.sizes()["table"])
        if sizes[-1] < START["table"]:
            table = (stack.timeline.now().timestamp(), "AWS/DynamoDB", {"TableName": "counts"})
            stack.capacity.cloudwatch.publish(*table, "WriteThrottleEvents", Sum=30)
    assert (min(sizes), sizes[-1]) == (150, 200)
    (alert,) = stack.topic.alerts
    assert "throttled at 150 units" in str(alert)


def test_history_that_could_not_be_read_is_read_at_a_later_tick(deploy):
    stack = deploy()
    publish_writes(stack, 4, lambda _: 20)
    click_stream(stack, lambda _: 400)
    refusing = [True]

    def refuse_history(call, proceed):
        if (
            refusing
            and call.operation == "GetMetricData"
            and call.params["EndTime"] - call.params["StartTime"] > 900
        ):
            refuse("Throttling", "Rate exceeded")
        return proceed()

    stack.calls.interceptors.insert(0, refuse_history)
    minutes(stack, 8)
    assert "Until it has seen a day" in latest("table").reason
    refusing.clear()
    minutes(stack, 2)
    assert latest("table").after == 150
    assert stack.lambdas.errors == []


def test_a_compute_tier_settles_under_steady_traffic(deploy):
    stack = deploy()
    click_stream(stack, lambda _: 3900)
    minutes(stack, 18)
    entries = recent_entries("clicks", "workers", 18)
    assert {round(reading.demand, 6) for entry in entries for reading in entry.readings} == {3}
    assert [entry.after for entry in entries if entry.action != "hold"] == [5]


def test_one_layers_failure_leaves_the_others_sized(deploy):
    stack = deploy()
    clicks = click_stream(stack, lambda _: 3900)
    fail_calls(stack, "InternalFailure", operation="DescribeStreamSummary", caller="flow_tick")
    minutes(stack, 6)
    assert latest("stream").action == "failed"
    assert clicks.sizes()["workers"] > 3
    assert "could not size stream" in str(stack.lambdas.errors[0][1])


def test_shadow_mode_changes_nothing_until_an_operator_applies_it(deploy):
    stack = deploy(mode="shadow", table={"target": 0.7})
    clicks = click_stream(stack, lambda _: 4200)
    minutes(stack, 5)
    assert clicks.sizes() == START
    assert (latest("table").shadow, latest("table").after) == (True, 279)
    control(mode="apply", tuning={"table": {"target": 0.5}})
    minutes(stack, 3)
    assert clicks.sizes()["table"] == 390


def test_a_paused_flow_goes_to_its_safe_sizes_without_readings(deploy):
    stack = deploy(stream={"safe": 12}, table={"safe": 100})
    clicks = click_stream(stack, lambda _: 100)
    clicks.publishing = False
    control(paused=True)
    minutes(stack, 12)
    assert clicks.sizes() == {"stream": 12, "workers": 3, "table": 100}


def test_resources_that_others_size_are_left_alone(deploy):
    stack = deploy()
    click_stream(stack, lambda _: 9000)
    stream = client("kinesis").describe_stream_summary(StreamName="clicks")["StreamDescriptionSummary"]
    client("kinesis").update_stream_mode(
        StreamARN=stream["StreamARN"], StreamModeDetails={"StreamMode": "ON_DEMAND"}
    )
    for path, dimension in [
        ("service/web/counter", "ecs:service:DesiredCount"),
        ("table/counts", "dynamodb:table:WriteCapacityUnits"),
    ]:
        client("application-autoscaling").register_scalable_target(
            ServiceNamespace=dimension.split(":")[0],
            ResourceId=path,
            ScalableDimension=dimension,
            MinCapacity=1,
            MaxCapacity=9,
        )
    minutes(stack, 4)
    assert stack.capacity.limits.changes == []
    assert "on demand" in latest("stream").reason
    assert "Application Auto Scaling" in latest("workers").reason == latest("table").reason


def test_dependencies_are_fitted_by_the_stack_and_by_the_command(deploy, cli, tmp_path):
    stack = deploy()
    click_stream(stack, lambda minute: 2000 + 37 * (minute**2 % 11))
    minutes(stack, 34)
    invoke(stack, "flow_refit")
    slopes = {fit.layer: fit.slope for fit in dependencies_record("clicks").require() if fit.found}
    assert slopes == pytest.approx({"workers": 1000 / 1300, "table": 50}, rel=0.01)

    stack.capacity.cloudwatch.page_size = 100
    (path := tmp_path / "rightsizer.yaml").write_text(
        yaml.safe_dump({"flows": {"clicks": FLOW}}, sort_keys=False)
    )
    fits = json.loads(cli("flow", "dependencies", "--config", path, "--days", 1, "--json").stdout)
    assert {fit["layer"]: fit["slope"] for fit in fits if fit["driver"] == "stream"} == pytest.approx(
        slopes, rel=0.01
    )
    assert "table >= 50*stream" in cli("flow", "dependencies", "--config", path).stdout


def test_a_spark_run_gets_the_streams_volume_its_share_and_a_raised_table(deploy):
    stack = deploy(job={"run_time": "5m"})
    clicks = click_stream(stack, lambda _: 2700)
    minutes(stack, 12)
    share = stack.config.flows["clicks"].ceilings()
    execution = stack.start({"job": "orders", "request": request(more="--num-executors 9")})
    stack.timeline.advance(50, until=lambda: stack.emr.runs)
    (run,) = stack.emr.runs.values()
    assert int(properties_of(run)["spark.executor.instances"]) == share["job"] < 9
    assert stack.capacity.limits.changes[-1][2:] == ("counts", 200, share["table"])
    assert stack.finish(execution).status == "SUCCEEDED"

    minutes(stack, 9)
    assert clicks.sizes()["table"] < 250
    # The second run gets what the first was seen to need, not the whole share.
    given = reserve_flow_capacity(stack.config, "orders", stack.timeline.now())
    assert given[:2] == (2700 * 400 * 600, share["job"])
    assert latest("table").after < 250


def test_the_demo_resizes_every_layer_and_starts_afresh(monkeypatch, tmp_path, cli):
    """Eight minutes of the evening's peak stand for the day, which takes too long here."""
    clicks_at = demo.clicks_at
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(demo, "MINUTES", 8)
    monkeypatch.setattr(demo, "clicks_at", lambda minute: clicks_at(minute + 1200))
    monkeypatch.setattr(demo, "synthesise", lambda *_: assembly())
    earlier = Saved(config().model_dump_json(), assembly(), MIDNIGHT)
    write_privately(DEMO_DATA, msgspec.msgpack.encode(earlier))
    report = json.loads(cli("demo", "--flow", "--json").stdout)
    assert report["refusals"] == []
    for name, layer in report["layers"].items():
        assert START[name] == layer["units"][0] < max(layer["units"]) <= layer["share"]
    assert f"cost ${report['cost']:.2f} of" in cli("demo", "--flow").stdout


def test_a_peak_of_a_month_ago_is_read_and_kept_outside_the_item_that_each_tick_writes(deploy):
    stack = deploy()
    publish_writes(stack, 35, lambda minute: 119 if 6000 < minute < 6060 else 20 + minute**2 % 13 / 10)
    click_stream(stack, lambda _: 400)
    minutes(stack, 4)
    assert latest("table").after == pytest.approx(119 / 0.7, abs=2)
    layer = stack.config.flows["clicks"].layers["table"]
    history, state = (record(layer).require() for record in (history_record, state_record))
    assert history.rows > 34 * 1440 and len(msgspec.json.encode(history)) < 280_000
    assert state.history.rows < 200


def test_without_a_consumers_lag_the_stream_and_its_readers_keep_their_owners_sizes(deploy):
    stack = deploy(stream={"target": 0.7}, workers={"target": 0.7})
    publish = stack.capacity.cloudwatch.publish
    stack.capacity.cloudwatch.publish = lambda *what, **values: (
        "IteratorAge" in what[3] or publish(*what, **values)
    )
    now = int(stack.timeline.now().timestamp())
    for at in range(now - 4 * 86400, now, 300):
        publish(at, "AWS/ECS", {"ClusterName": "web", "ServiceName": "counter"}, "CPUUtilization", Average=10)
        for name in ("IncomingRecords", "IncomingBytes"):
            publish(at, "AWS/Kinesis", {"StreamName": "clicks"}, name, Sum=24_000)
    clicks = click_stream(stack, lambda _: 400)
    minutes(stack, 12)
    assert clicks.sizes() == START
    assert all("No consumer reports its lag" in latest(each).reason for each in ("stream", "workers"))
