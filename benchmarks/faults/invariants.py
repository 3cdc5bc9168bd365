"""What must hold whatever happened. The truth comes from EMR and the other services, not from the stack."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from itertools import pairwise
from operator import attrgetter

from botocore.exceptions import ClientError
from msgspec.structs import asdict
from pynamodb.exceptions import PynamoDBException

from benchmarks.faults.callers import Trigger
from benchmarks.faults.faults import Faults
from benchmarks.faults.world import FLOW_EXECUTORS, Spark, size_of_run
from rightsizer.aws.emr.runs import ENDED, JobRun
from rightsizer.aws.store.attempts import open_attempts
from rightsizer.aws.store.jobs import history_of, runs_of, summary_record
from rightsizer.aws.store.months import Sums
from rightsizer.errors import WorkFailed
from rightsizer.execution.ticket import JobFailed
from rightsizer.spark.job_request import properties_of
from rightsizer_functions.record import LogPending
from rightsizer_tools.demo.clickstream import ClickStream
from rightsizer_tools.local.execution import Execution
from rightsizer_tools.local.lambdas import Crash
from rightsizer_tools.local.stack import LocalStack
from rightsizer_tools.statement.totals import statement

Broken = Iterator[tuple[str, str]]
"""Each invariant that was broken, and where."""

# From the first sweep that could have noticed. Outages and time-outs can follow one another.
_PATIENCE = timedelta(minutes=90)
_LAUNCH_LIVES, _CANCELLING = timedelta(minutes=3), timedelta(seconds=30)
_OUTCOMES = {"COMPLETED": "succeeded", "FAILED": "failed", "CANCELLED": "unknown"}
# By name, since the last release has classes of its own.
_EXPECTED = {
    each.__name__ for each in (Crash, ClientError, PynamoDBException, JobFailed, LogPending, WorkFailed)
}


def of_jobs(
    stack: LocalStack, spark: Spark, faults: Faults, triggers: list[Trigger], capped: set[str]
) -> Broken:
    """`capped` holds the runs that started while the flow was on."""
    if going := [run["id"] for run in stack.emr.runs.values() if run["state"] not in ENDED]:
        yield "ends", f"the runs {going} are still going"
        return
    by_tag, by_job = defaultdict(list), defaultdict(list)
    for run in stack.emr.runs.values():
        by_tag[run["tags"].get("trigger")].append(run)
        by_job[run["name"]].append(run)
    serial = []
    for trigger in triggers:
        runs = by_tag[f"{trigger.at:%d%H%M%S}"]
        yield from _runs_once(stack, spark, trigger, runs)
        yield from _cancelled_in_time(trigger, runs, faults)
        for execution in trigger.executions:
            yield from _ends_truly(trigger, execution, runs, faults)
        if trigger.job == "serial" and not trigger.redrives:
            serial += runs
    for first, second in pairwise(sorted(serial, key=lambda run: run["createdAt"])):
        if second["createdAt"] < first["finishedAt"]:
            yield "no overlap", f"{second['id']} started beside {first['id']}"
    for job, runs in by_job.items():
        yield from _recorded_once(job, runs, spark.whole_logs - faults.out_of_tries)
        if job in stack.config.jobs:
            yield from _within_bounds(stack, job, runs, capped)
    yield from _billed_once(stack, by_job)
    yield from _left_tidy(stack)


def _billed_once(stack: LocalStack, by_job: dict[str, list[JobRun]]) -> Broken:
    """An episode lies within one month."""
    now = stack.timeline.now()
    lines = {line.job: line.sums for line in statement(stack.config, f"{now:%Y-%m}", now).jobs}
    for job, runs in by_job.items():
        sums, cost = lines.get(job, Sums()), sum(each.run.cost or 0 for each in runs_of(job, 10_000))
        if sums.runs != len(runs) or abs(sums.cost - cost) > 1e-6:
            yield (
                "recorded once",
                f"the statement has {sums.runs} of {job}'s {len(runs)} runs, or another cost",
            )


def _left_tidy(stack: LocalStack) -> Broken:
    for attempt in open_attempts():
        yield "ends", f"{attempt.token} of {attempt.job} is still watched"
    for handler, error in stack.lambdas.errors:
        if not _EXPECTED & {kind.__name__ for kind in type(error).__mro__}:
            yield "no bug", f"{handler} raised {error!r}"
    for denial in stack.iam.denied:
        yield "no bug", denial


def _runs_once(stack: LocalStack, spark: Spark, trigger: Trigger, runs: list[JobRun]) -> Broken:
    job = stack.config.job(trigger.job)
    excused = {"no start", "jar denied"} | (
        {"out of memory", "plugin breaks"} if job.policy.rerunnable else set()
    )
    unexcused = sum(run["state"] != "FAILED" or spark.fates[run["id"]] not in excused for run in runs[:-1])
    needless = any(a["state"] == "COMPLETED" or b["createdAt"] < a["finishedAt"] for a, b in pairwise(runs))
    # Two reruns for memory, and one as written.
    if needless or unexcused > len(trigger.redrives) or len(runs) > 4 * (1 + len(trigger.redrives)):
        yield "runs once", f"{trigger} ran as {[run['id'] for run in runs]}"
    if not runs and all(each.status != "ABORTED" for each in trigger.executions):
        yield "none dropped", f"{trigger} never ran"
    for run in runs:
        took_s = (run["finishedAt"] - run["createdAt"]).total_seconds()
        if run["state"] == "CANCELLED" and not trigger.stops and not (job.timeout and took_s > job.timeout):
            yield "none dropped", f"{trigger} was cancelled unasked"


def _is_owner(execution: Execution) -> bool:
    return any(state == "Plan" for state, _ in execution.history)


def _cancelled_in_time(trigger: Trigger, runs: list[JobRun], faults: Faults) -> Broken:
    for execution, stopped in trigger.stops:
        # A Launch may outlive the stop, and a stale index may hide its run from one sweep.
        due = faults.reconciled_after(faults.reconciled_after(stopped + _LAUNCH_LIVES)) + _CANCELLING
        redriven = any(each is execution and stopped <= at <= due for each, at in trigger.redrives)
        for run in runs if _is_owner(execution) and not redriven else ():
            if run["createdAt"] < due < run["finishedAt"]:
                yield "owned", f"{run['id']} went on after {trigger} was stopped"


def _ends_truly(trigger: Trigger, execution: Execution, runs: list[JobRun], faults: Faults) -> Broken:
    where = f"{execution.arn.rpartition(':')[2]}, {trigger}, is {execution.status}"
    if execution.status == "RUNNING" or not execution.stopped:
        yield "ends", where
        return
    if execution.status == "ABORTED":
        return
    is_owner = _is_owner(execution)
    last = runs[-1] if runs else None
    if is_owner or execution.status == "SUCCEEDED" or not (trigger.stops or trigger.redrives):
        # The duplicate of an execution that was stopped, or that was redriven later, may rightly have failed.
        truth = "SUCCEEDED" if last and last["state"] == "COMPLETED" else "FAILED"
        by_itself = not execution.error or execution.error.name == JobFailed.__name__
        if execution.status != truth or not by_itself or (last and last["finishedAt"] > execution.stopped):
            yield "true result", f"{where} after {[run['state'] for run in runs]}"
        elif is_owner and last:
            noticed = faults.reconciled_after(max(last["finishedAt"], execution.redriven or trigger.at))
            if execution.stopped > noticed + _PATIENCE:
                yield "ends", f"{where} only at {execution.stopped:%T}"


def _recorded_once(job: str, runs: list[JobRun], readable: set[str]) -> Broken:
    stored = {each.run.id: each for each in runs_of(job, 10_000)}
    for run in runs:
        found = stored.get(run["id"])
        if not found or found.run.outcome != _OUTCOMES[run["state"]]:
            yield "recorded once", f"{run['id']} of {job} is not on record as {run['state']}"
        elif run["id"] in readable and run["state"] != "CANCELLED" and not found.log_read:
            yield "recorded once", f"{run['id']} of {job} is on record without its log"
    summary, history = summary_record(job).read(), history_of(job)
    totals = (
        (summary.totals.runs, summary.totals.failures, round(summary.totals.cost, 6)) if summary else None
    )
    cost = round(sum(each.run.cost or 0 for each in stored.values()), 6)
    if totals != (len(runs), sum(run["state"] == "FAILED" for run in runs), cost):
        yield "recorded once", f"the totals of {job} are {totals} after {len(runs)} runs"
    # A later run can revise what the history says of an earlier one.
    gist = attrgetter("size", "outcome", "cost", "saving")
    differs = any(gist(run) != gist(stored[run.id].run) for run in history)
    if len({run.id for run in history}) < len(history) or differs:
        yield "recorded once", f"the history of {job} differs from its runs"


def _within_bounds(stack: LocalStack, name: str, runs: list[JobRun], capped: set[str]) -> Broken:
    job = stack.config.job(name)
    asked = size_of_run(job.request or {})
    least, most = job.policy.bounds.min.given(), job.policy.bounds.max.given()
    for run in runs:
        if not any(key.startswith("spark.rightsizer.") for key in properties_of(run)):
            if size_of_run(run) != asked:
                yield "bounds", f"{run['id']} of {name} is neither sized nor as written"
            continue
        if name == "writer" and run["id"] in capped and size_of_run(run).executors > FLOW_EXECUTORS:
            yield "budget", f"{run['id']} has more executors than its flow allows"
        for field, amount in asdict(size_of_run(run)).items():
            if not least.get(field, 1) <= amount <= most.get(field, 2 * getattr(asked, field)):
                yield "bounds", f"{run['id']} of {name} has {field} {amount}"


def of_flow(stack: LocalStack, clicks: ClickStream) -> Broken:
    flow, limits = stack.config.flows["clicks"], stack.capacity.limits
    for name, layer in flow.layers.items():
        for change in limits.changes:
            if change.resource == layer.resource and not layer.min <= change.after <= layer.max:
                yield "bounds", f"{name} was resized to {change.after}"
    for minute in clicks.minutes:
        hourly = sum(units * flow.layers[name].hourly_price for name, units in minute.units.items())
        if flow.budget and 24 * hourly > flow.budget.amount:
            yield "budget", f"{minute.units} cost {24 * hourly:.2f} a day"
    # A call that is sent twice is refused for being under way, which spends nothing.
    for refusal in limits.refusals:
        if not refusal.endswith(("is not ACTIVE", "is being updated")):
            yield "quota", refusal
