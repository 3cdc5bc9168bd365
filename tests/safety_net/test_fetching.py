"""Jobs that may not be able to fetch the plugin's jar."""

import pytest

from rightsizer.aws.emr.parsing import parse
from rightsizer.aws.store.jobs import runs_of
from rightsizer.aws.store.nets import ClusterSecurity, security_record
from rightsizer.client import Client
from rightsizer.config.yaml_text import parse_yaml
from rightsizer.safety_net.obstacles import obstacle_in
from rightsizer.safety_net.request import carries_plugin
from rightsizer.spark.plugin import JAR
from rightsizer_tools.local.emr import Result
from tests.safety_net.rig import DOWNLOAD, failing_with_plugin, with_net
from tests.stack.rig import CLUSTER, DAY, ROLE, heap_replay, request
from tests.team.rig import advised

HEALTHY = with_net(heap_replay("join"))
ONLY_POINTS = "Jobrun failed. Please refer logs uploaded to S3."
TEMPLATE = "kubernetes.driver.podTemplateFile=s3://code/driver.yaml"
GRANTS = "hadoop.fs.s3.s3AccessGrants."


@pytest.mark.parametrize(
    ("settings", "template", "why"),
    [
        (["hadoop.fs.s3.awsAccessKeyId=test"], "", "credentials"),
        (["hadoop.fs.s3a.access.key=test"], "", "credentials"),
        (["hadoop.fs.s3a.bucket.partner.access.key=test"], "", None),
        (["hadoop.fs.s3.customAWSCredentialsProvider=com.example.Chained"], "", "credentials"),
        (
            ["hadoop.fs.s3a.aws.credentials.provider=com.amazonaws.auth.WebIdentityTokenCredentialsProvider"],
            "",
            None,
        ),
        (["hadoop.fs.s3a.endpoint=http://minio:9000"], "", "endpoint"),
        (["hadoop.fs.s3a.endpoint=s3.eu-west-1.amazonaws.com"], "", None),
        ([GRANTS + "enabled=true"], "", "credentials"),
        ([GRANTS + "enabled=true", GRANTS + "fallbackToIAM=true"], "", None),
        (["kubernetes.driverEnv.AWS_ROLE_ARN=other"], "", "credentials"),
        (["kubernetes.driverEnv.AWS_REGION=eu-west-1"], "", None),
        ([TEMPLATE], "spec: {containers: [{env: [{name: AWS_ACCESS_KEY_ID, value: test}]}]}", "credentials"),
        ([TEMPLATE], "spec: {containers: [{workingDir: /opt/app}]}", "workingDir"),
        ([TEMPLATE], "spec: {containers: [{workingDir: /app/x, volumeMounts: [{mountPath: /app}]}]}", None),
        ([TEMPLATE], "spec: {containers: [{workingDir: /home/hadoop/}]}", None),
        ([TEMPLATE], "[", "could not be read"),
        (["kubernetes.driver.waitToReusePersistentVolumeClaim=true"], "", "no more pods"),
        (["kubernetes.allocation.pods.allocator=statefulset"], "", "allocator"),
    ],
)
def test_a_request_that_shows_it_is_refused_the_net_up_front(settings, template, why):
    own = request(more=" ".join(f"--conf spark.{each}" for each in settings))
    obstacle = obstacle_in(parse(own, lambda uri: parse_yaml(template, uri)), [ROLE])
    assert why in obstacle if why else obstacle is None


@pytest.mark.parametrize("shown", [True, False])
def test_one_jobs_own_credentials_leave_the_others_their_net(deploy, shown):
    stack = deploy(HEALTHY)
    stack.run({"job": "orders"})
    stack.emr.engine = failing_with_plugin(HEALTHY, DOWNLOAD)
    partner = request(more="--conf spark.hadoop.fs.s3.awsAccessKeyId=test" * shown)
    assert stack.run({"job": "partner", "request": partner}).status == "SUCCEEDED"
    assert len(runs_of("partner", 9)) == (1 if shown else 2)
    stack.emr.engine = HEALTHY
    stack.timeline.advance(DAY)
    stack.run({"job": "orders"})
    assert runs_of("orders", 1)[0].net.state == "ready"


def refusing(**result):
    return lambda run: Result(False, **{"duration_s": 20} | result) if carries_plugin(run) else HEALTHY(run)


@pytest.mark.parametrize("release", ["emr-7.13.0-latest", "emr-7.14.0-latest"])
def test_a_jar_refused_at_the_submitter_runs_again_as_written_and_somebody_is_told(deploy, release):
    engine = refusing(submitter=DOWNLOAD.format(jar=JAR).encode(), details=ONLY_POINTS)
    stack = deploy(engine, request=request(releaseLabel=release))
    assert stack.run({"job": "orders"}).status == "SUCCEEDED"
    assert [carries_plugin(run) for run in stack.emr.runs.values()] == [True, False]
    assert any("runs as written" in alert for alert in stack.topic.alerts)


@pytest.mark.parametrize(
    ("logs_arrive", "result", "again"),
    [
        (True, {"details": ONLY_POINTS}, True),
        (False, {"details": ONLY_POINTS}, False),
        (True, {"details": ONLY_POINTS, "duration_s": 600}, False),
        (True, {"details": f"Main Spark container terminated with errors. {ONLY_POINTS}"}, False),
        (True, {}, False),
    ],
)
def test_with_no_log_at_all_it_runs_again_only_if_there_was_no_driver(deploy, logs_arrive, result, again):
    stack = deploy(HEALTHY)
    if logs_arrive:
        stack.run({"job": "orders"})
    stack.emr.engine = refusing(**result)
    assert Client().should_run_as_written(advised(stack, job="orders")) == again
    assert any("runs as written" in alert for alert in stack.topic.alerts) == again


def test_a_security_configuration_that_only_encrypts_allows_the_net(deploy):
    stack = deploy(HEALTHY)
    security_record(CLUSTER).create(ClusterSecurity(configured=True))  # as the last release left it
    data = {"securityConfigurationData": {"authorizationConfiguration": {"encryptionConfiguration": {}}}}
    stack.emr.describe_virtual_cluster = lambda id: {"virtualCluster": {"securityConfigurationId": "tls"}}
    stack.emr.describe_security_configuration = lambda id: {"securityConfiguration": data}
    assert carries_plugin(Client().advise(request(), job="orders").request)
