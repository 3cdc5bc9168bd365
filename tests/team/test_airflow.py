"""The operator in real Airflows, through `dag.test()`. Each has only its own packages and our source."""

import json
import os
import subprocess
import time
from pathlib import Path

import pytest

from rightsizer.aws.clients import client
from rightsizer.aws.emr.log_settings import container_log_dir
from rightsizer.aws.store.attempts import attempt_with
from rightsizer.aws.store.controls import set_controls
from rightsizer.sizing.policy import Policy
from rightsizer.spark.job_request import properties_of
from rightsizer_tools.local.calls import refuse
from rightsizer_tools.local.emr import Result
from rightsizer_tools.local.moto_shortcuts import FastStack
from tests.stack.rig import CLUSTER, ROLE, assembly, config, heap_replay, request
from tests.team.endpoint import endpoint

ROOT = Path(__file__).parents[2]
DAGS = Path(__file__).parent / "dags"
# `make test` installs MWAA's oldest and newest, and `make test-airflow` all. With none, the test is skipped.
AIRFLOWS = sorted(ready.parent for ready in ROOT.glob(".venv/airflow-*/.ready"))
SECRET = "hunter2hunter2"
OWN = request(more=f"--conf spark.eventLog.dir=s3://own-logs/spark --conf spark.db.password={SECRET}")
SHARED = {
    "virtual_cluster_id": CLUSTER,
    "execution_role_arn": ROLE,
    "release_label": OWN["releaseLabel"],
    "job_driver": OWN["jobDriver"],
    "poll_interval": 0,
}


def is_changed(run):
    return run["jobDriver"] != OWN["jobDriver"]


def heaps(task):
    return [properties_of(run)["spark.executor.memory"] for run in task["runs"]]


def changed(task):
    return [is_changed(run) for run in task["runs"]]


@pytest.fixture
def stack(enter):
    def engine(run):
        is_first = sum(other["name"] == run["name"] for other in stack.emr.runs.values()) == 1
        if run["name"].startswith("unstarted") and (is_changed(run) or "twice" in run["name"]):
            return Result(False, 400, failure_reason="VALIDATION_ERROR", details=f"No room for {SECRET}")
        if run["name"].startswith("broken") or (run["name"].startswith("retried") and is_first):
            return Result(False, 5, details="The job has a bug.")
        return heap_replay("join")(run)

    def emr(call, proceed):
        if call.operation == "StartJobRun" and "rejected" in call.params["name"] and is_changed(call.params):
            refuse("ValidationException", f"Can't take spark.db.password={SECRET}", call.operation)
        reply = proceed()
        if call.operation == "DescribeJobRun" and not call.caller:
            stack.timeline.advance(300)  # Time passes while a task polls.
        return reply

    # So that three runs are enough for memory to shrink.
    settings = config().model_copy(update={"defaults": Policy(rerunnable=True)})
    stack = enter(FastStack(settings, engine, assembly()))  # on today's date, as Airflow is
    for day in (1, 2, 3):
        client("emr-containers").start_job_run(**OWN | {"name": f"sized-2027-02-0{day}"})
        stack.timeline.advance(600)
    set_controls("job", "sized", mode="apply")
    stack.calls.interceptors.append(emr)
    return stack


def night(stack, airflow, folder):
    """Gives Airflow's output, and each task's state and runs."""
    observed = set(stack.emr.runs)
    with endpoint() as server, (folder / "log").open("w") as output:
        settings = {
            "AIRFLOW_HOME": str(folder),
            "AIRFLOW__CORE__DAGS_FOLDER": str(DAGS),
            "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
            "AIRFLOW__LOGGING__COLORED_CONSOLE_LOG": "false",
            "AIRFLOW__USAGE_DATA_COLLECTION__ENABLED": "false",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.server_port}",
            "NO_PROXY": "127.0.0.1",
            "PYTHONPATH": f"{ROOT / 'layers/core'}{os.pathsep}{ROOT / 'tools'}",
            "SHARED_ARGUMENTS": json.dumps(SHARED),
        }
        process = subprocess.Popen(
            [airflow / "bin/python", DAGS / "nightly.py", folder / "states.json"],
            env={key: value for key, value in os.environ.items() if not key.startswith("AIRFLOW")} | settings,
            stdout=output,
            stderr=subprocess.STDOUT,
        )
        deadline = time.monotonic() + 600
        while process.poll() is None and time.monotonic() < deadline:
            server.handle_request()
        process.kill()
    log = (folder / "log").read_text()
    assert process.wait() == 0, log[-5000:]
    states = json.loads((folder / "states.json").read_text())
    tasks = {name: {"state": state, "runs": []} for name, state in states.items()}
    for run in stack.emr.runs.values():
        if run["id"] not in observed:
            attempt = attempt_with(run["clientToken"])
            context = attempt and attempt.plan.context
            tasks[run["name"].partition("-")[0]]["runs"].append(
                run
                | {"job": attempt and attempt.job}
                | ({"retry": context.retry, "backfill": context.backfill} if context else {})
                | ({"rows": context.input.amount} if context and context.input else {})
            )
    return log, tasks


# One test for each, since starting Airflow takes most of its time.
@pytest.mark.parametrize("airflow", AIRFLOWS, ids=lambda folder: folder.name)
def test_a_night_of_tasks(stack, airflow, tmp_path):
    log, tasks = night(stack, airflow, tmp_path)
    assert {name for name, task in tasks.items() if task["state"] != "success"} == {
        "broken",
        "unstarted_twice",
    }

    # Three runs were observed before the operator was switched in, so its first run is sized.
    for name in ("sized", "deferred"):
        (run,) = tasks[name]["runs"]
        assert (run["job"], run["retry"], run["backfill"]) == ("sized", False, False)
        assert heaps(tasks[name]) != ["8g"]
    for line in ("Requested size: 1 × 2c 8g", "Applied size: 1 ×", "Reason: ", "rightsizer pause sized"):
        assert line in log

    (new,) = tasks["new"]["runs"]
    assert (new["job"], new["rows"], heaps(tasks["new"])) == ("nightly.new", 42, ["8g"])
    assert container_log_dir(new)
    assert {run["job"] for run in tasks["mapped"]["runs"]} == {"mapped-a", "mapped-b"}

    assert changed(tasks["unreachable"]) == changed(tasks["rejected"]) == [False]
    for name in ("unstarted", "unstarted_deferred", "unstarted_twice"):
        assert changed(tasks[name]) == [True, False]
    for cause in ("ResourceNotFoundException", "ValidationException", "VALIDATION_ERROR"):
        assert any(cause in line for line in log.splitlines() if "runs as written" in line)
    assert tasks["unstarted"]["runs"][0]["clientToken"] == "the-user-s-own"
    assert len(tasks["broken"]["runs"]) == 1

    first, second = tasks["retried"]["runs"]
    assert (first["retry"], second["retry"]) == (False, True)
    assert heaps(tasks["retried"])[0] != heaps(tasks["retried"])[1] == "8g"
    # The provider itself logs a failed run's details, and Airflow 3.0 a task's fields when it debugs.
    for line in log.splitlines():
        if SECRET in line:
            assert ("No room for" in line or "[debug" in line) and "as written" not in line
