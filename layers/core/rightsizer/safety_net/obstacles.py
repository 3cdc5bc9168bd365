"""What in a request rules the plugin out."""

import re
from collections.abc import Collection, Iterator
from itertools import chain

from rightsizer.spark.job_request import release_of
from rightsizer.spark.parsed import Parsed
from rightsizer.spark.properties import is_on
from rightsizer.spark.stated import waits_for_claims

_FIRST_RELEASE = (7, 4)
"""The first with Spark 3.5.2. Before that, losing an executor during a file commit can abort the job."""
_FEWEST_ATTEMPTS = 3
_OWN_KEYS = re.compile(r"fs\.s3[an]?\.(awsAccessKeyId|access\.key|assumed\.role\.arn)", re.IGNORECASE)
_PROVIDERS = re.compile(
    r"fs\.s3[an]?\.(customAWSCredentialsProvider|aws\.credentials\.provider)", re.IGNORECASE
)
_ROLES_OWN_PROVIDER = re.compile(r"[\w.]*\.(WebIdentityToken\w*|Default\w*Credentials\w*)(,.*)?")
_ACCESS_GRANTS = re.compile(r"(fs\.s3a?\.s3accessgrants\.)enabled", re.IGNORECASE)
_ENDPOINT = re.compile(r"fs\.s3[an]?\.endpoint", re.IGNORECASE)
_IDENTITY_VARIABLE = re.compile(
    r"(spark\.kubernetes\.(driverEnv|driver\.secretKeyRef)\.)?"
    r"AWS_(ACCESS_KEY(_ID)?|ROLE_ARN|PROFILE|SHARED_CREDENTIALS_FILE|ENDPOINT_URL(_S3)?)"
)


def obstacle_in(parsed: Parsed, readers: Collection[str]) -> str | None:
    """`readers` are the roles that may read the plugin's jar."""
    return next(chain(_in_spark(parsed), _in_fetching_the_jar(parsed, readers)), None)


def _in_spark(parsed: Parsed) -> Iterator[str]:
    request, own = parsed.request, parsed.properties
    attempts = own.get("spark.task.maxFailures", "").strip()
    if parsed.hidden_by:
        yield f"{parsed.hidden_by} hides its settings"
    if parsed.job_template:
        yield "its job template decides which jars it loads"
    if "rapids" in request.get("releaseLabel", ""):
        yield "its release loads the RAPIDS plugin, which another plugin's setting could replace"
    if (release_of(request) or _FIRST_RELEASE) < _FIRST_RELEASE:
        yield "it needs emr-7.4.0 or later, since replacing an executor can abort a job on older Sparks"
    if any(key.endswith("lakeformation.enabled") and is_on(own, key) for key in own):
        yield "Lake Formation's fine-grained access control blocks extra jars"
    if re.fullmatch(r"[+-]?\d{1,9}", attempts) and int(attempts) < _FEWEST_ATTEMPTS:
        yield f"spark.task.maxFailures is below {_FEWEST_ATTEMPTS}, and a rescue can use two attempts"
    if waits_for_claims(own):
        yield "with waitToReusePersistentVolumeClaim, Spark makes no more pods than it started with"
    if own.get("spark.kubernetes.allocation.pods.allocator", "direct").strip() != "direct":
        yield "its pods come from another allocator than Spark's direct one"


def _in_fetching_the_jar(parsed: Parsed, readers: Collection[str]) -> Iterator[str]:
    if parsed.request.get("executionRoleArn") not in readers:
        yield "its role may not read the plugin's jar. Add the role to execution_roles"
    if _has_own_identity(parsed):
        yield "it reaches S3 with credentials or an endpoint of its own, which may not fetch the plugin's jar"
    if parsed.unread_templates:
        yield "its pod template could not be read, and may rule the plugin out"
    if any(template.read_only_working_dir for template in parsed.pod_templates.values()):
        yield "its pod template has a read-only workingDir, where Spark would have to copy the plugin's jar"


def _has_own_identity(parsed: Parsed) -> bool:
    """Spark fetches the jar with the job's Hadoop settings. Those for one bucket don't touch ours."""
    settings = {key.lower(): value.strip() for key, value in parsed.hadoop_settings.items()}
    for key, value in settings.items():
        if grants := _ACCESS_GRANTS.fullmatch(key):
            fallbacks = (grants[1] + "fallbacktoiam", grants[1] + "fallback.to.iam")
            if is_on(settings, key) and not any(is_on(settings, fallback) for fallback in fallbacks):
                return True
        elif (
            _OWN_KEYS.fullmatch(key)
            or (_PROVIDERS.fullmatch(key) and not _ROLES_OWN_PROVIDER.fullmatch(value))
            or (_ENDPOINT.fullmatch(key) and ".amazonaws.com" not in value)
        ):
            return True
    driver = parsed.pod_templates.get("driver")
    return any(map(_IDENTITY_VARIABLE.fullmatch, [*parsed.properties, *(driver.variables if driver else [])]))
