"""Finding and reading one EMR run's logs."""

from dataclasses import dataclass, replace

from botocore.exceptions import ClientError

from rightsizer.aws import deployment
from rightsizer.aws.clients import error_code
from rightsizer.aws.emr.log_settings import container_log_dir, event_log_dir, missing_log_advice
from rightsizer.aws.emr.runs import JobRun
from rightsizer.aws.s3.objects import files_under
from rightsizer.errors import BadInput
from rightsizer.eventlog.driver_output import DriverReport, read_driver_output
from rightsizer.eventlog.layout import EMR_OUTPUT_FOLDERS, output_of
from rightsizer.eventlog.profile import RunProfile
from rightsizer.eventlog.reader import read_profiles
from rightsizer.spark.causes import Cause
from rightsizer.spark.diagnosis import cause_in_state_details
from rightsizer.spark.job_request import monitoring

_FORBIDDEN = ("AccessDenied", "NoSuchBucket")


@dataclass(frozen=True)
class RunLogs:
    profile: RunProfile | None = None
    cause: Cause | None = None
    """Why a failed run failed, by what its driver printed."""
    note: str | None = None
    may_arrive: bool = False
    """A later look could find more."""
    passed_array_limit: bool = False
    """The driver then exits as it does for a lack of heap, though no heap would have helped."""


def where_logs_are(run: JobRun) -> str:
    if folder := container_log_dir(run):
        return f"{folder}/{_jobs_path(run)}/"
    if group := monitoring(run).get("cloudWatchMonitoringConfiguration", {}).get("logGroupName"):
        return f"the CloudWatch log group {group}, in the streams with {run['id']} in their names"
    return f"EMR's console, under virtual cluster {run['virtualClusterId']} and job run {run['id']}"


def read_run_logs(run: JobRun) -> RunLogs:
    driver = _driver_report(run)
    return replace(_read(run, driver), passed_array_limit=driver.passed_array_limit)


def _read(run: JobRun, driver: DriverReport) -> RunLogs:
    cause = driver.cause if run["state"] == "FAILED" else None
    note, may_arrive = f"No log: {missing_log_advice(run)}.", False
    for prefix in _prefixes(run):
        try:
            profiles = read_profiles(files_under(prefix), driver)
        except BadInput as error:
            # It may be cut within its first line.
            return RunLogs(cause=cause, note=f"No log: {error}", may_arrive=True)
        except ClientError as error:
            if error_code(error) not in _FORBIDDEN:
                raise
            if event_log_dir(run):
                note = "No log: the stack may not read it. Add its prefix to log_prefixes."
            continue
        if profiles:
            whole = profiles[-1].complete
            return RunLogs(
                profiles[-1], cause, note=None if whole else "The log is cut short.", may_arrive=not whole
            )
        note = "No log: none has arrived."
        if not (cause or cause_in_state_details(run.get("stateDetails", ""))):
            note += " Check that the execution role may write to the event log's prefix."
        may_arrive = True
    return RunLogs(cause=cause, note=note, may_arrive=may_arrive)


def _prefixes(run: JobRun) -> list[str]:
    stack, application = deployment.current(), f"spark-{run['id']}"
    prefixes = []
    if own_listener := stack.config.profile_prefix:
        prefixes.append(f"{own_listener.rstrip('/')}/{application}")
    folder = event_log_dir(run) or ""
    if folder.startswith(f"{stack.data_uri}/logs/") and folder.endswith("/events"):
        prefixes.append(f"{folder}/")  # made for this run alone, so EMR's layout there doesn't matter
    elif folder.startswith(("s3://", "s3a://")):
        layouts = (
            application,
            f"eventlog_v2_{application}",
            f"{_jobs_path(run)}/sparklogs/",
            f"{run['id']}/",
        )
        prefixes += [f"{folder}/{layout}" for layout in layouts]
    return prefixes


def _driver_report(run: JobRun) -> DriverReport:
    """A run that completed under a retry policy may have had a driver that ran out of memory."""
    folder, failed = container_log_dir(run), run["state"] == "FAILED"
    retried = run.get("retryPolicyExecution", {}).get("currentAttemptCount", 1) > 1
    if not folder or not (failed or retried):
        return DriverReport()
    try:
        report = read_driver_output(
            file
            for name in EMR_OUTPUT_FOLDERS
            for file in files_under(f"{folder}/{_jobs_path(run)}/{name}/")
            # Only the driver's and the submitter's are known without their folder.
            if (owner := output_of(file.path)) and not owner[0]
        )
    except ClientError as error:
        if error_code(error) not in _FORBIDDEN:
            raise
        return DriverReport()
    return report if failed else DriverReport(trouble=report.trouble)


def _jobs_path(run: JobRun) -> str:
    return f"{run['virtualClusterId']}/jobs/{run['id']}"
