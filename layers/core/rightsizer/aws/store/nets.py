"""What is known of the safety net, for each job, platform and cluster."""

from collections.abc import Iterator

from msgspec import Struct

from rightsizer.aws.store.table import Record, listed
from rightsizer.safety_net.records import JobNet, PlatformState

_NETS, _PLATFORMS = "nets", "platforms"


class ClusterSecurity(Struct, frozen=True):
    configured: bool
    """The cluster was made with a security configuration, which it keeps for life."""
    lake_formation: bool | None = None
    """That configuration switches Lake Formation on. None where it has not been read."""


def net_record(job: str) -> Record[JobNet]:
    return Record(JobNet, f"job#{job}", "net", listed_as=lambda _: (_NETS, job))


def platform_record(key: str) -> Record[PlatformState]:
    return Record(PlatformState, f"platform#{key}", "platform", listed_as=lambda _: (_PLATFORMS, key))


def security_record(cluster: str) -> Record[ClusterSecurity]:
    return Record(ClusterSecurity, f"cluster#{cluster}", "security")


def all_nets() -> Iterator[JobNet]:
    return listed(JobNet, _NETS)


def all_platforms() -> Iterator[PlatformState]:
    return listed(PlatformState, _PLATFORMS)
