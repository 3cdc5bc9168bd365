"""What EMR said, in our own words. Its text can quote a request's secrets, so none of it is kept or shown."""

import re

from botocore.exceptions import ClientError

from rightsizer.aws.clients import error_code
from rightsizer.config.request_shape import request_shape

REFUSALS = ("ValidationException", "ResourceNotFoundException", "AccessDeniedException")
"""After any other error, EMR may have started the run."""
_QUEUE_FULL = re.compile(r"(?<![\w./-])queue|InQueue|maxConcurrent", re.IGNORECASE)


def is_queue_full(error: ClientError) -> bool:
    return error_code(error) == "ValidationException" and bool(_QUEUE_FULL.search(_message(error)))


def error_in_own_words(error: ClientError) -> str:
    """The error's code, and the keys of StartJobRun that its message speaks of."""
    if is_queue_full(error):
        return "The virtual cluster's queue is full."
    letters = re.sub(r"[^a-z]", "", _message(error).lower())
    # "name" and "tags" are too common as words. A message may say "virtual cluster" or "execution role".
    keys = sorted(request_shape().members.keys() - {"name", "tags"})
    named = [key for key in keys if re.sub(r"(Id|Arn)$", "", key).lower() in letters]
    about = f", about {' and '.join(named)}" if named else ""
    return (
        f"{error.operation_name or 'The call'} gave {error_code(error)}{about}. "
        "The message may quote a secret, so it is not kept. Look for it in CloudTrail."
    )


def _message(error: ClientError) -> str:
    return str(error.response["Error"].get("Message", ""))
