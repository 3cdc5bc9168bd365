"""Whatever a request says about logs, its event log arrives where that breaks nothing."""

import json
import re
from pathlib import Path

import pytest

from rightsizer.aws.emr.direct_logs import proof_record
from rightsizer.aws.s3.objects import listing
from rightsizer.aws.store.jobs import runs_of
from rightsizer.spark.job_request import monitoring, properties_of
from rightsizer_tools.local.calls import refuse
from rightsizer_tools.local.emr import Result, upload
from tests.stack.rig import DAY, heap_replay, heaps, request, submitted

NO_UI = {"monitoringConfiguration": {"persistentAppUI": "DISABLED"}}


def spark(run):
    """It does not start without the folder for its log."""
    folder = properties_of(run).get("spark.eventLog.dir")
    return Result(False, 5) if folder and not list(listing(f"{folder}/")) else heap_replay("join")(run)


def nights(stack, count):
    for _ in range(count):
        assert stack.run({"job": "orders"}).status == "SUCCEEDED"
        stack.timeline.advance(DAY / 4)
    return list(stack.emr.runs.values())


@pytest.mark.parametrize(
    "own",
    [
        request(more="--conf spark.eventLog.rolling.enabled=True"),
        request(more="--conf spark.eventLog.compress=true"),
        request(releaseLabel="emr-spark-8.0.0-latest"),
        request(more="--conf spark.eventLog.enabled=false"),
    ],
    ids=["rolling", "compressed", "Spark 4", "off"],
)
def test_the_sidecar_gets_a_log_that_it_can_copy(deploy, own):
    nights(deploy(spark, request=own), 1)
    assert runs_of("orders", 1)[0].log_read


def test_a_log_in_the_jobs_own_folder_keeps_its_format(deploy):
    more = "--conf spark.eventLog.dir=s3://own-logs/spark --conf spark.eventLog.compress=true"
    (run,) = nights(deploy(request=request(more=more)), 1)
    assert properties_of(run)["spark.eventLog.compress"] == "true"
    assert runs_of("orders", 1)[0].log_read


def test_a_folder_that_the_job_switched_off_is_not_written_to(deploy):
    more = "--conf spark.eventLog.dir=s3://own-logs/spark/gone --conf spark.eventLog.enabled=false"
    (run,) = nights(deploy(request=request(more=more)), 1)
    assert properties_of(run)["spark.eventLog.enabled"] == "false"


def test_without_the_persistent_ui_a_job_is_sized_once_a_smoke_test_has_written_a_log(deploy):
    own = request(more="--conf spark.hadoop.fs.s3.maxConnections=200", configurationOverrides=NO_UI)
    stack = deploy(spark, request=own, policy={"rerunnable": True})
    (run,) = nights(stack, 1)
    assert not any(key.startswith("spark.eventLog") for key in properties_of(run))
    assert "doctor --smoke" in " ".join(runs_of("orders", 1)[0].notes)
    proof_record(own).create(True)
    assert {monitoring(run)["persistentAppUI"] for run in nights(stack, 5)} == {"DISABLED"}
    assert heaps(stack)[-1] != "8g"


@pytest.mark.parametrize(
    "change",
    [
        {"releaseLabel": "emr-6.15.0-latest"},
        {"more": "--conf spark.hadoop.fs.s3.customAWSCredentialsProvider=com.example.Other"},
        {"emrfs-site": {"fs.s3.cse.enabled": "true"}},
        {"denied": True},
    ],
)
def test_a_job_that_the_smoke_test_does_not_speak_for_runs_as_written(deploy, change):
    settings = (
        [{"classification": "emrfs-site", "properties": change["emrfs-site"]}]
        if "emrfs-site" in change
        else []
    )
    fields = {key: change[key] for key in change.keys() & {"releaseLabel", "more"}}
    own = request(**fields, configurationOverrides=NO_UI | {"applicationConfiguration": settings})
    stack = deploy(spark, request=own, policy={"mode": "shadow"})
    proof_record(request()).create(True)

    def deny(call, proceed):
        is_folder = call.operation == "PutObject" and call.params["Key"].endswith("/events/")
        return refuse("AccessDenied") if is_folder and "denied" in change else proceed()

    stack.calls.interceptors.append(deny)
    (run,) = nights(stack, 1)
    assert submitted(run) == own


def test_the_manuals_own_listener_profile_is_evidence(deploy):
    manual = (Path(__file__).parents[2] / "docs/event-logs.md").read_text()
    profile = re.search(r"From your own listener.*?```json(.*?)```", manual, re.DOTALL)[1]

    def listener(run):
        in_effect = json.loads(profile) | {"properties": properties_of(run)}
        upload(f"s3://own-profiles/spark/spark-{run['id']}.json", json.dumps(in_effect).encode())
        return Result(True, 840)

    own = request("32g", "--num-executors 10 --executor-cores 4")
    nights(deploy(listener, request=own, policy={"rerunnable": True}), 4)
    newest = runs_of("orders", 1)[0].run
    assert newest.uncertainty is None and 2048 < newest.size.heap_mib < 32768
    assert 840 <= newest.decision.prediction.duration_s <= 840 * 1.1
