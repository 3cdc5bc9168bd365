"""A call to the stack that failed, worded for the person at the page."""

from typing import NamedTuple

import boto3
from botocore import exceptions
from pynamodb.exceptions import PynamoDBException

from rightsizer.aws.clients import client, error_code
from rightsizer.aws.store.table import Item
from rightsizer.errors import BadInput, WorkFailed

FAILURES = (
    BadInput,
    WorkFailed,
    exceptions.BotoCoreError,
    exceptions.ClientError,
    PynamoDBException,
    OSError,
)


class FailureKind(NamedTuple):
    heading: str
    advice: str = ""
    signs: tuple[str, ...] = ()
    """An error is of this kind if its AWS code, or its exception's name, contains one of these."""


EXPIRED = FailureKind(
    "Your AWS credentials have expired, or are not valid",
    "Renew them, with `aws sso login` for example, and try again. If they are in environment variables, "
    "restart the console on the same port. This page can stay open.",
    ("ExpiredToken", "UnrecognizedClient", "InvalidClientTokenId", "Credential", "SSO", "TokenRetrieval"),
)
_KNOWN = (
    EXPIRED,
    FailureKind(
        "AWS denied the request", "Your credentials need the permission named here:", ("AccessDenied",)
    ),
    FailureKind(
        "AWS is throttling requests",
        "Try again in a moment.",
        ("Throttl", "ProvisionedThroughputExceeded", "RequestLimitExceeded", "SlowDown"),
    ),
)


def explained(error: Exception) -> tuple[FailureKind, str]:
    """The kind of failure, and its whole message."""
    cause = error.cause or error if isinstance(error, PynamoDBException) else error
    code = error_code(cause) if isinstance(cause, exceptions.ClientError) else type(cause).__name__
    known = (each for each in _KNOWN if any(sign in code for sign in each.signs))
    failure = next(known, FailureKind("The stack could not be reached"))
    return failure, f"{failure.advice} {cause}".strip()


def forget_credentials() -> None:
    """A client keeps the credentials that it was made with, so renewed ones need new clients."""
    boto3.DEFAULT_SESSION = None
    client.cache_clear()
    Item._connection = None
