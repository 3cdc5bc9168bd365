"""What a virtual cluster allows its jobs."""

from botocore.exceptions import ClientError

from rightsizer.aws.clients import client, error_code
from rightsizer.aws.store.nets import ClusterSecurity, security_record


def has_lake_formation(cluster: str) -> bool:
    """EMR is asked once, since it throttles a burst of runs, and nothing can change the answer."""
    record = security_record(cluster)
    known = record.read()
    if known and not (known.configured and known.lake_formation is None):
        return bool(known.lake_formation)
    emr = client("emr-containers")
    try:
        described = emr.describe_virtual_cluster(id=cluster)["virtualCluster"]
    except ClientError as error:
        if error_code(error) not in ("ResourceNotFoundException", "ValidationException"):
            raise
        return False  # StartJobRun will say that there is no such cluster
    found = ClusterSecurity(configured=False)
    if configuration := described.get("securityConfigurationId"):
        data = emr.describe_security_configuration(id=configuration)["securityConfiguration"]
        access = data.get("securityConfigurationData", {}).get("authorizationConfiguration", {})
        found = ClusterSecurity(configured=True, lake_formation="lakeFormationConfiguration" in access)
    return bool(record.revise(lambda _: found).lake_formation)
