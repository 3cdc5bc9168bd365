"""What the stack and EMR know of each job, gathered for the plan of placeholders."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from functools import cache
from statistics import median

from botocore.exceptions import ClientError
from msgspec.structs import replace

from rightsizer.aws.clients import error_code
from rightsizer.aws.emr import runs
from rightsizer.aws.emr.parsing import parse
from rightsizer.aws.s3.pod_templates import read_pod_template
from rightsizer.aws.store.jobs import StoredRun, runs_of
from rightsizer.aws.store.profiles import load_profile
from rightsizer.config.logical_date import render
from rightsizer.config.model import Config
from rightsizer.errors import BadInput
from rightsizer.prewarm.placement import executor_image, placement_of
from rightsizer.prewarm.plan import Candidate
from rightsizer.prewarm.waits import Wait, usual_wait
from rightsizer.spark.job_request import JobRequest
from rightsizer.spark.parsed import Parsed
from rightsizer.spark.size import size_of
from rightsizer_tools.control.roster import Member

_RUNS_READ = 400
"""Over two weeks of an hourly job, which shows each weekday twice."""
_LOGS_READ = 7


def candidates(
    members: Sequence[Member],
    config: Config,
    clusters: Sequence[str],
    known_waits: Mapping[str, Wait],
    now: datetime,
) -> Iterator[Candidate]:
    """Every job that has run, less those on other virtual clusters than `clusters`."""
    read_template = cache(read_pod_template)
    for member in members:
        recent = [each for each in runs_of(member.name, _RUNS_READ) if _is_first_try(each)]
        if not recent:
            continue
        candidate = _candidate(member, recent, config, known_waits, now)
        try:
            request = _request(member.name, recent[-1].run.id, config, now)
            if request["virtualClusterId"] in clusters:
                yield _placed(candidate, parse(request, read_template))
        except BadInput as error:
            yield replace(candidate, placement=str(error).rstrip("."))


def _is_first_try(stored: StoredRun) -> bool:
    context = stored.run.context
    return stored.attempt == 1 and not (stored.forgotten or context.retry or context.backfill)


def _candidate(
    member: Member,
    recent: list[StoredRun],
    config: Config,
    known_waits: Mapping[str, Wait],
    now: datetime,
) -> Candidate:
    job, last, request = member.name, recent[-1], recent[-1].run.request
    policy, size = member.policy, size_of(request)
    # Advice is not taken by a scheduler that never asks for it.
    as_written = member.controls.paused or (last.observed and not last.changed)
    advice = member.summary.advice if member.summary else None
    if policy.mode == "apply" and not as_written and advice and advice.applied:
        size, request = advice.size, replace(request, properties=request.properties | advice.conf)
    logged = [each.run for each in recent[-_LOGS_READ:] if each.has_profile]
    profiles = (profile for run in logged if (profile := load_profile(job, run.id)))
    return Candidate(
        job=job,
        timezone=config.job(job).timezone,
        started=[each.run.started_at for each in recent],
        startup_s=median([run.startup_s for run in logged] or [0]),
        wait=known_waits.get(job) or usual_wait(list(profiles)),
        request=request,
        size=size,
        billing=policy,
        placement="",
    )


def _placed(candidate: Candidate, parsed: Parsed) -> Candidate:
    executors = placement_of(parsed, "executor")
    try:
        driver = placement_of(parsed, "driver").node_selector
    except BadInput:
        driver = {}
    apart = any(driver.get(key, value) != value for key, value in executors.node_selector.items())
    return replace(candidate, placement=executors, shares_nodes=not apart, image=executor_image(parsed))


def _request(job: str, run_id: str, config: Config, now: datetime) -> JobRequest:
    """A run's record has only part of its node selection, and doesn't name its cluster."""
    if written := config.job(job).request:
        request: JobRequest = render(written, now)
        return request
    for cluster in config.virtual_clusters:
        try:
            return runs.describe(cluster, run_id)
        except ClientError as error:
            if error_code(error) not in ("ResourceNotFoundException", "ValidationException"):
                raise
    raise BadInput("EMR no longer has its last run")
