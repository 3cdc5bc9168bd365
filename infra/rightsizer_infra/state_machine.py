"""Claim, Plan, Launch, Record and, after a failure, Conclude."""

from collections.abc import Mapping
from typing import Any

from aws_cdk import Duration
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_stepfunctions as sfn
from aws_cdk import aws_stepfunctions_tasks as tasks
from constructs import Construct

_FINAL = ["JobFailed", "BadInput"]
_DISCARD = sfn.JsonPath.DISCARD


def definition(scope: Construct, functions: Mapping[str, lambda_.IFunction]) -> sfn.IChainable:
    def task(name: str, **options: Any) -> tasks.LambdaInvoke:
        options.setdefault("payload_response_only", "integration_pattern" not in options)
        return tasks.LambdaInvoke(
            scope, name, lambda_function=functions[name], retry_on_service_exceptions=False, **options
        )

    context = {
        "order.$": "$$.Execution.Input",
        "execution.$": "$$.Execution.Id",
        "started.$": "$$.Execution.StartTime",
    }
    claim = _durable(task("Claim", payload=sfn.TaskInput.from_object(context)))
    plan = task("Plan", result_path=_DISCARD)
    launch = task(
        "Launch",
        integration_pattern=sfn.IntegrationPattern.WAIT_FOR_TASK_TOKEN,
        payload=sfn.TaskInput.from_object({"ticket.$": "$", "task_token": sfn.JsonPath.task_token}),
        result_path="$.ending",
        # Not a limit on the job: launching again finds the run, and waits on.
        task_timeout=sfn.Timeout.duration(Duration.hours(6)),
    )
    launch.add_retry(
        errors=[sfn.Errors.TIMEOUT], interval=Duration.seconds(1), backoff_rate=1, max_attempts=1460
    )
    _durable(launch)
    record = task("Record", result_path=_DISCARD)
    # It fails from inside the task, so that a redrive comes back to it and can start a new attempt.
    conclude = _durable(task("Conclude"))

    # A midnight burst can be throttled by Lambda, which is no reason to give up on sizing.
    plan.add_retry(
        errors=["Lambda.TooManyRequestsException"], max_attempts=6, jitter_strategy=sfn.JitterType.FULL
    )
    plan.add_retry(errors=[sfn.Errors.ALL], max_attempts=1)
    plan.add_catch(launch, result_path=_DISCARD)
    succeed = sfn.Succeed(scope, "Succeed")
    result = sfn.Choice(scope, "Did the job succeed?")
    result.when(sfn.Condition.string_equals("$.ending.state", "COMPLETED"), succeed).otherwise(
        conclude.next(plan)
    )
    record.add_retry(errors=["LogPending"], interval=Duration.seconds(15), max_attempts=3)
    record.add_retry(errors=[sfn.Errors.TIMEOUT, "Sandbox.Timedout"], max_attempts=0)
    record.add_retry(errors=[sfn.Errors.ALL], interval=Duration.seconds(5), max_attempts=2)
    record.add_catch(result, result_path=_DISCARD)  # the reconciler records it later
    plan.next(launch).next(record).next(result)

    turn = sfn.Choice(scope, "Whose turn?")
    turn.when(sfn.Condition.string_equals("$.next", "claim"), claim)
    turn.when(sfn.Condition.string_equals("$.next", "succeed"), succeed).otherwise(plan)
    return claim.next(sfn.Wait(scope, "Wait", time=sfn.WaitTime.seconds_path("$.wait_s"))).next(turn)


def _durable(task: tasks.LambdaInvoke) -> tasks.LambdaInvoke:
    """Outlasts some twelve hours of throttling or outage."""
    task.add_retry(errors=_FINAL, max_attempts=0)
    task.add_retry(
        errors=[sfn.Errors.ALL],
        interval=Duration.seconds(3),
        max_delay=Duration.minutes(2),
        jitter_strategy=sfn.JitterType.FULL,
        max_attempts=720,
    )
    return task
