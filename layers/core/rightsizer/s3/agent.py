"""The shaping agent's copy in S3."""

import hashlib

from rightsizer.agent.bundle import NAME, bundle
from rightsizer.s3.objects import put_object


def publish_agent(bucket_uri: str) -> str:
    """Named by its content, so a request that waits through a deployment still finds its own agent."""
    body = bundle()
    uri = f"{bucket_uri}/{hashlib.sha256(body).hexdigest()[:16]}/{NAME}"
    put_object(uri, body)
    return uri
