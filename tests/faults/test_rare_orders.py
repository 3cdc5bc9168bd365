"""Orders of events too rare, or too slow to come about, for the quick campaign."""

from dataclasses import replace
from datetime import timedelta
from unittest.mock import patch

import pytest

from rightsizer import clock
from rightsizer.aws.clients import client
from rightsizer.aws.store.attempts import open_attempts
from rightsizer.aws.store.jobs import fleet, history_of, runs_of
from rightsizer.aws.store.profiles import load_profile
from rightsizer.errors import BadInput
from rightsizer.execution.record import record_run
from rightsizer_tools.local.calls import refuse
from rightsizer_tools.local.emr import deliver_logs
from rightsizer_tools.local.lambdas import Crash
from tests.stack.rig import CLUSTER, DAY, HOUR, MIDNIGHT, config, fail_calls, heap_replay, no_log, request

ORDERS = {"job": "orders"}


def before_first(stack, action, **match):
    """Calls `action` once, while the first matching call is on its way. Gives what is still pending."""
    pending = [action]

    def intercept(call, proceed):
        if pending and all(getattr(call, key) == value for key, value in match.items()):
            with patch.object(stack.calls, "caller", None):
                pending.pop()()
        return proceed()

    stack.calls.interceptors.append(intercept)
    return pending


def test_a_refusal_after_a_lost_reply_does_not_start_the_job_again(deploy):
    stack = deploy()

    def lose_the_reply_then_refuse(call, proceed):
        if call.operation == "StartJobRun" and "configurationOverrides" in call.params:
            if stack.emr.runs:
                refuse("AccessDeniedException")
            proceed()
            raise Crash
        return proceed()

    stack.calls.interceptors.append(lose_the_reply_then_refuse)
    assert stack.run(ORDERS).status == "SUCCEEDED"
    assert len(stack.emr.runs) == 1


def test_a_refusal_that_quotes_a_queue_setting_is_no_full_queue(deploy):
    stack = deploy()

    def reject(call, proceed):
        if call.operation == "StartJobRun":
            refuse("ValidationException", "spark.yarn.queue is not allowed")
        return proceed()

    stack.calls.interceptors.append(reject)
    assert "REJECTED" in stack.run(ORDERS).error.message


def test_a_slow_launch_does_not_take_the_token_of_its_redrive(deploy):
    stack = deploy(no_log(duration_s=600))
    execution = stack.start(ORDERS)

    def stop_and_redrive():
        execution.stop()
        stack.timeline.after(0.5, execution.redrive)
        stack.meanwhile(5)

    pending = before_first(stack, stop_and_redrive, caller="launch")
    assert stack.finish(execution).status == "SUCCEEDED"
    assert not pending
    assert stack.timeline.now() - MIDNIGHT < timedelta(minutes=15)


def test_the_reconciler_does_not_close_an_attempt_that_a_redrive_has_launched(deploy):
    stack = deploy(no_log(duration_s=100))
    stack.bus.delays = lambda event: []
    execution = stack.start(ORDERS)
    stack.timeline.after(30, execution.stop)

    def launch_sees_it_running(call, proceed):
        reply = proceed()
        is_stale = (call.caller, call.operation) == ("launch", "DescribeJobRun")
        return {"jobRun": reply["jobRun"] | {"state": "RUNNING"}} if is_stale else reply

    def redrive():
        execution.redrive()
        stack.meanwhile(5)

    stack.calls.interceptors.append(launch_sees_it_running)
    before_first(stack, redrive, caller="reconcile", operation="SendMessage")
    stack.timeline.advance(HOUR / 2)
    assert execution.status == "SUCCEEDED"


def test_a_reply_that_trails_a_redrive_does_not_cancel_the_new_run(deploy):
    stack = deploy(no_log(duration_s=600))
    execution = stack.start(ORDERS)
    stack.timeline.after(30, execution.stop)
    stack.timeline.advance(120)
    stopped = client("stepfunctions").describe_execution(executionArn=execution.arn)
    execution.redrive()
    stack.timeline.advance(3)
    assert len(stack.emr.runs) == 2
    with patch("rightsizer.execution.reconcile.describe_execution", return_value=stopped):
        detail = {"executionArn": execution.arn, "status": "ABORTED"}
        stack.lambdas.call(stack.lambdas.name_of("execution_ended"), {"detail": detail})
    assert stack.finish(execution).status == "SUCCEEDED"
    assert [run["state"] for run in stack.emr.runs.values()] == ["CANCELLED", "COMPLETED"]


