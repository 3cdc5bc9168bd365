"""Requests, stored in the private bucket because they can hold secrets."""

import json
import secrets

from rightsizer.aws import deployment
from rightsizer.aws.s3.objects import open_object, put_object
from rightsizer.spark.job_request import JobRequest


def freeze(request: JobRequest) -> str:
    """The name is random. So a slow duplicate can't replace what a record points to, and whoever reads that
    record can't test guesses at a password against the name."""
    uri = f"{deployment.current().private_uri}/requests/{secrets.token_hex(16)}.json"
    put_object(uri, json.dumps(request).encode())
    return uri


def thaw(uri: str) -> JobRequest:
    request: JobRequest = json.load(open_object(uri))
    return request
