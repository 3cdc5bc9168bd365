"""A run that succeeds only if the safety net rescues it."""

import uuid

from rightsizer.agent.delivery import packaged, publish
from rightsizer.aws import deployment
from rightsizer.aws.emr.log_settings import with_logs
from rightsizer.aws.emr.parsing import parse
from rightsizer.config.request_checks import limit_mistakes
from rightsizer.errors import BadInput
from rightsizer.execution.net import platform_for
from rightsizer.safety_net.request import with_plugin
from rightsizer.safety_net.signs import sign_properties
from rightsizer.spark.job_request import JobRequest
from rightsizer.spark.plugin import JAR, NET

_SMALL = "--num-executors 1 --executor-memory 512m --conf spark.executor.memoryOverhead=512m"
_FALLBACK = {NET + "heapMiB": "1536", NET + "overheadMiB": "512"}


def drill(place: JobRequest) -> JobRequest:
    """`place` gives the name, tags, cluster, role and release. Nothing is started."""
    if mistakes := limit_mistakes(place):
        raise BadInput(mistakes[0])
    script = publish("rightsizer_drill.py", packaged("drill.py"))
    driver = {"sparkSubmitJobDriver": {"entryPoint": script, "sparkSubmitParameters": _SMALL}}
    request = place | {"jobDriver": driver}
    if obstacle := platform_for(parse(request), look_up=True).obstacle:
        raise BadInput(obstacle)
    request = with_plugin(request, publish(JAR, packaged(JAR)), _FALLBACK | sign_properties())
    return with_logs(
        request, f"{deployment.current().logs_uri(place['executionRoleArn'])}/{uuid.uuid4().hex}"
    )
