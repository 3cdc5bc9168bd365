"""Finding runs that others started, whose events were lost."""

from datetime import datetime, timedelta

from rightsizer import deployment
from rightsizer.emr import runs
from rightsizer.execution.endings import record_later
from rightsizer.store.attempts import TOKEN_PREFIX, attempt_with
from rightsizer.store.jobs import run_record

_LONGEST_RUN = timedelta(hours=26)
# After the event has had its chance, and wide enough for three sweeps.
_ENDED_BETWEEN = (timedelta(minutes=10), timedelta(minutes=25))


def queue_missed_runs(now: datetime) -> None:
    for cluster in deployment.current().config.virtual_clusters:
        for run in runs.listed(cluster, createdAfter=now - _LONGEST_RUN, states=runs.ENDED):
            token, age = run.get("clientToken", ""), now - run.get("finishedAt", now)
            if _ENDED_BETWEEN[0] < age <= _ENDED_BETWEEN[1] and not token.startswith(TOKEN_PREFIX):
                attempt = attempt_with(token)
                if not run_record(attempt.job if attempt else runs.job_of(run), run["id"]).read():
                    record_later(cluster, run["id"])
