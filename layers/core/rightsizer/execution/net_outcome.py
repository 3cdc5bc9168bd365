"""The safety net's part in recording a run: what came of it, for the run, its job and its platform."""

from collections.abc import Iterator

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
from rightsizer.aws.store.jobs import StoredRun
from rightsizer.aws.store.nets import net_record, platform_record
from rightsizer.eventlog.driver_output import printed_lines
from rightsizer.eventlog.files import File
from rightsizer.eventlog.profile import RunProfile
from rightsizer.safety_net.faults import fault_in, may_run_again
from rightsizer.safety_net.learning import as_it_was, job_after, net_run, platform_after
from rightsizer.safety_net.records import Fault, JobNet, Net, NetRun, PlatformState
from rightsizer.safety_net.request import carries_plugin
from rightsizer.safety_net.wording import interventions


def with_net_outcome(
    stored: StoredRun, planned: Net, profile: RunProfile | None, run: runs.JobRun | None = None
) -> StoredRun:
    """`run` is None for one that is known only by its log."""
    job, summary = stored.job, stored.run
    net = replace(planned, fault=fault_of(run, profile)) if run and planned.carried else planned
    seen = net_run(summary.id, summary.started_at, summary.outcome == "succeeded", net, profile)
    net_record(job).revise(lambda known: job_after(known or JobNet(job=job), seen, net.platform, profile))
    if run and net.carried:
        _learn_platform(run, seen, net, job)
    notes = interventions(profile) if profile else []
    return replace(stored, net=as_it_was(net, seen), notes=[*stored.notes, *notes])


def should_run_as_written(cluster: str, run_id: str) -> bool:
    """For another scheduler: whether its failed run is to be started again, without Rightsizer's changes."""
    run = runs.describe(cluster, run_id)
    attempt = attempt_with(run.get("clientToken", ""))
    if not (attempt and carries_plugin(run)):
        return False
    rerunnable = deployment.current().config.policy_for(attempt.job).rerunnable
    # The event log can only rule a second run out, and is slow to read.
    return may_run_again(fault_of(run, None), rerunnable) and may_run_again(
        fault_of(run, read_run_logs(run).profile), rerunnable
    )


def fault_of(run: runs.JobRun, profile: RunProfile | None) -> Fault | None:
    if run["state"] != "FAILED":
        return None
    files = _printed_by(run)
    # Under a retry policy, an attempt whose log is missing may have run the job's code.
    attempts = run.get("retryPolicyExecution", {}).get("currentAttemptCount", 1)
    unseen = (
        attempts > 1 and sum("-driver" in file.path and "/stderr" in file.path for file in files) < attempts
    )
    lines = (line for part in ([run.get("stateDetails", "")], *map(_lines, files)) for line in part)
    return fault_in(lines, began=profile is not None or unseen, reported=bool(profile and profile.reports))


def _learn_platform(run: runs.JobRun, seen: NetRun, net: Net, job: str) -> None:
    assert net.platform
    record, ended_at = platform_record(net.platform.key), runs.ended_at(run)
    before = record.read() or PlatformState(key=net.platform.key, described=net.platform.described)
    token = run.get("clientToken", "")
    after = record.revise(lambda known: platform_after(known or before, seen, net, token, ended_at))
    if after.broke_run == seen.id and not before.is_off(ended_at):
        alert(
            "the safety net is switched off for a week",
            f"{job}, run {seen.id}, failed with an error that names the plugin. Jobs on {after.described} "
            f"run without it until {after.off_until:%F}, sized as with no net. See `rightsizer doctor`.",
        )


def _printed_by(run: runs.JobRun) -> list[File]:
    """The output of the driver, and of the pod in which EMR runs spark-submit."""
    if not (folder := container_log_dir(run)):
        return []
    prefix = f"{folder}/{run['virtualClusterId']}/jobs/{run['id']}/"
    try:
        return [
            file
            for file in files_under(prefix)
            if any(pod in file.path[len(prefix) :] for pod in ("-driver", "control-logs/"))
        ]
    except ClientError as error:
        if error_code(error) not in ("AccessDenied", "NoSuchBucket"):
            raise
        return []


def _lines(file: File) -> Iterator[str]:
    try:
        yield from (line.decode(errors="replace") for line in printed_lines(file))
    except ClientError as error:
        if error_code(error) != "AccessDenied":
            raise
