"""Starting one of the smoke test's runs, and seeing it to its end."""

from collections.abc import Callable
from datetime import timedelta

from rightsizer.aws.clients import client
from rightsizer.aws.emr import runs
from rightsizer.spark.job_request import JobRequest

Wait = Callable[[Callable[[], object], timedelta], bool]
"""Polls until the condition holds, for at most that long."""
LONGEST_RUN, RECORD_AWAITED = timedelta(minutes=30), timedelta(minutes=5)


def run_to_end(request: JobRequest, wait: Wait) -> runs.JobRun:
    """A run that doesn't end in time is cancelled, as it is if the user interrupts."""
    cluster, run_id = request["virtualClusterId"], client("emr-containers").start_job_run(**request)["id"]
    try:
        wait(lambda: runs.describe(cluster, run_id)["state"] in runs.ENDED, LONGEST_RUN)
    finally:
        if (run := runs.describe(cluster, run_id))["state"] not in runs.ENDED:
            runs.cancel(run)
    return run
