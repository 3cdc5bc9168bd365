"""Runs that the plugin keeps from starting."""

import base64
import re
from dataclasses import replace

import pytest

from rightsizer.aws.store.controls import set_controls
from rightsizer.aws.store.jobs import runs_of
from rightsizer.client import Client
from rightsizer.execution.plugin_settings import net_settings
from rightsizer.safety_net.faults import fault_in
from rightsizer.safety_net.records import Net
from rightsizer.safety_net.request import carries_plugin
from rightsizer.safety_net.signs import sign_properties
from rightsizer.sizing.records import Fallback
from rightsizer.spark.dimensions import Size
from rightsizer.spark.plugin import JAR, NET
from tests.safety_net.rig import DOWNLOAD, LOAD, OWN_BUG, failing_with_plugin, with_net
from tests.stack.rig import DAY, heap_replay, request
from tests.team.rig import advised

HEALTHY = with_net(heap_replay("join"))


def carried(stack):
    return [carries_plugin(run) for run in stack.emr.runs.values()]


@pytest.mark.parametrize(
    ("stderr", "rerunnable", "status", "runs"),
    [
        (DOWNLOAD, False, "SUCCEEDED", [True, False]),
        (LOAD, True, "SUCCEEDED", [True, False]),
        (LOAD, False, "FAILED", [True]),
    ],
    ids=["download", "load, rerunnable", "load"],
)
def test_an_error_that_names_the_plugin_switches_its_platform_off_for_a_week(
    deploy, cli, stderr, rerunnable, status, runs
):
    stack = deploy(failing_with_plugin(HEALTHY, stderr), policy={"rerunnable": rerunnable})
    assert (stack.run({"job": "orders"}).status, carried(stack)) == (status, runs)
    assert runs_of("orders", 9)[0].net.reason.startswith("No safety net")
    assert sum("switched off for a week" in message for message in stack.topic.alerts) == 1
    assert "switched off until" in cli("doctor").stdout

    stack.emr.engine = HEALTHY
    stack.timeline.advance(6 * DAY)
    assert not carries_plugin(Client().advise(request(), job="measured").request)
    stack.run({"job": "orders"})
    stack.timeline.advance(DAY)
    stack.run({"job": "orders"})
    assert [stored.net.state for stored in runs_of("orders", 2)] == ["none", "proving"]


def test_a_failure_that_does_not_name_it_costs_only_that_job_its_net(deploy):
    stack = deploy(failing_with_plugin(HEALTHY, OWN_BUG), policy={"rerunnable": True})
    for _ in range(11):
        stack.run({"job": "orders"})
        stack.timeline.advance(DAY)
    assert carried(stack) == [True, False, True, *[False] * 6, True, False]
    set_controls("job", "measured", mode="apply")
    assert carries_plugin(Client().advise(request(), job="measured").request)


@pytest.mark.parametrize(
    ("stderr", "again"), [(DOWNLOAD, True), (LOAD, False), (OWN_BUG, False)], ids=range(3)
)
def test_the_client_is_told_whether_to_run_as_written(deploy, stderr, again):
    run = advised(deploy(failing_with_plugin(HEALTHY, stderr)), job="orders")
    assert (run["state"], Client().should_run_as_written(run)) == ("FAILED", again)


def test_the_client_starts_no_second_run_of_one_that_left_an_event_log(deploy):
    stderr = DOWNLOAD.format(jar=JAR).encode()
    run = advised(deploy(lambda run: replace(HEALTHY(run), succeeded=False, stderr=stderr)), job="orders")
    assert (run["state"], Client().should_run_as_written(run)) == ("FAILED", False)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (DOWNLOAD.replace("{jar}", "null"), "submit"),
        (f"INFO SparkContext: Running\nLost task 0.0: java.io.IOException: Failed to fetch {JAR}", "plugin"),
        ("java.lang.VerifyError: bad\n\tat rightsizer.plugin.SafetyNet.init(Unknown Source)", "plugin"),
        ("Safety net off: cause=error\njava.lang.Error: x\n\tat rightsizer.plugin.Pods.of(Unknown)", None),
        (
            f"WARN Fetcher: again\njava.io.IOException: {JAR}\n\tat SparkSubmit.prepareSubmitEnvironment(",
            None,
        ),
        (f"WARN NativeCodeLoader: none\n{DOWNLOAD.format(jar=JAR)}", "download"),
        (f"INFO SparkContext: x\njava.nio.file.FileSystemException: /{JAR}: No space left on device", None),
        (f"+ java -XX:OnOutOfMemoryError=kill --jars s3://a/{JAR}", None),
    ],
)
def test_only_an_error_s_own_words_count(text, fault):
    assert fault_in(text.splitlines(), began=False, reported=False) == fault


@pytest.mark.parametrize(
    ("kind", "text", "sign"),
    [
        ("loss", "exited with exit code 137", "sigkill"),
        ("loss", "exit code 137. termination reason: oomkilled", "container_oom"),
        ("loss", "exit code 137. reason: evicted. low on ephemeral-storage", "-"),
        ("loss", "exit code 137. termination reason: containerstatusunknown", "-"),
        ("loss", "executor heartbeat timed out after 130000 ms", "-"),
        ("task", "java.lang.outofmemoryerror: java heap space", "heap_oom"),
        ("task", "python worker exited unexpectedly (crashed)", "container_oom"),
        ("task", "subprocess exited with code 137", "-"),
    ],
)
def test_the_signs_name_only_what_more_memory_relieves(kind, text, sign):
    table = base64.urlsafe_b64decode(sign_properties()[f"{NET}{kind}Signs"] + "==").decode()
    rows = (line.split(" ", 1) for line in table.splitlines())
    assert next((name for name, pattern in rows if re.search(pattern, text)), "-") == sign


def test_a_lower_count_can_be_restored():
    sizes = {
        "cores": 2,
        "heap_mib": 4096,
        "overhead_mib": 512,
        "driver_heap_mib": 1024,
        "driver_overhead_mib": 384,
    }
    net = Net(state="ready", can_restore=True, can_rescue=True)
    given = net_settings(
        net,
        Size(executors=1, **sizes),
        Fallback(size=Size(executors=4, **sizes), above_tasks=16, above_task_s=0),
    )
    assert given == {
        NET + "executors": "4",
        NET + "restoreAboveTasks": "16",
        NET + "restoreAboveTaskSeconds": "1",
    }
