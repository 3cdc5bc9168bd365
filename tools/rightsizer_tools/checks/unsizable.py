"""What keeps a configured request from ever being sized, and what to change."""

from collections.abc import Iterator

from msgspec import Struct

from rightsizer.aws.emr.log_settings import event_log_dir
from rightsizer.config.model import Config
from rightsizer.spark.job_request import JobRequest, monitoring, properties_of
from rightsizer.spark.pod_template import template_uris


class Unsizable(Struct, frozen=True):
    job: str
    reason: str
    fix: str


def unsizable_jobs(config: Config) -> list[Unsizable]:
    return [
        Unsizable(name, reason, fix)
        for name, request in config.requests().items()
        for reason, fix in _obstacles(request, config)
    ]


def _obstacles(request: JobRequest, config: Config) -> Iterator[tuple[str, str]]:
    if "jobTemplateId" in request:  # what the template holds is known only once the stack has read it
        return
    properties = properties_of(request)
    if "--properties-file" in properties:
        fix = "Move the file's settings to --conf options, or to the spark-defaults classification."
        yield "Its size is hidden in --properties-file.", fix
        return
    if any(not uri.startswith(("s3://", "s3a://")) for uri in template_uris(properties).values()):
        yield "Its pod template is not in S3, so the limits in it are unknown.", "Move the template to S3."
    if config.profile_prefix:  # the user's own listener stands in for the event log
        return
    folder = event_log_dir(request)
    fix = "Set spark.eventLog.dir to an S3 prefix"
    if folder and not folder.startswith(("s3://", "s3a://")):
        yield (
            "Its event log is not written to S3, so nothing is learnt from its runs.",
            f"{fix}, or remove it.",
        )
    elif not folder and monitoring(request).get("persistentAppUI") == "DISABLED":
        yield "With persistentAppUI disabled, EMR copies out no event log.", f"{fix}, or enable that UI."
