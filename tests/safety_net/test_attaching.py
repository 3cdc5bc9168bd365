"""Which runs carry the plugin, what it is told, and what is said of it."""

import hashlib
import shlex

import pytest

from rightsizer.agent.delivery import packaged
from rightsizer.aws.clients import client
from rightsizer.aws.s3.objects import open_object
from rightsizer.aws.store.controls import set_controls
from rightsizer.aws.store.jobs import runs_of, summary_record
from rightsizer.client import Client
from rightsizer.safety_net.request import carries_plugin
from rightsizer.spark.job_request import driver_of, properties_of
from rightsizer.spark.plugin import CLASS, JAR, JARS, PLUGINS
from rightsizer_tools.run_text import reasons_of
from rightsizer_tools.wording import dollars
from tests.eventlog.writing import SQL
from tests.safety_net.rig import settings, with_net
from tests.stack.rig import DAY, fail_calls, heap_replay, request
from tests.team.rig import document, observed

JOIN = heap_replay("join")
JDBC_WRITE = {"Event": f"{SQL}Start", "physicalPlanDescription": "Save JdbcRelationProvider@1"}


def night(stack, nights=1, job="orders"):
    """Gives the last run as EMR has it, and as it is stored."""
    for _ in range(nights):
        stack.run({"job": job})
        stack.timeline.advance(DAY / 24)
    return list(stack.emr.runs.values())[-1], runs_of(job, 1)[0]


def test_the_first_run_proves_the_net_and_a_shrunk_run_gets_its_request_as_the_fallback(deploy, cli):
    stack = deploy(with_net(JOIN))
    run, first = night(stack)
    jar = properties_of(run)[JARS]
    assert open_object(jar).read() == packaged(JAR)
    assert hashlib.sha256(packaged(JAR)).hexdigest()[:16] in jar
    assert (properties_of(run)[PLUGINS], settings(run)) == (CLASS, {})
    assert (first.net.state, first.run.context.can_rescue, first.run.sized) == ("proving", False, False)

    run, shrunk = night(stack, 3)
    assert shrunk.run.size.heap_mib < 8192
    assert (shrunk.net.state, shrunk.run.context.can_rescue, shrunk.run.context.can_restore) == (
        "ready",
        True,
        True,
    )
    assert (settings(run)["heapMiB"], bool(settings(run)["lossSigns"])) == ("8192", True)
    assert shrunk.run.request == first.run.request

    orders = next(each for each in document(cli("jobs", "--json")) if each["job"] == "orders")
    assert orders["net"]["state"] == "ready"
    assert not any(
        "plugin" in text or ".net." in text
        for pair in orders["advice_without_net"]["conf"].items()
        for text in pair
    )
    assert "orders: The safety net is ready." in cli("jobs").stdout
    assert "The safety net is ready." in document(cli("history", "orders", "--json"))[-1]["reasons"]


def test_a_rescued_run_says_what_happened_and_the_next_gets_its_request(deploy):
    stack = deploy(with_net(JOIN, rescue=True))
    _, rescued = night(stack, 4)
    assert (rescued.run.outcome, rescued.run.trouble) == ("succeeded", ["heap_oom"])
    story, cost, _ = reasons_of(rescued)[-3:]
    assert "because an executor ran out of heap. Larger executors of 8g+" in story
    assert "the first 2 s later" in story
    assert f"the run cost {dollars(rescued.run.cost)}" in cost
    assert night(stack)[1].run.size.heap_mib > rescued.run.size.heap_mib


DEFAULTS = {"classification": "spark-defaults", "properties": {JARS: "s3://code/a.jar", PLUGINS: "my.Own"}}
OWN = f"--jars 's3://code/a.jar' --conf {PLUGINS}=my.Own"


@pytest.mark.parametrize(
    "given",
    [
        request(more=f"--conf spark.jars=s3://code/lost.jar {OWN}"),
        request(configurationOverrides={"applicationConfiguration": [DEFAULTS]}),
        request(
            jobDriver={
                "sparkSubmitJobDriver": {
                    "entryPoint": "s3://code/e.jar",
                    "sparkSubmitParameters": f"--class E {OWN}",
                }
            }
        ),
        request(
            jobDriver={"sparkSqlJobDriver": {"entryPoint": "s3://code/e.sql", "sparkSqlParameters": OWN}}
        ),
    ],
)
def test_the_job_s_own_jars_and_plugins_are_kept(deploy, given):
    deploy()
    advised = Client().advise(given, job="orders").request
    own, ours = properties_of(advised)[JARS].split(",")
    assert (own, ours.endswith(JAR), properties_of(advised)[PLUGINS]) == (
        "s3://code/a.jar",
        True,
        f"my.Own,{CLASS}",
    )
    driver, key = driver_of(advised)
    assert "--jars" not in shlex.split(driver[key]), "the flag would beat the property"


