"""Loading past runs into the stack. A run that is there already only gains its log."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from rightsizer.aws import deployment
from rightsizer.aws.emr import runs
from rightsizer.aws.emr.traits import with_keyed_digest
from rightsizer.aws.store.digest_key import digest_key
from rightsizer.aws.store.jobs import StoredRun, history_of, run_record
from rightsizer.eventlog.job_key import job_key
from rightsizer.eventlog.profile import RunProfile
from rightsizer.execution.net_outcome import with_net_outcome
from rightsizer.execution.next_run import advice
from rightsizer.execution.record import record_run, store_run
from rightsizer.sizing.models.saving import against_request
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.records import Run
from rightsizer.sizing.summary import summarise


class Loaded(NamedTuple):
    job: str
    is_new: bool
    has_log: bool


def ended_runs(cluster: str, since: datetime) -> list[runs.JobRun]:
    """Oldest first, so that each is judged against those before it."""
    return sorted(
        runs.listed(cluster, createdAfter=since, states=runs.ENDED), key=lambda run: run["createdAt"]
    )


def load_runs(found: Sequence[runs.JobRun], now: datetime) -> Iterator[Loaded]:
    for run in found:
        before, after, *_ = record_run(run["virtualClusterId"], run["id"], now, revive=True)
        if after:
            is_new = not before or before.forgotten or after.log_read > before.log_read
            yield Loaded(after.job, is_new, after.has_profile)


def load_logs(profiles: Sequence[RunProfile], job: str | None, now: datetime) -> Iterator[Loaded]:
    """`job` names the job of them all, where the applications' names don't."""
    config = deployment.current().config
    for read in profiles:
        name = job or job_key(read.app_name or "")
        if not (name and read.app_id and read.started_at):
            continue
        # On EMR the application's id is the run's, so both ways of loading a run meet in one record.
        run_id = read.app_id.removeprefix("spark-") + (f"_{read.attempt}" if read.attempt else "")
        known = run_record(name, run_id).read()
        is_new = not known or known.forgotten or read.complete > known.log_read
        if is_new:
            profile = with_keyed_digest(read, digest_key())
            policy = config.policy_for(name, observed=True)
            before = [
                run for run in history_of(name) if run.started_at < read.started_at and run.id != run_id
            ]
            if known and not known.forgotten:
                stored = replace(known, run=_with_log(known, profile, policy, before))
            else:
                stored = StoredRun(job=name, run=_in_hindsight(run_id, profile, policy, before))
            store_run(with_net_outcome(stored, stored.net, profile), profile, policy, now)
        yield Loaded(name, is_new, has_log=True)


def _with_log(known: StoredRun, profile: RunProfile, policy: Policy, before: list[Run]) -> Run:
    """EMR's word on how it ended stands, and so does its plan."""
    run = known.run
    return summarise(
        profile,
        policy,
        before,
        id=run.id,
        request=run.request,
        context=run.context,
        decision=run.decision,
        outcome=None if known.has_profile and run.outcome == "unknown" else run.outcome,
        failure=None if run.failure == "unknown" else run.failure,
        started_at=run.started_at,
    )


def _in_hindsight(run_id: str, profile: RunProfile, policy: Policy, before: list[Run]) -> Run:
    run, shadow = summarise(profile, policy, before, id=run_id), policy.model_copy(update={"mode": "shadow"})
    decision = advice(run.request, before, shadow, run.context, run.started_at)
    return against_request(replace(run, decision=decision), before, policy)
