"""The safety net's part in recording a run: what came of it, for the run, its job and its platform."""

from collections.abc import Iterator
from datetime import datetime

from botocore.exceptions import ClientError
from msgspec.structs import replace

from rightsizer.aws import deployment
from rightsizer.aws.alerts import alert
from rightsizer.aws.clients import error_code
from rightsizer.aws.emr import runs
from rightsizer.aws.emr.log_settings import container_log_dir
from rightsizer.aws.emr.run_logs import read_run_logs
from rightsizer.aws.s3.objects import files_under
from rightsizer.aws.store.attempts import attempt_with
from rightsizer.aws.store.jobs import StoredRun, history_of
from rightsizer.aws.store.nets import net_record, platform_record
from rightsizer.eventlog.driver_output import printed_lines
from rightsizer.eventlog.files import File
from rightsizer.eventlog.layout import is_submitters
from rightsizer.eventlog.profile import RunProfile
from rightsizer.execution.pager import alert_as_written
from rightsizer.safety_net.faults import failed_at_submitter, fault_in, may_run_again
from rightsizer.safety_net.learning import as_it_was, job_after, net_run, platform_after
from rightsizer.safety_net.records import Fault, JobNet, Net, NetRun, PlatformState
from rightsizer.safety_net.request import carries_plugin
from rightsizer.safety_net.wording import interventions

COULD_NOT_START = "It could not start with the safety net's plugin"


def with_net_outcome(
    stored: StoredRun, net: Net, profile: RunProfile | None, run: runs.JobRun | None = None
) -> StoredRun:
    """`run` is None for one that is known only by its log."""
    job, summary = stored.job, stored.run
    seen = net_run(summary.id, summary.started_at, summary.outcome == "succeeded", net, profile)
    known = net_record(job).revise(
        lambda known: job_after(
            known or JobNet(job=job), seen, net.platform, profile, summary.context.traits.get("code", "")
        )
    )
    if run and net.carried:
        _learn_platform(run, seen, net, known)
    notes = interventions(profile) if profile else []
    return replace(stored, net=as_it_was(net, seen), notes=[*stored.notes, *notes])


def should_run_as_written(cluster: str, run_id: str, now: datetime) -> bool:
    """For another scheduler: whether its failed run is to be started again, without Rightsizer's changes."""
    run = runs.describe(cluster, run_id)
    attempt = attempt_with(run.get("clientToken", ""))
    if not (attempt and carries_plugin(run)):
        return False
    rerunnable = deployment.current().config.policy_for(attempt.job).rerunnable
    # The event log can only rule a second run out, and is slow to read.
    again = may_run_again(fault_of(run, None, attempt.job), rerunnable) and may_run_again(
        fault_of(run, read_run_logs(run).profile, attempt.job), rerunnable
    )
    if again:
        alert_as_written(attempt.job, COULD_NOT_START, f"See run {run_id}.", now)
    return again


def fault_of(run: runs.JobRun, profile: RunProfile | None, job: str) -> Fault | None:
    if run["state"] != "FAILED":
        return None
    files, details = _printed_by(run), run.get("stateDetails", "")
    attempts = run.get("retryPolicyExecution", {}).get("currentAttemptCount", 1)
    if files == [] and not profile and attempts == 1:
        lasted = runs.ended_at(run) - run["createdAt"]
        if failed_at_submitter(details, lasted) and any(each.usage for each in history_of(job)):
            return "submit"
    files = files or []
    logged = [
        file.path.rpartition("/")[0] for file in files if "-driver" in file.path and "/stderr" in file.path
    ]
    # The job's code may have run in an attempt whose log is missing, or in a part that rotation has deleted.
    unseen = (attempts > 1 and len(set(logged)) < attempts) or len(set(logged)) < len(logged)
    lines = (line for part in ([details], *map(_lines, files)) for line in part)
    return fault_in(lines, began=profile is not None or unseen, reported=bool(profile and profile.reports))


def _learn_platform(run: runs.JobRun, seen: NetRun, net: Net, job: JobNet) -> None:
    assert net.platform
    record, ended_at = platform_record(net.platform.key), runs.ended_at(run)
    before = record.read() or PlatformState(key=net.platform.key, described=net.platform.described)
    token = run.get("clientToken", "")
    if net.fault == "download" and before.proven and not any(each.ready for each in job.runs):
        # Other jobs fetch the jar here, and this one never has. So the fault lies with credentials that
        # its request doesn't show, and only this job goes without the net.
        net = replace(net, fault="submit")
    after = record.revise(lambda known: platform_after(known or before, seen, net, token, ended_at))
    if after.broke_run == seen.id and not before.is_off(ended_at):
        alert(
            "the safety net is switched off for a week",
            f"{job.job}, run {seen.id}, failed with an error that names the plugin. Jobs on "
            f"{after.described} run without it until {after.off_until:%F}, sized as with no net. "
            "See `rightsizer doctor`.",
        )


def _printed_by(run: runs.JobRun) -> list[File] | None:
    """The output of the driver, and of the pod in which EMR runs spark-submit. None if it can't be seen."""
    if not (folder := container_log_dir(run)):
        return None
    prefix = f"{folder}/{run['virtualClusterId']}/jobs/{run['id']}/"
    try:
        return [
            file
            for file in files_under(prefix)
            if "-driver" in file.path[len(prefix) :] or is_submitters(file.path)
        ]
    except ClientError as error:
        if error_code(error) not in ("AccessDenied", "NoSuchBucket"):
            raise
        return None


def _lines(file: File) -> Iterator[str]:
    try:
        yield from (line.decode(errors="replace") for line in printed_lines(file))
    except ClientError as error:
        if error_code(error) != "AccessDenied":
            raise