@pytest.mark.parametrize(
    ("keys", "why"),
    [
        ({"policy": {"safety_net": False}}, "safety_net: false"),
        ({"policy": {"mode": "shadow"}}, "shadow mode"),
        ({"policy": {"mode": "off"}}, "sizing is off"),
        ({"request": request(releaseLabel="emr-7.5.0-spark-rapids-latest")}, "RAPIDS"),
        ({"request": request(releaseLabel="emr-7.3.0-latest")}, "emr-7.4.0"),
        ({"request": request(more="--conf spark.task.maxFailures=2")}, "maxFailures"),
    ],
)
def test_a_job_that_must_not_carry_it_says_why(deploy, keys, why):
    run, stored = night(deploy(with_net(JOIN), **keys))
    assert not carries_plugin(run)
    assert why in stored.net.reason
    assert stored.run.context.can_restore == (why == "shadow mode")


def test_a_pause_a_secured_cluster_and_a_strange_role_rule_it_out(deploy):
    stack = deploy(with_net(JOIN))
    stranger = Client().advise(request(executionRoleArn="arn:aws:iam::123456789012:role/other"), job="orders")
    assert not carries_plugin(stranger.request)
    set_controls("everything", paused=True)
    assert "paused" in night(stack)[1].net.reason
    set_controls("everything", paused=False)
    stack.emr.describe_virtual_cluster = lambda id: {"virtualCluster": {"securityConfigurationId": "lake"}}
    data = {"securityConfigurationData": {"authorizationConfiguration": {"lakeFormationConfiguration": {}}}}
    stack.emr.describe_security_configuration = lambda id: {"securityConfiguration": data}
    run, stored = night(stack)
    assert (carries_plugin(run), "Lake Formation" in stored.net.reason) == (False, True)


@pytest.mark.parametrize("rerunnable", [False, True])
def test_tasks_with_outside_effects_are_rescued_only_if_the_job_is_rerunnable(deploy, rerunnable):
    run, stored = night(deploy(with_net(JOIN, more=[JDBC_WRITE]), policy={"rerunnable": rerunnable}), 4)
    assert (stored.run.context.can_restore, stored.run.context.can_rescue) == (True, rerunnable)
    assert ("heapMiB" in settings(run), "repeatable_tasks" in stored.net.reason) == (
        rerunnable,
        not rerunnable,
    )


@pytest.mark.parametrize(
    ("engine", "carried", "why"),
    [
        (JOIN, True, "never reported"),
        (with_net(JOIN, off="missing_internal"), True, "lacks something"),
        (with_net(JOIN, off="local_checkpoint"), False, "localCheckpoint"),
        (with_net(JOIN, more=[{"Event": "org.apache.spark.sql.streaming.Started"}]), False, "streaming"),
    ],
)
def test_a_net_that_did_not_work_is_not_relied_on(deploy, engine, carried, why):
    run, stored = night(deploy(engine), 2)
    assert (carries_plugin(run), stored.run.context.can_restore, stored.run.context.can_rescue) == (
        carried,
        False,
        False,
    )
    assert stored.net.reason.startswith("No safety net")
    assert why in stored.net.reason


def test_a_run_is_sized_as_with_no_net_if_the_jar_can_t_be_published(deploy):
    stack = deploy(with_net(JOIN))
    night(stack, 3)
    fail_calls(stack, "SlowDown", times=1, operation="PutObject", caller="advise")
    advice = Client().advise(request(), job="orders")
    client("emr-containers").start_job_run(**advice.request)
    stack.timeline.advance(600)
    assert (advice.changed, carries_plugin(advice.request)) == (True, False)
    assert not runs_of("orders", 1)[0].run.context.can_rescue


def test_jobs_take_turns_until_their_platform_is_proven(deploy):
    stack = deploy(with_net(JOIN))

    def carries(job, **fields):
        set_controls("job", job, mode="apply")
        return carries_plugin(Client().advise(request(**fields), job=job).request)

    image = "--conf spark.kubernetes.container.image=ecr.example:443/etl:"
    assert [carries("a", more=image + "1"), carries("b", more=image + "2"), carries("b")] == [
        True,
        False,
        True,
    ]
    stack.timeline.advance(DAY)  # Neither was started, and their turns expire.
    assert [carries("a", more=image + "1"), carries("b", more=image + "2")] == [False, True]
    night(stack)
    assert [carries("a"), carries("b")] == [True, True]


def test_a_turn_that_a_refused_request_could_not_use_is_passed_on(deploy):
    stack = deploy(with_net(JOIN))
    fail_calls(stack, "ValidationException", times=1, operation="StartJobRun")
    assert [carries_plugin(night(stack)[0]) for _ in range(2)] == [False, True]


def test_runs_that_others_start_are_advised_as_with_a_net_and_say_that_they_had_none(deploy):
    observed(deploy(), nights=2)
    latest = summary_record("nightly").read().latest
    assert (latest.net.state, latest.run.context.can_rescue) == ("assumed", True)
    assert "only observed" in latest.net.reason


def test_a_scheduler_that_ignores_its_advice_proves_nothing(deploy):
    stack = deploy(with_net(JOIN))
    client("emr-containers").start_job_run(**Client().advise(request(), job="orders").original)
    stack.timeline.advance(600)
    assert not runs_of("orders", 1)[0].net.carried


def test_a_shaped_job_keeps_its_whole_net(deploy):
    _, stored = night(deploy(with_net(JOIN), policy={"shaping": True}), 2)
    assert (stored.net.state, stored.run.context.can_rescue, stored.run.context.can_restore) == (
        "ready",
        True,
        True,
    )
