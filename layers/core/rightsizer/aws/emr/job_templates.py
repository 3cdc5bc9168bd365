"""Reading a job template."""

from typing import Any

from botocore.exceptions import ClientError

from rightsizer.aws.clients import client, error_code
from rightsizer.aws.emr.refusals import REFUSALS


def describe_job_template(template_id: str) -> dict[str, Any] | None:
    """Its `jobTemplateData`. None if there is no such template, or the caller may not read or decrypt it."""
    try:
        template = client("emr-containers").describe_job_template(id=template_id)["jobTemplate"]
    except ClientError as error:
        if error_code(error) not in REFUSALS:
            raise
        return None
    return None if template.get("decryptionError") else template.get("jobTemplateData")
