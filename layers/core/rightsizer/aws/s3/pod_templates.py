"""Reading a pod template."""

from typing import Any

from botocore.exceptions import BotoCoreError, ClientError

from rightsizer.aws.clients import error_code
from rightsizer.aws.s3.objects import open_object
from rightsizer.config.yaml_text import parse_yaml
from rightsizer.errors import BadInput

_LARGEST_BYTES = 256 * 1024
"""Kubernetes takes no more than this of annotations, and real templates have a few kilobytes."""


def read_pod_template(uri: str) -> Any:
    """Raises BadInput with the reason, which quotes nothing of the file."""
    if not uri.startswith(("s3://", "s3a://")):
        raise BadInput("it is not in S3")
    try:
        text = open_object(uri).read(_LARGEST_BYTES + 1)
    except ClientError as error:
        raise BadInput(f"reading it gave {error_code(error)}") from None
    except BotoCoreError as error:
        raise BadInput(f"reading it gave {type(error).__name__}") from None
    if len(text) > _LARGEST_BYTES:
        raise BadInput(f"it is larger than {_LARGEST_BYTES // 1024} KiB")
    try:
        return parse_yaml(text, uri)
    except (BadInput, ValueError):  # a value can contradict its tag, as `!!int x` does
        raise BadInput("it is not one valid YAML document") from None