def test_a_stopped_run_keeps_its_turn_until_it_is_cancelled(deploy):
    stack = deploy(no_log(duration_s=HOUR))
    stack.bus.delays = lambda event: []
    refused = fail_calls(stack, "ThrottlingException", times=3, operation="CancelJobRun")
    stopped = stack.fire_schedule("orders", MIDNIGHT)
    stack.timeline.after(30, stopped.stop)
    stack.finish(stack.fire_schedule("orders", MIDNIGHT + timedelta(minutes=1)))
    first, second = stack.emr.runs.values()
    assert len(refused) == 3
    assert first["finishedAt"] <= second["createdAt"]


def test_a_slow_reader_of_a_cut_log_does_not_replace_the_whole_one(deploy):
    stack = deploy(heap_replay("scan", log_delay_s=DAY))
    stack.run(ORDERS)
    ((run_id, run),) = stack.emr.runs.items()
    whole = stack.emr.results[run_id]
    deliver_logs(run, replace(whole, logs={name: log[: len(log) // 2] for name, log in whole.logs.items()}))

    def another_reads_it_whole():
        deliver_logs(run, whole)
        record_run(CLUSTER, run_id, clock.now())

    before_first(stack, another_reads_it_whole, operation="PutObject")
    record_run(CLUSTER, run_id, clock.now())
    (stored,) = runs_of("orders", 9)
    assert stored.log_read
    assert load_profile("orders", run_id).complete
    assert [run.usage for run in history_of("orders")] == [stored.run.usage]


def test_a_run_that_has_left_the_history_is_not_counted_again(deploy):
    stack = deploy(heap_replay("scan", log_delay_s=DAY))
    with patch("rightsizer.aws.store.jobs.remember", lambda history, run: [run]):
        for _ in range(2):
            stack.run(ORDERS)
        stack.timeline.advance(HOUR / 2)
    assert len(history_of("orders")) == 1
    assert next(fleet()).totals.runs == 2


def test_a_log_that_always_breaks_its_reader_still_leaves_a_record(deploy):
    stack = deploy()
    with patch("rightsizer.execution.record.read_run_logs", side_effect=Crash):
        assert stack.run(ORDERS).status == "SUCCEEDED"
        stack.timeline.advance(4 * HOUR)
    assert "every try at reading it failed" in runs_of("orders", 1)[0].notes[-1]
    assert not stack.lambdas.dead_letters


def test_a_fault_in_sizing_holds_up_neither_the_record_nor_the_result(deploy):
    stack = deploy(heap_replay("broadcast"), request=request("512m"), policy={"rerunnable": True})
    with patch("rightsizer.execution.next_run.decide", side_effect=ZeroDivisionError) as decide:
        assert "heap_oom" in stack.run(ORDERS).error.message
    assert decide.called
    assert runs_of("orders", 1)[0].run.failure == "heap_oom"


def test_a_request_that_must_run_as_written_is_not_rerun_at_the_same_size(deploy):
    stack = deploy(heap_replay("broadcast"), request=request("512m"), policy={"rerunnable": True})
    fail_calls(stack, "ValidationException", times=1, operation="StartJobRun")
    assert stack.run(ORDERS).status == "FAILED"
    assert len(stack.emr.runs) == 1


def test_a_cluster_that_cannot_be_listed_strands_no_run(deploy):
    stack = deploy()
    stack.bus.delays = lambda event: []
    refused = fail_calls(stack, "ValidationException", operation="ListJobRuns")
    assert stack.run(ORDERS).status == "SUCCEEDED"
    assert refused
    assert stack.timeline.now() - MIDNIGHT < timedelta(minutes=6)
    assert not list(open_attempts())


@pytest.mark.parametrize("uptime_h", [0, 1])
def test_others_runs_are_found_after_an_outage_of_the_reconciler(deploy, uptime_h):
    stack = deploy()
    stack.bus.delays = lambda event: []
    stack.timeline.advance(uptime_h * HOUR)
    refused = fail_calls(stack, "InternalServerError", caller="reconcile")
    stack.timeline.after(4 * HOUR, stack.calls.interceptors.pop)
    client("emr-containers").start_job_run(**request(name="theirs"))
    stack.timeline.advance(5 * HOUR)
    assert refused
    assert len(runs_of("theirs", 9)) == 1


@pytest.mark.parametrize("option", ["--executor-memory 4", "--driver-memory 300m"])
def test_a_heap_that_spark_would_not_start_on_is_refused(option):
    with pytest.raises(BadInput, match="under 450m"):
        config(request=request(more=option))
