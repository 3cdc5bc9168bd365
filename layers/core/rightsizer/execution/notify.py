"""Noting that a resized run has ended badly, for the pager to tell."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from rightsizer.aws.store.jobs import StoredRun
from rightsizer.aws.store.notices import notice_record
from rightsizer.execution.explain import explain
from rightsizer.execution.record import Recording
from rightsizer.execution.run_events import record_later
from rightsizer.sizing.assess import GROWTH_FAILED, SPOT_FAILED, growth_after, is_shrunk, overran
from rightsizer.triage.incidents import Notice

_NEWS_FOR = timedelta(days=1)


def notify(recording: Recording, cluster: str, now: datetime) -> bool:
    """Whether the run is yet to be told of. Until it is, a later reading of its log replaces the notice."""
    stored, ended_at = recording.after, recording.ran_until
    if not (stored and ended_at and now - ended_at < _NEWS_FOR and (headline := _headline(stored))):
        return False
    record = notice_record(stored.job, stored.run.id)
    known = record.read()
    if known and known.told:
        return False
    explanation = explain(stored, now)
    notice = Notice(
        job=stored.job,
        cluster=cluster,
        run_id=stored.run.id,
        at=now,
        verdict=explanation.verdict,
        headline=headline,
        text=explanation.as_text(),
        undo=explanation.undo,
        next_step=explanation.next_step,
        awaits_log=recording.log_pending and explanation.verdict == "unclear",
    )
    record.revise(lambda old: notice if old is None else old if old.told else replace(notice, at=old.at))
    if known is None:
        record_later(cluster, stored.run.id)  # the queue's delay is the wait for others that fail with it
    return True


def _headline(stored: StoredRun) -> str | None:
    """A rescued run that succeeded needs attention, but nobody need get up for it."""
    run = stored.run
    if stored.net.fault:  # where the job's code never began, it has run again as written
        return "failed with the safety net's plugin" if stored.net.fault == "plugin" else None
    if stored.forgotten:
        return None
    if run.assessment and run.assessment.reason in GROWTH_FAILED:
        return "went wrong on more than its request, and is back on its request"
    if run.rescued and run.outcome == "succeeded" and growth_after(run):
        return "succeeded, but needs more memory than it asks for"
    if run.assessment and run.assessment.reason in SPOT_FAILED:
        return f"failed on Spot ({run.failure})" if run.failure else "was cancelled after trouble on Spot"
    if run.assessment and run.assessment.reason == "spot_late":
        return "ran late after trouble on Spot" if stored.log_read else None
    if not is_shrunk(run):
        return None
    if run.outcome == "failed":
        return f"failed ({run.failure})"
    if run.outcome != "succeeded":  # a time-out, and not someone's change of mind
        return "was cancelled after running long" if run.late or overran(run) else None
    # Until the whole log is read, time spent waiting for pods can pass for lateness.
    return "ran late" if run.late and stored.log_read and not run.rescued else None
