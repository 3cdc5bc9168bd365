"""The configuration's keys."""

from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, StringConstraints, ValidationError

from rightsizer.config.layering import layered
from rightsizer.config.logical_date import with_dates_unfilled
from rightsizer.config.patterns import matching
from rightsizer.config.request_shape import with_numbers
from rightsizer.config.schedule import check_schedule
from rightsizer.flow.settings import Flow
from rightsizer.settings import Seconds, Settings, text_like
from rightsizer.sizing.policy import Policy


def _check_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError("write an IANA time zone, such as UTC or Asia/Jakarta") from None
    return name


_BUCKET = r"[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]"
Bucket = Annotated[str, text_like(_BUCKET, "a bucket's name, without s3://")]
Prefix = Annotated[str, text_like(rf"s3a?://{_BUCKET}(/[^*]*)?", "an S3 prefix, such as s3://bucket/path/")]
TemplateFile = Annotated[
    str,
    text_like(rf"s3a?://{_BUCKET}/[^$?]*[^$?/*]", "a file's address, such as s3://bucket/*/executor.yaml"),
]
JobName = Annotated[str, text_like(r"[\w./#-]{1,64}", "up to 64 letters, digits and . _ - / #")]
Team = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=256)]
Cluster = Annotated[
    str, text_like(r"[0-9a-z]{1,64}", "the id that `aws emr-containers list-virtual-clusters` shows")
]
Role = Annotated[
    str,
    text_like(
        r"arn:aws[a-z-]*:iam::\d{12}:role/[\w+=,.@/-]+", "an ARN such as arn:aws:iam::123456789012:role/jobs"
    ),
]
MOST_POD_TEMPLATES = 40
"""Each is a resource in an IAM policy, which holds 10,240 characters."""


class JobSettings(Settings):
    request: Annotated[dict[str, Any], AfterValidator(lambda given: with_numbers(given))] | None = None
    """A StartJobRun request as `--cli-input-json` takes it, or the path of such a file. Leave it out
    for a job that others start."""
    schedule: Annotated[str, AfterValidator(check_schedule)] | None = None
    """An EventBridge Scheduler `cron(...)` or `rate(...)` expression. A rate counts from midnight UTC
    on 1 January 1970, and not from the deployment."""
    timezone: Annotated[str, AfterValidator(_check_zone)] = "UTC"
    """For the schedule and the logical date."""
    inputs: list[Prefix] = []
    """S3 prefixes whose total size is the run's input size."""
    allow_overlap: bool = False
    """Start a scheduled run even while the previous one is running."""
    timeout: Seconds | None = None
    """Cancel a run after this long. Without it, nothing is ever cancelled for taking long."""
    team: Team | None = None
    """For `--team` and the statement. If not set, it is the value of the runs' `team_tag`."""
    policy: Policy = Policy()
    """Keys given here replace those under `defaults`."""


class Config(Settings):
    version: Literal[1, "1"] = 1
    """The format of this file."""
    extends: str | None = None
    """The path of a file that this one [is laid over](rolling-out.md#several-environments)."""
    name: Annotated[str, text_like(r"[A-Za-z][A-Za-z0-9-]{0,39}", "up to 40 letters, digits and -")] = (
        "rightsizer"
    )
    """Names the stack and its state machine."""
    virtual_clusters: list[Cluster] = []
    """Jobs start only on these. Runs that others start on them are recorded and advised on."""
    execution_roles: list[Role] = []
    """Jobs start only with these."""
    bucket: Bucket | None = None
    """Your own bucket for logs and profiles, which go under `<name>/`. By default the stack makes one."""
    log_prefixes: list[Prefix] = []
    """Where jobs that are not listed here write their own logs, for the stack to read."""
    profile_prefix: Prefix | None = None
    """Where your own listener drops run profiles, as `<application id>.json`."""
    code_buckets: list[Bucket] = []
    """Where jobs that are not listed here keep their code. The stack lists it, to notice a release."""
    pod_templates: list[TemplateFile] = Field([], max_length=MOST_POD_TEMPLATES)
    """Pod templates that the stack may read, beside those of requests here. `*` stands for any text."""
    alert_emails: list[Annotated[str, text_like(r"[^@\s]+@[^@\s]+", "an email address")]] = []
    """Subscribed to the alerts topic."""
    keep_runs_days: int = Field(400, ge=7, le=3650)
    """How long runs and their profiles are kept."""
    keep_logs_days: int = Field(30, ge=1, le=3650)
    """How long raw logs are kept in the stack's bucket."""
    team_tag: Annotated[str, Field(min_length=1, max_length=128)] = "team"
    """The tag that names a run's team, in any letter case. The tag `rightsizer:team` beats it."""
    defaults: Policy = Policy()
    """The policy of every job, unless the job says otherwise."""
    jobs: dict[JobName, JobSettings] = {}
    """By name, or by [a pattern](rolling-out.md#patterns-and-teams) such as `risk.*`."""
    patterns: dict[str, dict[str, Any]] = Field({}, json_schema_extra={"derived": True})
    """The patterns under `jobs`, with only the keys that each gives. `jobs` here holds names alone."""
    off_by_name: list[str] = Field([], json_schema_extra={"derived": True})
    """The jobs whose own entry says `mode: off`. Their policies don't show it where the defaults do too."""
    flows: dict[Annotated[str, text_like(r"[\w-]{1,40}", "up to 40 letters, digits, _ and -")], Flow] = {}
    """By name."""

    def as_json(self) -> str:
        """As the Lambdas get it. A `mode: apply` that was written differs from one that wasn't."""
        return self.model_dump_json(exclude_unset=True)

    def requests(self) -> dict[str, dict[str, Any]]:
        """By job, for reading their settings where there is no logical date."""
        return {name: with_dates_unfilled(job.request) for name, job in self.jobs.items() if job.request}

    def job(self, name: str) -> JobSettings:
        return self.jobs.get(name) or self.unnamed_job(name)

    def unnamed_job(self, name: str) -> JobSettings:
        """What the defaults and the patterns give it."""
        layers = [self.patterns[pattern] for pattern in matching(self.patterns, name)]
        if not layers:
            return JobSettings(policy=self.defaults)
        defaults = {"policy": self.defaults.model_dump(exclude_unset=True)}
        try:
            return JobSettings.model_validate(layered(defaults, *layers))
        except ValidationError:  # Loading tries patterns in pairs. Three can still allow no size together.
            return JobSettings.model_validate(layered(defaults, layers[-1], {"policy": {"mode": "off"}}))

    def leaves_mode_open(self, name: str) -> bool:
        """It is named, others start it, and nothing gives its mode."""
        job = self.jobs.get(name)
        return bool(job and not job.request and "mode" not in job.policy.model_fields_set)

    def policy_for(self, job: str, *, observed: bool = False) -> Policy:
        """A job that others start is only advised on, until it is listed and something says `apply`."""
        entry = self.job(job)
        policy = entry.policy
        if not observed or entry.request or policy.mode != "apply":
            return policy
        if "mode" in policy.model_fields_set and (job in self.jobs or matching(self.patterns, job)):
            return policy
        return policy.model_copy(update={"mode": "shadow"})
