"""The last step, after an attempt that did not succeed: try again, or fail as the job did."""

from datetime import datetime

from msgspec.structs import replace

from rightsizer.aws import deployment
from rightsizer.aws.step_functions import describe_execution
from rightsizer.aws.store.attempts import Attempt, attempt_record
from rightsizer.aws.store.controls import controls_for_job
from rightsizer.aws.store.jobs import history_of, run_record
from rightsizer.errors import WorkFailed
from rightsizer.execution.net_outcome import COULD_NOT_START
from rightsizer.execution.next_run import advice
from rightsizer.execution.pager import alert_as_written
from rightsizer.execution.ticket import Ending, JobFailed, Ticket
from rightsizer.safety_net.faults import may_run_again
from rightsizer.sizing.assess import lowered
from rightsizer.sizing.records import Run
from rightsizer.spark.causes import CAUSES, MEMORY_FAILURES
from rightsizer.spark.dimensions import DIMENSIONS

MAX_RERUNS = 2


def conclude(ticket: Ticket, ending: Ending, now: datetime) -> Ticket:
    attempt = attempt_record(ticket.token).require()
    following = replace(ticket, attempt=ticket.attempt + 1, ending=None)
    execution = describe_execution(attempt.execution)
    if execution["status"] in ("FAILED", "ABORTED", "TIMED_OUT"):  # the reply can trail a redrive
        raise WorkFailed(f"{attempt.execution} is not shown as running yet.")
    redriven_at = execution.get("redriveDate")
    if redriven_at and (attempt.stopped or redriven_at > ending.at):
        return replace(following, reruns=0, as_written=False)
    if ending.never_started and attempt.plan.changed:
        details = f"{ending.details}\nSee {attempt.execution}."
        alert_as_written(ticket.job, "EMR would not run the changed request", details, now)
        return replace(following, as_written=True)
    if (
        attempt.plan.net.carried
        and ending.run_id
        and _plugin_kept_it_from_starting(ticket.job, ending.run_id)
    ):
        details = f"See run {ending.run_id} of {attempt.execution}."
        alert_as_written(ticket.job, COULD_NOT_START, details, now)
        return replace(following, as_written=True)

    history = history_of(ticket.job)
    run = next((run for run in history if run.id == ending.run_id), None)
    may_grow = ticket.reruns < MAX_RERUNS and not ticket.as_written
    if run and may_grow and _more_memory_may_help(attempt, run, history, now):
        return replace(following, reruns=ticket.reruns + 1)
    cause = f" ({run.failure})" if run and run.failure else ""
    raise JobFailed(
        f"{ticket.job}, run {ending.run_id or 'not started'}: {ending.state}{cause}. {ending.details}".strip()
    )


def _plugin_kept_it_from_starting(job: str, run_id: str) -> bool:
    stored = run_record(job, run_id).read()
    return stored is not None and may_run_again(
        stored.net.fault, deployment.current().config.policy_for(job).rerunnable
    )


def _more_memory_may_help(attempt: Attempt, run: Run, history: list[Run], now: datetime) -> bool:
    controls = controls_for_job(attempt.job)
    policy = controls.over(deployment.current().config.policy_for(attempt.job))
    # A process that is killed for memory often says nothing, so on less memory a silent end counts too.
    on_less = any(DIMENSIONS[field].unit == "MiB" for field in lowered(run))
    silent = on_less and CAUSES[run.failure or "unknown"].fault in ("size", "unclear")
    if not policy.rerunnable or run.outcome != "failed" or not (run.failure in MEMORY_FAILURES or silent):
        return False
    # A job that Rightsizer only watches, or that is at its bounds, would just fail again.
    if policy.mode != "apply" or controls.paused:
        return False
    decision = advice(run.request, history, policy, replace(run.context, retry=True, paused=False), now)
    return decision is not None and decision.size != run.size
