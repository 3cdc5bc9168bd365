import pytest
from botocore.exceptions import ClientError

from rightsizer.aws.capacity.cloudwatch import Metric, read_metrics
from rightsizer.aws.clients import client
from tests.flow.rig import click_stream, latest, minutes


def create_others(stack, checkpoints=lambda minute: (100 + minute, 0), **flink):
    """A busy Auto Scaling group, Flink application and index."""
    client("autoscaling").create_launch_configuration(
        LaunchConfigurationName="it", ImageId="ami-1", InstanceType="m5.large"
    )
    client("autoscaling").create_auto_scaling_group(
        AutoScalingGroupName="storm",
        LaunchConfigurationName="it",
        MinSize=1,
        MaxSize=3,
        DesiredCapacity=2,
        AvailabilityZones=["us-east-1a"],
    )
    stack.capacity.flink.run("sessions", 4, **flink)
    key, throughput = (
        [{"AttributeName": "id", "KeyType": "HASH"}],
        {"ReadCapacityUnits": 10, "WriteCapacityUnits": 7},
    )
    index = {
        "IndexName": "by-mail",
        "KeySchema": key,
        "Projection": {"ProjectionType": "ALL"},
        "ProvisionedThroughput": throughput,
    }
    client("dynamodb").create_table(
        TableName="users",
        KeySchema=key,
        AttributeDefinitions=[{"AttributeName": "id", "AttributeType": "S"}],
        ProvisionedThroughput=throughput,
        GlobalSecondaryIndexes=[index],
    )
    publish = stack.capacity.cloudwatch.publish
    for minute in range(-10, 60):
        at = stack.timeline.now().timestamp() + 60 * minute
        publish(at, "AWS/EC2", {"AutoScalingGroupName": "storm"}, "CPUUtilization", Average=99)
        application = (at, "AWS/KinesisAnalytics", {"Application": "sessions"})
        publish(*application, "containerCPUUtilization", Average=30, Maximum=98)
        for name, value in zip(
            ("lastCheckpointDuration", "numberOfFailedCheckpoints"), checkpoints(minute), strict=True
        ):
            publish(*application, name, Maximum=value)
        table = (at, "AWS/DynamoDB", {"TableName": "users", "GlobalSecondaryIndexName": "by-mail"})
        publish(*table, "ConsumedReadCapacityUnits", Sum=600)
        publish(*table, "ReadThrottleEvents", Sum=240)


def test_a_group_an_application_and_an_index_are_resized(deploy):
    stack = deploy("others")
    create_others(stack)
    minutes(stack, 8)
    changes = [each[2:] for each in stack.capacity.limits.changes]
    assert changes == [
        ("storm", 2, 3),
        ("sessions", 4, 6),
        ("users", 10, 20),
    ]  # 3 is the group's own maximum.
    assert "catching up" in latest("flink", "others").reason
    table = client("dynamodb").describe_table(TableName="users")["Table"]
    sizes = [part["ProvisionedThroughput"] for part in (table, *table["GlobalSecondaryIndexes"])]
    assert [(each["ReadCapacityUnits"], each["WriteCapacityUnits"]) for each in sizes] == [(10, 7), (20, 7)]


@pytest.mark.parametrize("allowed", [True, False])
def test_a_resize_keeps_whether_flink_may_drop_state(deploy, allowed):
    stack = deploy("others")
    create_others(stack, allow_non_restored=allowed)
    minutes(stack, 2)
    detail = client("kinesisanalyticsv2").describe_application(ApplicationName="sessions")[
        "ApplicationDetail"
    ]
    assert detail["ApplicationVersionId"] == 2
    running = detail["ApplicationConfigurationDescription"]["RunConfigurationDescription"]
    assert running["FlinkRunConfigurationDescription"] == {"AllowNonRestoredState": allowed}


@pytest.mark.parametrize(
    ("flink", "reason"),
    [
        ({"snapshots": False}, "snapshots are off"),
        ({"autoscaling": True}, "own autoscaling"),
        ({"checkpoints": lambda minute: (100, 0)}, "no checkpoint"),
        ({"checkpoints": lambda minute: (100 + minute, minute > -4)}, "checkpoint failed"),
    ],
)
def test_flink_is_not_restarted_when_that_is_unsafe(deploy, flink, reason):
    stack = deploy("others")
    create_others(stack, **flink)
    minutes(stack, 1)
    assert latest("flink", "others").action == "hold"
    assert reason in latest("flink", "others").reason


def test_a_group_that_is_refreshing_or_has_a_policy_is_left_alone(deploy):
    stack = deploy("others")
    create_others(stack)
    stack.capacity.autoscaling.status["storm"] = "InProgress"
    minutes(stack, 1)
    assert "being updated" in latest("group", "others").reason
    client("autoscaling").put_scaling_policy(
        AutoScalingGroupName="storm", PolicyName="up", AdjustmentType="ChangeInCapacity", ScalingAdjustment=1
    )
    minutes(stack, 1)
    assert "scaling policy" in latest("group", "others").reason


def test_many_metrics_are_read_in_batches_without_the_newest_minute(deploy):
    stack = deploy(mode="off")
    now = stack.timeline.now()
    for number in range(501):
        for ago in (60, 120):
            stack.capacity.cloudwatch.publish(now.timestamp() - ago, "N", {}, str(number), Sum=number)
    found = read_metrics([Metric("N", (), str(number), "Sum") for number in range(501)], now, 300)
    assert list(found.values()) == [{now.timestamp() - 120: number} for number in range(501)]


def test_the_local_services_refuse_what_aws_would(deploy):
    stack = deploy(mode="off")
    click_stream(stack, lambda _: 0)

    def shards(count):
        client("kinesis").update_shard_count(
            StreamName="clicks", TargetShardCount=count, ScalingType="UNIFORM_SCALING"
        )

    def writes(units):
        client("dynamodb").update_table(
            TableName="counts", ProvisionedThroughput={"ReadCapacityUnits": 50, "WriteCapacityUnits": units}
        )

    def refused(resize, units, message):
        with pytest.raises(ClientError, match=message):
            resize(units)

    refused(shards, 9, "in one step")
    refused(writes, 200, "will not change")
    for turn in range(10):
        shards(5 - turn % 2)
        refused(shards, 6, "not ACTIVE")
        if turn < 4:
            writes(199 - turn)
            refused(writes, 500, "being updated")
        minutes(stack, 5)
    refused(shards, 5, "ten times")
    refused(writes, 100, "no decrease left")
