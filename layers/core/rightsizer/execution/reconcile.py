"""Doing what a lost event should have done."""

import logging
from collections.abc import Iterable
from datetime import datetime, timedelta

from rightsizer import deployment
from rightsizer.emr import runs
from rightsizer.errors import WorkFailed
from rightsizer.execution.endings import record_later
from rightsizer.execution.state_machine import describe_execution, running_executions, wake
from rightsizer.execution.ticket import ending_of
from rightsizer.store.attempts import Attempt, attempt_record, open_attempts
from rightsizer.store.probes import release_probe

# Longer than a Launch or the Record step's usual tries can still be under way.
_QUIET = timedelta(minutes=10)


def reconcile(now: datetime) -> None:
    attempts = list(open_attempts())
    if not attempts:
        return
    # A few listings clear the healthy majority, where a call each would use up EMR's quota.
    running = running_executions()
    active = {
        run["id"]
        for cluster in {each.cluster for each in attempts}
        for run in runs.listed(cluster, states=runs.ACTIVE)
    }

    def is_healthy(attempt: Attempt) -> bool:
        under_way = attempt.run_id in active or not attempt.run_id
        return attempt.execution in running and under_way and not _is_overdue(attempt, now)

    _settle_each((attempt for attempt in attempts if not is_healthy(attempt)), now)


def execution_ended(execution: str, now: datetime) -> None:
    _settle_each(open_attempts(execution), now)


def _settle_each(attempts: Iterable[Attempt], now: datetime) -> None:
    failed = []
    for attempt in attempts:
        try:
            _settle(attempt_record(attempt.token).require(), now)
        except Exception:  # one attempt's trouble must not strand the others
            logging.getLogger(__name__).exception("Could not settle %s", attempt.token)
            failed.append(attempt.job)
    if failed:
        raise WorkFailed(f"Could not settle runs of {', '.join(failed[:20])}.")


def _settle(attempt: Attempt, now: datetime) -> None:
    record = attempt_record(attempt.token)
    status = describe_execution(attempt.execution)["status"]
    if attempt.run_id:
        run: runs.JobRun | None = runs.describe(attempt.cluster, attempt.run_id)
    else:
        run = runs.find(attempt.cluster, attempt.token, attempt.created_at) if attempt.launched_at else None

    if run is None:
        if status != "RUNNING" and now - (attempt.launched_at or attempt.created_at) > _QUIET:
            release_probe(attempt.job, attempt.token)
            record.change(open=False)
    elif run["state"] in runs.ENDED:
        if status == "RUNNING" and attempt.task_token:
            wake(attempt.task_token, ending_of(run))
        if now - run.get("finishedAt", run["createdAt"]) > _QUIET:
            record_later(attempt.cluster, run["id"])
            record.change(open=False, run_id=run["id"])
    elif status in ("ABORTED", "TIMED_OUT"):
        record.change(stopped=True, run_id=run["id"])
        runs.cancel(run)
    elif _is_overdue(attempt, now) and now - run["createdAt"] > _timeout(attempt):
        runs.cancel(run)


def _is_overdue(attempt: Attempt, now: datetime) -> bool:
    return now - attempt.created_at > _timeout(attempt)


def _timeout(attempt: Attempt) -> timedelta:
    seconds = deployment.current().config.job(attempt.job).timeout
    return timedelta(seconds=seconds) if seconds else timedelta.max
