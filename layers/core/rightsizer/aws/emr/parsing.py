"""The Parse step: a request, its job template and its pod templates, each read once."""

import re
from collections.abc import Callable
from typing import Any

from rightsizer.aws.emr.job_templates import describe_job_template
from rightsizer.aws.s3.pod_templates import read_pod_template
from rightsizer.errors import BadInput
from rightsizer.spark.job_request import JobRequest, classifications, driver_of, properties_of
from rightsizer.spark.job_template import filled
from rightsizer.spark.parsed import Parsed
from rightsizer.spark.pod_template import pod_template, template_uris


def parse(request: JobRequest, read: Callable[[str], Any] = read_pod_template) -> Parsed:
    """`request` may also be a described run."""
    written, template = request, None
    if "jobTemplateId" in request:
        mixed = "jobDriver" in request or classifications(request)  # AWS doesn't say which of the two wins
        if mixed or not (template := describe_job_template(request["jobTemplateId"])):
            why = "mixed with other settings" if mixed else "that the stack could not read"
            return Parsed(written=written, request=request, properties={}, hidden_by=f"a job template {why}")
        request = filled(request, template)
    if not driver_of(request)[0]:
        return Parsed(written=written, request=request, properties={}, hidden_by="a missing jobDriver")
    properties, pods, unread = properties_of(request), {}, {}
    for role, uri in template_uris(properties).items():
        try:
            pods[role] = pod_template(read(uri), role, properties)
        except BadInput as error:
            unread[_without_credentials(uri)] = str(error)
    return Parsed(
        written=written,
        request=request,
        properties=properties,
        pod_templates=pods,
        unread_templates=unread,
        job_template=template,
        hidden_by="--properties-file" if "--properties-file" in properties else None,
    )


def _without_credentials(uri: str) -> str:
    """They can be before the host, or in the query of a signed address."""
    return re.sub(r"(?<=//).*@", "", uri.partition("?")[0])[:300]
