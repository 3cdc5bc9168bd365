"""Whether a request can carry the plugin, and the request that does."""

import hashlib
import re
from collections.abc import Collection

from rightsizer.safety_net.obstacles import obstacle_in
from rightsizer.safety_net.records import Platform
from rightsizer.spark.job_request import (
    JobRequest,
    properties_of,
    with_properties,
)
from rightsizer.spark.parsed import Parsed
from rightsizer.spark.plugin import CLASS, JARS, PLUGINS, entries, without_plugin

_IMAGES = [f"spark.kubernetes.{role}container.image" for role in ("", "driver.", "executor.")]


def platform_of(parsed: Parsed, jar_digest: str, readers: Collection[str]) -> Platform:
    """`readers` are the roles that may read the jar."""
    request, own = parsed.request, parsed.properties
    release, role = request.get("releaseLabel", ""), request.get("executionRoleArn", "")
    # A team's image gets a new tag with each release of its code, on the same Spark.
    repositories = [re.sub(r"(:[^:/@]*)?(@.*)?$", "", own.get(key, "").strip(), count=1) for key in _IMAGES]
    identity = "\n".join([release, *repositories, role, jar_digest])
    return Platform(
        key=hashlib.sha256(identity.encode()).hexdigest()[:16],
        described=f"{release} with the role {role.rpartition('/')[2]}"
        + " and a custom image" * any(repositories),
        obstacle=obstacle_in(parsed, readers),
        cluster=request.get("virtualClusterId"),
    )


def carries_plugin(request: JobRequest) -> bool:
    return CLASS in entries(properties_of(request).get(PLUGINS, ""))


def with_plugin(request: JobRequest, jar_uri: str, settings: dict[str, str]) -> JobRequest:
    """The job's own jars and plugins come first."""
    own = without_plugin(properties_of(request))
    lists = {
        key: ",".join([*entries(own.get(key, "")), ours]) for key, ours in ((JARS, jar_uri), (PLUGINS, CLASS))
    }
    return with_properties(request, lists | settings)
