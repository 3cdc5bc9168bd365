import json
from pathlib import Path

import pytest

from rightsizer.aws import deployment
from rightsizer.aws.clients import client
from rightsizer.aws.emr.direct_logs import proof_record
from rightsizer.aws.emr.log_settings import container_log_dir
from rightsizer.aws.emr.runs import ENDED
from rightsizer.aws.store.controls import all_controls
from rightsizer.aws.store.jobs import fleet
from rightsizer.spark.job_request import monitoring, with_properties
from rightsizer.spark.plugin import JAR
from rightsizer_tools.local.emr import Result, upload
from rightsizer_tools.local.moto_shortcuts import FastStack
from tests.flow import rig as flows
from tests.safety_net.rig import DOWNLOAD, with_net
from tests.stack.rig import CLUSTER, MIDNIGHT, fail_calls, heap_replay, no_log, request
from tests.team.rig import document, observed

VERTICAL = "--conf spark.kubernetes.driver.annotation.emr-containers.amazonaws.com/dynamic.sizing=true"

PRINTED = {"stderr": b"INFO", "stdout": b"Pi is roughly 3"}


def set_up_account(stack, action="sts:AssumeRoleWithWebIdentity"):
    stack.emr.describe_virtual_cluster = lambda id: {"virtualCluster": {"state": "RUNNING"}}
    trust = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": action, "Principal": "*"}]}
    client("iam").create_role(RoleName="jobs", AssumeRolePolicyDocument=json.dumps(trust))
    client("sns").subscribe(TopicArn=deployment.current().topic, Protocol="email", Endpoint="a@example.com")


def with_status(findings, status):
    return {each["check"]: f"{each['detail']} {each['fix']}" for each in findings if each["status"] == status}


def test_a_healthy_deployment_passes_every_check(deploy, cli):
    stack = deploy()
    set_up_account(stack)
    observed(stack)
    findings = document(cli("doctor", "--json"))
    assert {each["status"] for each in findings} == {"ok"}
    assert {"cluster", "role", "logs", "autoscalers", "runs", "advice"} < set(with_status(findings, "ok"))


def test_each_fault_comes_with_its_fix(deploy, cli):
    stack = deploy()
    set_up_account(stack, action="sts:AssumeRole")
    del stack.emr.describe_virtual_cluster
    Path("rightsizer.yaml").write_text("virtual_clusters: [another]")
    observed(stack, "quiet", more="")
    observed(stack, "scaled", more=VERTICAL, executionRoleArn="arn:aws:iam::123456789012:role/other")
    stack.emr.runs["lost"] = next(iter(stack.emr.runs.values())) | {"id": "lost", "name": "lost"}
    fail_calls(stack, "AuthorizationError", service="sns")
    fail_calls(stack, "ResourceNotFoundException", service="lambda")

    findings = document(cli("doctor", "--json"), status=1)
    failed, warned = with_status(findings, "failed"), with_status(findings, "warning")
    assert "list-virtual-clusters" in failed["cluster"]
    assert "update-role-trust-policy" in failed["role"]
    assert "quiet, scaled. Set logging.eventLog.dir" in failed["logs"]
    assert "vertical autoscaling sizes the executor pods of scaled" in warned["autoscalers"]
    assert "ResourceNotFound" in failed["advice"]
    assert "role/other" in warned["role"]
    assert "not recorded: lost" in warned["runs"]
    assert "cdk deploy" in warned["configuration"]
    assert list(with_status(findings, "unchecked")) == ["alerts"]


def test_a_role_that_may_not_read_the_plugin_is_found(deploy, cli):
    set_up_account(deploy())
    assert "may read" in with_status(document(cli("doctor", "--json")), "ok")["plugin"]
    denial = {
        "Version": "2012-10-17",
        "Statement": [{"Effect": "Deny", "Action": "s3:Get*", "Resource": "*"}],
    }
    client("iam").put_role_policy(RoleName="jobs", PolicyName="lake", PolicyDocument=json.dumps(denial))
    assert "a denial" in with_status(document(cli("doctor", "--json"), status=1), "failed")["plugin"]


def test_a_flow_s_rivals_and_missing_resources_are_found(enter, cli):
    stack = enter(FastStack(flows.config(), no_log(), flows.assembly(), MIDNIGHT))
    flows.click_stream(stack, lambda minute: 500)
    flows.minutes(stack, 4)
    client("application-autoscaling").register_scalable_target(
        ServiceNamespace="ecs",
        ResourceId="service/web/counter",
        ScalableDimension="ecs:service:DesiredCount",
        MinCapacity=1,
        MaxCapacity=9,
    )
    text = cli("doctor").stdout
    assert "stream has readings, and no other autoscaler" in text
    assert "workers is left alone: Application Auto Scaling manages it" in text
    assert "There is no Auto Scaling group storm" in text


