import logging
import socket
import subprocess
import sys
from functools import partial

import boto3
import pytest
from botocore.exceptions import ClientError

from rightsizer.aws.store.controls import set_controls
from rightsizer.aws.store.jobs import fleet, history_of
from rightsizer.client import Client
from rightsizer.spark.job_request import properties_of
from tests.stack.rig import fail_calls, request, submitted
from tests.team.rig import advised, observed

WITH_BOTO3_ALONE = """
import sys, boto3
before = set(sys.modules)
import rightsizer.client, rightsizer.clock, rightsizer_tools
print(*{name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""


def test_it_imports_with_boto3_alone():
    imported = subprocess.check_output([sys.executable, "-c", WITH_BOTO3_ALONE], text=True).split()
    assert set(imported) - {"boto3", "botocore"} == {"rightsizer", "rightsizer_tools"}


def test_a_job_is_left_its_size_until_it_is_switched_on_and_a_retry_gets_it_back(deploy):
    stack = deploy()
    runs = [advised(stack) for _ in range(4)]
    set_controls("job", "nightly", mode="apply")
    runs += [advised(stack), advised(stack), advised(stack, retry=True)]  # the first proves the net
    as_asked = [properties_of(run)["spark.executor.memory"] == "8g" for run in runs]
    assert as_asked == [True] * 5 + [False, True]
    assert [run.sized for run in history_of("nightly")][4:6] == [False, True]


def test_a_retry_under_the_same_token_leaves_the_first_try_its_plan(deploy):
    stack = deploy()
    set_controls("job", "nightly", mode="apply")
    for _ in range(3):
        advised(stack)
    own = request(name="nightly", clientToken="mine")
    assert len({Client().start_job_run(own, retry=retry)["id"] for retry in (False, True)}) == 1
    stack.timeline.advance(3600)
    assert [run.sized for run in history_of("nightly")] == [False, False, False, True]


def test_a_stack_that_never_answers_costs_one_time_out():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        connect = partial(boto3.client, endpoint_url=f"http://127.0.0.1:{silent.getsockname()[1]}")
        advice = Client(timeout_s=0.2, connect=connect).advise(request(clientToken="mine"))
        silent.setblocking(False)
        silent.accept()[0].close()
        with pytest.raises(BlockingIOError):
            silent.accept()
    assert advice.request == request(clientToken="mine")
    assert "ReadTimeoutError" in advice.reasons[0]


def test_a_failing_stack_leaves_the_request_as_written_and_its_secrets_out_of_the_log(deploy, caplog):
    stack, given = deploy(), request(more="--conf spark.db.password=hunter2hunter2")

    def quoting(call, proceed):
        if call.caller == "advise":
            raise ValueError(f"Could not use {given['jobDriver']}")
        return proceed()

    stack.calls.interceptors.append(quoting)
    with caplog.at_level(logging.INFO, "rightsizer.client"):
        Client().start_job_run(given)
    assert [submitted(run) for run in stack.emr.runs.values()] == [given]
    (line,) = (record.getMessage() for record in caplog.records if record.name == "rightsizer.client")
    assert "failed with ValueError" in line
    assert "hunter2" not in line + repr(Client().advise(given))


def test_a_rejected_request_is_started_as_written_once(deploy):
    stack = deploy()
    fail_calls(stack, "ValidationException", times=1, operation="StartJobRun")
    assert submitted(advised(stack)) == request(name="nightly")
    refused = fail_calls(stack, "ValidationException", operation="StartJobRun")
    with pytest.raises(ClientError):
        advised(stack)
    assert len(refused) == 2


def test_an_error_after_which_the_run_may_exist_starts_nothing_more(deploy):
    stack = deploy()
    refused = fail_calls(stack, "InternalServerException", operation="StartJobRun")
    with pytest.raises(ClientError):
        advised(stack)
    assert len(refused) == 1


def test_one_task_takes_over_the_job_under_which_its_runs_were_observed(deploy):
    stack = deploy()
    observed(stack, nights=2)
    for task in ("etl.load", "etl.other", "etl.load"):
        advised(stack, name="nightly-2027-03-09", task=task)
    assert {each.job: each.totals.runs for each in fleet()} == {"nightly": 4, "etl.other": 1}


def test_a_new_task_keeps_its_own_name_even_after_a_run_without_the_stack(deploy):
    stack = deploy()
    advised(stack, task="etl.load")
    observed(stack)
    assert Client().advise(request(name="nightly"), task="etl.load").job == "etl.load"


def test_no_task_takes_over_a_run_name_that_several_share(deploy):
    stack = deploy()
    for release in ("emr-7.1.0-latest", "emr-7.2.0-latest") * 2:
        observed(stack, releaseLabel=release)
    assert Client().advise(request(name="nightly"), task="etl.load").job == "etl.load"


def test_long_task_names_stay_apart(deploy):
    deploy()
    jobs = {Client().advise(request(name="x"), task=f"{'étl' * 40}.{end}").job for end in "ab"}
    assert [len(job) for job in jobs] == [64, 64]