def without(operation, key):
    def fault(stack):
        def intercept(call, proceed):
            reply = proceed()
            if call.operation == operation:
                for run in reply.get("jobRuns") or filter(None, [reply.get("jobRun")]):
                    run.pop(key, None)
            return reply

        stack.calls.interceptors.append(intercept)

    return fault


def engine_with(**changes):
    return lambda stack: setattr(
        stack.emr, "engine", with_net(heap_replay("join", **PRINTED | changes), rescue=True)
    )


def no_events(stack):
    stack.bus.delays = lambda event: []


def forgetful(stack):
    start = stack.emr.start_job_run
    stack.emr.start_job_run = lambda **request: start(
        **request | ({"clientToken": "new"} if len(stack.emr.runs) == 2 else {})
    )


def executors_log(stack):
    engine = stack.emr.engine

    def with_sidecars(run):
        pods = f"{container_log_dir(run)}/{CLUSTER}/jobs/{run['id']}/containers/spark-{run['id']}"
        if container_log_dir(run):
            upload(f"{pods}/pythonpi-1a2b-exec-1/stderr.gz", b"")
        return engine(run)

    stack.emr.engine = with_sidecars


def odd_rotation(stack):
    engine = stack.emr.engine

    def rotating(run):
        pod = f"{container_log_dir(run)}/{CLUSTER}/jobs/{run['id']}/containers/spark-x/spark-x-driver"
        if "containerLogRotationConfiguration" in monitoring(run):
            upload(f"{pod}/stderr_20270301_1.gz", b"")
            upload(f"{pod}/part-one.gz", b"")
        return engine(run)

    stack.emr.engine = rotating


def refusing_jars(printed):
    def fault(stack):
        engine, private = stack.emr.engine, deployment.current().private_uri
        stack.emr.engine = lambda run: (
            Result(False, 20, submitter=printed.encode()) if private in str(run["jobDriver"]) else engine(run)
        )

    return fault


def unfilled_templates(stack):
    engine = stack.emr.engine

    def forgetting(run):
        result = engine(run)
        if "configurationOverrides" not in run:
            del run["jobDriver"]
        return result

    stack.emr.engine = forgetting


def stripping_quotes(stack):
    engine = stack.emr.engine
    stack.emr.engine = lambda run: engine(
        with_properties(run, {"spark.rightsizer.smoke": "[{name:executors}]"})
    )


def other_id(stack):
    engine = stack.emr.engine
    stack.emr.engine = lambda run: engine(run | {"id": "other"})


@pytest.mark.parametrize(
    ("fault", "failures"),
    [
        (refusing_jars(DOWNLOAD.format(jar=JAR)), []),
        (engine_with(logs={}), ["event log"]),
        (engine_with(stderr=b""), ["stderr"]),
        (engine_with(stdout=b""), ["stdout"]),
        (executors_log, ["sidecars"]),
        (no_events, ["event"]),
        (odd_rotation, ["rotation"]),
        (refusing_jars(""), ["refused jar"]),
        (unfilled_templates, ["job template"]),
        (stripping_quotes, ["quotes"]),
        (forgetful, ["token reuse"]),
        (other_id, ["application id"]),
        (without("ListJobRuns", "clientToken"), ["token in ListJobRuns"]),
        (without("DescribeJobRun", "tags"), ["tags"]),
        (engine_with(succeeded=False), ["launch", "rescue"]),
        (lambda stack: setattr(stack.emr, "engine", heap_replay("join", **PRINTED)), ["rescue"]),
    ],
)
def test_the_smoke_test_names_just_the_assumption_that_is_wrong(deploy, cli, fault, failures):
    stack = deploy(with_net(heap_replay("join", **PRINTED), rescue=True))
    set_up_account(stack)
    fault(stack)
    findings = document(cli("doctor", "--smoke", "--json"), status=int(bool(failures)))
    assert list(with_status(findings, "failed")) == [f"smoke: {name}" for name in failures]
    stack.timeline.advance(1800)
    assert all(run["state"] in ENDED for run in stack.emr.runs.values())
    assert stack.emr.templates == {}
    assert not any(controls.described() for controls in all_controls())
    assert proof_record(request()).read() == ("smoke: direct log" in with_status(findings, "ok"))
    assert proof_record(request()).read() == (not {"event log", "launch"} & set(failures))
    if fault not in (no_events, forgetful):  # which leave a run to be recorded later
        assert list(fleet()) == []
